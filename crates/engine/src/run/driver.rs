//! The one loop: journal what finished, ask the core what comes next, journal that, and start it.
//! Resuming after a crash is the same loop.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shipwheel_agents::Cancel;
use shipwheel_core::conclude;
use shipwheel_core::events::{Event, Millis};
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::order::{Decision, Order};
use shipwheel_core::run::Run;
use shipwheel_core::state::State;

use crate::exec::{Control, Execute};
use crate::journal::{Journal, Writer};
use crate::run::observer::Observer;
use crate::system::clock::now;
use crate::system::threads;
use crate::{Error, Result};

/// How soon a command from another process, or a signal, is noticed.
const POLL: Duration = Duration::from_millis(50);

/// What a run is for: taking items through the pipeline, or asking one role one question.
pub(crate) trait Agenda {
    fn decide(&self, state: &State, run: &Run) -> Decision;

    /// The job for an order that has just been journaled as started.
    fn job(&mut self, journal: &Journal, order: &Order) -> Result<Job>;

    /// Journals what came of an order. If it fails, it has written nothing.
    fn conclude(&mut self, writer: &mut Writer, order: &Order, outcome: JobOutcome) -> Result<()>;

    /// Shows what has been journaled since the last call.
    fn publish(&mut self, journal: &mut Journal);

    /// Takes in what has changed outside, and says whether anything has.
    fn refresh(&mut self, _journal: &mut Journal) -> Result<bool> {
        Ok(false)
    }

    /// Whether to stay when there is nothing to do.
    fn waits_for_work(&self) -> bool {
        false
    }
}

