//! Turns a project's settings into the sandbox that its steps run in.

use std::path::{Path, PathBuf};

use shipwheel_agents::{
    Activation, Environment, Host, HostSettings, SandboxSettings, is_in_virtual_environment, lists_allowing,
};
use shipwheel_core::events::Refusal;

use crate::config::{self, Config, PROJECT_FILE};
use crate::error::{At, Error, Result};
use crate::git::Repo;
use crate::{files, tool_trust};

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

    /// Accepts the project's settings as they now are.
    pub fn trust(&self) -> Result<()> {
        let (record, text) = self.config.widening.acceptance(&self.repo.checkout, self.env);
        files::replace(&record, text)
    }

    /// Adds to the project's file what allows all of `refused`, and trusts the result.
    pub fn allow(&self, refused: &[Refusal]) -> Result<()> {
        let load = || config::load(&self.repo.checkout, &self.env.config_dir(), &self.env.home());
        // The file may have changed since it was read, and such a change is not what the user agreed to.
        Confinement { config: &load()?, ..*self }.require_trust()?;
        let path = self.repo.checkout.join(PROJECT_FILE);
        let text = if path.exists() { files::read_saved(&path, str::to_owned)? } else { String::new() };
        let unreadable =
            |why: String| Error::refused(format!("cannot edit {PROJECT_FILE}: {why}"), "add the lines by hand");
        let mut document: toml_edit::DocumentMut = text.parse().map_err(|why| unreadable(format!("{why}")))?;
        for (key, list) in lists_allowing(refused) {
            let value = toml::Value::Array(list).to_string().parse().map_err(|why| unreadable(format!("{why}")))?;
            let (tables, name) = key.rsplit_once('.').unwrap_or_default();
            let table = tables.split('.').fold(document.as_item_mut(), |parent, name| {
                let mut table = toml_edit::Table::new();
                table.set_implicit(true);
                let fresh = if parent.is_table() { table.into() } else { table.into_inline_table().into() };
                parent[name].or_insert(fresh)
            });
            table[name] = toml_edit::Item::Value(value);
        }
        files::replace(&path, document.to_string())?;
        Confinement { config: &load()?, ..*self }.trust()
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
        let is_worker = self.config.coordinator_ignores.is_some();
        let named = words.filter(|word| !is_worker && is_in_virtual_environment(word));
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
