//! One run of the engine, from taking the lock to the last record. Its loop is in `drive`.

mod base;
mod crew;
mod drive;
pub(crate) mod loop_state;
mod rules;
mod salvage;
mod views;
mod watch;

use std::thread;
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_core::event::Event;
use shipwheel_core::plan::{Plan, Reach};
use shipwheel_core::task::{Lane, TaskKind};

use self::crew::Crew;
pub(crate) use self::rules::rules;
use self::watch::Watch;
use crate::backlog::carry_over::CarryOver;
use crate::backlog::source::Source;
use crate::backlog::{Backlog, Survey};
use crate::error::{Error, Result};
use crate::forge::Patience;
use crate::journal::Journal;
use crate::lock::EngineLock;
use crate::observer::Observer;
use crate::planning::{folder, follow_up};
use crate::project::Project;
use crate::steps;
use crate::workshop::Workshop;
use crate::{disk, threads};

/// How soon a command from another process, or a signal, is noticed.
const POLL: Duration = Duration::from_millis(50);

/// What the command line says about a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub jobs: Option<usize>,
    pub lane: Option<Lane>,
    pub no_stack: bool,
    pub red_base: bool,
    /// Ask whether to go on after `gate.ask_after` rounds.
    pub asks: bool,
    /// Keep reading this for new work, instead of ending when there is none.
    pub watch: Option<Source>,
}

pub struct Ending {
    pub survey: Survey,
    /// By a signal or by `stop`.
    pub interrupted: bool,
}

pub fn run(
    project: &Project,
    backlog: &Backlog,
    options: &Options,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Ending> {
    let lock = EngineLock::take(&project.journal_dir())?;
    let mut journal = project.journal()?;
    project.prepare_forge(Patience { cancel: interrupt, remark: &|text| observer.remark(text) })?;
    let checkpoint = CarryOver::find(project, &backlog.tasks);
    if let Some(checkpoint) = &checkpoint {
        checkpoint.require_other_base(&project.base()?.0)?;
    }
    let was_killed = !journal.state().run.ended;
    let plan = take_in(project, backlog, &mut journal)?;
    if let Some(checkpoint) = checkpoint {
        checkpoint.mark_as_read(project)?;
    }
    let watch = options.watch.as_ref().map(|_| Watch::new(backlog));
    journal.news();
    observer.planned(journal.state(), &plan);

    if was_killed && let Err(error) = folder::mirror_afresh(project, &journal, &plan) {
        observer.remark(&format!("the feature's documents are out of date: {error}"));
    }

    let mut engine = Engine { project, journal, plan, watch, observer, interrupt, view_written: None };
    let ahead = engine.work_ahead();
    // A goal may be there to repair the base, whichever command carries it on.
    let has_only_goals = engine.watch.is_none() && ahead.iter().all(|kind| *kind == TaskKind::Goal);
    let options = &Options { red_base: options.red_base || has_only_goals, ..options.clone() };
    let outcome = if !ahead.is_empty() || engine.watch.is_some() {
        engine.work(&lock, options)
    } else {
        engine.only_learn(&lock, options)
    };
    let outcome = outcome.map_err(|error| disk::root_cause(project, error));
    // A journal that has failed once is not written to again.
    if !matches!(outcome, Err(Error::Journal { .. })) {
        engine.close(outcome.as_ref().err())?;
    }
    match outcome {
        Ok(()) | Err(Error::Interrupted) => {
            let interrupted = engine.is_stopping();
            Ok(Ending { survey: Survey { state: engine.journal.into_state(), plan: engine.plan }, interrupted })
        }
        Err(error) => Err(error),
    }
}

/// Starts a run in the journal, and brings that up to date with the tasks and with what is on the base.
fn take_in(project: &Project, backlog: &Backlog, journal: &mut Journal) -> Result<Plan> {
    let (base, tip) = project.base()?;
    let state = journal.state();
    if let Some(item) = state.items().find(|item| item.branch.as_ref() == Some(&base) && !item.is_done()) {
        let problem = format!("the branch checked out, {base}, holds the unlanded work of item {}", item.task.id);
        return Err(Error::refused(problem, "switch back to the branch that work should land on"));
    }
    let news = backlog.news(project, state, Some(&tip))?;
    for (key, event) in &news {
        if let (Some(item), Event::Ended { .. }) = (key.as_ref().and_then(|key| state.item(key)), event) {
            steps::retire_branch(&project.repo, item)?;
        }
    }
    journal.write(|writer| {
        writer.append([(None, Event::RunStarted)].into_iter().chain(news))?;
        backlog.plan(writer.state())
    })
}

struct Engine<'a> {
    project: &'a Project,
    journal: Journal,
    plan: Plan,
    watch: Option<Watch>,
    observer: &'a dyn Observer,
    interrupt: &'a Cancel,
    /// When `.loop-state.json` was last written, and up to which record.
    view_written: Option<(Instant, i64)>,
}

