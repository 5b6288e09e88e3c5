//! A model on loopback whose every answer comes from a closure. It speaks to the real `claude`, `codex`, `opencode` and
//! `gemini`, each in its own API.

mod dialects;
mod request;
mod step;
mod wire;

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::json;

pub use self::request::{Client, Request};
pub use self::step::Step;

/// The made-up key with which the agents are pointed at the model.
pub const KEY: &str = "made-up-model-key-0123";

/// Every request is kept and repeats the whole conversation, so one without end would fill the memory.
const LONGEST_CONVERSATION: usize = 100;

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

/// This process's `PATH`, with the pinned agents first. Other releases in `SHIPWHEEL_TEST_AGENTS` come before those.
pub fn path_with_agents() -> String {
    let others = std::env::var("SHIPWHEEL_TEST_AGENTS").map(|folder| folder + ":").unwrap_or_default();
    format!("{others}{}:{}", agents_bin_dir().display(), std::env::var("PATH").unwrap_or_default())
}

fn serve(mut connection: TcpStream, shared: &Shared) -> io::Result<()> {
    let request = request::receive(&connection)?;
    let number = {
        let mut requests = shared.requests.lock().unwrap();
        // Older releases of Claude Code open their connection early, with a request that says nothing.
        if request.method != "HEAD" {
            requests.push(request.clone());
        }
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
            step => (200, Vec::new(), wire::events(&request, step, number)),
        }
    };
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {kind}\r\n{headers}");
    connection.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
