//! Who plays a role, what they are asked, and what comes back.

use std::mem::discriminant;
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
    OpenCode,
    Gemini,
    Command {
        /// A relative program is already resolved against the checkout.
        argv: Vec<String>,
        /// The secret variables that it may have.
        env: Vec<String>,
    },
}

/// An agent that needs no configuration.
pub struct BuiltIn {
    /// Also the name of its program.
    pub name: &'static str,
    pub backend: Backend,
    pub(crate) package: &'static str,
    /// The oldest release that has been seen to keep to the sandbox and the budget, and to ship an item.
    pub(crate) lowest_version: [u32; 3],
}

/// In order of preference, for a config that names no agent.
pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "claude",
        backend: Backend::Claude { provider: None },
        package: "@anthropic-ai/claude-code",
        lowest_version: [2, 1, 287],
    },
    BuiltIn { name: "codex", backend: Backend::Codex, package: "@openai/codex", lowest_version: [0, 155, 0] },
    BuiltIn { name: "opencode", backend: Backend::OpenCode, package: "opencode-ai", lowest_version: [1, 19, 5] },
    BuiltIn { name: "gemini", backend: Backend::Gemini, package: "@google/gemini-cli", lowest_version: [0, 72, 0] },
];

impl BuiltIn {
    pub fn named(name: &str) -> Option<&'static BuiltIn> {
        BUILT_IN.iter().find(|known| known.name == name)
    }

    pub fn agent(&self) -> Agent {
        Agent { name: self.name.into(), backend: self.backend.clone(), model: None }
    }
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
        match (&self.backend, self.built_in()) {
            (Backend::Claude { provider: Some(provider) }, _) => provider.name.clone(),
            (_, Some(built_in)) => built_in.name.into(),
            (_, None) => self.name.split(':').next().unwrap_or_default().into(),
        }
    }

    /// The program that it runs, unless that is the user's own.
    pub(crate) fn built_in(&self) -> Option<&'static BuiltIn> {
        BUILT_IN.iter().find(|known| discriminant(&known.backend) == discriminant(&self.backend))
    }

    /// The model that it asks for in `role`. With none, its program chooses.
    pub fn model_for(&self, role: Role) -> Option<&str> {
        self.model.as_deref().or(match (&self.backend, role) {
            (Backend::Claude { provider: Some(provider) }, _) => provider.model.as_deref(),
            (Backend::Claude { provider: None }, Role::Dev | Role::Qa) => Some("sonnet"),
            (Backend::Claude { provider: None }, Role::Predict | Role::Review) => Some("opus"),
            _ => None,
        })
    }

    /// Finds what would stop every turn, without starting a process. A [`Provider`] always has a token.
    pub fn preflight(&self, env: &Environment) -> Result<(), AgentError> {
        self.program(env).map(drop)
    }

    pub(crate) fn program(&self, env: &Environment) -> Result<PathBuf, AgentError> {
        let program = match &self.backend {
            Backend::Claude { provider: Some(provider) } if self.model.is_none() && provider.model.is_none() => {
                return Err(AgentError::NoModel { name: provider.name.clone(), path: provider.path.clone() });
            }
            Backend::Command { argv, .. } => argv.first().map(String::as_str),
            _ => self.built_in().map(|built_in| built_in.name),
        };
        let program = program.unwrap_or_default();
        env.find_program(program).ok_or_else(|| match self.built_in() {
            Some(built_in) => AgentError::NotInstalled { program: built_in.name, package: built_in.package },
            None => AgentError::NoProgram { agent: self.name.clone(), program: program.into() },
        })
    }
}

#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub role: Role,
    /// Usually [`Agent::model_for`] the role.
    pub model: Option<&'a str>,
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
    /// The file to which the turn's entries are appended, redacted and capped.
    pub transcript: &'a Path,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub budget_usd: Option<f64>,
    pub cancel: &'a Cancel,
    /// Gets one redacted line for each tool call, such as `Edit src/a.rs`.
    pub on_activity: &'a (dyn Fn(&str) + Sync),
    /// Is told what the turn has cost after each request, in case there is never a reply.
    pub on_progress: &'a dyn Fn(Usage),
    pub resumption: Resumption<'a>,
}

/// How a turn that was cut short is known again, so that its conversation can go on.
#[derive(Clone, Copy, Default)]
pub struct Resumption<'a> {
    /// One conversation at most is kept under each name.
    pub name: &'a str,
    /// The same for each attempt at a turn that is killed.
    pub attempt: &'a str,
    /// What a killed attempt left in its worktree is gone.
    pub is_fresh: bool,
    /// The same for the turn that takes over from one that is stopped. `None` if that one's work is thrown away.
    pub task: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub usage: Usage,
    pub took_ms: u64,
    /// The hosts that its commands asked for in vain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
    /// What its own program would not do for it, each as a phrase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<String>,
}

impl Reply {
    pub fn new(outcome: Outcome, usage: Usage) -> Reply {
        Reply { outcome, usage, took_ms: 0, refused: Vec::new(), obstacles: Vec::new() }
    }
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

impl Outcome {
    /// Whether the turn was ended by something that is not its own doing, such as a signal or an outage.
    pub fn is_cut_short(&self) -> bool {
        match self {
            Outcome::Answer(_) => false,
            Outcome::Failed(failure) => failure.class.retries().is_none(),
            Outcome::OverBudget | Outcome::Cancelled => true,
        }
    }
}
