//! A model on loopback whose every answer comes from a closure. It speaks to the real `claude`, `codex`, `opencode` and
//! `gemini`, each in its own API.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::{model_requests, model_wire};

/// The made-up key with which the agents are pointed at the model.
pub const KEY: &str = "made-up-model-key-0123";

/// Every request is kept and repeats the whole conversation, so one without end would fill the memory.
const LONGEST_CONVERSATION: usize = 100;

/// What the model does with one request.
#[derive(Clone, Debug)]
pub enum Step {
    Text(String),
    /// Each tool's name and input. For Codex, a string is the input of a free-form tool.
    Tools(Vec<(String, Value)>),
    /// The structured answer, in the way that the asking agent expects it.
    Verdict(Value),
    Error {
        status: u16,
        error: Value,
        headers: Vec<(String, String)>,
    },
    /// Closes the connection without a word.
    Drop,
}

impl Step {
    pub fn text(text: impl Into<String>) -> Step {
        Step::Text(text.into())
    }

    pub fn tool(name: &str, input: Value) -> Step {
        Step::Tools(vec![(name.into(), input)])
    }

    pub fn verdict(verdict: Value) -> Step {
        Step::Verdict(verdict)
    }

    /// Claude Code's shell tool.
    pub fn bash(command: &str) -> Step {
        Step::tool("Bash", json!({"command": command}))
    }

    /// Claude Code's tool for writing a file. A relative path starts in the agent's working directory.
    pub fn write(path: impl AsRef<Path>, content: &str) -> Step {
        Step::tool("Write", json!({"file_path": path.as_ref(), "content": content}))
    }

    /// Codex's shell tool.
    pub fn codex_shell(command: &str) -> Step {
        Step::tool("exec_command", json!({"cmd": command, "login": false, "yield_time_ms": 30_000}))
    }

    /// An HTTP error, where `kind` is the API's name for it, such as `rate_limit_error`.
    pub fn error(status: u16, kind: &str, message: &str) -> Step {
        Step::Error { status, error: json!({"type": kind, "message": message}), headers: Vec::new() }
    }

    /// A Claude subscription's limit, which resets at a Unix time.
    pub fn subscription_limit(resets_at: u64) -> Step {
        Step::error(429, "rate_limit_error", "Rate limited")
            .header("anthropic-ratelimit-unified-status", "rejected")
            .header("anthropic-ratelimit-unified-representative-claim", "five_hour")
            .header("anthropic-ratelimit-unified-reset", resets_at)
    }

    /// Adds a header to an error.
    pub fn header(mut self, name: &str, value: impl ToString) -> Step {
        let Step::Error { headers, .. } = &mut self else { panic!("only an error takes headers") };
        headers.push((name.into(), value.to_string()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub bytes: usize,
    /// The body in the shape of Anthropic's API, unless it is Codex's.
    plain: Value,
}

/// Who is asking, going by the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    OpenCode,
    Gemini,
}

impl Client {
    fn of(path: &str) -> Option<Client> {
        let endings = [
            ("/messages", Client::Claude),
            ("/responses", Client::Codex),
            ("/chat/completions", Client::OpenCode),
            (":streamGenerateContent", Client::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, client)| client)
    }

    /// Codex answers in a message.
    pub(crate) fn answer_tool(self) -> &'static str {
        match self {
            Client::Claude | Client::Codex => "StructuredOutput",
            Client::OpenCode => "shipwheel_answer",
            Client::Gemini => "mcp_shipwheel_answer",
        }
    }
}

impl Request {
    pub fn client(&self) -> Client {
        Client::of(&self.path).unwrap_or(Client::Claude)
    }

    pub fn is_codex(&self) -> bool {
        self.client() == Client::Codex
    }

    /// Runs a command with the shell tool of the agent that is asking.
    pub fn shell(&self, command: &str) -> Step {
        match self.client() {
            Client::Claude => Step::bash(command),
            Client::Codex => Step::codex_shell(command),
            Client::OpenCode => Step::tool("bash", json!({"command": command, "description": "A command"})),
            Client::Gemini => Step::tool("run_shell_command", json!({"command": command})),
        }
    }

