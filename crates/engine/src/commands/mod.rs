//! What each command does, apart from how it is typed and shown.

pub mod add;
pub mod clean;
pub mod interventions;
pub mod live_turn;
pub mod own;
pub mod planning;
pub mod rehearsal;
pub mod resume;
pub mod retro;
pub mod revert;
pub mod try_out;
