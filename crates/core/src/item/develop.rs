//! What dev's turns, finished or cut short, do to an item.

use std::mem::take;

use super::Item;
use crate::events::Head;
use crate::failure::FailureClass;
use crate::lane;
use crate::verdict::{Action, DevStatus, DevVerdict, names};

impl Item {
    /// An edit by dev or a person, which no earlier approval covers.
    pub(super) fn edit(&mut self, head: &Head) -> bool {
        let changed = self.move_head(head);
        if changed {
            self.gate.review.due = true;
            self.checks.tidied = false;
            self.gate.qa.tests = None;
            // The owner goes by QA's pictures, which would show the work as it was before.
            self.gate.qa.done &= !self.gate.qa.blocked && !self.gate.qa.has_pictures();
        }
        changed
    }

    /// A repair that was cut short is still that repair: dev needs the failure again, and the turn has to count.
    pub(super) fn take_draft(&mut self, head: &Head) {
        self.patch.conflicts = self.conflicted_files().to_vec();
        let failed = self.checks.result.clone().filter(|_| self.needs_repair().is_some());
        if self.edit(head) {
            self.dev.draft = true;
            self.checks.result = failed.filter(|check| check.failure.is_some());
        }
    }

    pub(super) fn finish_dev_turn(&mut self, verdict: &DevVerdict, head: &Head, corrections: usize) {
        if verdict.status == DevStatus::Question {
            return self.take_question(verdict, head, corrections);
        }
        let repair = self.needs_repair();
        let was_polishing = take(&mut self.gate.polish.due);
        let was_rewording = self.dev.message_refused.take().is_some();
        let was_steered = self.dev.corrections_taken < corrections;
        let was_building = repair.is_none() && !self.is_built();
        let contested = self.is_contested_by(verdict);
        let failed_on_landing = repair.is_some() && self.checks.result.as_ref().is_some_and(|check| check.on_landing);
        let old_message = self.dev.message.clone();
        let changed = self.take_work(verdict, head);
        if verdict.status == DevStatus::Done && repair != Some(FailureClass::MergeConflict) && !was_rewording {
            self.dev.last_finished = self.dev.summaries.last().cloned();
        }
        // A pre-push hook may have refused the message, so a new one is a repair too.
        let has_reworded = failed_on_landing && self.dev.message != old_message;
        if has_reworded {
            self.checks.result = None;
        }
        if let Some(class) = repair {
            self.tally(class);
        }
        if verdict.status == DevStatus::Blocked {
            self.dev.gave_up = Some(verdict.summary.clone());
            return;
        }
        self.dev.corrections_taken = corrections;

        let moved_on = if head.measure.files.is_empty() {
            self.take_empty_patch(verdict.status)
        } else {
            self.dev.claims_done = false;
            if was_building {
                self.dev.phases_built += 1;
            }
            changed || was_building || repair == Some(FailureClass::MergeConflict)
        };
        let is_worth_a_review = moved_on || (contested && self.is_built());
        if is_worth_a_review {
            self.gate.review.due = true;
            self.counters.idle_turns = 0;
        } else if repair == Some(FailureClass::CiFailure) {
            // Dev finds nothing to fix, and CI cannot be rerun here to see whether it is flaky. So it gets another go.
            self.checks.result = None;
        } else if !was_polishing && !was_steered && !was_rewording && !has_reworded {
            self.counters.idle_turns += 1;
        }
        if contested {
            self.set_disputed_qa_tests_aside();
        }
        // What a person asked for is never dropped along with a polish.
        if was_steered || !(changed || is_worth_a_review) {
            self.gate.polish.approved = None;
        }
    }

    pub(super) fn measure_lane(&mut self, head: &Head) {
        self.gate.measured_lane = self.gate.measured_lane.max(Some(lane::measure(&head.measure, &self.task)));
    }

    /// The turn is not over: its edits are a draft, and its duty stands once there is an answer.
    fn take_question(&mut self, verdict: &DevVerdict, head: &Head, corrections: usize) {
        let question = verdict.question.as_ref().filter(|question| !question.trim().is_empty());
        self.dev.question = Some(question.unwrap_or(&verdict.summary).trim().into());
        self.dev.corrections_taken = corrections;
        self.take_notes(verdict);
        self.take_draft(head);
    }

    fn take_notes(&mut self, verdict: &DevVerdict) {
        if let Some(notes) = &verdict.notes {
            self.dev.notes.absorb(notes);
            self.dev.new_notes.absorb(notes);
        }
    }

    /// Says whether the turn, with any draft before it, changed the tree.
    fn take_work(&mut self, verdict: &DevVerdict, head: &Head) -> bool {
        self.gate.ledger.dispose(&verdict.dispositions);
        for said in verdict.dispositions.iter().filter(|said| said.action != Action::Fixed) {
            if let Some(unmet) = self.gate.unmet.iter_mut().find(|unmet| names(&said.finding, &unmet.id)) {
                unmet.dispute = said.detail.clone().or_else(|| Some(verdict.summary.clone()));
            }
        }
        self.patch.conflicts.clear();
        self.dev.summaries.push(verdict.summary.as_str().into());
        self.take_message(verdict);
        self.dev.retried_after = None;
        self.take_notes(verdict);
        self.measure_lane(head);
        let had_draft = take(&mut self.dev.draft);
        if had_draft {
            self.checks.result = None;
        }
        self.edit(head) || had_draft
    }

    /// An empty patch builds nothing, unless dev says that the base needs nothing. Says whether that claim is new.
    fn take_empty_patch(&mut self, status: DevStatus) -> bool {
        let is_new_claim = status == DevStatus::AlreadyDone && !self.dev.claims_done;
        self.dev.claims_done |= is_new_claim;
        self.dev.phases_built = if self.dev.claims_done { self.phases() } else { 0 };
        is_new_claim
    }

    /// Whether dev answered an open finding or an unmet criterion with an argument instead of an edit.
    fn is_contested_by(&self, verdict: &DevVerdict) -> bool {
        let mut argued = verdict.dispositions.iter().filter(|disposition| disposition.action != Action::Fixed);
        argued.any(|disposition| match self.gate.qa.failing_finding() {
            // While QA's tests fail, no other argument can reach a reviewer.
            Some(id) => names(&disposition.finding, id),
            None => {
                self.gate.ledger.get(&disposition.finding).is_some_and(|finding| finding.is_open())
                    || self.gate.unmet.iter().any(|unmet| names(&disposition.finding, &unmet.id))
            }
        })
    }

    /// The class of what dev has to repair before anything else. QA's failing tests are a finding instead.
    pub fn needs_repair(&self) -> Option<FailureClass> {
        let failed_check = self.check_failure().filter(|_| self.gate.qa.tests.is_none()).map(|failure| failure.class);
        self.has_conflicts().then_some(FailureClass::MergeConflict).or(failed_check)
    }

    pub fn has_conflicts(&self) -> bool {
        !self.conflicted_files().is_empty()
    }

    pub fn conflicted_files(&self) -> &[String] {
        match &self.patch.head {
            Some(head) if self.patch.conflicts.is_empty() => &head.measure.conflict_markers,
            _ => &self.patch.conflicts,
        }
    }
}
