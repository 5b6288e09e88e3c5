//! The journal's vocabulary. This is a stored format: add variants and defaulted fields, and change nothing else
//! without a migration.

mod checks;
mod forge;
mod memory;
mod outcome;
mod own;
mod patch;
mod question;
mod refusal;
mod results;
pub mod retro;
mod step;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemId, ItemKey, Oid, RunId};
use crate::planning::split::ProposedSplit;
use crate::role::Role;
use crate::task::{Lane, Task};
use crate::usage::Usage;
use crate::verdict::{DevVerdict, Diagnosis, Notes, Prediction, ReviewVerdict};

pub use self::checks::{Artifact, ArtifactKind, CheckFailure, CheckOrder, CheckReport, CheckResult, Purpose, Start};
pub use self::forge::{CommentId, FORGE, ForgeEvent, ForgeStep, Pull, ReviewComment};
pub use self::memory::{Edit, Evolved};
pub use self::outcome::Outcome;
pub use self::own::{OwnCommand, Submission};
pub use self::patch::{Candidate, Commit, Head, Layer, LeftOut};
pub use self::question::{NO, Question, QuestionKind, YES};
pub use self::refusal::{Refusal, RefusalKind};
pub use self::results::{Evidence, Proof, Repros, TestId, TestReport, TestResult, TestStatus, Trial};
pub use self::step::{Duty, Step};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// An event as the journal holds it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub seq: i64,
    pub at: Millis,
    /// `None` for what happened to the run as a whole.
    pub item: Option<ItemKey>,
    /// The run that wrote it. A person's commands have none, and count toward the engine's latest run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    pub event: Event,
}

