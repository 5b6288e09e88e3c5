//! Lends a person a set-up worktree, and takes their edits from it afterwards.

use std::collections::BTreeSet;
use std::path::Path;

use shipwheel_agents::Cancel;
use shipwheel_core::events::{Head, Start};
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;

use super::{Executor, collect};
use crate::error::Result;
use crate::workspace::artifacts::pattern;
use crate::workspace::pool::Lease;
use crate::workspace::prepare::Use;

/// Starts the name of a worktree's turn while it may hold a person's edits.
pub const VISIT: &str = "visit ";

pub struct Visit<'a> {
    executor: &'a Executor<'a>,
    lease: Lease<'a>,
    /// Paths that the checks write to.
    artifacts: &'a BTreeSet<String>,
    pub setup_failure: Option<Failure>,
}

impl<'a> Executor<'a> {
    /// A visit that was killed left its edits there for the next one to the same commit.
    pub fn visit(&'a self, commit: &Oid, artifacts: &'a BTreeSet<String>, cancel: &Cancel) -> Result<Visit<'a>> {
        let turn = format!("{VISIT}{commit}");
        let mut lease = self.turns.agents.lease(Some(&turn))?;
        let mut setup_failure = None;
        if lease.resumed {
            lease.resume(commit)?;
        } else {
            let prepared = self.turns.preparer.prepare(&lease, commit, Use::Agent, Start::Warm, cancel)?;
            setup_failure = prepared.failure.map(|failed| failed.failure);
            lease.ignore_privately(&artifacts.iter().map(|path| pattern(path)).collect::<String>())?;
            lease.begin(&turn)?;
        }
        Ok(Visit { executor: self, lease, artifacts, setup_failure })
    }
}

impl Visit<'_> {
    pub fn path(&self) -> &Path {
        &self.lease.path
    }

    /// The tree with the edits that were made to `head`, and the names of the files that are left out of it.
    pub fn collect(&self, head: &Head) -> Result<(Oid, Vec<String>)> {
        let preparer = &self.executor.turns.preparer;
        let sorted = collect::sort(&self.lease, preparer, head, |path, _| self.artifacts.contains(path), "")?;
        let tree = collect::stage(&self.lease, &sorted.work, self.executor.redactor())?;
        Ok((tree, collect::names_of(&sorted.ignored)))
    }

    /// The edits are safe, so the worktree is free for any other use.
    pub fn end(mut self) -> Result<()> {
        self.lease.begin("ended")
    }
}
