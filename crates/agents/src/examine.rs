//! Asks an agent's own program which version it is and whether it is logged in. No model is called.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use shipwheel_core::text::{head, one_line};

use crate::backend::{codex, gemini, opencode};
use crate::claude_settings::without_declined_key;
use crate::mutex::lock;
use crate::{Agent, Backend, Cancel, End, Host, HostError, Job, JobKind, Login, Ran};

const TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 200;

impl Host {
    /// `None` for a command back end, which has no agreed way to be asked. An error is what the program said instead.
    pub fn version(&self, agent: &Agent) -> Option<Result<String, String>> {
        agent.built_in()?;
        Some(self.query(agent, &["--version"]).and_then(|ran| {
            let said = last_line(&ran.output);
            if ran.end == End::Success { Ok(said) } else { Err(said) }
        }))
    }

    pub fn login(&self, agent: &Agent) -> Login {
        match &agent.backend {
            Backend::Command { .. } => Login::Unknown,
            Backend::OpenCode => opencode::login(&self.env),
            Backend::Gemini => gemini::login(&self.env),
            Backend::Claude { provider: Some(provider) } => {
                Login::Present(format!("the token in {}", provider.path.display()))
            }
            // A release without this command would take its words for a prompt. It refuses the unknown flag instead.
            Backend::Claude { provider: None } => match self.query(agent, &["auth", "status", "--json"]) {
                Ok(Ran { end: End::Success, output, .. }) => Login::Present(claude_account(&output)),
                Ok(ran) if ran.output.contains("\"loggedIn\"") => Login::Missing(self.claude_remedy()),
                _ => Login::Unknown,
            },
            Backend::Codex if codex::has_own_provider(&self.env) => {
                Login::Present("the provider in Codex's config.toml".into())
            }
            // `codex exec` takes this key, though `codex login status` does not count it.
            Backend::Codex if self.env.get("CODEX_API_KEY").is_some() => {
                Login::Present("the key in CODEX_API_KEY".into())
            }
            Backend::Codex => match self.query(agent, &["login", "status"]) {
                Ok(Ran { end: End::Success, output, .. }) => Login::Present(
                    if output.contains("ChatGPT") { "your ChatGPT plan" } else { "the key that Codex has saved" }
                        .into(),
                ),
                Ok(ran) if ran.output.contains("Not logged in") => Login::Missing("run `codex login`"),
                _ => Login::Unknown,
            },
        }
    }

    /// Finds what would make each of the agent's turns fail after it has been paid for.
    pub fn probe_agent(&self, agent: &Agent) -> Result<(), HostError> {
        let mut probed = lock(&self.probed);
        let Some(built_in) = agent.built_in().filter(|built_in| !probed.contains(built_in.name)) else { return Ok(()) };
        // A program that does not say is given its chance. One that was built from source says 0.0.0.
        let found = self.version(agent).and_then(Result::ok).and_then(|said| version_in(&said));
        if let Some(found) = found.filter(|found| *found != [0; 3] && *found < built_in.lowest_version) {
            let [found, lowest] = [found, built_in.lowest_version].map(|[a, b, c]| format!("{a}.{b}.{c}"));
            return Err(HostError::TooOld { program: built_in.name, package: built_in.package, found, lowest });
        }
        // Codex confines its commands itself. Where it cannot, as on stock Ubuntu 24.04, each of them would fail.
        if matches!(agent.backend, Backend::Codex) && self.sandbox.is_some() {
            let refusal = |said: &str| HostError::AgentSandbox { agent: agent.provider_key(), said: last_line(said) };
            let trial = ["sandbox", "--config=sandbox_mode=\"read-only\"", "--", "true"];
            let ran = self.query(agent, &trial).map_err(|said| refusal(&said))?;
            if ran.end != End::Success {
                return Err(refusal(&ran.output));
            }
        }
        probed.insert(built_in.name);
        Ok(())
    }

    /// On macOS, Claude Code's login is in the Keychain, and logging in again does not help where that is out of reach.
    fn claude_remedy(&self) -> &'static str {
        let security = self.env.find_program("security").filter(|_| self.env.home().join("Library/Keychains").is_dir());
        let asked = security.and_then(|security| self.run_program(&security, &["show-keychain-info"]).ok());
        if asked.is_some_and(|ran| ran.end != End::Success) {
            "the Keychain is out of reach, as it is under cron and SSH: start from launchd, run `security \
             unlock-keychain`, or export the CLAUDE_CODE_OAUTH_TOKEN that `claude setup-token` gives"
        } else {
            "run `claude auth login`"
        }
    }

    fn query(&self, agent: &Agent, args: &[&str]) -> Result<Ran, String> {
        self.run_program(&agent.program(&self.env).map_err(|error| error.to_string())?, args)
    }

    fn run_program(&self, program: &Path, args: &[&str]) -> Result<Ran, String> {
        let argv: Vec<_> = [&*program.to_string_lossy()].iter().chain(args).map(|word| (*word).to_owned()).collect();
        // A login may be a key in the environment, which a turn would be given too.
        let users = without_declined_key(&self.env);
        let mut env: Vec<_> = users.secrets().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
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
}

fn claude_account(status: &str) -> String {
    let object = status.find('{').map_or("", |start| &status[start..]);
    let status: Value =
        serde_json::Deserializer::from_str(object).into_iter().next().and_then(Result::ok).unwrap_or_default();
    match ["apiProvider", "apiKeySource", "subscriptionType"].map(|name| status[name].as_str()) {
        [Some(cloud), ..] if cloud != "firstParty" => format!("your {cloud} account"),
        [_, Some(source), _] => format!("the API key from {source}, by the token"),
        [.., Some(plan)] => format!("your Claude subscription ({plan})"),
        _ => "the login that Claude Code has".into(),
    }
}

fn version_in(said: &str) -> Option<[u32; 3]> {
    let numbers = |word: &str| word.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>();
    said.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| numbers(word)?.try_into().ok())
}

fn last_line(output: &str) -> String {
    one_line(head(output.trim().lines().last().unwrap_or_default(), ANSWER_BYTES))
}
