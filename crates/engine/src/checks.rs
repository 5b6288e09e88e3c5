//! Runs the project's checks on a commit, in a worktree that no agent touches.

use std::path::Path;

use shipwheel_agents::{Cancel, End, Job};
use shipwheel_core::event::CheckResult;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;
use shipwheel_core::text::fingerprint;

use crate::config::Checks;
use crate::error::{At, Error, Result};
use crate::pool::Lease;
use crate::workshop::Workshop;
use crate::{failpoint, files};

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

pub struct Checked {
    pub result: CheckResult,
    /// For the journal, when this run found the tree green.
    pub new_stamp: Option<String>,
    /// It was `setup` that failed.
    pub in_setup: bool,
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

    /// A tree that has passed is not checked again. One that fails gets a second run, which tells a flaky check.
    pub fn check(&self, commit: &Oid, cancel: &Cancel) -> Result<Checked> {
        let stamp = self.stamp(commit)?;
        let mut checked = Checked { result: CheckResult::default(), new_stamp: None, in_setup: false };
        if self.is_green(&stamp) {
            return Ok(checked);
        }
        let lease = self.check_pool.lease(commit, None)?;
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
        checked.result.failure = fault.map(|fault| fault.failure);
        if checked.result.failure.is_none() {
            self.remember_green(&stamp);
            checked.new_stamp = Some(stamp);
        }
        Ok(checked)
    }

    fn run_suite(&self, lease: &Lease, cancel: &Cancel) -> Result<Option<Fault>> {
        let mut faults =
            suite(&self.project.config.checks).map(|(class, command)| self.shell(lease, class, command, cancel));
        faults.find_map(Result::transpose).transpose()
    }

    /// Gives a fresh worktree what the checks need: the copied files, and `setup` if the dependencies have changed.
    pub fn prepare(&self, lease: &Lease, commit: &Oid, cancel: &Cancel) -> Result<Option<Fault>> {
        for path in &self.project.config.worktree.copy {
            copy(&self.repo.checkout.join(path), &lease.path.join(path))?;
        }
        let Some(setup) = &self.project.config.checks.setup else { return Ok(None) };
        let listing = self.repo.git.call(["ls-tree", "-r", "-z", commit.as_str()]).fields()?;
        let dependencies = listing.iter().filter(|entry| {
            let name = entry.rsplit(['/', '\t']).next().unwrap_or_default();
            DEPENDENCY_FILES.contains(&name)
                || name.ends_with(".lock")
                || entry.contains("requirements") && name.ends_with(".txt")
        });
        let stamp = fingerprint(format!("{setup}{:?}", dependencies.collect::<Vec<_>>()));
        if lease.noted("setup")? == stamp {
            return Ok(None);
        }
        lease.note("setup", "")?;
        let fault = self.shell(lease, FailureClass::BuildFailure, setup, cancel)?;
        lease.ignore_untracked()?;
        lease.reset(commit)?;
        if fault.is_none() {
            lease.note("setup", &stamp)?;
        }
        Ok(fault)
    }

    pub fn shell(&self, lease: &Lease, class: FailureClass, command: &str, cancel: &Cancel) -> Result<Option<Fault>> {
        // Python trusts bytecode whose source has the same size and second, which two quick edits can have.
        let env = [("PYTHONDONTWRITEBYTECODE".into(), "1".into())];
        let argv = ["sh", "-c", command].map(String::from);
        let timeout = self.project.config.limits.check_timeout;
        self.run_job(class, command, &Job { argv: &argv, cwd: &lease.path, env: &env, writable: &[], timeout, cancel })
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
        // The verdict comes last, as it is the end of a long message that is kept.
        let failure = Failure::new(class, format!("{}\n`{name}` {ending}", ran.output.trim_end()).trim_start());
        Ok(Some(Fault { failure, command: name.into(), timed_out: matches!(ran.end, End::TimedOut) }))
    }
}

/// Copies a file or a folder, unless the copy is current. It never writes through a link that is in the worktree.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let Some(source) = files::if_present(from.metadata(), from)? else { return Ok(()) };
    if let Some(link) =
        to.ancestors().take_while(|folder| !folder.join(".git").is_file()).filter(|path| path.is_symlink()).last()
    {
        files::remove(link)?;
    }
    if source.is_dir() {
        for entry in std::fs::read_dir(from).at(from)? {
            let entry = entry.at(from)?;
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    } else if files::read(to)? != files::read(from)? {
        std::fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| std::fs::copy(from, to)).at(to)?;
    }
    Ok(())
}
