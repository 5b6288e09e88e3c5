//! What every back end is given, and what it gives back.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::usage::Usage;

use crate::conversation::Resumed;
use crate::network::Network;
use crate::process::supervisor::{Exit, Server};
use crate::relay::Relay;
use crate::sandbox::confinement::Confinement;
use crate::sandbox::{Compartment, Confined, Needs};
use crate::scratch::Step;
use crate::tools::Tools;
use crate::transcript::entry::Entry;
use crate::{Agent, Environment, Host, Outcome, Turn};

/// How long one of an agent's shell commands may run, unless it asks for longer.
pub(super) const COMMAND_TIMEOUT_MS: &str = "2100000";

/// What a back end needs to start a turn.
pub(super) struct Context<'a> {
    pub host: &'a Host,
    pub agent: &'a Agent,
    pub turn: &'a Turn<'a>,
    pub step: &'a Step,
    pub confined: Option<&'a Confined>,
    /// The secret variables that the agent's commands get.
    pub passed: &'a [String],
    /// Those of this role.
    pub tools: &'a Tools,
    pub resumed: Option<&'a Resumed>,
    /// The further compartments, which must outlast the turn.
    pub kept: RefCell<Vec<(Option<Compartment>, Step)>>,
}

impl<'a> Context<'a> {
    /// `users` as the agent's commands are to have it.
    pub fn command_environment(&self, users: &Environment) -> Environment {
        let compartment = self.confined.map(|confined| &confined.compartment);
        let mut env = self.host.step_environment(users, self.passed, self.step, compartment);
        self.name_the_turn(&mut env);
        self.host.activation.apply(env, self.turn.cwd, &self.step.temp)
    }

    pub fn name_the_turn(&self, env: &mut Environment) {
        env.set("TMPDIR", &self.step.temp);
        env.extend([("SHIPWHEEL_ROLE", self.turn.role.name()), ("SHIPWHEEL_ITEM", self.turn.item)]);
        env.set("SHIPWHEEL_ROUND", self.turn.round.to_string());
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.confined.map(|confined| confined.compartment.confinement.clone())
    }

    pub fn relay(&self) -> io::Result<Relay<'a>> {
        let explainer = self.confined.map(|confined| confined.explainer.clone());
        Relay::new(&self.host.exe, self.step, self.turn.cwd, explainer)
    }

    /// A sandbox beside that of the commands. Returns it, `env` as it is to be there, and its temporary folder.
    pub fn compartment(
        &self,
        needs: &Needs,
        network: Option<&Network>,
        mut env: Environment,
    ) -> io::Result<(Option<Confinement>, Environment, PathBuf)> {
        let step = self.host.scratch.step()?;
        let compartment = self.host.sandbox.as_ref().map(|it| it.compartment(&step, needs, network)).transpose()?;
        env.set("TMPDIR", &step.temp);
        let env = compartment.as_ref().map(|compartment| compartment.environment(&env)).unwrap_or(env);
        let made = (compartment.as_ref().map(|compartment| compartment.confinement.clone()), env, step.temp.clone());
        self.kept.borrow_mut().push((compartment, step));
        Ok(made)
    }
}

pub(super) struct Invocation {
    pub args: Vec<String>,
    pub env: Environment,
    pub input: String,
    pub confinement: Option<Confinement>,
    pub servers: Vec<Server>,
    pub stream: Box<dyn Stream>,
}

/// Reads a program's standard output.
pub(super) trait Stream {
    /// Takes one line, which is `Null` if it is not JSON. `None` for what the program is not known to print.
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>>;

    /// Takes whole lines of standard error.
    fn read_log(&mut self, _lines: &str) {}

    /// Reads what the program tells only to its files.
    fn catch_up(&mut self) {}

    /// Whether the agent waits for a command of its own.
    fn is_waiting(&self) -> bool {
        false
    }

    /// The outcome, when it is certain before the program ends.
    fn foregone(&self) -> Option<Outcome> {
        None
    }

    fn usage(&self) -> Usage;

    /// Whether the program stops by itself when the budget is spent.
    fn keeps_to_the_budget(&self) -> bool {
        false
    }

    /// The conversation that the program keeps on disk, by its id and with its files.
    fn conversation(&self) -> Option<(&str, Vec<PathBuf>)> {
        None
    }

    fn obstacles(&self) -> Vec<String> {
        Vec::new()
    }

    /// What the output amounts to, or else the class of an end that it does not explain.
    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass>;
}

pub(super) fn failed(class: FailureClass, message: impl Into<String>) -> Outcome {
    Outcome::Failed(Failure::new(class, message))
}

/// The end of a turn whose program is about to wait too long. The engine holds back the provider's other jobs too.
pub(super) fn told_to_wait(class: FailureClass, message: &str, delay_ms: u64) -> Option<Outcome> {
    const LONGEST_OWN_WAIT_MS: u64 = 10_000;
    let failure = Failure { retry_after_ms: Some(delay_ms), ..Failure::new(class, message) };
    (delay_ms > LONGEST_OWN_WAIT_MS).then_some(Outcome::Failed(failure))
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Follows a file of JSON lines that a program appends to.
#[derive(Default)]
pub(super) struct Log {
    pub path: Option<PathBuf>,
    offset: u64,
}

impl Log {
    /// The whole lines since the last call.
    pub fn news(&mut self) -> Vec<Value> {
        let mut bytes = Vec::new();
        let read = |path| -> io::Result<usize> {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(self.offset))?;
            file.read_to_end(&mut bytes)
        };
        // What cannot be read now is read the next time.
        let _ = self.path.as_ref().map(read);
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        self.offset += bytes.len() as u64;
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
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
