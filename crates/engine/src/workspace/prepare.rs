//! Makes a worktree what a fresh clone would be after `setup`, and does no more work for that than it has to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use shipwheel_agents::Cancel;
use shipwheel_core::events::{CheckFailure, Millis, Purpose, Start};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::ids::Oid;
use shipwheel_core::text::fingerprint;

use crate::Result;
use crate::git::Repo;
use crate::system::clock;
use crate::workspace::caches;
use crate::workspace::copies::Copies;
use crate::workspace::edits::{Change, Edit};
use crate::workspace::inputs::{self, Inputs};
use crate::workspace::inventory::Inventory;
use crate::workspace::python::Environments;
use crate::workspace::shell::{Program, Shell};
use crate::workspace::sweep::{self, Keep, Marks, Tracked};
use crate::workspace::tree::Tree;
use crate::workspace::worktree::Worktree;

/// When the worktree was last prepared, by the clock that dates files.
const LAST_USE: &str = "last-use";
/// What a failure calls the making of the Python environments.
const PYTHON_SETUP: &str = "install the Python packages";

pub struct Preparer {
    pub repo: Repo,
    pub shell: Shell,
    pub copies: Copies,
    pub setup: Option<String>,
    pub python: Environments,
    /// The user's `checks.keep`.
    pub caches: Vec<PathBuf>,
    /// Differs from run to run. A registry or a toolchain may have changed in between.
    pub epoch: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Checks(Purpose),
    /// What `setup` does to tracked files is put back, since it is no part of the agent's work.
    Agent,
}

pub struct Prepared {
    /// Of `setup`.
    pub failure: Option<CheckFailure>,
    pub had_caches: bool,
}

impl Preparer {
    pub fn prepare(
        &self,
        worktree: &Worktree,
        commit: &Oid,
        usage: Use,
        start: Start,
        cancel: &Cancel,
    ) -> Result<Prepared> {
        // A tool that goes by the age of files would take a cache from the future for up to date.
        let is_clock_behind = worktree.noted(LAST_USE)?.parse().is_ok_and(|last: Millis| last > clock::wall());
        let start = if is_clock_behind { Start::Cold } else { start };
        let caches = (start != Start::Cold).then_some(&self.caches[..]);
        let tree = self.repo.tree_of(commit)?;
        let stamp = self.stamp(worktree, usage)?;
        let inventory = self.reusable(worktree, &tree, &stamp, start)?;
        let (mut tracked, swept) =
            worktree.reset(commit, Keep { marks: inventory.as_ref().map(|it| &it.marks), caches })?;
        worktree.note(LAST_USE, &clock::wall().to_string())?;
        let mut prepared = Prepared { failure: None, had_caches: !swept.caches.is_empty() };
        caches::trim(&worktree.path, &swept.caches, &tracked.files)?;
        if inventory.is_some() && swept.is_intact || !self.has_setup() && self.copies.is_empty() {
            return Ok(prepared);
        }
        Inventory::forget(worktree)?;
        if inventory.is_some() && self.has_setup() {
            (tracked, _) = worktree.reset(commit, Keep { marks: None, caches })?;
        }
        self.copies.copy_into(worktree)?;
        let mut inventory = Inventory {
            stamp: Some(stamp),
            tree,
            inputs: Inputs::WholeTree,
            marks: Marks::new(),
            untracked: BTreeMap::new(),
        };
        if self.has_setup() {
            inputs::watch(&worktree.path, &tracked);
            prepared.failure = self.set_up(worktree, &tracked, usage.into(), cancel)?;
            // A tool with a warm cache depends on files that it does not read.
            if !prepared.had_caches {
                inventory.inputs = Inputs::find(&worktree.path, &tracked);
            }
            let changed_tracked_files = note_changes(worktree, &mut inventory)?;
            if prepared.failure.is_some() || changed_tracked_files && usage != Use::Agent {
                inventory.stamp = None;
            }
        }
        inventory.marks = sweep::marks(&worktree.path, &tracked, &self.caches)?;
        if usage == Use::Agent && self.has_setup() {
            worktree.reset(commit, Keep { marks: Some(&inventory.marks), caches: Some(&self.caches) })?;
        }
        inventory.save(worktree).map(|()| prepared)
    }

