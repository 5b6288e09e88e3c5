//! The connection to the Temporal server, and the names by which coordinators and workers find each other there.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::time::Duration;

use shipwheel_agents::Environment;
use shipwheel_core::text::one_line;
use shipwheel_engine::exec::Capacity;
use shipwheel_engine::{Error, Result};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::{LoadClientConfigProfileOptions, load_client_config_profile};
use tokio::runtime::{Builder, Runtime};

/// It is in the name of each queue of jobs, so that no worker gets one that another version wrote.
pub const VERSION: &str = concat!("shipwheel-", env!("CARGO_PKG_VERSION"));
/// Workers of every version poll this queue, and nothing is put on it. Its pollers are the list of workers.
pub const ROSTER: &str = "shipwheel-workers";
/// For one call that is no long poll.
const DEADLINE: Duration = Duration::from_secs(8);

#[derive(Clone, PartialEq, Eq)]
pub enum Queue {
    Turns,
    Checks,
    /// One worker's own.
    Of(String),
}

impl Queue {
    pub fn name(&self) -> String {
        match self {
            Self::Turns => format!("{VERSION}-turns"),
            Self::Checks => format!("{VERSION}-checks"),
            Self::Of(worker) => format!("{VERSION}-worker-{worker}"),
        }
    }
}

/// What a worker says of itself whenever it polls.
#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub version: String,
    pub capacity: Capacity,
}

impl Identity {
    pub fn text(&self) -> String {
        format!("{} {} {} {}", self.name, self.version, self.capacity.jobs, self.capacity.check_jobs)
    }

    /// A later version may add words.
    pub fn parse(text: &str) -> Option<Self> {
        let text = one_line(text);
        let [name, version, jobs, check_jobs, ..] = text.split(' ').collect::<Vec<_>>()[..] else { return None };
        let capacity =
            Capacity { jobs: jobs.parse::<u16>().ok()?.into(), check_jobs: check_jobs.parse::<u16>().ok()?.into() };
        Some(Self { name: name.into(), version: version.into(), capacity })
    }
}

pub struct Server {
    pub client: Client,
    pub runtime: Runtime,
    address: String,
}

impl Server {
    /// TLS, the API key and the namespace come from Temporal's own variables and profile file.
    pub fn connect(address: &str, env: &Environment, identity: String) -> Result<Self> {
        let variables = env.iter().filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())));
        let variables: HashMap<String, String> = variables.collect();
        let misconfigured = |cause| {
            let problem = format!("cannot use the settings for Temporal: {}", explained(&cause));
            Error::refused(problem, "correct the address, the TEMPORAL_ variables or Temporal's profile file")
        };
        let mut profile = load_client_config_profile(LoadClientConfigProfileOptions::default(), Some(&variables))
            .map_err(misconfigured)?;
        profile.address = Some(address.into());
        let namespace = profile.namespace.clone().unwrap_or_else(|| "default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(misconfigured)?;
        options.identity = identity;

        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().map_err(Error::NoThread)?;
        let connection = runtime.block_on(in_time(address, Connection::connect(options)));
        let connection = connection.and_then(|made| made.map_err(|cause| unreachable(address, &cause)));
        let hint = "see that the server is up and that the address is HOST:PORT, such as 10.0.0.5:7233. TLS and the \
                    key come from Temporal's own variables, such as TEMPORAL_API_KEY";
        let connection = connection.map_err(|error| Error::refused(error, hint))?;
        let client = Client::new(connection, ClientOptions::new(namespace).build());
        Ok(Self { client: client.map_err(|cause| unreachable(address, &cause))?, runtime, address: address.into() })
    }

    /// The outer error is for a call that got no answer.
    pub async fn ask<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        in_time(&self.address, call).await
    }

    pub fn failed(&self, cause: &dyn StdError) -> Error {
        unreachable(&self.address, cause)
    }
}

async fn in_time<T>(address: &str, call: impl Future<Output = T>) -> Result<T> {
    let silent = |_| Error::NoWorkers(format!("the Temporal server at {address} does not answer"));
    tokio::time::timeout(DEADLINE, call).await.map_err(silent)
}

fn unreachable(address: &str, cause: &dyn StdError) -> Error {
    Error::NoWorkers(format!("cannot use the Temporal server at {address}: {}", explained(cause)))
}

/// The innermost cause is the one that says something, such as that a certificate is not known.
fn explained(error: &dyn StdError) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    one_line(&causes.last().map_or_else(|| error.to_string(), ToString::to_string))
}
