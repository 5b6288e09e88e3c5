//! What the journal says about one item. These are facts; `pipeline` derives the next step from them.

mod apply;
mod develop;
mod judge;
mod own;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::event::{Candidate, CheckResult, Head, Layer, Outcome, Question, Step};
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemKey, Oid};
use crate::ledger::{Finding, Ledger};
use crate::own::OwnWork;
use crate::planning::Planning;
use crate::proposal::Proposal;
use crate::role::Role;
use crate::task::{Lane, Task};
use crate::usage::Usage;
use crate::verdict::{Diagnosis, Notes, Prediction, ReviewVerdict};

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub key: ItemKey,
    pub task: Arc<Task>,
    pub outcome: Option<Outcome>,
    pub question: Option<Question>,
    pub parked: Option<String>,
    /// Steps under way, in this run.
    pub running: Vec<Step>,
    /// Steps that an earlier run died in.
    pub interrupted: Vec<Step>,
    pub last_step: Option<Step>,
    pub planning: Planning,

    pub branch: Option<String>,
    pub head: Option<Head>,
    pub stacked_on: Vec<Layer>,
    pub cannot_stack_on: Option<Vec<Layer>>,
    /// A retry starts from today's base.
    pub wants_fresh_base: bool,
    /// Files that the last rebase left for dev to resolve.
    pub conflicts: Vec<String>,
    /// The checks' result on the head's tree, or the failure that a draft set out to repair.
    pub check: Option<CheckResult>,
    pub flaky: Vec<String>,
    /// `lint_fix` has had its turn on this work.
    pub tidied: bool,
    pub candidate: Option<Candidate>,
    /// How often in this run the base has moved between staging and landing.
    pub overtaken: u32,
    pub proposal: Proposal,
    /// Why the commit that was staged last lacks the item's documents.
    pub documents_left_out: Option<String>,

    pub dev: DevWork,
    /// Empty unless a person is its dev.
    pub own: OwnWork,
    pub measured_lane: Option<Lane>,
    pub lane: Option<Lane>,
    pub predictions: Option<Vec<Prediction>>,
    pub review: ReviewWork,
    pub ledger: Ledger,
    pub unmet: Vec<Unmet>,
    /// Criteria that a person waived.
    pub waived_criteria: Vec<String>,
    pub polish: Polish,
    pub qa: QaWork,
    pub diagnosis: Option<Diagnosis>,

    /// Rounds keep their numbers across a retry, so that documents never change.
    pub round: u32,
    /// The last round in which review or QA gave a verdict.
    pub judged_round: u32,
    pub counters: Counters,
    /// The commit whose held paths a person approved.
    pub hold_approved: Option<Oid>,
    pub usage: Usage,
    /// What had been charged when a person last renewed the budget.
    pub budget_from: f64,
    /// Agent turns taken, which name transcripts.
    pub turns: BTreeMap<(Role, String), u32>,
}

#[derive(Clone, Debug, Default)]
pub struct DevWork {
    /// The summary of each finished turn.
    pub summaries: Vec<String>,
    pub notes: Notes,
    /// Parts of the task that are built: one, unless the task has phases.
    pub phases_built: usize,
    /// The head holds edits that no finished turn vouches for.
    pub draft: bool,
    /// Dev says that the base already does what the task asks.
    pub claims_done: bool,
    /// Why dev said that it cannot go on.
    pub gave_up: Option<String>,
    /// What the user said with `steer`.
    pub corrections: Vec<String>,
    pub corrections_taken: usize,
}

#[derive(Clone, Debug, Default)]
pub struct ReviewWork {
    /// There is an edit or a dispute that no review has seen.
    pub due: bool,
    /// The last commit that a review saw, while a difference from it shows only this item's edits.
    pub seen: Option<Oid>,
    /// The answers so far, by reviewer.
    pub answers: BTreeMap<String, ReviewAnswer>,
    /// Steps that began before the task was edited. Their answers are about the old text.
    pub outdated: Vec<Step>,
    /// How many reviews have closed.
    pub closed: u32,
}

#[derive(Clone, Debug)]
pub struct ReviewAnswer {
    pub verdict: ReviewVerdict,
    pub unverified: Vec<usize>,
    /// The reviewer has had its one chance to correct its evidence.
    pub corrected: bool,
}

