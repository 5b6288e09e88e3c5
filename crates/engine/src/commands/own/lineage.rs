//! How a person's work now relates to what they handed in before.

use shipwheel_core::events::{Head, Outcome, Submission};
use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::state::State;

use crate::Result;
use crate::commands::own::checkout::{self, Position};
use crate::git::Repo;

/// The tree that an earlier patch gives on `onto`, unless it conflicts there or git no longer has it.
fn carry(repo: &Repo, patch: &Head, onto: &Oid) -> Result<Option<Oid>> {
    if !repo.has(&patch.commit)? || !repo.has(&patch.fork)? {
        return Ok(None);
    }
    let merged = repo.transplant(&patch.fork, &patch.commit, onto)?;
    Ok(merged.conflicts.is_empty().then_some(merged.tree))
}

/// Landing squashes, so the commits stay on the branch. New work begins after the last of them.
pub fn skip_landed_commits(repo: &Repo, state: &State, at: &mut Position) -> Result<()> {
    let commits = repo.commits_between(&at.fork, &at.tip)?;
    for item in state.items().rev() {
        if let (Some(Outcome::Shipped { commit }), Some(landed)) = (&item.outcome, &item.own.submission)
            && landed.base == at.base
            && commits.contains(&landed.tip)
            && repo.is_ancestor(&at.fork, &landed.tip)?
        {
            for base in checkout::tips(repo, &at.base)? {
                if repo.contains(&base, commit)? {
                    at.fork = landed.tip.clone();
                }
            }
        }
    }
    Ok(())
}

/// On the base, a commit takes work out of sight. Work that the gate blocks stays in sight for as long as all that has
/// happened since, committed or in `snapshot`, touches its files.
pub fn keep_blocked_commits(repo: &Repo, item: &Item, snapshot: &Oid, at: &mut Position) -> Result<()> {
    let Some(Submission { head, tip, .. }) = &item.own.submission else { return Ok(()) };
    // A fix that has passed, and is still to be committed, is not reviewed afresh.
    let is_as_reviewed = head.commit != *tip && (tip, &head.tree) == (&at.tip, snapshot);
    if !item.is_blocked_by_gate() && !is_as_reviewed {
        return Ok(());
    }
    if at.branch != at.base || at.is_partial || head.fork == at.tip || !repo.contains(&at.tip, &head.fork)? {
        return Ok(());
    }
    let is_about_it = |paths: Vec<String>| paths.is_empty() || paths.iter().any(|it| head.measure.files.contains(it));
    for commit in repo.commits_between(&head.fork, &at.tip)? {
        let paths = repo.git.call(["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit.as_str()]);
        if !is_about_it(paths.fields()?) {
            return Ok(());
        }
    }
    if is_about_it(repo.changed_paths(&at.tip, snapshot)?) {
        at.fork = head.fork.clone();
        at.is_partial = true;
    }
    Ok(())
}

/// Whether the patch changes nothing, or nothing that the base does not have by now.
pub fn is_empty(repo: &Repo, head: &Head, at: &Position) -> Result<bool> {
    if head.measure.files.is_empty() {
        return Ok(true);
    }
    if at.is_partial {
        return Ok(false);
    }
    for base in checkout::tips(repo, &at.base)? {
        if carry(repo, head, &base)? == Some(repo.tree_of(&base)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `head` goes on from the item's work, so that its ledger still applies.
pub fn continues(repo: &Repo, item: &Item, head: &Head, at: &Position) -> Result<bool> {
    let Some(earlier) = &item.own.submission else { return Ok(false) };
    let (old, had_commits) = (&earlier.head, earlier.tip != earlier.head.fork);
    if (&old.fork, &old.tree) == (&head.fork, &head.tree) {
        return Ok(true);
    }
    let carried = carry(repo, old, &head.fork)?;
    let has_landed = match &carried {
        Some(tree) => *tree == repo.tree_of(&head.fork)?,
        // On the base itself, committing is landing, and they may have edited it first.
        None => at.branch == at.base || had_commits && repo.contains(&head.fork, &earlier.tip)?,
    };
    if has_landed && !at.is_partial {
        return Ok(false);
    }
    let builds_on_it = had_commits && at.branch != at.base && repo.contains(&at.tip, &earlier.tip)?;
    if builds_on_it || carried.as_ref() == Some(&head.tree) {
        return Ok(true);
    }
    let shares_a_file = old.measure.files.iter().any(|path| head.measure.files.contains(path));
    Ok(shares_a_file && !(had_commits && is_new_to_branch(repo, &earlier.tip, &at.branch)?))
}

/// The item of this very patch under another branch's name: they renamed the branch, or took uncommitted work along.
pub fn moved_here<'a>(repo: &Repo, state: &'a State, id: &ItemId, head: &Head) -> Result<Option<&'a Item>> {
    // An id stands for the newest item that has it, so an older one cannot take it over.
    for item in state.items().rev().take_while(|item| item.task.id != *id).filter(|item| item.takes_submissions()) {
        if let Some(Submission { head: old, tip, .. }) = &item.own.submission
            && (&old.fork, &old.tree) == (&head.fork, &head.tree)
            && (old.commit != *tip || repo.tip(&item.task.branch())?.is_none())
        {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

/// An amended or rebased branch remembers its old tips. One that was deleted and made again does not.
fn is_new_to_branch(repo: &Repo, commit: &Oid, branch: &str) -> Result<bool> {
    if repo.tip(branch)?.is_none() {
        return Ok(false);
    }
    let past = repo.git.call(["rev-list", "--walk-reflogs", &format!("refs/heads/{branch}"), "--"]).text()?;
    Ok(!past.is_empty() && past.lines().all(|tip| tip != commit.as_str()))
}

/// The last reviewed patch as a commit on this head's fork point, and whether that approval covers the head.
pub fn since_review(repo: &Repo, item: &Item, head: &Head) -> Result<(Option<Oid>, bool)> {
    let Some((reviewed, _)) = &item.own.reviewed else { return Ok((None, false)) };
    if reviewed.fork == head.fork && reviewed.tree == head.tree {
        return Ok((Some(head.commit.clone()), true));
    }
    let Some(seen) = carry(repo, reviewed, &head.fork)? else { return Ok((None, false)) };
    let with_tests = match &item.own.offer {
        Some((before, after)) if carry(repo, before, &head.fork)?.as_ref() == Some(&seen) => {
            carry(repo, after, &head.fork)?
        }
        _ => None,
    };
    if seen == head.tree || with_tests.as_ref() == Some(&head.tree) {
        return Ok((Some(head.commit.clone()), true));
    }
    Ok((Some(repo.commit(&seen, &head.fork, "As last reviewed")?), false))
}
