use jiff::tz::TimeZone;
use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_core::state::State;
use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::documents::narrate;
use shipwheel_engine::system::clock::in_zone;

use crate::session::{Exit, Session};

/// Show everything that happened to an item, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id::parse)]
    id: ItemId,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    let key = Survey::of(&project)?.item(&args.id)?.key.clone();
    let records = project.records_of(&key)?;
    let transcripts = project.transcripts_dir(&key);
    session.print(&json!({"id": args.id, "events": records, "transcripts": transcripts.to_string_lossy()}), || {
        let mut state = State::default();
        let zone = TimeZone::system();
        let lines = records.iter().filter_map(|record| {
            state.apply(record);
            let at = in_zone(record.at, &zone);
            Some(format!("{}  {}\n", at.strftime("%F %T"), narrate(record, state.item(&key).map(AsRef::as_ref))?))
        });
        match lines.collect::<String>() {
            lines if lines.is_empty() => "Nothing has happened to it yet.".into(),
            lines => format!("{lines}\nTranscripts: {}", transcripts.display()),
        }
    });
    Ok(Exit::Done)
}
