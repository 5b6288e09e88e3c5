//! What the commands that run the engine share.

use std::num::NonZeroUsize;

use clap::ValueEnum;
use shipwheel_core::lever::Lever;
use shipwheel_core::status::Row;
use shipwheel_core::task::Lane;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::error::Result;
use shipwheel_engine::levers;
use shipwheel_engine::project::Project;
use shipwheel_engine::run::{self, Options};

use super::confirm;
use crate::session::{Exit, Session};
use crate::terminal::items::Items;
use crate::terminal::progress::Progress;
use crate::terminal::{self, plain};

#[derive(clap::Args, Default)]
pub struct RunArgs {
    /// How many agents run at once [default: `jobs` in the config, else 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How much scrutiny changes get [default: measured from each diff]
    #[arg(long, value_name = "LANE", ignore_case = true)]
    lane: Option<LaneChoice>,
    /// Print the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Confirm the plan without being asked; only a run that changes a forge asks
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum LaneChoice {
    Auto,
    Quick,
    Full,
}

impl RunArgs {
    pub fn options(&self) -> Options {
        let lane = self.lane.and_then(|lane| match lane {
            LaneChoice::Auto => None,
            LaneChoice::Quick => Some(Lane::Quick),
            LaneChoice::Full => Some(Lane::Full),
        });
        Options { jobs: self.jobs.map(NonZeroUsize::get), lane, ..Options::default() }
    }
}

/// Runs the backlog, or only prints its plan. A run that asks questions puts them to the person at the terminal.
pub fn ship(
    session: &Session,
    project: &Project,
    backlog: &Backlog,
    args: &RunArgs,
    options: &Options,
) -> Result<Exit> {
    project.connect(confirm::patience(session))?;
    if args.dry_run {
        let rows = backlog.preview(project)?.rows();
        session.print(&Items::new(&rows), || format!("Plan, in dependency order:\n{}", Items::new(&rows).table()));
        return Ok(Exit::Done);
    }
    if !args.yes {
        confirm::plan(session, project, backlog, options.watch.is_some())?;
    }
    loop {
        let progress = Progress { shows_activity: options.asks };
        let ending = run::run(project, backlog, options, &progress, session.interrupt())?;
        let rows = ending.survey.rows();
        if options.asks && !ending.interrupted && session.is_interactive() && take_answer(project, &rows)? {
            continue;
        }
        let items = Items { paused: ending.survey.state.run.pause.as_deref(), ..Items::new(&rows) };
        session
            .print(&items, || if rows.is_empty() { "Nothing to do.".into() } else { format!("\n{}", items.summary()) });
        if ending.interrupted {
            terminal::say("Interrupted. Run the same command again to carry on.");
            return Ok(Exit::Interrupted);
        }
        // Everything may have shipped, and still have left the base red.
        let is_paused = ending.survey.state.run.pause.is_some();
        return Ok(Some(Exit::of(&rows)).filter(|exit| *exit != Exit::Done || !is_paused).unwrap_or(Exit::Waiting));
    }
}

/// Asks the first open question, and says whether it was answered.
fn take_answer(project: &Project, rows: &[Row]) -> Result<bool> {
    let Some((row, question)) = rows.iter().find_map(|row| Some((row, row.question.as_ref()?))) else {
        return Ok(false);
    };
    terminal::say(&plain(&question.text));
    let Ok(mut editor) = rustyline::DefaultEditor::new() else { return Ok(false) };
    while let Ok(answer) = editor.readline(&format!("{} (empty to decide later): ", question.choices.join("/")))
        && !answer.trim().is_empty()
    {
        match levers::pull(project, &row.id, Lever::Answer(answer)) {
            Ok(_) => return Ok(true),
            Err(refusal) => terminal::say(&plain(&refusal.to_string())),
        }
    }
    Ok(false)
}
