//! A run that outlives the terminal: the same command line again, in a session of its own.
//!
//! The child's stderr is its log, and its stdout is a pipe to the parent. It prints [`STARTED`] there once nothing but
//! the check of the base can refuse it. If it ends first, the parent passes on its output and its exit code.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use shipwheel_engine::project::Project;
use shipwheel_engine::{At, Error, Result};

use crate::session::{Exit, Session};
use crate::terminal::{self, plain};

/// Tells the child what it is. A variable would be inherited by agents and checks, which may run Shipwheel too.
const FLAG: &str = "--detached-child";
const STARTED: &str = "shipwheel: started";
pub const MAY_CLOSE: &str = " You can close this terminal.";
const LOG: &str = "detached.log";

/// Returns when the child's engine is at work, or the child has ended.
pub fn start(session: &Session, project: &Project) -> Result<Exit> {
    let folder = project.journal_dir();
    std::fs::create_dir_all(&folder).at(&folder)?;
    // The log gets its name only once the child has the lock. Until then that name may be a running engine's.
    let log = tempfile::Builder::new().prefix(LOG).append(true).tempfile_in(&folder).at(&folder)?;
    let (reader, writer) = std::io::pipe().at(&project.exe)?;
    let mut child = Command::new(&project.exe)
        .arg(FLAG)
        .args(std::env::args_os().skip(1))
        .stdin(Stdio::null())
        .stdout(writer)
        .stderr(log.as_file().try_clone().at(log.path())?)
        .spawn()
        .at(&project.exe)?;

    let mut result = Vec::new();
    for line in BufReader::new(reader).lines().map_while(std::io::Result::ok) {
        if line == STARTED {
            let path = folder.join(LOG);
            log.persist(&path).map_err(|failed| failed.error).at(&path)?;
            announce(session, child.id(), &path);
            return Ok(Exit::Done);
        }
        result.push(line);
    }
    let status = child.wait().at(&project.exe)?;
    terminal::say(&String::from_utf8_lossy(&std::fs::read(log.path()).at(log.path())?));
    let exits = [Exit::Done, Exit::Failed, Exit::CouldNotStart, Exit::Waiting, Exit::Interrupted];
    let exit = exits.into_iter().find(|exit| status.code() == Some(*exit as i32)).ok_or_else(|| {
        Error::refused(format!("the detached run ended as it started ({status})"), "run it without --detach")
    })?;
    if !result.is_empty() {
        terminal::out(&result.join("\n"));
    }
    Ok(exit)
}

fn announce(session: &Session, pid: u32, log: &Path) {
    let log = log.to_string_lossy();
    session.print(&json!({"detached": true, "pid": pid, "log": log}), || {
        format!(
            "Running in the background as process {pid}.{MAY_CLOSE}\n  \
             watch it  shipwheel status --follow\n  end it    shipwheel stop\n  its log   {}",
            plain(&log)
        )
    });
}

/// Whether this process is the child. The flag is no part of the command line that users see.
pub fn take_flag(args: &mut Vec<OsString>) -> bool {
    let is_child = args.get(1).is_some_and(|first| first == FLAG);
    if is_child {
        args.remove(1);
    }
    is_child
}

/// Takes the child out of reach of the terminal's hang-up and of signals to the caller's process group.
pub fn leave_terminal() -> Result<()> {
    rustix::process::setsid().map(drop).map_err(|cause| {
        Error::refused(format!("cannot leave the terminal's session: {cause}"), "run it without --detach")
    })
}

/// Lets the parent go. Nobody reads the child's stdout after this.
pub fn report_started() {
    terminal::out(STARTED);
}
