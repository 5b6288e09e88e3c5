//! Runs the project's checks on a commit, in a worktree that no agent touches.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use shipwheel_agents::{Cancel, End, Job, JobKind};
use shipwheel_core::event::CheckResult;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;
use shipwheel_core::text::fingerprint;

use super::litter::{self, Trace, Traces};
use crate::config::Checks;
use crate::error::{At, Error, Result};
use crate::workshop::Workshop;
use crate::worktree::Worktree;
use crate::{disk, failpoint};

/// When one of these changes, at any depth, `setup` runs again.
const DEPENDENCY_FILES: [&str; 18] = [
    "Cargo.lock",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
    "go.mod",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
];
/// Long enough for a time in whole seconds to differ.
const CLOCK_TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Checked {
    pub result: CheckResult,
    /// For the journal, when this run found the tree green.
    pub new_stamp: Option<String>,
    /// It was `setup` that failed.
    pub in_setup: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tree {
    /// Agents will run the checks on it too, so what those leave behind is noted.
    WorkedOn,
    /// It only has to pass, and the queue is waiting.
    Landing,
}

/// Marks a worktree as holding the bare base, until it is dropped.
struct BaseCheck<'a>(&'a Mutex<Option<PathBuf>>);

impl<'a> BaseCheck<'a> {
    fn of(shop: &'a Workshop, worktree: &Worktree) -> Self {
        *shop.base_being_checked.lock().unwrap_or_else(PoisonError::into_inner) = Some(worktree.path.clone());
        Self(&shop.base_being_checked)
    }
}

impl Drop for BaseCheck<'_> {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// A command that did not pass.
pub struct Fault {
    pub failure: Failure,
    command: String,
    timed_out: bool,
}

/// The commands that judge a tree, in the order in which they run.
pub fn suite(checks: &Checks) -> impl Iterator<Item = (FailureClass, &str)> {
    let all = [
        (FailureClass::BuildFailure, &checks.build),
        (FailureClass::LintFailure, &checks.lint),
        (FailureClass::TestFailure, &checks.test),
    ];
    all.into_iter().filter_map(|(class, command)| Some((class, command.as_deref()?)))
}

