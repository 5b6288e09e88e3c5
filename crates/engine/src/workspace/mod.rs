//! The worktrees in which agents and checks run, and what they may hold beside the commit.

pub(crate) mod artifacts;
pub(crate) mod caches;
pub(crate) mod ci_commands;
pub(crate) mod copies;
pub(crate) mod edits;
pub(crate) mod ignore;
pub(crate) mod inputs;
pub(crate) mod inventory;
pub(crate) mod pool;
pub(crate) mod prepare;
mod private;
pub(crate) mod python;
pub(crate) mod shape;
pub(crate) mod shell;
pub(crate) mod source;
mod submodules;
pub(crate) mod sweep;
pub(crate) mod tree;
pub(crate) mod worktree;