/// Drives the run that `journal` has begun, until it has nothing left to do or `interrupt` is cancelled.
pub(crate) fn drive(
    agenda: &mut dyn Agenda,
    journal: &mut Journal,
    executor: &dyn Execute,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<()> {
    let (report, reports) = mpsc::channel();
    let mut driver =
        Driver { agenda, journal, executor, observer, interrupt, running: HashMap::new(), report, reports, started: 0 };
    std::thread::scope(|scope| {
        let outcome = threads::contain(|| driver.run(scope));
        driver.running.values().for_each(|running| running.cancel.cancel());
        outcome
    })
}

/// A job's number, and what has become of it.
type Report = (u64, Progress);

enum Progress {
    /// With the worker's name.
    Assigned(String),
    Finished(Box<Result<JobOutcome>>),
}

struct Driver<'a, 'e> {
    agenda: &'a mut dyn Agenda,
    journal: &'a mut Journal,
    executor: &'e dyn Execute,
    observer: &'e dyn Observer,
    interrupt: &'a Cancel,
    running: HashMap<u64, Running>,
    started: u64,
    report: Sender<Report>,
    reports: Receiver<Report>,
}

struct Running {
    order: Order,
    /// `None` if it could not be made.
    job: Option<Arc<Job>>,
    cancel: Cancel,
}

impl<'e> Driver<'_, 'e> {
    fn run<'s>(&mut self, scope: &'s Scope<'s, '_>) -> Result<()>
    where
        'e: 's,
    {
        let mut reports = Vec::new();
        loop {
            let decision = self.tick(reports)?;
            let is_stopping = self.is_stopping();
            for running in self.running.values().filter(|it| is_stopping || decision.cancel.contains(&it.order)) {
                running.cancel.cancel();
            }
            decision.start.into_iter().try_for_each(|order| self.start(scope, order))?;
            self.agenda.publish(self.journal);
            let expects_more =
                decision.wake_at.is_some() || self.agenda.waits_for_work() && !self.journal.run().is_halted();
            if self.running.is_empty() && (is_stopping || !expects_more) {
                return Ok(());
            }
            reports = self.wait(decision.wake_at, is_stopping)?;
        }
    }

    /// One transaction holds what finished, what follows from it and the intent to start the next jobs.
    fn tick(&mut self, reports: Vec<Report>) -> Result<Decision> {
        let Self { agenda, running, executor, interrupt, .. } = self;
        let mut concluded = Vec::new();
        let decision = self.journal.write(|writer| {
            for (number, progress) in reports {
                let outcome = match progress {
                    Progress::Assigned(worker) => {
                        let assigned = |step| Event::Assigned { step, worker: worker.clone() };
                        writer.append(running.get(&number).iter().flat_map(|it| it.order.for_each_item(assigned)))?;
                        continue;
                    }
                    Progress::Finished(outcome) => *outcome,
                };
                let Some(Running { order, job, .. }) = running.remove(&number) else { continue };
                match outcome.and_then(|outcome| agenda.conclude(writer, &order, outcome)) {
                    Ok(()) => concluded.extend(job),
                    Err(error @ Error::Journal { .. }) => return Err(error),
                    Err(error) => writer.append(conclude::fault(writer.run(), &order, &executor.fault(error)))?,
                }
            }
            while !interrupt.is_cancelled() && !writer.run().stop_requested {
                let mut decision = agenda.decide(writer.state(), writer.run());
                if decision.record.is_empty() {
                    return writer.append(decision.intent.drain(..)).map(|()| decision);
                }
                writer.append(decision.record)?;
            }
            Ok(Decision::default())
        })?;
        concluded.iter().for_each(|job| executor.acknowledge(job));
        Ok(decision)
    }

    fn start<'s>(&mut self, scope: &'s Scope<'s, '_>, order: Order) -> Result<()>
    where
        'e: 's,
    {
        self.started += 1;
        let (number, report, cancel) = (self.started, self.report.clone(), Cancel::default());
        let (executor, observer) = (self.executor, self.observer);
        tracing::info!(job = number, "starting {} of {:?}", order.step().name(), order.items());
        let job = threads::contain(|| self.agenda.job(self.journal, &order).map(|job| Arc::new(as_sent(job))));
        let key = order.items().first().cloned().unwrap_or_default();
        self.running.insert(number, Running { order, job: job.as_ref().ok().cloned(), cancel: cancel.clone() });
        threads::spawn(scope, move || {
            // The driver stops listening only after an error, when the job is left to the next run.
            let tell = |progress| drop(report.send((number, progress)));
            let control = Control {
                cancel: &cancel,
                on_activity: &|what| observer.activity(&key, what),
                on_worker: &|name| tell(Progress::Assigned(name.into())),
            };
            let started = Instant::now();
            let outcome = job.and_then(|job| threads::contain(|| executor.execute(&job, control).map(as_sent)));
            match &outcome {
                Ok(_) => tracing::info!(job = number, "ended after {:.1?}", started.elapsed()),
                Err(error) => tracing::warn!(job = number, "could not finish: {error}"),
            }
            tell(Progress::Finished(outcome.into()));
        })
    }

    /// Returns when a job reports, another process writes, a wait ends or the run is told to stop.
    fn wait(&mut self, wake_at: Option<Millis>, was_stopping: bool) -> Result<Vec<Report>> {
        loop {
            let poll = if wake_at.is_some_and(|at| at <= now()) { Duration::ZERO } else { POLL };
            let reports: Vec<_> = self.reports.recv_timeout(poll).into_iter().chain(self.reports.try_iter()).collect();
            let is_due = self.agenda.refresh(self.journal)? || wake_at.is_some_and(|at| at <= now());
            if !reports.is_empty() || is_due || self.journal.catch_up()? || self.is_stopping() && !was_stopping {
                return Ok(reports);
            }
            self.agenda.publish(self.journal);
        }
    }

    /// `stop` does what a signal does, which ends git's calls too.
    fn is_stopping(&self) -> bool {
        if self.journal.run().stop_requested {
            self.interrupt.cancel();
        }
        self.interrupt.is_cancelled()
    }
}

/// A debug build sends every job and outcome through JSON, so that each test shows that they could leave the machine.
fn as_sent<T: Serialize + DeserializeOwned>(value: T) -> T {
    if !cfg!(debug_assertions) {
        return value;
    }
    let json = serde_json::to_string(&value).expect("jobs and outcomes are plain data");
    tracing::trace!("sent {json}");
    serde_json::from_str(&json).expect("jobs and outcomes are read as they were written")
}
