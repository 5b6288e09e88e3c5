//! A repository with its settings: what every command starts from.

pub mod agents;
pub(crate) mod authored;
pub(crate) mod branch_name;
pub mod confinement;
pub mod diffs;
pub mod forge;
pub mod rules;
mod tool_trust;
pub mod trust;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use shipwheel_agents::tools::Tools;
use shipwheel_agents::{Environment, Host, Redactor};
use shipwheel_core::events::Record;
use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::text::{fingerprint, short_fingerprint, slug};
use shipwheel_inspect::is_env_file;

use crate::config::{self, Config, LandMode, TrackerKind};
use crate::git::Repo;
use crate::journal::{Journal, LastReplay};
use crate::project::confinement::Confinement;
use crate::project::forge::origin::{self, Forge, tracking_ref};
use crate::system::lock::EngineLock;
use crate::{Error, Result};

pub struct Project {
    pub repo: Repo,
    pub config: Config,
    pub env: Environment,
    /// Shipwheel's own binary, which is also the supervisor.
    pub exe: PathBuf,
    /// Empty until `connect` has been called.
    pub connection: OnceLock<Forge>,
    last_replay: LastReplay,
}

impl Project {
    /// Checks that are not set stay empty until `detect::fill` has looked at the files.
    pub fn open(dir: &Path, env: Environment, exe: PathBuf) -> Result<Self> {
        let repo = Repo::discover(dir, &env)?;
        let config = config::load(&repo.checkout, &env.config_dir(), &env.home())?;
        Ok(Self::new(repo, config, env, exe))
    }

    pub fn new(repo: Repo, config: Config, env: Environment, exe: PathBuf) -> Self {
        Self { repo, config, env, exe, connection: OnceLock::new(), last_replay: LastReplay::default() }
    }

    /// Holds the journal, the transcripts and the locks. No agent can read it.
    pub fn journal_dir(&self) -> PathBuf {
        self.repo.common_dir.join("shipwheel")
    }

    /// Holds the worktrees. It is outside the repository, so that no tool takes them for part of the project.
    pub fn state_dir(&self) -> PathBuf {
        self.state_dir_for(&self.repo.common_dir)
    }

    /// Where it would be if the repository's git directory were `common`.
    pub(crate) fn state_dir_for(&self, common: &Path) -> PathBuf {
        let name = common.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        self.env.state_dir().join(format!(
            "{}-{}",
            slug(&name),
            short_fingerprint(common.as_os_str().as_encoded_bytes())
        ))
    }

    pub fn attachments_dir(&self, key: &ItemKey) -> PathBuf {
        self.transcripts_dir(key).join("attachments")
    }

    /// Where files go that an agent may read but that are no part of its worktree.
    pub fn handouts_dir(&self) -> PathBuf {
        self.state_dir().join("handouts")
    }

    pub fn transcripts_dir(&self, key: &ItemKey) -> PathBuf {
        let name = format!("{}-{}", slug(key.as_str()), &fingerprint(key.as_str())[..4]);
        self.journal_dir().join("transcripts").join(name)
    }

    pub(crate) fn receipt(&self, name: &str) -> PathBuf {
        self.journal_dir().join("receipts").join(format!("{name}.receipt"))
    }

    /// Those that a run writes to, which may be on different disks.
    pub(crate) fn folders(&self) -> [PathBuf; 3] {
        [self.state_dir(), self.repo.common_dir.clone(), self.journal_dir()]
    }

    pub fn journal(&self) -> Result<Journal> {
        Journal::open(&self.journal_dir(), self.redactor(), &self.last_replay)
    }

    pub fn journal_to_read(&self) -> Result<Journal> {
        Journal::open_to_read(&self.journal_dir(), &self.last_replay)
    }

    pub fn records_of(&self, key: &ItemKey) -> Result<Vec<Record>> {
        Journal::look_up(&self.journal_dir(), key)
    }

