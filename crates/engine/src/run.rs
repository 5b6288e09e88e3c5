//! The engine's loop: journal what finished, ask the core what comes next, journal that, and start it.
//! Resuming after a crash is the same loop.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_core::event::{Entry, Event, Millis, Step};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::{Plan, Reach};
use shipwheel_core::rules::Rules;
use shipwheel_core::schedule::{Decision, decide};
use shipwheel_core::state::State;
use shipwheel_core::task::{Lane, TaskKind};
use shipwheel_core::text::tail;

use crate::backlog::{Backlog, Survey};
use crate::carry_over::CarryOver;
use crate::clock::now;
use crate::config::LandMode;
use crate::error::{Error, Result};
use crate::forge::Patience;
use crate::journal::{Journal, News};
use crate::lock::EngineLock;
use crate::planning::{folder, follow_up};
use crate::project::Project;
use crate::source::Source;
use crate::steps::{self, Assignment, Done};
use crate::watch::Watch;
use crate::workshop::Workshop;
use crate::{disk, loop_state, salvage, threads};

/// How soon a command from another process, or a signal, is noticed.
const POLL: Duration = Duration::from_millis(50);
const VIEW_INTERVAL: Duration = Duration::from_secs(1);
const RED_BASE_BYTES: usize = 2000;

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

/// Whoever shows a run. Nothing that it does changes the run.
pub trait Observer: Sync {
    /// The plan, before anything is done about it.
    fn planned(&self, state: &State, plan: &Plan);
    /// There is work, and nothing but the check of the base can refuse it now.
    fn started(&self) {}
    /// What has just been journaled, and the state after it.
    fn recorded(&self, news: &[News], state: &State, plan: &Plan);
    /// What an agent is doing now.
    fn activity(&self, item: &ItemKey, what: &str);
    /// Progress that is not an event.
    fn remark(&self, text: &str);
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
    checkpoint.iter().try_for_each(|checkpoint| checkpoint.require_other_base(&project.base()?.0))?;
    let was_killed = !journal.state().run.ended;
    let plan = take_in(project, backlog, &mut journal)?;
    checkpoint.map_or(Ok(()), |checkpoint| checkpoint.mark_as_read(project))?;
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
        match follow_up::write_drafts(project, &mut engine.journal) {
            Err(error @ Error::Journal { .. }) => return Err(error),
            Err(error) => observer.remark(&format!("the follow-up issues are left to the next run: {error}")),
            Ok(()) => {}
        }
        let error = outcome.as_ref().err().filter(|error| !matches!(error, Error::Interrupted));
        let failed = error.map(|error| Event::RunFailed { problem: error.to_string(), hint: error.hint() });
        engine.journal.append(failed.into_iter().chain([Event::RunEnded]).map(|event| (None, event)))?;
        engine.publish(true);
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

/// The steps under way, and the channel on which they report.
struct Crew<'a> {
    running: HashMap<u64, (ItemKey, Step, Cancel)>,
    started: u64,
    report: Sender<(u64, Done<'a>)>,
    reports: Receiver<(u64, Done<'a>)>,
}

impl Engine<'_> {
    /// The kind of each item that this run has to work on.
    fn work_ahead(&self) -> Vec<TaskKind> {
        let surveyed = self.plan.nodes.iter().zip(self.plan.survey(self.journal.state()));
        let live = surveyed.filter(|(node, (_, reach))| node.selected && *reach == Reach::Live);
        live.map(|(_, (item, _))| item.task.kind).collect()
    }

    /// Does what an earlier run left of its retros and stranded turns. They need no green base, and nothing that befalls them is an error.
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
        let (report, reports) = mpsc::channel();
        let mut crew = Crew { running: HashMap::new(), started: 0, report, reports };
        thread::scope(|scope| {
            if let (Some(watch), Some(source)) = (&self.watch, &options.watch) {
                watch.start(scope, self.project, source)?;
                self.observer.remark("watching for new issues; end it with Ctrl-C or `shipwheel stop`");
            }
            let outcome = threads::contain(|| self.drive(scope, &shop, &rules, &mut crew));
            self.watch.iter().for_each(Watch::stop);
            crew.running.values().for_each(|(.., cancel)| cancel.cancel());
            outcome
        })
    }

