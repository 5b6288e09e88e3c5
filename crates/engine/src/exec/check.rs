//! Runs the project's checks on a commit, in a worktree that no agent touches.

use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_agents::{Cancel, Recording};
use shipwheel_core::events::{
    CheckFailure, CheckOrder, CheckReport, Commit, Head, Purpose, Start, TestReport, TestResult, TestStatus, Trial,
};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;
use shipwheel_core::job::ItemRef;

use crate::Result;
use crate::config::Checks;
use crate::exec::collect;
use crate::exec::patches::{BY_LINT_FIX, Patches, head_of};
use crate::workspace::artifacts;
use crate::workspace::pool::Pool;
use crate::workspace::prepare::{Prepared, Preparer, Use};
use crate::workspace::shell::Program;
use crate::workspace::sweep::Keep;
use crate::workspace::worktree::Worktree;

/// The failing tests whose messages are kept.
const FAILURES_KEPT: usize = 10;

pub struct Checker {
    pub preparer: Arc<Preparer>,
    /// No agent ever works in these.
    pub pool: Pool,
    pub commands: Checks,
}

impl Checker {
    pub fn check(&self, order: &CheckOrder, cancel: &Cancel) -> Result<CheckReport> {
        let (commit, conflicting) = self.compose(order)?;
        let (id, run) = (commit.id.clone(), || self.run(order, commit, conflicting, cancel));
        if id == order.commit { run() } else { self.preparer.repo.keep_during(&id, run) }
    }

    fn run(&self, order: &CheckOrder, commit: Commit, conflicting: Vec<Oid>, cancel: &Cancel) -> Result<CheckReport> {
        let lease = self.pool.lease(None)?;
        let started = Instant::now();
        let usage = Use::Checks(order.purpose);
        let Prepared { failure, had_caches } = self.preparer.prepare(&lease, &commit.id, usage, order.start, cancel)?;
        let (mut failure, tests) = match failure {
            None => self.run_suite(&lease, order.purpose, order.trial.as_ref(), cancel)?,
            failure => (failure, Vec::new()),
        };
        let took_ms = started.elapsed().as_millis() as u64;
        let artifacts = match order.trial {
            None => artifacts::find(&lease, &self.preparer.caches, failure.is_none())?,
            Some(_) => Vec::new(),
        };
        if let Some(failed) = failure.as_mut().filter(|_| order.purpose == Purpose::Base && order.start != Start::Warm)
        {
            failed.lacks = self.lacking(&lease, &commit.id, &failed.failure, cancel)?;
        }
        Ok(CheckReport {
            commit,
            conflicting,
            failure,
            had_caches,
            artifacts,
            took_ms,
            tests: report_of(tests),
            worker: None,
        })
    }

    pub fn lint_fix(&self, item: &ItemRef, patches: &Patches, cancel: &Cancel) -> Result<Head> {
        let (lease, program) = (self.pool.lease(None)?, Program::Check(Purpose::Patch));
        let prepared = self.preparer.prepare_to_edit(&lease, &head_of(item)?.commit, cancel)?;
        if let (None, Some(command)) = (prepared, &self.commands.lint_fix) {
            // Many fixers exit with an error after fixing what they could, so only the checks judge the result.
            self.preparer.shell.run(&lease.path, program, FailureClass::LintFailure, command, cancel)?;
        }
        patches.advance(item, &collect::rewrites(&lease, self.preparer.shell.host.redactor())?, BY_LINT_FIX)
    }

    /// The order's commit with its patches on top and a trial's tests in it, and the patches that conflict there.
    fn compose(&self, order: &CheckOrder) -> Result<(Commit, Vec<Oid>)> {
        let repo = &self.preparer.repo;
        let (mut commit, mut conflicting) = (repo.commit_at(order.commit.as_str())?, Vec::new());
        for patch in &order.patches {
            let merged = repo.merge(&patch.fork, &patch.commit, &commit.tree)?;
            if merged.conflicts.is_empty() { commit.tree = merged.tree } else { conflicting.push(patch.commit.clone()) }
        }
        let tests_from = order.trial.as_ref().and_then(|trial| trial.tests_from.as_ref());
        if let Some(other) = tests_from {
            commit.tree = repo.with_tests_of(&commit.tree, other)?;
        }
        if !order.patches.is_empty() || tests_from.is_some() {
            commit.id = repo.commit(&commit.tree, &order.commit, "Patches that are checked together")?;
        }
        Ok((commit, conflicting))
    }

    fn run_suite(
        &self,
        worktree: &Worktree,
        purpose: Purpose,
        trial: Option<&Trial>,
        cancel: &Cancel,
    ) -> Result<(Option<CheckFailure>, Vec<TestResult>)> {
        let mut shell = self.preparer.shell.clone();
        for (class, command) in self.commands.suite() {
            let failure = match class {
                FailureClass::TestFailure => {
                    let limit = trial.map(|trial| Duration::from_millis(trial.limit_ms));
                    shell.timeout = limit.map_or(shell.timeout, |limit| limit.min(shell.timeout));
                    let only = trial.map(|trial| &trial.only[..]).filter(|only| !only.is_empty());
                    let recording = Recording { only, report: self.commands.report.as_deref() };
                    return shell.run_tests(&worktree.path, purpose, command, recording, cancel);
                }
                FailureClass::LintFailure if trial.is_some() => None,
                _ => shell.run(&worktree.path, Program::Check(purpose), class, command, cancel)?,
            };
            if failure.is_some() {
                return Ok((failure, Vec::new()));
            }
        }
        Ok((None, Vec::new()))
    }

    /// The ignored files without which the base fails, as a run with the likely ones shows.
    ///
    /// That run is of the user's own code. Whether agents' code gets a `.env` is for the user to say.
    fn lacking(&self, worktree: &Worktree, base: &Oid, failure: &Failure, cancel: &Cancel) -> Result<Vec<String>> {
        let copies = &self.preparer.copies;
        let mut likely = copies.likely_lacking(&failure.message);
        likely.retain(|path| !worktree.path.join(path).exists());
        if likely.is_empty() {
            return Ok(likely);
        }
        let trial = || {
            let (tracked, _) = worktree.reset(base, Keep::default())?;
            copies.copy_into(worktree)?;
            copies.copy(&likely, worktree)?;
            match self.preparer.set_up(worktree, &tracked, Program::Check(Purpose::Base), cancel)? {
                None => self.run_suite(worktree, Purpose::Base, None, cancel).map(|(failure, _)| failure),
                failed => Ok(failed),
            }
        };
        let failed = trial();
        worktree.reset(base, Keep::default())?;
        Ok(if failed?.is_some() { Vec::new() } else { likely })
    }
}

fn report_of(tests: Vec<TestResult>) -> Option<TestReport> {
    let failed = tests.iter().filter(|test| test.status == TestStatus::Failed).take(FAILURES_KEPT).cloned().collect();
    let results: Vec<_> = tests.into_iter().map(|test| (test.id, Some(test.status))).collect();
    (!results.is_empty()).then_some(TestReport { results, failed })
}
