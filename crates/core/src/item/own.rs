//! What handing in their own changes does to a person's item.

use super::{Counters, Item};
use crate::events::{Event, Outcome, OwnCommand, Submission};
use crate::lane;
use crate::task::Task;
use crate::verdict::Notes;

impl Item {
    /// Called after the item has taken the event in as any other would.
    pub(super) fn follow_own_work(&mut self, event: &Event) {
        match event {
            Event::Submitted { submission } => self.take_submission(submission),
            Event::Noted { summary, notes } => self.take_note(summary, notes),
            Event::ReviewClosed => {
                self.own.reviewed = self.patch.head.clone().map(|head| (head, self.task.clone()));
                self.own
                    .offer
                    .take_if(|(before, _)| self.patch.head.as_ref().is_none_or(|head| head.tree != before.tree));
            }
            Event::Tested { head, .. } => {
                self.own.offer = self.own.submission.as_ref().map(|given| given.head.clone()).zip(head.clone());
            }
            // The engine has no branch for this item, so none to move or delete.
            Event::Rebased { .. } => self.patch.branch = None,
            _ => {}
        }
    }

    fn take_submission(&mut self, submission: &Submission) {
        let Submission { head, command, .. } = submission;
        let earlier = self.own.submission.replace(submission.clone());
        self.start_run();
        self.outcome.take_if(|outcome| matches!(outcome, Outcome::Failed { .. }));
        self.counters = Counters::default();
        self.progress.question = None;
        // The queue may have moved the work, and a person may have approved the result.
        if *command == OwnCommand::Land && earlier.as_ref() == Some(submission) && self.obstacle().is_none() {
            return;
        }

        let is_edited =
            earlier.is_none_or(|earlier| (&earlier.head.tree, &earlier.head.fork) != (&head.tree, &head.fork));
        if is_edited
            && !submission.is_reviewed
            && self.is_blocked_by_gate()
            && self.gate.judged_round == self.gate.round
        {
            self.gate.round += 1;
        }
        let has_unrun_tests = self.gate.qa.tests.take().is_some_and(|tests| tests.failed.is_none());
        if is_edited {
            self.discard_approvals();
        }
        self.gate.qa.done &= !has_unrun_tests && !is_edited;
        self.move_head(head);
        self.checks.result.take_if(|check| match command {
            // The checks may have changed, and a tree that passed them costs nothing the second time.
            OwnCommand::Review | OwnCommand::Qa => true,
            OwnCommand::Land => check.failure.is_some(),
            OwnCommand::Note => false,
        });
        self.landing.candidate = None;
        self.patch.conflicts.clear();

        let asks_the_same = |task: &Task| (&task.body, &task.criteria) == (&self.task.body, &self.task.criteria);
        let has_same_task = self.own.reviewed.as_ref().is_some_and(|(_, task)| asks_the_same(task));
        self.gate.review.due = !(submission.is_reviewed && has_same_task);
        self.gate.review.seen = submission.seen.clone().filter(|_| has_same_task);
        self.gate.measured_lane = self.gate.measured_lane.max(Some(lane::measure(&head.measure, &self.task)));
        self.dev.phases_built = 1;
        self.summarise();
    }

    fn take_note(&mut self, summary: &str, notes: &Notes) {
        self.own.note = self.patch.head.as_ref().map(|head| (head.tree.clone(), summary.to_owned()));
        self.dev.notes = notes.clone();
        self.landing.candidate = None;
        self.summarise();
    }

    fn summarise(&mut self) {
        let noted = self.own.note.as_ref().map_or("", |(_, summary)| summary);
        let account = self.own.submission.as_ref().map_or("", |submission| &submission.account);
        self.dev.summaries = vec![format!("{noted}\n\n{account}").trim().into()];
    }

    /// Whether it is a person's work that they may hand in again.
    pub fn takes_submissions(&self) -> bool {
        self.own.submission.is_some() && matches!(self.outcome, None | Some(Outcome::Failed { .. }))
    }

    /// What keeps a person's work from landing, and what they can do about it.
    pub fn obstacle(&self) -> Option<String> {
        let id = &self.task.id;
        Some(if !self.patch.conflicts.is_empty() {
            let files = self.patch.conflicts.join(", ");
            format!("it conflicts with its base in {files}; rebase it, resolve that, and run `shipwheel review`")
        } else if self.has_conflicts() {
            format!("conflict markers remain in {}; resolve them first", self.conflicted_files().join(", "))
        } else if self.is_blocked_by_gate() {
            format!(
                "the gate blocks on {}; fix that and run `shipwheel review`, or `shipwheel waive {id} FINDING --why …`",
                self.blockers().join("; ")
            )
        } else if let Some(class) = self.needs_repair() {
            format!("the checks fail ({class}); fix that and run `shipwheel review`")
        } else if self.gate.review.closed == 0 {
            "it has not been reviewed; run `shipwheel review`".into()
        } else if self.gate.review.due {
            "it is not what the last review saw, or its issue has changed; run `shipwheel review`".into()
        } else {
            return None;
        })
    }
}
