//! Shipwheel's rules, with no I/O and no clock.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod brief;
pub mod checks;
pub mod conclude;
pub mod criteria;
pub mod defuse;
pub mod events;
pub mod failure;
pub mod gate;
pub mod ids;
pub mod intervention;
pub mod item;
pub mod job;
pub mod lane;
pub mod ledger;
pub mod links;
pub mod measure;
pub mod memory;
pub mod order;
pub mod outline;
pub mod pace;
pub mod plan;
pub mod planning;
pub mod proof;
pub mod queue;
pub mod role;
pub mod rules;
pub mod run;
pub mod schedule;
pub mod state;
pub mod status;
pub mod task;
pub mod text;
pub mod tokens;
pub mod usage;
pub mod verdict;
