//! One order, from the push that places it to its answer.
//!
//! After any mishap it looks at the ref and at the activity, and goes on from what it finds. A coordinator that was
//! killed does the same.

use std::pin::pin;
use std::time::{Duration, Instant};

use shipwheel_core::ids::Oid;
use shipwheel_engine::exec::Control;
use shipwheel_engine::git::Repo;
use shipwheel_engine::system::failpoint;
use shipwheel_engine::{Error, Result};
use temporalio_client::errors::{ActivityInteractionError, ActivityResultError};
use temporalio_client::{
    ActivityCancelOptions, ActivityDescribeOptions, ActivityExecutionInfoLike, ActivityExecutionStatus,
    ActivityIdConflictPolicy, ActivityStartOptions, PendingActivityState, RetryPolicy,
};

use super::post::Post;
use super::progress::Progress;
use crate::activity::{Reply, Ticket};
use crate::parcel::{Answer, Order, Parcel};
use crate::server::{Queue, Server};
use crate::worker::Activities;

/// A worker that is silent for this long is given up.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
/// A worker that is there takes what is on its own queue at once.
pub const ROLL_CALL: Duration = Duration::from_secs(5);
/// This is high because an unfit worker uses up attempts, though it rests longer after each.
const ATTEMPTS: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// Temporal wants a limit, and the job's own are the ones that count.
const NO_LIMIT: Duration = Duration::from_hours(365 * 24);
const TICK: Duration = Duration::from_millis(100);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

pub enum Ending {
    Answered(Box<Answer>),
    Cancelled,
    /// No worker took it, or each that did fell silent.
    Abandoned(String),
}

pub struct Dispatch<'a> {
    pub server: &'a Server,
    pub post: &'a Post<'a>,
    pub repo: &'a Repo,
    pub root: &'a Oid,
    pub name: String,
    pub queue: Queue,
    pub order: Order,
    /// How long an outage, or a lack of workers, is waited out.
    pub patience: Duration,
    pub control: Control<'a>,
    pub progress: Progress<'a>,
}

/// What an activity's end leaves to do.
enum Next {
    End(Ending),
    LookAgain,
    /// Give up, unless a worker delivered its answer before it fell silent.
    GiveUp(String),
}

