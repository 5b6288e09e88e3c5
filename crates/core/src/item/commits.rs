//! What the commit that lands says, and what a person's own commits do to an item.

use super::Item;
use crate::events::Head;
use crate::failure::Failure;
use crate::ids::Oid;
use crate::task::TaskKind;
use crate::verdict::{DevStatus, DevVerdict, Message};

impl Item {
    /// An agent writes it. A person's own work and a revert have nobody to be sent back to.
    pub fn has_dev(&self) -> bool {
        !matches!(self.task.kind, TaskKind::Branch | TaskKind::Revert)
    }

    /// Dev's first account of finished work, or what a person says of their own.
    pub fn summary(&self) -> &str {
        let own = self.dev.summaries.first().filter(|_| !self.has_dev());
        own.or(self.dev.first_finished.as_ref()).map_or("", AsRef::as_ref)
    }

    pub(super) fn take_message(&mut self, verdict: &DevVerdict) {
        if verdict.status == DevStatus::Done {
            self.dev.first_finished = self.dev.first_finished.take().or(self.dev.summaries.last().cloned());
        }
        let has_subject = |message: &&Message| !message.subject.trim().is_empty();
        if let Some(message) =
            verdict.message.as_ref().filter(has_subject).filter(|_| verdict.status != DevStatus::Blocked)
        {
            self.dev.message = Some(message.clone());
        }
    }

    pub(super) fn refuse_message(&mut self, failure: &Failure) {
        self.dev.message_refused = Some(failure.clone());
        self.counters.rewordings += 1;
    }

    pub(super) fn record_commits(&mut self, commits: &[Oid], dropped: &[Oid], tip: Option<&Oid>) {
        self.patch.by_hand.retain(|commit| !dropped.contains(commit));
        self.patch.by_hand.extend_from_slice(commits);
        if let Some(tip) = tip {
            self.patch.adopted_tip = Some(tip.clone());
        }
        // What was staged lacks them, even if the tree is the same.
        self.landing.candidate = None;
    }

    /// A person has finished what they commit, so it goes to the checks and to review, and not to dev.
    pub(super) fn take_commits(&mut self, head: &Head, conflicts: &[String]) {
        self.patch.conflicts = conflicts.to_vec();
        if !conflicts.is_empty() {
            self.patch.former_fork = None;
            self.gate.polish.approved = None;
        }
        if !self.edit(head) {
            return;
        }
        self.measure_lane(head);
        // What a person did is never dropped along with a polish.
        self.gate.polish.approved = None;
        self.counters.idle_turns = 0;
        self.dev.gave_up = None;
        self.dev.claims_done = false;
        if head.measure.files.is_empty() {
            self.dev.phases_built = 0;
        } else if self.phases() == 1 {
            self.dev.phases_built = 1;
        }
    }
}
