//! What Claude Code's `stream-json` events mean.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::usage::Usage;

use super::protocol::{Stream, answer_in, events, failed, weighted_tokens};
use crate::Outcome;
use crate::process::supervisor::Exit;

const LOG_IN: &str = "log in with `claude`, or check the key";
/// A longer wait for a rate limit is left to the engine, which holds back the provider's other jobs too.
const LONGEST_OWN_WAIT_MS: u64 = 10_000;

#[derive(Default)]
pub(super) struct ClaudeStream {
    unpriced: bool,
    budget_usd: Option<f64>,
    /// The last one counts.
    result: Option<Value>,
    /// Claude Code's own word for what failed in the last request.
    error: Option<String>,
    retry_delay_ms: Option<u64>,
    refused_logins: u32,
    /// Set while the subscription's limit rejects requests.
    limit: Option<Value>,
    running_commands: BTreeSet<String>,
    message_id: Value,
    /// Counted as they pass, for a turn that ends without a result.
    tokens: u64,
}

impl ClaudeStream {
    /// For an endpoint whose prices are unknown, so that tokens are counted against the budget.
    pub fn unpriced(budget_usd: Option<f64>) -> Self {
        ClaudeStream { unpriced: true, budget_usd, ..Self::default() }
    }

    fn assistant(&mut self, event: &Value, calls: &mut Vec<String>) {
        let message = &event["message"];
        self.error = event["error"].as_str().map(str::to_owned);
        if self.error.is_none() {
            (self.retry_delay_ms, self.refused_logins) = (None, 0);
        }
        // Each block of a message arrives as an event of its own, with the usage of the whole.
        if self.message_id != message["id"] {
            self.message_id = message["id"].clone();
            self.tokens = self.tokens.saturating_add(tokens(&message["usage"]));
        }
        for block in blocks(message, "tool_use") {
            let (name, input) = (block["name"].as_str().unwrap_or_default(), &block["input"]);
            if name == "Bash" {
                self.running_commands.insert(block["id"].to_string());
            }
            if name != "StructuredOutput" {
                let subject = ["file_path", "command", "pattern"].iter().find_map(|key| input[key].as_str());
                calls.push(format!("{name} {}", subject.unwrap_or_default()));
            }
        }
    }

    fn failure(&self, result: &Value) -> Failure {
        let errors = result["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let message = result["result"].as_str().into_iter().chain(errors).collect::<Vec<_>>().join("; ");
        let class = match (result["subtype"].as_str(), self.error.as_deref(), result["api_error_status"].as_u64()) {
            (Some("error_max_structured_output_retries"), ..) => FailureClass::BadVerdict,
            (Some("error_max_turns"), ..) => FailureClass::Timeout,
            (_, Some("authentication_failed" | "billing_error"), _) | (.., Some(401..=403)) => {
                FailureClass::AuthFailure
            }
            (_, Some("rate_limit"), _) | (.., Some(429)) if self.limit.is_some() => FailureClass::UsageLimit,
            (_, Some("rate_limit"), _) | (.., Some(429)) => FailureClass::RateLimit,
            (_, Some("server_error" | "overloaded"), _) | (.., Some(408 | 500..)) => FailureClass::NetworkError,
            // A request that got no status never reached the server.
            (_, Some("unknown"), None) => FailureClass::NetworkError,
            _ => FailureClass::Unknown,
        };
        let retry_after_ms = match class {
            FailureClass::UsageLimit => self.limit.as_ref().and_then(|limit| limit["resetsAt"].as_u64()).map(|reset| {
                reset.saturating_mul(1000).saturating_sub(Timestamp::now().as_millisecond().unsigned_abs())
            }),
            FailureClass::RateLimit => self.retry_delay_ms,
            _ => None,
        };
        Failure { class, message, retry_after_ms }
    }
}

impl Stream for ClaudeStream {
    fn read(&mut self, lines: &str) -> Vec<String> {
        let mut calls = Vec::new();
        for event in events(lines) {
            match event["type"].as_str().unwrap_or_default() {
                "assistant" => self.assistant(&event, &mut calls),
                "user" => blocks(&event["message"], "tool_result").for_each(|block| {
                    self.running_commands.remove(&block["tool_use_id"].to_string());
                }),
                "system" if event["subtype"] == "api_retry" => {
                    self.retry_delay_ms = event["retry_delay_ms"].as_u64().filter(|_| event["error"] == "rate_limit");
                    self.refused_logins += u32::from(event["error"] == "authentication_failed");
                }
                "rate_limit_event" => {
                    self.limit = Some(event["rate_limit_info"].clone()).filter(|limit| limit["status"] == "rejected");
                }
                "result" => {
                    self.running_commands.clear();
                    self.result = Some(event);
                }
                _ => {}
            }
        }
        calls
    }

    fn is_waiting(&self) -> bool {
        !self.running_commands.is_empty()
    }

    fn foregone(&self) -> Option<Outcome> {
        // One refusal may be an expired token, which Claude Code renews before it tries again.
        if self.refused_logins >= 2 {
            return Some(failed(FailureClass::AuthFailure, format!("the credentials were refused; {LOG_IN}")));
        }
        if self.limit.is_none() && self.retry_delay_ms > Some(LONGEST_OWN_WAIT_MS) {
            let failure = Failure::new(FailureClass::RateLimit, "the provider asked us to slow down");
            return Some(Outcome::Failed(Failure { retry_after_ms: self.retry_delay_ms, ..failure }));
        }
        // A turn that is over has been paid for, so its answer stands.
        let answered = self.result.as_ref().is_some_and(|result| result["is_error"] == false);
        let spent = self.budget_usd.is_some_and(|budget| self.usage().charged_usd() > budget);
        (spent && !answered).then_some(Outcome::OverBudget)
    }

    fn usage(&self) -> Usage {
        let result = self.result.as_ref().unwrap_or(&Value::Null);
        match result["total_cost_usd"].as_f64() {
            Some(cost_usd) if !self.unpriced => Usage { cost_usd, unpriced_tokens: 0 },
            _ => Usage { cost_usd: 0.0, unpriced_tokens: self.tokens.max(tokens(&result["usage"])) },
        }
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        let result = self.result.as_ref().ok_or(super::protocol::unexplained(exit))?;
        if result["subtype"] == "error_max_budget_usd" {
            return Ok(Outcome::OverBudget);
        }
        if result["is_error"] != false {
            return Ok(Outcome::Failed(self.failure(result)));
        }
        match &result["structured_output"] {
            _ if *exit != Exit::Code(0) => Err(FailureClass::BadVerdict),
            Value::Null => Ok(answer_in(result["result"].as_str().unwrap_or_default())),
            answer => Ok(Outcome::Answer(answer.clone())),
        }
    }
}

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    message["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn tokens(usage: &Value) -> u64 {
    let count = |name: &str| usage[name].as_u64().unwrap_or_default();
    let fresh = ["input_tokens", "cache_creation_input_tokens", "output_tokens"].map(count);
    weighted_tokens(fresh.into_iter().fold(0, u64::saturating_add), count("cache_read_input_tokens"))
}
