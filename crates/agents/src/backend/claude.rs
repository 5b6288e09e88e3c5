//! Claude Code, on the user's own account or on another vendor's endpoint.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Access;
use shipwheel_core::usage::Usage;

use super::mcp::{self, Endpoint};
use super::protocol::{
    COMMAND_TIMEOUT_MS, Context, Invocation, Stream, answer_in, count, failed, list, text, told_to_wait, unexplained,
    weighted_tokens,
};
use super::{permission, phrases, schema};
use crate::claude_settings::{UserSettings, has_managed_servers, without_declined_key};
use crate::conversation::Resumed;
use crate::pictures::{attachments, picture};
use crate::process::supervisor::Exit;
use crate::random_key;
use crate::sandbox::places::entries;
use crate::scratch::create_private;
use crate::transcript::entry::{Entry, subject};
use crate::{Environment, Host, Outcome, Provider, Turn};

/// A prompt that starts with `/` would be taken for a command.
const HEADING: &str = "# Brief\n\n";
const WRAPPER: &str = "shipwheel-confine";
const ANSWER_TOOL: &str = "StructuredOutput";

const FLAGS: &[&str] = &[
    "--print",
    "--output-format=stream-json",
    "--verbose",
    // Only these tell how many tokens a request put out.
    "--include-partial-messages",
    // What no rule allows goes to our hook, and is otherwise refused, since there is nobody to ask.
    "--permission-mode=default",
    "--setting-sources=",
    "--disable-slash-commands",
];

/// Claude Code's words for the faults of an account.
const ACCOUNT_ERRORS: &[&str] =
    &["authentication_failed", "billing_error", "cloud_credential_error", "model_not_found", "oauth_org_not_allowed"];

