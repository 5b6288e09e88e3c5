//! Which agent plays which role.

use std::collections::HashSet;

use shipwheel_agents::{Agent, BUILT_IN, Backend, BuiltIn, Environment, Host, Login, Provider};
use shipwheel_core::role::Role;
use shipwheel_core::rules::{AgentName, Rules};

use crate::config::{FALLBACK, Roles};
use crate::project::Project;
use crate::{Error, Result};

/// Users had providers of these names before they were built in, and their prompts must not go to another vendor.
const LATER_BUILT_INS: [&str; 2] = ["gemini", "opencode"];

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

pub struct Accounts {
    /// A line for each, which says that it will pay or that it needs a login.
    pub remarks: Vec<String>,
    /// The first that a role needs and that is not logged in.
    pub logged_out: Option<Error>,
}

/// Refuses an agent that cannot work here, and passes over a stand-in that is logged out.
pub fn vet(project: &Project, host: &Host, roles: &[Role], rules: &mut Rules) -> Result<Accounts> {
    let usual = roles.iter().map(|role| playing(project, *role)).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = HashSet::new();
    let (mut remarks, mut logged_out) = (Vec::new(), None);
    for agent in usual.iter().chain(&fallback(project)?).filter(|agent| seen.insert(agent.provider_key())) {
        host.probe_agent(agent).map_err(|cause| Error::refused(&cause, cause.hint()))?;
        let provider = agent.provider_key();
        match host.login(agent) {
            Login::Present(account) => remarks.push(format!("{provider} is paid for with {account}")),
            Login::Missing(remedy) if usual.iter().any(|usual| usual.provider_key() == provider) => {
                remarks.push(format!("{provider} is not logged in, so the run will pause at its first turn; {remedy}"));
                logged_out.get_or_insert(Error::refused(format!("{provider} is not logged in"), remedy));
            }
            // Its failure would pause a run that could have waited for the limit to end.
            Login::Missing(remedy) => {
                rules.fallback.retain(|stand_in| stand_in.provider != provider);
                remarks.push(format!("{provider} is not logged in, so it will not stand in during this run; {remedy}"));
            }
            Login::Unknown => {}
        }
    }
    Ok(Accounts { remarks, logged_out })
}

/// Who plays each role on the workers. This machine need not have any of those agents.
pub fn on_workers(project: &Project) -> Roles {
    project.config.roles.or_default(detect(&project.env).unwrap_or(BUILT_IN[0].name))
}

/// `rules` with the workers' agents in the roles of a run.
pub fn with_workers_agents(project: &Project, rules: Rules) -> Rules {
    let names = |specs: &[String]| {
        let firsts = specs.iter().enumerate().filter(|(position, spec)| !specs[..*position].contains(spec));
        firsts.map(|(_, spec)| AgentName::of_spec(spec)).collect()
    };
    let roles = on_workers(project);
    let agents = Role::in_a_run().into_iter().map(|role| (role, names(roles.specs(role)))).collect();
    Rules { agents, fallback: names(roles.fallback()), ..rules }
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
        (None, Some(built_in)) if !is_shadowed_by_a_provider(name, &project.env) => built_in.backend.clone(),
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

fn is_shadowed_by_a_provider(name: &str, env: &Environment) -> bool {
    LATER_BUILT_INS.contains(&name) && Provider::names(env).iter().any(|provider| provider == name)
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
