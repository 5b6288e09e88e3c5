//! Shipwheel's rules, with no I/O and no clock.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod criteria;
pub mod failure;
pub mod ids;
pub mod inspect;
pub mod outline;
pub mod role;
pub mod task;
pub mod text;
pub mod verdict;
