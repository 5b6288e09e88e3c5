//! A throw-away home and repository, with a scripted agent behind the command back end.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(120);
/// Passes unless a script in `tests/` fails or some file says that it is broken.
const CHECK: &str = "for test in tests/*.sh; do sh \"$test\" || exit 1; done\n! grep -rs BROKEN --include='*.txt' .\n";

pub struct World {
    pub root: TempDir,
    pub repo: PathBuf,
    pub home: PathBuf,
    /// Agents may write here: each call's input, and a line for each call in `calls`.
    pub log: PathBuf,
    /// Beyond the few variables that every command gets.
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command in the background. It is killed if the test ends first.
pub struct Running {
    pub child: Child,
    output: TempDir,
}

impl World {
    /// A repository with one commit and no Shipwheel config.
    pub fn bare() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [repo, home, log] = ["repo", "home", "log"].map(|name| root.path().canonicalize().unwrap().join(name));
        let world = Self { root, repo, home, log, env: Vec::new() };
        write(&world.home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n");
        write(&world.log.join("calls"), "");
        world.write("README.md", "# Sample\n").git(&["init", "--quiet", "--initial-branch=main"]);
        world.commit();
        world
    }

    /// A project whose check passes, and whose agents are the shell functions in `agent.sh`, overridden by `roles`.
    pub fn new(roles: &str) -> Self {
        let world = Self::bare();
        world.write("check.sh", CHECK).write("greeting.txt", "hello\n");
        world.write("tests/greeting_test.sh", "grep -q hello greeting.txt || exit 1\n").commit();
        world.agent(roles).configure("");
        world
    }

    pub fn agent(&self, roles: &str) -> &Self {
        let script =
            format!("LOG='{}'\n{}\n{roles}\n\"$SHIPWHEEL_ROLE\"\n", self.log.display(), include_str!("agent.sh"));
        write(&self.agent_script(), &script);
        self
    }

    pub fn agent_script(&self) -> PathBuf {
        self.root.path().join("agent.sh")
    }

    /// Sets the project's config. The agent and the check are in the user's config, beneath it.
    pub fn configure(&self, toml: &str) -> &Self {
        // On a busy machine any suite counts as slow, and which turns a run takes would depend on the load.
        let defaults = format!(
            "[checks]\nwork_ahead = false\ntest = 'sh check.sh'\n[roles]\ndefault = 'scripted'\n[sandbox]\nwritable = [{:?}]\n\
             [agents.scripted]\nkind = 'command'\ncommand = ['sh', {:?}]\n",
            self.log,
            self.agent_script()
        );
        write(&self.home.join(".config/shipwheel/config.toml"), &defaults);
        self.write(".shipwheel/config.toml", toml)
    }

    /// As `configure`, with no check named.
    pub fn detect_checks(&self) -> &Self {
        self.configure("");
        let file = self.home.join(".config/shipwheel/config.toml");
        write(&file, &fs::read_to_string(&file).unwrap().replace("test = 'sh check.sh'\n", ""));
        self
    }

    /// An issue titled "Issue `id`".
    pub fn issue(&self, id: u32, body: &str) -> &Self {
        self.write(&format!(".shipwheel/issues/{id:03}.md"), &format!("# Issue {id}\n\n{body}\n"))
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        write(&self.repo.join(path), text);
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Commits everything but `.shipwheel/`.
    pub fn commit(&self) -> &Self {
        self.git(&["add", "--all", "--", ".", ":!.shipwheel"]);
        self.git(&["commit", "--quiet", "--message", "By hand"]);
        self
    }

    /// `program`, in the repository, with nothing of this machine's environment but where its tools are.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().stdin(Stdio::null());
        command.env("HOME", &self.home).env("PATH", "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin").env("TZ", "UTC");
        command.env("GIT_CONFIG_NOSYSTEM", "1").envs(self.env.iter().cloned());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    pub fn shipwheel(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_shipwheel"));
        command.args(args);
        command
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(&mut self.shipwheel(args))
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.start(args).finish()
    }

    /// The item as `status --json` has it.
    pub fn status(&self, id: &str) -> Value {
        self.run(&["status", "--json"]).exits(0).item(id)
    }

    /// Every agent call so far, as "role item round".
    pub fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.log.join("calls")).unwrap().lines().map(Into::into).collect()
    }

    pub fn calls_to(&self, role: &str) -> usize {
        self.calls().iter().filter(|call| call.split(' ').next() == Some(role)).count()
    }

    /// What the `call`th call to a role for an item was given.
    pub fn input(&self, role: &str, item: &str, call: u32) -> Value {
        serde_json::from_slice(&fs::read(self.log.join(format!("{role}-{item}-{call}.json"))).unwrap()).unwrap()
    }

    pub fn prompt(&self, role: &str, item: &str, call: u32) -> String {
        self.input(role, item, call)["prompt"].as_str().unwrap().into()
    }

    /// Lets an agent that called `await NAME` go on.
    pub fn release(&self, name: &str) {
        write(&self.log.join(name), "");
    }

    /// The ids in the trailers on the branch checked out, oldest first.
    pub fn landed(&self) -> Vec<String> {
        let trailers = self.git(&["log", "--reverse", "--format=%(trailers:key=Shipwheel-Item,valueonly)"]);
        trailers.lines().filter_map(|key| key.split(':').nth(1)).map(Into::into).collect()
    }

    pub fn journal_file(&self) -> PathBuf {
        self.repo.join(".git/shipwheel/journal.db")
    }

    /// Runs a script in the repository, as the user would.
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    /// Commits a test that runs `script`.
    pub fn test(&self, script: &str) -> &Self {
        self.write("tests/more_test.sh", &format!("set -e\n{script}\n")).commit()
    }

    /// `script`, with `$LOG` set as it is for agents.
    pub fn with_log(&self, script: &str) -> String {
        format!("LOG='{}'\n{script}\n", self.log.display())
    }

    /// A file that an agent or a check wrote in `$LOG`; empty if none did.
    pub fn logged(&self, name: &str) -> String {
        fs::read_to_string(self.log.join(name)).unwrap_or_default()
    }

    /// The files that the last commit changed.
    pub fn last_files(&self) -> String {
        self.git(&["-c", "core.quotePath=false", "show", "--format=", "--name-only"]).replace('\n', " ")
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        Self { child: command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap(), output }
    }

    pub fn has_said(&self, text: &str) -> bool {
        self.said().contains(text)
    }

    pub fn said(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join("stderr")).unwrap()).into_owned()
    }

    pub fn finish(mut self) -> Ran {
        let has_ended = holds_in_time(|| self.child.try_wait().unwrap().is_some());
        let read = |name| String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned();
        let (stdout, stderr) = (read("stdout"), read("stderr"));
        assert!(has_ended, "it did not end:\n{stderr}");
        Ran { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that `text` is in either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }

    #[track_caller]
    pub fn item(&self, id: &str) -> Value {
        let all = self.json();
        all["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["id"] == id)
            .unwrap_or_else(|| panic!("no {id}: {all}"))
            .clone()
    }
}

#[track_caller]
pub fn wait_until(condition: impl FnMut() -> bool) {
    assert!(holds_in_time(condition), "the condition never held");
}

fn holds_in_time(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn executable(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // A file that this process wrote could still be open in another test's fork, and would then refuse to run.
    let save = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && /bin/chmod 755 "$0""#;
    assert!(Command::new("/bin/sh").args(["-c", save]).arg(path).arg(script).status().unwrap().success());
}
