//! Carries out what the core decides: the journal, git and worktrees, checks, the landing queue and documents.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod agents;
mod authored;
pub mod backlog;
mod branch_name;
mod ci_commands;
pub mod clean;
pub mod clock;
pub mod config;
pub mod confinement;
pub mod consult;
pub mod detect;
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
mod python;
pub mod rehearsal;
pub mod rules;
pub mod run;
mod shell;
pub mod threads;
mod tool_trust;
mod tree;
mod watch;
mod workspace;

pub use exec::Rehearsal;
