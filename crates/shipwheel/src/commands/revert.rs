use std::time::Duration;

use serde_json::json;
use shipwheel_core::events::Outcome;
use shipwheel_core::ids::{ItemId, ItemKey};
use shipwheel_core::rules::RedBase;
use shipwheel_core::task::Task;
use shipwheel_engine::backlog::{Backlog, Survey};
use shipwheel_engine::commands::revert;
use shipwheel_engine::project::Project;
use shipwheel_engine::project::rules::Options;
use shipwheel_engine::{Error, Result};

use super::{confirm, running};
use crate::session::{Exit, Session};
use crate::terminal::items::{Items, NEXT_STEPS};
use crate::terminal::{plain, say};

const POLL: Duration = Duration::from_millis(100);

/// Land the reverse of a shipped item, through the checks
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id::parse)]
    id: ItemId,
    /// Go ahead without being asked; only a revert on a forge asks, and only at a terminal
    #[arg(long, short)]
    yes: bool,
}

pub fn run(session: &Session, Args { id, yes }: Args) -> Result<Exit> {
    let project = session.project()?;
    project.connect(confirm::waiter(session))?;
    if let Some(forge) = project.landing_forge().filter(|_| !yes && session.is_interactive()) {
        confirm::change(session, forge, &format!("revert item {id} through a pull request"))?;
    }
    let item = revert::begin(&project, &id, confirm::waiter(session))?;
    if !wait_for_engine(session, &project, &item.key)? {
        // The base may be red because of the very item.
        let options = Options { red_base: RedBase::Ignore, ..Options::default() };
        let backlog = Backlog::new(vec![Task::clone(&item.task)]);
        if running::attend(session, &project, &backlog, &options, &Default::default())?.interrupted {
            return Err(Error::Interrupted);
        }
    }

    let survey = Survey::of(&project)?;
    let rows: Vec<_> = survey.rows().into_iter().filter(|row| row.key == item.key || row.id == id).collect();
    let mut document = json!(Items::new(&rows));
    let Some(Outcome::Shipped { commit }) = survey.state.item(&item.key).and_then(|item| item.outcome.as_ref()) else {
        let own: Vec<_> = rows.iter().filter(|row| row.key == item.key).cloned().collect();
        let items = Items { state: Some(&survey.state), ..Items::new(&own) };
        session.print(&document, || format!("{}{NEXT_STEPS}{}", items.table(), items.next_steps()));
        return Ok(Exit::of(&rows));
    };
    document["commit"] = json!(commit);
    let text = format!("{id}: reverted by {}. `shipwheel retry {id} \"WHY\"` builds it again.", commit.short());
    session.print(&document, || plain(&text));
    Ok(Exit::Done)
}

/// A running engine takes the revert into its own queue. Says whether it saw it through.
fn wait_for_engine(session: &Session, project: &Project, key: &ItemKey) -> Result<bool> {
    if project.is_engine_running() {
        say("The running engine checks and lands the revert.");
    }
    let mut journal = project.journal_to_read()?;
    loop {
        let is_running = project.is_engine_running();
        journal.catch_up()?;
        let is_over =
            journal.state().item(key).is_none_or(|it| it.outcome.is_some() || is_running && it.waits_for_a_person());
        if session.interrupt().is_cancelled() {
            return Err(Error::Interrupted);
        } else if is_over || !is_running {
            return Ok(is_over);
        }
        std::thread::sleep(POLL);
    }
}
