//! What stops the engine, and what the user can do about it.

use std::path::{Path, PathBuf};

use shipwheel_agents::brief::PromptError;
use shipwheel_core::failure::{Failure, descriptor_hint};
use shipwheel_core::role::Role;
use shipwheel_trackers::forge::ForgeError;
use shipwheel_trackers::local::BacklogError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The cause in an [`Error::Journal`] whose file is no longer at its path.
pub(crate) const JOURNAL_GONE: &str = "it was moved, removed or replaced while it was in use";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user has to change first.
    #[error("{problem}")]
    Refused { problem: String, hint: String },
    #[error(transparent)]
    Backlog(#[from] BacklogError),
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error(transparent)]
    Prompt(#[from] PromptError),
    #[error("`git {command}` failed: {output}")]
    Git { command: String, output: String },
    #[error("`git {command}` was ended, because {why}")]
    GitEnded { command: String, why: String },
    /// Of descriptors, processes or memory.
    #[error("{0}")]
    Exhausted(String),
    /// The workers, their server or the repository that they share cannot be reached.
    #[error("{0}")]
    NoWorkers(String),
    #[error("another Shipwheel engine is running in this repository")]
    EngineRunning,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the journal {}: {cause}", path.display())]
    Journal { path: PathBuf, cause: String },
    #[error("the disk that holds {} is full", path.display())]
    DiskFull { path: PathBuf },
    #[error("cannot start a thread: {0}")]
    NoThread(std::io::Error),
    #[error("a bug in Shipwheel: {0}")]
    Bug(String),
    /// A role that was asked outside a run has used up its retries.
    #[error("{role} failed with {failure}")]
    GaveUp { role: Role, failure: Failure },
    /// Such a role cannot go on until a person has seen to a login, a budget or a long outage.
    #[error("paused: {0}")]
    Paused(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn refused(problem: impl ToString, hint: impl ToString) -> Self {
        Self::Refused { problem: problem.to_string(), hint: hint.to_string() }
    }

    pub(crate) fn no_commits_on(branch: &str) -> Self {
        Self::refused(format!("the branch {branch} has no commits yet"), "make a first commit, then run this again")
    }

    pub(crate) fn no_such_base(branch: &str) -> Self {
        Self::refused(format!("the base branch {branch} does not exist"), "correct `base` in .shipwheel/config.toml")
    }

    pub fn hint(&self) -> String {
        // Anything can fail for want of descriptors, and its own hint would then mislead.
        if let Some(hint) = descriptor_hint(&self.to_string()) {
            return hint.into();
        }
        match self {
            Self::Refused { hint, .. } => hint,
            Self::Backlog(_) => "correct the backlog, or name another with --from PATH",
            Self::Forge(_) => "see to that, then run the same command again; docs/forges.md says what a forge needs",
            Self::Prompt(_) => "correct or remove that file",
            Self::Exhausted(_) => "raise the limit (see `ulimit -a`) or lower --jobs, then run the same command again",
            Self::Git { .. } => "clear what git reports, then run the same command again",
            Self::GitEnded { .. } => "see whether a filter or a server of git's hangs, then run the same command again",
            Self::NoWorkers(_) => {
                "see that the server, the git repository and a `shipwheel worker` of this version are up, then run \
                 the same command again"
            }
            Self::EngineRunning => "watch it with `shipwheel status --follow`, or end it with `shipwheel stop`",
            Self::File { cause, .. } if cause.kind() == std::io::ErrorKind::NotFound => "check the path",
            Self::File { .. } => "check its permissions and the free disk space, then run the same command again",
            Self::Journal { cause, .. } if cause == JOURNAL_GONE => {
                "if you have moved the repository, run the same command in its new place. If the journal was removed, run \
                 it again: what shipped is known from the commits, and unlanded work stays on its branches"
            }
            Self::Journal { .. } => {
                "nothing was overwritten. If the disk is full, free some space and run again. If the journal is damaged, move \
                 its folder away: what shipped is known from the commits, and unlanded work stays on its branches"
            }
            Self::DiskFull { .. } => "free some space, then run the same command again; the work so far is kept",
            Self::NoThread(_) => "free some memory or raise the limit on processes, then run the same command again",
            Self::Bug(_) => "please report it; the work so far is kept, and the same command carries on",
            Self::GaveUp { .. } => "nothing was lost; run the same command to try again",
            Self::Paused(_) => "see to that, then run the same command again",
            Self::Interrupted => "run the same command again to carry on",
        }
        .into()
    }
}

/// Names the path in an I/O error.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.into(), cause })
    }
}

/// Whether a message tells that the machine has run out of descriptors, processes or memory.
pub(crate) fn is_exhaustion(message: &str) -> bool {
    let words = ["Resource temporarily unavailable", "Cannot allocate memory"];
    descriptor_hint(message).is_some() || words.iter().any(|words| message.contains(words))
}
