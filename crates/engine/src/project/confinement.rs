//! Turns a project's settings into the sandbox that its steps run in.

use std::path::{Path, PathBuf};

use shipwheel_agents::{Activation, Environment, Host, HostSettings, SandboxSettings, is_in_virtual_environment};

use crate::config::{Config, PROJECT_FILE};
use crate::git::Repo;
use crate::project::tool_trust;
use crate::{At, Error, Result};

/// The hosts' own folder, in the state folder.
pub(crate) const SCRATCH: &str = "scratch";

/// What a [`Host`] is made from.
pub struct Confinement<'a> {
    pub repo: &'a Repo,
    pub config: &'a Config,
    pub env: &'a Environment,
}

impl Confinement<'_> {
    pub fn require_trust(&self) -> Result<()> {
        if self.config.widening.is_trusted(&self.repo.checkout, self.env) {
            return Ok(());
        }
        let lines = self.config.widening.lines().join("\n  ");
        Err(Error::refused(
            format!("{PROJECT_FILE} opens the sandbox in ways that you have not accepted:\n  {lines}"),
            "if you want that, run `shipwheel trust`; otherwise remove those settings",
        ))
    }

    /// `state_dir` is the project's own.
    pub fn host(&self, exe: &Path, state_dir: &Path, confines: bool) -> Result<Host> {
        self.require_trust()?;
        let scratch = state_dir.join(SCRATCH);
        std::fs::create_dir_all(&scratch).at(&scratch)?;
        let opened = &self.config.sandbox;
        let sandbox = confines.then(|| SandboxSettings {
            git_dir: self.repo.common_dir.clone(),
            state_dir: state_dir.to_owned(),
            readable: opened.readable.clone(),
            writable: opened.writable.clone(),
            hosts: opened.hosts.clone(),
            ports: opened.ports.clone(),
            programs: self.virtual_environments(),
            at_most: None,
        });
        let settings = HostSettings {
            exe: exe.to_owned(),
            env: self.env.clone(),
            checkout: self.repo.checkout.clone(),
            check_variables: self.config.checks.env.clone(),
            agents: self.config.agent_grants.clone(),
            scratch,
            sandbox,
        };
        let host = Host::new(settings).map_err(|cause| Error::refused(&cause, cause.hint()))?;
        Ok(host.activating(self.activation(state_dir)))
    }

    fn users_environments(&self) -> impl Iterator<Item = PathBuf> {
        self.config.checks.python.iter().filter_map(|project| project.users_environment.clone())
    }

    /// The interpreters of the Python environments that the user has, or that the checks name. They are toolchains.
    /// A coordinator's commands open nothing on a worker.
    fn virtual_environments(&self) -> Vec<PathBuf> {
        let words = self.config.checks.commands().into_iter().filter_map(shlex::split).flatten().map(PathBuf::from);
        let named = words.filter(|word| !self.config.is_on_a_worker() && is_in_virtual_environment(word));
        named.chain(self.users_environments().map(|root| root.join("bin/python"))).collect()
    }

    fn activation(&self, state_dir: &Path) -> Activation {
        let checkout = &self.repo.checkout;
        let projects = &self.config.checks.python;
        let replaced = projects.iter().filter(|project| project.is_managed);
        Activation {
            checkout: checkout.clone(),
            worktrees: state_dir.to_owned(),
            python_folders: projects.iter().map(|project| PathBuf::from(&project.prefix)).collect(),
            users_environments: replaced.filter_map(|project| project.users_environment.clone()).collect(),
            trusted: tool_trust::trusted_files(checkout, self.env),
        }
    }
}
