//! Runs one program under a supervisor and watches what it prints.

pub(crate) mod descriptors;
pub(crate) mod inheritance;
pub(crate) mod lines;
pub(crate) mod supervisor;
pub(crate) mod table;

use std::io::{self, PipeReader, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::supervisor::{Exit, Order};
use crate::{Cancel, Environment};

/// A program that prints more than this is taken to be printing without end.
pub(crate) const MAX_OUTPUT_MB: usize = 256;
/// How long a supervisor may take to end its processes before we do it ourselves.
const SUPERVISOR_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Launch<'a> {
    pub exe: &'a Path,
    pub order: Order,
    pub env: Environment,
    /// Put in the environment of every process of the step, so that they can be found without their supervisor.
    pub mark: &'a str,
    pub timeout: Duration,
    pub idle_timeout: Option<Duration>,
    pub cancel: &'a Cancel,
    /// Is given the sockets that the supervisor binds in the step's own network.
    pub serve: &'a dyn Fn(Vec<TcpListener>) -> io::Result<()>,
}

pub(crate) trait Watcher {
    /// Whether standard error should arrive as part of standard output, in the order that it was written.
    const MERGED: bool = false;
    /// How long a silence may last before [`Watcher::pulse`] is called.
    const PULSE: Duration = Duration::MAX;

    fn pulse(&mut self) {}

    fn stdout(&mut self, bytes: &[u8]);

    fn stderr(&mut self, bytes: &[u8]) {
        self.stdout(bytes);
    }

    /// Whether silence is expected, because the program waits for a command of its own.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether letting the program go on is of no use.
    fn has_seen_enough(&self) -> bool {
        false
    }
}

/// Why a program was ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Cancelled,
    TimedOut,
    Silent,
    Flooded,
    SeenEnough,
}

pub(crate) struct Finished {
    pub exit: Exit,
    pub stop: Option<Stop>,
}

/// Returns when the program and everything that it started are gone.
pub(crate) fn run<W: Watcher>(launch: &Launch, watcher: &mut W) -> io::Result<Finished> {
    let Some(bell) = launch.cancel.bell()? else {
        return Ok(Finished { exit: Exit::Killed, stop: Some(Stop::Cancelled) });
    };
    let mut order = serde_json::to_vec(&launch.order)?;
    order.push(b'\n');
    let spawning = inheritance::spawn_lock();
    let (mut control, their_control) = UnixStream::pair()?;
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, their_stderr) = io::pipe()?;
    let mut supervisor = Command::new(launch.exe)
        .arg(supervisor::FLAG)
        .env_clear()
        .envs(launch.env.iter())
        .env("PWD", &launch.order.cwd)
        .env(table::MARK, launch.mark)
        .stdin(OwnedFd::from(their_control))
        .stderr(if W::MERGED { their_stdout.try_clone()? } else { their_stderr })
        .stdout(their_stdout)
        .spawn()?;
    drop(spawning);

    let pipes = [Some(stdout), (!W::MERGED).then_some(stderr)];
    let mut watch = Watch { launch, watcher, pipes, printed: 0, last_heard: Instant::now(), stop: None };
    let exit = control.write_all(&order).and_then(|()| {
        let listeners = descriptors::receive(&control)?;
        if !listeners.is_empty() {
            (launch.serve)(listeners.into_iter().map(TcpListener::from).collect())?;
        }
        watch.until_exit(&mut control, &bell)
    });
    if !matches!(exit, Ok(Some(_))) {
        // It fails only if the supervisor is already gone.
        let _ = supervisor.kill();
        table::kill_marked(launch.mark);
    }
    supervisor.wait()?;
    let stop = if launch.cancel.is_cancelled() && !matches!(exit, Ok(Some(Exit::Code(0)))) {
        Some(Stop::Cancelled)
    } else {
        watch.stop.map(|(why, _)| why)
    };
    Ok(Finished { exit: exit?.unwrap_or(Exit::Killed), stop })
}