    /// For a command whose rewrites are kept, which those of `setup` must not be. Gives the failure of `setup`.
    pub fn prepare_to_edit(&self, worktree: &Worktree, commit: &Oid, cancel: &Cancel) -> Result<Option<CheckFailure>> {
        let prepared = self.prepare(worktree, commit, Use::Checks(Purpose::Patch), Start::Warm, cancel)?;
        worktree.restore_tracked(commit).map(|()| prepared.failure)
    }

    /// Makes the Python environments and runs `setup`, in a worktree that has just been reset. Gives the failure.
    pub fn set_up(
        &self,
        worktree: &Worktree,
        tracked: &Tracked,
        program: Program,
        cancel: &Cancel,
    ) -> Result<Option<CheckFailure>> {
        let class = FailureClass::BuildFailure;
        if !self.python.is_empty() {
            let tree = Tree::new(&worktree.path, tracked.files.iter().map(|file| file.to_string_lossy().into_owned()));
            let argv = ["sh".into(), "-c".into(), self.python.command(&tree)?];
            if let Some(failure) = self.shell.run_argv(&worktree.path, program, class, PYTHON_SETUP, &argv, cancel)? {
                return Ok(Some(failure));
            }
            if matches!(program, Program::Check(Purpose::Base)) {
                self.python.remember(&worktree.git, &worktree.path)?;
            }
        }
        self.setup.as_ref().map_or(Ok(None), |setup| self.shell.run(&worktree.path, program, class, setup, cancel))
    }

    fn has_setup(&self) -> bool {
        self.setup.is_some() || !self.python.is_empty()
    }

    fn stamp(&self, worktree: &Worktree, usage: Use) -> Result<String> {
        let epoch = (self.has_setup() && usage != Use::Agent).then_some(&self.epoch);
        let python = self.python.stamp();
        let parts =
            serde_json::json!([self.setup, python, epoch, worktree.path.to_string_lossy(), self.copies.stamp()?]);
        Ok(fingerprint(parts.to_string()))
    }

    /// The worktree's inventory, if preparing it again for `tree` would give the same.
    fn reusable(&self, worktree: &Worktree, tree: &Oid, stamp: &str, start: Start) -> Result<Option<Inventory>> {
        let Some(inventory) = Inventory::of(worktree)? else { return Ok(None) };
        let setup = self.setup.as_deref().unwrap_or_default();
        let is_same = inventory.stamp.as_deref() == Some(stamp)
            && match self.has_setup() {
                true => start == Start::Warm && inventory.inputs.are_same(setup, &inventory.tree, tree, &self.repo)?,
                false => start != Start::Cold,
            };
        if !is_same {
            Inventory::forget(worktree)?;
        }
        Ok(is_same.then_some(inventory))
    }
}

impl From<Use> for Program<'_> {
    fn from(usage: Use) -> Self {
        match usage {
            Use::Checks(purpose) => Self::Check(purpose),
            Use::Agent => Self::AgentSetup,
        }
    }
}

/// Notes the untracked files that `setup` has made, and says whether it has changed a tracked one.
fn note_changes(worktree: &Worktree, inventory: &mut Inventory) -> Result<bool> {
    // Watching the files has changed their status, and git would write them all again for that.
    worktree.git.call(["update-index", "-q", "--refresh", "--ignore-missing", "--ignore-submodules"]).answer()?;
    let mut changed_tracked_files = false;
    for Edit { path, change } in worktree.status()?.edits {
        match change {
            Change::Added => {
                drop(inventory.untracked.insert(path.to_string_lossy().into(), worktree.fingerprint(&path)?))
            }
            Change::Modified | Change::Deleted => changed_tracked_files = true,
        }
    }
    Ok(changed_tracked_files)
}
