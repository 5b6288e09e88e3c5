use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use shipwheel_agents::{GIT_LOCATION_VARIABLES, PYTHON_ENVIRONMENT};
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::commands::try_out::try_out;
use shipwheel_engine::project::Project;
use shipwheel_engine::{At, Result};
use signal_hook::consts::{SIGINT, SIGQUIT};

use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

/// What a shell exits with when it cannot find a command.
const NOT_FOUND: i32 = 127;

/// Open a shell, or run a command, in a set-up copy of an item's work; edits become your commit
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    visit: Visit,
    /// It runs as you, with no sandbox, and `try` exits as it does [default: your shell]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub(super) struct Visit {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id::parse)]
    pub id: ItemId,
    /// The message of the commit, if there are edits
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
}

impl Visit {
    /// Runs the command that `argv` gives for the copy's folder, commits its edits, and exits as it did.
    pub fn make(
        &self,
        session: &Session,
        project: &Project,
        item: &Item,
        argv: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<Exit> {
        let work = |folder: &Path| attend(session, &argv(folder)?, folder);
        let status = try_out(project, item, self.message.as_deref(), &|text| say(&plain(text)), work)?;
        std::process::exit(status)
    }
}

pub fn run(session: &Session, Args { visit, command }: Args) -> Result<Exit> {
    let project = session.project()?;
    let id = &visit.id;
    let item = Survey::of(&project)?.item(id)?.clone();
    visit.make(session, &project, &item, |folder| {
        if !command.is_empty() {
            return Ok(command);
        }
        say(&plain(&format!("This shell is in a copy of item {id}, at {}. Leave it with `exit`.", folder.display())));
        Ok(vec![session.env.get("SHELL").unwrap_or("sh").into()])
    })
}

/// Runs `argv` at the terminal, and gives its exit status.
fn attend(session: &Session, argv: &[String], folder: &Path) -> Result<i32> {
    // Ctrl-C is meant for the command, and its edits still have to be collected.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Default::default()).at(folder)?;
    }
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).current_dir(folder).env("PWD", folder);
    for name in GIT_LOCATION_VARIABLES {
        command.env_remove(name);
    }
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
