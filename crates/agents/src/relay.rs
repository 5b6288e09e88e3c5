//! How an agent's shell commands and MCP servers are confined while its program keeps its login.
//!
//! The program starts each through a wrapper, which hands its standard streams to a server inside the sandbox. One
//! server runs all commands of a turn, so they share a `/tmp`, and one can end a process that another started.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use shipwheel_core::text::shell_quoted;

use crate::Environment;
use crate::backend::permission;
use crate::process::descriptors;
use crate::process::inheritance::spawn_lock;
use crate::process::supervisor::{Server, from_its_folder};
use crate::random_key;
use crate::sandbox::advice::advice;
use crate::sandbox::confinement::Confinement;
use crate::sandbox::explain::Explainer;
use crate::sandbox::system;
use crate::scratch::Step;

pub(crate) const WRAPPER_FLAG: &str = "--internal-confine";
pub(crate) const SERVER_FLAG: &str = "--internal-serve";
/// Where the system cannot keep other steps from the server's socket, this keeps them from using it.
const KEY: &str = "SHIPWHEEL_SHELL_KEY";
const TERMS_FILE: &str = "relay.json";
const STDOUT: &str = "/dev/stdout";
const EXPLAINED_BYTES: u64 = 8192;

#[derive(Serialize, Deserialize)]
struct Terms {
    shell: PathBuf,
    /// The sockets of the MCP servers, by the word that starts each in place of a script.
    others: BTreeMap<String, PathBuf>,
    key: String,
    worktree: PathBuf,
    explainer: Option<Explainer>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    key: String,
    /// With the folder to run it in. An MCP server takes neither.
    script: Option<(String, PathBuf)>,
}

/// The servers of one turn.
pub(crate) struct Relay<'a> {
    exe: &'a Path,
    step: &'a Step,
    terms: Terms,
    /// The file that the wrapper reads them from.
    terms_file: String,
    servers: Vec<Server>,
}

impl<'a> Relay<'a> {
    pub fn new(exe: &'a Path, step: &'a Step, worktree: &Path, explainer: Option<Explainer>) -> io::Result<Self> {
        let shell = step.program_dir()?.join("shell.sock");
        let terms = Terms { shell, others: BTreeMap::new(), key: random_key()?, worktree: worktree.into(), explainer };
        Ok(Relay { exe, step, terms, terms_file: step.file(TERMS_FILE, "")?, servers: Vec::new() })
    }

    pub fn serve_shell(&mut self, shell: &Path, mut env: Environment, confinement: Option<Confinement>) {
        // Nobody is there to close an editor.
        env.set("GIT_EDITOR", "true");
        let argv = [shell.display().to_string(), "-c".into()];
        self.serve(self.terms.shell.clone(), &argv, "/".as_ref(), env, confinement);
    }

    /// Returns the word that the wrapper takes for it.
    pub fn serve_other(
        &mut self,
        argv: &[String],
        cwd: &Path,
        env: Environment,
        confinement: Option<Confinement>,
    ) -> String {
        let word = format!("shipwheel-mcp-{}", self.terms.others.len());
        let socket = self.terms.shell.with_file_name(format!("{word}.sock"));
        self.terms.others.insert(word.clone(), socket.clone());
        self.serve(socket, argv, cwd, env, confinement);
        word
    }

    /// The command that runs `script` through the wrapper.
    pub fn command(&self, script: &str) -> Vec<String> {
        [&self.exe.to_string_lossy(), WRAPPER_FLAG, script, &self.terms_file].map(String::from).into()
    }

    /// Makes the wrapper a program called `name`, first on the `PATH` of `env`. It runs its last argument.
    pub fn install_as(&self, name: &str, env: &mut Environment) -> io::Result<String> {
        let [exe, terms] = [&*self.exe.to_string_lossy(), &self.terms_file].map(shell_quoted);
        let script = format!("#!/bin/sh\nfor last do :; done\nexec {exe} {WRAPPER_FLAG} \"$last\" {terms}\n");
        let path = self.step.file(&format!("bin/{name}"), &script)?;
        fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        let folder = self.step.program_dir()?.join("bin");
        let folders = [folder].into_iter().chain(std::env::split_paths(env.get("PATH").unwrap_or("/usr/bin:/bin")));
        env.set("PATH", std::env::join_paths(folders).map_err(io::Error::other)?);
        Ok(path)
    }

    pub fn finish(self) -> io::Result<Vec<Server>> {
        self.step.file(TERMS_FILE, &serde_json::to_string(&self.terms)?)?;
        Ok(self.servers)
    }

