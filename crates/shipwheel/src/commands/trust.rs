use serde_json::json;
use shipwheel_engine::config::PROJECT_FILE;
use shipwheel_engine::error::{Error, Result};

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
            confinement.trust()?;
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
