//! How each event changes an item's work. No setting is consulted here, so a journal always replays the same.

use std::sync::Arc;

use super::{Counters, Item, POLISH_TURNS};
use crate::events::{CheckResult, Event, Head, Layer, NO, Outcome, QuestionKind, Step, YES};
use crate::failure::FailureClass;
use crate::ids::Oid;
use crate::item::dev::{Checks, DevWork, Patch};
use crate::item::judgement::{Polish, QaWork};
use crate::role::Role;
use crate::task::{Task, TaskKind};
use crate::verdict::names;

const MAX_PREDICTIONS: usize = 5;

impl Item {
    pub fn apply(&mut self, event: &Event) {
        self.planning.apply(event);
        self.spending.apply(event);
        self.turns.apply(event, &self.progress.running);
        match event {
            Event::Planned { task } => self.replan(task),
            Event::Doubted { other, question } => self.doubt(other, question),
            // A retro is no part of the work: the item does not wait for it, and is not parked by it.
            Event::Started { step, .. } | Event::Finished { step } | Event::Aborted { step, .. }
                if *step == Step::Retro => {}
            Event::Started { step, .. } => {
                self.gate.review.outdated.retain(|other| other != step);
                self.progress.running.push(step.clone());
                self.progress.last_step = Some(step.clone());
            }
            Event::Finished { step } => {
                self.progress.running.retain(|other| other != step);
                self.progress.interrupted.retain(|other| other.name() != step.name());
            }
            Event::Aborted { step, reason } => {
                self.progress.interrupted.extend(self.progress.running.extract_if(.., |other| other == step));
                self.progress.parked = Some(reason.clone());
            }
            // One reviewer's answer must not buy another more tries.
            Event::Spent { role, .. } if self.out_of_tries().is_none() => {
                self.counters.stumble.take_if(|(stumbled, _)| stumbled == role);
            }
            Event::Stumbled { role, failure, .. }
                if failure.class.retries().is_some() && self.out_of_tries().is_none() =>
            {
                self.tally(failure.class);
                self.counters.stumble = Some((*role, failure.clone()));
            }
            Event::Rebased { branch, head, stacked_on, conflicts } => self.rebase(branch, head, stacked_on, conflicts),
            Event::CannotStack { on } => self.patch.cannot_stack_on = Some(on.clone()),
            Event::Drafted { head } => self.take_draft(head),
            Event::CommittedByHand { head, commits, tip, dropped, conflicts } => {
                self.record_commits(commits, dropped, tip.as_ref());
                self.take_commits(head, conflicts)
            }
            Event::MessageRefused { failure } => self.refuse_message(failure),
            Event::Developed { verdict, head, corrections } => self.finish_dev_turn(verdict, head, *corrections),
            Event::LaneSet { lane } => self.gate.lane = Some(*lane),
            Event::Tidied { head } => self.tidy(head),
            Event::Checked { result } => self.take_check(result),
            Event::Predicted { predictions } => {
                self.gate.predictions = Some(predictions.iter().take(MAX_PREDICTIONS).cloned().collect());
            }
            Event::Reviewed { reviewer, verdict, unverified, repros } => {
                self.take_review(reviewer, verdict, unverified, repros)
            }
            Event::ReviewClosed => self.close_review(),
            Event::PolishStarted => self.start_polish(),
            Event::PolishDropped => self.drop_polish(),
            Event::Tested { verdict, head, repros } => self.take_qa(verdict, head.as_ref(), repros),
            Event::QaTestsFailed => self.fail_qa_tests(),
            Event::RoundStarted { round } => {
                self.gate.round = *round;
                self.counters.failures.retain(|class, _| {
                    !matches!(class, FailureClass::BuildFailure | FailureClass::TestFailure | FailureClass::LintFailure)
                });
            }
            Event::Diagnosed { diagnosis } => self.gate.diagnosis = Some(diagnosis.clone()),
            Event::Staged { candidate, head, has_documents } => {
                self.stage(candidate.as_ref(), head.as_ref(), *has_documents)
            }
            Event::Unstaged => self.landing.candidate = None,
            Event::Deferred => self.landing.goes_first = true,
            Event::DocumentsRefused { reason } => {
                self.landing.candidate = None;
                self.landing.documents_refused = Some(reason.clone());
            }
            Event::LeftOut { files } => self.patch.left_out = files.clone(),
            Event::PicturesMissed { pictures } => self.progress.missed_pictures.clone_from(pictures),
            Event::Lost { commits } => self.lose(commits),
            Event::Forge(event) => self.apply_forge(event),
            Event::DocumentsLeftOut { reason } => self.landing.documents_left_out = Some(reason.clone()),
            Event::Asked { question } => self.progress.question = Some(question.clone()),
            Event::QuestionDropped => self.progress.question = None,
            Event::Answered { text } => self.take_answer(text),
            Event::Steered { text } => self.correct(text),
            Event::Commented { file, line, text } => self.take_owners_comment(file, *line, text),
            Event::Waived { finding, why } => self.waive(finding, why),
            Event::Retried => self.retry(),
            Event::Held => self.landing.is_held = true,
            Event::Parked { reason } => {
                self.progress.parked = Some(reason.clone());
                // What is on the forge stays staged: another commit would rerun CI and could dismiss approvals.
                self.landing.candidate.take_if(|staged| self.landing.proposal.pushed.as_ref() != Some(staged));
            }
            Event::Resumed => self.start_run(),
            Event::Ended { outcome } => self.end(outcome.clone()),
            Event::Reverted { reason } => self.revert(reason),
            Event::Restored { commit } => self.restore(commit),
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
        let is_retitled = task.kind == TaskKind::Issue && task.title != self.task.title;
        if (is_retitled || asks(task) != asks(&self.task)) && !self.is_done() {
            // An approval was given against the old text, and criteria go by position.
            self.gate.review.due |= self.gate.review.closed > 0;
            self.discard_approvals();
            self.gate.review.outdated.clone_from(&self.progress.running);
            self.landing.candidate = None;
            self.gate.polish.approved = None;
            if task.criteria != self.task.criteria {
                self.gate.unmet.clear();
                self.gate.waived_criteria.clear();
            }
        }
        self.task = task.clone();
    }

    /// Moves the head. Says whether the tree changed, in which case nothing known about the old tree holds.
    pub(super) fn move_head(&mut self, head: &Head) -> bool {
        let changed = self.patch.head.as_ref().is_none_or(|old| old.tree != head.tree);
        if changed {
            self.checks.result = None;
            self.landing.candidate = None;
            self.landing.documents_refused = None;
            self.discard_approvals();
        }
        if !self.is_revert() {
            self.gate.ledger.measure(&head.measure, self.gate.round);
        }
        self.patch.head = Some(head.clone());
        changed
    }

    fn rebase(&mut self, branch: &str, head: &Head, stacked_on: &[Layer], conflicts: &[String]) {
        let old = self.patch.head.clone();
        self.patch.former_fork = old.as_ref().map(|old| old.fork.clone());
        // The difference from the markers is the resolution, which is all that is new to a review.
        let is_marked = !conflicts.is_empty() && conflicts.iter().all(|it| head.measure.conflict_markers.contains(it));
        let is_reviewed = self.gate.review.closed > 0 && !self.gate.review.due;
        if self.move_head(head) {
            self.gate.review.seen = (is_marked && is_reviewed).then(|| head.commit.clone());
            self.gate.review.due |= self.dev.claims_done;
            self.dev.gave_up = None;
            self.gate.qa.tests = None;
            self.gate.polish.approved = None;
        }
        let approved_before = old.filter(|old| self.landing.hold_approved.as_ref() == Some(&old.commit));
        if conflicts.is_empty() && approved_before.is_some_and(|old| old.measure.held == head.measure.held) {
            self.landing.hold_approved = Some(head.commit.clone());
        }
        self.patch.branch = Some(branch.into());
        self.patch.stacked_on = stacked_on.to_vec();
        self.patch.conflicts.extend_from_slice(conflicts);
        self.gate.review.due |= !conflicts.is_empty();
        self.patch.wants_fresh_base = false;
        self.patch.cannot_stack_on = None;
        self.landing.candidate = None;
        self.landing.goes_first = false;
    }

    /// Without its head the item starts again. It keeps its findings, its rounds and what it has cost.
    fn lose(&mut self, commits: &[Oid]) {
        self.gate.review.seen = None;
        self.gate.polish.approved = None;
        self.gate.qa.tests = None;
        self.landing.candidate = None;
        self.patch.left_out.kept_in = None;
        if self.patch.head.as_ref().is_some_and(|head| commits.contains(&head.commit)) {
            self.patch = Patch::default();
            self.checks = Checks::default();
            self.dev = DevWork { corrections: std::mem::take(&mut self.dev.corrections), ..DevWork::default() };
            self.gate.polish = Polish::default();
            self.gate.qa = QaWork::default();
            self.progress.interrupted.clear();
            self.discard_approvals();
        }
    }

    fn tidy(&mut self, head: &Head) {
        self.move_head(head);
        self.checks.tidied = true;
        if let Some(tests) = &mut self.gate.qa.tests {
            tests.after = head.clone();
        }
    }

    fn take_check(&mut self, result: &CheckResult) {
        if let Some(proof) = &result.proof {
            self.take_proof(proof, result.on_landing);
        }
        for command in &result.flaky {
            if !self.checks.flaky.contains(command) {
                self.checks.flaky.push(command.clone());
            }
        }
        if result.failure.is_some() {
            self.landing.candidate = None;
            self.landing.documents_left_out = None;
        } else {
            self.gate.qa.tests.take_if(|tests| self.patch.head.as_ref() == Some(&tests.after));
        }
        self.checks.result = Some(result.clone());
    }

    fn start_polish(&mut self) {
        self.gate.polish.findings = self.to_polish().map(|finding| finding.id.clone()).collect();
        self.gate.polish.turns += 1;
        self.gate.polish.due = true;
        self.gate.polish.approved.clone_from(&self.patch.head);
        self.gate.polish.approved_message.clone_from(&self.dev.message);
    }

    fn drop_polish(&mut self) {
        if let Some(approved) = self.gate.polish.approved.take() {
            self.return_to(&approved);
            self.dev.message = self.gate.polish.approved_message.take();
            self.gate.review.due = false;
        }
        self.gate.polish.turns = POLISH_TURNS;
        self.gate.polish.due = false;
        self.dev.draft = false;
        self.dev.gave_up = None;
        self.counters.stumble = None;
        self.dev.phases_built = self.phases();
        self.dev.claims_done = false;
        self.gate.ledger.forget_dispositions();
    }

    /// Goes back to a head that was reviewed with green checks.
    pub(super) fn return_to(&mut self, head: &Head) {
        self.move_head(head);
        // The proof is that of a later head, so this one's has to be taken in again.
        self.checks.result = self.checks.proof.is_none().then(CheckResult::default);
    }

    fn take_answer(&mut self, text: &str) {
        let Some(question) = self.progress.question.take() else { return };
        match (question.kind, text == YES) {
            (QuestionKind::Interview, _) | (QuestionKind::Identity, false) => {}
            (QuestionKind::Identity, true) => self.take_as_same(),
            (QuestionKind::Dev, _) => self.correct(text),
            (QuestionKind::Rounds, true) => self.counters.went_on = true,
            (QuestionKind::Rounds, false) => self.decline(format!("you stopped it after round {}", self.gate.round)),
            (QuestionKind::Budget, true) => self.spending.budget_from = self.spending.usage.charged_usd(),
            (QuestionKind::Budget, false) => self.decline("you declined to spend more on it".into()),
            (QuestionKind::Hold, true) => {
                self.landing.hold_approved = self.patch.head.as_ref().map(|head| head.commit.clone())
            }
            (QuestionKind::Hold, false) if text != NO => self.correct(text),
            (QuestionKind::Hold, false) if self.landing.is_held => self.decline("you declined to land it".into()),
            (QuestionKind::Hold, false) => self.decline("you declined its change to held paths".into()),
        }
    }

    fn decline(&mut self, reason: String) {
        self.end(Outcome::Failed { class: None, reason });
    }

    fn waive(&mut self, id: &str, why: &str) {
        self.gate.ledger.waive(id, why);
        self.gate
            .waived_criteria
            .extend(self.gate.unmet.extract_if(.., |unmet| names(id, &unmet.id)).map(|unmet| unmet.id));
        if self.gate.qa.failing_finding() == Some(id) {
            self.settle_qa_tests();
        }
        if matches!(self.outcome, Some(Outcome::Failed { .. })) {
            self.reopen();
        }
    }

    fn retry(&mut self) {
        if self.identity.is_reverted {
            self.rebuild();
        }
        if let Some(Outcome::Failed { reason, .. }) = &self.outcome {
            self.dev.retried_after = Some(reason.clone());
        }
        self.reopen();
        self.patch.wants_fresh_base = self.patch.head.is_some();
        if std::mem::take(&mut self.dev.claims_done) {
            self.dev.phases_built = 0;
        }
        if self.gate.qa.tests.is_none() {
            self.checks.result.take_if(|check| check.failure.is_some());
        }
    }

    pub(super) fn reopen(&mut self) {
        self.outcome = None;
        self.progress.question = None;
        self.progress.parked = None;
        self.gate.diagnosis = None;
        self.counters = Counters { rounds_before: self.gate.judged_round, ..Counters::default() };
        self.dev.gave_up = None;
        self.landing.overtaken = 0;
        self.landing.proposal.look_again();
    }

    fn end(&mut self, outcome: Outcome) {
        // A commit on the base is a fact that only a revert undoes.
        if !self.has_shipped() {
            if let Outcome::Shipped { commit } = &outcome {
                self.identity.landed_as = Some(commit.clone());
                self.identity.is_reverted = false;
            }
            self.outcome = Some(outcome);
        }
        self.progress.question = None;
        self.progress.parked = None;
        self.landing.candidate = None;
    }

    /// A new run looks again at whatever the last one left.
    pub(crate) fn start_run(&mut self) {
        self.progress.parked = None;
        self.landing.overtaken = 0;
        self.landing.proposal.look_again();
        self.progress.interrupted.append(&mut self.progress.running);
    }

    /// Whether a dev or QA turn has edits in a worktree that the journal does not know yet.
    pub fn has_interrupted_edits(&self) -> bool {
        self.progress.interrupted.iter().any(|step| matches!(step.role(), Some(Role::Dev | Role::Qa)))
    }
}
