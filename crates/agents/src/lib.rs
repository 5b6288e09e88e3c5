//! Runs one role once, or one check: supervised, confined and redacted.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod activation;
mod agent;
mod backend;
pub mod brief;
mod cancel;
mod claude_settings;
mod dotenv;
mod environment;
mod examine;
mod helper;
mod hooks;
mod host;
mod job;
mod network;
pub mod pictures;
mod process;
mod provider;
mod recording;
mod redact;
mod sandbox;
mod scratch;
mod shell;
mod survey;
pub mod transcript;

pub use activation::{Activation, PYTHON_ENVIRONMENT, is_in_virtual_environment};
pub use agent::{Agent, AgentError, BUILT_IN, Backend, BuiltIn, Outcome, Progress, Reply, Turn};
pub use backend::GUARDED_PATHS;
pub use cancel::Cancel;
pub use environment::{Environment, GIT_LOCATION_VARIABLES, is_secret, without_logins};
pub use examine::Login;
pub use helper::helper_main;
pub use host::{Host, HostError, HostSettings};
pub use job::{End, Job, JobKind, Ran, Recording};
pub use network::hosts::HostPattern;
pub use network::random_key;
pub use network::sockets::is_from_a_step;
pub use process::table::end_tree;
pub use provider::{Provider, ProviderError};
pub use redact::Redactor;
pub use sandbox::advice::{lines_allowing, lists_allowing};
pub use sandbox::confinement::Layers;
pub use sandbox::remove_caches;
pub use sandbox::settings::{AgentGrants, PYTHON_STORE, SandboxSettings};
pub use sandbox::tool_settings::git_config_entry;
pub use scratch::discard;
