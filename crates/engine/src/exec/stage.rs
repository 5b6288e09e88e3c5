//! Squashes an item into the commit that is to land, with its documents.

use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ItemRef, JobOutcome, StageJob, Staging};

use crate::exec::credit;
use crate::exec::forge::remote::Remote;
use crate::exec::hooks::Hooks;
use crate::exec::patches::{Patches, head_of};
use crate::exec::relock::Relocker;
use crate::{Error, Result};

pub struct Stager<'a> {
    pub patches: &'a Patches,
    pub hooks: Hooks<'a>,
    pub relocker: Relocker<'a>,
    pub remote: Option<&'a Remote<'a>>,
    /// `checks.batch` is 1, so no commit may land whose own tree has not been checked.
    pub checks_every_commit: bool,
}

/// What people have done that comes before landing the item: ended it on the forge, or committed on its branch.
pub fn news(item: &ItemRef, patches: &Patches, remote: Option<&Remote>) -> Result<Option<JobOutcome>> {
    if let Some(outcome) = remote.map(|remote| remote.refresh(item)).transpose()?.flatten() {
        return Ok(Some(JobOutcome::Forge(outcome.into())));
    }
    Ok(patches.committed_by_hand(item)?.map(JobOutcome::CommittedByHand))
}

impl Stager<'_> {
    pub fn stage(&self, job: &StageJob) -> Result<JobOutcome> {
        if let Some(news) = news(&job.item, self.patches, self.remote)? {
            return Ok(news);
        }
        let (base, parent) = match &job.parent {
            Some(parent) => (None, parent.clone()),
            None => self.patches.base().map(|base| (Some(base.clone()), base.id))?,
        };
        Ok(JobOutcome::Staged { base, staging: self.commit(job, &parent)?.into() })
    }

    fn commit(&self, job: &StageJob, parent: &Oid) -> Result<Staging> {
        let (repo, item, head) = (&self.patches.repo, &job.item, head_of(&job.item)?);
        // The item's branch never moves onto work that has not landed.
        let is_on_base = job.parent.is_none();
        let sent_back =
            |tree| if is_on_base { self.patches.move_onto(item, parent, tree, "rebase") } else { Ok(head.clone()) };
        let merged = repo.merge(&head.fork, &head.commit, parent)?;
        let tree = match merged.conflicts.is_empty() {
            true => Some(merged.tree.clone()),
            false => self.relocker.relock(head, parent, &merged)?,
        };
        let Some(tree) = tree else {
            return Ok(Staging::Conflicts { head: sent_back(&merged.tree)?, files: merged.conflicts });
        };
        if tree == repo.tree_of(parent)? {
            repo.retire_branches(if is_on_base { std::slice::from_ref(item) } else { &[] })?;
            return Ok(Staging::Empty);
        }
        let refused = |why: &str| Ok(Staging::DocumentsRefused(why.into()));
        let documented = match job.documents.as_ref().map(|documents| self.add_documents(&tree, documents)).transpose()
        {
            // Such as a folder that is a link, or is in a submodule.
            Err(Error::Git { output, .. }) => return refused(&format!("git cannot add them: {output}")),
            Ok(Some(documented)) if documented == tree => return refused("git ignores them"),
            added => added?,
        };
        let has_documents = documented.is_some();
        let proposed = documented.as_ref().unwrap_or(&tree);
        let accepted = match self.hooks.pre_commit(proposed, parent, &item.branch)? {
            Ok(accepted) => accepted,
            Err(failure) if has_documents => return refused(failure.ending()),
            Err(failure) => {
                let on_base = self.hooks.pre_commit(&repo.tree_of(parent)?, parent, &item.branch)?.err();
                return Ok(Staging::CodeRefused { head: sent_back(&tree)?, failure, on_base });
            }
        };
        let may_land = |tree: &Oid| self.may_land_before(tree, &accepted.tree, parent);
        let series = credit::Series::of(repo, &accepted.tree, &item.by_hand, may_land)?;
        let message = match accepted.message(&series.credited(&job.message))? {
            Ok(message) => message,
            Err(failure) => return Ok(Staging::MessageRefused(failure)),
        };
        let commit = series.commit(repo, self.hooks.committer, parent, &message)?;
        let commit = match self.remote {
            Some(remote) => remote.commit_to_propose(item, commit, parent, self.hooks.committer)?,
            None => commit,
        };
        repo.keep(&item.key, &commit)?;
        let head = self.patches.measure(parent, commit, Some(head))?;
        let merges_as_pushed = self.remote.map_or(Ok(false), |remote| remote.merges_as_pushed(item, &head))?;
        Ok(Staging::Committed { head, has_documents, merges_as_pushed })
    }

    /// Whether `tree` may be in the history on the way to `last`, which is the only one that the gate has judged.
    fn may_land_before(&self, tree: &Oid, last: &Oid, parent: &Oid) -> Result<bool> {
        // A forge squashes, so there a person's commits can only be named in the message.
        if self.remote.is_some() || self.checks_every_commit {
            return Ok(false);
        }
        let measure = |tree: &Oid| self.patches.measure(parent, tree.clone(), None).map(|head| head.measure);
        let (earlier, last) = (measure(tree)?, measure(last)?);
        let is_within = |some: &[String], all: &[String]| some.iter().all(|it| all.contains(it));
        Ok(is_within(&earlier.secrets, &last.secrets)
            && is_within(&earlier.conflict_markers, &last.conflict_markers)
            && is_within(&earlier.held, &last.held))
    }

    /// A document that git ignores is one that the user has chosen to keep out of the history.
    fn add_documents(&self, tree: &Oid, documents: &[(String, Vec<u8>)]) -> Result<Oid> {
        let repo = &self.patches.repo;
        let mut blobs = Vec::new();
        for (path, bytes) in documents {
            if repo.git.call(["check-ignore", "--quiet", "--", path]).answer()?.is_none() {
                let through_filters = repo.git.call(["hash-object", "-w", "--stdin", "--path", path]);
                blobs.push((path.as_str(), through_filters.input(bytes)?.oid()?));
            }
        }
        repo.with_blobs(tree, &blobs)
    }
}
