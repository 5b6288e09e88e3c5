//! Gives each worktree a Python environment of its own, with the worktree's code and what that tree declares.
//!
//! The user's environment serves as a store of packages, so that no network is needed for those that it has.

mod locate;
mod plan;
mod requirements;
mod snapshot;
pub mod tox;

pub use locate::{find_projects, is_test_file, redirect};
pub use plan::Environments;