    fn serve(
        &mut self,
        socket: PathBuf,
        argv: &[String],
        cwd: &Path,
        mut env: Environment,
        confinement: Option<Confinement>,
    ) {
        env.set(KEY, &self.terms.key);
        self.servers.push(Server {
            argv: [self.exe.display().to_string(), SERVER_FLAG.into()]
                .into_iter()
                .chain(argv.iter().cloned())
                .collect(),
            env: env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            cwd: cwd.into(),
            socket,
            confinement,
        });
    }
}

pub(crate) fn wrapper_main(script: &OsStr, terms_file: &OsStr) -> ExitCode {
    let (status, note) = ask_server(&script.to_string_lossy(), terms_file.as_ref())
        .unwrap_or_else(|error| (126, format!("shipwheel: cannot run the command in the sandbox: {error}\n")));
    // There is nowhere else to report a failure to report.
    let _ = io::stderr().write_all(note.as_bytes());
    ExitCode::from(status)
}

/// The command's status, and what the sandbox refused if it failed.
fn ask_server(script: &str, terms_file: &Path) -> io::Result<(u8, String)> {
    let Terms { shell, others, key, worktree, explainer } = serde_json::from_slice(&fs::read(terms_file)?)?;
    if script == permission::HOOK {
        serde_json::to_writer(io::stdout(), &permission::decide(&serde_json::from_reader(io::stdin())?, &worktree))?;
        return Ok((0, String::new()));
    }
    let refused_before = explainer.as_ref().map(Explainer::refused_hosts).unwrap_or_default();
    let (socket, request) = match others.get(script) {
        Some(socket) => (socket, Request { key, script: None }),
        None => (&shell, Request { key, script: Some((script.into(), std::env::current_dir()?)) }),
    };
    let mut server = UnixStream::connect(from_its_folder(socket)?)?;
    descriptors::send(&server, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    server.write_all(format!("{}\n", serde_json::to_string(&request)?).as_bytes())?;
    let mut status = [0];
    server.read_exact(&mut status)?;
    let note = explainer.filter(|_| status != [0]).map(|explainer| {
        let printed = printed().unwrap_or_default();
        if let Some(limit) = system::inherent_limit(&printed) {
            return format!("shipwheel: {limit}\n");
        }
        let mut refused = explainer.explain(&printed);
        refused.retain(|refusal| !refused_before.contains(refusal) || script.contains(&refusal.subject));
        advice(&refused)
    });
    Ok((status[0], note.unwrap_or_default()))
}

/// The end of what the command printed. Claude Code collects it in a file, which is our standard output.
fn printed() -> Option<String> {
    let length = fs::metadata(STDOUT).ok().filter(Metadata::is_file)?.len();
    let mut end = vec![0; length.min(EXPLAINED_BYTES) as usize];
    File::open(STDOUT).ok()?.read_exact_at(&mut end, length.saturating_sub(EXPLAINED_BYTES)).ok()?;
    Some(String::from_utf8_lossy(&end).into_owned())
}

/// Its standard input is the socket on which it listens. The supervisor ends it.
pub(crate) fn server_main(program: &OsStr, args: &[OsString]) -> ExitCode {
    let Ok(listener) = io::stdin().as_fd().try_clone_to_owned().map(UnixListener::from) else {
        return ExitCode::FAILURE;
    };
    thread::scope(|scope| {
        for wrapper in listener.incoming().flatten() {
            // On any failure the connection closes, which the wrapper reports.
            let _ = thread::Builder::new().spawn_scoped(scope, move || serve(&wrapper, program, args));
        }
    });
    ExitCode::FAILURE
}

fn serve(mut wrapper: &UnixStream, program: &OsStr, args: &[OsString]) -> io::Result<()> {
    // A descriptor that has just been received can be inherited too.
    let spawning = spawn_lock();
    let streams: [OwnedFd; 3] = descriptors::receive(wrapper)?.try_into().or(Err(io::ErrorKind::InvalidData))?;
    let [stdin, stdout, stderr] = streams;
    let mut line = String::new();
    BufReader::new(wrapper).read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    if std::env::var(KEY) != Ok(request.key) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut command = Command::new(program);
    command.args(args).env_remove(KEY).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    if let Some((script, cwd)) = &request.script {
        command.arg(script).current_dir(cwd).env("PWD", cwd);
    }
    let mut child = command.spawn()?;
    // It holds the wrapper's streams, whose reader waits for them to close.
    drop((command, spawning));
    let leader = Pid::from_child(&child);
    let has_ended = &AtomicBool::new(false);
    thread::scope(|scope| {
        // An agent ends a command that takes too long by killing the wrapper.
        thread::Builder::new().spawn_scoped(scope, move || {
            let _ = wrapper.read(&mut [0]);
            (!has_ended.load(Ordering::SeqCst)).then(|| kill_process_group(leader, Signal::KILL))
        })?;
        let status = child.wait()?;
        has_ended.store(true, Ordering::SeqCst);
        wrapper.write_all(&[status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8])
    })
}
