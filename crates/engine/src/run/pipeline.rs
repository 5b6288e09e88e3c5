//! The agenda of a run that takes items through the pipeline, and keeps its views up to date.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use shipwheel_agents::brief::Prompts;
use shipwheel_agents::{Host, lines_allowing};
use shipwheel_core::checks::log::CheckLog;
use shipwheel_core::events::{Event, Evolved, ForgeEvent, Purpose, Refusal, Start, Step};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::memory::verdict::RetroVerdict;
use shipwheel_core::order::{Decision, Order};
use shipwheel_core::plan::Plan;
use shipwheel_core::role::Role;
use shipwheel_core::rules::Rules;
use shipwheel_core::run::Run;
use shipwheel_core::state::State;
use shipwheel_core::verdict::{Prediction, schema};
use shipwheel_core::{conclude, schedule};

use crate::evolve::store::Store;
use crate::exec::Capacity;
use crate::journal::{Journal, News, Writer};
use crate::plans::folder;
use crate::project::{Project, diffs};
use crate::run::driver::Agenda;
use crate::run::jobs::Jobs;
use crate::run::live_backlog::LiveBacklog;
use crate::run::loop_state;
use crate::run::observer::Observer;
use crate::run::pictures::Pictures;
use crate::run::retro::{self, PendingRetro};
use crate::run::watch::{Sighting, Watch};
use crate::system::clock::now;
use crate::{At, Result};

const VIEW_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Pipeline<'a> {
    project: &'a Project,
    observer: &'a dyn Observer,
    host: &'a Host,
    /// Those that the base's checks have reached, as far as that has been announced.
    known_hosts: BTreeSet<String>,
    /// What is named only once: hosts that agents have asked for in vain, and pictures that cannot be had.
    remarked: BTreeSet<String>,
    rules: Rules,
    pub plan: Plan,
    /// A side run has none.
    pub backlog: Option<LiveBacklog<'a>>,
    pub watch: Option<Watch>,
    /// What the workers can take on now, if there are any.
    pub capacity: Option<&'a dyn Fn() -> Capacity>,
    prompts: Prompts,
    convention: OnceCell<String>,
    pictures: Pictures,
    /// To be journaled when the turn ends.
    missed_pictures: HashMap<ItemKey, Vec<String>>,
    pub store: Store<'a>,
    retros: HashMap<ItemKey, PendingRetro>,
    /// When `.loop-state.json` was last written, and up to which record.
    view_written: Option<(Instant, i64)>,
}

impl<'a> Pipeline<'a> {
    pub fn new(
        project: &'a Project,
        observer: &'a dyn Observer,
        host: &'a Host,
        rules: Rules,
        plan: Plan,
    ) -> Result<Self> {
        let prompts = Prompts::load(&project.repo.checkout)?;
        host.gaps().iter().chain(prompts.left_out()).for_each(|warning| observer.remark(warning));
        Ok(Self {
            prompts,
            convention: OnceCell::new(),
            pictures: Pictures::default(),
            missed_pictures: HashMap::new(),
            remarked: BTreeSet::new(),
            store: Store::new(project),
            retros: HashMap::new(),
            backlog: None,
            watch: None,
            capacity: None,
            view_written: None,
            project,
            observer,
            known_hosts: host.learned_hosts(),
            host,
            rules,
            plan,
        })
    }

    /// Says whether workers have come or gone.
    pub fn fit_to_workers(&mut self) -> bool {
        let known = Capacity { jobs: self.rules.jobs, check_jobs: self.rules.check_jobs };
        let capacity = self.capacity.map_or(known, |capacity| capacity());
        self.rules.jobs = capacity.jobs;
        self.rules.check_jobs = capacity.check_jobs;
        capacity != known
    }