impl Dispatch<'_> {
    pub fn run(&mut self) -> Result<Ending> {
        let mut given_up = None;
        loop {
            match self.advance(given_up.as_deref()) {
                Ok(Next::End(ending)) => return Ok(ending),
                Ok(Next::LookAgain) => {}
                Ok(Next::GiveUp(why)) => given_up = Some(why),
                Err(Error::NoWorkers(why)) if !self.control.cancel.is_cancelled() => {
                    if !self.progress.waits_out(&why, self.patience) {
                        return Err(Error::NoWorkers(why));
                    }
                    std::thread::sleep(OUTAGE_PAUSE);
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn advance(&mut self, given_up: Option<&str>) -> Result<Next> {
        let mut held = None;
        if self.post.is_placed(&self.name) {
            let earlier = match self.take(None)? {
                Some((_, Parcel::Answer(answer))) => return Ok(Next::End(Ending::Answered(answer))),
                Some((commit, Parcel::Order(order))) => Some((commit, order)),
                _ => None,
            };
            if let Some(why) = given_up {
                return Ok(Next::End(Ending::Abandoned(why.into())));
            }
            let is_running = self.server.runtime.block_on(self.look())?;
            match earlier {
                Some((_, order)) if is_running => return self.attend(order.work.asked() != self.order.work.asked()),
                earlier => held = earlier.map(|(commit, _)| commit),
            }
        }
        if self.control.cancel.is_cancelled() {
            return Ok(Next::End(Ending::Cancelled));
        }
        let (base, key) = (&self.order.base, self.post.key(&self.name));
        let order = Parcel::Order(self.order.clone().into()).seal(self.repo, &key, base, &[])?;
        if !self.post.send(&self.name, held.as_ref(), &order, base)? {
            return Ok(Next::LookAgain);
        }
        failpoint::around("activity", || self.start(order))?;
        self.attend(false)
    }

    fn take(&self, expected: Option<&Oid>) -> Result<Option<(Oid, Parcel)>> {
        let (place, key) = (self.post.place(&self.name), self.post.key(&self.name));
        self.post.depot.take(&place, expected, &key, Some(&self.order.base))
    }

    fn start(&self, order: Oid) -> Result<()> {
        let (attempts, wait) = match self.queue {
            Queue::Of(_) => (1, ROLL_CALL),
            _ => (ATTEMPTS, self.patience.max(ROLL_CALL)),
        };
        let ticket = Ticket {
            git: self.post.depot.address(),
            place: self.post.place(&self.name),
            order,
            key: self.post.key(&self.name),
            root: self.root.clone(),
            attempts,
            spent: self.progress.spent().clone(),
        };
        let options = ActivityStartOptions::with_start_to_close_timeout(
            self.queue.name(),
            self.post.activity(&self.name),
            NO_LIMIT,
        )
        .schedule_to_start_timeout(wait)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).maximum_interval(RETRY_PAUSE).build())
        .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
        .build();
        let server = self.server;
        let started =
            server.runtime.block_on(server.ask(server.client.start_activity(Activities::work, ticket, options)))?;
        started.map(drop).map_err(|cause| server.failed(&cause))
    }

    /// Follows the activity to its end. One that `is_stale` was asked something else, and is cancelled.
    fn attend(&mut self, is_stale: bool) -> Result<Next> {
        let server = self.server;
        let handle = server.client.get_activity_handle(Activities::work, self.post.activity(&self.name), None);
        let ended = server.runtime.block_on(async {
            let mut ended = pin!(handle.result());
            let (mut is_cancelled, mut looked_at) = (false, Instant::now());
            loop {
                if let Ok(ended) = tokio::time::timeout(TICK, &mut ended).await {
                    return Ok::<_, Error>(ended);
                }
                if !is_cancelled && (is_stale || self.control.cancel.is_cancelled()) {
                    // It is refused if the activity has just ended, and is otherwise sent again.
                    is_cancelled = server.ask(handle.cancel(ActivityCancelOptions::default())).await?.is_ok();
                }
                if looked_at.elapsed() >= LOOK_INTERVAL {
                    self.look().await?;
                    looked_at = Instant::now();
                }
            }
        })?;
        match ended {
            Ok(Reply::Delivered(commit)) => Ok(match self.take(Some(&commit))? {
                Some((_, Parcel::Answer(answer))) => Next::End(Ending::Answered(answer)),
                _ => Next::GiveUp("its answer is not where the worker put it".into()),
            }),
            Ok(Reply::Failed { problem, is_exhaustion: true, .. }) => Err(Error::Exhausted(problem)),
            Ok(Reply::Failed { problem, hint, .. }) => Err(Error::Refused { problem, hint }),
            // A server that keeps nothing on disk has forgotten it once it is back.
            Err(ActivityResultError::Cancelled { .. } | ActivityResultError::NotFound(_)) => Ok(Next::LookAgain),
            Err(_) if is_stale || self.control.cancel.is_cancelled() => Ok(Next::LookAgain),
            Err(ActivityResultError::ActivityFailed(cause)) => Ok(Next::GiveUp(cause.failure().message.clone())),
            Err(cause @ (ActivityResultError::Terminated | ActivityResultError::TimedOut(_))) => {
                Ok(Next::GiveUp(cause.to_string()))
            }
            Err(cause) => Err(server.failed(&cause)),
        }
    }

    /// Takes in the last heartbeat, and says whether the activity is still running.
    async fn look(&mut self) -> Result<bool> {
        let server = self.server;
        let handle = server.client.get_activity_handle(Activities::work, self.post.activity(&self.name), None);
        let options =
            ActivityDescribeOptions::builder().include_heartbeat_details(true).include_last_failure(true).build();
        let found = match server.ask(handle.describe(options)).await? {
            Err(ActivityInteractionError::NotFound(_)) => return Ok(false),
            found => found.map_err(|cause| server.failed(&cause))?,
        };
        let is_running = found.status() == ActivityExecutionStatus::Running;
        let is_queued = is_running && found.run_state() == PendingActivityState::Scheduled;
        if let Some(failure) = found.raw_info().last_failure.as_ref().filter(|_| is_running) {
            self.progress.tell(&format!("a job goes to a worker again, after: {}", failure.message));
        }
        // A heartbeat only informs, so one that cannot be read is as good as none.
        self.progress.see(found.heartbeat_details().await.ok().flatten(), is_running && !is_queued);
        Ok(is_running)
    }
}
