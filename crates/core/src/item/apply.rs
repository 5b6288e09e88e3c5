//! How each event changes an item's work. No setting is consulted here, so a journal always replays the same.

use std::sync::Arc;

use super::{Counters, Item, POLISH_TURNS};
use crate::event::{CheckResult, Event, Head, Layer, Outcome, QuestionKind, Step, YES};
use crate::failure::FailureClass;
use crate::role::Role;
use crate::task::{Task, TaskKind};
use crate::verdict::names;

const MAX_PREDICTIONS: usize = 5;

impl Item {
    pub fn apply(&mut self, event: &Event) {
        self.planning.apply(event);
        match event {
            Event::Planned { task } => self.replan(task),
            // A retro is no part of the work: the item does not wait for it, and is not parked by it.
            Event::Started { step } | Event::Finished { step } | Event::Aborted { step, .. }
                if *step == Step::Retro => {}
            Event::Started { step } => {
                self.review.outdated.retain(|other| other != step);
                self.running.push(step.clone());
                self.last_step = Some(step.clone());
            }
            Event::Finished { step } => {
                self.running.retain(|other| other != step);
                self.interrupted.retain(|other| other.name() != step.name());
            }
            Event::Aborted { step, reason } => {
                self.interrupted.extend(self.running.extract_if(.., |other| other == step));
                self.parked = Some(reason.clone());
            }
            Event::Spent { role, agent, usage, .. } => {
                self.usage += *usage;
                *self.turns.entry((*role, agent.clone())).or_default() += 1;
                // One reviewer's answer must not buy another more tries.
                if self.out_of_tries().is_none() {
                    self.counters.stumble.take_if(|(stumbled, _)| stumbled == role);
                }
            }
            Event::Stumbled { role, failure, .. }
                if failure.class.retries().is_some() && self.out_of_tries().is_none() =>
            {
                self.tally(failure.class);
                self.counters.stumble = Some((*role, failure.clone()));
            }
            Event::Rebased { branch, head, stacked_on, conflicts } => self.rebase(branch, head, stacked_on, conflicts),
            Event::CannotStack { on } => self.cannot_stack_on = Some(on.clone()),
            Event::Drafted { head } => self.take_draft(head),
            Event::Developed { verdict, head, corrections } => self.finish_dev_turn(verdict, head, *corrections),
            Event::LaneSet { lane } => self.lane = Some(*lane),
            Event::Tidied { head } => self.tidy(head),
            Event::Checked { result } => self.take_check(result),
            Event::Predicted { predictions } => {
                self.predictions = Some(predictions.iter().take(MAX_PREDICTIONS).cloned().collect());
            }
            Event::Reviewed { reviewer, verdict, unverified } => self.take_review(reviewer, verdict, unverified),
            Event::ReviewClosed => self.close_review(),
            Event::PolishStarted => self.start_polish(),
            Event::PolishDropped => self.drop_polish(),
            Event::Tested { verdict, head } => self.take_qa(verdict, head.as_ref()),
            Event::QaTestsFailed => self.fail_qa_tests(),
            Event::RoundStarted { round } => {
                self.round = *round;
                self.counters.failures.retain(|class, _| {
                    !matches!(class, FailureClass::BuildFailure | FailureClass::TestFailure | FailureClass::LintFailure)
                });
            }
            Event::Diagnosed { diagnosis } => self.diagnosis = Some(diagnosis.clone()),
            Event::Staged { candidate } => {
                self.proposal.stage(candidate.as_ref());
                self.overtaken += u32::from(candidate.is_none());
                (self.candidate, self.documents_left_out) = (candidate.clone(), None);
            }
            Event::Forge(event) => self.apply_forge(event),
            Event::DocumentsLeftOut { reason } => self.documents_left_out = Some(reason.clone()),
            Event::Asked { question } => self.question = Some(question.clone()),
            Event::QuestionDropped => self.question = None,
            Event::Answered { text } => self.take_answer(text),
            Event::Steered { text } => self.dev.corrections.push(text.clone()),
            Event::Waived { finding, why } => self.waive(finding, why),
            Event::Retried => self.retry(),
            Event::Parked { reason } => {
                self.parked = Some(reason.clone());
                // What is on the forge stays staged: another commit would rerun CI and could dismiss approvals.
                self.candidate.take_if(|staged| self.proposal.pushed.as_ref() != Some(staged));
            }
            Event::Resumed => self.start_run(),
            Event::Ended { outcome } => self.end(outcome.clone()),
            _ => {}
        }
        if self.task.kind == TaskKind::Branch {
            self.follow_own_work(event);
        }
    }

    pub(super) fn tally(&mut self, class: FailureClass) {
        *self.counters.failures.entry(class).or_default() += 1;
    }

    fn replan(&mut self, task: &Arc<Task>) {
        let asks = |task: &Task| (task.body.clone(), task.criteria.clone(), task.design.clone());
        if asks(task) != asks(&self.task) && !self.is_done() {
            // An approval was given against the old text, and criteria go by position.
            self.review.due |= self.review.closed > 0;
            self.discard_approvals();
            self.review.outdated.clone_from(&self.running);
            (self.candidate, self.polish.approved) = (None, None);
            if task.criteria != self.task.criteria {
                self.unmet.clear();
                self.waived_criteria.clear();
            }
        }
        self.task = task.clone();
    }

