//! One attempt at one order: take it from the depot, do it, and put the answer in its place.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use shipwheel_agents::{Cancel, Redactor};
use shipwheel_core::events::Purpose;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{Job, JobOutcome, TurnJob};
use shipwheel_core::text::{short_fingerprint, shortened};
use shipwheel_engine::exec::{Control, Execute};
use shipwheel_engine::project::agents;
use shipwheel_engine::system::failpoint;
use shipwheel_engine::{Error, Result};

use super::clone::LocalClone;
use super::machine::Machine;
use super::session::Session;
use super::turn;
use crate::activity::{Pulse, Reply, Spent, Ticket, total};
use crate::depot::{Depot, REFS};
use crate::parcel::{Answer, Found, Order, Parcel, Work, is_object_id, unreadable};

const ACTIVITY_BYTES: usize = 400;
const TRANSCRIPT_BYTES: u64 = 16 << 10;
const PROBLEM_BYTES: usize = 8 << 10;
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

pub struct Attempt {
    machine: Arc<Machine>,
    ticket: Ticket,
    /// From 1.
    number: u32,
    spent: Spent,
    pub cancel: Cancel,
    activity: Mutex<String>,
    outage: OnceLock<String>,
    /// The job is no longer this attempt's, through no fault of the worker.
    is_void: AtomicBool,
    /// Set once the job has reached its executor.
    begun: OnceLock<(Arc<Session>, Option<TurnJob>)>,
    _at_work: Arc<()>,
}

impl Attempt {
    /// `earlier` is the last heartbeat of the attempts before it.
    pub fn new(machine: Arc<Machine>, ticket: Ticket, number: u32, earlier: Option<Pulse>) -> Self {
        let spent = earlier.map_or_else(|| ticket.spent.clone(), |pulse| pulse.spent);
        Self {
            _at_work: machine.at_work.clone(),
            machine,
            ticket,
            number,
            spent,
            cancel: Default::default(),
            activity: Default::default(),
            outage: Default::default(),
            is_void: Default::default(),
            begun: Default::default(),
        }
    }

    pub fn pulse(&self) -> Pulse {
        let activity = self.activity.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut pulse = Pulse { worker: self.worker().into(), activity, spent: self.spent.clone(), ..Pulse::default() };
        pulse.outage = self.outage.get().cloned();
        if let Some((session, Some(job))) = self.begun.get() {
            pulse.transcript = turn::transcript(session.executor(), job, TRANSCRIPT_BYTES);
            pulse
                .spent
                .extend(session.executor().spent_on(job).ok().flatten().map(|usage| (pulse.worker.clone(), usage)));
        }
        pulse
    }

    /// Returns the commit of the answer.
    pub fn run(&self) -> Result<Oid> {
        let Self { machine, ticket, .. } = self;
        if !(is_object_id(&ticket.root) && is_object_id(&ticket.order) && is_a_place(&ticket.place)) {
            return Err(unreadable("its ticket is not one of ours"));
        }
        let lock = machine.lock_of(&ticket.place);
        let _alone = lock.lock().unwrap_or_else(PoisonError::into_inner);
        let clone = machine.clone_of(&ticket.root)?;
        let depot = clone.depot(&ticket.git, &machine.settings)?;
        let (held, order) = match self.claim(&clone, &depot)? {
            (held, Parcel::Order(order)) => (held, order),
            (answer, _) => return Ok(answer),
        };
        let known = order.work.commits().ok_or_else(|| unreadable("it asks for what only a coordinator does"))?;
        let coordinator = ticket.place.rsplit_once('/').unwrap_or_default().0;
        let user = short_fingerprint(format!("{} {coordinator}", machine.tag));
        let session = clone.session(&order, &depot, &user, &machine.settings)?;
        let answer = Parcel::Answer(self.answer(&order, &session)?.into());
        let answer = answer.seal(&clone.repo, &ticket.key, &order.base, &known)?;

        // What has been paid for is held on to through an outage.
        let patience = order.work.turn().map_or(Duration::ZERO, |_| session.executor().project.config.limits.max_wait);
        if !self.deliver(&depot, &held, &answer, patience)? {
            return Err(self.void("its answer came after the job had been given up"));
        }
        if let Some((_, Some(job))) = self.begun.get()
            && let Err(error) = turn::forget(session.executor(), job)
        {
            (machine.settings.say)(&format!("warning: {error}"));
        }
        machine.rest.end();
        Ok(answer)
    }

    /// The error is for Temporal, which then gives the job to a worker again.
    pub fn reply(&self, ended: Result<Oid>) -> Result<Reply, String> {
        let error = match ended {
            Ok(answer) => return Ok(Reply::Delivered(answer)),
            Err(error) => error,
        };
        // An error in the job itself would come again, and cost again.
        let is_machines =
            self.begun.get().is_none() || matches!(error, Error::NoWorkers(_)) || self.cancel.is_cancelled();
        let (problem, hint, is_exhaustion) = match self.begun.get() {
            Some((session, _)) => {
                let fault = session.executor().fault(error);
                (fault.problem, fault.hint, fault.is_exhaustion)
            }
            None => (Redactor::of(&self.machine.settings.env).redact(&error.to_string()), error.hint(), false),
        };
        let problem = format!("on worker {}: {}", self.worker(), shortened(&problem, PROBLEM_BYTES));
        (self.machine.settings.say)(&problem);
        if !is_machines || self.number >= self.ticket.attempts {
            return Ok(Reply::Failed { problem, hint, is_exhaustion });
        }
        let is_unfit = !self.cancel.is_cancelled() && !self.is_void.load(Ordering::Relaxed);
        if let Some(rest) = is_unfit.then(|| self.machine.rest.begin()).flatten() {
            (self.machine.settings.say)(&format!("{hint}\ntaking no jobs for {} s", rest.as_secs()));
        }
        Err(problem)
    }

