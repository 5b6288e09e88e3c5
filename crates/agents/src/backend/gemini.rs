//! Gemini CLI, with the user's login and model, and none of the rest of their settings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use jiff::SignedDuration;
use serde_json::{Value, json};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Access;
use shipwheel_core::usage::Usage;

use super::mcp::{self, Endpoint};
use super::protocol::{Context, Invocation, Log, Stream, answer_in, count, text, unexplained, weighted_tokens};
use super::whole::{self, Wants, Whole};
use super::{answer_tool, phrases};
use crate::process::supervisor::Exit;
use crate::sandbox::places::{entries, locate};
use crate::transcript::entry::Entry;
use crate::user_files::{gemini_dir, gemini_variables, read_json};
use crate::{Environment, Login, Outcome};

const ANSWER_TOOL: &str = "mcp_shipwheel_answer";
/// Gemini CLI rewrites each `@` in a prompt and inlines the file that it names, so the brief goes with the role's text.
const PROMPT: &str =
    "Carry out the brief at the end of your instructions. Take it for a task of several steps that needs care.";
/// In the user's `.gemini`.
const LOGIN_FILES: [&str; 3] = ["gemini-credentials.json", "google_accounts.json", "oauth_creds.json"];
/// These would have it trust the repository's settings, or start itself again in a container.
const UNWANTED_VARIABLES: [&str; 2] = ["GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_SANDBOX"];
const EXIT_NOT_LOGGED_IN: i32 = 41;

pub(crate) fn login(env: &Environment) -> Login {
    match way_to_log_in(env).as_deref() {
        Some("oauth-personal") => Login::Present("your Google account".into()),
        Some("gemini-api-key") => Login::Present("your Gemini API key".into()),
        Some(other) => Login::Present(format!("your {other} account")),
        None => Login::Missing("run `gemini` and sign in, or export GEMINI_API_KEY"),
    }
}

fn way_to_log_in(env: &Environment) -> Option<String> {
    let mut variables = gemini_variables(env);
    variables.extend(env.iter());
    let ways = [
        ("GOOGLE_GENAI_USE_GCA", "oauth-personal"),
        ("GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai"),
        ("GEMINI_API_KEY", "gemini-api-key"),
    ];
    let implied = ways.into_iter().find(|(name, _)| variables.get(name).is_some_and(|value| value != "false"));
    let settings = read_json(&gemini_dir(env).join("settings.json"));
    settings["security"]["auth"]["selectedType"].as_str().or(implied.map(|(_, way)| way)).map(Into::into)
}

pub(super) fn invocation(context: &Context) -> io::Result<Invocation> {
    let Context { host, turn, step, .. } = context;
    let mut users = gemini_variables(&host.env);
    users.extend(host.env.keeping(|name, _| !UNWANTED_VARIABLES.contains(&name)).iter());
    let cloud = locate(".config/gcloud/application_default_credentials.json", &host.env);
    let logins = host.env.path("GOOGLE_APPLICATION_CREDENTIALS").into_iter().chain([cloud]).collect();
    // That `.env` could name the endpoint that gets the key. The settings beside it are not applied, but Gemini CLI
    // ends if it can see them and cannot read them, and only a namespace takes a folder out of sight.
    let has_a_view = context.confinement().is_some_and(|confinement| confinement.layers.namespaces);
    let loads = &[if has_a_view { ".gemini" } else { ".gemini/.env" }];
    let mut whole = whole::confine(context, Wants { loads, logins, renewed: Vec::new() }, users)?;
    step.file(".gemini/settings.json", &settings(context, &mut whole)?.to_string())?;
    for name in LOGIN_FILES {
        if let Ok(content) = fs::read_to_string(gemini_dir(&host.env).join(name)) {
            step.file(&format!(".gemini/{name}"), &content)?;
        }
    }

    let Whole { mut env, confinement, relay, .. } = whole;
    let system = [turn.system, &answer_tool::instruction(ANSWER_TOOL), turn.prompt].join("\n\n");
    env.set("GEMINI_SYSTEM_MD", step.file("system.md", &system)?);
    env.set("GEMINI_CLI_HOME", step.program_dir()?);
    let preload = json!(step.file("preload.cjs", include_str!("gemini.cjs"))?);
    env.set("NODE_OPTIONS", format!("{} --require {preload}", env.get("NODE_OPTIONS").unwrap_or_default()));
    // It would start a second copy of itself, and the first would not pass on an interrupt.
    env.extend([("GEMINI_CLI_NO_RELAUNCH", "true"), ("NO_BROWSER", "true")]);

    let mut args = ["--output-format=stream-json", "--skip-trust", "--approval-mode=yolo"].map(String::from).to_vec();
    args.push(format!("--policy={}", step.file("policy.toml", &policy(turn.role.access()))?));
    args.extend(turn.model.map(|model| format!("--model={model}")));
    let stream =
        Box::new(GeminiStream { projects: step.program_dir()?.join(".gemini/tmp"), ..GeminiStream::default() });
    Ok(Invocation { args, env, input: PROMPT.into(), confinement, servers: relay.finish()?, stream })
}

