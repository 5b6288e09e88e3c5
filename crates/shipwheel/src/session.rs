//! What one invocation knows about its surroundings, and how it ends.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use serde::Serialize;
use shipwheel_agents::{Cancel, Environment};
use shipwheel_core::status::{Row, Status};
use shipwheel_engine::config::Config;
use shipwheel_engine::exec::Connect;
use shipwheel_engine::git::Repo;
use shipwheel_engine::project::Project;
use shipwheel_engine::{At, Error, Result, detect};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Something failed or is blocked.
    Failed = 1,
    CouldNotStart = 2,
    /// Nothing failed, and something waits for a person.
    Waiting = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn for_error(error: &Error) -> Self {
        match error {
            Error::Interrupted => Self::Interrupted,
            Error::GaveUp { .. } => Self::Failed,
            Error::Paused(_) => Self::Waiting,
            _ => Self::CouldNotStart,
        }
    }

    pub fn of(rows: &[Row]) -> Self {
        let any = |statuses: &[Status]| rows.iter().any(|row| statuses.contains(&row.status));
        if any(&[Status::Failed, Status::Blocked]) {
            Self::Failed
        } else if any(&[Status::Waiting, Status::InProgress, Status::Pending]) {
            Self::Waiting
        } else {
            Self::Done
        }
    }
}

pub struct Session {
    pub json: bool,
    /// This is the process that `--detach` started.
    pub is_detached: bool,
    pub env: Environment,
    /// `--agent`.
    agent: Option<String>,
    interrupt: Cancel,
    listens: std::sync::Once,
}

impl Session {
    pub fn new(json: bool, agent: Option<String>, is_detached: bool) -> Self {
        Self {
            json,
            agent,
            is_detached,
            env: std::env::vars_os().collect(),
            interrupt: Cancel::default(),
            listens: std::sync::Once::new(),
        }
    }

    pub fn project(&self) -> Result<Project> {
        let mut project = self.project_to_view()?;
        detect::fill(&mut project.config.checks, &project.repo, &project.env).map(|()| project)
    }

    /// Without detected checks, which take a look at every file's name.
    pub fn project_to_view(&self) -> Result<Project> {
        let mut project = Project::open(&here()?, self.env.clone(), own_binary()?)?;
        self.agent.iter().for_each(|spec| project.config.roles.set_default(spec));
        project.repo.git.limit(project.config.limits.check_timeout, &self.interrupt);
        crate::debug_log::start(&project).map(|()| project)
    }

    /// For what must work while the config is broken.
    pub fn project_without_settings(&self) -> Result<Project> {
        let repo = Repo::discover(&here()?, &self.env)?;
        Ok(Project::new(repo, Config::default(), self.env.clone(), own_binary()?))
    }

    /// Whether there is a person to ask.
    pub fn is_interactive(&self) -> bool {
        !self.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// From the first call on, Ctrl-C cancels this instead of ending the process. A second Ctrl-C ends it at once.
    pub fn interrupt(&self) -> &Cancel {
        self.listens.call_once(|| {
            // Without a handler the signal kills us, which the journal and the supervisor are built to survive.
            let outlives_terminal = self.is_detached || is_under_nohup();
            let (listening, listens) = std::sync::mpsc::channel::<()>();
            let cancel = self.interrupt.clone();
            let listen = move || {
                let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
                drop(listening);
                let mut signals = signals.forever().filter(|signal| *signal != SIGHUP || !outlives_terminal);
                signals.next();
                cancel.cancel();
                signals.next();
                std::process::exit(Exit::Interrupted as i32);
            };
            if std::thread::Builder::new().spawn(listen).is_ok() {
                listens.iter().for_each(drop);
            }
        });
        &self.interrupt
    }

    /// Prints the command's result: `document` under `--json`, else the text.
    pub fn print(&self, document: &impl Serialize, text: impl FnOnce() -> String) {
        terminal::out(&if self.json { serde_json::to_string(document).unwrap_or_default() } else { text() });
    }

    pub fn fail(&self, error: &Error) -> Exit {
        terminal::error(&error.to_string(), &error.hint());
        if self.json {
            terminal::out(&serde_json::json!({"error": error.to_string(), "hint": error.hint()}).to_string());
        }
        Exit::for_error(error)
    }
}

#[cfg(feature = "temporal")]
pub const CONNECT_WORKERS: Connect = shipwheel_temporal::connect;
#[cfg(not(feature = "temporal"))]
pub const CONNECT_WORKERS: Connect = |_| {
    Err(Error::refused(
        "`workers.temporal` is set, and this build of Shipwheel cannot use workers",
        "install it again with `--features temporal`, or remove that setting",
    ))
};

pub fn here() -> Result<PathBuf> {
    std::env::current_dir().at(Path::new("."))
}

pub fn own_binary() -> Result<PathBuf> {
    std::env::current_exe().at(Path::new("shipwheel"))
}

/// Safe Rust cannot read what is done with a signal, but a child inherits that it is ignored.
fn is_under_nohup() -> bool {
    std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status().is_ok_and(|status| status.success())
}
