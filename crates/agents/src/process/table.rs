//! Finds a step's processes in the system's process table.

use std::process::Child;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Signal, getpid, getsid, kill_process};

/// The variable that marks a process as part of a step. Its value is `HOST/STEP/`.
pub(crate) const MARK: &str = "SHIPWHEEL_STEP";
pub(crate) const SUPERVISOR_FLAG: &str = "--internal-supervise";

/// Every process that this supervisor has started.
pub(crate) fn descendants() -> Vec<Pid> {
    let mut found = below(vec![getpid()]);
    if cfg!(not(target_os = "linux")) {
        // With no subreaper an orphan is no longer below us, and macOS hides the mark of its own programs, such as
        // `sh`. Unless it has begun a session, it is still in the one that we lead.
        let others = system::parents().into_iter().map(|(pid, _)| pid).filter(|pid| *pid != getpid());
        found.extend(others.filter(|pid| getsid(Some(*pid)) == Ok(getpid())));
    }
    found
}

/// Ends a child and all that it has started. The child gets `grace` to tidy up.
pub fn end_tree(child: &mut Child, grace: Duration) -> io::Result<()> {
    let (pid, started) = (Pid::from_child(child), below(vec![Pid::from_child(child)]));
    // It fails when the child has ended by itself.
    let _ = kill_process(pid, Signal::TERM);
    thread::sleep(grace);
    kill(&[started, below(vec![pid]), vec![pid]].concat());
    child.wait().map(drop)
}

/// Every process below a supervisor, of any Shipwheel. Unlike a mark, that is nothing that a process can shed.
pub(crate) fn supervised() -> Vec<Pid> {
    below(system::with_word("cmdline", SUPERVISOR_FLAG))
}

/// Every process whose mark starts with `mark`.
pub(crate) fn marked(mark: &str) -> Vec<Pid> {
    system::with_word("environ", &format!("{MARK}={mark}"))
}

fn below(mut found: Vec<Pid>) -> Vec<Pid> {
    let mut table = system::parents();
    let roots = found.len();
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(table.extract_if(.., |(_, its_parent)| *its_parent == parent).map(|(pid, _)| pid));
        next += 1;
    }
    found.split_off(roots)
}

pub(crate) fn kill(processes: &[Pid]) {
    for &pid in processes {
        // It fails when the process has ended by itself.
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Kills every other process whose mark starts with `mark`, again and again until none has forked in between.
pub(crate) fn kill_marked(mark: &str) {
    if mark.is_empty() {
        return;
    }
    for _ in 0..200 {
        let mut marked = marked(mark);
        marked.retain(|&pid| pid != getpid());
        if marked.is_empty() {
            return;
        }
        kill(&marked);
        thread::sleep(Duration::from_millis(5));
    }
}

fn pid(digits: &str) -> Option<Pid> {
    Pid::from_raw(digits.parse().ok().filter(|&number| number > 0)?)
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use crate::process::table::{Pid, pid};

    /// Each process with its parent.
    pub fn parents() -> Vec<(Pid, Pid)> {
        // The parent is the second field after the name, which may itself hold spaces and brackets.
        let parent = |stat: &[u8]| pid(String::from_utf8_lossy(stat).rsplit_once(')')?.1.split_whitespace().nth(1)?);
        each("stat").filter_map(|(process, stat)| Some((process, parent(&stat)?))).collect()
    }

    /// Those with an entry in `file`, their arguments or their variables, that begins with `start`.
    pub fn with_word(file: &str, start: &str) -> Vec<Pid> {
        let has = |environ: &[u8]| environ.split(|&byte| byte == 0).any(|entry| entry.starts_with(start.as_bytes()));
        each(file).filter(|(_, environ)| has(environ)).map(|(process, _)| process).collect()
    }

    fn each(file: &str) -> impl Iterator<Item = (Pid, Vec<u8>)> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries
            .filter_map(move |entry| Some((pid(entry.file_name().to_str()?)?, fs::read(entry.path().join(file)).ok()?)))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::Command;

    use crate::process::table::{Pid, pid};

    /// Each process with its parent.
    pub fn parents() -> Vec<(Pid, Pid)> {
        let rows = ps(&["-ax", "-o", "pid=", "-o", "ppid="]).into_iter();
        rows.filter_map(|(process, parent)| Some((process, pid(parent.trim())?))).collect()
    }

    pub fn with_word(_: &str, start: &str) -> Vec<Pid> {
        let rows = ps(&["-axwwE", "-o", "pid=", "-o", "command="]).into_iter();
        rows.filter(|(_, words)| words.split(' ').any(|word| word.starts_with(start))).map(|(pid, _)| pid).collect()
    }

    fn ps(args: &[&str]) -> Vec<(Pid, String)> {
        let _spawning = crate::spawn_lock();
        let output = Command::new("/bin/ps").args(args).env_clear().output().map(|output| output.stdout);
        let row = |line: &str| line.trim().split_once(' ').and_then(|(id, rest)| Some((pid(id)?, rest.to_owned())));
        String::from_utf8_lossy(&output.unwrap_or_default()).lines().filter_map(row).collect()
    }
}
