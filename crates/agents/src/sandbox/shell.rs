//! The wrapper through which Claude Code runs each shell command: Claude Code keeps its login, the command does not.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::Environment;

pub(crate) const FLAG: &str = "--internal-confine";
const TERMS: &str = "SHIPWHEEL_CONFINE";
const STDOUT: &str = "/dev/stdout";

#[derive(Serialize, Deserialize)]
struct Terms {
    shell: PathBuf,
    policy: Option<Policy>,
}

/// Sets the variables that make Claude Code run its commands through `exe`.
pub(crate) fn install(env: &mut Environment, exe: &Path, policy: Option<Policy>) -> io::Result<()> {
    // Claude Code writes its commands for one of these two, so both sides must agree on which.
    let preferred = env.path("SHELL").filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
    let shell = preferred.filter(|shell| shell.exists()).or_else(|| env.find_program("bash"));
    let shell = shell.unwrap_or_else(|| "/bin/bash".into());
    env.set("CLAUDE_CODE_SHELL", &shell);
    env.set("CLAUDE_CODE_SHELL_PREFIX", format!("{} {FLAG}", exe.display()));
    env.set(TERMS, serde_json::to_string(&Terms { shell, policy })?);
    Ok(())
}

pub(crate) fn main(script: &OsStr) -> ExitCode {
    let (status, note) = run(script)
        .unwrap_or_else(|error| (126, Some(format!("shipwheel: cannot run the command in the sandbox: {error}"))));
    if let Some(note) = note {
        // There is nowhere else to report a failure to report.
        let _ = writeln!(io::stderr(), "{note}");
    }
    ExitCode::from(status)
}

/// The command's status, and an explanation if the sandbox made it fail.
fn run(script: &OsStr) -> io::Result<(u8, Option<String>)> {
    let env: Environment = std::env::vars_os().collect();
    let Terms { shell, policy } = serde_json::from_str(env.get(TERMS).unwrap_or_default())?;
    let mut child = super::spawn(policy.as_ref(), shell.as_ref(), |command| {
        command.arg("-c").arg(script).env_clear().envs(env.without_secrets().iter()).env_remove(TERMS)
    })?;
    let status = child.wait()?;
    let note = policy.filter(|_| !status.success()).and_then(|policy| policy.explain_denial(&printed()?));
    Ok((status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8, note))
}

/// The end of what the command printed. Claude Code collects it in a file, which is our standard output.
fn printed() -> Option<String> {
    let length = fs::metadata(STDOUT).ok().filter(Metadata::is_file)?.len();
    let mut end = vec![0; length.min(8192) as usize];
    File::open(STDOUT).ok()?.read_exact_at(&mut end, length.saturating_sub(8192)).ok()?;
    Some(String::from_utf8_lossy(&end).into_owned())
}
