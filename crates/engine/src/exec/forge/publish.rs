//! What goes on the item's branch on the forge, and opening its pull request.

use std::time::Duration;

use shipwheel_agents::without_logins;
use shipwheel_core::events::{Candidate, CommentId, Head, Pull};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Proposal;
use shipwheel_core::job::{ByHand, ForgeOutcome, ItemRef};
use shipwheel_trackers::forge::{NewPullRequest, PullState};

use crate::Result;
use crate::exec::committer::Committer;
use crate::exec::forge::remote::Remote;
use crate::exec::hooks::{Hooks, Push};
use crate::git::Merged;
use crate::project::forge::origin::{self, Refused};
use crate::system::clock::sleep;

/// What goes on the pull request.
pub struct PullText<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub answers: &'a [(CommentId, String)],
}

impl Remote<'_> {
    /// The commit to propose for one that was staged on `base`. A push reruns CI and can dismiss approvals, so what is
    /// on the forge stays there while it has the same tree on the same base.
    pub fn commit_to_propose(&self, item: &ItemRef, staged: Oid, base: &Oid, committer: &Committer) -> Result<Oid> {
        let (repo, proposal) = (self.repo(), &item.proposal);
        let tree = repo.tree_of(&staged)?;
        if let Some(pushed) = proposal.pushed.as_ref().filter(|pushed| !proposal.red.contains(&pushed.commit))
            && pushed.base == *base
            && repo.resolve(&format!("{}^{{tree}}", pushed.commit))?.as_ref() == Some(&tree)
        {
            return Ok(pushed.commit.clone());
        }
        let (parents, message) = (Vec::from_iter(proposal.theirs.iter().chain([base])), repo.message_of(&staged)?);
        let commit =
            if proposal.theirs.is_some() { committer.commit(repo, &tree, &parents, &message)? } else { staged };
        if !proposal.red.contains(&commit) {
            return Ok(commit);
        }
        // CI runs again only for a new commit, and this one can differ only in its time, which counts in seconds.
        sleep(Duration::from_secs(1), self.control.cancel)?;
        committer.commit(repo, &tree, &parents, &message)
    }

    /// Whether what was pushed has the staged tree, and a plain merge of it, as a forge makes, gives that tree too.
    pub fn merges_as_pushed(&self, item: &ItemRef, staged: &Head) -> Result<bool> {
        let (repo, pushed) = (self.repo(), item.proposal.pushed.as_ref().map(|pushed| &pushed.commit));
        let Some(pushed) = pushed.filter(|pushed| **pushed != staged.commit) else { return Ok(false) };
        if repo.resolve(&format!("{pushed}^{{tree}}"))?.as_ref() != Some(&staged.tree) {
            return Ok(false);
        }
        let Some(fork) = repo.merge_base(pushed, &staged.fork)? else { return Ok(false) };
        let merged = repo.transplant(&fork, pushed, &staged.fork)?;
        Ok(merged.conflicts.is_empty() && merged.tree == staged.tree)
    }

    pub fn publish(&self, item: &ItemRef, staged: &Candidate, text: PullText, hooks: Hooks) -> Result<ForgeOutcome> {
        let (forge, repo, branch) = (self.forge, self.repo(), &item.branch);
        if let Some(ending) = self.ending(item, self.find_pull(item)?.as_ref())? {
            return Ok(ending);
        }
        match forge.tip(repo, branch)? {
            Some(tip) if tip == staged.commit => {}
            Some(tip) if !item.proposal.knows(&tip) => return self.pushed_by_others(item, staged),
            // CI on a head that is already behind would have to be run again.
            _ if !item.proposal.is_chained && self.patches.base()?.id != staged.base => return Ok(ForgeOutcome::Stale),
            tip => {
                if let Some(obstacle) = self.push(branch, tip.as_ref(), staged, hooks)? {
                    return Ok(obstacle);
                }
            }
        }
        let pull = forge.client.ensure_pull_request(&NewPullRequest {
            key: &item.key,
            branch,
            base: &forge.base,
            title: text.title,
            body: text.body,
            issue: item.closes,
        })?;
        let is_open = pull.state == PullState::Open;
        forge.client.answer_once(pull.number, text.answers)?;
        let comments = self.new_comments(item, pull.number)?;
        let pull = Pull { number: pull.number, url: pull.url };
        Ok(ForgeOutcome::Published { pull, head: staged.clone(), is_open, comments })
    }

    /// Says what kept the commit from being pushed, if anything did.
    fn push(&self, branch: &str, from: Option<&Oid>, staged: &Candidate, hooks: Hooks) -> Result<Option<ForgeOutcome>> {
        let (forge, repo) = (self.forge, self.repo());
        let url = &without_logins(&origin::url(repo)?);
        if let Some(failure) = hooks.pre_push(Push { url, branch, from, to: &staged.commit })? {
            let refuses_base = hooks.pre_push(Push { url, branch, from: None, to: &staged.base })?.is_some();
            return Ok(Some(ForgeOutcome::HookRefused { failure, refuses_base }));
        }
        let Err(error) = forge.push(repo, branch, from, &staged.commit) else { return Ok(None) };
        if forge.tip(repo, branch).is_ok_and(|now| now.as_ref() != from) {
            return Ok(Some(ForgeOutcome::Changed));
        }
        let Refused { reason, is_for_content } = Refused::by(&error).ok_or(error)?;
        Ok(Some(ForgeOutcome::PushRefused { reason: self.redactor.redact(&reason), is_for_content }))
    }

    fn pushed_by_others(&self, item: &ItemRef, staged: &Candidate) -> Result<ForgeOutcome> {
        let repo = self.repo();
        let (theirs, base) = (self.forge.fetch(repo, &item.branch)?, self.forge.fetch_base(repo)?);
        let Some(their_base) = repo.merge_base(&theirs, &base)? else { return Ok(ForgeOutcome::ForeignBranch) };
        let is_handed_in = item.handed_in.as_ref().map_or(Ok(false), |tip| repo.is_ancestor(&theirs, tip))?;
        let mut edited = None;
        match self.built_on(&item.proposal, &theirs)? {
            _ if is_handed_in => {}
            None if repo.shipped(&theirs)?.contains_key(&item.key) => {}
            None => return Ok(ForgeOutcome::ForeignBranch),
            Some(built_on) => {
                let fork = if repo.is_ancestor(&staged.base, &their_base)? { &their_base } else { &staged.base };
                let Merged { tree: with_theirs, conflicts } = repo.transplant(built_on, &theirs, &staged.commit)?;
                let commits = self.patches.new_by_hand(item, &theirs, &their_base)?;
                // A conflict without markers, as in a binary file, can leave the tree as it was.
                let is_contested = !conflicts.is_empty() && !commits.is_empty();
                // Bringing in the base, as a forge's "update branch" button does, is no edit.
                let is_edit = is_contested || with_theirs != repo.transplant(&staged.base, &staged.commit, fork)?.tree;
                if is_edit && item.is_own() {
                    return Ok(ForgeOutcome::ForeignBranch);
                }
                if is_edit {
                    repo.keep(&item.key, &theirs)?;
                    let head = self.patches.move_onto(item, fork, &with_theirs, "pushed by hand")?;
                    edited = Some(ByHand { head, commits, conflicts, ..ByHand::default() }.into());
                }
            }
        }
        Ok(ForgeOutcome::Pushed { head: Candidate { commit: theirs, base: their_base }, edited })
    }

    /// What the branch held before someone moved it to `theirs`. A killed run may have pushed and not said so.
    fn built_on<'p>(&self, proposal: &'p Proposal, theirs: &Oid) -> Result<Option<&'p Oid>> {
        let (repo, pushed) = (self.repo(), proposal.pushed.as_ref().map(|pushed| &pushed.commit));
        for ours in proposal.ours.iter().rev().take_while(|ours| Some(*ours) != pushed) {
            if repo.contains(theirs, ours)? && !pushed.map_or(Ok(false), |pushed| repo.is_ancestor(ours, pushed))? {
                return Ok(Some(ours));
            }
        }
        Ok(pushed)
    }
}
