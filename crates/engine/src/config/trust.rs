//! The settings in a project's file that widen confinement. They count only once the user has accepted them.

use std::path::{Path, PathBuf};

use serde_json::Value;
use shipwheel_agents::Environment;
use shipwheel_agents::tools::{PROJECT_SERVERS, projects_definition};
use shipwheel_core::text::fingerprint;

/// `*` is any agent.
const WIDENING_KEYS: &[&str] = &[
    "agents.*.env",
    "agents.*.hosts",
    "agents.*.readable",
    "checks.env",
    "notify.command",
    "notify.env",
    "notify.timeout",
    "sandbox.enabled",
    "sandbox.hosts",
    "sandbox.ports",
    "sandbox.readable",
    "sandbox.writable",
    "tools.mcp",
    "workers.git",
    "workers.temporal",
];

/// What the project's file opens beyond the user's own, each as `key = value`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Widening(Vec<String>);

impl Widening {
    /// Compares the settings in force with the user's alone. `is_private` tells a path in the user's home.
    pub(super) fn between(users: &Value, in_force: &Value, is_private: impl Fn(&Path) -> bool) -> Widening {
        let agents: Vec<_> = in_force["agents"].as_object().into_iter().flatten().collect();
        let mut lines = Vec::new();
        for widening in WIDENING_KEYS {
            let (table, key) = widening.split_once('.').unwrap_or_default();
            match key.strip_prefix("*.") {
                None => lines.extend(line(widening, &users[table][key], &in_force[table][key])),
                Some(key) => lines.extend(agents.iter().filter_map(|(name, agent)| {
                    line(&format!("agents.{name}.{key}"), &users["agents"][name][key], &agent[key])
                })),
            }
        }
        // A command gets its agent's grants, and may read the programs that it names.
        for (name, agent) in agents {
            let command = &agent["command"];
            let has_grants = ["env", "hosts", "readable"].iter().any(|key| !list(&agent[key]).is_empty());
            let names_a_private_file =
                list(command).iter().filter_map(Value::as_str).any(|word| is_private(word.as_ref()));
            let is_the_projects = !list(command).is_empty() && *command != users["agents"][name]["command"];
            if is_the_projects && (has_grants || names_a_private_file) {
                lines.push(format!("agents.{name}.command = {command}"));
            }
        }
        lines.sort();
        Widening(lines)
    }

    /// Adds what the project's own file says of each of these MCP servers, whoever named them.
    pub(super) fn with_servers(mut self, names: &[String], checkout: &Path) -> Widening {
        let line =
            |name: &String| Some(format!("{name} in {PROJECT_SERVERS} = {}", projects_definition(checkout, name)?));
        self.0.extend(names.iter().filter_map(line));
        self
    }

    pub fn lines(&self) -> &[String] {
        &self.0
    }

    pub fn is_trusted(&self, checkout: &Path, env: &Environment) -> bool {
        self.0.is_empty() || std::fs::read_to_string(record(checkout, env)).is_ok_and(|kept| kept == self.text())
    }

    /// The file that records this trust, and its content.
    pub fn acceptance(&self, checkout: &Path, env: &Environment) -> (PathBuf, String) {
        (record(checkout, env), self.text())
    }

    fn text(&self) -> String {
        self.0.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// Whether `path` is a file of the user's that is no part of the project.
pub(super) fn is_private(path: &Path, checkout: &Path, home: &Path) -> bool {
    let real = checkout.join(path).canonicalize().unwrap_or_default();
    let is_in = |folder: &Path| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder));
    real.is_file() && is_in(home) && !is_in(checkout)
}

/// It is outside the repository, so that neither a clone nor a step can bring one.
fn record(checkout: &Path, env: &Environment) -> PathBuf {
    env.state_dir().join("trusted").join(fingerprint(checkout.as_os_str().as_encoded_bytes()))
}

fn line(key: &str, users: &Value, in_force: &Value) -> Option<String> {
    let widens = match in_force {
        Value::Array(entries) => entries.iter().any(|entry| !list(users).contains(entry)),
        Value::Null | Value::Bool(true) => false,
        _ => in_force != users,
    };
    widens.then(|| format!("{key} = {in_force}"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
