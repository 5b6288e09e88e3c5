//! Starts Codex, with the user's own login and model settings. Its sandbox does not start inside ours, so it is
//! told our policy instead.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;
use shipwheel_core::role::Access;

use super::codex_stream::CodexStream;
use super::{Context, Invocation, strict};
use crate::sandbox::Policy;

const FLAGS: &[&str] = &["exec", "--json", "--ephemeral", "--skip-git-repo-check"];

const SETTINGS: &[&str] = &[
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    // The project's context comes from the user's checkout, not from a worktree that an agent could edit.
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
];

/// No role has a use for these, and each costs bytes or acts outside the sandbox.
const FEATURES_OFF: &[&str] = &[
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "tool_suggest",
    // With it Codex waits for an unreachable server for ever.
    "unbounded_connection_retries",
];

const FILE_FEATURES: &[&str] = &["shell_tool", "view_image"];

pub(super) fn invocation(context: &Context) -> io::Result<Invocation> {
    let Context { host, agent, turn, step, policy } = context;
    let env = host.env.without_session();
    let secrets: Vec<_> = env.secrets().map(|(name, _)| name).collect();
    let mut settings = vec![
        format!("model_instructions_file={}", json!(step.file("system.md", turn.system)?)),
        format!("projects={{{}={{trust_level=\"untrusted\"}}}}", json!(turn.cwd.to_string_lossy())),
        format!("shell_environment_policy.exclude={}", json!(secrets)),
    ];
    settings.extend(SETTINGS.iter().map(|&setting| setting.into()));
    let blind = if turn.role.access() == Access::Nothing { FILE_FEATURES } else { &[] };
    settings.extend(FEATURES_OFF.iter().chain(blind).map(|feature| format!("features.{feature}=false")));
    settings.extend(sandbox(turn.role.access(), &turn.cwd.canonicalize()?, policy.as_ref()));

    let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
    args.extend(settings.iter().map(|setting| format!("--config={setting}")));
    args.push(format!("--output-schema={}", step.file("schema.json", &strict::schema(turn.schema).to_string())?));
    args.extend(agent.model.iter().map(|model| format!("--model={model}")));
    args.push("-".into());
    Ok(Invocation { args, env, input: turn.prompt.to_owned(), policy: None, stream: Box::<CodexStream>::default() })
}

fn sandbox(access: Access, cwd: &Path, policy: Option<&Policy>) -> Vec<String> {
    let Some(policy) = policy else {
        let mode = if access == Access::Write { "danger-full-access" } else { "read-only" };
        return vec![format!("sandbox_mode={}", json!(mode))];
    };
    let mut rules = BTreeMap::from([(Path::new("/"), "read")]);
    // Codex plants stand-ins in each writable root, which it cannot do in a file and should not do above a checkout.
    let plain = |root: &&PathBuf| root.is_dir() && !policy.protected.iter().any(|path| path.starts_with(root));
    let writable: Vec<_> = policy.writable.iter().filter(plain).cloned().collect();
    let own = if access == Access::Write { "write" } else { "read" };
    for (paths, rule) in
        [(&policy.readable, "read"), (&writable, own), (&policy.protected, "read"), (&policy.hidden, "deny")]
    {
        // Codex brings its own devices, and would create a stand-in for a path that is not there.
        let real = paths.iter().filter(|path| path.exists() && !path.starts_with("/dev"));
        rules.extend(real.map(|path| (path.as_path(), rule)));
    }
    // Every rule is shown to the model in every request, so those that repeat their parent's are left out.
    let inherited = |path: &Path| path.ancestors().skip(1).find_map(|parent| rules.get(parent));
    let needed = rules.iter().filter(|(path, rule)| inherited(path) != Some(rule));
    let mut table: Vec<_> = needed.filter_map(|(path, rule)| entry(&path.to_string_lossy(), rule)).collect();
    if policy.allows_writing(cwd) {
        table.push(format!(r#"":workspace_roots"="{own}""#));
    }
    let mut settings = vec![
        r#"default_permissions="shipwheel""#.into(),
        format!("permissions.shipwheel.filesystem={{{}}}", table.join(",")),
        format!("permissions.shipwheel.network.enabled={}", access == Access::Write),
    ];
    for (name, dir) in &policy.redirects {
        settings.push(format!("shell_environment_policy.set.{name}={}", json!(dir.to_string_lossy())));
    }
    settings
}

/// Codex reads a path with these characters as a pattern, which may only refuse.
fn entry(path: &str, rule: &str) -> Option<String> {
    let literal = |c: char| if "*?[]".contains(c) { format!("[{c}]") } else { c.to_string() };
    let pattern: String = path.chars().map(literal).collect();
    match rule {
        _ if pattern == path => Some(format!("{}=\"{rule}\"", json!(path))),
        "deny" => Some(format!("{}=\"deny\",{}=\"deny\"", json!(pattern), json!(pattern.clone() + "/**"))),
        _ => None,
    }
}
