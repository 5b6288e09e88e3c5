//! Runs the project's own commands, which an agent may have written, in a worktree.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use shipwheel_agents::{Cancel, End, Host, Job, JobKind, Ran, Recording};
use shipwheel_core::events::{CheckFailure, Purpose, TestResult};
use shipwheel_core::failure::{Failure, FailureClass};

use crate::system::{disk, failpoint};
use crate::{At, Error, Result};

#[derive(Clone)]
pub struct Shell {
    pub host: Arc<Host>,
    pub timeout: Duration,
}

/// What a command is run for.
#[derive(Clone, Copy)]
pub enum Program<'a> {
    Check(Purpose),
    AgentSetup,
    /// With the folder that it is in.
    Hook(&'a PathBuf),
}

impl Shell {
    /// `None` when it passes.
    pub fn run(
        &self,
        worktree: &Path,
        program: Program,
        class: FailureClass,
        command: &str,
        cancel: &Cancel,
    ) -> Result<Option<CheckFailure>> {
        self.run_argv(worktree, program, class, command, &["sh", "-c", command].map(String::from), cancel)
    }

    /// `name` is what a failure calls it.
    pub fn run_argv(
        &self,
        worktree: &Path,
        program: Program,
        class: FailureClass,
        name: &str,
        argv: &[String],
        cancel: &Cancel,
    ) -> Result<Option<CheckFailure>> {
        let ran = self.execute(worktree, program, argv, None, cancel)?;
        self.failure(worktree, class, name, ran)
    }

    /// Runs the check that runs the tests, and gives a result for each of them too.
    pub fn run_tests(
        &self,
        worktree: &Path,
        purpose: Purpose,
        command: &str,
        recording: Recording,
        cancel: &Cancel,
    ) -> Result<(Option<CheckFailure>, Vec<TestResult>)> {
        let argv = ["sh", "-c", command].map(String::from);
        let mut ran = self.execute(worktree, Program::Check(purpose), &argv, Some(recording), cancel)?;
        let tests = std::mem::replace(&mut ran.tests, Ok(Vec::new()));
        let failure = self.failure(worktree, FailureClass::TestFailure, command, ran)?;
        Ok(match tests {
            Ok(tests) => (failure, tests),
            Err(why) => (failure.or(Some(CheckFailure::despite_its_status(command, why))), Vec::new()),
        })
    }

    fn execute(
        &self,
        worktree: &Path,
        program: Program,
        argv: &[String],
        recording: Option<Recording>,
        cancel: &Cancel,
    ) -> Result<Ran> {
        // Test runners then start their own servers, and write no snapshot that is missing.
        let in_ci = [("CI".into(), "1".into())];
        let (kind, env, readable) = match program {
            Program::Check(Purpose::Base) => (JobKind::Base, &in_ci[..], &[][..]),
            Program::Check(_) => (JobKind::Check, &in_ci[..], &[][..]),
            Program::AgentSetup => (JobKind::AgentSetup, &in_ci[..], &[][..]),
            Program::Hook(folder) => (JobKind::Hook, &[][..], std::slice::from_ref(folder)),
        };
        let job = Job { kind, argv, cwd: worktree, readable, env, recording, timeout: self.timeout, cancel };
        let ran = failpoint::around("check", || self.host.run(&job)).at(job.cwd)?;
        tracing::debug!(?argv, end = ?ran.end, "ran in {}", job.cwd.display());
        Ok(ran)
    }

    fn failure(&self, worktree: &Path, class: FailureClass, name: &str, ran: Ran) -> Result<Option<CheckFailure>> {
        let ending = match ran.end {
            End::Success => return Ok(None),
            End::Cancelled => return Err(Error::Interrupted),
            End::TimedOut => format!("timed out after {:?} (limits.check_timeout)", self.timeout),
            End::Failed(Some(code)) => format!("exited with {code}"),
            End::Failed(None) => "was killed by a signal".into(),
        };
        disk::require_room(worktree, &ran.output)?;
        // The verdict comes last, as it is the end of a long message that is kept.
        let failure = Failure::new(class, format!("{}\n`{name}` {ending}", ran.output.trim_end()).trim_start());
        Ok(Some(CheckFailure {
            command: name.into(),
            failure,
            timed_out: ran.end == End::TimedOut,
            status: if let End::Failed(status) = ran.end { status } else { None },
            lacks: Vec::new(),
            refused: ran.refused,
        }))
    }
}