/// An event that is yet to be journaled, and the item that it belongs to.
pub type Entry = (Option<ItemKey>, Event);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    RunStarted,
    RunPaused {
        reason: String,
    },
    /// The run could not start, or could not go on.
    RunFailed {
        problem: String,
        hint: String,
    },
    StopRequested,
    RunEnded,
    /// A command that asks agents beside the engine, with a budget, pauses and outages of its own.
    SideRunStarted,
    SideRunEnded,
    /// Where the base branch is.
    BaseSeen {
        tip: Commit,
    },
    /// The base fails its checks, and this run was told to go on all the same.
    RedBaseAccepted {
        failure: Failure,
    },
    /// The forge made this commit itself, so its tree has to be checked if it is new.
    MergeSeen {
        item: ItemId,
        commit: Commit,
    },
    CheckStarted {
        order: CheckOrder,
    },
    /// There is no report when the checks were cut short.
    CheckEnded {
        order: CheckOrder,
        report: Option<Box<CheckReport>>,
    },
    /// No job starts on this provider before `until`.
    BackedOff {
        provider: String,
        class: FailureClass,
        until: Millis,
    },
    /// Written by format 1 only. It has no effect, since green holds for one run.
    Green {
        stamp: String,
    },

    /// The item's task, first seen or edited since.
    Planned {
        task: Arc<Task>,
    },
    /// The task may be that of another item, edited. Only a person can tell.
    Doubted {
        other: ItemKey,
        question: Question,
    },
    Started {
        step: Step,
        /// What is reserved of the run's budget for an agent's turn.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        budget_usd: Option<f64>,
    },
    /// `agent` takes the step that starts next, since the provider `absent` is at its usage limit.
    StoodIn {
        step: Step,
        agent: String,
        absent: String,
    },
    /// A step that has started is carried out on another machine.
    Assigned {
        step: Step,
        worker: String,
    },
    Finished {
        step: Step,
    },
    /// The engine could not finish a step. The item waits, and the next run takes the step up as after a crash.
    Aborted {
        step: Step,
        reason: String,
    },
    /// An agent's turn is over, with or without an answer.
    Spent {
        role: Role,
        agent: String,
        provider: String,
        usage: Usage,
        answered: bool,
        prompt_version: String,
        #[serde(default)]
        took_ms: u64,
        /// Names the receipt of a turn that a later command may find again, so that it is charged once.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        receipt: Option<String>,
    },
    /// The agent's own program would not do these things for it, in the turn that is just over.
    Hindered {
        role: Role,
        obstacles: Vec<String>,
    },
    Stumbled {
        role: Role,
        provider: String,
        failure: Failure,
    },

    /// The work was put on a new fork point; the first time, there is no work yet.
    Rebased {
        branch: String,
        head: Head,
        stacked_on: Vec<Layer>,
        conflicts: Vec<String>,
    },
    /// These prerequisites conflict with each other, with the base or with the item's work.
    CannotStack {
        on: Vec<Layer>,
    },
    /// Edits that no finished dev turn vouches for: those of a turn cut short, or of another clone.
    Drafted {
        head: Head,
    },
    /// A person has committed on the item's branch. `commits` are theirs, oldest first.
    CommittedByHand {
        head: Head,
        commits: Vec<Oid>,
        /// Where the local branch stood. `None` for commits that were pushed to the forge.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tip: Option<Oid>,
        /// Commits that were taken in earlier, and that the person has since amended or dropped.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        dropped: Vec<Oid>,
        /// Files in which their commits conflict with the item's later work.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        conflicts: Vec<String>,
    },
    Developed {
        verdict: DevVerdict,
        head: Head,
        corrections: usize,
    },
    /// What the last dev turn left out of its commit.
    LeftOut {
        files: LeftOut,
    },
    /// The task's pictures that the last turn went without, each with why.
    PicturesMissed {
        pictures: Vec<String>,
    },
    /// Git no longer has these commits.
    Lost {
        commits: Vec<Oid>,
    },
    /// A person handed in their own changes.
    Submitted {
        submission: Box<Submission>,
    },
    /// The note for a person's own changes. It replaces any earlier one.
    Noted {
        summary: String,
        notes: Notes,
    },
    LaneSet {
        lane: Lane,
    },
    /// `lint_fix` ran.
    Tidied {
        head: Head,
    },
    Checked {
        result: CheckResult,
    },
    Predicted {
        predictions: Vec<Prediction>,
    },
    /// One reviewer's answer, with the positions of the findings whose quotes were not found.
    Reviewed {
        reviewer: String,
        verdict: Arc<ReviewVerdict>,
        unverified: Vec<usize>,
        #[serde(default, skip_serializing_if = "Repros::is_empty")]
        repros: Repros,
    },
    /// Every reviewer has answered, and the ledger takes their answers together.
    ReviewClosed,
    PolishStarted,
    PolishDropped,
    /// QA's answer, and the head with its tests if it added any.
    Tested {
        verdict: ReviewVerdict,
        head: Option<Head>,
        #[serde(default, skip_serializing_if = "Repros::is_empty")]
        repros: Repros,
    },
    QaTestsFailed,
    RoundStarted {
        round: u32,
    },
    Diagnosed {
        diagnosis: Diagnosis,
    },
    /// The commit that is to land; `None` when someone moved the base before it could.
    Staged {
        candidate: Option<Candidate>,
        /// That commit as a patch, which becomes the item's work if it is sent back. Format 1 has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        head: Option<Head>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_documents: bool,
    },
    /// A hook refused the commit's message, so dev is asked for another.
    MessageRefused {
        failure: Failure,
    },
    /// The staged commit stands on one that will not land.
    Unstaged,
    /// It cannot be staged on top of other items that have not landed, so it waits to be first in the queue.
    Deferred,
    /// The commit with the item's documents cannot land. The code may be to blame just as well.
    DocumentsRefused {
        reason: String,
    },
    /// The commit that was just staged lacks the item's documents.
    DocumentsLeftOut {
        reason: String,
    },

    /// An interview opens, or is given another idea.
    Pitched {
        idea: Option<String>,
    },
    /// A design or a spec waits for the answer to its writer's question, and so does this feedback on it.
    Postponed {
        feedback: String,
    },
    /// A planning role's work is in the checkout. `basis` is the fingerprint of what it was made from.
    Written {
        role: Role,
        basis: String,
    },
    /// Issues that wait to be confirmed.
    SplitProposed {
        proposal: ProposedSplit,
    },
    /// The deferred findings have become draft issues, in these places.
    FollowedUp {
        issues: Vec<String>,
    },

    Asked {
        question: Question,
    },
    /// The question no longer stands in the way, because a limit or the work changed.
    QuestionDropped,
    Answered {
        text: String,
    },
    Steered {
        text: String,
    },
    /// The owner's comment on a line of the patch.
    Commented {
        file: String,
        line: u32,
        text: String,
    },
    Waived {
        finding: String,
        why: String,
    },
    Retried,
    /// It waits for a person before it lands, in this run or a later one.
    Held,
    /// Something that only a person can clear; the next run looks again.
    Parked {
        reason: String,
    },
    /// What a parked item waits for may have happened, so this run looks again.
    Resumed,
    Ended {
        outcome: Outcome,
    },
    /// The change that it shipped is no longer on the base.
    Reverted {
        reason: String,
    },
    /// Its change is on the base, where another commit than the one that landed now carries it.
    Restored {
        commit: Oid,
    },
    Forge(ForgeEvent),

    /// Retros, memory and amendments.
    Evolved(Evolved),
}

impl From<Evolved> for Event {
    fn from(evolved: Evolved) -> Self {
        Event::Evolved(evolved)
    }
}
