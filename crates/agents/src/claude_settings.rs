//! What Shipwheel takes from the user's settings for Claude Code.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use shipwheel_core::text;
use walkdir::WalkDir;

use crate::Environment;
use crate::user_files::read_json;

/// The user's settings that say how to log in and which model to use.
const ACCOUNT_SETTINGS: &[&str] = &[
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "effortLevel",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "gcpAuthRefresh",
    "model",
    "modelOverrides",
    "modelSettings",
    "proxyAuthHelper",
];

const KEY: &str = "ANTHROPIC_API_KEY";
/// Claude Code remembers a key by this many of its last characters.
const REMEMBERED_CHARACTERS: usize = 20;
const MANAGED_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

/// The part of the user's `settings.json` that applies. Loading all of it would bring hooks, plugins and
/// permissions that widen a role.
pub(crate) struct UserSettings {
    pub env: Environment,
    pub account: Map<String, Value>,
}

impl UserSettings {
    pub fn read(env: &Environment) -> UserSettings {
        let mut account = read_json(&env.claude_dir().join("settings.json")).as_object().cloned().unwrap_or_default();
        let variables = account.get("env").and_then(Value::as_object).into_iter().flatten();
        let env = variables.map(|(name, value)| (name, value.as_str().map_or(value.to_string(), Into::into))).collect();
        account.retain(|name, _| ACCOUNT_SETTINGS.contains(&name.as_str()));
        UserSettings { env, account }
    }
}

/// What Claude Code remembers of the user's answers and projects.
pub(crate) fn state(env: &Environment) -> Value {
    read_json(&state_file(env))
}

pub(crate) fn state_file(env: &Environment) -> PathBuf {
    env.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| env.home()).join(".claude.json")
}

/// At a terminal Claude Code asks whether to use an exported key. Without one it bills the key, whatever the answer was.
pub(crate) fn without_declined_key(env: &Environment) -> Environment {
    let Some(key) = env.get(KEY) else { return env.clone() };
    let remembered = Value::from(text::tail(key.trim(), REMEMBERED_CHARACTERS));
    let answers = &state(env)["customApiKeyResponses"];
    let is_among = |list: &str| answers[list].as_array().is_some_and(|keys| keys.contains(&remembered));
    let is_declined = is_among("rejected") && !is_among("approved");
    env.keeping(|name, _| name != KEY || !is_declined)
}

/// Whether an administrator has fixed which MCP servers Claude Code loads.
pub(crate) fn has_managed_servers() -> bool {
    Path::new(MANAGED_FOLDER).join("managed-mcp.json").exists()
}

/// The project's rules for Claude Code, by their paths in the checkout. A link to a folder is not followed.
pub(crate) fn rule_files(checkout: &Path) -> Vec<String> {
    let files =
        WalkDir::new(checkout.join(".claude/rules")).follow_root_links(false).sort_by_file_name().into_iter().flatten();
    let markdown =
        files.filter(|file| file.path().is_file() && file.path().extension().is_some_and(|kind| kind == "md"));
    markdown.filter_map(|file| Some(file.path().strip_prefix(checkout).ok()?.to_str()?.to_owned())).collect()
}
