//! Every setting. The doc comments on the fields are the reference that users read, and the hints that errors give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use shipwheel_agents::AgentGrants;
use shipwheel_core::failure::FailureClass;
use shipwheel_core::task::Lane;

use crate::config::roles::{self, Roles};
use crate::config::trust::Widening;
use crate::config::values;

/// Shipwheel's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How many agents run at once, from 1 to 1000.
    #[serde(deserialize_with = "values::count")]
    pub jobs: usize,
    /// The branch that work lands on, such as "main". Unset, it is the branch checked out; with a forge, its default branch.
    #[serde(deserialize_with = "values::branch")]
    pub base: Option<String>,
    pub checks: Checks,
    pub worktree: Worktree,
    /// Who plays each role, as "AGENT" or "AGENT:MODEL". `default` covers the rest; `review` and `third_party` take a list. `fallback` lists who takes over, in order, while a provider is at its usage limit.
    #[schemars(with = "BTreeMap<String, roles::Specs>")]
    pub roles: Roles,
    /// Your own programs as agents, each in a table such as `[agents.mine]`. Without a `command`, it opens the sandbox for a built-in agent or a provider.
    pub agents: BTreeMap<String, AgentConfig>,
    pub tools: Tools,
    pub gate: Gate,
    pub limits: Limits,
    pub docs: Docs,
    pub sandbox: Sandbox,
    pub tracker: Tracker,
    pub commit: Commit,
    pub land: Land,
    pub notify: Notify,
    pub workers: Workers,
    /// What each table under `[agents]` opens, those of built-in agents included.
    #[serde(skip)]
    pub agent_grants: BTreeMap<String, AgentGrants>,
    #[serde(skip)]
    pub widening: Widening,
    /// On a worker, what the coordinator's git ignores. The checks' commands are the coordinator's too then.
    #[serde(skip)]
    pub coordinator_ignores: Option<String>,
}

impl Config {
    pub fn is_on_a_worker(&self) -> bool {
        self.coordinator_ignores.is_some()
    }
}

impl Default for Config {
    fn default() -> Self {
        Config {
            jobs: 4,
            base: None,
            checks: Checks::default(),
            worktree: Worktree::default(),
            roles: Roles::default(),
            agents: BTreeMap::new(),
            tools: Tools::default(),
            gate: Gate::default(),
            limits: Limits::default(),
            docs: Docs::default(),
            sandbox: Sandbox::default(),
            tracker: Tracker::default(),
            commit: Commit::default(),
            land: Land::default(),
            notify: Notify::default(),
            workers: Workers::default(),
            agent_grants: BTreeMap::new(),
            widening: Widening::default(),
            coordinator_ignores: None,
        }
    }
}

/// Shell commands that must pass before anything lands. They are detected when none of build, lint and test is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// A shell command that installs dependencies, such as "npm ci".
    #[serde(deserialize_with = "values::shell_command")]
    pub setup: Option<String>,
    /// A shell command that builds the project, such as "npm run build".
    #[serde(deserialize_with = "values::shell_command")]
    pub build: Option<String>,
    /// A shell command that lints the project, such as "npm run lint".
    #[serde(deserialize_with = "values::shell_command")]
    pub lint: Option<String>,
    /// A shell command that repairs what `lint` finds, such as "npm run lint -- --fix".
    #[serde(deserialize_with = "values::shell_command")]
    pub lint_fix: Option<String>,
    /// A shell command that runs the tests, such as "npm test".
    #[serde(deserialize_with = "values::shell_command")]
    pub test: Option<String>,
    /// How many trees are checked at once, from 1 to 1000. Raise it only if the tests share no database.
    #[serde(deserialize_with = "values::count")]
    pub jobs: usize,
    /// Ignored paths that may survive from one check to the next, as a list of paths inside the checkout, such as [".turbo"].
    #[serde(deserialize_with = "values::inner_paths")]
    pub keep: Vec<String>,
    /// The JUnit or TAP files that the checks write, for a test runner that is not known. A pattern such as "build/junit/*.xml".
    #[serde(deserialize_with = "values::inner_folder")]
    pub report: Option<String>,
    /// The most items in one run of the checks, from 1 to 1000. With 1, every commit is checked alone.
    #[serde(deserialize_with = "values::count")]
    pub batch: usize,
    /// Whether idle agents go on ahead of a slow suite, with further items and with turns that are lost if it fails.
    pub work_ahead: bool,
    /// Names of secret environment variables that `setup` and the checks get, such as ["NPM_TOKEN"]. They are still redacted.
    #[serde(deserialize_with = "values::variable_names")]
    pub env: Vec<String>,
    /// The commands were inferred from the project's files.
    #[serde(skip)]
    pub detected: bool,
    /// The test files that no command is known to run.
    #[serde(skip)]
    pub unrun_tests: Vec<String>,
    /// The command that would usually run them.
    #[serde(skip)]
    pub suggested_test: Option<String>,
    /// What that command needs first.
    #[serde(skip)]
    pub suggested_setup: Option<String>,
    #[serde(skip)]
    pub python: Vec<PythonProject>,
}