fn settings(context: &Context, whole: &mut Whole) -> io::Result<Value> {
    let Context { host, turn, .. } = context;
    let local = |argv: Vec<String>| json!({"command": argv[0], "args": argv[1..]});
    let mut servers = json!({answer_tool::SERVER: local(answer_tool::command(context)?)});
    for (id, endpoint) in mcp::serve(context, &mut whole.relay)? {
        servers[id] = match endpoint {
            Endpoint::Relayed(word) => local(whole.relay.command(&word)),
            Endpoint::Http { url, headers, is_sse } => {
                json!({if is_sse { "url" } else { "httpUrl" }: url, "headers": headers})
            }
        };
    }
    let mut settings = json!({
        "advanced": {"ignoreLocalEnv": true},
        "context": {"includeDirectories": turn.readable, "includeDirectoryTree": false},
        // Longer waits are the engine's, which shares them between jobs.
        "general": {"maxAttempts": 3, "enableAutoUpdate": false},
        "hooksConfig": {"enabled": false},
        "mcpServers": servers,
        "privacy": {"usageStatisticsEnabled": false},
        "skills": {"enabled": false},
        "tools": {"shell": {"enableInteractiveShell": false, "inactivityTimeout": turn.timeout.as_secs()}},
    });
    if let Some(way) = way_to_log_in(&host.env) {
        settings["security"] = json!({"auth": {"selectedType": way}});
    }
    let users = read_json(&gemini_dir(&host.env).join("settings.json"));
    for name in ["billing", "model", "modelConfigs"].into_iter().filter(|name| users[name].is_object()) {
        settings[name] = users[name].clone();
    }
    Ok(settings)
}

/// A tool that is denied is left out of the request.
fn policy(access: Access) -> String {
    let tools: &[&str] = match access {
        Access::Nothing => &[],
        Access::Read => &["read_file", "grep_search", "glob"],
        Access::Run => &["read_file", "run_shell_command"],
        Access::Write => &["read_file", "replace", "write_file", "run_shell_command"],
    };
    let allowed = json!([tools, &["mcp_*"]].concat());
    format!(
        "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 100\n\n\
         [[rule]]\ntoolName = {allowed}\ndecision = 'allow'\npriority = 200\n"
    )
}

/// Reads the events of `stream-json`.
#[derive(Default)]
struct GeminiStream {
    /// The saved conversation is below this. Only it tells of each request's tokens.
    projects: PathBuf,
    saved: Log,
    counted: BTreeSet<String>,
    tokens: u64,
    /// It arrives in pieces.
    message: String,
    running: BTreeSet<String>,
    /// The last call of the answer tool, and the last that was accepted.
    offered: (Value, Value),
    answer: Option<Value>,
    result: Option<Value>,
}

