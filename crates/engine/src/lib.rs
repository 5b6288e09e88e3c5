//! Carries out what the core decides: the journal, git and worktrees, checks, the landing queue and documents.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod authored;
pub mod backlog;
mod carry_over;
pub mod cast;
mod checks;
pub mod clean;
mod commit;
pub mod config;
pub mod consult;
pub mod context;
pub mod documents;
pub mod error;
pub mod evolve;
mod failpoint;
pub mod files;
pub mod forge;
pub mod git;
pub mod goal;
mod harvest;
pub mod journal;
pub mod levers;
mod litter;
mod lock;
mod loop_state;
pub mod own;
pub mod planning;
mod pool;
pub mod project;
pub mod run;
pub mod source;
mod steps;
mod supplies;
pub mod turn;
mod watch;
mod workshop;
mod worktree;
