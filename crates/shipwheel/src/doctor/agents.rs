//! Whether the agents are installed and logged in.

use shipwheel_agents::{Agent, Backend, Environment, Host, HostSettings, Login};
use shipwheel_core::role::Role;
use shipwheel_engine::agents;
use shipwheel_engine::error::{At, Error, Result};
use shipwheel_engine::project::Project;

use super::{Checkup, Health};
use crate::session::own_binary;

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
    let mut roles = Role::ALL;
    roles.sort_by_key(|role| !role.is_in_a_run());
    for role in roles {
        match agents::playing(project, role) {
            Ok(agents) => {
                for agent in &agents {
                    if configured.iter().all(|(known, _)| known.provider_key() != agent.provider_key()) {
                        configured.push((agent.clone(), role.is_in_a_run()));
                    }
                }
            }
            // The roles that take the default all fail alike.
            Err(error)
                if checkups.iter().any(|told: &Checkup| told.remedy == Some(error.hint()))
                    && !project.config.roles.names(role) => {}
            Err(error) => checkups.push(soften(Checkup::refused(NAME, &error), role.is_in_a_run())),
        }
    }
    (checkups, configured)
}

/// Without a config to go by, the built-in agents that are installed. The first is the one that a run would take.
pub fn of_machine(env: &Environment) -> Vec<Checkup> {
    let built_in = [("claude", Backend::Claude { provider: None }), ("codex", Backend::Codex)];
    let agents = built_in.map(|(name, backend)| Agent { name: name.into(), backend, model: None });
    let installed = agents.into_iter().filter(|agent| agent.preflight(env).is_ok());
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
    let (name, found) = (agent.provider_key(), host.examine(agent));
    let version = match found.version {
        None => return Checkup::ok(NAME, format!("{name}: your own command, which is in place")),
        Some(Err(said)) => return Checkup::fail(NAME, format!("{name} does not start: {said}"), "install it again"),
        Some(Ok(version)) => format!("{name}: {version}"),
    };
    match found.login {
        Login::Present => Checkup::ok(NAME, format!("{version}, logged in")),
        Login::NotNeeded => Checkup::ok(NAME, format!("{version}, with the provider's token")),
        Login::Missing(command) => Checkup::fail(NAME, format!("{version}, not logged in"), format!("run `{command}`")),
        Login::Unknown => Checkup::warn(
            NAME,
            format!("{version}; cannot tell whether it is logged in"),
            format!("start `{name}` once yourself to see, and upgrade it if it is old"),
        ),
    }
}

fn soften(checkup: Checkup, is_needed: bool) -> Checkup {
    if is_needed || checkup.status != Health::Fail { checkup } else { Checkup { status: Health::Warn, ..checkup } }
}
