//! Which agent plays which role.

use std::collections::HashSet;

use shipwheel_agents::{Agent, Backend, Environment, Provider};
use shipwheel_core::role::Role;
use shipwheel_core::rules::AgentName;

use crate::error::{Error, Result};
use crate::project::Project;

/// In order of preference, when the config names no agent.
const BUILT_IN: [&str; 2] = ["claude", "codex"];

/// The agents of a role, at least one. Each can be started.
pub fn playing(project: &Project, role: Role) -> Result<Vec<Agent>> {
    let mut specs: Vec<_> = project.config.roles.specs(role).iter().map(String::as_str).collect();
    if specs.is_empty() {
        specs.push(detect(&project.env)?);
    }
    let mut seen = HashSet::new();
    specs.into_iter().filter(|spec| seen.insert(*spec)).map(|spec| named(project, role, spec)).collect()
}

pub(crate) fn name_of(agent: &Agent) -> AgentName {
    AgentName { name: agent.name.clone(), provider: agent.provider_key() }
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
pub fn named(project: &Project, role: Role, spec: &str) -> Result<Agent> {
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