impl Engine<'_> {
    /// The kind of each item that this run has to work on.
    fn work_ahead(&self) -> Vec<TaskKind> {
        let surveyed = self.plan.nodes.iter().zip(self.plan.survey(self.journal.state()));
        let live = surveyed.filter(|(node, (_, reach))| node.selected && *reach == Reach::Live);
        live.map(|(_, (item, _))| item.task.kind).collect()
    }

    /// Does what an earlier run left of its retros and stranded turns. They need no green base, and nothing that
    /// befalls them is an error.
    fn only_learn(&mut self, lock: &EngineLock, options: &Options) -> Result<()> {
        let (state, item_usd) = (self.journal.state(), self.project.config.limits.item_usd);
        let is_owed = self.plan.survey(state).iter().any(|(item, _)| state.owes_retro(item, item_usd));
        if !is_owed && state.evolution.unwritten.is_empty() && salvage::stranded(state, &self.plan).is_empty() {
            return Ok(());
        }
        match self.work(lock, &Options { red_base: true, ..options.clone() }) {
            Err(error) if !matches!(error, Error::Journal { .. } | Error::Interrupted) => {
                self.observer.remark(&format!("what the last run left undone is left for the next: {error}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn is_stopping(&self) -> bool {
        self.interrupt.is_cancelled() || self.journal.state().run.stop_requested
    }

    fn work(&mut self, lock: &EngineLock, options: &Options) -> Result<()> {
        let shop = Workshop::open(self.project, lock, self.journal.state(), options.red_base)?;
        folder::preflight(self.project)?;
        shop.store.open_for_run(self.journal.state()).iter().for_each(|warning| self.observer.remark(warning));
        salvage::keep_stranded_edits(&shop, &mut self.journal, &self.plan)?;
        self.observer.started();
        // No agent can repair a base that is red for want of a `.env`.
        if !options.red_base || shop.supplies.withholds_an_environment() {
            self.check_base(&shop)?;
        } else {
            // A filter or a submodule may keep the base from being checked out at all.
            shop.check_pool.lease(&shop.base_tip()?, None)?;
        }
        let rules = rules(&shop, options);
        let mut crew = Crew::new(&shop, self.observer);
        thread::scope(|scope| {
            if let (Some(watch), Some(source)) = (&self.watch, &options.watch) {
                watch.start(scope, self.project, source)?;
                self.observer.remark("watching for new issues; end it with Ctrl-C or `shipwheel stop`");
            }
            let outcome = threads::contain(|| self.drive(scope, &rules, &mut crew));
            self.watch.iter().for_each(Watch::stop);
            crew.cancel_all();
            outcome
        })
    }

    /// Ends the run in the journal, with the error that stopped it.
    fn close(&mut self, error: Option<&Error>) -> Result<()> {
        match follow_up::write_drafts(self.project, &mut self.journal) {
            Err(error @ Error::Journal { .. }) => return Err(error),
            Err(error) => self.observer.remark(&format!("the follow-up issues are left to the next run: {error}")),
            Ok(()) => {}
        }
        let error = error.filter(|error| !matches!(error, Error::Interrupted));
        let failed = error.map(|error| Event::RunFailed { problem: error.to_string(), hint: error.hint() });
        self.journal.append(failed.into_iter().chain([Event::RunEnded]).map(|event| (None, event)))?;
        self.publish(true);
        Ok(())
    }
}
