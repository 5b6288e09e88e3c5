//! Carries out what the core decides. A module imports only from the layers below its own, which are listed from the top.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod commands;

pub mod run;

pub mod backlog;
pub mod detect;
pub mod evolve;
pub mod exec;
pub mod plans;

pub mod documents;
pub mod project;
mod workspace;

pub mod config;
pub mod git;
pub mod journal;

pub mod system;

pub use system::error::{At, Error, Result};
