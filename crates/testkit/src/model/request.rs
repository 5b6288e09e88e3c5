//! What an agent has sent, read in the same way whichever agent it is.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::dialects::{self, list, text_in};
use super::step::Step;

#[derive(Clone, Debug)]
pub struct Request {
    pub(super) method: String,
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
    pub(super) fn of(path: &str) -> Option<Client> {
        let endings = [
            ("/messages", Client::Claude),
            ("/responses", Client::Codex),
            ("/chat/completions", Client::OpenCode),
            (":streamGenerateContent", Client::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, client)| client)
    }

    /// Codex answers in a message.
    pub(super) fn answer_tool(self) -> &'static str {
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

pub(super) fn receive(connection: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(connection);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (first, fields) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let method = first.split(' ').next().unwrap_or_default().to_owned();
    let path = first.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let fields = fields.iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (bytes, body) = (body.len(), serde_json::from_slice::<Value>(&body).unwrap_or_default());
    let plain = match Client::of(&path) {
        Some(Client::OpenCode) => dialects::from_chat(&body),
        Some(Client::Gemini) => dialects::from_gemini(&path, &body),
        _ => body.clone(),
    };
    Ok(Request { method, path, headers, body, bytes, plain })
}