const VARIABLES: &[(&str, &str)] = &[
    // The same in every turn, because the shell tool's description quotes them and is part of the cached prefix.
    ("BASH_DEFAULT_TIMEOUT_MS", COMMAND_TIMEOUT_MS),
    ("BASH_MAX_TIMEOUT_MS", "7200000"),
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

/// Where Claude Code keeps one turn's conversation.
#[derive(Default)]
pub(super) struct Session {
    id: String,
    is_resumed: bool,
    config_dir: PathBuf,
    /// Beside the conversation. Long output of commands is saved here.
    folder: PathBuf,
}

impl Session {
    pub fn open(
        host: &Host,
        turn: &Turn,
        provider: Option<&Provider>,
        resumed: Option<&Resumed>,
    ) -> io::Result<Session> {
        let config_dir = match provider {
            Some(provider) => host.scratch.root().join("agents").join(&provider.name),
            None => host.env.claude_dir(),
        };
        let resumed = resumed.filter(|resumed| saved_conversation(&config_dir, &resumed.id).is_some());
        let id = resumed.map_or_else(random_uuid, |resumed| Ok(resumed.id.clone()))?;
        let folder = config_dir.join("projects").join(project_name(&turn.cwd.canonicalize()?)).join(&id);
        Ok(Session { id, is_resumed: resumed.is_some(), config_dir, folder })
    }

    /// The folder that the turn's commands must be able to read, as the model is told to look there.
    pub fn saved_output(&self) -> Option<PathBuf> {
        let folder = self.folder.join("tool-results");
        create_private(&folder).ok().map(|()| folder)
    }
}

fn random_uuid() -> io::Result<String> {
    let key = random_key()?;
    Ok(format!("{}-{}-4{}-8{}-{}", &key[..8], &key[8..12], &key[13..16], &key[17..20], &key[20..]))
}

/// The name of Claude Code's folder for a working directory. It counts characters as JavaScript does.
fn project_name(cwd: &Path) -> String {
    let letter = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    cwd.to_string_lossy().encode_utf16().map(letter).collect()
}

fn saved_conversation(config_dir: &Path, id: &str) -> Option<PathBuf> {
    entries(&config_dir.join("projects")).map(|project| project.join(format!("{id}.jsonl"))).find(|file| file.exists())
}

pub(super) fn invocation(context: &Context, provider: Option<&Provider>, session: Session) -> io::Result<Invocation> {
    let Context { host, turn, step, .. } = context;
    let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
    let mut relay = context.relay()?;
    let mut stream = ClaudeStream { is_unpriced: provider.is_some(), ..ClaudeStream::default() };
    // Beside an administrator's list of servers, Claude Code ends at any flag that would change it.
    if has_managed_servers() {
        args.push("--disallowedTools=mcp__*".into());
        stream
            .absent_servers
            .extend(context.tools.servers.iter().map(|it| format!("{} is not allowed by managed-mcp.json", it.id)));
    } else {
        let servers: Map<_, _> = mcp::serve(context, &mut relay)?.into_iter().map(mcp_entry).collect();
        let config = step.file("mcp.json", &json!({"mcpServers": servers}).to_string())?;
        args.extend(["--strict-mcp-config".into(), format!("--mcp-config={config}")]);
    }
    args.push(format!("--{}={}", if session.is_resumed { "resume" } else { "session-id" }, session.id));
    args.push(format!("--tools={}", tools(turn.role.access())));
    args.push(format!("--system-prompt-file={}", step.file("system.md", turn.system)?));
    args.push(format!("--json-schema={}", schema::plain(turn.schema)));
    args.extend(turn.readable.iter().map(|dir| format!("--add-dir={}", dir.display())));

    let (mut env, mut settings) = match provider {
        Some(provider) => (for_provider(context, provider, &session), Map::new()),
        None => {
            args.extend(turn.budget_usd.map(|budget| format!("--max-budget-usd={budget}")));
            let (mut env, user) = (without_declined_key(&host.env).without_session(), UserSettings::read(&host.env));
            env.extend(user.env.iter());
            (env, user.account)
        }
    };
    if turn.role.access().has_a_shell() {
        let mut allow = vec!["Bash".into(), edit_rule(turn.cwd), edit_rule(&turn.cwd.canonicalize()?)];
        allow.extend(context.tools.servers.iter().map(|server| format!("mcp__{}", server.id)));
        settings.insert("permissions".into(), json!({"allow": allow}));
        settings.insert("hooks".into(), permission::hooks());
    }
    args.push(format!("--settings={}", step.file("settings.json", &Value::from(settings).to_string())?));
    args.extend(turn.model.map(|model| format!("--model={model}")));
    let mut for_commands = host.env.clone();
    for_commands.extend(env.iter());
    let for_commands = context.command_environment(&for_commands);
    env.extend(VARIABLES.iter().copied());
    env.set("CLAUDE_CODE_TMPDIR", &step.temp);
    // Claude Code writes its commands for one of these two, so both sides must agree on which.
    let preferred = env.path("SHELL").filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
    let shell = preferred.filter(|shell| shell.exists()).unwrap_or_else(|| env.bash());
    relay.serve_shell(&shell, for_commands, context.confinement());
    env.set("CLAUDE_CODE_SHELL", &shell);
    // It goes before hooks and MCP servers too, each of which would read a path with spaces in another way.
    relay.install_as(WRAPPER, &mut env)?;
    env.set("CLAUDE_CODE_SHELL_PREFIX", WRAPPER);

    let resumed = context.resumed.filter(|_| session.is_resumed);
    let mut input = format!("{HEADING}{}", resumed.map_or(turn.prompt, |resumed| &resumed.prompt));
    // Another vendor's model may take no pictures.
    let pictures = attachments(turn.lists).into_iter().filter(|_| provider.is_none() && !session.is_resumed);
    let mut content: Vec<_> = pictures.filter_map(|path| picture(&path)).map(image_block).collect();
    if !content.is_empty() {
        content.push(json!({"type": "text", "text": input}));
        input = format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}));
        args.push("--input-format=stream-json".into());
    }

    stream.session = session;
    Ok(Invocation { args, env, input, confinement: None, servers: relay.finish()?, stream: Box::new(stream) })
}

fn mcp_entry((id, endpoint): (&str, Endpoint)) -> (String, Value) {
    let entry = match endpoint {
        Endpoint::Relayed(word) => json!({"command": word}),
        Endpoint::Http { url, headers, is_sse } => {
            json!({"type": if is_sse { "sse" } else { "http" }, "url": url, "headers": headers})
        }
    };
    (id.into(), entry)
}

fn image_block((media_type, bytes): (&str, Vec<u8>)) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": BASE64_STANDARD.encode(bytes)}})
}

/// An environment in which the provider's token is the only credential that Claude Code can find.
fn for_provider(context: &Context, provider: &Provider, session: &Session) -> Environment {
    let foreign = |name: &str| name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_");
    let mut env = context.host.env.without_secrets().keeping(|name, _| !foreign(name));
    env.extend([("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1"), ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "128000")]);
    // That block differs from turn to turn, and only Anthropic's own cache knows to pass over it.
    env.set("CLAUDE_CODE_ATTRIBUTION_HEADER", "0");
    env.extend(provider.claude_variables().iter());
    env.set("CLAUDE_CONFIG_DIR", &session.config_dir);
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

