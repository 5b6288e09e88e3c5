//! Shipwheel's rules, with no I/O and no clock.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod criteria;
mod critical_path;
pub mod defuse;
pub mod event;
pub mod evolve;
pub mod failure;
pub mod ids;
pub mod item;
pub mod lane;
pub mod ledger;
pub mod lever;
pub mod links;
pub mod measure;
pub mod outline;
pub mod own;
pub mod pipeline;
pub mod plan;
pub mod planning;
pub mod proposal;
pub mod recovery;
pub mod role;
pub mod rules;
pub mod schedule;
pub mod stacking;
pub mod state;
pub mod status;
pub mod task;
pub mod text;
pub mod tokens;
pub mod usage;
pub mod verdict;
