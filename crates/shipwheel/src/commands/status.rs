use shipwheel_engine::backlog::Survey;
use shipwheel_engine::error::Result;

use crate::session::{Exit, Session};
use crate::terminal::items::Items;

/// Show where every item stands
#[derive(clap::Args)]
pub struct Args {}

pub fn run(session: &Session, _: Args) -> Result<Exit> {
    let survey = Survey::of(&session.project()?)?;
    let rows = survey.rows();
    let items = Items { paused: survey.state.run.pause.as_deref(), ..Items::new(&rows) };
    session.print(&items, || if rows.is_empty() { "There are no items yet.".into() } else { items.summary() });
    Ok(Exit::Done)
}
