//! Git commands that stay and answer one request after another. A process for each would be most of the engine's time.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use shipwheel_core::ids::Oid;

use crate::git::call::Git;
use crate::git::process::Running;
use crate::system::files;
use crate::{At, Error, Result};

const SUBMODULES: &str = "--ignore-submodules=none";
const LISTING: &[&str] = &["diff-tree", "--stdin", "-M", SUBMODULES, "-r", "-z", "--raw", "--numstat"];
const PATCH: &[&str] = &["diff-tree", "--stdin", "-M", SUBMODULES, "-p"];
/// `diff-tree` reads settings and attributes once, and keeps each tree that it is given, so it serves only a burst.
const DIFF_LIFETIME: Duration = Duration::from_secs(1);

pub(super) struct Residents {
    objects: Resident,
    pub listing: Resident,
    pub patch: Resident,
}

pub(super) struct Object {
    pub oid: Oid,
    pub size: usize,
}

/// The first line of a reply from `cat-file`.
struct Header {
    /// `None` if the name stands for none.
    object: Option<Object>,
    length: usize,
}

/// It must be a command that only reads, and that ends with its input, so that it cannot outlive a killed engine.
pub struct Resident {
    args: &'static [&'static str],
    /// A process that is older than this is replaced before the next request.
    lifetime: Duration,
    process: Mutex<Option<Process>>,
}

struct Process {
    running: Running,
    started: Instant,
}

impl Residents {
    pub fn new(common_dir: &Path) -> Result<Self> {
        let packs = files::entries(&common_dir.join("objects/pack"))?;
        let is_partial_clone = packs.iter().any(|pack| pack.path().extension().is_some_and(|kind| kind == "promisor"));
        // There it would start a fetch for the objects that have been made here since it started.
        let lifetime = if is_partial_clone { Duration::ZERO } else { DIFF_LIFETIME };
        Ok(Self {
            objects: Resident::new(&["cat-file", "--batch-command"], Duration::MAX),
            listing: Resident::new(LISTING, lifetime),
            patch: Resident::new(PATCH, lifetime),
        })
    }

    pub fn info(&self, git: &Git, name: &str) -> Result<Option<Object>> {
        let reply = self.cat_file(git, "info", name, |reply| reply.ends_with(b"\n"))?;
        Ok(Header::of(&reply).and_then(|header| header.object))
    }

    pub fn read(&self, git: &Git, name: &str) -> Result<Option<Vec<u8>>> {
        let is_whole = |reply: &[u8]| Header::of(reply).is_some_and(|header| reply.len() >= header.reply_length());
        let mut reply = self.cat_file(git, "contents", name, is_whole)?;
        let Some(Header { object: Some(object), length }) = Header::of(&reply) else { return Ok(None) };
        reply.drain(..length);
        reply.truncate(object.size);
        Ok(Some(reply))
    }

    fn cat_file(&self, git: &Git, command: &str, name: &str, is_whole: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        if name.contains(['\n', '\0']) {
            return Ok(Vec::new());
        }
        self.objects.ask(git, &format!("{command} {name}\n"), is_whole)
    }
}

impl Header {
    /// `None` until the whole line has arrived.
    fn of(reply: &[u8]) -> Option<Self> {
        let end = reply.iter().position(|byte| *byte == b'\n')?;
        let words: Vec<_> = str::from_utf8(&reply[..end]).unwrap_or_default().split(' ').collect();
        let object = match words[..] {
            [oid, _kind, size] => size.parse().ok().map(|size| Object { oid: Oid::new(oid), size }),
            _ => None,
        };
        Some(Self { object, length: end + 1 })
    }

    /// With the content, and the line break that follows it.
    fn reply_length(&self) -> usize {
        self.length + self.object.as_ref().map_or(0, |object| object.size + 1)
    }
}

impl Resident {
    /// Nothing is started until the first request.
    fn new(args: &'static [&'static str], lifetime: Duration) -> Self {
        Self { args, lifetime, process: Mutex::default() }
    }

    /// `is_whole` says whether what has arrived is all of the reply. Each request has the limits of a call to `git`.
    pub fn ask(&self, git: &Git, request: &str, is_whole: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let mut slot = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        // One that has failed is out of step with its replies, so it is put back only on success.
        let mut process = match slot.take().filter(|process| process.started.elapsed() < self.lifetime) {
            Some(process) => process,
            None => self.start(git)?,
        };
        if let Some(requests) = &mut process.running.child.stdin {
            // If it has gone, reading finds that out, and what it last said.
            let _ = requests.write_all(request.as_bytes());
        }
        let command = self.args[0].to_owned();
        // In a partial clone, git may have to fetch an object.
        if let Some(why) = process.running.read(&git.limits, &is_whole).at(&git.dir)? {
            return Err(Error::GitEnded { command, why });
        }
        let [reply, errors] = process.running.take();
        if !is_whole(&reply) {
            return Err(Error::Git { command, output: String::from_utf8_lossy(&errors).trim().into() });
        }
        *slot = Some(process);
        Ok(reply)
    }

    fn start(&self, git: &Git) -> Result<Process> {
        let running = Running::start(git.call(self.args).command.stdin(Stdio::piped())).at(&git.dir)?;
        Ok(Process { running, started: Instant::now() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = &mut self.running.child;
        // It only reads, so killing it loses nothing, and it may be gone already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

#[cfg(test)]
mod tests {
    use shipwheel_agents::Cancel;

    use super::*;
    use crate::git::tests::Sample;

    /// Prints the id of its process for each line, and never answers `hang`.
    const PROCESS_ID: &[&str] =
        &["-c", r#"alias.id=!while read -r line; do [ "$line" = hang ] || echo $$; done"#, "id"];

    fn ask(resident: &Resident, git: &Git, request: &str) -> Result<Vec<u8>> {
        resident.ask(git, request, |reply| reply.ends_with(b"\n"))
    }

    #[test]
    fn one_process_answers_until_its_lifetime_is_over() {
        let sample = Sample::new();
        for (lifetime, stays) in [(Duration::MAX, true), (Duration::ZERO, false)] {
            let resident = Resident::new(PROCESS_ID, lifetime);
            let [first, second] = ["\n"; 2].map(|request| ask(&resident, &sample.repo.git, request).unwrap());
            assert_eq!(first == second, stays);
        }
    }

    #[test]
    fn a_request_ends_at_its_deadline_or_when_the_run_stops_and_the_next_gets_a_new_process() {
        let sample = Sample::new();
        let resident = Resident::new(PROCESS_ID, Duration::MAX);
        let mut late = sample.repo.git.clone();
        late.limit(Duration::ZERO, &Cancel::default());
        let mut stopped = sample.repo.git.clone();
        stopped.limits.grace = Duration::ZERO;
        stopped.limits.stop = Cancel::default();
        stopped.limits.stop.cancel();
        for git in [late, stopped] {
            let before = ask(&resident, &sample.repo.git, "\n").unwrap();
            assert!(matches!(ask(&resident, &git, "hang\n"), Err(Error::GitEnded { .. })));
            assert_ne!(ask(&resident, &sample.repo.git, "\n").unwrap(), before);
        }
    }
}
