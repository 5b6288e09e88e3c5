//! The one way in which Shipwheel runs agents, checks and hooks.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use shipwheel_core::events::Refusal;
use shipwheel_core::failure::descriptor_hint;
use shipwheel_core::text::{one_line, shell_quoted};

use crate::job::{End, Job, JobKind, Ran};
use crate::mutex::lock;
use crate::network::filter::{Reach, targets_in};
use crate::network::hosts::Target;
use crate::network::neighbours::Neighbours;
use crate::process::lines::Tail;
use crate::process::supervisor::{Exit, Order};
use crate::process::{self, Finished, Launch, MAX_OUTPUT_MB, Stop, Watcher};
use crate::sandbox::advice::advice;
use crate::sandbox::policy::{Access, resolve};
use crate::sandbox::{Caches, Compartment, Confined, Needs, Sandbox, system};
use crate::scratch::{Scratch, Step};
use crate::survey::Survey;
use crate::tools::Tools;
use crate::{Activation, AgentGrants, Cancel, Environment, Redactor, SandboxSettings, conversation, recording};

const OUTPUT_BYTES: usize = 16 * 1024;
/// For the short scripts that we run ourselves.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct HostSettings {
    /// A binary whose `main` starts with [`helper_main`](crate::helper_main).
    pub exe: PathBuf,
    pub env: Environment,
    pub checkout: PathBuf,
    /// A private directory of ours for this repository.
    pub scratch: PathBuf,
    /// `None` is the user's `sandbox.enabled = false`.
    pub sandbox: Option<SandboxSettings>,
    /// `checks.env`.
    pub check_variables: Vec<String>,
    /// By the agent's name, without a model.
    pub agents: BTreeMap<String, AgentGrants>,
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("this system cannot confine agents and checks: {0}")]
    CannotConfine(io::Error),
    #[error("{agent}'s own sandbox does not start on this system: {said}")]
    AgentSandbox { agent: String, said: String },
    #[error("{program} {found} is too old: Shipwheel needs {lowest} or later")]
    TooOld { program: &'static str, package: &'static str, found: String, lowest: String },
    #[error("cannot create a working directory in {path}: {why}")]
    Scratch { path: PathBuf, why: io::Error },
}

impl HostError {
    pub fn hint(&self) -> String {
        let hint = match self {
            _ if let Some(hint) = descriptor_hint(&self.to_string()) => hint,
            HostError::TooOld { package, .. } => &format!("upgrade it, as with `npm install -g {package}`"),
            HostError::CannotConfine(_) => {
                "to run them with all of your own access, set `sandbox.enabled = false` in ~/.config/shipwheel/config.toml"
            }
            HostError::AgentSandbox { .. } => {
                "it needs user namespaces, and docs/safety.md says how to allow them; or name another agent in [roles]"
            }
            HostError::Scratch { .. } => "check its permissions, or free some space",
        };
        hint.to_owned()
    }
}

pub struct Host {
    pub(crate) exe: PathBuf,
    pub(crate) env: Environment,
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) scratch: Scratch,
    pub(crate) agents: BTreeMap<String, AgentGrants>,
    pub(crate) neighbours: Neighbours,
    pub(crate) activation: Activation,
    pub(crate) tools: Tools,
    check_variables: Vec<String>,
    /// The agents' programs that have been found fit.
    pub(crate) probed: Mutex<BTreeSet<&'static str>>,
    survey: Survey,
    redactor: Redactor,
}

