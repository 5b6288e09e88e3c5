//! Where a test's repository is, and how to act on it as one of three people.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;

use super::proxy::Proxy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    /// Owns the repository. The code under test runs as this person.
    Owner,
    Writer,
    /// May read, open issues and comment.
    Stranger,
}

impl Person {
    pub(super) const ALL: [Self; 3] = [Self::Owner, Self::Writer, Self::Stranger];

    pub fn login(self) -> &'static str {
        match self {
            Self::Owner => "acme",
            Self::Writer => "writer",
            Self::Stranger => "stranger",
        }
    }
}

#[derive(Clone)]
pub struct Site {
    /// The value of `tracker.kind`.
    pub kind: &'static str,
    /// `owner/name`.
    pub repository: String,
    pub proxy: Arc<Proxy>,
    /// The API's root, past the proxy.
    pub(super) api: String,
    pub(super) tokens: [String; 3],
    /// The forge's own copy, which tests only read.
    pub(super) bare: PathBuf,
}

impl Site {
    /// The forge's web root.
    pub fn url(&self) -> String {
        format!("http://{}", self.proxy.address())
    }

    /// What `origin` should be.
    pub fn remote_url(&self) -> String {
        format!("{}/{}.git", self.url(), self.repository)
    }

    pub fn token(&self, person: Person) -> &str {
        &self.tokens[person as usize]
    }

    /// The variable that logs Shipwheel in as `person`.
    pub fn env(&self, person: Person) -> BTreeMap<String, String> {
        let name = if self.kind == "github" { "GH_TOKEN" } else { "GITEA_TOKEN" };
        BTreeMap::from([(name.into(), self.token(person).into())])
    }

    /// The table for `.shipwheel/config.toml`.
    pub fn config(&self) -> String {
        format!("[tracker]\nkind = \"{}\"\n", self.kind)
    }

    /// Runs git in `directory`, logged in as the owner, and returns what it printed.
    pub fn git(&self, directory: &Path, args: &[&str]) -> String {
        let login = format!("http.extraHeader=Authorization: token {}", self.token(Person::Owner));
        git(directory, &[&["-c", &login], args].concat(), "").unwrap()
    }

    /// Adds a commit that writes `file` to `branch`, which starts from `main` if it is new. Returns the commit.
    pub fn push(&self, branch: &str, file: &str, message: &str) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let git = |args: &[&str]| self.git(scratch.path(), args);
        let start = if self.branches().iter().any(|known| known == branch) { branch } else { "main" };
        git(&["clone", "--quiet", "--branch", start, &self.remote_url(), "."]);
        std::fs::write(scratch.path().join(file), message).unwrap();
        git(&["add", file]);
        git(&["commit", "--quiet", "--message", message]);
        git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
        git(&["rev-parse", "HEAD"])
    }

    /// Runs a git command that only reads on the forge's own copy.
    pub fn inspect(&self, args: &[&str]) -> String {
        git(&self.bare, args, "").unwrap()
    }

    pub fn branches(&self) -> Vec<String> {
        self.inspect(&["branch", "--format=%(refname:short)"]).lines().map(Into::into).collect()
    }

    /// The messages on the first-parent line of `main`, newest first, without the repository's first commit.
    pub fn landed(&self) -> Vec<String> {
        let log = self.inspect(&["log", "--first-parent", "--min-parents=1", "-z", "--format=%B", "main"]);
        log.split_terminator('\0').map(|message| message.trim().into()).collect()
    }

    /// Calls a path under the repository.
    pub fn call(&self, person: Person, method: &str, path: &str, body: Value) -> Value {
        self.call_at(person, method, &format!("/repos/{}{path}", self.repository), body)
    }

    pub fn read(&self, path: &str) -> Value {
        self.call(Person::Writer, "GET", path, Value::Null)
    }

    pub(super) fn list(&self, path: &str) -> Vec<Value> {
        let page = |page| self.read(&format!("{path}&page={page}")).as_array().unwrap().clone();
        (1..).map(page).take_while(|items| !items.is_empty()).flatten().collect()
    }

    pub(super) fn call_at(&self, person: Person, method: &str, path: &str, body: Value) -> Value {
        self.try_call(person, method, path, &body).unwrap_or_else(|refusal| panic!("{method} {path}: {refusal}"))
    }

    pub(super) fn try_call(&self, person: Person, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.api))
            .header("authorization", format!("token {}", self.token(person)))
            .header("connection", "close")
            .header("content-type", "application/json")
            .body(if body.is_null() { String::new() } else { body.to_string() });
        let mut response = agent().run(request.unwrap()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        match response.status() {
            status if status.is_success() => Ok(serde_json::from_str(&text).unwrap_or_default()),
            status => Err(format!("{status} {text}")),
        }
    }
}

pub(super) fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent()
}

/// Git with none of the machine's settings.
pub(super) fn git_command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
    git.args(["-c", "safe.directory=*", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]);
    git
}

pub(super) fn feed(command: &mut Command, input: &[u8]) -> std::process::Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command that stops reading has failed, and its status says so.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

pub(super) fn git(directory: &Path, args: &[&str], input: &str) -> Result<String, String> {
    let output = feed(git_command(directory).args(args), input.as_bytes());
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
