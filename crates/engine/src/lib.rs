//! Carries out what the core decides: the journal, git and worktrees, checks, the landing queue and documents.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod agents;
mod authored;
pub mod backlog;
mod branch_name;
pub mod clean;
pub mod clock;
pub mod config;
pub mod confinement;
pub mod consult;
mod disk;
pub mod documents;
mod driver;
pub mod error;
pub mod evolve;
mod exec;
mod failpoint;
pub mod files;
pub mod forge;
pub mod git;
pub mod interventions;
mod jobs;
pub mod journal;
mod lock;
mod lockfiles;
mod loop_state;
pub mod observer;
mod outgoing;
pub mod own;
mod pipeline;
pub mod planning;
pub mod project;
pub mod rules;
pub mod run;
mod shell;
pub mod threads;
mod watch;
mod workspace;

pub use exec::Rehearsal;
