//! What the journal says about the judging of an item.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::events::{CheckResult, Head, Step};
use crate::ids::Oid;
use crate::ledger::Ledger;
use crate::task::Lane;
use crate::verdict::{Diagnosis, Message, Prediction, ReviewVerdict};

#[derive(Clone, Debug, Default)]
pub struct Gate {
    pub measured_lane: Option<Lane>,
    pub lane: Option<Lane>,
    pub predictions: Option<Vec<Prediction>>,
    pub review: ReviewWork,
    pub ledger: Ledger,
    pub unmet: Vec<Unmet>,
    /// Criteria that only a person can confirm. They do not block.
    pub manual_criteria: Vec<String>,
    /// Criteria that a person waived.
    pub waived_criteria: Vec<String>,
    pub polish: Polish,
    pub qa: QaWork,
    pub diagnosis: Option<Diagnosis>,
    /// Rounds keep their numbers across a retry, so that documents never change.
    pub round: u32,
    /// The last round in which review or QA gave a verdict.
    pub judged_round: u32,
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
    pub verdict: Arc<ReviewVerdict>,
    pub unverified: Vec<usize>,
    /// What each `repro` that showed no defect did instead.
    pub not_shown: Vec<String>,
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
    /// The commit message that goes with it.
    pub approved_message: Option<Message>,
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
    /// The names under which the screenshots and logs of its last turn are kept.
    pub attachments: Vec<String>,
    pub lost_attachments: Vec<String>,
}

impl QaWork {
    /// Whatever else it named is kept as text.
    pub fn has_pictures(&self) -> bool {
        self.attachments.iter().any(|name| !name.ends_with(".txt"))
    }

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
