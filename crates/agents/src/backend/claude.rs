//! Starts Claude Code, on the user's own account or on another vendor's endpoint.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use shipwheel_core::role::{Access, Role};

use super::claude_stream::ClaudeStream;
use super::protocol::{Context, Invocation};
use crate::claude_settings::UserSettings;
use crate::pictures::{attachments, picture};
use crate::{Environment, Provider, shell};

/// A prompt that starts with `/` would be taken for a command.
const HEADING: &str = "# Brief\n\n";

const FLAGS: &[&str] = &[
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--permission-mode=dontAsk",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
];

const VARIABLES: &[(&str, &str)] = &[
    // The same in every turn, because the shell tool's description quotes them and is part of the cached prefix.
    ("BASH_DEFAULT_TIMEOUT_MS", "2100000"),
    ("BASH_MAX_TIMEOUT_MS", "7200000"),
    ("CLAUDE_CODE_ATTRIBUTION_HEADER", "0"),
    // Otherwise `@path` in an issue would inline that file, from anywhere.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    // Longer waits are the engine's, which shares them between jobs.
    ("CLAUDE_CODE_MAX_RETRIES", "3"),
];

pub(super) fn invocation(context: &Context, provider: Option<&Provider>) -> io::Result<Invocation> {
    let Context { host, agent, turn, step, confined, .. } = context;
    let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
    args.push(format!("--tools={}", tools(turn.role.access())));
    args.push(format!("--system-prompt-file={}", step.file("system.md", turn.system)?));
    args.push(format!("--json-schema={}", turn.schema));
    args.extend(turn.readable.iter().map(|dir| format!("--add-dir={}", dir.display())));

    let (mut env, mut settings, model) = match provider {
        Some(provider) => (for_provider(context, provider), Map::new(), provider.model.as_deref()),
        None => {
            args.extend(turn.budget_usd.map(|budget| format!("--max-budget-usd={budget}")));
            let (mut env, user) = (host.env.without_session(), UserSettings::read(&host.env));
            env.extend(user.env.iter());
            (env, user.account, default_model(turn.role))
        }
    };
    if turn.role.access().has_a_shell() {
        let allow = ["Bash".into(), edit_rule(turn.cwd), edit_rule(&turn.cwd.canonicalize()?)];
        settings.insert("permissions".into(), json!({"allow": allow}));
    }
    args.push(format!("--settings={}", step.file("settings.json", &Value::from(settings).to_string())?));
    args.extend(agent.model.as_deref().or(model).map(|model| format!("--model={model}")));
    let mut for_commands = host.env.clone();
    for_commands.extend(env.iter());
    let for_commands = context.command_environment(&for_commands);
    env.extend(VARIABLES.iter().copied());
    env.set("CLAUDE_CODE_TMPDIR", &step.temp);
    let explainer = confined.map(|confined| confined.explainer.clone());
    let server = Some(shell::install(&mut env, for_commands, &host.exe, step, explainer)?);

    let mut input = format!("{HEADING}{}", turn.prompt);
    // Another vendor's model may take no pictures.
    let pictures = attachments(turn.lists).into_iter().filter(|_| provider.is_none());
    let mut content: Vec<_> = pictures.filter_map(|path| picture(&path)).map(image_block).collect();
    if !content.is_empty() {
        content.push(json!({"type": "text", "text": input}));
        input = format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}));
        args.push("--input-format=stream-json".into());
    }

    // Claude Code can only guess at another vendor's prices.
    let stream = if provider.is_some() { ClaudeStream::unpriced(turn.budget_usd) } else { ClaudeStream::default() };
    Ok(Invocation { args, env, input, confinement: context.confinement(), server, stream: Box::new(stream) })
}

fn image_block((media_type, bytes): (&str, Vec<u8>)) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": BASE64_STANDARD.encode(bytes)}})
}

/// An environment in which the provider's token is the only credential that Claude Code can find.
fn for_provider(context: &Context, provider: &Provider) -> Environment {
    let foreign = |name: &str| name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_");
    let mut env = context.host.env.without_secrets().keeping(|name, _| !foreign(name));
    env.extend([("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1"), ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "128000")]);
    env.extend(provider.claude_variables().iter());
    env.set("CLAUDE_CONFIG_DIR", context.step.temp.join("claude"));
    env
}

fn tools(access: Access) -> &'static str {
    match access {
        Access::Nothing => "",
        // Allowing these by name would let them read outside the working directory.
        Access::Read => "Read,Grep,Glob",
        // The shell can search, so the two search tools are not worth their bytes in every request.
        Access::Run => "Read,Bash",
        Access::Write => "Read,Edit,Write,Bash",
    }
}

/// Allows edits below `dir`. A relative rule would follow the shell's `cd`, and then refuse the rest of the worktree.
fn edit_rule(dir: &Path) -> String {
    let escape = |text: &str, special: &str| -> String {
        text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    // Once as a gitignore pattern, and once more as the content of a rule.
    format!("Edit(/{}/**)", escape(&escape(&dir.to_string_lossy(), r"\[]*"), r"\()"))
}

fn default_model(role: Role) -> Option<&'static str> {
    match role {
        Role::Dev | Role::Qa => Some("sonnet"),
        Role::Predict | Role::Review => Some("opus"),
        _ => None,
    }
}
