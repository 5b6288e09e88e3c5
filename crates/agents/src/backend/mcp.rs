//! Sets up the MCP servers of one turn. Each local one has a compartment of its own, with its own secrets.

use std::collections::BTreeMap;
use std::io;

use super::protocol::Context;
use crate::relay::Relay;
use crate::sandbox::{Caches, Needs};
use crate::tools::Transport;

/// How the agent's program reaches a server.
pub(super) enum Endpoint<'a> {
    /// Through the wrapper, by this word.
    Relayed(String),
    Http {
        url: &'a str,
        headers: &'a BTreeMap<String, String>,
        is_sse: bool,
    },
}

/// Each server's endpoint, by its id.
pub(super) fn serve<'a>(context: &Context<'a>, relay: &mut Relay) -> io::Result<Vec<(&'a str, Endpoint<'a>)>> {
    let Context { host, turn, confined, .. } = *context;
    let mut endpoints = Vec::new();
    for server in &context.tools.servers {
        let endpoint = match &server.transport {
            Transport::Http { url, headers, is_sse } => Endpoint::Http { url, headers, is_sse: *is_sse },
            Transport::Stdio { argv, env: own, readable, has_secrets } => {
                let name = format!("mcp-{}", server.id);
                let needs = Needs {
                    readable: readable.clone(),
                    programs: [host.exe.clone()]
                        .into_iter()
                        .chain(argv.first().and_then(|it| host.env.find_program(it)))
                        .collect(),
                    ..Needs::plain(turn.cwd, Caches::Own(&name))
                };
                let (confinement, mut env, temp) = context.compartment(
                    &needs,
                    confined.map(|confined| &confined.network),
                    host.env.without_secrets(),
                )?;
                env.extend(own);
                // In the worktree, `npx` or `uv run` would start what a model wrote, with those secrets.
                let cwd = if *has_secrets { &temp } else { turn.cwd };
                env.set("PWD", cwd);
                Endpoint::Relayed(relay.serve_other(argv, cwd, env, confinement))
            }
        };
        endpoints.push((server.id.as_str(), endpoint));
    }
    Ok(endpoints)
}
