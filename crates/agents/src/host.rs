//! The one way in which Shipwheel runs agents, checks and hooks.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::backend;
use crate::process::lines::Tail;
use crate::process::supervisor::{Exit, Order};
use crate::process::{self, Launch, MAX_OUTPUT_MB, Stop, Watcher};
use crate::sandbox::{self, Policy};
use crate::scratch::Scratch;
use crate::{Agent, Cancel, Environment, Redactor, Reply, SandboxSettings, Turn};

const OUTPUT_BYTES: usize = 16 * 1024;

pub struct HostSettings {
    /// A binary whose `main` starts with [`helper_main`](crate::helper_main).
    pub exe: PathBuf,
    pub env: Environment,
    pub checkout: PathBuf,
    /// A private directory of ours for this repository.
    pub scratch: PathBuf,
    /// `None` is the user's `sandbox.enabled = false`.
    pub sandbox: Option<SandboxSettings>,
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error(
        "this system cannot confine agents and checks: {0}. To run them with all of your own access, set \
         `sandbox.enabled = false` in .shipwheel/config.toml"
    )]
    CannotConfine(io::Error),
    #[error("cannot create a working directory in {path}: {why}. Check its permissions and the free space")]
    Scratch { path: PathBuf, why: io::Error },
}

/// A check or a git hook.
pub struct Job<'a> {
    pub argv: &'a [String],
    pub cwd: &'a Path,
    /// Added to the user's environment, after its secrets are removed.
    pub env: &'a [(String, String)],
    pub timeout: Duration,
    pub cancel: &'a Cancel,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub end: End,
    /// The end of standard output and standard error, redacted.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Success,
    /// With the exit status, unless a signal ended it.
    Failed(Option<i32>),
    TimedOut,
    Cancelled,
}

pub struct Host {
    pub(crate) exe: PathBuf,
    pub(crate) env: Environment,
    pub(crate) policy: Option<Policy>,
    pub(crate) scratch: Scratch,
    redactor: Redactor,
}

impl Host {
    pub fn new(settings: HostSettings) -> Result<Host, HostError> {
        let HostSettings { exe, env, checkout, scratch: path, mut sandbox } = settings;
        let system_temp = env.path("TMPDIR").filter(|dir| dir.is_dir()).unwrap_or_else(|| "/tmp".into());
        let scratch = Scratch::create(&path, system_temp).map_err(|why| HostError::Scratch { path, why })?;
        if let Some(sandbox) = &mut sandbox {
            sandbox::probe().map_err(HostError::CannotConfine)?;
            sandbox.hidden.push(scratch.hosts.clone());
            sandbox.protected.push(exe.clone());
        }
        let policy = sandbox.map(|sandbox| Policy::new(&sandbox, &env, &checkout));

        let redactor = Redactor::of(&env);
        Ok(Host { exe, env, policy, scratch, redactor })
    }

    /// Ends the processes, and removes the temporary files, that a killed Shipwheel left in this repository.
    pub fn sweep(&self) {
        self.scratch.sweep();
    }

    /// Runs a job supervised, confined and without the user's secrets. A program that cannot be started fails with
    /// status 127, as in a shell.
    pub fn run(&self, job: &Job) -> io::Result<Ran> {
        self.run_with_input(job, String::new())
    }

    pub fn run_with_input(&self, job: &Job, input: String) -> io::Result<Ran> {
        let step = self.scratch.step()?;
        let mut env = self.env.without_secrets();
        env.set("TMPDIR", &step.temp);
        env.extend(job.env.iter().cloned());
        let policy = self.policy.as_ref().map(|policy| policy.for_step(job.cwd, &step.temp, &[]));
        let order = Order { argv: job.argv.to_vec(), cwd: job.cwd.to_owned(), input, policy };
        let (timeout, cancel) = (job.timeout, job.cancel);
        let launch = Launch { exe: &self.exe, order, env, mark: &step.mark, timeout, idle_timeout: None, cancel };

        let mut tail = Tail::default();
        let finished = process::run(&launch, &mut tail)?;
        let mut output = tail.last(OUTPUT_BYTES, &self.redactor);
        let (end, note) = match (finished.stop, finished.exit) {
            (Some(Stop::Cancelled), _) => (End::Cancelled, None),
            (Some(Stop::Flooded), _) => {
                (End::Failed(None), Some(format!("shipwheel: ended after printing more than {MAX_OUTPUT_MB} MB")))
            }
            (Some(_), _) => (End::TimedOut, None),
            (None, Exit::Code(0)) => (End::Success, None),
            (None, Exit::Code(code)) => {
                (End::Failed(Some(code)), launch.order.policy.and_then(|policy| policy.explain_denial(&output)))
            }
            (None, Exit::Killed) => (End::Failed(None), None),
            (None, exit @ Exit::NotStarted(_)) => {
                let program = job.argv.first().map_or("", String::as_str);
                (End::Failed(Some(127)), Some(format!("shipwheel: `{program}` {exit}")))
            }
        };
        if let Some(note) = note {
            output = format!("{}\n{note}\n", output.trim_end());
        }
        Ok(Ran { end, output })
    }

    /// Runs one role once.
    pub fn ask(&self, agent: &Agent, turn: &Turn) -> Reply {
        backend::ask(self, agent, turn)
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }
}

impl Watcher for Tail {
    const MERGED: bool = true;

    fn stdout(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}