    /// Moves the head. Says whether the tree changed, in which case nothing known about the old tree holds.
    pub(super) fn move_head(&mut self, head: &Head) -> bool {
        let changed = self.head.as_ref().is_none_or(|old| old.tree != head.tree);
        if changed {
            (self.check, self.candidate) = (None, None);
            self.discard_approvals();
        }
        self.ledger.measure(&head.measure, self.round);
        self.head = Some(head.clone());
        changed
    }

    fn rebase(&mut self, branch: &str, head: &Head, stacked_on: &[Layer], conflicts: &[String]) {
        let old = self.head.clone();
        if self.move_head(head) {
            self.review.seen = None;
            self.review.due |= self.dev.claims_done;
            self.qa.tests = None;
            self.polish.approved = None;
        }
        let approved_before = old.filter(|old| self.hold_approved.as_ref() == Some(&old.commit));
        if conflicts.is_empty() && approved_before.is_some_and(|old| old.measure.held == head.measure.held) {
            self.hold_approved = Some(head.commit.clone());
        }
        self.branch = Some(branch.into());
        self.stacked_on = stacked_on.to_vec();
        self.conflicts.extend_from_slice(conflicts);
        self.review.due |= !conflicts.is_empty();
        (self.wants_fresh_base, self.cannot_stack_on, self.candidate) = (false, None, None);
    }

    fn tidy(&mut self, head: &Head) {
        self.move_head(head);
        self.tidied = true;
        if let Some(tests) = &mut self.qa.tests {
            tests.after = head.clone();
        }
    }

    fn take_check(&mut self, result: &CheckResult) {
        for command in &result.flaky {
            if !self.flaky.contains(command) {
                self.flaky.push(command.clone());
            }
        }
        if result.failure.is_some() {
            self.candidate = None;
        } else {
            self.qa.tests.take_if(|tests| self.head.as_ref() == Some(&tests.after));
        }
        self.check = Some(result.clone());
    }

    fn start_polish(&mut self) {
        self.polish.findings = self.to_polish().map(|finding| finding.id.clone()).collect();
        self.polish.turns += 1;
        self.polish.due = true;
        self.polish.approved.clone_from(&self.head);
    }

    fn drop_polish(&mut self) {
        if let Some(approved) = self.polish.approved.take() {
            self.return_to(&approved);
            self.review.due = false;
        }
        (self.polish.turns, self.polish.due) = (POLISH_TURNS, false);
        (self.dev.draft, self.dev.gave_up, self.counters.stumble) = (false, None, None);
        self.dev.phases_built = self.phases();
        self.dev.claims_done = false;
        self.ledger.forget_dispositions();
    }

    /// Goes back to a head that was reviewed with green checks.
    pub(super) fn return_to(&mut self, head: &Head) {
        self.move_head(head);
        self.check = Some(CheckResult::default());
    }

    fn take_answer(&mut self, text: &str) {
        let Some(question) = self.question.take() else { return };
        match (question.kind, text == YES) {
            (QuestionKind::Interview, _) => {}
            (QuestionKind::Rounds, true) => self.counters.went_on = true,
            (QuestionKind::Rounds, false) => self.decline(format!("you stopped it after round {}", self.round)),
            (QuestionKind::Budget, true) => self.budget_from = self.usage.charged_usd(),
            (QuestionKind::Budget, false) => self.decline("you declined to spend more on it".into()),
            (QuestionKind::Hold, true) => self.hold_approved = self.head.as_ref().map(|head| head.commit.clone()),
            (QuestionKind::Hold, false) => self.decline("you declined its change to held paths".into()),
        }
    }

    fn decline(&mut self, reason: String) {
        self.end(Outcome::Failed { class: None, reason });
    }

    fn waive(&mut self, id: &str, why: &str) {
        self.ledger.waive(id, why);
        self.waived_criteria.extend(self.unmet.extract_if(.., |unmet| names(id, &unmet.id)).map(|unmet| unmet.id));
        if self.qa.failing_finding() == Some(id) {
            self.settle_qa_tests();
        }
        if matches!(self.outcome, Some(Outcome::Failed { .. })) {
            self.reopen();
        }
    }

    fn retry(&mut self) {
        self.reopen();
        self.wants_fresh_base = self.head.is_some();
        if std::mem::take(&mut self.dev.claims_done) {
            self.dev.phases_built = 0;
        }
        if self.qa.tests.is_none() {
            self.check.take_if(|check| check.failure.is_some());
        }
    }

    fn reopen(&mut self) {
        (self.outcome, self.question, self.parked, self.diagnosis) = Default::default();
        self.counters = Counters { rounds_before: self.judged_round, ..Counters::default() };
        (self.dev.gave_up, self.overtaken) = (None, 0);
        self.proposal.look_again();
    }

    fn end(&mut self, outcome: Outcome) {
        // A commit on the base is a fact that no later event undoes.
        if !self.has_shipped() {
            self.outcome = Some(outcome);
        }
        (self.question, self.parked, self.candidate) = Default::default();
    }

    /// A new run looks again at whatever the last one left.
    pub(crate) fn start_run(&mut self) {
        (self.parked, self.overtaken) = (None, 0);
        self.proposal.look_again();
        self.interrupted.append(&mut self.running);
    }

    /// Whether a dev or QA turn has edits in a worktree that the journal does not know yet.
    pub fn has_interrupted_edits(&self) -> bool {
        self.interrupted.iter().any(|step| matches!(step.role(), Some(Role::Dev | Role::Qa)))
    }
}

impl Outcome {
    pub fn frees_dependants(&self) -> bool {
        matches!(self, Outcome::Shipped { .. } | Outcome::AlreadyDone { .. })
    }
}