    fn check_base(&mut self, shop: &Workshop) -> Result<()> {
        let (tip, cancel) = (shop.base_tip()?, Cancel::default());
        self.observer.remark(&format!("checking that {} is green: {}", shop.base, shop.check_commands().join("; ")));
        let checked = thread::scope(|scope| {
            let (report, reports) = mpsc::channel();
            let (tip, cancel) = (&tip, &cancel);
            threads::spawn(scope, move || drop(report.send(threads::contain(|| shop.check_base(tip, cancel)))))?;
            loop {
                match reports.recv_timeout(POLL) {
                    Ok(checked) => break checked,
                    Err(_) if self.journal.catch_up().is_err() || self.is_stopping() => cancel.cancel(),
                    Err(_) => {}
                }
            }
        })?;
        if let Some(failure) = checked.result.failure.filter(|_| !shop.accepts_red_base) {
            let problem = format!(
                "the base branch {} is red before any change:\n{}",
                shop.base,
                tail(&failure.message, RED_BASE_BYTES)
            );
            let hint = format!(
                "fix it and commit, or have it fixed: `shipwheel goal \"Make the checks pass\"`, or `shipwheel loop --red-base`. {}",
                shop.what_worktrees_lack()
            );
            return Err(Error::refused(problem, hint));
        }
        for command in checked.result.flaky {
            self.observer.remark(&format!("flaky check: `{command}` failed on the base, then passed on the same tree"));
        }
        self.journal.append(checked.new_stamp.map(|stamp| (None, Event::Green { stamp })))
    }