impl Host {
    pub fn new(settings: HostSettings) -> Result<Host, HostError> {
        let HostSettings { exe, env, checkout, scratch: path, sandbox, check_variables, agents } = settings;
        // The one that macOS hands out takes up half of the 104 bytes that a socket's path may have.
        let is_usable = |dir: &PathBuf| dir.is_dir() && !resolve(dir).starts_with("/private/var/folders");
        let system_temp = env.path("TMPDIR").filter(is_usable).unwrap_or_else(|| "/tmp".into());
        let scratch =
            Scratch::create(&path, system_temp).map_err(|why| HostError::Scratch { path: path.clone(), why })?;
        let redactor = Redactor::of(&env);
        // The user has called these secret, whatever they look like.
        let passed = check_variables.iter().chain(agents.values().flat_map(|grants| &grants.env));
        passed.filter_map(|name| env.get(name)).for_each(|value| redactor.add(value));
        let mut host = Host {
            sandbox: sandbox.map(|settings| Sandbox::new(settings, &env, &checkout, &check_variables)),
            neighbours: Neighbours::default(),
            activation: Activation::default(),
            tools: Tools::default(),
            probed: Mutex::default(),
            survey: Survey::default(),
            exe,
            env,
            scratch,
            agents,
            check_variables,
            redactor,
        };
        host.choose_layers().map_err(|why| match why.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => HostError::Scratch { path, why },
            _ => HostError::CannotConfine(why),
        })?;
        Ok(host)
    }

    /// Has the steps that run in worktrees get these variables.
    pub fn activating(self, activation: Activation) -> Host {
        Host { activation, ..self }
    }

    /// Has dev and QA get these.
    pub fn with_tools(self, tools: Tools) -> Host {
        tools.servers.iter().for_each(|server| server.teach(&self.redactor));
        Host { tools, ..self }
    }

    /// Ends the processes, and removes the temporary files, that a killed Shipwheel left in this repository. Its
    /// agents' conversations are redacted.
    pub fn sweep(&self) {
        self.scratch.sweep();
        conversation::redact_orphans(&self.scratch, &self.redactor);
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// What confines steps on this system, in words.
    pub fn means(&self) -> Option<String> {
        self.sandbox.as_ref().map(|sandbox| system::means(sandbox.layers))
    }

    /// What is left open to steps, each as a sentence for the user.
    pub fn gaps(&self) -> Vec<String> {
        let off = || vec!["the sandbox is off: agents and checks run with all of your own access".into()];
        self.sandbox.as_ref().map_or_else(off, |sandbox| system::gaps(sandbox.layers))
    }

    /// The hosts that the project has been seen to need.
    pub fn learned_hosts(&self) -> BTreeSet<String> {
        self.sandbox.iter().flat_map(|sandbox| sandbox.known_hosts.learned()).map(|target| target.entry()).collect()
    }

    /// Runs a job supervised, confined and without the user's secrets. A program that cannot be started fails with
    /// status 127, as in a shell.
    pub fn run(&self, job: &Job) -> io::Result<Ran> {
        self.run_with_input(job, String::new())
    }

    pub fn run_with_input(&self, job: &Job, input: String) -> io::Result<Ran> {
        let needs = self.needs(job);
        let has_own_loopback = self.sandbox.as_ref().is_some_and(|sandbox| sandbox.layers.namespaces);
        if has_own_loopback || job.kind == JobKind::Own {
            return self.attempt(job, &needs, &self.scratch.step()?, &input);
        }
        // A result that another step's server may have had a part in is thrown away, and the job runs again alone.
        let step = self.scratch.step()?;
        let presence = self.neighbours.arrive(job.cancel);
        let (first, had_a_neighbour) = presence.watch(&step.mark, || self.attempt(job, &needs, &step, &input));
        let first = first?;
        let was_crowded_out = first.end != End::Success && presence.was_crowded_out(&first.output);
        if first.end == End::Cancelled || !(had_a_neighbour || was_crowded_out) {
            return Ok(first);
        }
        drop(presence);
        let _alone = self.neighbours.arrive_alone(job.cancel);
        let mut second = self.attempt(job, &needs, &self.scratch.step()?, &input)?;
        second.learned_hosts.extend(first.learned_hosts);
        Ok(second)
    }

    /// For an agent's own program, which needs its login.
    pub(crate) fn run_unconfined(&self, job: &Job) -> io::Result<Ran> {
        self.execute(job, &self.needs(job), &self.scratch.step()?, None, "")
    }

    fn needs<'a>(&'a self, job: &Job<'a>) -> Needs<'a> {
        let hook_folders = job.readable.iter().filter(|_| job.kind == JobKind::Hook);
        let caches = if job.kind == JobKind::AgentSetup { Caches::Agents } else { Caches::Checks };
        Needs {
            readable: job.readable.to_vec(),
            programs: hook_folders.flat_map(|folder| crate::hooks::programs(folder)).collect(),
            passed: if job.kind == JobKind::Own { &[] } else { &self.check_variables },
            reach: if job.kind == JobKind::Base { Reach::Learning } else { Reach::Known },
            ..Needs::plain(job.cwd, caches)
        }
    }

    fn attempt(&self, job: &Job, needs: &Needs, step: &Step, input: &str) -> io::Result<Ran> {
        let confined = self.confine(step, needs)?;
        let mut ran = self.execute(job, needs, step, confined.as_ref(), input)?;
        let Some(confined) = confined else { return Ok(ran) };
        ran.learned_hosts = confined.network.learned();
        if matches!(ran.end, End::Success | End::Cancelled) {
            ran.refused = confined.explainer.refused_hosts();
            return Ok(ran);
        }
        if let Some(limit) = system::inherent_limit(&ran.output) {
            ran.output = format!("{}\nshipwheel: {limit}\n", ran.output.trim_end());
            return Ok(ran);
        }
        ran.refused = confined.explainer.explain(&ran.output);
        if ran.refused.is_empty() && job.kind == JobKind::Base {
            ran.refused = self.guess_needs(job, &confined, &ran.output);
        }
        if !ran.refused.is_empty() {
            ran.output = format!("{}\n{}", ran.output.trim_end(), self.redactor.redact(&advice(&ran.refused)));
        }
        Ok(ran)
    }

    fn execute(
        &self,
        job: &Job,
        needs: &Needs,
        step: &Step,
        confined: Option<&Confined>,
        input: &str,
    ) -> io::Result<Ran> {
        let compartment = confined.map(|confined| &confined.compartment);
        let mut env = self.step_environment(&self.env, needs.passed, step, compartment);
        env.extend(job.env.iter().cloned());
        let mut env = self.activation.apply(env, job.cwd, &step.temp);
        let recorder = recording::start(job, step, &mut env)?;
        let confinement = compartment.map(|compartment| compartment.confinement.clone());
        let order = Order {
            argv: job.argv.to_vec(),
            cwd: job.cwd.to_owned(),
            input: input.into(),
            confinement,
            servers: Vec::new(),
        };
        let launch = Launch {
            exe: &self.exe,
            order,
            env,
            mark: &step.mark,
            timeout: job.timeout,
            idle_timeout: None,
            cancel: job.cancel,
            serve: &|listeners| confined.map_or(Ok(()), |confined| confined.network.serve(listeners)),
        };
        let mut tail = Tail::default();
        let finished = self.supervise(&launch, confined, &mut tail)?;
        let mut output = tail.last(OUTPUT_BYTES, &self.redactor);
        let (end, note) = ending(finished, job.argv.first().map_or("", String::as_str));
        if let Some(note) = note {
            output = format!("{}\nshipwheel: {note}\n", output.trim_end());
        }
        let tests = recording::finish(recorder, job, step, &self.redactor);
        Ok(Ran { end, output, refused: Vec::new(), learned_hosts: Vec::new(), tests })
    }

    pub(crate) fn confine(&self, step: &Step, needs: &Needs) -> io::Result<Option<Confined>> {
        self.sandbox.as_ref().map(|sandbox| sandbox.confine(step, needs)).transpose()
    }

    /// `users` as a step is to have it: without secrets but the `passed`, and with its own folders and proxy.
    pub(crate) fn step_environment(
        &self,
        users: &Environment,
        passed: &[String],
        step: &Step,
        compartment: Option<&Compartment>,
    ) -> Environment {
        let mut env = users.without_secrets();
        env.extend(passed.iter().filter_map(|name| Some((name, users.get(name)?))));
        env.set("TMPDIR", &step.temp);
        compartment.map(|compartment| compartment.environment(&env)).unwrap_or(env)
    }

    /// Runs a step, and meanwhile asks the package managers about each host that it wants and that is not known.
    pub(crate) fn supervise(
        &self,
        launch: &Launch,
        confined: Option<&Confined>,
        watcher: &mut impl Watcher,
    ) -> io::Result<Finished> {
        let Some((sandbox, confined)) = self.sandbox.as_ref().zip(confined) else {
            return process::run(launch, watcher);
        };
        let ended = &Cancel::default();
        let worktree = &launch.order.cwd;
        let answer_inquiries = || {
            for (wanted, done) in lock(&confined.inquiries).iter().map_while(|inquiry| inquiry) {
                let run = |script: &str, reach| self.hosts_refused_to(script, reach, ended);
                self.survey.look_for(&wanted, worktree, &self.env, &sandbox.known_hosts, run);
                // The connection may have been given up.
                let _ = done.send(());
            }
        };
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, answer_inquiries)?;
            let finished = process::run(launch, watcher);
            ended.cancel();
            // The thread above listens until it gets this.
            let _ = confined.end_inquiries.send(None);
            finished
        })
    }

    fn hosts_refused_to(&self, script: &str, reach: Reach, cancel: &Cancel) -> Option<BTreeSet<Target>> {
        let step = self.scratch.step().ok().filter(|_| !cancel.is_cancelled())?;
        let (ran, confined) = self.run_script(script, &step, &step.temp, reach, cancel).ok()?;
        (ran.end != End::Cancelled).then(|| targets_in(&confined.explainer.refused_file))
    }

    /// A failure often does not name the variable or the port that it lacked, but the project's files do.
    fn guess_needs(&self, job: &Job, confined: &Confined, output: &str) -> Vec<Refusal> {
        let clues = confined.explainer.clues(output);
        if clues.is_empty() {
            return Vec::new();
        }
        let patterns: String = clues.iter().map(|clue| format!(" -e {}", shell_quoted(clue))).collect();
        let script = format!("git grep -ohIwF{patterns} -- . ':!.*' ':!*.md' ':!*.lock' ':!*lock.json' | sort -u");
        let searched =
            self.scratch.step().and_then(|step| self.run_script(&script, &step, job.cwd, Reach::Nowhere, job.cancel));
        let mut mentions = vec![searched.map(|(ran, _)| ran.output).unwrap_or_default()];
        mentions.extend(job.argv.iter().cloned());
        mentions.extend(self.env.text().filter(|(_, value)| value.contains("://")).map(|(_, value)| value.to_owned()));
        confined.explainer.guess(&clues, &mentions.join("\n"))
    }

    /// Runs a script of ours in the sandbox, with no secret and no cache.
    fn run_script(
        &self,
        script: &str,
        step: &Step,
        cwd: &Path,
        reach: Reach,
        cancel: &Cancel,
    ) -> io::Result<(Ran, Confined)> {
        let argv = &["/bin/sh", "-c", script].map(String::from);
        let job = Job {
            kind: JobKind::Own,
            argv,
            cwd,
            readable: &[],
            env: &[],
            recording: None,
            timeout: SCRIPT_TIMEOUT,
            cancel,
        };
        let needs = Needs { reach, caches: Caches::None, ..self.needs(&job) };
        let confined = self.confine(step, &needs)?.ok_or(io::ErrorKind::Unsupported)?;
        Ok((self.execute(&job, &needs, step, Some(&confined), "")?, confined))
    }

    /// Takes the best layers that work. `unshare` can succeed and give no rights, so only a whole step can tell.
    fn choose_layers(&mut self) -> io::Result<()> {
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let mut outcome = Err(io::Error::other("it has neither Landlock (Linux 5.19 or later) nor user namespaces"));
        for layers in system::candidates(sandbox.settings.at_most)? {
            self.sandbox.iter_mut().for_each(|sandbox| sandbox.layers = layers);
            outcome = self
                .trial()
                .map_err(|why| io::Error::new(why.kind(), format!("with {}, {why}", system::means(layers))));
            // A lack of descriptors says nothing against these layers, and must not lead to weaker ones.
            if outcome.as_ref().err().is_none_or(|why| descriptor_hint(&why.to_string()).is_some()) {
                break;
            }
        }
        outcome
    }

    /// Tries files of the repository itself, since some file systems, such as WSL's `/mnt/c`, do not obey the rules.
    fn trial(&self) -> io::Result<()> {
        let Some(Sandbox { settings, .. }) = &self.sandbox else { return Ok(()) };
        let withheld = resolve(&settings.git_dir.join("HEAD"));
        let mut script = format!("(: <{}) 2>/dev/null && echo leaked; ", shell_quoted(&withheld.to_string_lossy()));
        if let Some(object) = any_object(&settings.git_dir) {
            script += &format!(": <{}", shell_quoted(&object.to_string_lossy()));
        }
        let step = self.scratch.step()?;
        let (ran, confined) =
            self.run_script(&format!("{script}\n: >file"), &step, &step.temp, Reach::Nowhere, &Cancel::default())?;
        if ran.end != End::Success {
            return Err(io::Error::other(format!("a trial failed: {}", one_line(ran.output.trim()))));
        }
        if ran.output.contains("leaked") && confined.explainer.policy.access(&withheld) == Access::None {
            let folder = settings.git_dir.display();
            return Err(io::Error::other(format!(
                "the file system of {folder} ignores the rules; move the repository"
            )));
        }
        Ok(())
    }
}

fn any_object(git_dir: &Path) -> Option<PathBuf> {
    let folders =
        std::fs::read_dir(git_dir.join("objects")).ok()?.flatten().filter(|folder| folder.file_name() != "info");
    folders.flat_map(|folder| std::fs::read_dir(folder.path())).flatten().flatten().map(|file| file.path()).next()
}

fn ending(finished: Finished, program: &str) -> (End, Option<String>) {
    match (finished.stop, finished.exit) {
        (Some(Stop::Cancelled), _) => (End::Cancelled, None),
        (Some(Stop::Flooded), _) => {
            (End::Failed(None), Some(format!("ended after printing more than {MAX_OUTPUT_MB} MB")))
        }
        (Some(_), _) => (End::TimedOut, None),
        (None, Exit::Code(0)) => (End::Success, None),
        (None, Exit::Code(code)) => (End::Failed(Some(code)), None),
        (None, Exit::Killed) => (End::Failed(None), None),
        (None, exit @ Exit::NotStarted(_)) => (End::Failed(Some(127)), Some(format!("`{program}` {exit}"))),
    }
}

impl Watcher for Tail {
    const MERGED: bool = true;

    fn stdout(&mut self, bytes: &[u8]) {
        self.push(bytes);
    }
}
