//! A check or a hook, and how it ended.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shipwheel_core::events::{Refusal, TestId, TestResult};

use crate::Cancel;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub kind: JobKind,
    pub argv: &'a [String],
    pub cwd: &'a Path,
    /// What it may read beyond `cwd`.
    pub readable: &'a [PathBuf],
    /// Added to the user's environment, after its secrets are removed.
    pub env: &'a [(String, String)],
    /// For a command that runs tests.
    pub recording: Option<Recording<'a>>,
    pub timeout: Duration,
    pub cancel: &'a Cancel,
}

/// Asks for a result for each test.
#[derive(Clone, Copy)]
pub struct Recording<'a> {
    /// The tests to run, where the runner can choose.
    pub only: Option<&'a [TestId]>,
    /// `checks.report`.
    pub report: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    /// `setup` or a check of the bare base. The hosts that it reaches are from then on open to every step.
    Base,
    /// The same for a patch, in a worktree that no agent touches.
    Check,
    /// `setup` in an agent's worktree, which shares the agents' caches.
    AgentSetup,
    /// A git hook. Its folder is among the readable paths.
    Hook,
    /// A command of the user's own or of ours, which does not get `checks.env`.
    Own,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub end: End,
    /// The end of standard output and standard error, redacted. After a failure it ends by naming what was refused.
    pub output: String,
    pub refused: Vec<Refusal>,
    /// The hosts that the project was not known to need before.
    pub learned_hosts: Vec<String>,
    /// Redacted. The error says why a report could not be read.
    pub tests: Result<Vec<TestResult>, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Success,
    /// With the exit status, unless a signal ended it.
    Failed(Option<i32>),
    TimedOut,
    Cancelled,
}