impl ReviewAnswer {
    pub fn is_final(&self) -> bool {
        self.corrected || self.unverified.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unmet {
    pub id: String,
    pub why: String,
    /// Dev's case that it is met after all, for the next review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispute: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Polish {
    pub turns: u32,
    /// The low-risk findings of the first turn. Later ones never start a turn, or review would not converge.
    pub findings: Vec<String>,
    /// Dev has a polish turn to take.
    pub due: bool,
    /// What to go back to, until the polish has been reviewed.
    pub approved: Option<Head>,
}

/// One polish turn, and one more for what dev ignored.
pub const POLISH_TURNS: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct QaWork {
    /// QA has judged the patch, and has no fix to look at.
    pub done: bool,
    pub blocked: bool,
    /// Tests that QA added and that have not passed yet.
    pub tests: Option<QaTests>,
}

impl QaWork {
    /// The finding that QA's failing tests became.
    pub fn failing_finding(&self) -> Option<&str> {
        self.tests.as_ref()?.failed.as_ref().map(|(id, _)| id.as_str())
    }
}

#[derive(Clone, Debug)]
pub struct QaTests {
    pub before: Head,
    pub after: Head,
    /// The finding that their failure became, and that failure.
    pub failed: Option<(String, CheckResult)>,
}

/// What `retry` sets back to zero.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub rounds_before: u32,
    /// A person said to go on past the checkpoint.
    pub went_on: bool,
    pub failures: BTreeMap<FailureClass, u32>,
    /// An agent's last failure, until that role answers.
    pub stumble: Option<(Role, Failure)>,
    /// Dev turns in a row that changed nothing and disputed nothing.
    pub idle_turns: u32,
}

impl Item {
    pub fn new(key: ItemKey, task: Arc<Task>) -> Self {
        Self { key, task, round: 1, ..Self::default() }
    }

    pub fn branch(&self) -> String {
        self.branch.clone().unwrap_or_else(|| self.task.branch())
    }

    pub fn has_shipped(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Shipped { .. }))
    }

    /// The base has what it asks for: it shipped, or there turned out to be nothing to do.
    pub fn is_done(&self) -> bool {
        self.outcome.as_ref().is_some_and(Outcome::frees_dependants)
    }

    pub fn waits_for_a_person(&self) -> bool {
        self.question.is_some() || self.parked.is_some()
    }

    /// The criteria with their ids, less those that a person waived.
    pub fn criteria(&self) -> impl Iterator<Item = (String, &str)> {
        let numbered = self.task.criteria.iter().zip(1..).map(|(text, n)| (format!("C{n}"), text.as_str()));
        numbered.filter(|(id, _)| !self.waived_criteria.contains(id))
    }

    pub fn numbered_predictions(&self) -> impl Iterator<Item = (String, &Prediction)> {
        self.predictions.iter().flatten().zip(1..).map(|(prediction, n)| (format!("P{n}"), prediction))
    }

    /// The gate's answer, from the ledger and the criteria alone.
    pub fn is_blocked_by_gate(&self) -> bool {
        self.ledger.blocking().next().is_some() || !self.unmet.is_empty()
    }

    /// Review, and QA where the lane has it, have passed the work as it stands.
    pub fn is_approved(&self) -> bool {
        let is_reviewed = self.review.closed > 0 && !self.review.due && !self.polish.due;
        is_reviewed && !self.is_blocked_by_gate() && (self.qa.done || self.lane == Some(Lane::Quick))
    }

    /// What the gate blocks on, a phrase each.
    pub fn blockers(&self) -> Vec<String> {
        let findings = self.ledger.blocking().map(|found| format!("{} {}", found.id, found.report.title));
        findings.chain(self.unmet.iter().map(|unmet| format!("{} is not met", unmet.id))).collect()
    }

    pub fn check_failure(&self) -> Option<&Failure> {
        self.check.as_ref()?.failure.as_ref()
    }

    pub fn is_green(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.failure.is_none())
    }

    pub fn is_built(&self) -> bool {
        self.dev.phases_built >= self.phases()
    }

    fn phases(&self) -> usize {
        self.task.phases.len().max(1)
    }

    /// The agent's failure that used up the retries of its class. A failed diagnosis only goes without a cause.
    pub fn out_of_tries(&self) -> Option<&(Role, Failure)> {
        self.counters.stumble.as_ref().filter(|(role, failure)| {
            *role != Role::Diagnose && failure.class.retries().is_some_and(|tries| self.count(failure.class) > tries)
        })
    }

    pub fn count(&self, class: FailureClass) -> u32 {
        self.counters.failures.get(&class).copied().unwrap_or(0)
    }

    /// The findings that the next polish turn is for.
    pub fn to_polish(&self) -> impl Iterator<Item = &Finding> {
        let is_chosen = |finding: &Finding| self.polish.turns == 0 || self.polish.findings.contains(&finding.id);
        self.ledger.open().filter(move |finding| finding.wants_polish() && is_chosen(finding))
    }

    pub fn layer(&self) -> Option<Layer> {
        let head = self.head.as_ref()?;
        Some(Layer { item: self.key.clone(), fork: head.fork.clone(), commit: head.commit.clone() })
    }

    pub fn budget_left(&self, item_usd: f64) -> f64 {
        self.budget_from + item_usd - self.usage.charged_usd()
    }
}
