//! Starts Codex, with the user's own login and model settings. Its sandbox does not start inside ours, so it is
//! told our policy instead.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde_json::json;
use shipwheel_core::role::Access;

use super::codex_stream::CodexStream;
use super::protocol::{Context, Invocation};
use super::strict;
use crate::Environment;
use crate::pictures::{attachments, picture};
use crate::sandbox::confinement::Confinement;
use crate::sandbox::policy::{Access as FileAccess, Policy};

const FLAGS: &[&str] = &["exec", "--json", "--ephemeral", "--skip-git-repo-check"];

const SETTINGS: &[&str] = &[
    // A login shell would read the user's profile, and get their secrets back.
    "allow_login_shell=false",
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
    "skill_mcp_dependency_install",
    "tool_suggest",
    // With it Codex waits for an unreachable server for ever.
    "unbounded_connection_retries",
];

const FILE_FEATURES: &[&str] = &["shell_tool", "view_image"];

pub(super) fn invocation(context: &Context) -> io::Result<Invocation> {
    let Context { host, agent, turn, step, confined, .. } = context;
    let mut env = host.env.without_session();
    let mut settings = Vec::new();
    let mut confinement = context.confinement().map(|whole| Confinement { policy: None, ..whole });
    // Codex runs in the step's network, so that its commands do, and reaches its model through a proxy of its own.
    if let Some((confined, confinement)) = confined.zip(confinement.as_mut()).filter(|(_, it)| it.layers.namespaces) {
        let proxy = confined.network.open_for_agent();
        settings.extend(passing_to_mcp_servers(&proxy, &env));
        env.extend(proxy.iter());
        confinement.listeners = confined.network.addresses();
    }
    settings.extend([
        format!("model_instructions_file={}", json!(step.file("system.md", turn.system)?)),
        format!("projects={{{}={{trust_level=\"untrusted\"}}}}", json!(turn.cwd.to_string_lossy())),
        without_skills(turn.prompt),
    ]);
    settings.extend(command_variables(&env, &without_links(context.command_environment(&host.env))));
    settings.extend(SETTINGS.iter().map(|&setting| setting.into()));
    let blind = if turn.role.access() == Access::Nothing { FILE_FEATURES } else { &[] };
    settings.extend(FEATURES_OFF.iter().chain(blind).map(|feature| format!("features.{feature}=false")));
    let policy = confined.and_then(|confined| confined.confinement.policy.as_ref());
    settings.extend(sandbox(turn.role.access(), &turn.cwd.canonicalize()?, policy));

    let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
    args.extend(settings.iter().map(|setting| format!("--config={setting}")));
    args.push(format!("--output-schema={}", step.file("schema.json", &strict::schema(turn.schema).to_string())?));
    args.extend(agent.model.iter().map(|model| format!("--model={model}")));
    let pictures = attachments(turn.lists).into_iter().filter(|path| picture(path).is_some());
    args.extend(pictures.map(|path| format!("--image={}", path.display())));
    args.push("-".into());
    let stream = Box::<CodexStream>::default();
    Ok(Invocation { args, env, input: without_skill_links(turn.prompt), confinement, server: None, stream })
}

/// The user's MCP servers run in the step's network too, and Codex gives them only the variables that they ask for.
fn passing_to_mcp_servers(variables: &Environment, env: &Environment) -> Vec<String> {
    let config = std::fs::read_to_string(env.codex_dir().join("config.toml")).unwrap_or_default();
    let config: toml::Table = config.parse().unwrap_or_default();
    let servers = config.get("mcp_servers").and_then(toml::Value::as_table).into_iter().flatten();
    let setting = |(name, server): (&String, &toml::Value)| {
        let mut asked_for = server.get("env_vars").and_then(toml::Value::as_array).cloned().unwrap_or_default();
        asked_for.extend(variables.text().map(|(name, _)| name.into()));
        format!("mcp_servers.{name}.env_vars={}", toml::Value::Array(asked_for))
    };
    servers.filter(|(name, server)| server.get("command").is_some() && !name.contains('.')).map(setting).collect()
}

