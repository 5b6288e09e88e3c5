//! What staging, and a forge, do to an item.

use super::{Item, Staged};
use crate::events::{Candidate, ForgeEvent, Head};

impl Item {
    pub(crate) fn apply_forge(&mut self, event: &ForgeEvent) {
        let proposal = &mut self.landing.proposal;
        match event {
            ForgeEvent::Published { pull, head } => {
                proposal.pull = Some(pull.clone());
                proposal.pushed = Some(head.clone());
                proposal.is_published = true;
            }
            ForgeEvent::CiPassed { commit, reported } => {
                proposal.green = Some(commit.clone());
                proposal.has_ci |= reported;
            }
            ForgeEvent::CiFailed { commit } => {
                proposal.red.push(commit.clone());
                proposal.has_ci = true;
                proposal.is_catching_up = false;
                self.landing.candidate = None;
            }
            ForgeEvent::Changed | ForgeEvent::MustBeUpToDate => {
                proposal.is_published = false;
                proposal.merges_as_pushed = false;
                proposal.green = None;
            }
            ForgeEvent::Chained => proposal.is_chained = true,
            ForgeEvent::MergesAsPushed => proposal.merges_as_pushed = true,
            ForgeEvent::Overtaken => {
                proposal.is_catching_up = true;
                self.landing.candidate = None;
                proposal.losses += 1;
            }
            ForgeEvent::Adopted { head } => {
                proposal.theirs = Some(head.commit.clone());
                proposal.pushed = Some(head.clone());
                self.landing.candidate = None;
            }
            ForgeEvent::Merged { commit } => {
                // It is on the base, whatever was decided about it meanwhile.
                proposal.merged = Some(commit.clone());
                self.outcome = None;
                self.progress.question = None;
                self.progress.parked = None;
            }
            ForgeEvent::Commented { comments } => self.take_comments(comments),
            ForgeEvent::FoundDone { reason } => proposal.found_done = Some(reason.clone()),
            ForgeEvent::IssueLeftOpen { reason } => proposal.left_open = Some(reason.clone()),
            ForgeEvent::Unavailable { .. } => {}
        }
    }

    /// It has merged, and what follows a merge is still to do.
    pub fn is_settling(&self) -> bool {
        self.landing.proposal.merged.is_some() && self.outcome.is_none()
    }

    /// Any checks that it waits for are those of its staged commit.
    pub fn is_staged(&self) -> bool {
        self.landing.staged().is_some() && (self.is_own() || self.checks.result.is_some())
    }

    /// A person has steered it, so there is no point in waiting on this head. Their own work has no dev to steer.
    pub fn is_due_for_dev(&self) -> bool {
        !self.is_own() && self.dev.corrections_taken < self.dev.corrections.len()
    }

    pub(super) fn stage(&mut self, candidate: Option<&Candidate>, head: Option<&Head>, has_documents: bool) {
        let landing = &mut self.landing;
        landing.proposal.stage(candidate);
        if candidate.is_none() {
            landing.overtaken += 1;
        }
        landing.candidate = candidate.cloned();
        landing.last_staged = head.map(|head| Staged { head: head.clone(), has_documents });
        landing.goes_first = false;
        landing.documents_left_out = None;
    }
}
