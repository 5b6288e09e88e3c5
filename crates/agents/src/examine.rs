//! Asks an agent's own program which version it is and whether it is logged in. No model is called.

use std::path::Path;
use std::time::Duration;

use shipwheel_core::text::{head, one_line};

use crate::{Agent, Backend, Cancel, End, Host, HostError, Job, JobKind, Ran};

const TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    Present,
    /// With the command that logs in.
    Missing(&'static str),
    /// The program would not say, or may be set up to need none.
    Unknown,
    /// A provider has its token, and a command back end is on its own.
    NotNeeded,
}

pub struct Examination {
    /// `None` for a command back end, which has no agreed way to be asked. An error is what the program said instead.
    pub version: Option<Result<String, String>>,
    pub login: Login,
}

impl Host {
    pub fn examine(&self, agent: &Agent) -> Examination {
        let login = match &agent.backend {
            Backend::Command { .. } => return Examination { version: None, login: Login::NotNeeded },
            Backend::Claude { provider: Some(_) } => Login::NotNeeded,
            // A release without this command would take its words for a prompt. It refuses the unknown flag instead.
            Backend::Claude { provider: None } => match self.query(agent, &["auth", "status", "--json"]) {
                Ok(Ran { end: End::Success, .. }) => Login::Present,
                Ok(ran) if ran.output.contains("\"loggedIn\"") => Login::Missing("claude auth login"),
                _ => Login::Unknown,
            },
            // `codex exec` takes this key, though `codex login status` does not count it.
            Backend::Codex if self.env.get("CODEX_API_KEY").is_some() => Login::Present,
            Backend::Codex => match self.query(agent, &["login", "status"]) {
                Ok(Ran { end: End::Success, .. }) => Login::Present,
                Ok(ran) if ran.output.contains("Not logged in") && !self.codex_has_own_provider() => {
                    Login::Missing("codex login")
                }
                _ => Login::Unknown,
            },
        };
        let version = self.query(agent, &["--version"]).and_then(|ran| {
            let said = last_line(&ran.output);
            if ran.end == End::Success { Ok(said) } else { Err(said) }
        });
        Examination { version: Some(version), login }
    }

    /// Codex confines its commands itself. Where it cannot, as on stock Ubuntu 24.04, each of them would fail.
    pub fn probe_agent(&self, agent: &Agent) -> Result<(), HostError> {
        if !matches!(agent.backend, Backend::Codex) || self.sandbox.is_none() || self.codex_confines.get().is_some() {
            return Ok(());
        }
        let said = match self.query(agent, &["sandbox", "--config=sandbox_mode=\"read-only\"", "--", "true"]) {
            Ok(Ran { end: End::Success, .. }) => {
                self.codex_confines.get_or_init(|| ());
                return Ok(());
            }
            Ok(ran) => ran.output,
            Err(said) => said,
        };
        Err(HostError::AgentSandbox { agent: agent.provider_key(), said: last_line(&said) })
    }

    fn query(&self, agent: &Agent, args: &[&str]) -> Result<Ran, String> {
        let program = agent.program(&self.env).map_err(|error| error.to_string())?;
        let argv: Vec<_> = [&*program.to_string_lossy()].iter().chain(args).map(|word| (*word).to_owned()).collect();
        // A login may be a key in the environment, which a turn would be given too.
        let mut env: Vec<_> = self.env.secrets().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        env.push(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into()));
        let cancel = &Cancel::default();
        let job = Job {
            kind: JobKind::Own,
            argv: &argv,
            cwd: Path::new("/"),
            readable: &[],
            env: &env,
            recording: None,
            timeout: TIMEOUT,
            cancel,
        };
        self.run_unconfined(&job).map_err(|error| error.to_string())
    }

    fn codex_has_own_provider(&self) -> bool {
        std::fs::read_to_string(self.env.codex_dir().join("config.toml"))
            .is_ok_and(|settings| settings.contains("model_provider"))
    }
}

fn last_line(output: &str) -> String {
    one_line(head(output.trim().lines().last().unwrap_or_default(), ANSWER_BYTES))
}
