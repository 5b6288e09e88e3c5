//! What a worker is started with.

use std::path::PathBuf;

use serde_json::Value;
use shipwheel_agents::{Cancel, Environment};
use shipwheel_engine::project::Project;

pub struct Settings {
    pub address: String,
    /// How many turns it takes at once. By default, `jobs` in its config.
    pub jobs: Option<usize>,
    /// Where it was started.
    pub folder: PathBuf,
    pub env: Environment,
    /// Shipwheel's own binary.
    pub exe: PathBuf,
    pub stop: Cancel,
    pub say: fn(&str),
    /// What `doctor` finds of a project's agents, tools and sandbox, with or without a real turn.
    pub examine: fn(&Project, bool, &Cancel) -> Value,
}
