//! OpenCode, with the user's login, providers and model, and none of the rest of their config.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Access;
use shipwheel_core::usage::Usage;

use super::mcp::{self, Endpoint};
use super::protocol::{
    COMMAND_TIMEOUT_MS, Context, Invocation, Stream, answer_in, count, failed, text, told_to_wait, unexplained,
    weighted_tokens,
};
use super::whole::{self, Wants, Whole};
use super::{answer_tool, phrases};
use crate::pictures::{attachments, picture};
use crate::process::supervisor::Exit;
use crate::scratch::{Step, create_private};
use crate::transcript::entry::Entry;
use crate::user_files::{merge, opencode_config, opencode_login, read_json};
use crate::{Environment, Login, Outcome};

const ANSWER_TOOL: &str = "shipwheel_answer";
/// The user's settings that say where the model is and which to use.
const ACCOUNT_SETTINGS: &[&str] = &["disabled_providers", "enabled_providers", "model", "provider", "small_model"];
const SWITCHES: &[&str] = &[
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
];
/// It runs the plugins that these hold or name, despite the switch above.
const LOADED: &[&str] = &[".opencode", "opencode.json", "opencode.jsonc"];

pub(crate) fn login(env: &Environment) -> Login {
    let (saved, config) = (read_json(&opencode_login(env)), opencode_config(env));
    let providers = [&saved, &config["provider"]].into_iter().flat_map(Value::as_object).flat_map(Map::keys);
    let providers = Vec::from_iter(providers.map(String::as_str).collect::<BTreeSet<_>>());
    // It also takes any provider's key from the environment, and some of its models are free.
    if providers.is_empty() {
        Login::Unknown
    } else {
        Login::Present(format!("what OpenCode has for {}", providers.join(", ")))
    }
}

/// Where it saves long output, which the turn's commands must be able to read.
pub(super) fn saved_output(step: &Step) -> io::Result<PathBuf> {
    let folder = step.program_dir()?.join("data/opencode/tool-output");
    create_private(&folder).map(|()| folder)
}

pub(super) fn invocation(context: &Context) -> io::Result<Invocation> {
    let Context { host, turn, step, .. } = context;
    let (own, login) = (step.program_dir()?, opencode_login(&host.env));
    let wants = Wants { loads: LOADED, logins: vec![login.clone()], renewed: vec![login.clone()] };
    let is_kept =
        |name: &str| !name.starts_with("OPENCODE_") || name == "OPENCODE_API_KEY" || name == "OPENCODE_AUTH_CONTENT";
    let mut whole = whole::confine(context, wants, host.env.keeping(|name, _| is_kept(name)))?;
    step.file("config/opencode/opencode.json", &config(context, &mut whole)?.to_string())?;
    // With these it takes its plugins' library for installed. It would otherwise wait for that, and ours needs none.
    step.file(
        "config/opencode/package-lock.json",
        r#"{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}"#,
    )?;
    create_private(&own.join("config/opencode/node_modules"))?;
    // A renewed token replaces the old one at the vendor, so it must reach the user's own file.
    symlink(&login, own.join("data/opencode/auth.json"))?;
    let last_used = read_json(&host.env.dir("XDG_STATE_HOME", ".local/state").join("opencode/model.json"));
    step.file("state/opencode/model.json", &last_used.to_string())?;

    let Whole { mut env, confinement, relay, .. } = whole;
    env.extend(
        [("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data"), ("XDG_STATE_HOME", "state")]
            .map(|(name, folder)| (name, own.join(folder))),
    );
    env.extend(SWITCHES.iter().map(|name| (name, "1")));
    env.set("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", COMMAND_TIMEOUT_MS);
    let writable = [turn.cwd, &step.temp];
    let saved = saved_output(step)?;
    let readable: Vec<&Path> = turn.readable.iter().chain([&saved]).map(PathBuf::as_path).chain(writable).collect();
    env.set("SHIPWHEEL_FOLDERS", json!({"read": readable, "write": writable}).to_string());

    let mut args = ["run", "--format=json", "--print-logs", "--log-level=ERROR"].map(String::from).to_vec();
    args.extend(turn.model.map(|model| format!("--model={model}")));
    let pictures = attachments(turn.lists).into_iter().filter(|path| picture(path).is_some());
    args.extend(pictures.map(|path| format!("--file={}", path.display())));
    let stream = Box::<OpenCodeStream>::default();
    Ok(Invocation { args, env, input: turn.prompt.into(), confinement, servers: relay.finish()?, stream })
}

