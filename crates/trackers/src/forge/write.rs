//! The requests that change a forge, by name, so that a caller can watch them.

use std::sync::Arc;

/// A request that changes the forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    CreateIssue,
    LinkIssues,
    CloseIssue,
    Comment,
    Reply,
    OpenPullRequest,
    UpdatePullRequest,
    Merge,
    RepairMerge,
    DeleteBranch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}

/// Called around every write, whatever its result.
pub type WriteHook = Arc<dyn Fn(Write, Moment) + Send + Sync>;
