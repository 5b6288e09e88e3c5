//! What the supervisor is told to enforce.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::Child;

use serde::{Deserialize, Serialize};

use super::policy::Policy;

/// The means of confinement that a Linux system has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layers {
    /// Landlock's ABI version, or 0 without it.
    pub landlock: u32,
    /// A step can have its own network and its own view of the files.
    pub namespaces: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub layers: Layers,
    /// `None` for Codex, whose own sandbox does not start inside ours. It still gets the step's network.
    pub policy: Option<Policy>,
    /// For an agent's own program, which must reach its model. It stays out of the step's network.
    pub has_open_network: bool,
    /// Folders in which it follows no link, where it has a view of its own.
    pub without_links: Vec<PathBuf>,
    /// Where the engine listens, for the step's proxy and for the ports that it forwards.
    pub listeners: Vec<SocketAddr>,
    /// A folder of ours that no step can reach.
    pub staging: PathBuf,
    /// Another, for what is the same for every step.
    pub shared_staging: PathBuf,
    /// Lines to add to the step's `/etc/hosts`.
    pub names: String,
}

/// What entering a confinement leaves to the supervisor.
#[derive(Default)]
pub(crate) struct Entered {
    /// The sockets on which the engine is to listen inside the step's network.
    pub listeners: Vec<TcpListener>,
    /// The first process of each of the step's PID namespaces. All others there end with it.
    pub inits: Vec<Child>,
}