fn config(context: &Context, whole: &mut Whole) -> io::Result<Value> {
    let Context { host, turn, step, .. } = context;
    let mut config = opencode_config(&host.env);
    config.as_object_mut().into_iter().for_each(|all| all.retain(|name, _| ACCOUNT_SETTINGS.contains(&name.as_str())));
    // A permission that is left to ask for would end the turn. Paths are our plugin's to check.
    let mut permission = json!({"*": "deny", "external_directory": "allow", ANSWER_TOOL: "allow"});
    let tools: &[&str] = match turn.role.access() {
        Access::Nothing => &[],
        Access::Read => &["read", "grep", "glob"],
        Access::Run => &["read", "bash"],
        Access::Write => &["read", "edit", "bash"],
    };
    tools.iter().for_each(|tool| permission[tool] = "allow".into());
    let mut servers = json!({answer_tool::SERVER: {"type": "local", "command": answer_tool::command(context)?}});
    for (id, endpoint) in mcp::serve(context, &mut whole.relay)? {
        permission[format!("{id}_*")] = "allow".into();
        servers[id] = match endpoint {
            Endpoint::Relayed(word) => json!({"type": "local", "command": whole.relay.command(&word)}),
            Endpoint::Http { url, headers, .. } => json!({"type": "remote", "url": url, "headers": headers}),
        };
    }
    // In the config itself, `{env:NAME}` in a project's conventions would be filled in.
    step.file("config/opencode/role.md", &format!("{}\n\n{}", turn.system, answer_tool::instruction(ANSWER_TOOL)))?;
    step.file("config/opencode/plugins/shipwheel.js", include_str!("opencode.js"))?;
    let role = json!({"mode": "primary", "prompt": "{file:role.md}", "permission": permission});
    let ours = json!({
        "agent": {"role": role, "title": {"disable": true}},
        "default_agent": "role",
        "mcp": servers,
        "shell": whole.shell,
        // These would run the project's code beside the login, or send the conversation elsewhere.
        "formatter": false,
        "lsp": false,
        "share": "disabled",
        "snapshot": false,
    });
    merge(&mut config, ours);
    Ok(config)
}

/// Reads the events of `opencode run --format=json`, and those of our plugin.
#[derive(Default)]
struct OpenCodeStream {
    is_guarded: bool,
    foregone: Option<Outcome>,
    running: BTreeSet<String>,
    refused: Vec<String>,
    usage: Usage,
    answer: Option<Value>,
    message: String,
    error: Option<Failure>,
}

impl OpenCodeStream {
    fn tool_ended(&mut self, part: &Value) -> Entry {
        let state = &part["state"];
        self.running.remove(text(&part["callID"]));
        if part["tool"] == ANSWER_TOOL && state["status"] == "completed" {
            return Entry::answer(self.answer.insert(state["input"].clone()));
        }
        let failed = state["status"] != "completed" || count(&state["metadata"]["exit"]) != 0;
        Entry::Output { text: text(state.get("output").unwrap_or(&state["error"])).into(), failed }
    }

    fn add_request(&mut self, part: &Value) {
        let (tokens, cost_usd) = (&part["tokens"], part["cost"].as_f64().unwrap_or_default().max(0.0));
        let fresh = [&tokens["input"], &tokens["output"], &tokens["reasoning"], &tokens["cache"]["write"]].map(count);
        let tokens = weighted_tokens(fresh.into_iter().fold(0, u64::saturating_add), count(&tokens["cache"]["read"]));
        self.usage += Usage { cost_usd, unpriced_tokens: if cost_usd > 0.0 { 0 } else { tokens } };
    }
}

