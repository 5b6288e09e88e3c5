//! Which agent plays which role.

use std::collections::BTreeMap;

use shipwheel_agents::{Agent, Backend, Environment, Provider};
use shipwheel_core::role::Role;
use shipwheel_core::rules::Player;

use crate::error::{Error, Result};
use crate::project::Project;

/// In order of preference, when the config names no agent.
const BUILT_IN: [&str; 2] = ["claude", "codex"];

#[derive(Default)]
pub struct Cast(BTreeMap<Role, Vec<Agent>>);

impl Cast {
    /// Finds an agent for each of `roles`, and makes sure that it can be started.
    pub fn new(project: &Project, roles: &[Role]) -> Result<Self> {
        let mut cast = Self::default();
        for role in roles {
            let mut specs: Vec<_> = project.config.roles.specs(*role).iter().map(String::as_str).collect();
            if specs.is_empty() {
                specs.push(detect(&project.env)?);
            }
            let players: &mut Vec<Agent> = cast.0.entry(*role).or_default();
            for spec in specs {
                if players.iter().all(|player| player.name != spec) {
                    players.push(agent(project, *role, spec)?);
                }
            }
        }
        Ok(cast)
    }

    pub fn agents(&self, role: Role) -> &[Agent] {
        self.0.get(&role).map_or(&[], Vec::as_slice)
    }

    /// The agent that plays `role`; of several, the one with this name, or else the first.
    pub fn player(&self, role: Role, name: Option<&str>) -> Result<&Agent> {
        let found = self.agents(role).iter().find(|agent| name.is_none_or(|name| agent.name == name));
        found.ok_or_else(|| Error::refused(format!("no agent plays {role}"), "name one under [roles]"))
    }

    pub fn players(&self) -> BTreeMap<Role, Vec<Player>> {
        let player = |agent: &Agent| Player { name: agent.name.clone(), provider: agent.provider_key() };
        self.0.iter().map(|(role, agents)| (*role, agents.iter().map(player).collect())).collect()
    }
}

/// The agent that plays a role for which the config names none.
pub fn detect(env: &Environment) -> Result<&'static str> {
    BUILT_IN.into_iter().find(|name| env.find_program(name).is_some()).ok_or_else(|| {
        let hint = "install Claude Code (`npm install -g @anthropic-ai/claude-code`) or Codex and log in, or name your own \
                    agent under [roles] in .shipwheel/config.toml";
        Error::refused("no coding agent was found: neither `claude` nor `codex` is on PATH", hint)
    })
}

/// The agent that `spec`, which is `AGENT` or `AGENT:MODEL`, stands for.
pub fn agent(project: &Project, role: Role, spec: &str) -> Result<Agent> {
    let (name, model) = spec.split_once(':').map_or((spec, None), |(name, model)| (name, Some(model.to_owned())));
    let backend = match (project.config.agents.get(name), name) {
        (Some(own), _) => {
            let mut argv = own.command.clone();
            if let Some(program) = argv.first_mut().filter(|program| program.contains('/')) {
                *program = project.repo.checkout.join(&*program).to_string_lossy().into();
            }
            Backend::Command { argv, env: own.env.clone() }
        }
        (None, "claude") => Backend::Claude { provider: None },
        (None, "codex") => Backend::Codex,
        (None, _) => {
            let found = Provider::find(name, &project.env)
                .map_err(|cause| Error::refused(cause, "correct the provider's file"))?;
            Backend::Claude { provider: Some(found.ok_or_else(|| unknown(project, role, name))?) }
        }
    };
    let agent = Agent { name: spec.into(), backend, model };
    agent.preflight(&project.env).map_err(|cause| {
        Error::refused(
            format!("agent {spec} cannot play {role}: {cause}"),
            "install or correct it, or name another under [roles] in .shipwheel/config.toml",
        )
    })?;
    Ok(agent)
}

fn unknown(project: &Project, role: Role, name: &str) -> Error {
    let known = BUILT_IN
        .map(String::from)
        .into_iter()
        .chain(project.config.agents.keys().cloned())
        .chain(Provider::names(&project.env));
    let hint = format!("use one of {}, or define [agents.{name}]", known.collect::<Vec<_>>().join(", "));
    project.config.roles.error_at(role, format!("there is no agent or provider named `{name}`"), hint).into()
}