    fn drive<'s, 'w>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        shop: &'w Workshop<'w>,
        rules: &Rules,
        crew: &mut Crew<'w>,
    ) -> Result<()>
    where
        'w: 's,
        Self: 's,
    {
        let mut finished: Vec<Done> = Vec::new();
        loop {
            let decision = self.tick(finished.iter_mut().flat_map(|done| done.entries.drain(..)).collect(), rules)?;
            finished.drain(..).for_each(Done::release);
            for (key, step, cancel) in crew.running.values() {
                if self.is_stopping() || decision.cancel.iter().any(|(item, unwanted)| (item, unwanted) == (key, step))
                {
                    cancel.cancel();
                }
            }
            for (key, step) in decision.start {
                let Some(job) = self.assignment(&key, step, rules) else { continue };
                crew.started += 1;
                crew.running.insert(crew.started, (key, job.step.clone(), job.cancel.clone()));
                let (number, report, observer) = (crew.started, crew.report.clone(), self.observer);
                threads::spawn(scope, move || {
                    let done = steps::perform(shop, &job, &|what| observer.activity(&job.item.key, what));
                    // The engine stops listening only after an error, when the step is left to the next run.
                    drop(report.send((number, done)));
                })?;
            }
            self.publish(false);
            let expects_more =
                decision.wake_at.is_some() || self.watch.is_some() && self.journal.state().run.pause.is_none();
            if crew.running.is_empty() && (!expects_more || self.is_stopping()) {
                return Ok(());
            }
            finished = self.wait(crew, decision.wake_at)?;
        }
    }

    /// One transaction holds what finished, what follows from it and the intent to start the next steps.
    fn tick(&mut self, finished: Vec<Entry>, rules: &Rules) -> Result<Decision> {
        let (plan, interrupt) = (&self.plan, self.interrupt);
        self.journal.write(|writer| {
            writer.append(finished)?;
            while !interrupt.is_cancelled() && !writer.state().run.stop_requested {
                let mut decision = decide(writer.state(), plan, rules, now());
                if decision.record.is_empty() {
                    writer.append(
                        decision
                            .start
                            .iter()
                            .map(|(key, step)| (Some(key.clone()), Event::Started { step: step.clone() })),
                    )?;
                    return Ok(decision);
                }
                writer.append(decision.record.drain(..))?;
            }
            Ok(Decision::default())
        })
    }

    /// Returns when a step finishes, another process writes, a wait ends or the run is told to stop.
    fn wait<'w>(&mut self, crew: &mut Crew<'w>, wake_at: Option<Millis>) -> Result<Vec<Done<'w>>> {
        loop {
            let reported: Vec<_> = crew.reports.recv_timeout(POLL).into_iter().chain(crew.reports.try_iter()).collect();
            let mut is_due = wake_at.is_some_and(|at| at <= now());
            if let Some(watch) = &mut self.watch {
                is_due |= watch.take_in(self.project, &mut self.journal, &mut self.plan, self.observer)?;
            }
            if !reported.is_empty() || is_due || self.journal.catch_up()? || self.is_stopping() {
                crew.running.retain(|number, _| reported.iter().all(|(done, _)| done != number));
                return Ok(reported.into_iter().map(|(_, done)| done).collect());
            }
            self.publish(false);
        }
    }

    fn assignment(&self, key: &ItemKey, step: Step, rules: &Rules) -> Option<Assignment> {
        let state = self.journal.state();
        let (item, node) = (state.item(key)?.clone(), self.plan.nodes.iter().find(|node| node.key == *key)?);
        let prerequisites =
            node.prerequisites.iter().filter_map(|position| state.item(&self.plan.nodes[*position].key));
        let budget_usd = rules.turn_budget(&item, &state.run);
        Some(Assignment {
            item,
            step,
            prerequisites: prerequisites.cloned().collect(),
            budget_usd,
            cancel: Cancel::default(),
        })
    }

    /// Shows what has been journaled. `.loop-state.json` lists every item, so it is not rewritten for each event.
    fn publish(&mut self, is_last: bool) {
        let (news, state) = (self.journal.news(), self.journal.state());
        if !news.is_empty() {
            self.observer.recorded(&news, state, &self.plan);
            if let Err(error) = folder::mirror_features(self.project, &self.journal, &news) {
                self.observer.remark(&format!("the feature's documents are out of date: {error}"));
            }
        }
        let is_due =
            self.view_written.is_none_or(|(at, seq)| seq < state.seq && (is_last || at.elapsed() >= VIEW_INTERVAL));
        let is_own = |key| state.item(key).is_some_and(|item| item.own.submission.is_some());
        if is_due && self.plan.nodes.iter().any(|node| node.selected && !is_own(&node.key)) {
            self.view_written = Some((Instant::now(), state.seq));
            if let Err(error) = loop_state::write(self.project, state, &self.plan) {
                self.observer.remark(&format!("{} is out of date: {error}", loop_state::FILE));
            }
        }
    }
}

pub(crate) fn rules(shop: &Workshop, options: &Options) -> Rules {
    let config = &shop.project.config;
    Rules {
        jobs: options.jobs.unwrap_or(config.jobs),
        check_jobs: config.checks.jobs,
        // Where a person does the merging, a prerequisite may wait for days and change in ways that we never see.
        stack: !options.no_stack && config.land.mode == LandMode::Merge,
        forced_lane: options.lane,
        default_lane: config.gate.lane,
        ask_after: options.asks.then_some(config.gate.ask_after),
        max_rounds: config.gate.max_rounds,
        item_usd: config.limits.item_usd,
        run_usd: config.limits.run_usd,
        rate_limit_wait: config.limits.rate_limit_wait,
        max_wait: config.limits.max_wait,
        has_forge: shop.project.landing_forge().is_some(),
        has_lint_fix: config.checks.lint_fix.is_some(),
        cast: shop.cast.players(),
    }
}