    fn take_retro(&mut self, writer: &mut Writer, key: &ItemKey, outcome: &JobOutcome) -> Result<()> {
        let (Some(pending), JobOutcome::Turn(turn)) = (self.retros.remove(key), outcome) else { return Ok(()) };
        match (turn.verdict(), writer.state().item(key).cloned()) {
            (Some(Ok(verdict)), Some(item)) => {
                self.store.change_in(writer, |state| pending.weigh(&self.store, &item, verdict, state)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Gives each prediction its lesson's exact name. One that names no real lesson has none.
    fn credit(&self, predictions: &mut [Prediction]) {
        let memory = self.store.memory();
        for prediction in predictions {
            prediction.lesson = prediction.lesson.take().and_then(|name| Some(memory.find(&name)?.name.clone()));
        }
    }

    fn remark_on_refusals(&mut self, refused: &[Refusal]) {
        for refusal in refused.iter().filter(|refusal| self.remarked.insert(refusal.subject.clone())) {
            let lines = lines_allowing(std::slice::from_ref(refusal));
            let place = if self.project.has_workers() { ", in each worker's own config" } else { "" };
            self.observer
                .remark(&format!("an agent was refused: {refusal}. To allow it{place}:\n{}", lines.trim_end()));
        }
    }

    fn remark_on_base(&mut self, log: &CheckLog) {
        let hosts = self.host.learned_hosts();
        for host in hosts.difference(&self.known_hosts) {
            self.observer.remark(&format!("the base's checks reached {host}, so agents and checks may reach it too"));
        }
        self.known_hosts = hosts;
        for command in log.flaky_on(&log.base.tree).iter().filter(|_| log.is_green(&log.base.tree)) {
            self.observer.remark(&format!("flaky check: `{command}` failed on the base, then passed on the same tree"));
        }
    }

    /// Writes the files that follow from the news: memory, a retro's document, diffs and the features' documents.
    fn write_files(&self, journal: &mut Journal, news: &[News]) -> Result<()> {
        // Or the repository has been moved.
        self.project.repo.checkout.metadata().at(&self.project.repo.checkout)?;
        for News { record, item } in news.iter().filter(|news| news.record.run == journal.run().id).collect::<Vec<_>>()
        {
            match (&record.event, item) {
                (Event::Evolved(Evolved::Reflected { .. }), Some(item)) => {
                    self.store.settle(journal)?;
                    retro::mirror(self.project, item, journal)?;
                }
                (Event::Ended { .. }, Some(item)) if item.has_shipped() && !item.is_own() => {
                    diffs::save(self.project, item, &journal.records_of(&item.key)?)?;
                }
                _ => {}
            }
        }
        folder::mirror_features(self.project, journal, news)
    }
}

impl Agenda for Pipeline<'_> {
    fn decide(&self, state: &State, run: &Run) -> Decision {
        let decision = schedule::decide(state, run, &self.plan, &self.rules, now());
        match &self.backlog {
            Some(backlog) => backlog.confirm(decision, &self.rules),
            None => decision,
        }
    }

    fn job(&mut self, journal: &Journal, order: &Order) -> Result<Job> {
        let Self { project, rules, prompts, store, host, plan, convention, .. } = self;
        let jobs = Jobs { project, rules, prompts, store, redactor: host.redactor(), journal, plan, convention };
        match order {
            Order::Step(key, step @ Step::Retro) if let Some(item) = journal.state().item(key) => {
                let pending = PendingRetro::prepare(store, prompts, item, journal.state())?;
                let workspace = jobs.reading(&pending.commit);
                let job = jobs.ask(item, step, pending.brief.clone(), schema::<RetroVerdict>(), workspace)?;
                self.retros.insert(key.clone(), pending);
                return Ok(Job::Turn(job.into()));
            }
            Order::Check(check) if check.purpose == Purpose::Base && check.start == Start::Warm => {
                let commands: Vec<_> = project.config.checks.suite().map(|(_, command)| command).collect();
                self.observer.remark(&format!("checking that {} is green: {}", rules.base, commands.join("; ")));
            }
            _ => {}
        }
        let mut job = jobs.for_order(order)?;
        if let Job::Turn(turn) = &mut job
            && let (Role::Dev | Role::Review | Role::Qa, Some(item)) =
                (turn.brief.role, journal.state().item(&turn.key))
        {
            let missed = self.pictures.attach(project, item, &mut turn.brief)?;
            for picture in &missed {
                let remark = format!("warning: item {} goes without its picture {picture}", item.task.id);
                if self.remarked.insert(remark.clone()) {
                    self.observer.remark(&remark);
                }
            }
            if missed != item.progress.missed_pictures {
                self.missed_pictures.insert(item.key.clone(), missed);
            }
            if let (Role::Qa, Some(head)) = (turn.brief.role, &item.patch.head) {
                let has_pictures = !shipwheel_agents::pictures::attachments(&turn.brief.lists).is_empty();
                crate::run::visible::ask_to_look(&project.repo, head, has_pictures, &mut turn.brief)?;
            }
        }
        Ok(job)
    }

    fn conclude(&mut self, writer: &mut Writer, order: &Order, outcome: JobOutcome) -> Result<()> {
        if let Order::Step(key, Step::Retro) = order {
            self.take_retro(writer, key, &outcome)?;
        }
        if let Order::Step(key, _) = order
            && let Some(pictures) = self.missed_pictures.remove(key)
        {
            writer.append([(Some(key.clone()), Event::PicturesMissed { pictures })])?;
        }
        if let JobOutcome::Turn(turn) = &outcome {
            self.remark_on_refusals(&turn.refused);
        }
        let mut entries = conclude::outcome(writer.state(), writer.run(), &self.rules, order, outcome);
        for (_, event) in &mut entries {
            if let Event::Predicted { predictions } = event {
                self.credit(predictions);
            }
        }
        writer.append(entries)?;
        if matches!(order, Order::Check(check) if check.purpose == Purpose::Base) {
            self.remark_on_base(&writer.run().checks);
        }
        Ok(())
    }

    /// `.loop-state.json` lists every item, so it is not rewritten for each event.
    fn publish(&mut self, journal: &mut Journal) {
        let news = journal.news();
        if !news.is_empty() {
            self.backlog.iter_mut().for_each(|backlog| backlog.note(&news));
            self.observer.recorded(&news, journal.state(), &self.plan);
            if let Err(error) = self.write_files(journal, &news) {
                self.observer.remark(&format!("the documents in your checkout are out of date: {error}"));
            }
        }
        let state = journal.state();
        if self.view_written.is_none_or(|(at, seq)| seq < state.seq && at.elapsed() >= VIEW_INTERVAL) {
            self.view_written = Some((Instant::now(), state.seq));
            loop_state::publish(self.project, state, &self.plan, self.observer);
        }
    }

    fn refresh(&mut self, journal: &mut Journal) -> Result<bool> {
        if self.fit_to_workers() {
            return Ok(true);
        }
        let Some(backlog) = &mut self.backlog else { return Ok(false) };
        if backlog.refresh(journal, &mut self.plan)? {
            return Ok(true);
        }
        match self.watch.as_ref().and_then(Watch::next) {
            None => return Ok(false),
            Some(Sighting::Trouble(text)) => self.observer.remark(&text),
            Some(Sighting::LockedOut(failure)) => {
                journal.append([(None, Event::Forge(ForgeEvent::Unavailable { failure }))])?
            }
            Some(Sighting::Stirred(key)) => {
                let is_parked = journal.state().item(&key).is_some_and(|item| item.progress.parked.is_some());
                journal.append(is_parked.then_some((Some(key), Event::Resumed)))?;
            }
            Some(Sighting::Backlog(fresh)) => backlog.take_in(fresh, journal, &mut self.plan)?,
        }
        Ok(true)
    }

    fn waits_for_work(&self) -> bool {
        self.watch.is_some()
    }
}
