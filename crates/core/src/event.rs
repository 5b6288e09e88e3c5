//! The journal's vocabulary. This is a stored format: add variants and defaulted fields, and change nothing else
//! without a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::evolve::event::Evolved;
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemKey, Oid};
use crate::measure::Measure;
use crate::own::Submission;
use crate::planning::split::ProposedSplit;
use crate::proposal::{ForgeEvent, ForgeStep};
use crate::role::Role;
use crate::task::{Lane, Task};
use crate::usage::Usage;
use crate::verdict::{DevVerdict, Diagnosis, Notes, Prediction, ReviewVerdict};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// An event as the journal holds it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub seq: i64,
    pub at: Millis,
    /// `None` for what happened to the run as a whole.
    pub item: Option<ItemKey>,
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
    /// No job starts on this provider before `until`.
    BackedOff {
        provider: String,
        class: FailureClass,
        until: Millis,
    },
    /// The engine ran the checks on a tree and they passed. The stamp stands for the tree and the commands.
    Green {
        stamp: String,
    },

    /// The item's task, first seen or edited since.
    Planned {
        task: Arc<Task>,
    },
    Started {
        step: Step,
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
    /// Edits that no finished dev turn vouches for: those of a turn cut short, or a person's on the branch.
    Drafted {
        head: Head,
    },
    Developed {
        verdict: DevVerdict,
        head: Head,
        corrections: usize,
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
        verdict: ReviewVerdict,
        unverified: Vec<usize>,
    },
    /// Every reviewer has answered, and the ledger takes their answers together.
    ReviewClosed,
    PolishStarted,
    PolishDropped,
    /// QA's answer, and the head with its tests if it added any.
    Tested {
        verdict: ReviewVerdict,
        head: Option<Head>,
    },
    QaTestsFailed,
    RoundStarted {
        round: u32,
    },
    Diagnosed {
        diagnosis: Diagnosis,
    },
    /// The commit that is about to land, with green checks; `None` when the base moved on before it could.
    Staged {
        candidate: Option<Candidate>,
    },
    /// The commit that was just staged lacks the item's documents.
    DocumentsLeftOut {
        reason: String,
    },

    /// An interview opens, or is given another idea.
    Pitched {
        idea: Option<String>,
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
    Waived {
        finding: String,
        why: String,
    },
    Retried,
    /// Something that only a person can clear; the next run looks again.
    Parked {
        reason: String,
    },
    /// What a parked item waits for may have happened, so this run looks again.
    Resumed,
    Ended {
        outcome: Outcome,
    },
    Forge(ForgeEvent),

    /// Retros, memory and amendments.
    Evolved(Evolved),
}

/// One piece of work for the engine. With its item, it is all that is needed to do it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Move the work onto the base plus these prerequisites.
    Rebase {
        onto: Vec<Layer>,
    },
    Dev {
        duty: Duty,
        corrections: usize,
    },
    Checks,
    LintFix,
    Predict,
    Review {
        reviewer: String,
    },
    Qa,
    Diagnose,
    /// Squash onto the current base, commit, and check that tree.
    Stage,
    /// Move the base to the staged commit.
    Land,
    Forge(ForgeStep),
    /// Follows the end of an item, and has no say in it.
    Retro,
}

impl Step {
    /// The role whose agent does this step.
    pub fn role(&self) -> Option<Role> {
        match self {
            Step::Dev { .. } => Some(Role::Dev),
            Step::Predict => Some(Role::Predict),
            Step::Review { .. } => Some(Role::Review),
            Step::Qa => Some(Role::Qa),
            Step::Diagnose => Some(Role::Diagnose),
            Step::Retro => Some(Role::Retro),
            Step::Rebase { .. } | Step::Checks | Step::LintFix | Step::Stage | Step::Land | Step::Forge(_) => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match (self, self.role()) {
            (_, Some(role)) => role.name(),
            (Step::Rebase { .. }, _) => "rebase",
            (Step::LintFix, _) => "lint_fix",
            (Step::Forge(ForgeStep::Ci), _) => "ci",
            (Step::Stage | Step::Land | Step::Forge(_), _) => "land",
            _ => "checks",
        }
    }
}

/// Why dev gets a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    Implement,
    Resolve,
    Repair,
    Fix,
    Polish,
}

/// The tip of an item's work. Its patch is the difference from `fork` to `commit`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub commit: Oid,
    pub tree: Oid,
    pub fork: Oid,
    pub measure: Measure,
}

/// The patch of a prerequisite that has not landed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub item: ItemKey,
    pub fork: Oid,
    pub commit: Oid,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    /// The failing command and the end of its output.
    pub failure: Option<Failure>,
    /// Commands that failed and then passed on the same tree.
    pub flaky: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub commit: Oid,
    /// Its parent.
    pub base: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub kind: QuestionKind,
    pub text: String,
    /// Empty when any text will do.
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    Interview,
    Rounds,
    Hold,
    Budget,
}

pub const YES: &str = "yes";
pub const NO: &str = "no";

impl Question {
    pub fn yes_or_no(kind: QuestionKind, text: String) -> Self {
        Self { kind, text, choices: vec![YES.into(), NO.into()] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Shipped {
        commit: Oid,
    },
    /// The base already does what the task asks.
    AlreadyDone {
        reason: String,
    },
    Skipped {
        reason: String,
    },
    /// `class` is `None` when the gate or a person stopped it.
    Failed {
        class: Option<FailureClass>,
        reason: String,
    },
}
