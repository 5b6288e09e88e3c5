//! Commits an item's work, and measures it for the gate.

use std::sync::{Mutex, PoisonError};

use shipwheel_core::events::{Commit, Head};
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ByHand, ItemRef};
use shipwheel_inspect::Policy;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::workspace::source::Source;

pub struct Patches {
    pub repo: Repo,
    /// The base branch itself, or with a forge what was fetched of it.
    pub base_ref: String,
    /// What they run is held.
    commands: Vec<String>,
    pub hold: Vec<String>,
    /// The policy of the fork point that was asked about last, which is nearly always the next one too.
    policy: Mutex<Option<(Oid, Policy)>>,
}

impl Patches {
    /// `hooks` are patterns for the hooks that are part of the tree.
    pub fn new(repo: Repo, base_ref: String, config: &Config, source: &Source, hooks: Vec<String>) -> Self {
        // The notify command and git's filters run unconfined in the checkout, so what they run is held too.
        let unconfined = config.notify.command.iter().chain(&source.filters).cloned();
        let commands = config.checks.commands().into_iter().map(String::from).chain(unconfined).collect();
        Self { repo, base_ref, commands, hold: [config.land.hold.clone(), hooks].concat(), policy: Mutex::default() }
    }

    pub fn base(&self) -> Result<Commit> {
        self.repo.commit_at(&self.base_ref)
    }

    pub fn policy(&self, fork: &Oid) -> Result<Policy> {
        let mut last = self.policy.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = last.as_ref().filter(|(known, _)| known == fork) {
            return Ok(policy.clone());
        }
        let commands: Vec<_> = self.commands.iter().map(String::as_str).collect();
        let policy = self.repo.policy(fork, &commands, &self.hold)?;
        *last = Some((fork.clone(), policy.clone()));
        Ok(policy)
    }

    /// The patch from `fork` to `commit`. What `earlier` has found keeps its fingerprint, and so its waiver.
    pub fn measure(&self, fork: &Oid, commit: Oid, earlier: Option<&Head>) -> Result<Head> {
        self.repo.measure(fork, commit, &self.policy(fork)?, earlier)
    }

    /// The item's head with `tree` committed on top, or the same head if that changes nothing.
    pub fn advance(&self, item: &ItemRef, tree: &Oid, what: &str) -> Result<Head> {
        let head = head_of(item)?;
        if *tree == head.tree { Ok(head.clone()) } else { self.save(item, &head.fork, &head.commit, tree, what) }
    }

    /// Makes `tree`, on top of `fork`, the item's work.
    pub fn move_onto(&self, item: &ItemRef, fork: &Oid, tree: &Oid, what: &str) -> Result<Head> {
        self.save(item, fork, fork, tree, what)
    }

    fn save(&self, item: &ItemRef, fork: &Oid, parent: &Oid, tree: &Oid, what: &str) -> Result<Head> {
        let commit = self.repo.commit(tree, parent, &format!("Item {}, round {}: {what}", item.id, item.round))?;
        self.repo.keep_on_branch(item, &commit)?;
        self.measure(fork, commit, item.head.as_ref())
    }

    /// What a person committed on the item's branch becomes its work, and goes through the gate like any edit.
    pub fn committed_by_hand(&self, item: &ItemRef) -> Result<Option<ByHand>> {
        let (repo, Some(head)) = (&self.repo, &item.head) else { return Ok(None) };
        let Some(tip) = repo.unknown_tip(item)? else { return Ok(None) };
        let fork = match item.is_stacked && repo.is_ancestor(&head.fork, &tip)? {
            true => Some(head.fork.clone()),
            false => repo.merge_base(&tip, &self.base()?.id)?,
        };
        // A branch that only lags behind, because it was checked out while the item moved on, has nothing new.
        let (Some(fork), false) = (fork, repo.is_ancestor(&tip, &head.commit)?) else { return Ok(None) };
        repo.keep(&item.key, &tip)?;
        let commits = self.new_by_hand(item, &tip, &fork)?;
        let head = match self.lagging_start(item, &commits, &tip)? {
            Some(start) => {
                self.advance(item, &repo.transplant(&start, &tip, &head.commit)?.tree, "committed by hand")?
            }
            None => self.measure(&fork, tip, Some(head))?,
        };
        Ok(Some(ByHand { head, commits }))
    }

    /// The commits of people from `fork` to `tip` that the item has not taken in, oldest first.
    pub fn new_by_hand(&self, item: &ItemRef, tip: &Oid, fork: &Oid) -> Result<Vec<Oid>> {
        let known: Vec<_> = [fork].into_iter().chain(&item.by_hand).chain(&item.proposal.ours).collect();
        Ok(self.repo.commits_by_people(tip, &known)?.into_iter().map(|commit| commit.id).collect())
    }

    /// The earlier work that these commits were made on, if the item has moved on since. Their tip lacks the rest.
    fn lagging_start(&self, item: &ItemRef, commits: &[Oid], tip: &Oid) -> Result<Option<Oid>> {
        let repo = &self.repo;
        let Some(first) = commits.first().filter(|_| commits.last() == Some(tip)) else { return Ok(None) };
        let Some(start) = repo.resolve(&format!("{first}^"))? else { return Ok(None) };
        let was_head = item.by_hand.contains(&start) || repo.is_work_in_progress(&start)?;
        Ok((was_head && !repo.is_ancestor(&head_of(item)?.commit, tip)?).then_some(start))
    }
}

pub fn head_of(item: &ItemRef) -> Result<&Head> {
    item.head.as_ref().ok_or_else(|| Error::Bug(format!("item {} has no work yet", item.id)))
}
