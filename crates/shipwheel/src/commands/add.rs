use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_engine::Result;
use shipwheel_engine::commands::add::{Added, add};

use super::confirm;
use crate::session::{Exit, Session};
use crate::terminal::plain;

/// File an issue with the tracker
#[derive(clap::Args)]
pub struct Args {
    /// What you want, in a line
    #[arg(allow_hyphen_values = true)]
    title: String,
    /// The rest of the issue, as Markdown; its checkboxes are criteria
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// An issue that has to ship first; may be repeated
    #[arg(long, value_name = "ID", value_parser = super::item_id::parse)]
    after: Vec<ItemId>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let body = args.body.unwrap_or_default();
    let Added { id, place } = add(&session.project()?, &args.title, &body, &args.after, confirm::waiter(session))?;
    session.print(&json!({"id": id, "place": place}), || plain(&format!("Added issue {id}: {place}")));
    Ok(Exit::Done)
}