/// Reads the events of `stream-json`.
#[derive(Default)]
pub(super) struct ClaudeStream {
    session: Session,
    /// Claude Code can only guess at another vendor's prices.
    is_unpriced: bool,
    /// The last one counts.
    result: Option<Value>,
    /// The event that told of the last request's failure.
    error: Value,
    retry_delay_ms: Option<u64>,
    refused_logins: u32,
    /// Set while one of the subscription's limits rejects requests.
    limit: Option<Value>,
    running: BTreeSet<String>,
    /// Each MCP server that the turn goes without, with why.
    absent_servers: Vec<String>,
    message_id: Value,
    /// Counted as they pass, for a turn that ends without a result.
    tokens: u64,
}

impl ClaudeStream {
    fn assistant(&mut self, event: &Value) {
        self.error = if event["error"].is_string() { event.clone() } else { Value::Null };
        if self.error.is_null() {
            self.retry_delay_ms = None;
            self.refused_logins = 0;
        }
        self.count_input(&event["message"]);
    }

    /// Each block of a message arrives as an event of its own, with the usage of the whole.
    fn count_input(&mut self, message: &Value) {
        if self.message_id != message["id"] {
            self.message_id = message["id"].clone();
            self.tokens = self.tokens.saturating_add(input_tokens(&message["usage"]));
        }
    }

    fn block(&mut self, block: &Value) -> Option<Entry> {
        Some(match block["type"].as_str()? {
            "text" => Entry::said(text(&block["text"])),
            "thinking" => Entry::Thought(text(&block["thinking"]).into()),
            // The result repeats the answer that was accepted.
            "tool_use" if block["name"] == ANSWER_TOOL => return None,
            "tool_use" => {
                if block["name"] == "Bash" || text(&block["name"]).starts_with("mcp__") {
                    self.running.insert(block["id"].to_string());
                }
                Entry::call(text(&block["name"]), &block["input"])
            }
            "tool_result" => {
                self.running.remove(&block["tool_use_id"].to_string());
                let parts = list(&block["content"]).iter().filter_map(|part| part["text"].as_str());
                let parts: Vec<_> = block["content"].as_str().into_iter().chain(parts).collect();
                Entry::Output { text: parts.join("\n"), failed: block["is_error"] == true }
            }
            _ => return None,
        })
    }

    fn failure(&self, result: &Value) -> Failure {
        let errors = list(&result["errors"]).iter().filter_map(Value::as_str);
        let message = result["result"].as_str().into_iter().chain(errors).collect::<Vec<_>>().join("; ");
        let error = text(&self.error["error"]);
        let is_the_accounts = ACCOUNT_ERRORS.contains(&error)
            || text(&self.error["api_error_code"]).contains("spend_limit")
            || text(&self.error["api_error"]).starts_with("org_disabled");
        let class = match (text(&result["subtype"]), error, result["api_error_status"].as_u64()) {
            ("error_max_structured_output_retries", ..) => FailureClass::BadVerdict,
            ("error_max_turns", ..) => FailureClass::Timeout,
            (_, "rate_limit", _) | (.., Some(429)) if self.limit.is_some() => FailureClass::UsageLimit,
            _ if is_the_accounts => FailureClass::AuthFailure,
            (.., Some(status)) => phrases::class_with_status(status, &message),
            (_, "rate_limit", None) => FailureClass::RateLimit,
            // A request that got no status never reached the server.
            (_, "server_error" | "overloaded" | "unknown", None) => FailureClass::NetworkError,
            _ => FailureClass::Unknown,
        };
        let retry_after_ms = match class {
            FailureClass::UsageLimit => self.limit.as_ref().and_then(|limit| limit["resetsAt"].as_u64()).map(|reset| {
                reset.saturating_mul(1000).saturating_sub(Timestamp::now().as_millisecond().unsigned_abs())
            }),
            FailureClass::RateLimit => self.retry_delay_ms,
            _ => None,
        };
        Failure { class, message, retry_after_ms }
    }
}

