//! Commits an item's work, and measures it for the gate.

use std::sync::{Mutex, OnceLock, PoisonError};

use shipwheel_core::events::{Commit, Head};
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ByHand, ItemRef};
use shipwheel_inspect::{HoldGlobs, Policy};

use crate::config::Config;
use crate::git::Repo;
use crate::workspace::source::Source;
use crate::{Error, Result};

/// How the subject of a commit of work in progress ends.
pub const BY_DEV: &str = "dev";
pub const BY_QA: &str = "QA's tests";
pub const BY_LINT_FIX: &str = "lint_fix";

pub struct Patches {
    pub repo: Repo,
    /// The base branch itself, or with a forge what was fetched of it.
    pub base_ref: String,
    /// What they run is held.
    commands: Vec<String>,
    pub hold: Vec<String>,
    /// `hold`, as it was when the first patch was measured.
    hold_globs: OnceLock<HoldGlobs>,
    /// Not on a worker, where the items and their branches are another repository's.
    pub moves_refs: bool,
    /// The policy of the fork point that was asked about last, which is nearly always the next one too.
    policy: Mutex<Option<(Oid, Policy)>>,
}

impl Patches {
    /// `hooks` are patterns for the hooks that are part of the tree.
    pub fn new(repo: Repo, base_ref: String, config: &Config, source: &Source, hooks: Vec<String>) -> Self {
        // The notify command and git's filters run unconfined in the checkout, so what they run is held too.
        let unconfined = config.notify.command.iter().chain(&source.filters).cloned();
        let commands = config.checks.commands().into_iter().map(String::from).chain(unconfined).collect();
        let guarded = shipwheel_agents::GUARDED_PATHS.iter().map(|&path| path.into()).collect();
        Self {
            repo,
            base_ref,
            commands,
            hold: [config.land.hold.clone(), hooks, guarded].concat(),
            hold_globs: OnceLock::new(),
            moves_refs: !config.is_on_a_worker(),
            policy: Mutex::default(),
        }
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
        let hold = self.hold_globs.get_or_init(|| HoldGlobs::new(&self.hold));
        let policy = self.repo.policy(fork, &commands, hold.clone())?;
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
        if self.moves_refs {
            self.repo.keep_on_branch(item, &commit)?;
        }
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
        let Some(fork) = fork else { return Ok(None) };
        let commits = self.new_by_hand(item, &tip, &fork)?;
        let start = self.start_of(&commits, &tip)?;
        let (from, dropped) = match &start {
            Some(start) => match repo.rewound_from(item, start)? {
                Some(former) => (Some(former.clone()), self.taken_in_between(item, start, &former)?),
                None => (self.lags_at(item, start, &tip)?.then(|| start.clone()), Vec::new()),
            },
            None => (None, Vec::new()),
        };
        // A branch that only lags behind, because it was checked out while the item moved on, has nothing new.
        if from.is_none() && repo.is_ancestor(&tip, &head.commit)? {
            return Ok(None);
        }
        repo.keep(&item.key, &tip)?;
        let (head, conflicts) = match from {
            Some(from) => {
                // After an amend or a reset, `tip` does not descend from `from`, as an older git needs it to.
                let change = repo.commit(&repo.tree_of(&tip)?, &from, "Committed by hand")?;
                let merged = repo.transplant(&from, &change, &head.commit)?;
                (self.advance(item, &merged.tree, "committed by hand")?, merged.conflicts)
            }
            None => (self.measure(&fork, tip.clone(), Some(head))?, Vec::new()),
        };
        Ok(Some(ByHand { head, commits, tip: Some(tip), dropped, conflicts }))
    }

    /// The commits of people from `fork` to `tip` that the item has not taken in, oldest first.
    pub fn new_by_hand(&self, item: &ItemRef, tip: &Oid, fork: &Oid) -> Result<Vec<Oid>> {
        let known: Vec<_> = [fork].into_iter().chain(&item.by_hand).chain(&item.proposal.ours).collect();
        Ok(self.repo.commits_by_people(tip, &known)?.into_iter().map(|commit| commit.id).collect())
    }

    /// What the new `commits` were made on, or `tip` if there are none. `None` if `tip` is a merge on top of them.
    fn start_of(&self, commits: &[Oid], tip: &Oid) -> Result<Option<Oid>> {
        match commits.first() {
            None => Ok(Some(tip.clone())),
            Some(first) if commits.last() == Some(tip) => self.repo.resolve(&format!("{first}^")),
            Some(_) => Ok(None),
        }
    }

    /// Whether `start` is earlier work from which the item has moved on, so that `tip` lacks the rest.
    fn lags_at(&self, item: &ItemRef, start: &Oid, tip: &Oid) -> Result<bool> {
        let was_adopted = item.by_hand.contains(start) || item.adopted_tip.as_ref() == Some(start);
        let was_head = was_adopted || self.repo.is_work_in_progress(start)?;
        Ok(start != tip && was_head && !self.repo.is_ancestor(&head_of(item)?.commit, tip)?)
    }

    /// The commits that the item has taken in and that lie after `start` up to `tip`, themselves or as staged copies.
    fn taken_in_between(&self, item: &ItemRef, start: &Oid, tip: &Oid) -> Result<Vec<Oid>> {
        let mut taken_in = self.repo.describe(&item.by_hand)?;
        let mut found = Vec::new();
        for commit in self.repo.commits_by_people(tip, &[start])? {
            let itself = taken_in.iter().position(|it| it.id == commit.id);
            let original = itself.or_else(|| taken_in.iter().rposition(|it| commit.is_copy_of(it)));
            found.extend(original.map(|index| taken_in.remove(index).id));
        }
        Ok(found)
    }
}

pub fn head_of(item: &ItemRef) -> Result<&Head> {
    item.head.as_ref().ok_or_else(|| Error::Bug(format!("item {} has no work yet", item.id)))
}
