//! Putting a role's turn to an agent: who plays it, the turn and its receipt, and asking outside a run.

pub mod cast;
pub mod consult;
mod receipt;
pub mod turn;