impl Stream for ClaudeStream {
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>> {
        match text(&event["type"]) {
            kind @ ("assistant" | "user") => {
                if kind == "assistant" {
                    self.assistant(event);
                }
                return Some(list(&event["message"]["content"]).iter().filter_map(|it| self.block(it)).collect());
            }
            "stream_event" => match &event["event"] {
                part if part["type"] == "message_start" => self.count_input(&part["message"]),
                part => self.tokens = self.tokens.saturating_add(count(&part["usage"]["output_tokens"])),
            },
            "system" if event["subtype"] == "api_retry" => {
                self.retry_delay_ms = event["retry_delay_ms"].as_u64().filter(|_| event["error"] == "rate_limit");
                if event["error"] == "authentication_failed" {
                    self.refused_logins += 1;
                }
                return Some(vec![Entry::problem(&event["error"])]);
            }
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                // Any 429 is reported as rejected. A limit of the subscription has a name or a reset.
                let is_named = !limit["rateLimitType"].is_null() || !limit["resetsAt"].is_null();
                self.limit = (limit["status"] == "rejected" && is_named).then(|| limit.clone());
            }
            "result" => {
                self.running.clear();
                self.result = Some(event.clone());
                let problem = (event["is_error"] == true).then(|| event.get("result").unwrap_or(&event["subtype"]));
                let entry = problem.map(Entry::problem).or(event.get("structured_output").map(Entry::answer));
                return Some(Vec::from_iter(entry));
            }
            "system" | "tool_progress" => {
                let failed = list(&event["mcp_servers"])
                    .iter()
                    .filter(|it| it["status"] == "failed" || it["status"] == "needs-auth");
                self.absent_servers
                    .extend(failed.map(|it| format!("{} did not start ({})", text(&it["name"]), text(&it["status"]))));
            }
            _ => return None,
        }
        Some(Vec::new())
    }

    fn is_waiting(&self) -> bool {
        !self.running.is_empty()
    }

    fn foregone(&self) -> Option<Outcome> {
        // One refusal may be an expired token, which Claude Code renews before it tries again.
        if self.refused_logins >= 2 {
            let message = "the credentials were refused; log in with `claude`, or check the key";
            return Some(failed(FailureClass::AuthFailure, message));
        }
        let delay = self.retry_delay_ms.filter(|_| self.limit.is_none())?;
        told_to_wait(FailureClass::RateLimit, "the provider asked us to slow down", delay)
    }

    fn keeps_to_the_budget(&self) -> bool {
        !self.is_unpriced
    }

    fn usage(&self) -> Usage {
        let result = self.result.as_ref().unwrap_or(&Value::Null);
        let cost_usd = if self.session.is_resumed {
            // The total may take in the earlier attempts, which have been charged. Older releases give nothing else.
            let models = result["model_usage_since_last_result"].as_object();
            models.and_then(|models| models.values().map(|model| model["costUSD"].as_f64()).sum())
        } else {
            result["total_cost_usd"].as_f64()
        };
        match cost_usd {
            Some(cost_usd) if !self.is_unpriced => Usage { cost_usd, unpriced_tokens: 0 },
            _ => {
                let reported = input_tokens(&result["usage"]).saturating_add(count(&result["usage"]["output_tokens"]));
                Usage { cost_usd: 0.0, unpriced_tokens: self.tokens.max(reported) }
            }
        }
    }

    fn conversation(&self) -> Option<(&str, Vec<PathBuf>)> {
        let Session { id, config_dir, folder, .. } = &self.session;
        let expected = folder.with_extension("jsonl");
        // One that began in another working directory stays in that one's folder.
        let elsewhere = if expected.exists() { None } else { saved_conversation(config_dir, id) };
        let saved = [expected].into_iter().chain(elsewhere);
        Some((id, saved.flat_map(|file| [file.with_extension(""), file]).collect()))
    }

    fn obstacles(&self) -> Vec<String> {
        let denials = self.result.iter().flat_map(|result| list(&result["permission_denials"]));
        let refused =
            |it: &Value| format!("Claude Code refused {} {}", text(&it["tool_name"]), subject(&it["tool_input"]));
        self.absent_servers.iter().map(|why| format!("the MCP server {why}")).chain(denials.map(refused)).collect()
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        let result = self.result.as_ref().ok_or(unexplained(exit))?;
        if result["subtype"] == "error_max_budget_usd" {
            return Ok(Outcome::OverBudget);
        }
        if result["is_error"] != false {
            return Ok(Outcome::Failed(self.failure(result)));
        }
        match &result["structured_output"] {
            _ if *exit != Exit::Code(0) => Err(FailureClass::BadVerdict),
            Value::Null => Ok(answer_in(text(&result["result"]))),
            answer => Ok(Outcome::Answer(answer.clone())),
        }
    }
}

fn input_tokens(usage: &Value) -> u64 {
    let fresh = count(&usage["input_tokens"]).saturating_add(count(&usage["cache_creation_input_tokens"]));
    weighted_tokens(fresh, count(&usage["cache_read_input_tokens"]))
}
