use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use shipwheel_agents::{GIT_LOCATION_VARIABLES, PYTHON_ENVIRONMENT};
use shipwheel_core::ids::ItemId;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::error::{At, Result};
use shipwheel_engine::try_out::try_out;
use signal_hook::consts::{SIGINT, SIGQUIT};

use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

/// What a shell exits with when it cannot find a command.
const NOT_FOUND: i32 = 127;

/// Open a shell, or run a command, in a set-up copy of an item's work; edits become your commit
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id)]
    id: ItemId,
    /// The message of the commit, if you make edits
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// It runs as you, with no sandbox, and `try` exits as it does [default: your shell]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(session: &Session, Args { id, message, mut command }: Args) -> Result<Exit> {
    let project = session.project()?;
    let item = Survey::of(&project)?.item(&id)?.clone();
    let status = try_out(&project, &item, message.as_deref(), &|text| say(&plain(text)), |folder| {
        if command.is_empty() {
            say(&plain(&format!(
                "This shell is in a copy of item {id}, at {}. Leave it with `exit`.",
                folder.display()
            )));
            command.push(session.env.get("SHELL").unwrap_or("sh").into());
        }
        attend(session, &command, folder)
    })?;
    std::process::exit(status)
}

/// Runs `argv` at the terminal, and gives its exit status.
pub(super) fn attend(session: &Session, argv: &[String], folder: &Path) -> Result<i32> {
    // Ctrl-C is meant for the command, and its edits still have to be collected.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Default::default()).at(folder)?;
    }
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).current_dir(folder).env("PWD", folder);
    GIT_LOCATION_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    let python = folder.join(PYTHON_ENVIRONMENT).join("bin");
    if python.is_dir() {
        command.env("PATH", format!("{}:{}", python.display(), session.env.get("PATH").unwrap_or_default()));
    }
    Ok(match command.status() {
        Ok(status) => status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1),
        Err(error) => {
            say(&plain(&format!("cannot run {}: {error}", argv[0])));
            NOT_FOUND
        }
    })
}
