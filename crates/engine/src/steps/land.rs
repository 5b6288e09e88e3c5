//! The landing queue's two steps: make and check the commit that will land, then move the base to it.

use shipwheel_core::defuse::defuse_message;
use shipwheel_core::event::{Candidate, CheckResult, Event, Outcome};
use shipwheel_core::ids::Oid;

use super::Work;
use super::branch::{move_branch, retire_branch};
use super::enclose::Enclosed;
use crate::config::LandMode;
use crate::error::{Error, Result};
use crate::git::Merged;
use crate::workshop::commit::Committed;
use crate::{documents, failpoint};

impl Work<'_, '_> {
    pub(super) fn stage(&mut self) -> Result<()> {
        if !self.refresh_from_forge()? || self.adopt_commits_by_hand()? {
            return Ok(());
        }
        let (shop, head, base) = (self.shop, self.head()?, self.shop.base_tip()?);
        let merged = shop.repo.transplant(&head.fork, &head.commit, &base)?;
        if !merged.conflicts.is_empty() {
            return self.move_onto(&base, merged, &[]);
        }
        if merged.tree == shop.repo.tree_of(&base)? {
            return self.end(Outcome::AlreadyDone { reason: format!("the same change is already on {}", shop.base) });
        }
        let message = self.commit_message();
        let left_out = match self.stage_with_documents(&merged.tree, &base, &message)? {
            Enclosed::Staged => return Ok(()),
            Enclosed::NoDocuments => None,
            Enclosed::Refused(reason) => Some(Event::DocumentsLeftOut { reason }),
        };
        let commit = match shop.commit(&merged.tree, &base, &message, &self.job.cancel)? {
            Committed::As(commit) => commit,
            Committed::CodeRefused(failure) => {
                return self.send_back(&base, merged.tree, CheckResult { failure: Some(failure), flaky: Vec::new() });
            }
            Committed::MessageRefused(failure) => {
                return self.park(format!("a git hook refused its commit message: {}", failure.ending()));
            }
        };
        // A rename on the base, a hook or a new setting can make this patch touch what the approved one did not.
        let staged = shop.head(&base, commit, Some(head))?;
        if staged.measure.raises_more_than(&head.measure) {
            return self.move_onto(&base, Merged { tree: staged.tree, conflicts: Vec::new() }, &[]);
        }
        let result = self.check_commit(&staged.commit)?.result;
        if result.failure.is_some() {
            return self.blame(&base, staged.tree, result);
        }
        if !result.flaky.is_empty() {
            self.record(Event::Checked { result });
        }
        let candidate = self.commit_to_propose(Candidate { commit: staged.commit, base })?;
        self.record(Event::Staged { candidate: Some(candidate) });
        if let Some(event) = left_out {
            self.record(event);
        }
        Ok(())
    }

    pub(super) fn commit_message(&self) -> String {
        let message = self.shop.host.redactor().redact(&documents::commit_message(self.item));
        if self.shop.project.forge().is_some() { defuse_message(&message) } else { message }
    }

    /// The item goes back to dev, unless the base fails without it.
    fn blame(&mut self, base: &Oid, tree: Oid, result: CheckResult) -> Result<()> {
        let on_bare_base = if self.shop.accepts_red_base { None } else { self.check_commit(base)?.result.failure };
        let Some(failure) = on_bare_base else { return self.send_back(base, tree, result) };
        let reason = format!("the base branch {} has turned red: {}", self.shop.base, failure.ending());
        self.entries.push((None, Event::RunPaused { reason: reason.clone() }));
        self.park(reason)
    }

    pub(super) fn send_back(&mut self, base: &Oid, tree: Oid, result: CheckResult) -> Result<()> {
        self.move_onto(base, Merged { tree, conflicts: Vec::new() }, &[])?;
        self.record(Event::Checked { result });
        Ok(())
    }

    pub(super) fn land(&mut self) -> Result<()> {
        let (shop, tip) = (self.shop, self.shop.base_tip()?);
        let Some(Candidate { commit, base }) = &self.item.candidate else { return Ok(()) };
        if tip != *base && shop.repo.is_ancestor(commit, &tip)? {
            return self.end(Outcome::Shipped { commit: commit.clone() });
        }
        // The base may have moved, or the checks changed, since a run that was killed staged this.
        if tip != *base || !shop.is_green(&shop.stamp(commit)?) {
            self.record(Event::Staged { candidate: None });
            return Ok(());
        }
        if shop.project.config.land.mode != LandMode::Merge {
            move_branch(&shop.repo, self.item, Some(commit))?;
            return self.park(format!("the branch {} is green and ready for you to merge", self.item.branch()));
        }
        match failpoint::around("land", || self.fast_forward(base, commit)) {
            Ok(None) => self.end(Outcome::Shipped { commit: commit.clone() }),
            Ok(Some(obstacle)) => self.park(obstacle),
            Err(error @ (Error::Interrupted | Error::DiskFull { .. })) => Err(error),
            Err(_) if shop.base_tip()? != *base => {
                self.record(Event::Staged { candidate: None });
                Ok(())
            }
            Err(error) => self.park(format!("{} could not be fast-forwarded: {error}", shop.base)),
        }
    }

    pub(super) fn park(&mut self, reason: String) -> Result<()> {
        self.record(Event::Parked { reason });
        Ok(())
    }

    pub(super) fn end(&mut self, outcome: Outcome) -> Result<()> {
        retire_branch(&self.shop.repo, self.item)?;
        self.record(Event::Ended { outcome });
        Ok(())
    }
}
