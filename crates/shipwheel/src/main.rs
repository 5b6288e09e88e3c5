//! The `shipwheel` command: it owns the terminal, the environment and the exit code.

mod commands;
mod detach;
mod doctor;
mod notify;
mod session;
mod skills;
mod terminal;
mod web;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::session::{Exit, Session};

/// Turns a backlog, or one idea, into reviewed and merged code by driving the coding agents that you already have.
#[derive(Parser)]
#[command(name = "shipwheel", version, arg_required_else_help = true)]
pub struct Cli {
    /// Print one JSON document on stdout at the end; progress goes to stderr
    #[arg(long, global = true)]
    json: bool,
    #[arg(long = detach::FLAG, hide = true)]
    is_detached: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    if let Some(code) = shipwheel_agents::helper_main() {
        return code;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            if usage.use_stderr() && std::env::args_os().any(|arg| arg == "--json") {
                terminal::out(&serde_json::json!({"error": usage.to_string(), "hint": "see --help"}).to_string());
            }
            usage.exit()
        }
    };
    let session = Session::new(cli.json, cli.is_detached);
    let exit: Exit = cli.command.run(&session).unwrap_or_else(|error| session.fail(&error));
    ExitCode::from(exit as u8)
}
