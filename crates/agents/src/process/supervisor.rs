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

use super::{descriptors, inheritance, table};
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
    pub confinement: Option<Confinement>,
    pub servers: Vec<Server>,
}

/// Runs commands for the program, in a sandbox of its own. Its standard input listens at `socket`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Server {
    pub argv: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    pub socket: PathBuf,
    pub confinement: Option<Confinement>,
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
    inheritance::close_inherited();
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
    let Entered { listeners, inits } = entered;
    // It fails when the engine has died, which is noticed below.
    let _ = descriptors::send(control, &listeners.iter().map(AsFd::as_fd).collect::<Vec<_>>());
    drop(listeners);
    let (mut child, input) = started.inspect_err(|_| table::kill(&table::descendants()))?;

    let leader = Pid::from_child(&child);
    let exit = control.try_clone().and_then(|hangup| {
        thread::Builder::new().spawn(move || signals.forever().next().map(|_| hangup.shutdown(Shutdown::Read)))?;
        attend(&mut child, input, requests)
    });
    reap_all(leader, inits);
    exit
}

/// One of the processes that an order starts.
struct Start<'a> {
    argv: &'a [String],
    confinement: Option<&'a Confinement>,
    /// With the socket that it listens on. `None` for the program.
    server: Option<(&'a Server, OwnedFd)>,
}

/// Returns the program. We stay unconfined ourselves, and so out of its reach. There must be no other thread yet.
fn start(order: &Order, entered: &mut Entered) -> io::Result<Child> {
    let mut starts = vec![Start { argv: &order.argv, confinement: order.confinement.as_ref(), server: None }];
    for server in &order.servers {
        let socket = UnixListener::bind(from_its_folder(&server.socket)?)?.into();
        starts.push(Start {
            argv: &server.argv,
            confinement: server.confinement.as_ref(),
            server: Some((server, socket)),
        });
    }
    let mut program = None;
    let mut launch = |start: Start, entered: &mut Entered| {
        let is_the_program = start.server.is_none();
        let child = match start.confinement {
            Some(_) => on_a_thread(|| spawn(start, order, entered))?,
            None => spawn(start, order, entered)?,
        };
        program = program.take().or(is_the_program.then_some(child));
        io::Result::Ok(())
    };
    // These go first, so that they are in none of the step's namespaces.
    starts.extract_if(.., |start| start.confinement.is_none()).try_for_each(|start| launch(start, entered))?;
    starts.iter().find_map(|start| start.confinement).map_or(Ok(()), system::prepare)?;
    let is_outside = |start: &mut Start| start.confinement.is_some_and(|it| it.has_open_network);
    starts.extract_if(.., is_outside).try_for_each(|start| launch(start, entered))?;
    if let Some(first) = starts.iter().find_map(|start| start.confinement) {
        on_a_thread(|| {
            entered.listeners = system::enter_network(first)?;
            starts.into_iter().try_for_each(|start| launch(start, entered))
        })?;
    }
    program.ok_or_else(|| io::Error::other("the program was not started"))
}

/// Landlock and namespaces bind the thread that asks for them, and whatever that thread starts.
fn on_a_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    let done = thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, work).map(|thread| thread.join()));
    done?.unwrap_or_else(|_| Err(io::Error::other("confinement failed")))
}

/// The path of a socket must be short, so this goes to its folder and returns its name.
pub(crate) fn from_its_folder(socket: &Path) -> io::Result<&OsStr> {
    socket.parent().map_or(Ok(()), std::env::set_current_dir)?;
    Ok(socket.file_name().unwrap_or_default())
}

fn spawn(start: Start, order: &Order, entered: &mut Entered) -> io::Result<Child> {
    let (program, args) = start.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let mut command = match start.confinement {
        Some(confinement) => system::enter(confinement, program.as_ref(), entered)?,
        None => Command::new(program),
    };
    if let Some((server, socket)) = start.server {
        let mark = std::env::var_os(table::MARK).map(|mark| (table::MARK, mark));
        command.env_clear().envs(server.env.iter().cloned()).envs(mark);
        command.current_dir(&server.cwd).stdin(socket).stdout(Stdio::null());
    } else {
        command.current_dir(&order.cwd).stdin(if order.input.is_empty() { Stdio::null() } else { Stdio::piped() });
    }
    command.args(args).process_group(0).spawn()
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

fn reap_all(leader: Pid, mut inits: Vec<Child>) {
    // Ending a PID namespace is quicker than looking through the process table.
    let head_start = if inits.iter_mut().flat_map(Child::kill).count() > 0 { NAMESPACE_EXIT } else { Duration::ZERO };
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
