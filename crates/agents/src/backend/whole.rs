//! Confines an agent's program as a whole, for those that load code from their folder whatever they are told.
//!
//! The program has its login and the machine's network. Its shell commands run in another compartment, with neither.

use std::io;
use std::path::{Path, PathBuf};

use super::protocol::Context;
use crate::Environment;
use crate::relay::Relay;
use crate::sandbox::confinement::Confinement;
use crate::sandbox::policy::resolve;
use crate::sandbox::{Caches, Needs};

pub(super) struct Wants<'a> {
    /// The paths in a project from which the program takes code or endpoints.
    pub loads: &'a [&'a str],
    pub logins: Vec<PathBuf>,
    /// Those of them that it renews.
    pub renewed: Vec<PathBuf>,
}

pub(super) struct Whole<'a> {
    pub env: Environment,
    pub confinement: Option<Confinement>,
    pub relay: Relay<'a>,
    /// The wrapper, under the name `bash`, which is also first on the program's `PATH`.
    pub shell: String,
}

/// `env` is the user's, with whatever the program's login needs.
pub(super) fn confine<'a>(context: &Context<'a>, wants: Wants, env: Environment) -> io::Result<Whole<'a>> {
    let Context { host, agent, turn, step, confined, .. } = *context;
    let hidden: Vec<_> = wants.loads.iter().map(|name| turn.cwd.join(name)).collect();
    // A link may lead elsewhere for the program than it does for us.
    let has_a_link =
        |name: &str| Path::new(name).ancestors().any(|part| part != "" && turn.cwd.join(part).is_symlink());
    let cannot_be_hidden = |name: &&&str| has_a_link(name) || confined.is_none() && turn.cwd.join(name).exists();
    if let Some(name) = wants.loads.iter().find(cannot_be_hidden) {
        let why = if confined.is_some() { "it is a link" } else { "the sandbox is off" };
        return Err(io::Error::other(format!(
            "it would load the repository's {name}, which cannot be hidden since {why}"
        )));
    }
    let name = agent.provider_key();
    let needs = Needs {
        // The wrapper reads there which hosts a command was refused.
        readable: turn.readable.iter().cloned().chain([step.private_dir()?.into()]).collect(),
        writable: [vec![step.temp.clone(), step.program_dir()?], wants.renewed].concat(),
        programs: vec![host.exe.clone(), agent.program(&host.env).map_err(io::Error::other)?],
        logins: wants.logins,
        hidden,
        ..Needs::plain(turn.cwd, Caches::Own(&name))
    };
    let (confinement, mut env, _) = context.compartment(&needs, None, env.without_session())?;
    // A command could swap a file for a link to the login between a file tool's check and its use.
    let without_links = vec![resolve(turn.cwd), resolve(&step.temp)];
    let confinement = confinement.map(|confinement| Confinement { without_links, ..confinement });
    let mut relay = context.relay()?;
    relay.serve_shell(&host.env.bash(), context.command_environment(&host.env), context.confinement());
    let shell = relay.install_as("bash", &mut env)?;
    Ok(Whole { env, confinement, relay, shell })
}
