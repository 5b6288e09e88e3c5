//! Carries out jobs on this machine. It decides nothing, and knows no journal.

mod ask;
mod attachments;
mod check;
mod collect;
mod committer;
mod credit;
mod evidence;
mod execute;
mod executor;
mod fast_forward;
mod forge;
mod handover;
mod hook_folder;
mod hooks;
mod land;
mod patches;
mod rebase;
mod receipt;
mod relock;
mod stage;
mod turn;
mod visit;

pub use execute::{Capacity, Control, Execute, Workers};
pub use executor::{Connect, Executor, Link, Site};
pub use hooks::Rehearsal;
pub use patches::Patches;
pub(crate) use receipt::Receipt;
pub use visit::{VISIT, Visit};
