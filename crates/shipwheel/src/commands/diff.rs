use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::project::diffs;

use crate::session::{Exit, Session};
use crate::terminal;

/// Print an item's patch, as `git diff` does
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id::parse)]
    id: ItemId,
    /// Only what changed in this round
    #[arg(long, value_name = "N")]
    round: Option<u32>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    let diff = diffs::of(&project, Survey::of(&project)?.item(&args.id)?, args.round)?;
    if session.json {
        session
            .print(&json!({"id": args.id, "round": args.round, "diff": String::from_utf8_lossy(&diff)}), String::new);
    } else {
        terminal::patch(&diff);
    }
    Ok(Exit::Done)
}
