//! Which agent plays which role.

use std::collections::HashSet;

use shipwheel_agents::{Agent, BUILT_IN, Backend, BuiltIn, Environment, Host, Login, Provider};
use shipwheel_core::role::Role;
use shipwheel_core::rules::AgentName;

use crate::config::FALLBACK;
use crate::error::{Error, Result};
use crate::project::Project;

/// The agents of a role, at least one. Each can be started.
pub fn playing(project: &Project, role: Role) -> Result<Vec<Agent>> {
    let mut specs: Vec<_> = project.config.roles.specs(role).iter().map(String::as_str).collect();
    if specs.is_empty() {
        specs.push(detect(&project.env)?);
    }
    let mut seen = HashSet::new();
    specs.into_iter().filter(|spec| seen.insert(*spec)).map(|spec| named(project, role, spec)).collect()
}

/// Those who stand in at a usage limit, in order. Each can be started.
pub fn fallback(project: &Project) -> Result<Vec<Agent>> {
    project.config.roles.fallback().iter().map(|spec| find(project, FALLBACK, spec)).collect()
}

/// Refuses an agent that cannot work here. Returns a line for each account that will pay.
pub fn vet(project: &Project, host: &Host, roles: &[Role]) -> Result<Vec<String>> {
    let usual = roles.iter().map(|role| playing(project, *role)).collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::new();
    let mut accounts = Vec::new();
    for agent in usual.iter().flatten().chain(&fallback(project)?).filter(|agent| seen.insert(agent.provider_key())) {
        host.probe_agent(agent).map_err(|cause| Error::refused(&cause, cause.hint()))?;
        if let Login::Present(account) = host.login(agent) {
            accounts.push(format!("{} is paid for with {account}", agent.provider_key()));
        }
    }
    Ok(accounts)
}

pub(crate) fn name_of(agent: &Agent) -> AgentName {
    AgentName { name: agent.name.clone(), provider: agent.provider_key() }
}

/// The agent that plays a role for which the config names none.
pub fn detect(env: &Environment) -> Result<&'static str> {
    BUILT_IN.iter().map(|known| known.name).find(|name| env.find_program(name).is_some()).ok_or_else(|| {
        let hint = "install Claude Code (`npm install -g @anthropic-ai/claude-code`), Codex, OpenCode or Gemini CLI and log \
                    in, or name your own agent under [roles] in .shipwheel/config.toml";
        Error::refused("no coding agent was found: none of `claude`, `codex`, `opencode` and `gemini` is on PATH", hint)
    })
}

/// The agent that `spec`, which is `AGENT` or `AGENT:MODEL`, stands for.
pub fn named(project: &Project, role: Role, spec: &str) -> Result<Agent> {
    find(project, role.name(), spec)
}

/// `role` is a key of `[roles]`.
fn find(project: &Project, role: &str, spec: &str) -> Result<Agent> {
    let (name, model) = spec.split_once(':').map_or((spec, None), |(name, model)| (name, Some(model.to_owned())));
    let backend = match (project.config.agents.get(name), BuiltIn::named(name)) {
        (Some(own), _) => {
            let mut argv = own.command.clone();
            if let Some(program) = argv.first_mut().filter(|program| program.contains('/')) {
                *program = project.repo.checkout.join(&*program).to_string_lossy().into();
            }
            Backend::Command { argv, env: own.env.clone() }
        }
        (None, Some(built_in)) if !is_a_providers_name(name, &project.env) => built_in.backend.clone(),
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

/// A provider's file could have these names before they were built in, and a prompt must not go to another vendor.
fn is_a_providers_name(name: &str, env: &Environment) -> bool {
    ["gemini", "opencode"].contains(&name) && Provider::names(env).iter().any(|provider| provider == name)
}

fn unknown(project: &Project, role: &str, name: &str) -> Error {
    let known = BUILT_IN
        .iter()
        .map(|known| known.name.to_owned())
        .chain(project.config.agents.keys().cloned())
        .chain(Provider::names(&project.env));
    let hint = format!("use one of {}, or define [agents.{name}]", known.collect::<Vec<_>>().join(", "));
    project.config.roles.error_at(role, format!("there is no agent or provider named `{name}`"), hint).into()
}
