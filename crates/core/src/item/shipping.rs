//! Whether an item is done, and what a revert or a doubt about its issue does to it.

use std::mem::take;

use super::{Checks, DevWork, Gate, Item, Landing, Patch};
use crate::events::{Outcome, Question};
use crate::ids::{ItemKey, Oid};
use crate::task::Standing;

impl Item {
    /// Its source marks it as done. Such a mark is out of date once its change has left the base.
    pub fn is_marked_done(&self) -> bool {
        self.task.standing == Standing::Done && !self.identity.is_reverted && !self.identity.is_rebuilt
    }

    /// Something has happened to it that a new item would lack.
    pub fn has_history(&self) -> bool {
        let has_started = self.progress.last_step.is_some() || self.patch.head.is_some();
        has_started || self.outcome.is_some() || !self.dev.corrections.is_empty()
    }

    /// The commits between which it made its change, best first. Git may have collected any of them.
    pub fn landed_ranges(&self) -> Vec<(Oid, Oid)> {
        let staged = self.landing.last_staged.iter().map(|it| (it.head.fork.clone(), it.head.commit.clone()));
        let landed = self.identity.landed_as.iter().map(|commit| (Oid::new(&format!("{commit}^")), commit.clone()));
        staged.chain(landed).collect()
    }

    pub(super) fn doubt(&mut self, other: &ItemKey, question: &Question) {
        self.identity.resembles = Some(other.clone());
        self.progress.question = Some(question.clone());
    }

    pub(super) fn take_as_same(&mut self) {
        self.identity.is_same = true;
        self.outcome = Some(Outcome::Skipped { reason: "it is an earlier issue, edited".into() });
    }

    pub(crate) fn revert(&mut self, reason: &str) {
        self.identity.is_reverted = true;
        self.outcome = Some(Outcome::Skipped { reason: reason.into() });
    }

    pub(super) fn restore(&mut self, commit: &Oid) {
        self.identity.is_reverted = false;
        self.outcome = Some(Outcome::Shipped { commit: commit.clone() });
    }

    /// Starts from nothing, in a new round. It keeps its findings, its corrections and what it has cost.
    pub(super) fn rebuild(&mut self) {
        self.identity.is_reverted = false;
        self.identity.is_rebuilt = true;
        let round = if self.progress.last_step.is_some() { self.gate.round + 1 } else { self.gate.round };
        // A forge would take the merged pull request of the old branch for this work's.
        self.patch = Patch { branch: Some(format!("{}-{}", self.branch(), round.max(2))), ..Patch::default() };
        self.dev = DevWork { corrections: take(&mut self.dev.corrections), ..DevWork::default() };
        self.checks = Checks::default();
        self.gate = Gate { round, judged_round: round - 1, ledger: take(&mut self.gate.ledger), ..Gate::default() };
        self.landing = Landing::default();
        self.spending.budget_from = self.spending.usage.charged_usd();
    }
}
