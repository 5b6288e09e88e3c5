use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::commands::retro::ask_for_retro;
use shipwheel_engine::documents::{Document, Templates};
use shipwheel_engine::run::consult::Consultant;
use shipwheel_engine::{Error, Result};

use crate::session::{Exit, Session};
use crate::terminal::plain;
use crate::terminal::progress::Progress;

/// Look back on an item, and keep the lessons that pass admission
#[derive(clap::Args)]
pub struct Args {
    /// An issue, a goal, a feature or `branch:<name>` [default: the item that was reviewed last]
    #[arg(value_parser = super::item_id::parse)]
    id: Option<ItemId>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let survey = Survey::of(&project)?;
    let templates = Templates::load(&project.repo.checkout)?;
    let item = match &args.id {
        Some(id) => survey.item(id)?.as_ref(),
        None => survey.state.last_reviewed().ok_or_else(|| {
            Error::refused("nothing has been reviewed yet", "run `shipwheel review` or `shipwheel loop` first")
        })?,
    };
    let progress = Progress;
    let retro = ask_for_retro(&Consultant::new(&project, &progress, session.interrupt())?, item)?;
    let text = templates.render(Document::Retro, &project.records_of(&item.key)?)?;
    let mut document = json!(retro);
    document["id"] = json!(item.task.id);
    document["text"] = json!(text);
    session.print(&document, || plain(latest(&text)));
    Ok(Exit::Done)
}

/// Earlier retros of the item follow the first rule, and the linter's settings at the end are for files.
fn latest(document: &str) -> &str {
    let before = |text, mark| str::split_once(text, mark).map_or(text, |(before, _)| before);
    before(before(document, "\n---\n"), "\n<!--")
}