/// A folder whose checks need a Python environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PythonProject {
    /// Empty at the top, and otherwise with a slash at its end.
    pub prefix: String,
    /// The user's virtual environment for it, with no link in its path.
    pub users_environment: Option<PathBuf>,
    /// Otherwise the user's commands see to its environment.
    pub is_managed: bool,
}

impl Default for Checks {
    fn default() -> Self {
        Checks {
            setup: None,
            build: None,
            lint: None,
            lint_fix: None,
            test: None,
            jobs: 1,
            keep: Vec::new(),
            report: None,
            batch: 8,
            work_ahead: true,
            env: Vec::new(),
            detected: false,
            unrun_tests: Vec::new(),
            suggested_test: None,
            suggested_setup: None,
            python: Vec::new(),
        }
    }
}

impl Checks {
    /// Nothing here could fail a change.
    pub fn is_empty(&self) -> bool {
        self.build.is_none() && self.lint.is_none() && self.test.is_none()
    }

    /// The commands that judge a tree, in the order in which they run.
    pub fn suite(&self) -> impl Iterator<Item = (FailureClass, &str)> {
        let all = [
            (FailureClass::BuildFailure, &self.build),
            (FailureClass::LintFailure, &self.lint),
            (FailureClass::TestFailure, &self.test),
        ];
        all.into_iter().filter_map(|(class, command)| Some((class, command.as_deref()?)))
    }

    /// Every command that is set.
    pub fn commands(&self) -> Vec<&str> {
        let all = [&self.setup, &self.build, &self.lint, &self.lint_fix, &self.test];
        all.into_iter().filter_map(Option::as_deref).collect()
    }
}

/// The copies of the repository in which agents and checks run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    /// Ignored files that the checks need, as a list of paths inside the checkout, such as [".env"].
    #[serde(deserialize_with = "values::inner_paths")]
    pub copy: Vec<String>,
}

/// A program that plays roles through the command back end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    /// The back end: "command".
    #[serde(default)]
    pub kind: AgentKind,
    /// The program and its arguments, such as ["./tools/agent", "--fast"]. A relative program is found from the checkout.
    #[serde(default, deserialize_with = "values::program")]
    pub command: Vec<String>,
    /// Names of secret environment variables to pass through, such as ["MY_API_KEY"].
    #[serde(default, deserialize_with = "values::variable_names")]
    pub env: Vec<String>,
    /// Hosts that this agent alone may reach, such as ["llm.example.com", "localhost:11434"].
    #[serde(default, deserialize_with = "values::hosts")]
    pub hosts: Vec<String>,
    /// Files and folders that this agent alone may read, such as ["~/.config/my-agent"].
    #[serde(default, deserialize_with = "values::folders")]
    pub readable: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    #[default]
    Command,
}

/// What dev and QA get of your own set-up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// The names of MCP servers, yours or the project's, such as ["playwright"]. `shipwheel doctor` lists them.
    pub mcp: Vec<String>,
    /// Whether they get the project's skills and yours: true or false.
    pub skills: bool,
}

/// How much scrutiny a change gets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// "auto" measures the lane from the diff; "quick" or "full" fixes it.
    #[serde(serialize_with = "values::write_lane", deserialize_with = "values::lane")]
    #[schemars(with = "values::LaneChoice")]
    pub lane: Option<Lane>,
    /// The round after which `ship` and `goal` ask whether to go on, from 1 to 1000.
    #[serde(deserialize_with = "values::count")]
    pub ask_after: u32,
    /// The round after which an item fails, from 1 to 1000.
    #[serde(deserialize_with = "values::count")]
    pub max_rounds: u32,
}

impl Default for Gate {
    fn default() -> Self {
        Gate { lane: None, ask_after: 4, max_rounds: 5 }
    }
}

/// Bounds on money and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Dollars that one item may spend, across restarts, before it waits for you: a number such as 25 or 2.5.
    #[serde(deserialize_with = "values::dollars")]
    pub item_usd: f64,
    /// Dollars that one run may spend before it pauses: a number such as 100.
    #[serde(deserialize_with = "values::dollars")]
    pub run_usd: f64,
    /// How long one agent turn may take, such as "45m" or "1h30m".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::timeout")]
    #[schemars(with = "String")]
    pub agent_timeout: Duration,
    /// How long an agent may stay silent, such as "15m".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::timeout")]
    #[schemars(with = "String")]
    pub idle_timeout: Duration,
    /// How long one check may take, such as "30m".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::timeout")]
    #[schemars(with = "String")]
    pub check_timeout: Duration,
    /// How long to wait after a rate limit that names no time, such as "60s".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub rate_limit_wait: Duration,
    /// How long to wait out an outage before the run pauses, such as "6h".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub max_wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            item_usd: 25.0,
            run_usd: 100.0,
            agent_timeout: Duration::from_mins(45),
            idle_timeout: Duration::from_mins(15),
            check_timeout: Duration::from_mins(30),
            rate_limit_wait: Duration::from_mins(1),
            max_wait: Duration::from_hours(6),
        }
    }
}