    pub fn is_engine_running(&self) -> bool {
        EngineLock::is_held(&self.journal_dir())
    }

    /// Whether a run's turns and checks go to other machines.
    pub fn has_workers(&self) -> bool {
        self.config.workers.temporal.is_some()
    }

    /// The branch that work lands on, and its tip.
    pub fn base(&self) -> Result<(String, Oid)> {
        if let Some(fetched) = self.fetched_base()? {
            return Ok(fetched);
        }
        let branch = match &self.config.base {
            Some(branch) => branch.clone(),
            None => self.repo.current_branch()?.ok_or_else(|| {
                let hint = "switch to a branch, or set `base` in .shipwheel/config.toml";
                Error::refused("HEAD is detached, so there is no branch to land on", hint)
            })?,
        };
        match self.repo.tip(&branch)? {
            Some(tip) => Ok((branch, tip)),
            None if self.repo.resolve("HEAD")?.is_none() => Err(Error::no_commits_on(&branch)),
            None => Err(Error::no_such_base(&branch)),
        }
    }

    /// The forge, once [`Self::connect`] has found one.
    pub fn forge(&self) -> Option<&Forge> {
        self.connection.get()
    }

    /// The forge, if finished work goes there.
    pub fn landing_forge(&self) -> Option<&Forge> {
        self.forge().filter(|_| self.config.land.mode != LandMode::Branch)
    }

    /// With a forge as the tracker, its base branch as it was last fetched. This needs no network.
    pub(crate) fn fetched_base(&self) -> Result<Option<(String, Oid)>> {
        let branch = match (self.forge(), &self.config.base) {
            _ if self.config.tracker.kind == TrackerKind::Local => None,
            (Some(forge), _) => Some(forge.base.clone()),
            (None, Some(branch)) => Some(branch.clone()),
            (None, None) => origin::default_branch(&self.repo)?,
        };
        let Some(branch) = branch else { return Ok(None) };
        Ok(self.repo.resolve(&tracking_ref(&branch))?.map(|tip| (branch, tip)))
    }

    /// Knows the secrets in the user's environment and settings, and in the checkout's `.env` files.
    pub fn redactor(&self) -> Redactor {
        let redactor = Redactor::of(&self.env);
        learn_secrets(self, &redactor);
        redactor
    }

    /// What runs agents and checks for this project, confined unless the user turned that off.
    pub fn host(&self) -> Result<Host> {
        Ok(self.host_that_confines(self.config.sandbox.enabled)?.with_tools(self.tools()?))
    }

    /// What `[tools]` asks for.
    pub fn tools(&self) -> Result<Tools> {
        let chosen = Tools::choose(&self.config.tools.mcp, self.config.tools.skills, &self.repo.checkout, &self.env);
        chosen.map_err(|cause| Error::refused(&cause, cause.hint()))
    }

    /// What runs the user's own commands, which no agent wrote.
    pub fn unconfined_host(&self) -> Result<Host> {
        self.host_that_confines(false)
    }

    pub fn confinement(&self) -> Confinement<'_> {
        Confinement { repo: &self.repo, config: &self.config, env: &self.env }
    }

    fn host_that_confines(&self, confines: bool) -> Result<Host> {
        let host = self.confinement().host(&self.exe, &self.state_dir(), confines)?;
        learn_secrets(self, host.redactor());
        Ok(host)
    }
}

/// Tells `redactor` the credentials in the checkout's `.env` files, which confined code can read, copied or not.
fn learn_secrets(project: &Project, redactor: &Redactor) {
    let checkout = &project.repo.checkout;
    let at_root =
        fs::read_dir(checkout).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let paths = at_root.filter(|name| is_env_file(name)).chain(project.config.worktree.copy.iter().cloned());
    let files = paths.map(|path| checkout.join(path)).filter(|file| file.is_file());
    // What we cannot read, confined code cannot either.
    for bytes in files.filter_map(|file| fs::read(file).ok()) {
        redactor.add_env_file(&bytes);
    }
}
