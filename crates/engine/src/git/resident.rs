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
const HASH: &[&str] = &["hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths"];
const UPDATE: &[&str] = &["update-ref", "--stdin"];
/// Git reads settings and the time once, and goes on finding objects in a pack that is gone, so each serves only a burst.
const BURST: Duration = Duration::from_secs(1);

pub(super) struct Residents {
    objects: Resident,
    pub listing: Resident,
    pub patch: Resident,
    commits: Resident,
    refs: Resident,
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

/// It must end with its input, so that it cannot outlive a killed engine, and leave nothing undone once it has replied.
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
        // There the others would start a fetch for the objects that have been made here since it started.
        let lifetime = if is_partial_clone { Duration::ZERO } else { BURST };
        Ok(Self {
            objects: Resident::new(&["cat-file", "--batch-command"], BURST),
            listing: Resident::new(LISTING, lifetime),
            patch: Resident::new(PATCH, lifetime),
            commits: Resident::new(HASH, lifetime),
            refs: Resident::new(UPDATE, lifetime),
        })
    }

    /// Git does not look for the objects that `text` names.
    pub fn write_commit(&self, git: &Git, text: &str) -> Result<Oid> {
        let file = tempfile::NamedTempFile::new().at(&std::env::temp_dir())?;
        file.as_file().write_all(text.as_bytes()).at(file.path())?;
        let reply = self.commits.ask(git, &format!("{}\n", file.path().display()), |reply| reply.ends_with(b"\n"))?;
        Ok(Oid::new(String::from_utf8_lossy(&reply).trim_end()))
    }

    /// Carries out all of these lines for `update-ref`, or none.
    pub fn update_refs(&self, git: &Git, commands: &str) -> Result<()> {
        self.refs.ask(git, &format!("start\n{commands}commit\n"), |reply| reply.ends_with(b"commit: ok\n")).map(drop)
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
        // The user's own value could keep a reply from ever being sent.
        let mut call = git.call(self.args).env("GIT_FLUSH", "1");
        let running = Running::start(call.command.stdin(Stdio::piped())).at(&git.dir)?;
        Ok(Process { running, started: Instant::now() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = &mut self.running.child;
        // It is between requests, so killing it loses nothing, and it may be gone already.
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
    fn refs_change_together_or_not_at_all_whatever_the_users_git_does_in_between() {
        let sample = Sample::new();
        let (repo, head) = (&sample.repo, sample.repo.require("HEAD").unwrap());
        let residents =
            Residents { refs: Resident::new(UPDATE, Duration::MAX), ..Residents::new(&repo.common_dir).unwrap() };
        let set = |names: &[&str]| {
            let commands = names.iter().map(|name| format!("update refs/heads/{name} {head}\n"));
            residents.update_refs(&repo.git, &commands.collect::<String>())
        };
        let branches = || repo.git.call(["branch", "--format=%(refname:short)"]).text().unwrap();
        set(&["a", "b/c"]).unwrap();
        sample.git("pack-refs --all").git("branch -D b/c").git("branch d").git("pack-refs --all");
        set(&["b"]).unwrap();
        assert!(matches!(set(&["e", "d/f"]), Err(Error::Git { output, .. }) if output.contains("refs/heads/d")));
        assert_eq!(branches(), "a\nb\nd\nmain");
        residents.update_refs(&repo.git, "delete refs/heads/a\n").unwrap();
        assert_eq!(branches(), "b\nd\nmain");
    }

    #[test]
    fn no_commit_is_made_of_what_git_has_collected() {
        let sample = Sample::new();
        let (repo, kept) = (&sample.repo, sample.repo.require("HEAD").unwrap());
        files::replace(&repo.checkout.join("file"), "text").unwrap();
        let lost = sample.commit("Add").git("gc --quiet").repo.commit_at("HEAD").unwrap();
        let made = repo.commit(&lost.tree, &lost.id, "Work").unwrap();
        assert_eq!(repo.message_of(&made).unwrap(), "Work\n");
        sample.git("fsck --strict").git("reset --hard HEAD~").git("reflog expire --expire=now --all");
        sample.git("gc --quiet --prune=now");
        std::thread::sleep(BURST);
        assert!(repo.commit(&lost.tree, &kept, "Work").is_err());
        assert!(repo.commit(&repo.tree_of(&kept).unwrap(), &lost.id, "Work").is_err());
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
