use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::commands::try_out::chat_command;

use super::r#try::Visit;
use crate::session::{Exit, Session};

/// Talk to the dev agent in a set-up copy of an item's work; edits become your commit
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    visit: Visit,
    /// More arguments for the agent, which runs with your own settings and outside Shipwheel's sandbox
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

pub fn run(session: &Session, Args { visit, arguments }: Args) -> Result<Exit> {
    let project = session.project()?;
    let survey = Survey::of(&project)?;
    let item = survey.item(&visit.id)?;
    let row = survey.rows().into_iter().find(|row| row.key == item.key);
    let standing = row.map(|row| format!("{} {}", row.status, row.reason.unwrap_or_default())).unwrap_or_default();
    visit.make(session, &project, item, |folder| {
        Ok([chat_command(&project, item, &standing, folder)?, arguments].concat())
    })
}
