//! Waits for git, which may wait for a filter or a server that never answers.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Output};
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

/// One wait, against its limits.
struct Watch<'a> {
    limits: &'a Limits,
    started: Instant,
    stopping: Option<Instant>,
}

impl<'a> Watch<'a> {
    fn new(limits: &'a Limits) -> Self {
        Self { limits, started: Instant::now(), stopping: None }
    }

    fn is_over(&mut self) -> Option<String> {
        let Limits { deadline, stop, grace } = self.limits;
        if stop.is_cancelled() && self.stopping.get_or_insert_with(Instant::now).elapsed() > *grace {
            return Some("the run was stopped".into());
        }
        (self.started.elapsed() > *deadline).then(|| format!("it outlasted limits.check_timeout ({deadline:?})"))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { deadline: Duration::from_mins(30), stop: Cancel::default(), grace: Duration::from_secs(2) }
    }
}

/// The child's output has to be piped. The inner error says why it was ended.
pub fn wait(mut child: Child, limits: &Limits) -> io::Result<Result<Output, String>> {
    let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
    let mut streams = pipes.map(|pipe| (pipe.map(File::from), Vec::new()));
    let mut watch = Watch::new(limits);
    while streams.iter().any(|(pipe, _)| pipe.is_some()) {
        // A daemon that git started may hold the pipes for good.
        if !read_some(&mut streams)? && child.try_wait()?.is_some() {
            while read_some(&mut streams)? {}
            break;
        }
        if let Some(why) = watch.is_over() {
            return end_tree(&mut child, TIDY_UP).map(|()| Err(why));
        }
    }
    let [(_, stdout), (_, stderr)] = streams;
    Ok(Ok(Output { status: child.wait()?, stdout, stderr }))
}

/// Says whether anything happened within a tick.
fn read_some(streams: &mut [(Option<File>, Vec<u8>)]) -> io::Result<bool> {
    let open = streams.iter().filter_map(|(pipe, _)| pipe.as_ref());
    let mut polled: Vec<_> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let mut buffer = [0; 16 << 10];
    for ((slot, bytes), _) in streams.iter_mut().filter(|(pipe, _)| pipe.is_some()).zip(&ready).filter(|(_, it)| **it) {
        match slot.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
            0 => *slot = None,
            length => bytes.extend(&buffer[..length]),
        }
    }
    Ok(ready.contains(&true))
}

/// Returns when a child that stays has something to say on `pipe`, or else with why it was ended.
pub fn await_reply(child: &mut Child, pipe: impl AsFd, limits: &Limits) -> io::Result<Option<String>> {
    let mut watch = Watch::new(limits);
    while rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&TICK)))? == 0 {
        if let Some(why) = watch.is_over() {
            return end_tree(child, TIDY_UP).map(|()| Some(why));
        }
    }
    Ok(None)
}
