//! One run of the engine, from taking the lock to the last record.

pub mod consult;
pub(crate) mod driver;
mod follow_up;
mod jobs;
mod live_backlog;
mod loop_state;
pub mod observer;
mod outgoing;
mod pictures;
pub(crate) mod pipeline;
pub(crate) mod replaced;
pub(crate) mod retro;
mod visible;
mod watch;

use shipwheel_agents::Cancel;
use shipwheel_core::events::{Event, Step};
use shipwheel_core::identity::Identified;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::job::ItemRef;
use shipwheel_core::order::Order;
use shipwheel_core::plan::{Plan, Reach};
use shipwheel_core::role::Role;
use shipwheel_core::rules::{RedBase, Rules};
use shipwheel_core::run::RunError;
use shipwheel_core::state::State;
use shipwheel_core::task::TaskKind;

use crate::backlog::carry_over::CarryOver;
use crate::backlog::{Backlog, Survey, goal};
use crate::exec::{Capacity, Connect, Control, Execute, Executor, Link, Site, Workers};
use crate::git::Repo;
use crate::journal::Journal;
use crate::plans::folder;
use crate::project::forge::Waiter;
use crate::project::rules::{Options, rules};
use crate::project::{Project, agents};
use crate::run::driver::Agenda;
use crate::run::live_backlog::LiveBacklog;
use crate::run::observer::Observer;
use crate::run::pipeline::Pipeline;
use crate::run::replaced::charge_replaced;
use crate::run::watch::Watch;
use crate::system::disk;
use crate::system::lock::EngineLock;
use crate::workspace::pool;
use crate::{Error, Result, detect};

pub struct Ending {
    pub survey: Survey,
    /// By a signal or by `stop`.
    pub interrupted: bool,
}

/// `connect` is called only if the config names workers.
pub fn run(
    project: &Project,
    backlog: &Backlog,
    options: &Options,
    connect: Connect,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Ending> {
    let lock = EngineLock::take(&project.journal_dir())?;
    let mut journal = project.journal()?;
    project.prepare_forge(Waiter { cancel: interrupt, remark: &|text| observer.remark(text) })?;
    let (repo, was_killed) = (project.repo.under(lock.effects.clone()), !journal.state().run.ended);
    let plan = take_in(project, &repo, backlog, &mut journal)?;
    journal.news();
    observer.planned(journal.state(), &plan);
    if was_killed && let Err(error) = folder::mirror_afresh(project, &journal, &plan) {
        observer.remark(&format!("the feature's documents are out of date: {error}"));
    }

    let mut engine = Engine { project, repo, journal, plan, connect, observer, interrupt, was_killed };
    let outcome = engine.work(backlog, options).map_err(|error| disk::root_cause(&project.folders(), error));
    // A journal that has failed once is not written to again.
    if !matches!(outcome, Err(Error::Journal { .. })) {
        engine.close(outcome.as_ref().err())?;
    }
    match outcome {
        Ok(()) | Err(Error::Interrupted) => {
            let interrupted = interrupt.is_cancelled() || engine.journal.run().stop_requested;
            Ok(Ending { survey: Survey { state: engine.journal.into_state(), plan: engine.plan }, interrupted })
        }
        Err(error) => Err(error),
    }
}

/// Starts a run in the journal, and brings that up to date with the tasks and with what git has.
fn take_in(project: &Project, repo: &Repo, backlog: &Backlog, journal: &mut Journal) -> Result<Plan> {
    let (base, tip) = project.base()?;
    let state = journal.state();
    let Identified { keys, entries: mut news } = backlog.foresee(project, &mut state.clone(), Some(&tip))?;
    let checkpoint = CarryOver::find(project, &keys, &backlog.tasks);
    checkpoint.iter().try_for_each(|checkpoint| checkpoint.require_other_base(&base))?;
    if let Some(item) = state.items().find(|item| item.patch.branch.as_ref() == Some(&base) && !item.is_done()) {
        let problem = format!("the branch checked out, {base}, holds the unlanded work of item {}", item.task.id);
        return Err(Error::refused(problem, "switch back to the branch that work should land on"));
    }
    let ended = news.iter().filter(|(_, event)| matches!(event, Event::Ended { .. }));
    let ended = ended.filter_map(|(key, _)| state.item(key.as_ref()?)).filter(|item| item.patch.branch.is_some());
    repo.retire_branches(&ended.map(|item| ItemRef::of(item)).collect::<Vec<_>>())?;
    let losses = keep_commits(repo, state)?.into_iter();
    news.splice(..0, losses.map(|(item, commits)| (Some(item.key.clone()), Event::Lost { commits })));
    news.push((None, Event::BaseSeen { tip: repo.commit_at(tip.as_str())? }));
    let plan = journal.write(|writer| {
        writer.begin_run(Event::RunStarted)?;
        writer.append(news)?;
        backlog.plan(writer.state(), &keys)
    })?;
    checkpoint.iter().try_for_each(|checkpoint| checkpoint.mark_as_read(project))?;
    Ok(plan)
}

/// Keeps the commits of the items that may yet go on. Returns those that git has lost.
pub(crate) fn keep_commits<'a>(repo: &Repo, state: &'a State) -> Result<Vec<(&'a Item, Vec<Oid>)>> {
    let may_go_on = |item: &&Item| {
        !item.is_done() && !item.identity.is_reverted && (!item.is_own() || item.landing.candidate.is_some())
    };
    repo.keep_only(state.items().map(AsRef::as_ref).filter(may_go_on))
}

