use serde_json::json;
use shipwheel_core::checks::base;
use shipwheel_engine::config::PROJECT_FILE;
use shipwheel_engine::project::{Project, trust};
use shipwheel_engine::{Error, Result};

use crate::session::{Exit, Session};
use crate::terminal::{plain, prompt, say};

/// Show the project's settings that open the sandbox, and accept them for this checkout
#[derive(clap::Args)]
pub struct Args {
    /// Accept them without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let settings = project.config.widening.lines();
    let confinement = project.confinement();
    if !settings.is_empty() {
        say(&plain(&format!(
            "{PROJECT_FILE} gives agents and checks more than the default:\n  {}",
            settings.join("\n  ")
        )));
    }
    let result = match confinement.require_trust() {
        Ok(()) if settings.is_empty() => "Nothing in the project's settings needs your trust.",
        Ok(()) => "You have already trusted these settings.",
        Err(_) => {
            if !args.yes {
                ask(session)?;
            }
            trust::accept(confinement)?;
            "Trusted, until these settings change."
        }
    };
    session.print(&json!({"trusted": true, "settings": settings}), || result.into());
    Ok(Exit::Done)
}

fn ask(session: &Session) -> Result<()> {
    if !session.is_interactive() {
        return Err(Error::refused(
            "there is no terminal to confirm that",
            "to accept them, run `shipwheel trust --yes`",
        ));
    }
    if !prompt::confirm("Trust them?")? {
        return Err(Error::refused(
            "that was not confirmed, so nothing was trusted",
            "remove the settings that you do not want",
        ));
    }
    Ok(())
}

/// If `error` is a base that the sandbox made red, shows it and offers to add the lines that it ends with. Gives the
/// project with those settings, or `None` if the person declines. Any other error is given back.
pub fn offer_to_allow(session: &Session, project: &Project, error: Error) -> Result<Option<Project>> {
    let journal = session.is_interactive().then(|| project.journal_to_read().ok()).flatten();
    let last_run = journal.as_ref().map(|journal| &journal.state().run);
    let stopped = last_run.filter(|run| run.error.as_ref().is_some_and(|cause| cause.problem == error.to_string()));
    let refused = stopped.map(|run| base::refused(&run.checks)).unwrap_or_default();
    // A worker's sandbox goes by that machine's own config.
    if refused.is_empty() || project.has_workers() {
        return Err(error);
    }
    session.fail(&error);
    if !prompt::confirm(&format!("Add those lines to {PROJECT_FILE}, trust them and go on?"))? {
        return Ok(None);
    }
    trust::allow(project.confinement(), refused)?;
    session.project().map(Some)
}