    /// Creates a file of one line with its tool for that.
    pub fn write(&self, path: &str, line: &str) -> Step {
        let content = format!("{line}\n");
        match self.client() {
            Client::Claude => Step::write(path, &content),
            Client::Codex => Step::tool(
                "apply_patch",
                json!(format!("*** Begin Patch\n*** Add File: {path}\n+{content}*** End Patch\n")),
            ),
            Client::OpenCode => Step::tool("write", json!({"filePath": path, "content": content})),
            Client::Gemini => Step::tool("write_file", json!({"file_path": path, "content": content})),
        }
    }

    /// Reads a file with its tool for that.
    pub fn read(&self, path: &str) -> Step {
        match self.client() {
            Client::Claude => Step::tool("Read", json!({"file_path": path})),
            Client::Codex => self.shell(&format!("cat '{path}'")),
            Client::OpenCode => Step::tool("read", json!({"filePath": path})),
            Client::Gemini => Step::tool("read_file", json!({"file_path": path})),
        }
    }

    /// The text that holds the brief, which stays the same through a conversation.
    pub fn brief(&self) -> Option<String> {
        let blocks = self.messages().iter().flat_map(|item| {
            item["content"]
                .as_str()
                .into_iter()
                .chain(list(&item["content"]).iter().filter_map(|it| it["text"].as_str()))
        });
        blocks
            .chain(self.plain["system"].as_str())
            .find(|text| text.contains("# Your brief"))
            .map(|text| text.trim_end().into())
    }

    pub fn model(&self) -> &str {
        self.plain["model"].as_str().unwrap_or_default()
    }

    /// How many times the model has already answered in this conversation.
    pub fn turn(&self) -> usize {
        let from_model = |item: &Value| {
            item["role"] == "assistant" || item["type"].as_str().is_some_and(|kind| kind.ends_with("_call"))
        };
        self.messages().chunk_by(|a, b| from_model(a) == from_model(b)).filter(|run| from_model(&run[0])).count()
    }

    pub fn system(&self) -> String {
        text_in(&self.plain["system"]) + &text_in(&self.plain["instructions"]) + &self.said_by("developer")
    }

    /// Everything said in the user's name, without tool results.
    pub fn prompt(&self) -> String {
        self.said_by("user")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        list(&self.plain["tools"]).iter().filter_map(|tool| tool["name"].as_str()).collect()
    }

    /// The schema of the structured answer that is asked for.
    pub fn schema(&self) -> &Value {
        let tool = list(&self.plain["tools"]).iter().find(|tool| tool["name"] == self.client().answer_tool());
        tool.map_or(&self.plain["text"]["format"]["schema"], |tool| &tool["input_schema"])
    }

    /// What each tool call so far returned.
    pub fn tool_results(&self) -> Vec<String> {
        let blocks = self.messages().iter().flat_map(|message| list(&message["content"]));
        let claude = blocks.filter(|block| block["type"] == "tool_result").map(|block| &block["content"]);
        claude.chain(self.messages().iter().filter_map(|item| item.get("output"))).map(text_in).collect()
    }

    /// Whether `text` is anywhere in the headers or the body.
    pub fn mentions(&self, text: &str) -> bool {
        self.headers.values().any(|value| value.contains(text)) || self.body.to_string().contains(text)
    }

    fn messages(&self) -> &[Value] {
        list(&self.plain[if self.is_codex() { "input" } else { "messages" }])
    }

    fn said_by(&self, role: &str) -> String {
        self.messages().iter().filter(|item| item["role"] == role).map(|item| text_in(&item["content"])).collect()
    }
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text_in(content: &Value) -> String {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).map(|text| format!("{text}\n")).collect()
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Step + Send + Sync>,
    requests: Mutex<Vec<Request>>,
}

/// Serves until it is dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    shared: Option<Arc<Shared>>,
}

impl ScriptedModel {
    /// `script` is called for each model request, from several threads at once if agents run in parallel.
    pub fn start(script: impl Fn(&Request) -> Step + Send + Sync + 'static) -> ScriptedModel {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared { script: Box::new(script), requests: Mutex::default() });
        let alive = Arc::downgrade(&shared);
        thread::spawn(move || {
            for (connection, shared) in listener.incoming().flatten().map_while(|it| Some((it, alive.upgrade()?))) {
                thread::spawn(move || serve(connection, &shared));
            }
        });
        ScriptedModel { address, shared: Some(shared) }
    }

