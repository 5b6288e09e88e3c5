//! Nothing is changed on a forge until the user has agreed to the plan.

use shipwheel_core::status::Status;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::config::LandMode;
use shipwheel_engine::project::Project;
use shipwheel_engine::project::forge::{Forge, Waiter};
use shipwheel_engine::{Error, Result};

use crate::session::Session;
use crate::terminal::items::{Items, Listing};
use crate::terminal::{plain, prompt, say};

pub fn waiter(session: &Session) -> Waiter<'_> {
    Waiter { cancel: session.interrupt(), remark: &|text| say(&plain(text)) }
}

/// Asks before a run that would push, unless it has nothing to do. One that watches may find something later.
pub fn plan(session: &Session, project: &Project, backlog: &Backlog, watches: bool) -> Result<()> {
    let Some(forge) = project.landing_forge() else { return Ok(()) };
    let rows = backlog.preview(project)?.rows();
    let is_live = |status| matches!(status, Status::Pending | Status::InProgress | Status::Waiting);
    if !watches && !rows.iter().any(|row| is_live(row.status)) {
        return Ok(());
    }
    say(&Items::new(&rows).plan(Listing::Unshipped));
    let merges = match project.config.land.mode {
        LandMode::Merge => format!(", and merge them into {}", forge.base),
        _ => String::new(),
    };
    let later = if watches { ", for new issues too" } else { "" };
    change(session, forge, &format!("push branches and open pull requests{later}{merges}"))
}

/// `what` finishes the sentence "This would …".
pub fn change(session: &Session, forge: &Forge, what: &str) -> Result<()> {
    let remote = forge.client.remote();
    let place = format!("{} on {}", remote.full_name(), remote.host());
    if !session.is_interactive() {
        let problem = format!("this would {what} in {place}, and there is no terminal to confirm that");
        return Err(Error::refused(problem, "to go ahead, run the same command with --yes"));
    }
    say(&plain(&format!("In {place}, this will {what}.")));
    if !prompt::confirm("Go ahead?")? {
        return Err(Error::refused(
            "that was not confirmed, so nothing was changed",
            "run it again and answer `y` to go ahead",
        ));
    }
    Ok(())
}