impl Stream for GeminiStream {
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>> {
        let said = (!self.message.is_empty()).then(|| Entry::said(&self.message));
        Some(match text(&event["type"]) {
            "init" => Vec::new(),
            "message" => {
                if event["role"] == "assistant" {
                    self.message.push_str(text(&event["content"]));
                }
                Vec::new()
            }
            "tool_use" => {
                self.message.clear();
                if event["tool_name"] == ANSWER_TOOL {
                    self.offered = (event["tool_id"].clone(), event["parameters"].clone());
                    return Some(Vec::from_iter(said));
                }
                self.running.insert(text(&event["tool_id"]).into());
                said.into_iter().chain([Entry::call(text(&event["tool_name"]), &event["parameters"])]).collect()
            }
            "tool_result" if event["tool_id"] == self.offered.0 && event["status"] == "success" => {
                vec![Entry::answer(self.answer.insert(self.offered.1.clone()))]
            }
            "tool_result" => {
                self.running.remove(text(&event["tool_id"]));
                vec![Entry::Output { text: text(&event["output"]).into(), failed: event["status"] != "success" }]
            }
            "error" => vec![Entry::problem(&event["message"])],
            "result" => {
                self.result = Some(event.clone());
                said.into_iter().chain(event["error"].get("message").map(Entry::problem)).collect()
            }
            _ => return None,
        })
    }

    fn catch_up(&mut self) {
        if self.saved.path.is_none() {
            self.saved.path = entries(&self.projects).flat_map(|project| entries(&project.join("chats"))).next();
        }
        // A message is saved again each time that one of its tool calls moves on.
        for message in self.saved.news().iter().filter(|message| message["tokens"].is_object()) {
            if self.counted.insert(text(&message["id"]).into()) {
                self.tokens =
                    self.tokens.saturating_add(tokens(&message["tokens"]["total"], &message["tokens"]["cached"]));
            }
        }
    }

    fn is_waiting(&self) -> bool {
        !self.running.is_empty()
    }

    fn usage(&self) -> Usage {
        let reported = self.result.as_ref().map(|it| tokens(&it["stats"]["total_tokens"], &it["stats"]["cached"]));
        Usage { cost_usd: 0.0, unpriced_tokens: self.tokens.max(reported.unwrap_or_default()) }
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        match (&self.result, exit) {
            (_, Exit::Code(EXIT_NOT_LOGGED_IN)) => Err(FailureClass::AuthFailure),
            (Some(result), Exit::Code(0)) if result["status"] == "success" || self.answer.is_some() => {
                Ok(self.answer.clone().map_or_else(|| answer_in(&self.message), Outcome::Answer))
            }
            (Some(result), Exit::Code(code @ 1..)) => {
                Ok(Outcome::Failed(failure(text(&result["error"]["message"]), *code)))
            }
            _ => Err(unexplained(exit)),
        }
    }
}

fn tokens(total: &Value, cached: &Value) -> u64 {
    weighted_tokens(count(total).saturating_sub(count(cached)), count(cached))
}

/// Its exit code is the HTTP status, less 256.
fn failure(message: &str, code: i32) -> Failure {
    let class = match u64::from(code.unsigned_abs()) + 256 {
        // Every 429 of Google's speaks of a quota, so only these words tell a day's from a minute's.
        429 if message.contains("daily quota") || message.contains("reset after") => FailureClass::UsageLimit,
        429 => FailureClass::RateLimit,
        status @ 400.. => phrases::class_with_status(status, message),
        _ => phrases::class_of(message).unwrap_or(FailureClass::Unknown),
    };
    let stated = ["retry after ", "reset after ", "retry in "].iter().find_map(|words| message.split_once(words));
    let delay = stated.and_then(|(_, rest)| {
        rest.split([' ', ']', '\n']).next()?.trim_end_matches('.').parse::<SignedDuration>().ok()
    });
    Failure {
        class,
        message: message.into(),
        retry_after_ms: delay.and_then(|delay| delay.as_millis().try_into().ok()),
    }
}
