//! One call to git, with our settings and limits.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_agents::{Cancel, Environment, GIT_LOCATION_VARIABLES};
use shipwheel_core::ids::Oid;

use crate::git::process::{Limits, Running};
use crate::{At, Error, Result};

/// Hooks run code that an agent may have written, so git never runs them for us: the queue does, confined.
const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.fsync=committed",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// Runs git in one working tree.
#[derive(Clone)]
pub struct Git {
    pub(super) program: PathBuf,
    pub(super) env: Environment,
    pub(super) dir: PathBuf,
    pub(super) options: Vec<OsString>,
    pub(super) effects_lock: Option<Arc<File>>,
    /// `merge-tree` takes trees, and is told its merge base.
    pub(super) merges_trees: bool,
    pub(super) limits: Limits,
}

pub struct Call {
    pub(super) command: Command,
    name: String,
    dir: PathBuf,
    limits: Limits,
}

impl Git {
    pub fn new(dir: &Path, env: &Environment) -> Result<Self> {
        let missing = || Error::refused("git is not on PATH", "install git 2.38 or later");
        let program = env.find_program("git").ok_or_else(missing)?;
        Ok(Self {
            program,
            env: env.clone(),
            dir: dir.into(),
            options: Vec::new(),
            effects_lock: None,
            merges_trees: false,
            limits: Limits::default(),
        })
    }

    /// Each call is ended after `deadline`, or soon after `stop` is cancelled.
    pub fn limit(&mut self, deadline: Duration, stop: &Cancel) {
        self.limits = Limits { deadline, stop: stop.clone(), ..Limits::default() };
    }

    pub fn is_stopping(&self) -> bool {
        self.limits.stop.is_cancelled()
    }

    /// The same git in another working tree, with these options before every command.
    pub fn within(&self, dir: &Path, options: Vec<OsString>) -> Self {
        Self { dir: dir.into(), options, ..self.clone() }
    }

    /// What git ignores in the working tree. A folder that is ignored as a whole is one entry, which ends in a slash.
    pub fn ignored_paths(&self) -> Result<Vec<String>> {
        self.call(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).fields()
    }

    pub fn call<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Call {
        let mut call = self.call_with(&SETTINGS, args);
        // In a group of its own, Ctrl-C cannot cut a write short.
        call.command.process_group(0);
        call
    }

    /// `work` is given a git whose index is a temporary one, which starts empty.
    pub fn with_temporary_index<T>(&self, work: impl FnOnce(&dyn Fn(&[&str]) -> Call) -> Result<T>) -> Result<T> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        work(&|args| self.call(args).env("GIT_INDEX_FILE", folder.path().join("index")))
    }

    /// Git with none of our settings, and with the terminal, where it may need to ask for a passphrase.
    pub fn call_as_configured<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Call {
        self.call_with(&[], args)
    }

    fn call_with<S: AsRef<OsStr>>(&self, settings: &[&str], args: impl IntoIterator<Item = S>) -> Call {
        let mut command = Command::new(&self.program);
        let inherited =
            self.env.iter().filter(|(name, _)| !GIT_LOCATION_VARIABLES.iter().any(|unwanted| name == unwanted));
        command.env_clear().envs(inherited).env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        let lock = self.effects_lock.as_ref().and_then(|lock| lock.try_clone().ok());
        command.current_dir(&self.dir).args(&self.options).stdin(lock.map_or_else(Stdio::null, Stdio::from));
        let args: Vec<_> = args.into_iter().collect();
        let name = args.first().map(|name| name.as_ref().to_string_lossy().into()).unwrap_or_default();
        command.args(settings.iter().flat_map(|setting| ["-c", setting])).args(args);
        Call { command, name, dir: self.dir.clone(), limits: self.limits.clone() }
    }
}

impl Call {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets it go on for this long once the run is stopping.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.limits.grace = grace;
        self
    }

    /// The input goes through a file, so that its size cannot block either side.
    pub fn input(mut self, bytes: &[u8]) -> Result<Self> {
        let filled = tempfile::tempfile().and_then(|mut file| file.write_all(bytes).and(file.rewind()).map(|()| file));
        self.command.stdin(filled.at(&std::env::temp_dir())?);
        Ok(self)
    }

    /// Limits it to these paths, which are separated by zeros and are no patterns.
    pub fn pathspec(self, paths: &[u8]) -> Result<Self> {
        self.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).env("GIT_LITERAL_PATHSPECS", "1").input(paths)
    }

    /// What git did, whether it succeeded or not.
    pub fn output(&mut self) -> Result<Output> {
        let started = Instant::now();
        let mut running = Running::start(&mut self.command).at(&self.dir)?;
        let ended = running.read(&self.limits, |_| false).at(&self.dir)?;
        tracing::debug!("git {} took {:.1?} in {}", self.name, started.elapsed(), self.dir.display());
        match ended {
            Some(why) => Err(Error::GitEnded { command: self.name.clone(), why }),
            None => running.finish().at(&self.dir),
        }
    }

    pub fn success(mut self) -> Result<Output> {
        let output = self.output()?;
        if output.status.success() { Ok(output) } else { Err(self.failure(&output)) }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.success()?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').into())
    }

    pub fn oid(self) -> Result<Oid> {
        Ok(Oid::new(&self.text()?))
    }

    /// The fields of output that was asked for with `-z`.
    pub fn fields(self) -> Result<Vec<String>> {
        Ok(fields(&self.bytes()?))
    }

    /// For commands that say "no" by exiting with 1.
    pub fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    pub(super) fn failure(&self, output: &Output) -> Error {
        Error::Git { command: self.name.clone(), output: String::from_utf8_lossy(&output.stderr).trim().into() }
    }
}

pub(super) fn fields(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator('\0').map(Into::into).collect()
}

/// A file name need not be text.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