/// The documents that Shipwheel writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Docs {
    /// The folder inside the checkout that holds each feature's documents, such as "docs/development".
    #[serde(deserialize_with = "values::inner_folder")]
    pub root: Option<String>,
    /// Whether the documents of issues are committed too: true or false.
    pub issues: bool,
}

/// Confinement of agents and checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// Whether agents and checks are confined: true or false.
    pub enabled: bool,
    /// More folders that they may write to, and sockets that they may connect to, such as ["~/.cache/bazel"]. A relative one starts at the checkout.
    #[serde(deserialize_with = "values::folders")]
    pub writable: Vec<PathBuf>,
    /// More files and folders that they may read, such as ["~/.m2/settings.xml"]. A relative one starts at the checkout.
    #[serde(deserialize_with = "values::folders")]
    pub readable: Vec<PathBuf>,
    /// Hosts beyond those that the project is known to need, such as ["api.example.com", "*.example.org", "db.example.com:5432"]. "*" is any.
    #[serde(deserialize_with = "values::hosts")]
    pub hosts: Vec<String>,
    /// Ports of services on this machine's loopback that they may reach, such as [5432].
    #[serde(deserialize_with = "values::ports")]
    pub ports: Vec<u16>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Sandbox { enabled: true, writable: Vec::new(), readable: Vec::new(), hosts: Vec::new(), ports: Vec::new() }
    }
}

/// Where issues come from and changes go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tracker {
    /// "local", "github" or "gitea". A forge's token comes from GH_TOKEN, GITEA_TOKEN or `gh`.
    pub kind: TrackerKind,
    /// The forge's address, such as "https://git.example.com". A host other than origin's counts only in your own config.
    #[serde(deserialize_with = "values::address")]
    pub url: Option<String>,
    /// The user's own config names this `url`, so a token may be sent there.
    #[serde(skip)]
    pub url_from_user: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrackerKind {
    #[default]
    Local,
    Github,
    Gitea,
}

impl FromStr for TrackerKind {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.to_lowercase().into_deserializer())
    }
}

/// The commits that land.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    /// Whether each gets a `Signed-off-by` trailer in your name: true or false.
    pub signoff: bool,
}

/// What happens to approved work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    /// "merge", "pr" (open a pull request and leave it) or "branch" (stop at a green branch).
    pub mode: LandMode,
    /// The name of an item's branch, with {id} or {slug} in it, such as "fix/{id}-{slug}". Unset, an issue's is "feat/issue-{id}-{slug}".
    #[serde(deserialize_with = "values::branch_template")]
    pub branch: Option<String>,
    /// More paths that wait for a person, as a list of globs such as ["migrations/", "*.sql", "src/auth/**"].
    #[serde(deserialize_with = "values::globs")]
    pub hold: Vec<String>,
    /// How long to wait for more CI to start on a forge that requires no checks, such as "60s".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub ci_grace: Duration,
}

impl Default for Land {
    fn default() -> Self {
        Land { mode: LandMode::Merge, branch: None, hold: Vec::new(), ci_grace: Duration::from_mins(1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LandMode {
    Merge,
    Pr,
    Branch,
}

/// A command that is told when an item needs you and when a run ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// A shell command that gets each event as JSON on stdin, such as "./tools/tell-me".
    #[serde(deserialize_with = "values::shell_command")]
    pub command: Option<String>,
    /// Names of secret environment variables to pass through, such as ["SLACK_WEBHOOK"].
    #[serde(deserialize_with = "values::variable_names")]
    pub env: Vec<String>,
    /// How long one call may take, such as "10s".
    #[serde(serialize_with = "values::write_duration", deserialize_with = "values::timeout")]
    #[schemars(with = "String")]
    pub timeout: Duration,
}

impl Default for Notify {
    fn default() -> Self {
        Notify { command: None, env: Vec::new(), timeout: Duration::from_secs(10) }
    }
}

/// Other machines that take the turns and the checks. This needs a build with `--features temporal`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workers {
    /// The address of the Temporal server, such as "127.0.0.1:7233".
    #[serde(deserialize_with = "values::place")]
    pub temporal: Option<String>,
    /// The git repository through which commits travel, such as "ssh://host/repo.git". Unset, it is origin.
    #[serde(deserialize_with = "values::place")]
    pub git: Option<String>,
}

/// The JSON Schema of a config file, with each key's description and default.
pub fn schema() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Config>().to_value()
}
