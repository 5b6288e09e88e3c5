use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;

use crate::session::{Exit, Session};
use crate::terminal::items::Items;
use crate::terminal::report::Morning;

/// Show what needs you, and what the last run shipped
#[derive(clap::Args)]
pub struct Args {
    /// Also what earlier runs shipped
    #[arg(long, short)]
    all: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let was_running = project.is_engine_running();
    let survey = Survey::of(&project)?;
    let rows = survey.rows();
    let items = Items::as_viewed(&rows, &survey.state, was_running || project.is_engine_running());
    let report = Morning::new(&project, &items, &survey.state, args.all);
    session.print(&report, || report.text());
    Ok(Exit::Done)
}
