//! What the journal says about an item's way onto the base.

use serde::{Deserialize, Serialize};

use crate::events::{Candidate, CommentId, Head, Pull};
use crate::ids::Oid;

#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// A person wants to see it before it lands, whatever it changes.
    pub is_held: bool,
    /// The commit that a person approved.
    pub hold_approved: Option<Oid>,
    pub candidate: Option<Candidate>,
    /// What was last staged. It counts only while it is the candidate: see [`Self::staged`].
    pub(super) last_staged: Option<Staged>,
    /// It is staged only on the base itself.
    pub goes_first: bool,
    /// How often in this run the base has moved between staging and landing.
    pub overtaken: u32,
    pub proposal: Proposal,
    /// Why this work is staged without its documents.
    pub documents_refused: Option<String>,
    /// The same, once the commit without them has passed the checks.
    pub documents_left_out: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Staged {
    /// From its parent to the commit that is to land.
    pub head: Head,
    pub has_documents: bool,
}

impl Landing {
    /// The commit that was staged last, even if a person has skipped the item since.
    pub fn last_commit(&self) -> Option<&Oid> {
        self.last_staged.as_ref().map(|staged| &staged.head.commit)
    }

    pub fn staged(&self) -> Option<&Staged> {
        self.last_staged.as_ref().filter(|_| self.candidate.is_some())
    }
}

/// What the journal knows of an item on the forge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub pull: Option<Pull>,
    /// The head of the branch on the forge, when it was last seen.
    pub pushed: Option<Candidate>,
    /// Every commit that was staged. Any of them may have been pushed, and only these are ever replaced.
    pub ours: Vec<Oid>,
    /// The latest commit that someone else pushed. Whatever we push descends from it.
    pub theirs: Option<Oid>,
    /// This run has seen the staged commit at the head of the pull request.
    pub is_published: bool,
    pub green: Option<Oid>,
    /// The staged commit stands on that of another pull request.
    pub is_chained: bool,
    /// The staged commit only shows what merging the pushed one gives, so it needs no push and no CI.
    pub merges_as_pushed: bool,
    /// Commits that failed CI. The same work needs a new commit to be tried again.
    pub red: Vec<Oid>,
    /// CI has reported on some head, so silence on a later one is never taken for a project without CI.
    pub has_ci: bool,
    /// It passed CI, and is going round again only because the base moved.
    pub is_catching_up: bool,
    /// Times that it was overtaken since this engine last merged anything.
    pub losses: u32,
    /// The comments of people's reviews that have been taken in, each with the id of its finding.
    pub comments: Vec<(CommentId, String)>,
    /// The evidence that there was nothing to do, which its issue is yet to hear.
    pub found_done: Option<String>,
    pub merged: Option<Oid>,
    /// Why its issue is still open.
    pub left_open: Option<String>,
}

impl Proposal {
    /// Whether the forge may hold something of this item.
    pub fn has_begun(&self) -> bool {
        !self.ours.is_empty()
    }

    pub fn head_to_merge<'a>(&'a self, staged: &'a Oid) -> &'a Oid {
        self.pushed.as_ref().filter(|_| self.merges_as_pushed).map_or(staged, |pushed| &pushed.commit)
    }

    pub fn knows(&self, commit: &Oid) -> bool {
        self.ours.contains(commit) || self.theirs.as_ref() == Some(commit)
    }

    pub(crate) fn stage(&mut self, candidate: Option<&Candidate>) {
        self.is_published = false;
        self.is_chained = false;
        self.merges_as_pushed = false;
        if let Some(Candidate { commit, .. }) = candidate.filter(|staged| !self.ours.contains(&staged.commit)) {
            self.ours.push(commit.clone());
        }
    }

    pub(crate) fn look_again(&mut self) {
        self.is_published = false;
        self.is_catching_up = false;
        self.merges_as_pushed = false;
        self.losses = 0;
        self.found_done = None;
    }
}
