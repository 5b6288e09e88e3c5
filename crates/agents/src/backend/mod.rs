//! One turn of any agent. A back end says how its program is started and what its output means.

mod claude;
mod claude_stream;
mod codex;
mod codex_stream;
mod command;
mod protocol;
mod strict;
mod transcript;

use std::io;
use std::path::PathBuf;

use jiff::SignedDuration;
use shipwheel_core::events::Refusal;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::text;
use shipwheel_core::usage::Usage;

use self::protocol::{Context, Invocation, Stream, failed};
use self::transcript::Transcript;
use crate::network::filter::Reach;
use crate::process::lines::{Lines, Tail};
use crate::process::supervisor::{Exit, Order};
use crate::process::{Launch, MAX_OUTPUT_MB, Stop, Watcher};
use crate::sandbox::advice::advice;
use crate::sandbox::{Caches, Needs};
use crate::{Agent, Backend, Host, Outcome, Reply, Turn};

const MESSAGE_BYTES: usize = 2000;
const ACTIVITY_BYTES: usize = 200;

impl Host {
    /// Runs one role once.
    pub fn ask(&self, agent: &Agent, turn: &Turn) -> Reply {
        // A check that must run alone waits for the turn, and the turn for it.
        let _presence = self.neighbours.arrive(false, turn.cancel);
        let start = std::time::Instant::now();
        let (mut outcome, usage, refused) = converse(self, agent, turn).unwrap_or_else(|error| {
            (failed(FailureClass::Unknown, format!("cannot run {}: {error}", agent.name)), Usage::default(), Vec::new())
        });
        match &mut outcome {
            Outcome::Answer(answer) => self.redactor().redact_json(answer),
            Outcome::Failed(Failure { message, .. }) => {
                *message = text::head(&self.redactor().redact(message), MESSAGE_BYTES).to_owned();
            }
            Outcome::OverBudget | Outcome::Cancelled => {}
        }
        Reply { outcome, usage, took_ms: start.elapsed().as_millis() as u64, refused }
    }
}

fn converse(host: &Host, agent: &Agent, turn: &Turn) -> io::Result<(Outcome, Usage, Vec<Refusal>)> {
    if turn.budget_usd.is_some_and(|budget| budget <= 0.0) {
        return Ok((Outcome::OverBudget, Usage::default(), Vec::new()));
    }
    let program = agent.program(&host.env).map_err(io::Error::other)?;
    let step = host.scratch.step()?;
    let name = agent.name.split(':').next().unwrap_or_default();
    let mut grants = host.agents.get(name).cloned().unwrap_or_default();
    let programs = match &agent.backend {
        Backend::Claude { .. } => vec![host.exe.clone()],
        Backend::Codex => vec![program.clone()],
        Backend::Command { argv, env } => {
            grants.env.clone_from(env);
            argv.iter().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
        }
    };
    let needs = Needs {
        cwd: turn.cwd,
        readable: turn.readable.to_vec(),
        programs,
        passed: &grants.env,
        caches: Caches::Agents,
        reach: Reach::Known,
        agent: Some((name, &grants)),
    };
    let confined = host.confine(&step, &needs)?;
    let context = Context { host, agent, turn, step: &step, confined: confined.as_ref(), passed: &grants.env };
    let Invocation { mut args, mut env, input, confinement, server, stream } = match &agent.backend {
        Backend::Claude { provider } => claude::invocation(&context, provider.as_ref())?,
        Backend::Codex => codex::invocation(&context)?,
        Backend::Command { argv, .. } => command::invocation(&context, argv),
    };
    args.insert(0, program.display().to_string());
    context.name_the_turn(&mut env);
    let launch = Launch {
        exe: &host.exe,
        order: Order { argv: args, cwd: turn.cwd.to_owned(), input, confinement, server },
        env,
        mark: &step.mark,
        timeout: turn.timeout,
        idle_timeout: Some(turn.idle_timeout),
        cancel: turn.cancel,
        serve: &|listeners| confined.as_ref().map_or(Ok(()), |confined| confined.network.serve(listeners)),
    };

    let transcript = Transcript::open(turn.transcript, host.redactor())?;
    let (stdout, stderr, complaints) = Default::default();
    let mut listener = Listener { context: &context, stream, transcript, stdout, stderr, complaints };
    let finished = host.supervise(&launch, confined.as_ref(), &mut listener)?;
    listener.flush();
    let mut refused = confined.as_ref().map(|confined| confined.explainer.refused_hosts()).unwrap_or_default();
    // A host's name can carry a secret.
    refused.retain(|refusal| host.redactor().found_in(&refusal.subject).is_empty());
    Ok((listener.outcome(finished.stop, &finished.exit), listener.stream.usage(), refused))
}

struct Listener<'a> {
    context: &'a Context<'a>,
    stream: Box<dyn Stream>,
    transcript: Transcript<'a>,
    stdout: Lines,
    stderr: Lines,
    complaints: Tail,
}

impl Listener<'_> {
    fn hear(&mut self, lines: &str) {
        self.transcript.append(lines);
        let Context { host, turn, .. } = self.context;
        for call in self.stream.read(lines) {
            let call = host.redactor().redact(&call).replace(&format!("{}/", turn.cwd.display()), "");
            (turn.on_activity)(text::head(&text::one_line(&call), ACTIVITY_BYTES));
        }
    }

    fn flush(&mut self) {
        let (stdout, stderr) = (self.stdout.rest(), self.stderr.rest());
        self.hear(&stdout);
        self.transcript.append(&stderr);
    }

    fn outcome(&self, stop: Option<Stop>, exit: &Exit) -> Outcome {
        let Context { host, agent, turn, confined, .. } = self.context;
        let name = &agent.name;
        let timeout = |what: &str, limit, setting: &str| {
            let limit = SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX);
            failed(FailureClass::Timeout, format!("{name} {what} {limit:#} (`limits.{setting}`)"))
        };
        match (stop, self.stream.foregone()) {
            (Some(Stop::Cancelled), _) => Outcome::Cancelled,
            (Some(_), Some(outcome)) => outcome,
            (Some(Stop::TimedOut), _) => timeout("did not finish in", turn.timeout, "agent_timeout"),
            (Some(Stop::Silent), _) => timeout("was silent for", turn.idle_timeout, "idle_timeout"),
            (Some(Stop::Flooded), _) => {
                failed(FailureClass::BadVerdict, format!("{name} was ended after printing {MAX_OUTPUT_MB} MB"))
            }
            (Some(Stop::SeenEnough) | None, _) => self.stream.outcome(exit).unwrap_or_else(|class| {
                let said = self.complaints.last(MESSAGE_BYTES / 2, host.redactor());
                let hint = confined.map(|confined| advice(&confined.explainer.explain(&said))).unwrap_or_default();
                failed(class, format!("{name} gave no valid answer and {exit}\n{}\n{hint}", said.trim()).trim_end())
            }),
        }
    }
}

impl Watcher for Listener<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        let lines = self.stdout.push(bytes);
        self.hear(&lines);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.complaints.push(bytes);
        self.transcript.append(&self.stderr.push(bytes));
    }

    fn is_waiting(&self) -> bool {
        self.stream.is_waiting()
    }

    fn has_seen_enough(&self) -> bool {
        self.stream.foregone().is_some()
    }
}
