//! The answers that a script can give.

use std::path::Path;

use serde_json::{Value, json};

/// What the model does with one request.
#[derive(Clone, Debug)]
pub enum Step {
    Text(String),
    /// Each tool's name and input. For Codex, a string is the input of a free-form tool.
    Tools(Vec<(String, Value)>),
    /// The structured answer, in the way that the asking agent expects it.
    Verdict(Value),
    Error {
        status: u16,
        error: Value,
        headers: Vec<(String, String)>,
    },
    /// Closes the connection without a word.
    Drop,
}

impl Step {
    pub fn text(text: impl Into<String>) -> Step {
        Step::Text(text.into())
    }

    pub fn tool(name: &str, input: Value) -> Step {
        Step::Tools(vec![(name.into(), input)])
    }

    pub fn verdict(verdict: Value) -> Step {
        Step::Verdict(verdict)
    }

    /// Claude Code's shell tool.
    pub fn bash(command: &str) -> Step {
        Step::tool("Bash", json!({"command": command}))
    }

    /// Claude Code's tool for writing a file. A relative path starts in the agent's working directory.
    pub fn write(path: impl AsRef<Path>, content: &str) -> Step {
        Step::tool("Write", json!({"file_path": path.as_ref(), "content": content}))
    }

    /// Codex's shell tool.
    pub fn codex_shell(command: &str) -> Step {
        Step::tool("exec_command", json!({"cmd": command, "login": false, "yield_time_ms": 30_000}))
    }

    /// An HTTP error, where `kind` is the API's name for it, such as `rate_limit_error`.
    pub fn error(status: u16, kind: &str, message: &str) -> Step {
        Step::Error { status, error: json!({"type": kind, "message": message}), headers: Vec::new() }
    }

    /// A Claude subscription's limit, which resets at a Unix time.
    pub fn subscription_limit(resets_at: u64) -> Step {
        Step::error(429, "rate_limit_error", "Rate limited")
            .header("anthropic-ratelimit-unified-status", "rejected")
            .header("anthropic-ratelimit-unified-representative-claim", "five_hour")
            .header("anthropic-ratelimit-unified-reset", resets_at)
    }

    /// Adds a header to an error.
    pub fn header(mut self, name: &str, value: impl ToString) -> Step {
        let Step::Error { headers, .. } = &mut self else { panic!("only an error takes headers") };
        headers.push((name.into(), value.to_string()));
        self
    }
}
