//! The process that stands between the engine and one step, so that nothing the step starts outlives either.
//!
//! Its standard input is a socket to the engine. One line of JSON brings the [`Order`], a further byte asks for an
//! interrupt, and the end of the stream, which the engine's death also causes, means kill. The sockets that listen in the step's
//! network go back first, and the [`Exit`] once every process is gone.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{descriptors, table};
use crate::sandbox::confinement::{Confinement, Entered};
use crate::sandbox::system;

pub(crate) const FLAG: &str = table::SUPERVISOR_FLAG;
pub(crate) const INTERRUPT: u8 = b'i';
/// Claude Code needs about 0.2 s after SIGINT to report what the turn cost.
const GRACE: Duration = Duration::from_millis(700);
/// A process that cannot be killed, such as one of another user, is given up on after this long.
const REAPING_LIMIT: Duration = Duration::from_secs(3);
const NAMESPACE_EXIT: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub input: String,
    /// Holds for the server, if there is one, and else for the program.
    pub confinement: Option<Confinement>,
    pub server: Option<Server>,
}

/// A second program, which runs the commands of the first. Its standard input listens at `socket`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Server {
    pub argv: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
    pub socket: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(i32),
    Killed,
    NotStarted(String),
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exited with status {code}"),
            Exit::Killed => write!(f, "was killed by a signal"),
            Exit::NotStarted(why) => write!(f, "could not be started: {why}"),
        }
    }
}

pub(crate) fn main() -> ExitCode {
    let report = || -> io::Result<()> {
        let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let exit = supervise(&control).unwrap_or_else(|error| Exit::NotStarted(error.to_string()));
        control.write_all(&serde_json::to_vec(&exit)?)
    };
    if report().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn supervise(control: &UnixStream) -> io::Result<Exit> {
    // A session of our own is out of reach of a signal to the engine's group, and has no terminal to prompt on.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;

    let mut requests = BufReader::new(control.try_clone()?);
    let mut line = String::new();
    requests.read_line(&mut line)?;
    let mut entered = Entered::default();
    let started = serde_json::from_str(&line).map_err(io::Error::from).and_then(|order: Order| {
        let child = start(&order, &mut entered)?;
        Ok((child, order.input))
    });
    let Entered { listeners, init } = entered;
    // It fails when the engine has died, which is noticed below.
    let _ = descriptors::send(control, &listeners.iter().map(AsFd::as_fd).collect::<Vec<_>>());
    drop(listeners);
    let (mut child, input) = started.inspect_err(|_| table::kill(&table::descendants()))?;

    let leader = Pid::from_child(&child);
    let exit = control.try_clone().and_then(|hangup| {
        thread::Builder::new().spawn(move || signals.forever().next().map(|_| hangup.shutdown(Shutdown::Read)))?;
        attend(&mut child, input, requests)
    });
    reap_all(leader, init);
    exit
}

fn start(order: &Order, entered: &mut Entered) -> io::Result<Child> {
    let confinement = order.confinement.as_ref();
    let as_the_program = |command: &mut Command| {
        let stdin = if order.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        command.current_dir(&order.cwd).stdin(stdin);
    };
    let Some(server) = &order.server else { return spawn(&order.argv, confinement, entered, as_the_program) };
    let socket = OwnedFd::from(UnixListener::bind(from_its_folder(&server.socket)?)?);
    // The program goes first, so that it is in none of the step's namespaces.
    let program = spawn(&order.argv, None, entered, as_the_program)?;
    spawn(&server.argv, confinement, entered, |command| {
        command
            .env_clear()
            .envs(server.env.iter().cloned())
            .envs(std::env::var_os(table::MARK).map(|mark| (table::MARK, mark)));
        command.current_dir("/").stdin(socket).stdout(Stdio::null());
    })?;
    Ok(program)
}

/// The path of a socket must be short, so this goes to its folder and returns its name.
pub(crate) fn from_its_folder(socket: &Path) -> io::Result<&OsStr> {
    socket.parent().map_or(Ok(()), std::env::set_current_dir)?;
    Ok(socket.file_name().unwrap_or_default())
}

/// We stay unconfined ourselves, and so out of the program's reach. There must be no other thread yet.
fn spawn(
    argv: &[String],
    confinement: Option<&Confinement>,
    entered: &mut Entered,
    configure: impl FnOnce(&mut Command) + Send,
) -> io::Result<Child> {
    let (program, args) = argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let launch = |mut command: Command| {
        configure(&mut command);
        command.args(args).process_group(0).spawn()
    };
    let Some(confinement) = confinement else { return launch(Command::new(program)) };
    system::prepare(confinement)?;
    let confined = || launch(system::enter(confinement, program.as_ref(), entered)?);
    // Landlock and the other namespaces bind the thread that asks for them, and that thread's children.
    let started =
        thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, confined).map(|thread| thread.join()));
    started?.unwrap_or_else(|_| Err(io::Error::other("confinement failed")))
}

/// Feeds the program its input and passes on the engine's requests until it exits.
fn attend(child: &mut Child, input: String, requests: BufReader<UnixStream>) -> io::Result<Exit> {
    let leader = Pid::from_child(child);
    if let Some(mut stdin) = child.stdin.take() {
        thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()))?;
    }
    thread::Builder::new().spawn(move || obey(requests, leader))?;
    loop {
        if let Some((pid, status)) = retry_on_intr(|| wait(WaitOptions::empty()))?
            && pid == leader
        {
            return Ok(status.exit_status().map_or(Exit::Killed, Exit::Code));
        }
    }
}

fn obey(mut requests: BufReader<UnixStream>, leader: Pid) {
    if requests.read_exact(&mut [0]).is_ok() && kill_process_group(leader, Signal::INT).is_ok() {
        // The grace period ends early if the engine dies. However it ends, the kill follows.
        let _ = requests.get_ref().set_read_timeout(Some(GRACE)).and_then(|()| requests.read_exact(&mut [0]));
    }
    kill_all(leader);
}

fn kill_all(leader: Pid) {
    // The table is read first: without a subreaper, a dead parent's children can no longer be traced to us.
    let descendants = table::descendants();
    // It fails when the group is already empty.
    let _ = kill_process_group(leader, Signal::KILL);
    table::kill(&descendants);
}

fn reap_all(leader: Pid, init: Option<Child>) {
    // Ending a PID namespace is quicker than looking through the process table.
    let head_start = init.and_then(|mut init| init.kill().ok()).map_or(Duration::ZERO, |()| NAMESPACE_EXIT);
    if cfg!(not(target_os = "linux")) {
        kill_all(leader);
        table::kill_marked(&std::env::var(table::MARK).unwrap_or_default());
    }
    // A subreaper inherits every orphan, so having no child means that nothing is left.
    let since = Instant::now();
    while let Ok(reaped) = retry_on_intr(|| wait(WaitOptions::NOHANG))
        && since.elapsed() < REAPING_LIMIT
    {
        if reaped.is_none() {
            if since.elapsed() >= head_start {
                kill_all(leader);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}