struct Engine<'a> {
    project: &'a Project,
    repo: Repo,
    journal: Journal,
    plan: Plan,
    connect: Connect,
    observer: &'a dyn Observer,
    interrupt: &'a Cancel,
    /// The run before this one.
    was_killed: bool,
}

impl<'a> Engine<'a> {
    fn work(&mut self, backlog: &Backlog, options: &Options) -> Result<()> {
        let state = self.journal.state();
        let survey = self.plan.survey(state);
        let live =
            self.plan.nodes.iter().zip(&survey).filter(|(node, (_, reach))| node.selected && *reach == Reach::Live);
        let live: Vec<&Item> = live.map(|(_, (item, _))| *item).collect();
        let stranded = stranded(state, &live);
        let mut options = options.clone();
        if !options.watch && live.iter().all(|item| item.task.kind == TaskKind::Goal) {
            options.red_base = options.red_base.max(RedBase::Repair);
        }
        if !live.is_empty() || options.watch {
            return self.drive(backlog, &options, stranded);
        }
        let owes_retro = survey.iter().any(|(item, _)| state.owes_retro(item, self.project.config.limits.item_usd));
        let may_have_left_refs = self.was_killed && self.project.has_workers();
        if !owes_retro && !may_have_left_refs && state.evolution.unwritten.is_empty() && stranded.is_empty() {
            return Ok(());
        }
        // Only what an earlier run left undone remains, and nothing that befalls that is an error.
        match self.drive(backlog, &options, stranded) {
            Err(error) if !matches!(error, Error::Journal { .. } | Error::Interrupted) => {
                self.observer.remark(&format!("what the last run left undone is left for the next: {error}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Finds out, before any money is spent, whatever would stop the work, and then does it.
    fn drive(&mut self, backlog: &Backlog, options: &Options, stranded: Vec<Order>) -> Result<()> {
        let Self { project, observer, interrupt, .. } = *self;
        let (base, tip) = project.base()?;
        let rules = match project.has_workers() {
            true => agents::with_workers_agents(project, rules(project, options, &[])?),
            false => rules(project, options, &Role::in_a_run())?,
        };
        detect::vet(&project.config.checks)?.iter().for_each(|warning| observer.remark(warning));
        let is_unfinished = &pool::unfinished_in(self.journal.state());
        let mut executor =
            Executor::open(project, Site { repo: self.repo.clone(), pools: "", base: base.clone(), is_unfinished })?;
        executor.patches.hold.extend_from_slice(&backlog.held);
        executor.committer.probe(&self.repo, &tip)?;
        folder::preflight(project)?;
        let mut rules = Rules { base, what_worktrees_lack: executor.what_worktrees_lack(), ..rules };

        let remark = |text: &str| observer.remark(text);
        if !project.has_workers() {
            agents::vet(project, executor.host(), &Role::in_a_run(), &mut rules)?
                .remarks
                .iter()
                .for_each(|it| remark(it));
            let pipeline = self.pipeline(&executor, rules, backlog, options)?;
            return self.carry_out(pipeline, &executor, backlog, options, &stranded);
        }
        let workers = (self.connect)(Link { executor: &executor, user: "run", remark: &remark })?;
        let driven = workers.vet(&mut rules, interrupt).and_then(|()| {
            let capacity = || capped(&*workers, options);
            let mut pipeline = self.pipeline(&executor, rules, backlog, options)?;
            pipeline.capacity = Some(&capacity);
            pipeline.fit_to_workers();
            self.carry_out(pipeline, &*workers, backlog, options, &stranded)
        });
        workers.close(self.journal.state().items().any(|item| item.unfinished_turns().next().is_some()));
        driven
    }

    fn pipeline<'p>(
        &mut self,
        executor: &'p Executor,
        rules: Rules,
        backlog: &Backlog,
        options: &Options,
    ) -> Result<Pipeline<'p>>
    where
        'a: 'p,
    {
        let project = self.project;
        charge_replaced(project, &mut self.journal, &rules, |item| !item.is_own())?;
        let mut pipeline = Pipeline::new(project, self.observer, executor.host(), rules, self.plan.clone())?;
        let base_ref = executor.patches.base_ref.clone();
        pipeline.backlog = Some(LiveBacklog::new(project, base_ref, backlog.clone(), options.watch));
        Ok(pipeline)
    }

    fn carry_out(
        &mut self,
        mut pipeline: Pipeline,
        executor: &dyn Execute,
        backlog: &Backlog,
        options: &Options,
        stranded: &[Order],
    ) -> Result<()> {
        let Self { project, observer, interrupt, .. } = *self;
        pipeline.store.open_for_run(&mut self.journal).iter().for_each(|warning| observer.remark(warning));
        stranded.iter().try_for_each(|order| self.keep_edits(&mut pipeline, executor, order))?;
        observer.started();

        let driven = std::thread::scope(|scope| {
            if options.watch {
                pipeline.watch.insert(Watch::new()).start(scope, project, backlog)?;
                observer.remark("watching for new issues; end it with Ctrl-C or `shipwheel stop`");
            }
            let driven = driver::drive(&mut pipeline, &mut self.journal, executor, observer, interrupt);
            pipeline.watch.iter().for_each(Watch::stop);
            driven
        });
        self.plan = pipeline.plan;
        match self.journal.run().error.clone().filter(|_| !interrupt.is_cancelled()) {
            Some(RunError { problem, hint }) => driven.and(Err(Error::Refused { problem, hint })),
            None => driven,
        }
    }

    /// Such a turn asks no agent. It takes the receipt if there is one, and commits what is in the worktree.
    fn keep_edits(&mut self, pipeline: &mut Pipeline, executor: &dyn Execute, order: &Order) -> Result<()> {
        let (job, cancel) = (pipeline.job(&self.journal, order)?, Cancel::default());
        cancel.cancel();
        match executor.execute(&job, Control::unwatched(&cancel)) {
            Ok(outcome) => {
                self.journal.write(|writer| pipeline.conclude(writer, order, outcome))?;
                executor.acknowledge(&job);
            }
            Err(error) => {
                self.observer.remark(&format!("the edits of a turn that was cut short stay in its worktree: {error}"))
            }
        }
        Ok(())
    }

    /// Ends the run in the journal, with the error that stopped it.
    fn close(&mut self, error: Option<&Error>) -> Result<()> {
        match follow_up::write_drafts(self.project, &mut self.journal) {
            Err(error @ Error::Journal { .. }) => return Err(error),
            Err(error) => self.observer.remark(&format!("the follow-up issues are left to the next run: {error}")),
            Ok(()) => {}
        }
        if let Err(error) = keep_commits(&self.repo, self.journal.state()) {
            tracing::warn!("the refs of what has shipped are left to the next run: {error}");
        }
        let error = error.filter(|error| !matches!(error, Error::Interrupted) && self.journal.run().error.is_none());
        if error.is_some() || self.journal.run().error.is_some() {
            self.journal.append(goal::withdraw_unstarted(self.journal.state(), &self.plan))?;
        }
        let failed = error.map(|error| Event::RunFailed { problem: error.to_string(), hint: error.hint() });
        self.journal.append(failed.into_iter().chain([Event::RunEnded]).map(|event| (None, event)))?;
        self.observer.recorded(&self.journal.news(), self.journal.state(), &self.plan);
        loop_state::publish(self.project, self.journal.state(), &self.plan, self.observer);
        Ok(())
    }
}

/// `--jobs` limits the turns on all workers together.
fn capped(workers: &dyn Workers, options: &Options) -> Capacity {
    let capacity = workers.capacity();
    Capacity { jobs: capacity.jobs.min(options.jobs.unwrap_or(usize::MAX)), ..capacity }
}

/// Dev turns that were cut short, of items that this run does not go on with: skipped, blocked, removed or
/// not asked for.
fn stranded(state: &State, live: &[&Item]) -> Vec<Order> {
    let turns = state.items().filter(|item| !item.is_done()).filter_map(|item| {
        let step = item.progress.interrupted.iter().find(|step| matches!(step, Step::Dev { .. }))?;
        live.iter().all(|other| other.key != item.key).then(|| Order::Step(item.key.clone(), step.clone()))
    });
    turns.collect()
}
