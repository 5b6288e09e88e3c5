//! Landing through a forge. Each step reads before it writes, so after a kill or a lost reply it is simply done again.

mod ci;
mod merge;
mod publish;

use shipwheel_core::event::{Candidate, Event, Outcome};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::proposal::{ForgeEvent, ForgeStep};
use shipwheel_trackers::forge::{ForgeError, IssueState, PullRequest, PullState};

pub(super) use publish::ForgeBranch;

use super::Work;
use crate::error::{Error, Result};
use crate::forge::Forge;

impl Work<'_, '_> {
    pub(super) fn on_forge(&mut self, step: ForgeStep) -> Result<()> {
        let Some(forge) = self.shop.project.forge() else {
            return Err(Error::refused("its pull request is on a forge, and this run has none", "add `--tracker`"));
        };
        match (step, &self.item.candidate) {
            (ForgeStep::Settle, _) => self.settle(forge),
            (_, None) => Ok(()),
            // The checks' commands may have changed since an earlier run staged this.
            (_, Some(staged)) if !self.shop.is_green(&self.shop.stamp(&staged.commit)?) => self.stage_again(),
            (ForgeStep::Publish, Some(staged)) => self.publish(forge, staged),
            (ForgeStep::Ci, Some(staged)) => self.await_ci(forge, staged),
            (ForgeStep::Merge, Some(staged)) => self.merge(forge, staged),
        }
    }

    /// Fetches the base for an item that is about to begin or to be staged. False if the item has no way on.
    pub(super) fn refresh_from_forge(&mut self) -> Result<bool> {
        let Some(forge) = self.shop.project.landing_forge() else { return Ok(true) };
        let pull = if self.item.proposal.has_begun() { self.find_pull(forge)? } else { None };
        if !self.is_still_wanted(forge, pull.as_ref())? {
            return Ok(false);
        }
        forge.fetch_base(&self.shop.repo).map(|_| true)
    }

    /// An outage or a refused login is the run's to deal with. Any other error is given back.
    pub(super) fn blame_forge(&mut self, error: ForgeError) -> Result<()> {
        let failure = Failure::from(error.clone());
        if failure.class == FailureClass::Unknown {
            return Err(error.into());
        }
        let message = self.shop.host.redactor().redact(&failure.message);
        self.note(ForgeEvent::Unavailable { failure: Failure { message, ..failure } })
    }

    fn find_pull(&self, forge: &Forge) -> Result<Option<PullRequest>> {
        Ok(match &self.item.proposal.pull {
            Some(pull) => Some(forge.client.pull_request(pull.number)?),
            None => forge.client.find_pull_request(&self.item.key, &self.item.branch(), &forge.base)?,
        })
    }

    /// Records what follows if a person has merged or closed the pull request, or closed the issue.
    fn is_still_wanted(&mut self, forge: &Forge, pull: Option<&PullRequest>) -> Result<bool> {
        let issue = forge.issue_of(&self.item.task).map(|issue| forge.client.issue_state(issue)).transpose()?;
        let is_issue_closed = issue.is_some_and(|state| state != IssueState::Open);
        let Some(pull) = pull.filter(|pull| is_issue_closed || pull.state != PullState::Open) else {
            return if is_issue_closed { self.drop_closed_issue().map(|()| false) } else { Ok(true) };
        };
        // A merge closes the issue, and may have come between the two readings or have stopped half way.
        let merged = match forge.client.pull_request(pull.number)?.state {
            PullState::Merged(commit) => Some(commit),
            _ => self.shop.repo.shipped(&forge.fetch_base(&self.shop.repo)?)?.remove(&self.item.key),
        };
        match merged {
            Some(commit) => self.note(ForgeEvent::Merged { commit })?,
            None if is_issue_closed => self.drop_closed_issue()?,
            None => self.park(format!(
                "{} was closed without being merged; reopen it to go on, or `shipwheel skip {}`",
                pull.url, self.item.task.id
            ))?,
        }
        Ok(false)
    }

    fn drop_closed_issue(&mut self) -> Result<()> {
        let left = self.item.proposal.pull.as_ref().map(|pull| format!("; {} was not merged", pull.url));
        let reason = format!("someone closed its issue{}", left.unwrap_or_default());
        self.record(Event::Ended { outcome: Outcome::Skipped { reason } });
        Ok(())
    }

    fn stage_again(&mut self) -> Result<()> {
        self.record(Event::Staged { candidate: None });
        Ok(())
    }

    fn note(&mut self, event: ForgeEvent) -> Result<()> {
        self.record(Event::Forge(event));
        Ok(())
    }

    /// The message of a staged commit, as the user's hooks left it.
    fn message_of(&self, staged: &Candidate) -> Result<String> {
        let commit = self.shop.repo.read(staged.commit.as_str())?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&commit).split_once("\n\n").unwrap_or_default().1.into())
    }
}
