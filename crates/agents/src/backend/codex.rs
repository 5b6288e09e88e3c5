//! Codex, with the user's own login and model settings. Its sandbox does not start inside ours, so it is told our
//! policy instead.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use serde_json::{Map, Value, json};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Access;
use shipwheel_core::usage::Usage;

use super::mcp::{self, Endpoint};
use super::protocol::{Context, Invocation, Log, Stream, answer_in, count, list, text, unexplained, weighted_tokens};
use super::{phrases, schema};
use crate::pictures::{attachments, picture};
use crate::process::supervisor::Exit;
use crate::relay::Relay;
use crate::sandbox::confinement::Confinement;
use crate::sandbox::places::entries;
use crate::sandbox::policy::{Access as FileAccess, Policy};
use crate::transcript::entry::Entry;
use crate::user_files::codex_config;
use crate::{Environment, Outcome};

/// Linux takes no argument over 128 kB.
const LONGEST_ARGUMENT: usize = 100_000;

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
    let Context { host, turn, step, confined, .. } = context;
    let mut env = host.env.without_session();
    let mut relay = context.relay()?;
    let mut settings = vec![mcp_servers(context, &mut relay, &mut env)?];
    let mut confinement = context.confinement().map(|whole| Confinement { policy: None, ..whole });
    // Codex runs in the step's network, so that its commands do, and reaches its model through a proxy of its own.
    if let Some((confined, confinement)) = confined.zip(confinement.as_mut()).filter(|(_, it)| it.layers.namespaces) {
        env.extend(confined.network.open_for_agent().iter());
        confinement.listeners = confined.network.addresses();
    }
    let mut stream = CodexStream { sessions: env.codex_dir().join("sessions"), ..CodexStream::default() };
    let resumed = context.resumed.filter(|resumed| stream.follow(&resumed.id));
    let mut prompt = resumed.map_or(turn.prompt, |resumed| &resumed.prompt).to_owned();
    // A ChatGPT login has been known to refuse any instructions but Codex's own, so there the role is added to them.
    let added = format!("developer_instructions={}", toml::Value::from(turn.system));
    if has_own_provider(&env) || env.get("CODEX_API_KEY").is_some() {
        settings.push(format!("model_instructions_file={}", json!(step.file("system.md", turn.system)?)));
    } else if added.len() < LONGEST_ARGUMENT {
        settings.push(added);
    } else if resumed.is_none() {
        prompt = format!("{}\n\n{prompt}", turn.system);
    }
    settings.extend([
        format!("projects={{{}={{trust_level=\"untrusted\"}}}}", json!(turn.cwd.to_string_lossy())),
        without_skills(&prompt),
    ]);
    settings.extend(command_variables(&env, &without_links(context.command_environment(&host.env))));
    settings.extend(SETTINGS.iter().map(|&setting| setting.into()));
    let blind = if turn.role.access() == Access::Nothing { FILE_FEATURES } else { &[] };
    settings.extend(FEATURES_OFF.iter().chain(blind).map(|feature| format!("features.{feature}=false")));
    let policy = confined.and_then(|confined| confined.compartment.confinement.policy.as_ref());
    settings.extend(sandbox(turn.role.access(), &turn.cwd.canonicalize()?, policy));

    let mut args = vec!["exec".to_owned()];
    if resumed.is_some() {
        // It would otherwise go on in the worktree where it began.
        args.extend([format!("--cd={}", turn.cwd.display()), "resume".into()]);
    }
    args.extend(["--json", "--skip-git-repo-check"].map(String::from));
    args.extend(settings.iter().map(|setting| format!("--config={setting}")));
    let strict = schema::strict(&schema::plain(turn.schema));
    args.push(format!("--output-schema={}", step.file("schema.json", &strict.to_string())?));
    args.extend(turn.model.map(|model| format!("--model={model}")));
    let pictures = attachments(turn.lists).into_iter().filter(|path| resumed.is_none() && picture(path).is_some());
    args.extend(pictures.map(|path| format!("--image={}", path.display())));
    args.extend(resumed.map(|resumed| resumed.id.clone()));
    args.push("-".into());
    let input = without_skill_links(&prompt);
    Ok(Invocation { args, env, input, confinement, servers: relay.finish()?, stream: Box::new(stream) })
}