impl Workshop<'_> {
    pub fn check_commands(&self) -> Vec<&str> {
        suite(&self.project.config.checks).map(|(_, command)| command).collect()
    }

    /// Stands for this commit's tree under today's commands.
    pub fn stamp(&self, commit: &Oid) -> Result<String> {
        let commands = (&self.project.config.checks.setup, self.check_commands());
        Ok(format!("{}:{}", self.repo.tree_of(commit)?, fingerprint(format!("{commands:?}"))))
    }

    /// A tree that has passed is not checked again.
    pub fn check(&self, commit: &Oid, tree: Tree, cancel: &Cancel) -> Result<Checked> {
        if self.is_green(&self.stamp(commit)?) {
            return Ok(Checked::default());
        }
        self.check_afresh(commit, tree, cancel)
    }

    /// Checks the base before a run, which does not start if ignored files are all that it lacks.
    pub fn check_base(&self, tip: &Oid, cancel: &Cancel) -> Result<Checked> {
        let checked = self.check(tip, Tree::WorkedOn, cancel)?;
        if let Some(failure) = &checked.result.failure {
            self.rule_out_missing_supplies(tip, failure, cancel)?;
        }
        Ok(checked)
    }

    /// A tree that fails gets a second run, which tells a flaky check.
    pub fn check_afresh(&self, commit: &Oid, tree: Tree, cancel: &Cancel) -> Result<Checked> {
        let (stamp, mut checked) = (self.stamp(commit)?, Checked::default());
        let is_base = self.base_tip().is_ok_and(|tip| tip == *commit);
        let lease = self.check_pool.lease(commit, None)?;
        let _base = is_base.then(|| BaseCheck::of(self, &lease));
        if let Some(fault) = self.prepare(&lease, commit, cancel)? {
            (checked.result.failure, checked.in_setup) = (Some(fault.failure), true);
            return Ok(checked);
        }
        let mut fault = self.run_suite(&lease, cancel)?;
        if let Some(first) = fault.take_if(|fault| !fault.timed_out) {
            // What the first run left behind must not be what makes the second pass.
            lease.reset(commit)?;
            fault = self.run_suite(&lease, cancel)?;
            checked.result.flaky.extend(fault.is_none().then_some(first.command));
        }
        // What a failing run writes, such as a missing snapshot, may be the very thing to commit.
        let is_traced = fault.is_none() && (is_base || tree == Tree::WorkedOn);
        let traces = if is_traced { self.traces(&lease, is_base, cancel)? } else { Traces::new() };
        self.litter().learn(traces, is_base.then_some(&stamp))?;
        checked.result.failure = fault.map(|fault| fault.failure);
        if checked.result.failure.is_none() {
            self.remember_green(&stamp);
            checked.new_stamp = Some(stamp);
        }
        Ok(checked)
    }

    /// What the run that has just ended did to the worktree. A base whose files it rewrote is worth a second run.
    fn traces(&self, worktree: &Worktree, is_base: bool, cancel: &Cancel) -> Result<Traces> {
        let mut traces = litter::traces(worktree)?;
        if is_base && traces.values().any(|trace| matches!(trace, Trace::Rewritten(_))) {
            std::thread::sleep(CLOCK_TICK);
            self.run_suite(worktree, cancel)?;
            litter::mark_restless(&mut traces, worktree)?;
        }
        Ok(traces)
    }

    pub fn run_suite(&self, worktree: &Worktree, cancel: &Cancel) -> Result<Option<Fault>> {
        let mut faults =
            suite(&self.project.config.checks).map(|(class, command)| self.shell(worktree, class, command, cancel));
        faults.find_map(Result::transpose).transpose()
    }

    /// Gives a fresh worktree what the checks need: the copied files, and `setup` if the dependencies have changed.
    pub fn prepare(&self, worktree: &Worktree, commit: &Oid, cancel: &Cancel) -> Result<Option<Fault>> {
        self.supply(worktree, commit)?;
        let Some(setup) = &self.project.config.checks.setup else { return Ok(None) };
        let listing = self.repo.git.call(["ls-tree", "-r", "-z", commit.as_str()]).fields()?;
        let dependencies = listing.iter().filter(|entry| {
            let name = entry.rsplit(['/', '\t']).next().unwrap_or_default();
            DEPENDENCY_FILES.contains(&name)
                || name.ends_with(".lock")
                || entry.contains("requirements") && name.ends_with(".txt")
        });
        let stamp = fingerprint(format!("{setup}{:?}", dependencies.collect::<Vec<_>>()));
        if worktree.noted("setup")? == stamp {
            return Ok(None);
        }
        worktree.note("setup", "")?;
        let fault = self.shell(worktree, FailureClass::BuildFailure, setup, cancel)?;
        worktree.ignore_untracked()?;
        worktree.reset(commit)?;
        if fault.is_none() {
            worktree.note("setup", &stamp)?;
        }
        Ok(fault)
    }

    pub fn shell(
        &self,
        worktree: &Worktree,
        class: FailureClass,
        command: &str,
        cancel: &Cancel,
    ) -> Result<Option<Fault>> {
        // Python trusts bytecode whose source has the same size and second, which two quick edits can have.
        let env = [("PYTHONDONTWRITEBYTECODE".into(), "1".into())];
        let argv = ["sh", "-c", command].map(String::from);
        let timeout = self.project.config.limits.check_timeout;
        let kind = self.kind_of_job(worktree);
        self.run_job(
            class,
            command,
            &Job { kind, argv: &argv, cwd: &worktree.path, readable: &[], env: &env, timeout, cancel },
        )
    }

    fn kind_of_job(&self, worktree: &Worktree) -> JobKind {
        if worktree.path.file_name().is_some_and(|name| name.to_string_lossy().contains("agent")) {
            return JobKind::AgentSetup;
        }
        let is_base = self.base_being_checked.lock().is_ok_and(|base| base.as_ref() == Some(&worktree.path));
        if is_base { JobKind::Base } else { JobKind::Check }
    }

    /// Runs code that an agent may have written. `name` is what a failure calls it.
    pub fn run_job(&self, class: FailureClass, name: &str, job: &Job) -> Result<Option<Fault>> {
        let ran = failpoint::around("check", || self.host.run(job)).at(job.cwd)?;
        let ending = match ran.end {
            End::Success => return Ok(None),
            End::Cancelled => return Err(Error::Interrupted),
            End::TimedOut => format!("timed out after {:?} (limits.check_timeout)", job.timeout),
            End::Failed(Some(code)) => format!("exited with {code}"),
            End::Failed(None) => "was killed by a signal".into(),
        };
        disk::require_room(job.cwd, &ran.output)?;
        // The verdict comes last, as it is the end of a long message that is kept.
        let failure = Failure::new(class, format!("{}\n`{name}` {ending}", ran.output.trim_end()).trim_start());
        Ok(Some(Fault { failure, command: name.into(), timed_out: matches!(ran.end, End::TimedOut) }))
    }
}
