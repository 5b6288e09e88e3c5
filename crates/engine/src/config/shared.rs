//! The settings that a coordinator gives its workers. None of them opens a sandbox or runs anything outside one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use shipwheel_agents::AgentGrants;

use crate::config::error::{ConfigError, Place};
use crate::config::roles::Roles;
use crate::config::settings::{AgentConfig, Checks, Config, Limits, PythonProject};
use crate::config::{trust, values};

#[derive(Clone, Serialize, Deserialize)]
pub struct Shared {
    setup: Option<String>,
    build: Option<String>,
    lint: Option<String>,
    lint_fix: Option<String>,
    test: Option<String>,
    #[serde(deserialize_with = "values::inner_paths")]
    keep: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "values::inner_folder")]
    report: Option<String>,
    /// The folder of each Python project, and whether Shipwheel makes its environment.
    python: Vec<(String, bool)>,
    limits: Limits,
    roles: Roles,
    /// Of the user's own agents that play a role.
    commands: BTreeMap<String, Vec<String>>,
    skills: bool,
    hold: Vec<String>,
    ignored: String,
}

impl Shared {
    pub fn of(config: &Config, roles: Roles, ignored: &str) -> Self {
        let Checks { setup, build, lint, lint_fix, test, keep, report, python, .. } = config.checks.clone();
        let playing = config.agents.iter().filter(|(name, _)| roles.calls_on(name));
        let commands = playing.map(|(name, agent)| (name.clone(), agent.command.clone())).collect();
        Self {
            setup,
            build,
            lint,
            lint_fix,
            test,
            keep,
            report,
            python: python.into_iter().map(|project| (project.prefix, project.is_managed)).collect(),
            limits: config.limits.clone(),
            roles,
            commands,
            skills: config.tools.skills,
            hold: config.land.hold.clone(),
            ignored: ignored.into(),
        }
    }

    /// Puts them in place of a worker's own. An agent that the worker defines stays as it is defined there.
    pub fn apply(&self, config: &mut Config, checkout: &Path, home: &Path) -> Result<(), ConfigError> {
        let Self { setup, build, lint, lint_fix, test, keep, report, limits, roles, commands, skills, hold, .. } =
            self.clone();
        config.checks = Checks { setup, build, lint, lint_fix, test, keep, report, ..config.checks.clone() };
        config.limits = limits;
        config.roles = roles;
        config.tools.skills = skills;
        config.land.hold = hold;
        config.coordinator_ignores = Some(self.ignored.clone());
        for (name, command) in commands {
            if config.agents.contains_key(&name) {
                continue;
            }
            // A command gets its agent's grants, and may read the files that it names.
            let has_grants = config.agent_grants.get(&name).is_some_and(|grants| *grants != AgentGrants::default());
            if has_grants || command.iter().any(|word| trust::is_private(word.as_ref(), checkout, home)) {
                return Err(ConfigError::new(
                    Place::whole("the coordinator's config"),
                    format!("the command of agent {name} would get secrets or private files of the worker's"),
                    format!("give [agents.{name}] its `command` in the worker's own config"),
                ));
            }
            config.agents.insert(name, AgentConfig { command, ..AgentConfig::default() });
        }
        Ok(())
    }

    /// The coordinator's Python projects, with the environments that a worker has `found` for them in its checkout.
    pub fn python(&self, found: &[PythonProject]) -> Vec<PythonProject> {
        let is_inside = |prefix: &str| !prefix.starts_with('/') && prefix.split('/').all(|part| part != "..");
        let project = |(prefix, is_managed): &(String, bool)| PythonProject {
            prefix: prefix.clone(),
            users_environment: found.iter().find(|it| it.prefix == *prefix).and_then(|it| it.users_environment.clone()),
            is_managed: *is_managed,
        };
        self.python.iter().filter(|(prefix, _)| is_inside(prefix)).map(project).collect()
    }
}
