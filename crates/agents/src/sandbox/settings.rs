//! What the user has opened.

use std::path::PathBuf;

use super::confinement::Layers;

/// In the repository's state folder. The engine keeps Python packages there, which every step may read.
pub const PYTHON_STORE: &str = "caches/python";

/// Every path is absolute.
#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    /// The repository's common git directory. Steps read its objects, and nothing else of it.
    pub git_dir: PathBuf,
    /// A folder of ours for this repository, for its caches and the hosts that it needs.
    pub state_dir: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Each is a [`HostPattern`](crate::HostPattern).
    pub hosts: Vec<String>,
    pub ports: Vec<u16>,
    /// Programs that the checks name by their path.
    pub programs: Vec<PathBuf>,
    /// Uses no more than this of what the system has, to see what another system would do.
    pub at_most: Option<Layers>,
}

/// What one agent gets beyond what every step does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentGrants {
    /// Secret variables.
    pub env: Vec<String>,
    pub hosts: Vec<String>,
    pub readable: Vec<PathBuf>,
}
