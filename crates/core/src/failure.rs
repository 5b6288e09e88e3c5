//! What went wrong in a step.

use serde::{Deserialize, Serialize};

use crate::text::tail;

const ENDING_BYTES: usize = 600;

/// The advice for a `message` that tells of `EMFILE` or `ENFILE`, in the words of glibc, macOS or musl.
pub fn descriptor_hint(message: &str) -> Option<&'static str> {
    let has_run_out = ["Too many open files", "No file descriptors available"].iter().any(|it| message.contains(it));
    has_run_out.then_some("raise the limit on open files with `ulimit -n`, then run the same command again")
}

/// Comes from the step that failed or from a back end's structured error, never from a model's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    BuildFailure,
    TestFailure,
    LintFailure,
    MergeConflict,
    CiFailure,
    RateLimit,
    NetworkError,
    UsageLimit,
    Timeout,
    BadVerdict,
    AuthFailure,
    IssueUnclear,
    Unknown,
}

impl FailureClass {
    /// How many times an item may try again. `None` for what is never the item's fault.
    pub fn retries(self) -> Option<u32> {
        use FailureClass::*;
        match self {
            BuildFailure | TestFailure => Some(3),
            LintFailure | MergeConflict | CiFailure | Timeout | BadVerdict => Some(2),
            IssueUnclear | Unknown => Some(0),
            RateLimit | NetworkError | UsageLimit | AuthFailure => None,
        }
    }

    /// Whether waiting is the cure.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::RateLimit | Self::NetworkError | Self::UsageLimit)
    }
}

impl std::fmt::Display for FailureClass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{class}: {message}")]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
    /// How long the provider asked us to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl Failure {
    pub fn new(class: FailureClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), retry_after_ms: None }
    }

    /// As much of the message as an item's reason carries. A check says last how it ended.
    pub fn ending(&self) -> &str {
        tail(&self.message, ENDING_BYTES)
    }

    /// An answer that does not count. The agent is told why, and asked again.
    pub fn bad_verdict(why: impl Into<String>) -> Self {
        Self::new(FailureClass::BadVerdict, why)
    }
}
