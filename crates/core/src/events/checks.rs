//! Runs of the project's checks, and what came of them.

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use crate::events::patch::{Commit, Layer};
use crate::events::results::{Proof, TestReport, TestResult, Trial};
use crate::failure::Failure;
use crate::ids::{ItemKey, Oid};
use crate::measure::Parts;

/// One run of the checks, as the queue asks for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOrder {
    pub purpose: Purpose,
    pub commit: Oid,
    /// Put on top of `commit`, in this order, before the checks run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Layer>,
    /// What each of those patches changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Parts>,
    /// The items that wait for the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<ItemKey>,
    pub start: Start,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The tip of the base branch.
    Base,
    /// What a patch that fails stands on, to learn whether that fails without it.
    Control,
    /// Work that is still to be judged.
    Patch,
    /// A commit that is about to land, or that a forge has merged.
    Landing,
    /// Some of the tests, for the proof of a patch.
    Trial,
}

/// How much a run may take over from earlier ones. None of it should change the result, and a rerun tests that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// The caches stay, and so does what `setup` made if it would make the same again.
    Warm,
    /// `setup` runs again.
    Setup,
    /// The caches go too.
    Cold,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckReport {
    /// What was checked, with the order's patches in it.
    pub commit: Commit,
    /// The commits of the patches that are not in it, because they conflict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicting: Vec<Oid>,
    pub failure: Option<CheckFailure>,
    /// An earlier run's caches were there.
    pub had_caches: bool,
    /// What the checks did to the worktree, less what the journal already has of the base.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
    pub took_ms: u64,
    /// `None` if the checks reported no tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestReport>,
    /// The machine that it speaks for. `None` if it speaks for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub command: String,
    /// With the end of the command's output.
    pub failure: Failure,
    pub timed_out: bool,
    /// The exit status, unless something ended the command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<i32>,
    /// The base passes when it is given these ignored files of the user's checkout.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

/// A path that the checks write to. Agents run them too, and that is no part of their work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Artifact {
    /// Without the parts that differ from run to run.
    pub path: String,
    pub kind: ArtifactKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArtifactKind {
    Tracked,
    Untracked,
    Ignored,
}

/// What the runs of the checks mean for one item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    /// The failing command and the end of its output.
    pub failure: Option<Failure>,
    /// The first few tests that failed, with their messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<TestResult>,
    /// `None` where the checks report no tests, or have nothing to add to the last proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proof>>,
    /// Commands that failed and then passed on the same tree.
    pub flaky: Vec<String>,
    /// It comes from the landing queue, after review had passed the patch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_landing: bool,
}