/// Codex inlines the skill that a prompt names as `$name`, even from the worktree. Only each name can be turned off.
fn without_skills(prompt: &str) -> String {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_-:".contains(c);
    let mentions = prompt.split('$').skip(1).filter_map(|rest| rest.split(|c| !is_in_a_name(c)).next());
    let names: BTreeSet<_> = mentions.filter(|name| !name.is_empty()).collect();
    let entries: Vec<_> = names.iter().map(|name| format!("{{name={},enabled=false}}", json!(name))).collect();
    format!("skills.config=[{}]", entries.join(","))
}

/// It also inlines the skill at `path` for `[$name](path)`, whatever the name. A backslash makes that plain text.
fn without_skill_links(prompt: &str) -> String {
    let links_to_a_path = |rest: &str| {
        let target = rest.split_once(']').and_then(|(_, after)| after.trim_start().strip_prefix('('));
        target.and_then(|target| target.split(')').next()).is_some_and(|target| target.contains('/'))
    };
    let mut plain = String::new();
    let mut done = 0;
    for (at, _) in prompt.match_indices("[$").filter(|(at, _)| links_to_a_path(&prompt[*at..])) {
        plain += &prompt[done..=at];
        plain.push('\\');
        done = at + 1;
    }
    plain + &prompt[done..]
}

/// Codex's sandbox shows a toolchain where it really is, and not the link by which fnm, SDKMAN or Nix names it.
fn without_links(mut env: Environment) -> Environment {
    let names_folders = |name: &str| ["PATH", "HOME", "ROOT"].iter().any(|end| name.ends_with(end));
    for (name, value) in env.clone().text().filter(|(name, value)| names_folders(name) && value.starts_with('/')) {
        let real = std::env::split_paths(value).map(|folder| folder.canonicalize().unwrap_or(folder));
        env.set(name, std::env::join_paths(real).unwrap_or_else(|_| value.into()));
    }
    env
}

/// The settings that turn Codex's `own` variables into those of its `commands`. No secret is among what they set.
fn command_variables(own: &Environment, commands: &Environment) -> [String; 2] {
    let removed = own.text().map(|(name, _)| name).filter(|name| commands.get(name) != own.get(name));
    let set = commands.text().filter(|(name, _)| commands.get(name) != own.get(name));
    let set: Vec<_> = set.map(|(name, value)| format!("{}={}", json!(name), json!(value))).collect();
    [
        format!("shell_environment_policy.exclude={}", json!(removed.collect::<Vec<_>>())),
        format!("shell_environment_policy.set={{{}}}", set.join(",")),
    ]
}

fn sandbox(access: Access, cwd: &Path, policy: Option<&Policy>) -> Vec<String> {
    let Some(policy) = policy else {
        let mode = if access.has_a_shell() { "danger-full-access" } else { "read-only" };
        return vec![format!("sandbox_mode={}", json!(mode))];
    };
    let own = if access.has_a_shell() { "write" } else { "read" };
    let mut table = vec![r#"":minimal"="read""#.to_owned()];
    // Codex brings its own devices and its own `/proc`.
    for (path, allowed) in policy.rules.iter().filter(|(path, _)| !path.starts_with("/dev") && *path != "/proc") {
        let rule = match allowed {
            FileAccess::None => "deny",
            // Codex plants stand-ins in each writable root, which it cannot do in a file.
            FileAccess::Write if path.is_dir() => own,
            FileAccess::Write | FileAccess::Read => "read",
        };
        table.extend(entry(&path.to_string_lossy(), rule).filter(|_| path != cwd));
    }
    let rule = if policy.access(cwd) == FileAccess::Write { own } else { "read" };
    table.push(format!(r#"":workspace_roots"="{rule}""#));
    vec![
        r#"default_permissions="shipwheel""#.into(),
        format!("permissions.shipwheel.filesystem={{{}}}", table.join(",")),
        format!("permissions.shipwheel.network.enabled={}", access.has_a_shell()),
    ]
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
