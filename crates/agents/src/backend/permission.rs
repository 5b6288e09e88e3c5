//! Answers Claude Code when it asks whether a tool may touch one of the paths that it guards.
//!
//! No rule can allow those, and a task may well need a new `.npmrc`. So the edit is allowed, and waits for a person.

use std::path::{Component, Path};

use serde_json::{Value, json};

use crate::sandbox::policy::resolve;

/// Settings that make an editor or a build tool run something, as patterns for `land.hold`.
pub const GUARDED_PATHS: &[&str] = &[
    ".bazeliskrc",
    ".bazelrc",
    ".bazelversion",
    ".cargo",
    ".devcontainer",
    ".devcontainer.json",
    ".envrc",
    ".gitconfig",
    ".idea",
    ".mvn",
    ".npmrc",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnpmfile.cjs",
    ".ripgreprc",
    ".vscode",
    ".yarn",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    "gradle-wrapper.properties",
];

/// No program has this name. The shell's wrapper answers to it, so that no shell of the model's has a say.
pub(crate) const HOOK: &str = "shipwheel-permission";

pub(super) fn hooks() -> Value {
    json!({"PermissionRequest": [{"matcher": "Bash|Edit|Write", "hooks": [{"type": "command", "command": HOOK}]}]})
}

/// What the hook prints. With no decision, Claude Code refuses.
pub(crate) fn decide(request: &Value, worktree: &Path) -> Value {
    let is_inside = |path: &str| {
        let path = Path::new(request["cwd"].as_str().unwrap_or("/")).join(path);
        // After a link, Claude Code and the system disagree on where `..` leads.
        let is_plain = path.components().all(|part| part != Component::ParentDir) && !path.iter().any(|it| it == "~");
        is_plain && resolve(&path).starts_with(resolve(worktree))
    };
    // A command runs in the sandbox, whatever it names.
    if request["tool_name"] == "Bash" || request["tool_input"]["file_path"].as_str().is_some_and(is_inside) {
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}})
    } else {
        json!({})
    }
}
