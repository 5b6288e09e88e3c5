//! Who plays a role, what they are asked, and what comes back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shipwheel_core::events::Refusal;
use shipwheel_core::failure::Failure;
use shipwheel_core::role::Role;
use shipwheel_core::usage::Usage;

use crate::{Cancel, Environment, Provider};

#[derive(Clone, Debug)]
pub struct Agent {
    /// As configured, such as `claude:opus`.
    pub name: String,
    pub backend: Backend,
    pub model: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Backend {
    Claude {
        provider: Option<Provider>,
    },
    Codex,
    Command {
        /// A relative program is already resolved against the checkout.
        argv: Vec<String>,
        /// The secret variables that it may have.
        env: Vec<String>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("`{program}` is not on PATH; install it with `npm install -g {package}`, or name another agent in [roles]")]
    NotInstalled { program: &'static str, package: &'static str },
    #[error("agent `{agent}` runs `{program}`, which is missing or not executable; correct its `command`")]
    NoProgram { agent: String, program: String },
    #[error("provider `{name}` has no model; set TPR_MODEL in {path}, or write `{name}:MODEL`")]
    NoModel { name: String, path: PathBuf },
}

impl Agent {
    /// Agents with the same key share a rate limit.
    pub fn provider_key(&self) -> String {
        match &self.backend {
            Backend::Claude { provider: Some(provider) } => provider.name.clone(),
            Backend::Claude { provider: None } => "claude".into(),
            Backend::Codex => "codex".into(),
            Backend::Command { .. } => self.name.split(':').next().unwrap_or_default().into(),
        }
    }

    /// Finds what would stop every turn, without starting a process. A [`Provider`] always has a token.
    pub fn preflight(&self, env: &Environment) -> Result<(), AgentError> {
        self.program(env).map(drop)
    }

    pub(crate) fn program(&self, env: &Environment) -> Result<PathBuf, AgentError> {
        let installed =
            |program, package| env.find_program(program).ok_or(AgentError::NotInstalled { program, package });
        match &self.backend {
            Backend::Claude { provider: Some(provider) } if self.model.is_none() && provider.model.is_none() => {
                Err(AgentError::NoModel { name: provider.name.clone(), path: provider.path.clone() })
            }
            Backend::Claude { .. } => installed("claude", "@anthropic-ai/claude-code"),
            Backend::Codex => installed("codex", "@openai/codex"),
            Backend::Command { argv, .. } => {
                let program = argv.first().cloned().unwrap_or_default();
                env.find_program(&program).ok_or_else(|| AgentError::NoProgram { agent: self.name.clone(), program })
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub role: Role,
    pub item: &'a str,
    pub round: u32,
    pub cwd: &'a Path,
    /// What stays the same from round to round: the role, the project's context and the design.
    pub system: &'a str,
    pub prompt: &'a str,
    pub schema: &'a Value,
    /// `findings`, `closed`, `criteria`, `predictions` and `attachments`, for the command back end. A missing one is empty.
    pub lists: &'a Map<String, Value>,
    /// Directories beyond `cwd` that file tools may read.
    pub readable: &'a [PathBuf],
    /// The file to which the agent's output is appended, redacted and capped.
    pub transcript: &'a Path,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub budget_usd: Option<f64>,
    pub cancel: &'a Cancel,
    /// Gets one redacted line for each tool call, such as `Edit src/a.rs`.
    pub on_activity: &'a (dyn Fn(&str) + Sync),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub usage: Usage,
    pub took_ms: u64,
    /// The hosts that its commands asked for in vain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Redacted, and not yet checked against the schema.
    Answer(Value),
    Failed(Failure),
    OverBudget,
    Cancelled,
}
