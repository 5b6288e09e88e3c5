//! GitHub and Gitea: their issues as tasks, and pull requests from opening to merge.
//!
//! Every operation of [`Client`] reads before it writes. After a kill or a lost reply, call it again with the same
//! arguments: it has happened exactly once when it returns `Ok`.

mod actions;
mod backlog;
mod check;
mod ci;
mod client;
mod dialect;
mod error;
mod family;
mod gitea;
mod github;
mod http;
mod issues;
mod job_log;
mod marker;
mod merge;
mod proxy;
mod pulls;
mod reading;
mod records;
mod remote;
mod review_records;
mod reviews;
mod token;
mod uploads;
mod write;

pub use self::backlog::Selection;
pub use self::ci::{Ci, FailedCheck};
pub use self::client::{Client, Settings};
pub use self::error::{ForgeError, Result};
pub use self::issues::{CreatedIssue, NewIssue};
pub use self::merge::MergeOutcome;
pub use self::pulls::{Merge, NewPullRequest};
pub use self::records::{IssueState, PullRequest, PullState};
pub use self::remote::{Kind, Remote, TrackerUrl};
pub use self::uploads::{DownloadError, DownloadLimits};
pub use self::write::{Moment, Write, WriteHook};
