//! Lends a person a set-up worktree, and takes their edits from it afterwards.

use std::collections::BTreeSet;
use std::path::Path;

use shipwheel_agents::Cancel;
use shipwheel_core::events::Head;
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::exec::collect;
use crate::exec::executor::Executor;
use crate::exec::turn::Turns;
use crate::workspace::pool::Lease;
use crate::workspace::shape::pattern;

/// Starts the name of a worktree's turn while it may hold a person's edits.
pub const VISIT: &str = "visit ";

pub struct Visit<'a> {
    turns: &'a Turns<'a>,
    lease: Lease<'a>,
    /// Paths that the checks write to.
    artifacts: &'a BTreeSet<String>,
    pub setup_failure: Option<Failure>,
}

impl<'a> Visit<'a> {
    /// A visit that was killed left its edits there for the next one to the same commit.
    pub fn begin(
        executor: &'a Executor,
        commit: &Oid,
        artifacts: &'a BTreeSet<String>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let turns = &executor.turns;
        let (lease, failed) = turns.set_up(&format!("{VISIT}{commit}"), commit, cancel, |worktree| {
            worktree.ignore_privately(&artifacts.iter().map(|path| pattern(path)).collect::<String>())
        })?;
        Ok(Self { turns, lease, artifacts, setup_failure: failed.map(|failed| failed.failure) })
    }

    pub fn path(&self) -> &Path {
        &self.lease.path
    }

    /// The tree with the edits that were made to `head`, and the names of the files that are left out of it.
    pub fn collect(&self, head: &Head) -> Result<(Oid, Vec<String>)> {
        let caches = &self.turns.preparer.caches;
        let sorted = collect::sort(&self.lease, caches, head, |path, _| self.artifacts.contains(path), "")?;
        let tree = collect::stage(&self.lease, &sorted.work, self.turns.asker.host.redactor())?;
        Ok((tree, collect::names_of(&sorted.ignored)))
    }

    /// The edits are safe, so the worktree is free for any other use.
    pub fn end(mut self) -> Result<()> {
        self.lease.begin("ended")
    }
}