/// Whether the user's config sends requests to an endpoint that it defines.
pub(crate) fn has_own_provider(env: &Environment) -> bool {
    let config = codex_config(env);
    let provider = &config["model_provider"];
    provider
        .as_str()
        .is_some_and(|name| name != "openai" && config["model_providers"][name]["requires_openai_auth"] != true)
}

/// The setting that turns off each server in the user's config, and adds those that the role is given.
fn mcp_servers(context: &Context, relay: &mut Relay, env: &mut Environment) -> io::Result<String> {
    let config = codex_config(env);
    let users = config["mcp_servers"].as_object().into_iter().flatten();
    let mut servers: Map<_, _> = users.map(|(name, _)| (name.clone(), json!({"enabled": false}))).collect();
    for (id, endpoint) in mcp::serve(context, relay)? {
        let mut server = match endpoint {
            Endpoint::Relayed(word) => {
                let argv = relay.command(&word);
                json!({"command": argv[0], "args": argv[1..]})
            }
            Endpoint::Http { url, headers, .. } => {
                let mut server = json!({"url": url});
                // Any process can read a command line.
                for (number, (header, value)) in headers.iter().enumerate() {
                    let variable = format!("SHIPWHEEL_MCP_{}_{number}", servers.len());
                    env.set(&variable, value);
                    server["env_http_headers"][header] = variable.into();
                }
                server
            }
        };
        server["default_tools_approval_mode"] = "approve".into();
        // Settings under the same name would be merged with these.
        servers.insert(if servers.contains_key(id) { format!("{id}-shipwheel") } else { id.into() }, server);
    }
    Ok(format!("mcp_servers={}", toml::Value::try_from(servers).map_err(io::Error::other)?))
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

/// Reads the events of `codex exec --json`.
#[derive(Default)]
pub(super) struct CodexStream {
    sessions: PathBuf,
    thread: Option<String>,
    /// Only the saved conversation tells of each request's tokens.
    saved: Log,
    tokens: u64,
    /// Those of the attempts that this one resumes.
    earlier_tokens: u64,
    /// As given at the end. It takes in most of the earlier tokens, and may lack a killed attempt's last request.
    total_tokens: u64,
    message: String,
    completed: bool,
    error: Option<String>,
    running: BTreeSet<String>,
}

impl CodexStream {
    /// Finds the saved conversation, and passes over what it holds so far.
    fn follow(&mut self, thread: &str) -> bool {
        self.saved.path = saved_conversation(&self.sessions, thread);
        self.earlier_tokens = self.saved_tokens();
        self.saved.path.is_some()
    }

    fn saved_tokens(&mut self) -> u64 {
        let records = self.saved.news().into_iter().filter(|record| record["type"] == "token_usage_record");
        records.map(|record| tokens(&record["payload"]["usage"])).fold(0, u64::saturating_add)
    }

    fn started(&mut self, item: &Value) -> Option<Entry> {
        let (tool, subject) = match item["type"].as_str()? {
            "command_execution" => {
                self.running.insert(item["id"].to_string());
                let words = shlex::split(text(&item["command"])).filter(|words| words.len() == 3);
                ("Bash", words.as_ref().map_or(text(&item["command"]), |words| &words[2]).to_owned())
            }
            "file_change" => {
                let paths: Vec<_> = list(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
                ("Edit", paths.join("\n"))
            }
            "mcp_tool_call" => {
                self.running.insert(item["id"].to_string());
                return Some(Entry::call(text(&item["tool"]), &item["arguments"]));
            }
            other => return Some(Entry::call(other, item)),
        };
        Some(Entry::Call { tool: tool.into(), input: subject.clone(), subject })
    }

    fn completed(&mut self, item: &Value) -> Option<Entry> {
        self.running.remove(&item["id"].to_string());
        Some(match item["type"].as_str()? {
            "agent_message" => {
                text(&item["text"]).clone_into(&mut self.message);
                Entry::said(&self.message)
            }
            "reasoning" => Entry::Thought(text(&item["text"]).into()),
            "command_execution" => {
                Entry::Output { text: text(&item["aggregated_output"]).into(), failed: item["exit_code"] != 0 }
            }
            "error" => Entry::problem(&item["message"]),
            _ => return None,
        })
    }
}

impl Stream for CodexStream {
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>> {
        let entry = match text(&event["type"]) {
            "thread.started" => {
                self.thread = event["thread_id"].as_str().map(Into::into);
                None
            }
            "item.started" => self.started(&event["item"]),
            "item.completed" => self.completed(&event["item"]),
            "error" => Some(Entry::problem(&event["message"])),
            "turn.failed" => {
                self.error = Some(text(&event["error"]["message"]).to_owned());
                Some(Entry::problem(&event["error"]["message"]))
            }
            "turn.completed" => {
                self.completed = true;
                self.total_tokens = tokens(&event["usage"]);
                self.running.clear();
                None
            }
            "turn.started" | "item.updated" => None,
            _ => return None,
        };
        Some(Vec::from_iter(entry))
    }

    fn catch_up(&mut self) {
        if self.saved.path.is_none() {
            self.saved.path = self.thread.as_ref().and_then(|thread| saved_conversation(&self.sessions, thread));
        }
        self.tokens = self.saved_tokens().saturating_add(self.tokens);
    }

    fn is_waiting(&self) -> bool {
        !self.running.is_empty()
    }

    fn usage(&self) -> Usage {
        Usage { cost_usd: 0.0, unpriced_tokens: self.tokens.max(self.total_tokens.saturating_sub(self.earlier_tokens)) }
    }

    fn conversation(&self) -> Option<(&str, Vec<PathBuf>)> {
        Some((self.thread.as_deref()?, Vec::from_iter(self.saved.path.clone())))
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        match (&self.error, exit) {
            (Some(message), _) => Ok(Outcome::Failed(Failure {
                class: phrases::class_of(message).unwrap_or(FailureClass::Unknown),
                message: message.clone(),
                retry_after_ms: until_reset(message, &ZonedDateTime::now()),
            })),
            (None, Exit::Code(0)) if self.completed => Ok(match answer_in(&self.message) {
                Outcome::Answer(answer) => Outcome::Answer(schema::without_nulls(answer)),
                other => other,
            }),
            (None, exit) => Err(unexplained(exit)),
        }
    }
}

/// They are kept by year, month and day.
fn saved_conversation(sessions: &Path, thread: &str) -> Option<PathBuf> {
    let days = entries(sessions).flat_map(|year| entries(&year)).flat_map(|month| entries(&month));
    let name = format!("-{thread}.jsonl");
    let newest_first = days.collect::<BTreeSet<_>>().into_iter().rev();
    newest_first.flat_map(|day| entries(&day)).find(|file| file.to_string_lossy().ends_with(&name))
}

fn tokens(usage: &Value) -> u64 {
    let cached = count(&usage["cached_input_tokens"]);
    let fresh = count(&usage["input_tokens"]).saturating_sub(cached);
    weighted_tokens(fresh.saturating_add(count(&usage["output_tokens"])), cached)
}

/// Codex gives the reset in local time and whole minutes: `9:07 AM` today, or else `Jan 3rd, 2027 9:07 AM`.
fn until_reset(message: &str, now: &ZonedDateTime) -> Option<u64> {
    let when = message.split_once("again at ")?.1.trim_end_matches('.');
    let when = ["st,", "nd,", "rd,", "th,"].iter().fold(when.to_owned(), |when, ordinal| when.replace(ordinal, ","));
    let today = Time::strptime("%I:%M %p", &when).map(|time| now.date().to_datetime(time));
    let reset = today.or_else(|_| DateTime::strptime("%b %d, %Y %I:%M %p", &when)).ok()?;
    let wait = now.duration_until(&reset.to_zoned_datetime(now.time_zone().clone()).ok()?);
    u64::try_from(wait.as_millis() + 60_000).ok()
}
