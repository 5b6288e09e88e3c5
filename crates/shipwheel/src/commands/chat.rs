use shipwheel_core::ids::ItemId;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::error::Result;
use shipwheel_engine::try_out::{chat_command, try_out};

use super::r#try::attend;
use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

/// Talk to the dev agent in a set-up copy of an item's work; edits become your commit
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id)]
    id: ItemId,
    /// The message of the commit, if there are edits
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// More arguments for the agent, which runs with your own settings and outside Shipwheel's sandbox
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

pub fn run(session: &Session, Args { id, message, arguments }: Args) -> Result<Exit> {
    let project = session.project()?;
    let survey = Survey::of(&project)?;
    let item = survey.item(&id)?;
    let row = survey.rows().into_iter().find(|row| row.key == item.key);
    let standing = row.map(|row| format!("{} {}", row.status, row.reason.unwrap_or_default())).unwrap_or_default();
    let status = try_out(&project, item, message.as_deref(), &|text| say(&plain(text)), |folder| {
        attend(session, &[chat_command(&project, item, &standing, folder)?, arguments].concat(), folder)
    })?;
    std::process::exit(status)
}
