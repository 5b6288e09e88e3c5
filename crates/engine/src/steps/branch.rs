//! An item's commits and the branch that keeps them.

use shipwheel_core::event::{Event, Head, Layer};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::task::TaskKind;

use super::Work;
use super::forge::ForgeBranch;
use crate::error::Result;
use crate::git::{Merged, Repo};

impl Work<'_, '_> {
    /// Starts the item, or moves its work, on the base plus the patches of its unlanded prerequisites.
    pub(super) fn rebase(&mut self, onto: &[Layer]) -> Result<()> {
        if self.item.head.is_none() && !self.refresh_from_forge()? || self.adopt_commits_by_hand()? {
            return Ok(());
        }
        let repo = &self.shop.repo;
        let mut fork = self.shop.base_tip()?;
        for layer in onto {
            let merged = repo.transplant(&layer.fork, &layer.commit, &fork)?;
            if !merged.conflicts.is_empty() {
                self.record(Event::CannotStack { on: onto.to_vec() });
                return Ok(());
            }
            fork = match layer.fork == fork {
                true => layer.commit.clone(),
                false => repo.commit(&merged.tree, &fork, &format!("Stack on {}", layer.item))?,
            };
        }
        match &self.item.head {
            Some(head) => {
                let merged = repo.transplant(&head.fork, &head.commit, &fork)?;
                // A prerequisite may change again, and every resolution costs two turns and one of the item's tries.
                if !merged.conflicts.is_empty() && !onto.is_empty() {
                    self.record(Event::CannotStack { on: onto.to_vec() });
                    return Ok(());
                }
                self.move_onto(&fork, merged, onto)
            }
            None => {
                let ((branch, pushed), head) = (self.free_branch_name()?, self.shop.head(&fork, fork.clone(), None)?);
                let stacked_on = onto.to_vec();
                self.record(Event::Rebased { branch, head, stacked_on, conflicts: Vec::new() });
                if let Some(head) = pushed
                    && onto.is_empty()
                {
                    self.resume_from(head);
                }
                Ok(())
            }
        }
    }

    /// Makes `merged`, on top of `fork`, the item's work.
    pub(super) fn move_onto(&mut self, fork: &Oid, merged: Merged, stacked_on: &[Layer]) -> Result<()> {
        let head = self.save(fork, fork, &merged.tree, "rebase")?;
        self.record(Event::Rebased {
            branch: self.item.branch(),
            head,
            stacked_on: stacked_on.to_vec(),
            conflicts: merged.conflicts,
        });
        Ok(())
    }

    /// The head with `tree` committed on top, or the same head if that changes nothing.
    pub(super) fn advance(&self, tree: &Oid, what: &str) -> Result<Head> {
        let head = self.head()?;
        if *tree == head.tree { Ok(head.clone()) } else { self.save(&head.fork, &head.commit, tree, what) }
    }

    pub(super) fn save(&self, fork: &Oid, parent: &Oid, tree: &Oid, what: &str) -> Result<Head> {
        let subject = format!("Item {}, round {}: {what}", self.item.task.id, self.item.round);
        let commit = self.shop.repo.commit(tree, parent, &subject)?;
        move_branch(&self.shop.repo, self.item, Some(&commit))?;
        self.shop.head(fork, commit, self.item.head.as_ref())
    }

    /// A branch of the same name that is there already is someone else's, unless the forge has this item's work on it.
    fn free_branch_name(&self) -> Result<(String, Option<Head>)> {
        let (repo, mut wanted) = (&self.shop.repo, self.item.task.branch());
        if repo.tip("feat")?.is_some() {
            wanted = wanted.replace('/', "-");
        }
        let (mut name, mut attempt) = (wanted.clone(), 1);
        loop {
            match self.forge_branch(&name)? {
                ForgeBranch::Ours(head) => return Ok((name, Some(*head))),
                ForgeBranch::Absent if repo.tip(&name)?.is_none() => return Ok((name, None)),
                _ => attempt += 1,
            }
            name = format!("{wanted}-{attempt}");
        }
    }

    /// What a person committed on the item's branch becomes its work, and goes through the gate like any edit.
    pub(super) fn adopt_commits_by_hand(&mut self) -> Result<bool> {
        let (repo, Some(head)) = (&self.shop.repo, &self.item.head) else { return Ok(false) };
        let Some(tip) = unknown_tip(repo, self.item)? else { return Ok(false) };
        let on_base = repo.merge_base(&tip, &self.shop.base_tip()?)?;
        let is_still_stacked = !self.item.stacked_on.is_empty() && repo.is_ancestor(&head.fork, &tip)?;
        let Some(fork) = (if is_still_stacked { Some(head.fork.clone()) } else { on_base }) else { return Ok(false) };
        // A branch that only lags behind, because it was checked out while the item moved on, has nothing new.
        if repo.is_ancestor(&tip, &head.commit)? {
            return Ok(false);
        }
        self.record(Event::Drafted { head: self.shop.head(&fork, tip, Some(head))? });
        Ok(true)
    }
}

/// The tip of the item's branch, if it holds commits by a person that the item has not taken in.
fn unknown_tip(repo: &Repo, item: &Item) -> Result<Option<Oid>> {
    // A person's own work comes in only when they hand it in.
    if item.task.kind == TaskKind::Branch {
        return Ok(None);
    }
    let is_adopted = |tip: &Oid| item.head.as_ref().is_some_and(|head| head.commit == *tip);
    Ok(repo.foreign_tip(&item.branch(), &item.key)?.filter(|tip| !is_adopted(tip)))
}

/// Not while it is checked out or holds a person's commits, and never if it is their own.
pub fn may_move_branch(repo: &Repo, item: &Item) -> Result<bool> {
    Ok(item.task.kind != TaskKind::Branch
        && unknown_tip(repo, item)?.is_none()
        && repo.checkout_of(&item.branch())?.is_none())
}

pub(super) fn move_branch(repo: &Repo, item: &Item, to: Option<&Oid>) -> Result<()> {
    if may_move_branch(repo, item)? { repo.set_branch(&item.branch(), to) } else { Ok(()) }
}

/// Deletes the branch of an item whose work is on the base.
pub fn retire_branch(repo: &Repo, item: &Item) -> Result<()> {
    if item.branch.is_some() { move_branch(repo, item, None) } else { Ok(()) }
}
