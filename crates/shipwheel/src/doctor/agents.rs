//! Whether the agents are installed and logged in.

use std::collections::BTreeMap;

use shipwheel_agents::{Agent, BUILT_IN, BuiltIn, Cancel, Environment, Host, HostSettings, Login};
use shipwheel_core::role::Role;
use shipwheel_engine::commands::live_turn;
use shipwheel_engine::config::FALLBACK;
use shipwheel_engine::project::{Project, agents};
use shipwheel_engine::{At, Error, Result};

use super::checkup::{Checkup, Health};
use crate::session::own_binary;
use crate::terminal::say;

const NAME: &str = "agent";

/// Each agent that plays a role, once. Only one that a run calls on can stop it.
pub fn of_project(project: &Project) -> Vec<Checkup> {
    let (mut checkups, configured) = configured(project);
    checkups.extend(examine_all(&project.env, &configured));
    checkups
}

pub fn in_a_run(project: &Project) -> Vec<Agent> {
    configured(project).1.into_iter().filter(|(_, is_needed)| *is_needed).map(|(agent, _)| agent).collect()
}

/// What is wrong with the roles, and each agent with whether a run needs it.
fn configured(project: &Project) -> (Vec<Checkup>, Vec<(Agent, bool)>) {
    let (mut checkups, mut configured) = (Vec::new(), Vec::<(Agent, bool)>::new());
    let mut add = |agent: &Agent, is_needed| {
        if configured.iter().all(|(known, _)| known.provider_key() != agent.provider_key()) {
            configured.push((agent.clone(), is_needed));
        }
    };
    let mut roles = Role::ALL;
    roles.sort_by_key(|role| !role.is_in_a_run());
    for role in roles {
        match agents::playing(project, role) {
            Ok(agents) => agents.iter().for_each(|agent| add(agent, role.is_in_a_run())),
            // The roles that take the default all fail alike.
            Err(error)
                if checkups.iter().any(|told: &Checkup| told.remedy == Some(error.hint()))
                    && !project.config.roles.names(role) => {}
            Err(error) => checkups.push(soften(Checkup::refused(NAME, &error), role.is_in_a_run())),
        }
    }
    match agents::fallback(project) {
        Ok(agents) => agents.iter().for_each(|agent| add(agent, true)),
        Err(error) => checkups.push(Checkup::refused(NAME, &error)),
    }
    (checkups, configured)
}

/// Without a config to go by, the built-in agents that are installed. The first is the one that a run would take.
pub fn of_machine(env: &Environment) -> Vec<Checkup> {
    let installed = BUILT_IN.iter().map(BuiltIn::agent).filter(|agent| agent.preflight(env).is_ok());
    let configured: Vec<_> = installed.enumerate().map(|(position, agent)| (agent, position == 0)).collect();
    match agents::detect(env) {
        Ok(_) => examine_all(env, &configured),
        Err(error) => vec![Checkup::refused(NAME, &error)],
    }
}

fn examine_all(env: &Environment, configured: &[(Agent, bool)]) -> Vec<Checkup> {
    let examined = || -> Result<Vec<Checkup>> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let (exe, scratch) = (own_binary()?, folder.path().to_owned());
        let host = Host::new(HostSettings {
            exe,
            env: env.clone(),
            checkout: scratch.clone(),
            scratch,
            ..HostSettings::default()
        });
        let host = host.map_err(|cause| Error::refused(cause, "point TMPDIR at a folder that you can write to"))?;
        Ok(configured.iter().map(|(agent, is_needed)| soften(examine(&host, agent), *is_needed)).collect())
    };
    examined().unwrap_or_else(|error| vec![Checkup::refused(NAME, &error)])
}

fn examine(host: &Host, agent: &Agent) -> Checkup {
    let name = agent.provider_key();
    let version = match host.version(agent) {
        None => return Checkup::ok(NAME, format!("{name}: your own command, which is in place")),
        Some(Err(said)) => return Checkup::fail(NAME, format!("{name} does not start: {said}"), "install it again"),
        Some(Ok(version)) => format!("{name}: {version}"),
    };
    if let Err(error) = host.probe_agent(agent) {
        return Checkup::fail(NAME, &error, error.hint());
    }
    match host.login(agent) {
        Login::Present(account) => Checkup::ok(NAME, format!("{version}, logged in\npaid for with {account}")),
        Login::Missing(remedy) => Checkup::fail(NAME, format!("{version}, not logged in"), remedy),
        Login::Unknown => Checkup::warn(
            NAME,
            format!("{version}; cannot tell whether it is logged in"),
            format!("start `{name}` once yourself to see, and upgrade it if it is old"),
        ),
    }
}

/// One real turn for each agent and model that a role calls on.
pub fn live(project: &Project, cancel: &Cancel) -> Vec<Checkup> {
    const NAME: &str = "live";
    let host = match project.host() {
        Ok(host) => host,
        Err(error) => return vec![Checkup::refused(NAME, &error)],
    };
    let usual = Role::ALL.map(|role| (role.name(), role, agents::playing(project, role)));
    let mut players = BTreeMap::<String, (Agent, Vec<&str>, bool)>::new();
    for (part, role, agents) in usual.into_iter().chain([(FALLBACK, Role::Dev, agents::fallback(project))]) {
        for agent in agents.unwrap_or_default() {
            let model = agent.model_for(role).map(str::to_owned);
            let name = [agent.provider_key()].into_iter().chain(model.clone()).collect::<Vec<_>>().join(":");
            let (_, parts, is_needed) =
                players.entry(name.clone()).or_insert((Agent { name, model, ..agent }, Vec::new(), false));
            parts.push(part);
            *is_needed |= role.is_in_a_run();
        }
    }
    let try_out = |(agent, parts, is_needed): &(Agent, Vec<&str>, bool)| {
        say(&format!("Asking {} for one tiny turn.", agent.name));
        let who = format!("{} ({})", agent.name, parts.join(", "));
        let checkup = match live_turn::take(project, &host, agent, cancel) {
            Ok(reply) if !reply.obstacles.is_empty() => Checkup::warn(
                NAME,
                format!("{who}: it works, but {}", reply.obstacles.join("; ")),
                "see \"MCP servers\" in docs/agents.md",
            ),
            Ok(reply) => {
                let (seconds, usd) = (reply.took_ms as f64 / 1000.0, reply.usage.charged_usd());
                Checkup::ok(NAME, format!("{who}: edited, ran a command and answered, in {seconds:.1} s for ${usd:.3}"))
            }
            Err(error) => Checkup::fail(NAME, format!("{who}: {error}"), error.hint()),
        };
        soften(checkup, *is_needed)
    };
    players.values().filter(|(agent, ..)| host.probe_agent(agent).is_ok()).map(try_out).collect()
}

pub fn soften(checkup: Checkup, is_needed: bool) -> Checkup {
    if is_needed || checkup.status != Health::Fail { checkup } else { Checkup { status: Health::Warn, ..checkup } }
}
