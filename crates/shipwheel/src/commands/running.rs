//! What the commands that run the engine share.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::intervention::Intervention;
use shipwheel_core::plan::Plan;
use shipwheel_core::rules::RedBase;
use shipwheel_core::state::State;
use shipwheel_core::status::Row;
use shipwheel_core::task::Lane;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::commands::interventions;
use shipwheel_engine::journal::News;
use shipwheel_engine::project::Project;
use shipwheel_engine::project::rules::Options;
use shipwheel_engine::run::observer::Observer;
use shipwheel_engine::run::{self, Ending};
use shipwheel_engine::{Error, Result};

use super::{confirm, trust};
use crate::detach;
use crate::notify::{self, Notifier};
use crate::session::{CONNECT_WORKERS, Exit, Session};
use crate::terminal::items::{Items, Listing};
use crate::terminal::live::Live;
use crate::terminal::report::Morning;
use crate::terminal::{self, plain, prompt};

#[derive(clap::Args, Default)]
pub struct RunArgs {
    /// How many agents run at once [default: `jobs` in the config, else 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How much scrutiny changes get [default: measured from each diff]
    #[arg(long, value_name = "LANE", ignore_case = true)]
    lane: Option<LaneChoice>,
    /// Make every item wait for you before it lands
    #[arg(long)]
    hold: bool,
    /// Print the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Confirm the plan without being asked; only a run that changes a forge asks
    #[arg(long, short)]
    pub yes: bool,
    /// Go on in the background, where closing the terminal does not end the run
    #[arg(long, conflicts_with = "dry_run")]
    detach: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum LaneChoice {
    Auto,
    Quick,
    Full,
}

impl RunArgs {
    /// Tells the user's notify command that the run cannot start or go on.
    pub fn notify_of(&self, project: &Project, error: &Error) {
        // A timer that fires while the last run is still going is no news.
        if !self.dry_run && !matches!(error, Error::Interrupted) && !project.is_engine_running() {
            notify::run_failed(project, error).unwrap_or_else(|warning| terminal::say(&warning));
        }
    }

    pub fn options(&self) -> Options {
        let lane = self.lane.and_then(|lane| match lane {
            LaneChoice::Auto => None,
            LaneChoice::Quick => Some(Lane::Quick),
            LaneChoice::Full => Some(Lane::Full),
        });
        Options { jobs: self.jobs.map(NonZeroUsize::get), lane, hold: self.hold, ..Options::default() }
    }
}

pub fn red_base(is_accepted: bool) -> RedBase {
    if is_accepted { RedBase::Accept } else { RedBase::Refuse }
}

/// Runs the backlog, or only prints its plan. A run that asks questions puts them to the person at the terminal.
pub fn ship(
    session: &Session,
    project: &Project,
    backlog: &Backlog,
    args: &RunArgs,
    options: &Options,
) -> Result<Exit> {
    if session.is_detached {
        detach::leave_terminal()?;
    }
    project.connect(confirm::waiter(session)).inspect_err(|error| args.notify_of(project, error))?;
    if args.dry_run {
        let rows = backlog.preview(project)?.rows();
        session.print(&Items::new(&rows), || Items::new(&rows).plan(Listing::Unshipped));
        return Ok(Exit::Done);
    }
    if !args.yes && !session.is_detached {
        confirm::plan(session, project, backlog, options.watch)?;
    }
    if args.detach && !session.is_detached {
        return detach::start(session, project);
    }
    let had_work = AtomicBool::new(false);
    loop {
        let ending = match attend(session, project, backlog, options, &had_work) {
            Ok(ending) => ending,
            Err(error) => {
                args.notify_of(project, &error);
                let Some(mut allowed) = trust::offer_to_allow(session, project, error)? else {
                    return Ok(Exit::CouldNotStart);
                };
                allowed.config.tracker.kind = project.config.tracker.kind;
                return ship(session, &allowed, backlog, args, options);
            }
        };
        let asks = options.asks && !ending.interrupted && session.is_interactive();
        if !asks || !take_answer(project, &ending.survey.rows())? {
            return Ok(conclude(session, project, &ending, had_work.into_inner()));
        }
    }
}

/// One run of the engine, before everyone who wants to hear of it.
pub fn attend(
    session: &Session,
    project: &Project,
    backlog: &Backlog,
    options: &Options,
    had_work: &AtomicBool,
) -> Result<Ending> {
    Live::during(project, options.asks, |live| {
        std::thread::scope(|scope| {
            let (notifier, delivery) = Notifier::start(scope, project, |warning| live.say(warning))?;
            let reporter = Reporter { session, live, notifier, had_work };
            let ending = run::run(project, backlog, options, CONNECT_WORKERS, &reporter, session.interrupt());
            drop(reporter);
            delivery.finish();
            ending
        })
    })
}

fn conclude(session: &Session, project: &Project, ending: &Ending, had_work: bool) -> Exit {
    let rows = ending.survey.rows();
    let items = Items::after_run(&rows, &ending.survey.state);
    let report = Morning::new(project, &items, &ending.survey.state, false);
    let summary = || if rows.is_empty() { "Nothing to do.".into() } else { format!("\n{}", report.text()) };
    if session.is_detached && had_work {
        terminal::say(&summary());
    } else {
        session.print(&items, summary);
    }
    let exit = match Exit::of(&rows) {
        _ if ending.interrupted => Exit::Interrupted,
        // Everything may have shipped, and still have left the base red.
        Exit::Done if items.paused.is_some() => Exit::Waiting,
        exit => exit,
    };
    if ending.interrupted {
        terminal::say("Interrupted. The work so far is kept.");
    }
    if had_work {
        notify::run_ended(project, &items, &report.text(), exit).unwrap_or_else(|warning| terminal::say(&warning));
    }
    exit
}

struct Reporter<'a> {
    session: &'a Session,
    live: &'a Live<'a>,
    notifier: Notifier<'a>,
    had_work: &'a AtomicBool,
}

impl Observer for Reporter<'_> {
    fn planned(&self, state: &State, plan: &Plan) {
        self.live.planned(state, plan);
    }

    fn started(&self) {
        self.had_work.store(true, Ordering::Relaxed);
        if self.session.is_detached {
            detach::report_started();
        }
    }

    fn recorded(&self, news: &[News], state: &State, plan: &Plan) {
        self.live.recorded(news, state, plan);
        self.notifier.recorded(news, state, plan);
    }

    fn activity(&self, item: &ItemKey, what: &str) {
        self.live.activity(item, what);
    }

    fn remark(&self, text: &str) {
        self.live.remark(text);
    }
}

/// Asks the first open question, and says whether it was answered.
fn take_answer(project: &Project, rows: &[Row]) -> Result<bool> {
    let Some((row, question)) = rows.iter().find_map(|row| Some((row, row.question.as_ref()?))) else {
        return Ok(false);
    };
    terminal::say(&plain(&question.text));
    let choices = if question.choices.is_empty() { "Your answer".into() } else { question.choices.join("/") };
    let invitation = format!("{choices} (empty to decide later): ");
    while let Ok(Some(answer)) = prompt::line(&invitation)
        && !answer.trim().is_empty()
    {
        match interventions::apply(project, &row.id, Intervention::Answer(answer)) {
            Ok(_) => return Ok(true),
            Err(refusal) => terminal::say(&plain(&refusal.to_string())),
        }
    }
    Ok(false)
}
