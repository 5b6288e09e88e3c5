//! The second executor. It sends turns and checks to the workers, and leaves every other job to the local one.

mod dispatch;
mod outcome;
mod placement;
mod post;
mod progress;
mod roster;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use shipwheel_agents::pictures::attachments;
use shipwheel_agents::{Cancel, random_key};
use shipwheel_core::conclude::Fault;
use shipwheel_core::events::{CheckOrder, Purpose};
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::rules::Rules;
use shipwheel_core::usage::Usage;
use shipwheel_engine::config::Shared;
use shipwheel_engine::exec::{Capacity, Control, Execute, Executor, Link, Workers};
use shipwheel_engine::project::agents;
use shipwheel_engine::system::{files, threads};
use shipwheel_engine::{At, Error, Result};
use temporalio_client::ActivityCancelOptions;

use self::dispatch::{Dispatch, Ending, ROLL_CALL};
use self::placement::Placement;
use self::post::Post;
use self::progress::{Progress, Remarks};
use self::roster::Roster;
use crate::activity::total;
use crate::parcel::{Answer, Bytes, Found, Key, Order, Work, unreadable};
use crate::server::{Queue, Server, VERSION};
use crate::worker::Activities;

struct Coordinator<'a> {
    local: &'a Executor<'a>,
    server: Server,
    roster: Roster,
    post: Post<'a>,
    remarks: Remarks<'a>,
    settings: Shared,
    root: Oid,
    branch: String,
    run: String,
    orders: AtomicU64,
    tags: Option<(String, Key)>,
    placement: Placement,
}

/// Reaches the server and the depot, and calls off what an earlier run has left going.
pub fn connect<'a>(Link { executor, user, remark }: Link<'a>) -> Result<Box<dyn Workers + 'a>> {
    let (project, repo) = (executor.project, &executor.patches.repo);
    if !files::entries(&repo.common_dir.join("lfs/objects"))?.is_empty() {
        let problem = "this repository uses Git LFS, whose files do not travel to workers";
        return Err(Error::refused(problem, "remove `temporal` under [workers], to run on this machine"));
    }
    let settings = Shared::of(&project.config, agents::on_workers(project), &executor.ignored);
    if !executor.redactor().found_in(&serde_json::json!(settings).to_string()).is_empty() {
        return Err(Error::refused(
            "the command of a check or of an agent holds a credential, which must not travel to workers",
            "have it read a variable, and name that in `checks.env` or the agent's `env` in each worker's own config",
        ));
    }
    let address = project.config.workers.temporal.as_deref().unwrap_or_default();
    let server = Server::connect(address, &project.env, VERSION.into())?;
    let (branch, tip) = project.base()?;
    let mut coordinator = Coordinator {
        local: executor,
        roster: Roster::follow(&server)?,
        server,
        post: Post::open(project, user)?,
        remarks: Remarks::new(remark),
        settings,
        root: repo.git.call(["rev-list", "--first-parent", "--max-parents=0", tip.as_str()]).oid()?,
        branch,
        run: random_key().at(&project.journal_dir())?,
        orders: AtomicU64::new(0),
        tags: None,
        placement: Placement::default(),
    };
    coordinator.call_off(true);
    coordinator.tags = coordinator.post.send_tags(repo, &coordinator.run, &tip)?;
    Ok(Box::new(coordinator))
}

