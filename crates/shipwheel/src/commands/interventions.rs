//! A person's interventions. Each works whether or not an engine is running.

use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_core::intervention::Intervention;
use shipwheel_engine::Result;
use shipwheel_engine::commands::interventions;

use super::item_id;
use crate::session::{Exit, Session};
use crate::terminal::advice::what_follows;
use crate::terminal::plain;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer the question that an item waits on
    Answer {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
        /// `yes` or `no`; for dev's question, an interview or a correction to held work, any text
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Interrupt an item's dev turn, and continue it with a correction
    Steer {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
        /// What dev should know, or do differently
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Comment on a line of an item's patch; dev gets that as a finding, and a failed item is reopened
    Comment {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
        /// Such as src/parse.rs:40, by the line's number after the change
        #[arg(value_name = "FILE:LINE", value_parser = place)]
        place: (String, u32),
        /// What is wrong there
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Let an item past a finding or a criterion; a failed item is reopened
    Waive {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
        /// Such as F2 or C1
        finding: String,
        /// Your reason, which goes in the commit message
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: String,
    },
    /// Give a failed or skipped item fresh counters, on the same branch, or build a reverted one again
    Retry {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
        /// What dev should do differently this time
        why: Option<String>,
    },
    /// Leave an item out; its work stays on its branch
    Skip {
        /// The item, as `status` lists it
        #[arg(value_parser = item_id::parse)]
        id: ItemId,
    },
    /// End the running engine cleanly
    Stop,
}

pub fn run(session: &Session, command: Command) -> Result<Exit> {
    let mut correction = None;
    let (id, intervention, done) = match command {
        Command::Answer { id, text } => (id, Intervention::Answer(text), "answered"),
        Command::Steer { id, text } => (id, Intervention::Steer(text), "steered"),
        Command::Comment { id, place: (file, line), text } => {
            (id, Intervention::Comment { file, line, text }, "commented")
        }
        Command::Waive { id, finding, why } => (id, Intervention::Waive { finding, why }, "waived"),
        Command::Retry { id, why } => {
            correction = why.map(Intervention::Steer);
            (id, Intervention::Retry, "reopened")
        }
        Command::Skip { id } => (id, Intervention::Skip, "skipped"),
        Command::Stop => {
            let stopped = interventions::stop(&session.project_without_settings()?)?;
            session.print(&json!({"stopped": stopped}), || {
                if stopped { "Stopped." } else { "No engine is running." }.into()
            });
            return Ok(Exit::Done);
        }
    };
    let project = session.project()?;
    let item = interventions::apply_all(
        &project,
        &interventions::find(&project, &id, super::confirm::waiter(session))?,
        [intervention].into_iter().chain(correction).collect(),
    )?;
    let is_running = project.is_engine_running();
    session.print(&json!({"id": id, "recorded": done, "engine_running": is_running}), || {
        plain(&format!("{id}: {done}. {}", what_follows(&item, is_running)))
    });
    Ok(Exit::Done)
}

fn place(text: &str) -> Result<(String, u32), &'static str> {
    let place = text.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)));
    place.ok_or("give a file and a line, such as src/parse.rs:40")
}