    /// Plays `steps` in each conversation. The last one repeats.
    pub fn playing(steps: impl Into<Vec<Step>>) -> ScriptedModel {
        let steps = steps.into();
        ScriptedModel::start(move |request| steps[request.turn().min(steps.len() - 1)].clone())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.iter().flat_map(|shared| shared.requests.lock().unwrap().clone()).collect()
    }

    /// The variables that point `claude` at this model, with an API key.
    pub fn claude_env(&self) -> [(&'static str, String); 2] {
        [("ANTHROPIC_BASE_URL", self.url()), ("ANTHROPIC_API_KEY", KEY.into())]
    }

    /// Points `codex` at this model through the configuration in `home`, and returns the variable with its key.
    pub fn configure_codex(&self, home: &Path) -> [(&'static str, String); 1] {
        let config = format!(
            "model = \"gpt-5.5\"\nmodel_provider = \"scripted\"\n\n[model_providers.scripted]\nname = \"scripted\"\n\
             base_url = \"{}/v1\"\nenv_key = \"SCRIPTED_API_KEY\"\nwire_api = \"responses\"\n\
             request_max_retries = 0\nstream_max_retries = 0\n",
            self.url()
        );
        write(&home.join(".codex/config.toml"), &config);
        [("SCRIPTED_API_KEY", KEY.into())]
    }

    /// Points `opencode` at this model, through the config and the login in `home`.
    pub fn configure_opencode(&self, home: &Path) {
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": self.url() + "/v1"}, "models": {"large": {}}});
        let config = json!({"model": "scripted/large", "provider": {"scripted": provider}});
        write(&home.join(".config/opencode/opencode.jsonc"), &format!("// The user's own.\n{config}"));
        write(
            &home.join(".local/share/opencode/auth.json"),
            &json!({"scripted": {"type": "api", "key": KEY}}).to_string(),
        );
    }

    /// Points `gemini` at this model, through the settings in `home`.
    pub fn configure_gemini(&self, home: &Path) {
        write(&home.join(".gemini/settings.json"), r#"{"model": {"name": "gemini-2.5-pro"}}"#);
        write(&home.join(".gemini/.env"), &format!("GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL={}\n", self.url()));
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.shared = None;
        // Wakes the listener, which then finds the script gone. If this fails, it has stopped already.
        let _ = TcpStream::connect(self.address);
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Where the pinned agents are.
pub fn agents_bin_dir() -> PathBuf {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/tools/node_modules/.bin");
    dir.canonicalize().expect("the pinned agents are not installed; run the tests with tests/run")
}

/// This process's `PATH`, with the pinned agents first.
pub fn path_with_agents() -> String {
    format!("{}:{}", agents_bin_dir().display(), std::env::var("PATH").unwrap_or_default())
}

fn serve(mut connection: TcpStream, shared: &Shared) -> io::Result<()> {
    let request = receive(&connection)?;
    let number = {
        let mut requests = shared.requests.lock().unwrap();
        requests.push(request.clone());
        requests.len()
    };
    let (status, headers, body) = if request.path.ends_with("/count_tokens") {
        (200, Vec::new(), json!({"input_tokens": request.bytes / 4}).to_string())
    } else if Client::of(&request.path).is_none() {
        (404, Vec::new(), "{}".into())
    } else if request.turn() > LONGEST_CONVERSATION {
        (400, Vec::new(), json!({"error": {"message": "the script repeats without end"}}).to_string())
    } else {
        match (shared.script)(&request) {
            Step::Drop => return Ok(()),
            Step::Error { status, mut error, headers } => {
                if request.client() == Client::Gemini {
                    error["code"] = status.into();
                }
                (status, headers, json!({"type": "error", "error": error}).to_string())
            }
            step => (200, Vec::new(), model_wire::events(&request, step, number)),
        }
    };
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {kind}\r\n{headers}");
    connection.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

fn receive(connection: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(connection);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (first, fields) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let path = first.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let fields = fields.iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (bytes, body) = (body.len(), serde_json::from_slice::<Value>(&body).unwrap_or_default());
    let plain = match Client::of(&path) {
        Some(Client::OpenCode) => model_requests::from_chat(&body),
        Some(Client::Gemini) => model_requests::from_gemini(&path, &body),
        _ => body.clone(),
    };
    Ok(Request { path, headers, body, bytes, plain })
}
