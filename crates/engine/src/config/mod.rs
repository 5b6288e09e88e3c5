//! Settings: the user's `config.toml`, overlaid key by key by the project's.

mod error;
mod file;
mod roles;
mod settings;
mod shared;
#[cfg(test)]
mod tests;
mod trust;
mod values;

pub use error::{ConfigError, PROJECT_FILE};
pub use file::{load, load_users};
pub use roles::{FALLBACK, Roles, agent_spec};
pub use settings::*;
pub use shared::Shared;
pub use trust::Widening;
