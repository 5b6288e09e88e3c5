//! The `shipwheel` command: it owns the terminal, the environment and the exit code.

mod commands;
mod debug_log;
mod detach;
mod doctor;
mod help;
mod notify;
mod session;
mod skills;
mod statistics;
mod terminal;
mod web;

use std::process::ExitCode;

use clap::FromArgMatches;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::commands::Cli;
use crate::session::{Exit, Session};

fn main() -> ExitCode {
    if let Some(code) = shipwheel_agents::helper_main() {
        return code;
    }
    allow_more_descriptors();
    let mut args: Vec<_> = std::env::args_os().collect();
    let is_detached = detach::take_flag(&mut args);
    let cli = match help::command().try_get_matches_from(&args).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage) => {
            if usage.use_stderr() && args.iter().any(|arg| arg == "--json") {
                terminal::out(&serde_json::json!({"error": usage.to_string(), "hint": "see --help"}).to_string());
            }
            usage.exit()
        }
    };
    if cli.command.runs_many_jobs() {
        share_heaps();
    }
    let session = Session::new(cli.json, cli.agent, is_detached);
    let exit: Exit = cli.command.run(&session).unwrap_or_else(|error| session.fail(&error));
    ExitCode::from(exit as u8)
}

/// Each job needs a dozen, and macOS starts a program with 256.
fn allow_more_descriptors() {
    const WANTED: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.map_or(WANTED, |maximum| maximum.min(WANTED))));
    // A run that does not get them pauses if they run out.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// Each job has a thread, and glibc would keep a heap for each. They mostly wait for other programs.
fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "only libc has this call")]
    // SAFETY: it takes two numbers, and there is no other thread yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}
