//! Landing through a forge. Each job reads before it writes, so after a kill or a lost reply it is simply done again.

mod ci;
mod merge;
pub mod publish;
pub mod remote;