struct Watch<'a, W> {
    launch: &'a Launch<'a>,
    watcher: &'a mut W,
    /// Standard output and standard error, while they are open.
    pipes: [Option<PipeReader>; 2],
    printed: usize,
    last_heard: Instant,
    stop: Option<(Stop, Instant)>,
}

impl<W: Watcher> Watch<'_, W> {
    /// The supervisor's report, or `None` if it died or hung.
    fn until_exit(&mut self, control: &mut UnixStream, bell: &PipeReader) -> io::Result<Option<Exit>> {
        let started = Instant::now();
        loop {
            let wait = match self.stop {
                Some((_, since)) if since.elapsed() > SUPERVISOR_TIMEOUT => return Ok(None),
                Some(_) => SUPERVISOR_TIMEOUT,
                None => match self.time_left(started) {
                    Ok(left) => left,
                    Err(why) => {
                        self.stop = Some((why, Instant::now()));
                        // A supervisor that has just finished no longer listens, and its report is read below.
                        let _ = control.write(&[supervisor::INTERRUPT]);
                        continue;
                    }
                },
            };
            let [stdout, stderr] = self.pipe_fds();
            let bell = self.stop.is_none().then(|| bell.as_fd());
            let [stdout, stderr, reported, _] =
                readable([stdout, stderr, Some(control.as_fd()), bell], wait.min(W::PULSE))?;
            if !stdout && !stderr {
                self.watcher.pulse();
            }
            self.read([stdout, stderr])?;
            if reported {
                self.drain()?;
                return Ok(serde_json::Deserializer::from_reader(control).into_iter().next().and_then(Result::ok));
            }
        }
    }

    fn time_left(&self, started: Instant) -> Result<Duration, Stop> {
        if self.launch.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        if self.watcher.has_seen_enough() {
            return Err(Stop::SeenEnough);
        }
        if self.printed > MAX_OUTPUT_MB << 20 {
            return Err(Stop::Flooded);
        }
        let left = self.launch.timeout.checked_sub(started.elapsed()).ok_or(Stop::TimedOut)?;
        match self.launch.idle_timeout.filter(|_| !self.watcher.is_waiting()) {
            Some(idle) => Ok(left.min(idle.checked_sub(self.last_heard.elapsed()).ok_or(Stop::Silent)?)),
            None => Ok(left),
        }
    }

    /// Reads what is left in the pipes, without waiting for an end that a stray process could put off.
    fn drain(&mut self) -> io::Result<()> {
        for _ in 0..64 {
            match readable(self.pipe_fds(), Duration::ZERO)? {
                [false, false] => break,
                ready => self.read(ready)?,
            }
        }
        Ok(())
    }

    fn read(&mut self, ready: [bool; 2]) -> io::Result<()> {
        let mut buffer = [0; 64 * 1024];
        for ((slot, ready), deliver) in self.pipes.iter_mut().zip(ready).zip([W::stdout, W::stderr]) {
            let Some(pipe) = slot.as_mut().filter(|_| ready) else { continue };
            match pipe.read(&mut buffer)? {
                0 => *slot = None,
                count => {
                    self.printed += count;
                    self.last_heard = Instant::now();
                    deliver(self.watcher, &buffer[..count]);
                }
            }
        }
        Ok(())
    }

    fn pipe_fds(&self) -> [Option<BorrowedFd<'_>>; 2] {
        self.pipes.each_ref().map(|pipe| pipe.as_ref().map(AsFd::as_fd))
    }
}

/// Waits until one of `sources` can be read, and says which can.
fn readable<const N: usize>(sources: [Option<BorrowedFd>; N], wait: Duration) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> = sources.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    let wait = Timespec::try_from(wait.min(Duration::from_secs(3600))).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&wait)))?;
    let mut answers = polled.iter().map(|fd| !fd.revents().is_empty());
    Ok(sources.map(|source| source.is_some() && answers.next() == Some(true)))
}
