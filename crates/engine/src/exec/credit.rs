//! A person's commits on an item's branch land after the item's own, with their messages and authors.
//!
//! One that cannot be taken apart from the rest, because dev has since rewritten its lines or because the tree before it
//! may not land, is named in the item's message.

use shipwheel_core::ids::Oid;
use shipwheel_core::job::ItemRef;

use crate::Result;
use crate::documents::with_credit;
use crate::exec::committer::Committer;
use crate::git::{PersonsCommit, Repo};

/// The commits that make up one item.
pub struct Series {
    /// The tree of the item's own commit.
    tree: Oid,
    squashed: Vec<PersonsCommit>,
    /// Oldest first, each with the tree that it leads to.
    separate: Vec<(PersonsCommit, Oid)>,
}

impl Series {
    /// Takes as many of the latest commits back out of `tree` as come out cleanly and leave a tree that `may_land`.
    pub fn of(repo: &Repo, tree: &Oid, by_hand: &[Oid], may_land: impl Fn(&Oid) -> Result<bool>) -> Result<Self> {
        let mut series = Self { tree: tree.clone(), squashed: repo.describe(by_hand)?, separate: Vec::new() };
        while let Some(last) = series.squashed.pop() {
            match without(repo, &series.tree, &last.id)? {
                // Nothing is left of it.
                Some(before) if before == series.tree => {}
                Some(before) if may_land(&before)? => {
                    series.separate.insert(0, (last, std::mem::replace(&mut series.tree, before)))
                }
                _ => {
                    series.squashed.push(last);
                    break;
                }
            }
        }
        Ok(series)
    }

    pub fn credited(&self, message: &str) -> String {
        credited(message, &self.squashed)
    }

    /// Gives the last commit. The item's own is made even if it is empty, since it has the trailer.
    pub fn commit(&self, repo: &Repo, committer: &Committer, parent: &Oid, message: &str) -> Result<Oid> {
        let own = committer.commit(repo, &self.tree, &[parent], message)?;
        self.separate.iter().try_fold(own, |parent, (original, tree)| committer.recommit(repo, tree, &parent, original))
    }
}

/// `message` for a commit that squashes the whole item.
pub fn with_all(repo: &Repo, item: &ItemRef, message: &str) -> Result<String> {
    Ok(credited(message, &repo.describe(&item.by_hand)?))
}

fn credited(message: &str, commits: &[PersonsCommit]) -> String {
    commits.iter().fold(message.into(), |message, it| with_credit(&message, &it.name, &it.email, &it.message))
}

fn without(repo: &Repo, tree: &Oid, commit: &Oid) -> Result<Option<Oid>> {
    let Some(before) = repo.resolve(&format!("{commit}^^{{tree}}"))? else { return Ok(None) };
    let reverse = repo.commit(&before, commit, "Take a commit out")?;
    let undone = repo.transplant(commit, &reverse, tree)?;
    Ok(undone.conflicts.is_empty().then_some(undone.tree))
}
