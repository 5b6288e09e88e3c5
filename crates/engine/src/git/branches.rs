//! An item's branch, and the refs that keep the commits which the journal names through `git gc`.

use std::collections::{BTreeMap, HashSet};

use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::job::ItemRef;
use shipwheel_core::text::fingerprint;

use crate::Result;
use crate::git::repo::Repo;
use crate::system::failpoint;

/// Below it is a folder for each item, and in that a ref for each commit.
const KEPT: &str = "refs/shipwheel";

impl Repo {
    /// The tip of the item's branch, if a person has added or dropped commits that the item does not know of.
    pub fn unknown_tip(&self, item: &ItemRef) -> Result<Option<Oid>> {
        // A person's own work comes in only when they hand it in.
        if item.is_own() {
            return Ok(None);
        }
        let is_head = |tip: &Oid| item.head.as_ref().is_some_and(|head| head.commit == *tip);
        let mut known = item.by_hand.iter().chain(&item.proposal.ours).chain(&item.adopted_tip);
        if item.adopted_tip.is_some()
            && let Some(tip) = self.tip(&item.branch)?
            && self.rewound_from(item, &tip)?.is_some()
        {
            return Ok(Some(tip));
        }
        // Once the journal names the staged commits, another one with the trailer is a person's amend.
        let key = Some(&item.key).filter(|_| item.proposal.ours.is_empty());
        Ok(self.foreign_tip(&item.branch, key)?.filter(|tip| !is_head(tip) && !known.any(|it| it == tip)))
    }

    /// The tip that the item's branch had, if going back to `start` takes a person's commits off it.
    pub fn rewound_from(&self, item: &ItemRef, start: &Oid) -> Result<Option<Oid>> {
        let (Some(adopted), Some(head)) = (&item.adopted_tip, &item.head) else { return Ok(None) };
        if !self.has(adopted)? || self.is_ancestor(adopted, start)? || self.is_ancestor(start, &head.fork)? {
            return Ok(None);
        }
        // Without a forge, the branch may since have been moved to staged copies of their commits.
        let staged = item.proposal.ours.iter().rev().filter(|_| item.proposal.pushed.is_none());
        for former in [adopted].into_iter().chain(staged) {
            if former != start && self.has(former)? && self.is_ancestor(start, former)? {
                return Ok(Some(former.clone()));
            }
        }
        Ok(None)
    }

    /// Not while it is checked out or holds a person's commits, and never if it is their own.
    pub fn may_move_branch(&self, item: &ItemRef) -> Result<bool> {
        Ok(!item.is_own() && self.unknown_tip(item)?.is_none() && self.checkout_of(&item.branch)?.is_none())
    }

    pub fn keep(&self, key: &ItemKey, commit: &Oid) -> Result<()> {
        self.update_refs(&format!("update {} {commit}\n", kept_ref(key, commit)))
    }

    /// Keeps a commit of no item's while `work` is done. What a crash leaves goes with [`Self::keep_only`].
    pub fn keep_during<T>(&self, commit: &Oid, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let name = format!("{KEPT}/in-use/{commit}");
        self.update_refs(&format!("update {name} {commit}\n"))?;
        let done = work();
        let released = self.update_refs(&format!("delete {name}\n"));
        done.and_then(|done| released.map(|()| done))
    }

    /// Keeps the commit, and moves the item's branch to it if that may be done.
    pub fn keep_on_branch(&self, item: &ItemRef, commit: &Oid) -> Result<()> {
        match self.may_move_branch(item)? {
            true => {
                let kept = kept_ref(&item.key, commit);
                self.update_refs(&format!("update {kept} {commit}\nupdate refs/heads/{} {commit}\n", item.branch))
            }
            // A person's snapshots are packed beside the journal, since a ref would show in their repository.
            false if item.is_own() => Ok(()),
            false => self.keep(&item.key, commit),
        }
    }

    /// Deletes the branches of items whose work is on the base.
    pub fn retire_branches(&self, items: &[ItemRef]) -> Result<()> {
        let mut commands = String::new();
        for item in items {
            if self.may_move_branch(item)? {
                commands += &format!("delete refs/heads/{}\n", item.branch);
            }
        }
        self.update_refs(&commands)
    }

    /// Keeps the commits that these items still need, and lets go of every other item's. Returns those that are lost.
    pub fn keep_only<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Result<Vec<(&'a Item, Vec<Oid>)>> {
        let listing = self.git.call(["for-each-ref", "--format=%(refname)", KEPT]).text()?;
        let refs: HashSet<_> = listing.lines().collect();
        let (mut folders, mut missing, mut losses) = (HashSet::new(), BTreeMap::new(), Vec::new());
        for item in items {
            folders.insert(kept_ref(&item.key, &Oid::default()));
            let staged = item.landing.candidate.iter().map(|staged| &staged.commit);
            let mut lost = Vec::new();
            for commit in if item.is_own() { staged.collect() } else { item.commits() } {
                let name = kept_ref(&item.key, commit);
                if !self.has(commit)? {
                    lost.push(commit.clone());
                } else if !refs.contains(name.as_str()) {
                    missing.insert(name, commit);
                }
            }
            if !lost.is_empty() {
                losses.push((item, lost));
            }
        }
        let is_needed = |name: &str| name.rfind('/').is_some_and(|end| folders.contains(&name[..=end]));
        let deleted = refs.iter().filter(|name| !is_needed(name)).map(|name| format!("delete {name}\n"));
        let added = missing.iter().map(|(name, commit)| format!("update {name} {commit}\n"));
        self.update_refs(&deleted.chain(added).collect::<String>()).map(|()| losses)
    }

    fn update_refs(&self, commands: &str) -> Result<()> {
        if commands.is_empty() {
            return Ok(());
        }
        failpoint::around("branch", || self.shared.residents.update_refs(&self.git, commands))
    }
}

fn kept_ref(key: &ItemKey, commit: &Oid) -> String {
    format!("{KEPT}/{}/{commit}", fingerprint(key.as_str()))
}
