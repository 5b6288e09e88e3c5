//! How Claude Code's shell commands are confined while Claude Code keeps its login.
//!
//! It runs each command through a wrapper, which hands it to one server inside the step's sandbox. So all commands of
//! a turn share a network and a `/tmp`, and one can end a process that another started.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use crate::Environment;
use crate::backend::permission;
use crate::network::random_key;
use crate::process::descriptors;
use crate::process::supervisor::{Server, from_its_folder};
use crate::sandbox::advice::advice;
use crate::sandbox::explain::Explainer;
use crate::scratch::Step;

pub(crate) const WRAPPER_FLAG: &str = "--internal-confine";
pub(crate) const SERVER_FLAG: &str = "--internal-serve-shell";
/// Names the file with the wrapper's [`Terms`].
const TERMS: &str = "SHIPWHEEL_CONFINE";
/// Where the system cannot keep other steps from the server's socket, this keeps them from using it.
const KEY: &str = "SHIPWHEEL_SHELL_KEY";
const STDOUT: &str = "/dev/stdout";
const EXPLAINED_BYTES: u64 = 8192;

#[derive(Serialize, Deserialize)]
struct Terms {
    socket: PathBuf,
    key: String,
    worktree: PathBuf,
    explainer: Option<Explainer>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    key: String,
    script: String,
    cwd: PathBuf,
}

/// Sets the variables that make Claude Code use the wrapper, and returns the server, whose commands get `commands`.
pub(crate) fn install(
    env: &mut Environment,
    mut commands: Environment,
    exe: &Path,
    step: &Step,
    worktree: &Path,
    explainer: Option<Explainer>,
) -> io::Result<Server> {
    // Claude Code writes its commands for one of these two, so both sides must agree on which.
    let preferred = env.path("SHELL").filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
    let shell = preferred.filter(|shell| shell.exists()).or_else(|| env.find_program("bash"));
    let shell = shell.unwrap_or_else(|| "/bin/bash".into());
    let terms = Terms { socket: step.socket(), key: random_key()?, worktree: worktree.into(), explainer };
    env.set("CLAUDE_CODE_SHELL", &shell);
    env.set("CLAUDE_CODE_SHELL_PREFIX", format!("{} {WRAPPER_FLAG}", exe.display()));
    env.set(TERMS, step.file("shell.json", &serde_json::to_string(&terms)?)?);
    commands.set(KEY, &terms.key);
    // Nobody is there to close an editor.
    commands.set("GIT_EDITOR", "true");
    Ok(Server {
        argv: vec![exe.display().to_string(), SERVER_FLAG.into(), shell.display().to_string()],
        env: commands.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        socket: terms.socket,
    })
}

pub(crate) fn wrapper_main(script: &OsStr) -> ExitCode {
    let (status, note) = ask_server(&script.to_string_lossy())
        .unwrap_or_else(|error| (126, format!("shipwheel: cannot run the command in the sandbox: {error}\n")));
    // There is nowhere else to report a failure to report.
    let _ = io::stderr().write_all(note.as_bytes());
    ExitCode::from(status)
}

/// The command's status, and what the sandbox refused if it failed.
fn ask_server(script: &str) -> io::Result<(u8, String)> {
    let Terms { socket, key, worktree, explainer } =
        serde_json::from_slice(&fs::read(std::env::var_os(TERMS).unwrap_or_default())?)?;
    if script == permission::HOOK {
        serde_json::to_writer(io::stdout(), &permission::decide(&serde_json::from_reader(io::stdin())?, &worktree))?;
        return Ok((0, String::new()));
    }
    let refused_before = explainer.as_ref().map(Explainer::refused_hosts).unwrap_or_default();
    let request = Request { key, script: script.into(), cwd: std::env::current_dir()? };
    let mut server = UnixStream::connect(from_its_folder(&socket)?)?;
    descriptors::send(&server, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    server.write_all(format!("{}\n", serde_json::to_string(&request)?).as_bytes())?;
    let mut status = [0];
    server.read_exact(&mut status)?;
    let note = explainer.filter(|_| status != [0]).map(|explainer| {
        let mut refused = explainer.explain(&printed().unwrap_or_default());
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
pub(crate) fn server_main(shell: &OsStr) -> ExitCode {
    let Ok(listener) = io::stdin().as_fd().try_clone_to_owned().map(UnixListener::from) else {
        return ExitCode::FAILURE;
    };
    thread::scope(|scope| {
        for wrapper in listener.incoming().flatten() {
            // On any failure the connection closes, which the wrapper reports.
            let _ = thread::Builder::new().spawn_scoped(scope, move || serve(&wrapper, shell));
        }
    });
    ExitCode::FAILURE
}

fn serve(mut wrapper: &UnixStream, shell: &OsStr) -> io::Result<()> {
    let streams: [OwnedFd; 3] = descriptors::receive(wrapper)?.try_into().or(Err(io::ErrorKind::InvalidData))?;
    let [stdin, stdout, stderr] = streams;
    let mut line = String::new();
    BufReader::new(wrapper).read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    if std::env::var(KEY) != Ok(request.key) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut child = Command::new(shell)
        .args(["-c", &request.script])
        .current_dir(&request.cwd)
        .env("PWD", &request.cwd)
        .env_remove(KEY)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0)
        .spawn()?;
    let leader = Pid::from_child(&child);
    let has_ended = &AtomicBool::new(false);
    thread::scope(|scope| {
        // Claude Code ends a command that takes too long by killing the wrapper.
        thread::Builder::new().spawn_scoped(scope, move || {
            let _ = wrapper.read(&mut [0]);
            (!has_ended.load(Ordering::SeqCst)).then(|| kill_process_group(leader, Signal::KILL))
        })?;
        let status = child.wait()?;
        has_ended.store(true, Ordering::SeqCst);
        wrapper.write_all(&[status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8])
    })
}
