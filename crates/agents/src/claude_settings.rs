//! What Shipwheel takes from the user's settings for Claude Code.

use std::fs;

use serde_json::{Map, Value};
use shipwheel_core::text;

use crate::Environment;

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
];

/// The part of the user's `settings.json` that applies. Loading all of it would bring hooks, plugins and
/// permissions that widen a role.
pub(crate) struct UserSettings {
    pub env: Environment,
    pub account: Map<String, Value>,
}

impl UserSettings {
    /// Like Claude Code, does without a file that it cannot read.
    pub fn read(env: &Environment) -> UserSettings {
        let bytes = fs::read(env.claude_dir().join("settings.json")).unwrap_or_default();
        let mut account: Map<String, Value> =
            serde_json::from_str(&text::decode(&bytes).unwrap_or_default()).unwrap_or_default();
        let variables = account.get("env").and_then(Value::as_object).into_iter().flatten();
        let env = variables.map(|(name, value)| (name, value.as_str().map_or(value.to_string(), Into::into))).collect();
        account.retain(|name, _| ACCOUNT_SETTINGS.contains(&name.as_str()));
        UserSettings { env, account }
    }
}
