//! A throw-away home, checkout and worktree, all in the system's temporary directory.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use shipwheel_agents::*;
use shipwheel_core::failure::Failure;
use shipwheel_core::role::Role;
use shipwheel_core::usage::Usage;
use shipwheel_testkit::model::Step;
use tempfile::TempDir;

pub const HELPER: &str = env!("CARGO_BIN_EXE_test-helper");
pub const TIMEOUT: Duration = Duration::from_secs(120);

const NEWEST: u32 = u32::MAX;
/// This system, then those that lack a layer: stock Ubuntu 24.04, an older kernel, a container on one, and no Landlock.
pub const SYSTEMS: [Layers; 5] = [
    Layers { landlock: NEWEST, namespaces: true },
    WITHOUT_NAMESPACES,
    Layers { landlock: 3, namespaces: true },
    Layers { landlock: 2, namespaces: false },
    Layers { landlock: 0, namespaces: true },
];
pub const WITHOUT_NAMESPACES: Layers = Layers { landlock: NEWEST, namespaces: false };

pub struct World {
    root: TempDir,
    pub env: Environment,
    pub cwd: PathBuf,
    pub sandbox: SandboxSettings,
    pub check_variables: Vec<String>,
    /// Those of the agent that [`World::ask`] asks.
    pub grants: AgentGrants,
    pub readable: Vec<PathBuf>,
    /// `tools.mcp`.
    pub mcp: Vec<String>,
    pub has_skills: bool,
    pub role: Role,
    pub prompt: String,
    pub schema: Value,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub budget_usd: Option<f64>,
    pub cancel: Cancel,
    pub activity: Mutex<Vec<String>>,
    pub progress: Mutex<Vec<Usage>>,
}

impl World {
    pub fn new() -> World {
        let root = TempDir::new().unwrap();
        for dir in ["home", "checkout/.git/shipwheel", "pool/one (工作), [a]", "pool/two"] {
            fs::create_dir_all(root.path().join(dir)).unwrap();
        }
        symlink(HELPER, root.path().join("checkout/it's a - helper")).unwrap();
        fs::write(root.path().join("checkout/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
        let env = [("HOME", root.path().join("home").into()), ("PATH", std::env::var_os("PATH").unwrap())];
        World {
            env: env.into_iter().collect(),
            cwd: root.path().join("pool/one (工作), [a]"),
            sandbox: SandboxSettings {
                git_dir: root.path().join("checkout/.git"),
                state_dir: root.path().join("state"),
                ..SandboxSettings::default()
            },
            check_variables: Vec::new(),
            grants: AgentGrants::default(),
            root,
            readable: Vec::new(),
            mcp: Vec::new(),
            has_skills: false,
            role: Role::Dev,
            prompt: "the task".into(),
            schema: json!({"type": "object", "properties": {"summary": {"type": "string"}}, "required": ["summary"]}),
            timeout: TIMEOUT,
            idle_timeout: TIMEOUT,
            budget_usd: None,
            cancel: Cancel::default(),
            activity: Mutex::default(),
            progress: Mutex::default(),
        }
    }

    /// With no more than these layers of confinement.
    pub fn on(layers: Layers) -> World {
        let mut world = World::new();
        world.sandbox.at_most = Some(layers);
        world
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Empty if the file is not there.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Makes `program` on the path a shell script.
    pub fn stand_in(&mut self, program: &str, script: &str) {
        // A link to a script that is already there: one written now could still be open in another test's fork.
        symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/helper/stand-in"), self.path(program)).unwrap();
        self.env.set("PATH", format!("{}:/usr/bin:/bin", self.path("").display()));
        self.env.set("SCRIPT", script);
    }

    pub fn host(&self) -> Host {
        let tools = tools::Tools::choose(&self.mcp, self.has_skills, &self.path("checkout"), &self.env);
        self.try_host().unwrap().with_tools(tools.unwrap())
    }

    pub fn try_host(&self) -> Result<Host, HostError> {
        Host::new(HostSettings {
            exe: self.path("checkout/it's a - helper"),
            env: self.env.clone(),
            checkout: self.path("checkout"),
            scratch: self.path("checkout/.git/shipwheel/scratch"),
            sandbox: Some(self.sandbox.clone()),
            check_variables: self.check_variables.clone(),
            agents: [("mine".into(), self.grants.clone())].into(),
        })
    }

    pub fn check(&self, script: &str) -> Ran {
        self.run(&self.host(), JobKind::Check, script)
    }

    pub fn run(&self, host: &Host, kind: JobKind, script: &str) -> Ran {
        let argv = &shell(script);
        let job = Job {
            kind,
            argv,
            cwd: &self.cwd,
            readable: &[],
            env: &[],
            recording: None,
            timeout: self.timeout,
            cancel: &self.cancel,
        };
        host.run(&job).unwrap()
    }

    /// What a check that must pass prints.
    #[track_caller]
    pub fn output(&self, script: &str) -> String {
        let ran = self.check(script);
        assert_eq!(ran.end, End::Success, "{:?}: {}", self.sandbox.at_most, ran.output);
        ran.output
    }

    /// The lines that a check which must fail says would allow it.
    #[track_caller]
    pub fn lines_to_allow(&self, script: &str) -> String {
        let ran = self.check(script);
        let lines = lines_allowing(&ran.refused);
        assert!(ran.end != End::Success && ran.output.ends_with(&lines), "{:?}: {}", self.sandbox.at_most, ran.output);
        lines
    }

    pub fn ask(&self, backend: Backend) -> Reply {
        self.ask_on(&self.host(), backend)
    }

    pub fn ask_on(&self, host: &Host, backend: Backend) -> Reply {
        let agent = Agent { name: "mine".into(), backend, model: None };
        let turn = Turn {
            role: self.role,
            model: agent.model_for(self.role),
            item: "25",
            round: 2,
            cwd: &self.cwd,
            system: "the role",
            prompt: &self.prompt,
            schema: &self.schema,
            lists: &Map::from_iter([("criteria".to_owned(), json!([{"id": "C1"}]))]),
            readable: &self.readable,
            transcript: &self.path("transcript"),
            timeout: self.timeout,
            idle_timeout: self.idle_timeout,
            budget_usd: self.budget_usd,
            cancel: &self.cancel,
            on_activity: &|line| self.activity.lock().unwrap().push(line.to_owned()),
            on_progress: &|progress| self.progress.lock().unwrap().push(progress),
            resumption: Resumption { name: "25", attempt: "first", is_fresh: false, task: Some("task") },
        };
        host.ask(&agent, &turn)
    }

    pub fn ask_script(&self, script: &str) -> Reply {
        self.ask(Backend::Command { argv: shell(script), env: vec!["PASSED_TOKEN".into()] })
    }

    /// Runs `work`, and cancels it once the file `ready` is in the worktree.
    pub fn cancelled_when_ready<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_until("the step is ready", || self.cwd.join("ready").exists());
                self.cancel.cancel();
            });
            work()
        })
    }
}

pub fn shell(script: &str) -> Vec<String> {
    vec!["sh".into(), "-c".into(), script.into()]
}

pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT / 2, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn failure(reply: Reply) -> Failure {
    match reply.outcome {
        Outcome::Failed(failure) => failure,
        other => panic!("expected a failure, got {other:?}"),
    }
}

/// The model's last step, which becomes [`answer`].
pub fn done() -> Step {
    Step::verdict(json!({"summary": "ok"}))
}

pub fn answer() -> Outcome {
    Outcome::Answer(json!({"summary": "ok"}))
}