impl Coordinator<'_> {
    /// Also gives the cost that the heartbeats reported, which is all that is known of a turn without an answer.
    fn dispatch(&self, work: &Work, queue: Queue, control: Control) -> Result<(Ending, Usage)> {
        let Self { local, server, post, root, .. } = self;
        let name = match work.turn() {
            Some(turn) => Post::name_of(turn),
            None => format!("job-{}-{}", &self.run[..12], self.orders.fetch_add(1, Ordering::Relaxed)),
        };
        // Only a job waits out an outage. A problem at the start of a run is reported at once.
        let patience = if matches!(work, Work::Job(_)) { local.project.config.limits.max_wait } else { Duration::ZERO };
        let transcript = work.turn().map(|turn| local.transcript(turn));
        let progress = Progress::new(control, &self.remarks, local.redactor(), transcript);
        let (repo, order) = (&local.patches.repo, self.order(work)?);
        let mut dispatch = Dispatch { server, post, repo, root, name, queue, order, patience, control, progress };
        let ending = dispatch.run();
        if work.turn().is_none() {
            post.retire(&dispatch.name);
        }
        if let Ok(Ending::Answered(answer)) = &ending {
            dispatch.progress.finish(&answer.worker, &answer.transcript);
        }
        Ok((ending?, total(dispatch.progress.spent().values())))
    }

    fn order(&self, work: &Work) -> Result<Order> {
        let mut redacted = serde_json::json!(work);
        self.local.redactor().redact_json(&mut redacted);
        let mut pictures = BTreeMap::new();
        for path in work.turn().iter().flat_map(|turn| attachments(&turn.brief.lists)) {
            pictures.insert(path.clone(), Bytes(std::fs::read(&path).at(&path)?));
        }
        Ok(Order {
            run: self.run.clone(),
            branch: self.branch.clone(),
            base: self.local.patches.base()?.id,
            tags: self.tags.clone(),
            green_base: self.placement.green_base.get().cloned(),
            settings: self.settings.clone(),
            work: serde_json::from_value(redacted).map_err(unreadable)?,
            handouts: self.local.project.handouts_dir(),
            pictures,
        })
    }

    /// What each of `workers` finds. Those that are not there are left out.
    fn ask_each(&self, workers: Vec<String>, work: &Work, control: Control) -> Result<Vec<(String, Result<Found>)>> {
        let mut endings: Vec<_> = workers.into_iter().map(|worker| (worker, Err(Error::Interrupted))).collect();
        std::thread::scope(|scope| {
            endings.iter_mut().try_for_each(|(worker, ending)| {
                let ask = || self.dispatch(work, Queue::Of(worker.clone()), control);
                threads::spawn(scope, move || *ending = threads::contain(ask))
            })
        })?;
        let mut found = Vec::new();
        for (worker, ending) in endings {
            match ending {
                Ok((Ending::Answered(answer), _)) => found.push((worker, Ok(answer.found))),
                Ok((Ending::Abandoned(_), _)) => self.roster.mark_absent(&worker),
                Ok((Ending::Cancelled, _)) => return Err(Error::Interrupted),
                Err(error) => found.push((worker, Err(error))),
            }
        }
        Ok(found)
    }

    /// What each worker that is present finds. Fails if there is none.
    fn roll_call(&self, work: &Work, cancel: &Cancel) -> Result<Vec<(String, Result<Found>)>> {
        // The workers may have been started a moment ago.
        let deadline = Instant::now() + ROLL_CALL;
        loop {
            let found = self.ask_each(self.roster.present(), work, Control::unwatched(cancel))?;
            let others = self.roster.of_other_versions();
            let others =
                others.iter().map(|it| format!("worker {} runs {}, and this is {VERSION}", it.name, it.version));
            if !found.is_empty() {
                others.for_each(|other| self.remarks.say(&format!("warning: {other}, so it gets no work")));
                return Ok(found);
            }
            if cancel.is_cancelled() {
                return Err(Error::Interrupted);
            }
            // One that came while the absent ones were awaited is still to be asked.
            if Instant::now() > deadline && self.roster.present().is_empty() {
                let address = self.local.project.config.workers.temporal.as_deref().unwrap_or_default();
                let problem: Vec<_> =
                    [format!("no worker is there to take jobs at {address}")].into_iter().chain(others).collect();
                let hint = format!("run `shipwheel worker --temporal {address}` on each machine, in this version");
                return Err(Error::refused(problem.join("; "), hint));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Drops the failures, with a warning, if any worker succeeded. An unfit worker hands its later jobs back.
    fn pass_over_unfit(&self, found: &mut Vec<(String, Result<Found>)>) {
        if found.iter().any(|(_, found)| found.is_ok()) {
            for error in found.iter().filter_map(|(_, found)| found.as_ref().err()) {
                self.remarks.say(&format!("warning: {error}; {}", error.hint()));
            }
            found.retain(|(_, found)| found.is_ok());
        }
    }

    fn check(&self, order: &CheckOrder, work: &Work, control: Control) -> Result<JobOutcome> {
        let asked = self.placement.workers_for(order, self.roster.present());
        let mut found = self.ask_each(asked.clone(), work, control)?;
        if order.purpose == Purpose::Base {
            self.pass_over_unfit(&mut found);
        }
        if found.is_empty() {
            let (Some(answer), _) = self.ask_any(work, Queue::Checks, control)? else {
                return Ok(JobOutcome::Cancelled);
            };
            found.push((answer.worker, Ok(answer.found)));
        }
        let mut reports = Vec::new();
        for (worker, found) in found {
            // A worker that was stopped has nothing to report.
            if let Found::Outcome(JobOutcome::Checked(report)) = found? {
                reports.push((worker, report));
            }
        }
        let report = self.placement.sum_up(order, &asked, reports);
        Ok(report.map_or(JobOutcome::Cancelled, JobOutcome::Checked))
    }

    /// There is no answer if it was cancelled.
    fn ask_any(&self, work: &Work, queue: Queue, control: Control) -> Result<(Option<Box<Answer>>, Usage)> {
        match self.dispatch(work, queue, control)? {
            (Ending::Answered(answer), spent) => Ok((Some(answer), spent)),
            (Ending::Cancelled, spent) => Ok((None, spent)),
            (Ending::Abandoned(why), _) => Err(Error::NoWorkers(format!("no worker finished a job ({why})"))),
        }
    }

    fn send(&self, job: &Job, work: &Work, control: Control) -> Result<JobOutcome> {
        let outcome = match job {
            Job::Check(order) => return self.check(order, work, control),
            Job::Turn(turn) => {
                if !self.post.is_placed(&Post::name_of(turn))
                    && let Some(outcome) = self.local.forestall(job)?
                {
                    return Ok(outcome);
                }
                let (answer, spent) = self.ask_any(work, Queue::Turns, control)?;
                JobOutcome::Turn(outcome::of_turn(self.local.project, turn, answer, spent)?.into())
            }
            _ => match self.ask_any(work, Queue::Checks, control)?.0.map(|answer| answer.found) {
                Some(Found::Outcome(outcome @ JobOutcome::LintFixed(_))) => outcome,
                _ => JobOutcome::Cancelled,
            },
        };
        self.local.adopt(job, outcome)
    }

    fn call_off(&self, keeps_turns: bool) {
        let Self { server, post, .. } = self;
        let cancel = async |name: String| {
            post.retire(&name);
            let handle = server.client.get_activity_handle(Activities::work, post.activity(&name), None);
            // It has most likely ended, and without its ref it can change nothing.
            let _ = server.ask(handle.cancel(ActivityCancelOptions::default())).await;
        };
        server.runtime.block_on(futures::future::join_all(post.abandoned(keeps_turns).into_iter().map(cancel)));
    }
}

impl Execute for Coordinator<'_> {
    fn execute(&self, job: &Job, control: Control) -> Result<JobOutcome> {
        let work = Work::Job(job.clone());
        if work.commits().is_none() {
            return self.local.execute(job, control);
        }
        match self.send(job, &work, control) {
            Err(Error::Interrupted) => Ok(JobOutcome::Cancelled),
            other => other,
        }
    }

    fn fault(&self, error: Error) -> Fault {
        self.local.fault(error)
    }

    fn acknowledge(&self, job: &Job) {
        if let Job::Turn(turn) = job {
            self.post.retire(&Post::name_of(turn));
        }
    }
}

impl Workers for Coordinator<'_> {
    fn capacity(&self) -> Capacity {
        self.roster.capacity()
    }

    fn vet(&self, rules: &mut Rules, cancel: &Cancel) -> Result<()> {
        let mut found = self.roll_call(&Work::Vet, cancel)?;
        self.pass_over_unfit(&mut found);
        for (worker, found) in found {
            let Found::Vetted { remarks, stand_ins } = found? else {
                return Err(unreadable("it answers another question"));
            };
            remarks.iter().for_each(|remark| self.remarks.say(&format!("worker {worker}: {remark}")));
            rules.fallback.retain(|agent| stand_ins.contains(agent));
        }
        Ok(())
    }

    fn examine(&self, is_live: bool, cancel: &Cancel) -> Result<Vec<(String, Result<Value>)>> {
        let checkups = |found: Found| match found {
            Found::Examined(checkups) => Ok(checkups),
            _ => Err(unreadable("it answers another question")),
        };
        let found = self.roll_call(&Work::Examine { is_live }, cancel)?;
        Ok(found.into_iter().map(|(worker, found)| (worker, found.and_then(checkups))).collect())
    }

    fn close(&self, keeps_turns: bool) {
        self.call_off(keeps_turns);
        if let Err(error) = self.post.clear() {
            self.remarks.say(&format!("the refs that went to the workers are left to the next run: {error}"));
        }
    }
}
