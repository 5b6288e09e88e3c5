//! Follows an agent's output while it runs, and makes its reply.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;
use shipwheel_core::failure::FailureClass;
use shipwheel_core::text;
use shipwheel_core::usage::Usage;

use super::protocol::{Context, Stream, failed};
use crate::process::lines::{Lines, Tail};
use crate::process::supervisor::Exit;
use crate::process::{Finished, MAX_OUTPUT_MB, Stop, Watcher};
use crate::sandbox::advice::advice;
use crate::transcript::entry::Entry;
use crate::transcript::writer::Transcript;
use crate::{Outcome, Reply};

pub(super) const MESSAGE_BYTES: usize = 2000;
const PHRASE_BYTES: usize = 200;
const MAX_OBSTACLES: usize = 5;

/// Takes a conversation's id and files, and whether any request has been paid for.
type NoteConversation<'a> = dyn FnMut(&str, Vec<PathBuf>, bool) + 'a;

pub(super) struct Listener<'a> {
    context: &'a Context<'a>,
    stream: Box<dyn Stream>,
    note_conversation: &'a mut NoteConversation<'a>,
    transcript: Transcript<'a>,
    stdout: Lines,
    stderr: Lines,
    complaints: Tail,
    /// As the caller was last told.
    usage: Usage,
    /// The model has begun more work since the budget ran out.
    is_over_budget: bool,
}

impl<'a> Listener<'a> {
    pub fn new(
        context: &'a Context<'a>,
        stream: Box<dyn Stream>,
        note_conversation: &'a mut NoteConversation<'a>,
    ) -> io::Result<Self> {
        Ok(Listener {
            transcript: Transcript::open(context.turn.transcript, context.host.redactor())?,
            stdout: Lines::default(),
            stderr: Lines::default(),
            complaints: Tail::default(),
            usage: Usage::default(),
            is_over_budget: false,
            context,
            stream,
            note_conversation,
        })
    }

    pub fn reply(mut self, finished: &Finished) -> Reply {
        let rest = self.stdout.rest();
        self.hear(&rest);
        self.transcript.append_printed(&self.stderr.rest());

        let Context { host, confined, .. } = self.context;
        let mut refused = confined.map(|confined| confined.explainer.refused_hosts()).unwrap_or_default();
        // A host's name can carry a secret.
        refused.retain(|refusal| host.redactor().found_in(&refusal.subject).is_empty());
        let mut obstacles: Vec<_> = self.stream.obstacles().iter().map(|obstacle| self.phrase(obstacle)).collect();
        obstacles.dedup();
        obstacles.truncate(MAX_OBSTACLES);
        Reply { refused, obstacles, ..Reply::new(self.outcome(finished.stop, &finished.exit), self.stream.usage()) }
    }

    fn hear(&mut self, lines: &str) {
        let mut has_called = false;
        if lines.contains('{') {
            lines.lines().for_each(|line| has_called |= self.hear_line(line));
        } else {
            // A flood of plain lines is taken whole.
            self.hear_line(lines);
        }
        let usage = self.take_stock();
        // An answer has been paid for, so it stands.
        let is_spent = self.context.turn.budget_usd.is_some_and(|budget| usage.charged_usd() > budget);
        self.is_over_budget |= has_called && is_spent && !self.stream.keeps_to_the_budget();
    }

    /// Passes on all that would be lost in a kill, and returns what the turn has cost so far.
    fn take_stock(&mut self) -> Usage {
        self.stream.catch_up();
        let usage = self.stream.usage();
        if let Some((id, files)) = self.stream.conversation() {
            (self.note_conversation)(id, files, usage != Usage::default());
        }
        // A program of the user's tells its cost only with its answer, when the reply follows at once.
        if usage != self.usage && self.context.agent.built_in().is_some() {
            self.usage = usage;
            (self.context.turn.on_progress)(usage);
        }
        usage
    }

    /// Whether the line tells of a tool call.
    fn hear_line(&mut self, line: &str) -> bool {
        if line.trim().is_empty() {
            return false;
        }
        let Some(entries) = self.stream.read(&serde_json::from_str(line).unwrap_or(Value::Null)) else {
            self.transcript.append_printed(line);
            return false;
        };
        for entry in &entries {
            self.transcript.append(entry);
            if let Entry::Call { tool, subject, .. } = entry {
                (self.context.turn.on_activity)(&self.phrase(&format!("{tool} {subject}")));
            }
        }
        entries.iter().any(|entry| matches!(entry, Entry::Call { .. }))
    }

    /// One short redacted line, with paths as the user knows them.
    fn phrase(&self, words: &str) -> String {
        let Context { host, turn, .. } = self.context;
        let words = host.redactor().redact(words).replace(&format!("{}/", turn.cwd.display()), "");
        text::head(&text::one_line(&words), PHRASE_BYTES).to_owned()
    }

    fn foregone(&self) -> Option<Outcome> {
        self.stream.foregone().or(self.is_over_budget.then_some(Outcome::OverBudget))
    }

    fn outcome(&self, stop: Option<Stop>, exit: &Exit) -> Outcome {
        let Context { host, agent, turn, confined, .. } = self.context;
        let name = &agent.name;
        let timeout = |what: &str, limit, setting: &str| {
            let limit = SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX);
            failed(FailureClass::Timeout, format!("{name} {what} {limit:#} (`limits.{setting}`)"))
        };
        match (stop, self.foregone()) {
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
    // An agent may save a request's tokens after it has printed the command that it then waits for.
    const PULSE: Duration = Duration::from_secs(1);

    fn pulse(&mut self) {
        self.take_stock();
    }

    fn stdout(&mut self, bytes: &[u8]) {
        let lines = self.stdout.push(bytes);
        self.hear(&lines);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.complaints.push(bytes);
        let lines = self.stderr.push(bytes);
        self.stream.read_log(&lines);
        self.transcript.append_printed(&lines);
    }

    fn is_waiting(&self) -> bool {
        self.stream.is_waiting()
    }

    fn has_seen_enough(&self) -> bool {
        self.foregone().is_some()
    }
}
