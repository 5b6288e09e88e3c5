//! The wrapper through which Claude Code runs each shell command: Claude Code keeps its login, the command does not.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::Environment;

pub(crate) const FLAG: &str = "--internal-confine";
const TERMS: &str = "SHIPWHEEL_CONFINE";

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
    let error = command(script).map_or_else(|error| error, |mut command| command.exec());
    // There is nowhere else to report a failure to report.
    let _ = writeln!(io::stderr(), "shipwheel: cannot run the command in the sandbox: {error}");
    ExitCode::from(126)
}

fn command(script: &OsStr) -> io::Result<Command> {
    let env: Environment = std::env::vars_os().collect();
    let terms: Terms = serde_json::from_str(env.get(TERMS).unwrap_or_default())?;
    let mut command = match &terms.policy {
        Some(policy) => super::enter(policy, terms.shell.as_ref())?,
        None => Command::new(&terms.shell),
    };
    command.arg("-c").arg(script).env_clear().envs(env.without_secrets().iter()).env_remove(TERMS);
    Ok(command)
}
