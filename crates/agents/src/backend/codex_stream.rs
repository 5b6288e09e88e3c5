//! What the events of `codex exec --json` mean. Its errors are text only, but the text is Codex's and not a model's.

use std::collections::BTreeSet;

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use serde_json::Value;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::usage::Usage;

use super::protocol::{Stream, answer_in, events, weighted_tokens};
use super::strict;
use crate::Outcome;
use crate::process::supervisor::Exit;

/// The first class with a phrase in the message is its class.
const PHRASES: &[(FailureClass, &[&str])] = &[
    (FailureClass::UsageLimit, &["usage limit"]),
    (
        FailureClass::AuthFailure,
        &["status 401", "status 402", "status 403", "quota", "log in", "sign in", "missing environment variable"],
    ),
    (FailureClass::RateLimit, &["status: 429", "status 429", "rate limit"]),
    (
        FailureClass::NetworkError,
        &[
            "status: 5",
            "status 5",
            "high demand",
            "at capacity",
            "disconnected",
            "connection",
            "network",
            "sending request",
            "timed out",
        ],
    ),
];

#[derive(Default)]
pub(super) struct CodexStream {
    message: String,
    completed: bool,
    error: Option<String>,
    running_commands: BTreeSet<String>,
    tokens: u64,
}

impl CodexStream {
    fn item(&mut self, item: &Value, started: bool, calls: &mut Vec<String>) {
        match item["type"].as_str().unwrap_or_default() {
            "agent_message" => self.message = text(&item["text"]).to_owned(),
            "command_execution" if started => {
                self.running_commands.insert(item["id"].to_string());
                let words = shlex::split(text(&item["command"])).filter(|words| words.len() == 3);
                calls.push(format!("Bash {}", words.as_ref().map_or(text(&item["command"]), |words| &words[2])));
            }
            "command_execution" => drop(self.running_commands.remove(&item["id"].to_string())),
            "file_change" if started => {
                let changes = item["changes"].as_array().into_iter().flatten();
                calls.extend(changes.map(|change| format!("Edit {}", text(&change["path"]))));
            }
            _ => {}
        }
    }
}

impl Stream for CodexStream {
    fn read(&mut self, lines: &str) -> Vec<String> {
        let mut calls = Vec::new();
        for event in events(lines) {
            match text(&event["type"]) {
                kind @ ("item.started" | "item.completed") => {
                    self.item(&event["item"], kind == "item.started", &mut calls);
                }
                "turn.failed" => self.error = Some(text(&event["error"]["message"]).to_owned()),
                "turn.completed" => {
                    let count = |name: &str| event["usage"][name].as_u64().unwrap_or_default();
                    let cached = count("cached_input_tokens");
                    let fresh = count("input_tokens").saturating_sub(cached).saturating_add(count("output_tokens"));
                    (self.completed, self.tokens) = (true, weighted_tokens(fresh, cached));
                    self.running_commands.clear();
                }
                _ => {}
            }
        }
        calls
    }

    fn is_waiting(&self) -> bool {
        !self.running_commands.is_empty()
    }

    fn usage(&self) -> Usage {
        Usage { cost_usd: 0.0, unpriced_tokens: self.tokens }
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        match (&self.error, exit) {
            (Some(message), _) => Ok(Outcome::Failed(failure(message, &ZonedDateTime::now()))),
            (None, Exit::Code(0)) if self.completed => Ok(match answer_in(&self.message) {
                Outcome::Answer(answer) => Outcome::Answer(strict::without_nulls(answer)),
                other => other,
            }),
            (None, exit) => Err(super::protocol::unexplained(exit)),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn failure(message: &str, now: &ZonedDateTime) -> Failure {
    let lower = message.to_lowercase();
    let known = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
    let class = known.map_or(FailureClass::Unknown, |(class, _)| *class);
    Failure { class, message: message.to_owned(), retry_after_ms: until_reset(message, now) }
}

/// Codex gives the reset in local time and whole minutes: `9:07 AM` today, or else `Jan 3rd, 2027 9:07 AM`.
fn until_reset(message: &str, now: &ZonedDateTime) -> Option<u64> {
    let when = message.split_once("again at ")?.1.trim_end_matches('.');
    let when = ["st,", "nd,", "rd,", "th,"].iter().fold(when.to_owned(), |when, ordinal| when.replace(ordinal, ","));
    let today = Time::strptime("%I:%M %p", &when).map(|time| now.date().to_datetime(time));
    let reset = today.or_else(|_| DateTime::strptime("%b %d, %Y %I:%M %p", &when)).ok()?;
    let wait = now.duration_until(&reset.to_zoned_datetime(now.time_zone().clone()).ok()?);
    u64::try_from(wait.as_millis() + 60_000).ok()
}
