//! Runs one role once, or one check: supervised, confined and redacted.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod backend;
pub mod brief;
mod cancel;
mod dotenv;
mod environment;
mod examine;
mod helper;
mod host;
mod process;
mod provider;
mod redact;
mod sandbox;
mod scratch;

pub use agent::{Agent, AgentError, Backend, Outcome, Reply, Turn};
pub use cancel::Cancel;
pub use environment::{Environment, GIT_LOCATION_VARIABLES, is_secret};
pub use examine::{Examination, Login};
pub use helper::helper_main;
pub use host::{End, Host, HostError, HostSettings, Job, Ran};
pub use provider::{Provider, ProviderError};
pub use redact::Redactor;
pub use sandbox::SandboxSettings;
