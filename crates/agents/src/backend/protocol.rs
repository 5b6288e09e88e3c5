//! What every back end is given, and what it gives back.

use serde_json::Value;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::usage::Usage;

use crate::process::supervisor::{Exit, Server};
use crate::sandbox::Confined;
use crate::sandbox::confinement::Confinement;
use crate::scratch::Step;
use crate::{Agent, Environment, Host, Outcome, Turn};

/// What a back end needs to start a turn.
pub(super) struct Context<'a> {
    pub host: &'a Host,
    pub agent: &'a Agent,
    pub turn: &'a Turn<'a>,
    pub step: &'a Step,
    pub confined: Option<&'a Confined>,
    /// The secret variables that the agent's commands get.
    pub passed: &'a [String],
}

impl Context<'_> {
    /// `users` as the agent's commands are to have it.
    pub fn command_environment(&self, users: &Environment) -> Environment {
        let mut env = self.host.step_environment(users, self.passed, self.step, self.confined);
        self.name_the_turn(&mut env);
        self.host.activation.apply(env, self.turn.cwd, &self.step.temp)
    }

    pub fn name_the_turn(&self, env: &mut Environment) {
        env.set("TMPDIR", &self.step.temp);
        env.extend([("SHIPWHEEL_ROLE", self.turn.role.name()), ("SHIPWHEEL_ITEM", self.turn.item)]);
        env.set("SHIPWHEEL_ROUND", self.turn.round.to_string());
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.confined.map(|confined| confined.confinement.clone())
    }
}

pub(super) struct Invocation {
    pub args: Vec<String>,
    pub env: Environment,
    pub input: String,
    pub confinement: Option<Confinement>,
    /// Is confined in place of a program that needs its login, and runs its commands.
    pub server: Option<Server>,
    pub stream: Box<dyn Stream>,
}

/// Reads a program's standard output.
pub(super) trait Stream {
    /// Takes whole lines, and returns the tool calls that they tell of.
    fn read(&mut self, lines: &str) -> Vec<String>;

    /// Whether the agent waits for a command of its own.
    fn is_waiting(&self) -> bool {
        false
    }

    /// The outcome, when it is certain before the program ends.
    fn foregone(&self) -> Option<Outcome> {
        None
    }

    fn usage(&self) -> Usage;

    /// What the output amounts to, or else the class of an end that it does not explain.
    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass>;
}

pub(super) fn failed(class: FailureClass, message: impl Into<String>) -> Outcome {
    Outcome::Failed(Failure::new(class, message))
}

/// The JSON objects among `lines`.
pub(super) fn events(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().filter(|line| line.starts_with('{')).filter_map(|line| serde_json::from_str(line).ok())
}

/// The answer in a final message that is one JSON object, bare or fenced. An object amid prose may be a quotation.
pub(super) fn answer_in(message: &str) -> Outcome {
    let message = message.trim();
    let fenced = message.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    match serde_json::from_str(fenced.map_or(message, |inner| inner.trim_start_matches("json"))) {
        Ok(answer @ Value::Object(_)) => Outcome::Answer(answer),
        _ => failed(FailureClass::BadVerdict, "the agent ended without a structured answer"),
    }
}

/// Tokens as they count against a budget: vendors charge about a tenth for those that they read from a cache.
pub(super) fn weighted_tokens(fresh: u64, cached: u64) -> u64 {
    fresh.saturating_add(cached / 10)
}

/// An agent that something else killed is worth asking again; one that refused to start is not.
pub(super) fn unexplained(exit: &Exit) -> FailureClass {
    match exit {
        Exit::Code(0 | 128..) | Exit::Killed => FailureClass::BadVerdict,
        Exit::Code(_) | Exit::NotStarted(_) => FailureClass::Unknown,
    }
}
