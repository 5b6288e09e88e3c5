use clap_complete::Shell;
use serde_json::json;
use shipwheel_engine::Result;

use crate::session::{Exit, Session};

/// Print the script that completes commands and options in a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(session: &Session, args: Args, mut command: clap::Command) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "shipwheel", &mut script);
    let script = String::from_utf8_lossy(&script);
    session.print(&json!({"shell": args.shell.to_string(), "script": script}), || script.to_string());
    Ok(Exit::Done)
}
