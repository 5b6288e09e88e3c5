//! Waits for git, which may wait for a filter or a server that never answers.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use shipwheel_agents::{Cancel, end_tree};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// For git to remove its lock files.
const TIDY_UP: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Limits {
    pub deadline: Duration,
    pub stop: Cancel,
    /// How long a call may go on once the run is stopping. Edits are still to be committed then.
    pub grace: Duration,
}

/// A child, and what it has printed so far.
pub struct Running {
    pub child: Child,
    /// Standard output and standard error, each with its pipe for as long as that is open.
    streams: [(Option<File>, Vec<u8>); 2],
}

impl Default for Limits {
    fn default() -> Self {
        Self { deadline: Duration::from_mins(30), stop: Cancel::default(), grace: Duration::from_secs(2) }
    }
}

impl Running {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let _spawning = shipwheel_agents::spawn_lock();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        Ok(Self { child, streams: pipes.map(|pipe| (pipe.map(File::from), Vec::new())) })
    }

    /// Reads until its output `is_whole`, or it has no more to say. If it had to be ended first, this says why.
    pub fn read(&mut self, limits: &Limits, is_whole: impl Fn(&[u8]) -> bool) -> io::Result<Option<String>> {
        let Limits { deadline, stop, grace } = limits;
        let (started, mut stopping) = (Instant::now(), None);
        while self.streams.iter().any(|(pipe, _)| pipe.is_some()) && !is_whole(&self.streams[0].1) {
            let why = if stop.is_cancelled() && stopping.get_or_insert_with(Instant::now).elapsed() > *grace {
                Some("the run was stopped".into())
            } else {
                (started.elapsed() > *deadline).then(|| format!("it outlasted limits.check_timeout ({deadline:?})"))
            };
            if why.is_some() {
                return end_tree(&mut self.child, TIDY_UP).map(|()| why);
            }
            // A daemon that git started may hold the pipes for good.
            if !self.read_some()? && self.child.try_wait()?.is_some() {
                while self.read_some()? {}
                break;
            }
        }
        Ok(None)
    }

    /// Takes its output and its errors so far.
    pub fn take(&mut self) -> [Vec<u8>; 2] {
        self.streams.each_mut().map(|(_, bytes)| std::mem::take(bytes))
    }

    pub fn finish(&mut self) -> io::Result<Output> {
        let [stdout, stderr] = self.take();
        Ok(Output { status: self.child.wait()?, stdout, stderr })
    }

    /// Says whether anything happened within a tick.
    fn read_some(&mut self) -> io::Result<bool> {
        let open = self.streams.iter().filter_map(|(pipe, _)| pipe.as_ref());
        let mut polled: Vec<_> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
        let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
        let mut buffer = [0; 16 << 10];
        let open = self.streams.iter_mut().filter(|(pipe, _)| pipe.is_some());
        for ((slot, bytes), _) in open.zip(&ready).filter(|(_, is_ready)| **is_ready) {
            match slot.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
                0 => *slot = None,
                length => bytes.extend(&buffer[..length]),
            }
        }
        Ok(ready.contains(&true))
    }
}
