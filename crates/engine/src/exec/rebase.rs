//! Starts an item, or moves its work, on the base plus the patches of its unlanded prerequisites.

use shipwheel_core::events::{Head, Layer};
use shipwheel_core::job::{ItemRef, JobOutcome, Rebased};

use crate::Result;
use crate::exec::forge::remote::{ForgeBranch, Remote};
use crate::exec::patches::{Patches, head_of};
use crate::git::{Merged, Repo};

pub fn rebase(
    item: &ItemRef,
    onto: &[Layer],
    settled: &[String],
    patches: &Patches,
    remote: Option<&Remote>,
) -> Result<JobOutcome> {
    if item.head.is_none()
        && let Some(outcome) = remote.map(|remote| remote.refresh(item)).transpose()?.flatten()
    {
        return Ok(JobOutcome::Forge(outcome.into()));
    }
    if let Some(work) = patches.committed_by_hand(item)? {
        return Ok(JobOutcome::CommittedByHand(work));
    }
    let (repo, base) = (&patches.repo, patches.base()?);
    let mut fork = base.id.clone();
    for layer in onto {
        let merged = repo.merge(&layer.fork, &layer.commit, &fork)?;
        if !merged.conflicts.is_empty() {
            return Ok(JobOutcome::CannotStack);
        }
        fork = match layer.fork == fork {
            true => layer.commit.clone(),
            false => repo.commit(&merged.tree, &fork, &format!("Stack on {}", layer.item))?,
        };
    }
    let Some(head) = &item.head else {
        if !onto.is_empty() {
            repo.keep(&item.key, &fork)?;
        }
        let (branch, pushed) = free_branch_name(item, repo, remote)?;
        let (head, pushed) = (patches.measure(&fork, fork.clone(), None)?, pushed.filter(|_| onto.is_empty()));
        return Ok(JobOutcome::Rebased(Rebased { base, branch, head, conflicts: Vec::new(), pushed }.into()));
    };
    let Merged { tree, conflicts } = repo.merge(&head.fork, &head.commit, &fork)?;
    if !onto.is_empty() && conflicts.iter().any(|file| !settled.contains(file)) {
        return Ok(JobOutcome::CannotStack);
    }
    let head = patches.move_onto(item, &fork, &tree, "rebase")?;
    Ok(JobOutcome::Rebased(Rebased { base, branch: item.branch.clone(), head, conflicts, pushed: None }.into()))
}

/// The item's work on the base, if the base has moved and the two merge cleanly.
pub fn follow_base(item: &ItemRef, patches: &Patches) -> Result<Option<Rebased>> {
    let (head, base) = (head_of(item)?, patches.base()?);
    if head.fork == base.id {
        return Ok(None);
    }
    let Merged { tree, conflicts } = patches.repo.merge(&head.fork, &head.commit, &base.id)?;
    if !conflicts.is_empty() || tree == base.tree {
        return Ok(None);
    }
    let head = patches.move_onto(item, &base.id, &tree, "rebase")?;
    Ok(Some(Rebased { base, branch: item.branch.clone(), head, conflicts, pushed: None }))
}

/// A branch of the same name that is there already is someone else's, unless the forge has this item's work on it.
fn free_branch_name(item: &ItemRef, repo: &Repo, remote: Option<&Remote>) -> Result<(String, Option<Head>)> {
    let mut wanted = item.branch.clone();
    // Git cannot have both a branch and a folder of one name.
    for (end, _) in item.branch.match_indices('/') {
        if repo.tip(&item.branch[..end])?.is_some() {
            wanted = item.branch.replace('/', "-");
        }
    }
    let (mut name, mut attempt) = (wanted.clone(), 1);
    loop {
        match remote.map_or(Ok(ForgeBranch::Absent), |remote| remote.branch(item, &name))? {
            ForgeBranch::Ours(head) => return Ok((name, Some(*head))),
            ForgeBranch::Absent if repo.tip(&name)?.is_none() => return Ok((name, None)),
            _ => attempt += 1,
        }
        name = format!("{wanted}-{attempt}");
    }
}
