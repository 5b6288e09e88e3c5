//! One turn of any agent. A back end says how its program is started and what its output means.

pub(crate) mod answer_tool;
mod claude;
pub(crate) mod codex;
mod command;
pub(crate) mod gemini;
mod listener;
mod mcp;
pub(crate) mod opencode;
pub(crate) mod permission;
mod phrases;
mod protocol;
mod schema;
mod whole;

use std::io;
use std::path::PathBuf;

use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Access;
use shipwheel_core::text;
use shipwheel_core::usage::Usage;

use self::listener::{Listener, MESSAGE_BYTES};
pub use self::permission::GUARDED_PATHS;
use self::protocol::{Context, Invocation, Stream, failed};
use crate::conversation::{Conversation, Resumed};
use crate::process::Launch;
use crate::process::supervisor::Order;
use crate::sandbox::{Caches, Needs};
use crate::tools::Tools;
use crate::transcript::entry::Entry;
use crate::{Agent, Backend, Host, Outcome, Reply, Turn};

impl Host {
    /// Runs one role once.
    pub fn ask(&self, agent: &Agent, turn: &Turn) -> Reply {
        // A check that must run alone waits for the turn, and the turn for it.
        let _presence = self.neighbours.arrive(turn.cancel);
        let start = std::time::Instant::now();
        let attempt = |conversation: &mut Conversation, resumed: Option<&Resumed>| {
            converse(self, agent, turn, conversation, resumed).unwrap_or_else(|error| {
                Reply::new(
                    failed(FailureClass::Unknown, format!("cannot run {}: {error}", agent.name)),
                    Usage::default(),
                )
            })
        };
        let (mut conversation, resumed) = Conversation::open(&self.scratch, turn);
        let mut reply = attempt(&mut conversation, resumed.as_ref());
        // A kill may have damaged the conversation, which is no fault of the item's.
        let would_count = matches!(reply.outcome, Outcome::Failed(_)) && !reply.outcome.is_cut_short();
        if resumed.is_some() && would_count && reply.usage.charged_usd() == 0.0 {
            conversation.discard();
            reply = attempt(&mut conversation, None);
        }
        if reply.outcome.is_cut_short() {
            conversation.suspend(self.redactor());
        } else {
            conversation.discard();
        }
        match &mut reply.outcome {
            Outcome::Answer(answer) => self.redactor().redact_json(answer),
            Outcome::Failed(Failure { message, .. }) => {
                *message = text::head(&self.redactor().redact(message), MESSAGE_BYTES).to_owned();
            }
            Outcome::OverBudget | Outcome::Cancelled => {}
        }
        Reply { took_ms: start.elapsed().as_millis() as u64, ..reply }
    }
}

/// What a line says that an agent's program printed, where it is not known which.
pub(crate) fn entries(line: &str) -> Option<Vec<Entry>> {
    let event = serde_json::from_str(line).ok()?;
    let streams: [&mut dyn Stream; 3] =
        [&mut claude::ClaudeStream::default(), &mut codex::CodexStream::default(), &mut command::LastLine::default()];
    streams.into_iter().find_map(|stream| stream.read(&event))
}

fn converse(
    host: &Host,
    agent: &Agent,
    turn: &Turn,
    conversation: &mut Conversation,
    resumed: Option<&Resumed>,
) -> io::Result<Reply> {
    if turn.budget_usd.is_some_and(|budget| budget <= 0.0) {
        return Ok(Reply::new(Outcome::OverBudget, Usage::default()));
    }
    let program = agent.program(&host.env).map_err(io::Error::other)?;
    let step = host.scratch.step()?;
    let name = agent.name.split(':').next().unwrap_or_default();
    let mut grants = host.agents.get(name).cloned().unwrap_or_default();
    let no_tools = Tools::default();
    let tools = if turn.role.access() == Access::Write { &host.tools } else { &no_tools };
    let given: Vec<_> = turn.readable.iter().chain(tools.skills.iter().map(|skill| &skill.folder)).cloned().collect();
    let turn = &Turn { system: &tools.offer_skills(turn.system), readable: &given, ..*turn };
    let mut readable = given.clone();
    let mut session = claude::Session::default();
    let programs = match &agent.backend {
        Backend::Claude { provider } => {
            session = claude::Session::open(host, turn, provider.as_ref(), resumed)?;
            readable.extend(session.saved_output());
            vec![host.exe.clone()]
        }
        Backend::Codex => vec![program.clone()],
        Backend::OpenCode => {
            readable.push(opencode::saved_output(&step)?);
            vec![host.exe.clone()]
        }
        Backend::Gemini => vec![host.exe.clone()],
        Backend::Command { argv, env } => {
            grants.env.clone_from(env);
            argv.iter().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
        }
    };
    let needs = Needs {
        readable,
        programs,
        passed: &grants.env,
        agent: Some((name, &grants)),
        ..Needs::plain(turn.cwd, Caches::Agents)
    };
    let confined = host.confine(&step, &needs)?;
    let context = Context {
        host,
        agent,
        turn,
        step: &step,
        confined: confined.as_ref(),
        passed: &grants.env,
        tools,
        resumed,
        kept: Default::default(),
    };
    let Invocation { mut args, mut env, input, confinement, servers, stream } = match &agent.backend {
        Backend::Claude { provider } => claude::invocation(&context, provider.as_ref(), session)?,
        Backend::Codex => codex::invocation(&context)?,
        Backend::OpenCode => opencode::invocation(&context)?,
        Backend::Gemini => gemini::invocation(&context)?,
        Backend::Command { argv, .. } => command::invocation(&context, argv),
    };
    args.insert(0, program.display().to_string());
    context.name_the_turn(&mut env);
    let launch = Launch {
        exe: &host.exe,
        order: Order { argv: args, cwd: turn.cwd.to_owned(), input, confinement, servers },
        env,
        mark: &step.mark,
        timeout: turn.timeout,
        idle_timeout: Some(turn.idle_timeout),
        cancel: turn.cancel,
        serve: &|listeners| confined.as_ref().map_or(Ok(()), |confined| confined.network.serve(listeners)),
    };

    let mut note = |id: &str, files, is_paid| conversation.note(id, files, is_paid);
    let mut listener = Listener::new(&context, stream, &mut note)?;
    let finished = host.supervise(&launch, confined.as_ref(), &mut listener)?;
    Ok(listener.reply(&finished))
}
