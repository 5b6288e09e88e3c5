use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;

use crate::session::{Exit, Session};
use crate::terminal::items::{Items, Listing};
use crate::terminal::report::Morning;
use crate::terminal::{live, say};

/// Show where every item stands
#[derive(clap::Args)]
pub struct Args {
    /// Watch the running engine until it ends; Ctrl-C leaves it running
    #[arg(long, short)]
    follow: bool,
    /// List every item, however many have shipped
    #[arg(long, short)]
    all: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    if args.follow && project.is_engine_running() {
        live::follow(&project, session.interrupt())?;
        if session.interrupt().is_cancelled() && !session.json {
            say("The run goes on. End it with `shipwheel stop`.");
            return Ok(Exit::Interrupted);
        }
    }
    // Asked before and after, so that a run which starts or ends meanwhile is not taken for one that was cut short.
    let was_running = project.is_engine_running();
    // The process ends here, which frees a long history faster than dropping it would.
    let survey = std::mem::ManuallyDrop::new(Survey::of(&project)?);
    let rows = survey.rows();
    let is_running = was_running || project.is_engine_running();
    let items = Items::as_viewed(&rows, &survey.state, is_running);
    session.print(&items, || match (args.all, args.follow) {
        _ if rows.is_empty() && !is_running && items.run_error.is_none() => {
            "There are no items yet. Put an issue in .shipwheel/issues, or try `shipwheel goal \"what you want\"`."
                .into()
        }
        (true, _) => items.report(Listing::All),
        (false, true) => format!("\n{}", Morning::new(&project, &items, &survey.state, false).text()),
        (false, false) => items.report(Listing::Unshipped),
    });
    Ok(if args.follow && session.interrupt().is_cancelled() { Exit::Interrupted } else { Exit::Done })
}
