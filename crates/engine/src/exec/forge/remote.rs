//! Finds out where an item stands on the forge.

use shipwheel_agents::Redactor;
use shipwheel_core::events::{Head, ReviewComment};
use shipwheel_core::job::{ForgeOutcome, ItemRef};
use shipwheel_trackers::forge::{IssueState, PullRequest, PullState};

use crate::Result;
use crate::exec::execute::Control;
use crate::exec::patches::Patches;
use crate::git::Repo;
use crate::project::forge::Forge;

/// The forge, for one job.
pub struct Remote<'a> {
    pub forge: &'a Forge,
    pub patches: &'a Patches,
    pub redactor: &'a Redactor,
    pub control: Control<'a>,
}

pub enum ForgeBranch {
    Absent,
    /// It holds this item's work, from a run that this journal knows nothing of.
    Ours(Box<Head>),
    Foreign,
}

impl Remote<'_> {
    /// Fetches the base for an item that is about to begin or to be staged, unless the item has no way on.
    pub fn refresh(&self, item: &ItemRef) -> Result<Option<ForgeOutcome>> {
        let pull = if item.proposal.has_begun() { self.find_pull(item)? } else { None };
        match self.ending(item, pull.as_ref())? {
            None => self.forge.fetch_base(self.repo()).map(|_| None),
            ending => Ok(ending),
        }
    }

    /// Whose the forge's branch of this name is.
    pub fn branch(&self, item: &ItemRef, name: &str) -> Result<ForgeBranch> {
        let repo = self.repo();
        if self.forge.tip(repo, name)?.is_none() {
            return Ok(ForgeBranch::Absent);
        }
        let tip = self.forge.fetch(repo, name)?;
        Ok(match repo.merge_base(&tip, &self.patches.base()?.id)? {
            Some(fork) if repo.shipped(&tip)?.contains_key(&item.key) => {
                ForgeBranch::Ours(self.patches.measure(&fork, tip, None)?.into())
            }
            _ => ForgeBranch::Foreign,
        })
    }

    pub(super) fn repo(&self) -> &Repo {
        &self.patches.repo
    }

    pub(super) fn find_pull(&self, item: &ItemRef) -> Result<Option<PullRequest>> {
        let client = &self.forge.client;
        Ok(match &item.proposal.pull {
            Some(pull) => Some(client.pull_request(pull.number)?),
            None => client.find_pull_request(&item.key, &item.branch, &self.forge.base)?,
        })
    }

    /// What people with write access have said in reviews, and the item has not taken in.
    pub(super) fn new_comments(&self, item: &ItemRef, pull: u64) -> Result<Vec<ReviewComment>> {
        let mut comments = self.forge.client.unanswered_comments(pull)?;
        comments.retain(|comment| item.proposal.comments.iter().all(|(known, _)| *known != comment.id));
        comments.iter_mut().for_each(|comment| comment.text = self.redactor.redact(&comment.text));
        Ok(comments)
    }

    /// Whether a person has merged or closed the pull request, or closed the issue.
    pub(super) fn ending(&self, item: &ItemRef, pull: Option<&PullRequest>) -> Result<Option<ForgeOutcome>> {
        let (client, repo) = (&self.forge.client, self.repo());
        let issue = item.issue.map(|issue| client.issue_state(issue)).transpose()?;
        let is_issue_closed = issue.is_some_and(|state| state != IssueState::Open);
        let Some(pull) = pull.filter(|pull| is_issue_closed || pull.state != PullState::Open) else {
            return Ok(is_issue_closed.then_some(ForgeOutcome::IssueClosed));
        };
        // A merge closes the issue, and may have come between the two readings or have stopped half way.
        let merged = match client.pull_request(pull.number)?.state {
            PullState::Merged(commit) => Some(commit),
            _ => repo.shipped(&self.forge.fetch_base(repo)?)?.remove(&item.key),
        };
        Ok(Some(match merged {
            Some(commit) => ForgeOutcome::Merged(commit),
            None if is_issue_closed => ForgeOutcome::IssueClosed,
            None => ForgeOutcome::PullClosed { url: pull.url.clone() },
        }))
    }
}
