//! Carries out what the core decides: the journal, git and worktrees, checks, the landing queue and documents.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod authored;
pub mod backlog;
pub mod clean;
pub mod clock;
pub mod config;
pub mod confinement;
mod disk;
pub mod documents;
pub mod error;
pub mod evolve;
mod failpoint;
pub mod files;
pub mod forge;
pub mod git;
pub mod journal;
pub mod levers;
mod lock;
pub mod observer;
pub mod own;
pub mod planning;
pub mod project;
pub mod roles;
pub mod run;
mod steps;
pub mod threads;
mod workshop;
mod worktree;