    fn void(&self, why: &str) -> Error {
        self.is_void.store(true, Ordering::Relaxed);
        Error::refused(why, "run the same command again")
    }

    /// The parcel at the ticket's ref. A later attempt moves the ref, so that an earlier one can no longer deliver.
    /// A worker that has yet to push moves it too, since it must not pay for a turn that it cannot deliver.
    fn claim(&self, clone: &LocalClone, depot: &Depot) -> Result<(Oid, Parcel)> {
        let (Ticket { place, key, order, .. }, repo) = (&self.ticket, &clone.repo);
        let expected = (self.number == 1 && depot.has_pushed()).then_some(order);
        loop {
            let found = depot.take(place, expected, key, clone.known_base()?.as_ref())?;
            let (held, parcel) = found.ok_or_else(|| self.void("the job has been called off"))?;
            let (Parcel::Order(order), None) = (&parcel, expected) else { return Ok((held, parcel)) };
            let subject = format!("Attempt {} after {held}", self.number);
            let claim = repo.commit(&repo.tree_of(&held)?, &order.base, &subject)?;
            if failpoint::around("claim", || depot.swap(place, Some(&held), &claim, &[]))? {
                return Ok((claim, parcel));
            }
        }
    }

    fn answer(&self, order: &Order, session: &Arc<Session>) -> Result<Answer> {
        let (executor, settings) = (session.executor(), &self.machine.settings);
        let project = executor.project;
        let found = match &order.work {
            Work::Job(job) => Found::Outcome(self.carry_out(job, order, session)?),
            Work::Examine { is_live } => Found::Examined((settings.examine)(project, *is_live, &self.cancel)),
            Work::Vet => {
                let (remarks, stand_ins) = session.vet()?;
                Found::Vetted { remarks: [vec![self.machine.offer()], remarks].concat(), stand_ins }
            }
        };
        let (transcript, attachments) = match self.begun.get() {
            Some((_, Some(job))) => (turn::transcript(executor, job, u64::MAX), turn::saved(project, job)?),
            _ => Default::default(),
        };
        Ok(Answer { worker: self.worker().into(), asked: order.work.asked(), found, transcript, attachments })
    }

    fn carry_out(&self, job: &Job, order: &Order, session: &Arc<Session>) -> Result<JobOutcome> {
        let executor = session.executor();
        // What this worker has spent is in its own receipt.
        let elsewhere = total(self.spent.iter().filter(|(worker, _)| *worker != self.worker()).map(|(_, usage)| usage));
        let (what, turn) = match job {
            Job::Turn(turn) => {
                agents::named(executor.project, turn.brief.role, &turn.agent)?;
                let name = format!("{} {}", self.worker(), self.ticket.place);
                let mut turn = turn::localize(turn, order, executor.project, &name)?;
                turn.budget_usd -= elsewhere.charged_usd();
                (format!("{} for item {}", turn.brief.role, turn.id), Some(turn))
            }
            _ => ("the checks".into(), None),
        };
        session.qualify(order, &self.cancel)?;
        (self.machine.settings.say)(&format!("running {what}"));
        let job = turn.clone().map_or_else(|| job.clone(), |turn| Job::Turn(turn.into()));
        self.begun.get_or_init(|| (session.clone(), turn));
        let on_activity = |what: &str| {
            let what = shortened(&executor.redactor().redact(what), ACTIVITY_BYTES);
            *self.activity.lock().unwrap_or_else(PoisonError::into_inner) = what;
        };
        let mut outcome =
            executor.execute(&job, Control { on_activity: &on_activity, ..Control::unwatched(&self.cancel) })?;
        match (&job, &mut outcome) {
            (_, JobOutcome::Turn(turn)) => turn.usage += elsewhere,
            (Job::Check(check), JobOutcome::Checked(report))
                if check.purpose == Purpose::Base && report.failure.is_none() =>
            {
                session.note_green_base();
            }
            _ => {}
        }
        Ok(outcome)
    }

    /// Says whether the job was still this attempt's.
    fn deliver(&self, depot: &Depot, held: &Oid, answer: &Oid, patience: Duration) -> Result<bool> {
        let started = Instant::now();
        loop {
            match failpoint::around("answer", || depot.swap(&self.ticket.place, Some(held), answer, &[])) {
                Err(Error::NoWorkers(why)) if started.elapsed() < patience && !self.cancel.is_cancelled() => {
                    self.outage.get_or_init(|| why);
                    std::thread::sleep(OUTAGE_PAUSE);
                }
                other => return other,
            }
        }
    }

    fn worker(&self) -> &str {
        &self.machine.identity.name
    }
}

/// A worker moves no branch and no tag with its user's rights.
fn is_a_place(place: &str) -> bool {
    let name = place.strip_prefix(REFS).filter(|name| name.starts_with('/'));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "-/".contains(c)))
}
