//! Where issues come from and where changes go.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod dependencies;
mod fields;
pub mod forge;
pub mod front_matter;
mod hierarchy;
pub mod issue;
pub mod local;
mod parallel;
mod record;
pub mod status;