impl Stream for OpenCodeStream {
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>> {
        let part = &event["part"];
        let mut entry = None;
        match text(&event["type"]) {
            "shipwheel.loaded" => self.is_guarded = true,
            "shipwheel.call" if event["tool"] == ANSWER_TOOL => {}
            "shipwheel.call" => {
                self.running.insert(text(&event["callID"]).into());
                entry = Some(Entry::call(text(&event["tool"]), &event["args"]));
            }
            "shipwheel.refused" => {
                self.refused.push(format!("OpenCode may not {} {}", text(&event["tool"]), text(&event["name"])))
            }
            // It would wait in silence for as long as it is told to, and retry a spent balance for a minute.
            "shipwheel.retry" => {
                let message = text(&event["message"]);
                self.foregone = if phrases::is_spent(message) {
                    Some(failed(FailureClass::AuthFailure, message))
                } else {
                    // Azure and Google speak of a quota in a minute's limit too.
                    let class = phrases::class_of(message).filter(|class| *class != FailureClass::AuthFailure);
                    told_to_wait(class.unwrap_or(FailureClass::RateLimit), message, count(&event["delay"]))
                };
                entry = Some(Entry::problem(&event["message"]));
            }
            "step_start" if !self.is_guarded => {
                self.foregone =
                    Some(failed(FailureClass::Unknown, "OpenCode did not load the plugin that guards its login"));
            }
            "step_start" => {}
            "step_finish" => self.add_request(part),
            "tool_use" => entry = Some(self.tool_ended(part)),
            "reasoning" => entry = Some(Entry::Thought(text(&part["text"]).into())),
            "text" => {
                text(&part["text"]).clone_into(&mut self.message);
                entry = Some(Entry::said(&self.message));
            }
            "error" => entry = Some(Entry::Problem(self.error.get_or_insert(failure(&event["error"])).message.clone())),
            _ => return None,
        }
        Some(Vec::from_iter(entry))
    }

    /// For a model that it does not know, the event says only to look here.
    fn read_log(&mut self, lines: &str) {
        if lines.contains("ProviderModelNotFoundError") {
            let message = "OpenCode does not have that model; `opencode models` lists those that it has";
            self.error = Some(Failure::new(FailureClass::AuthFailure, message));
        }
    }

    fn is_waiting(&self) -> bool {
        !self.running.is_empty()
    }

    fn foregone(&self) -> Option<Outcome> {
        self.foregone.clone()
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn obstacles(&self) -> Vec<String> {
        self.refused.clone()
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        match (&self.error, exit) {
            (Some(failure), _) if *exit != Exit::Code(0) || self.answer.is_none() => {
                Ok(Outcome::Failed(failure.clone()))
            }
            (_, Exit::Code(0)) => Ok(self.answer.clone().map_or_else(|| answer_in(&self.message), Outcome::Answer)),
            _ => Err(unexplained(exit)),
        }
    }
}

fn failure(error: &Value) -> Failure {
    let data = &error["data"];
    let message = text(data.get("message").unwrap_or(&error["name"]));
    let class = match data["statusCode"].as_u64() {
        _ if error["name"] == "ProviderAuthError" => FailureClass::AuthFailure,
        Some(status) => phrases::class_with_status(status, &format!("{message} {}", text(&data["responseBody"]))),
        None if data["isRetryable"] == true => FailureClass::NetworkError,
        None => phrases::class_of(message).unwrap_or(FailureClass::Unknown),
    };
    let seconds = text(&data["responseHeaders"]["retry-after"]).parse::<u64>().ok();
    Failure { class, message: message.into(), retry_after_ms: seconds.map(|seconds| seconds.saturating_mul(1000)) }
}
