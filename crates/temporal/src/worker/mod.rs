//! A worker: polls Temporal, and does each job with its own clone, sandbox and logins.

mod attempt;
mod clone;
mod machine;
mod rest;
mod session;
mod settings;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{try_join, try_join_all};
use shipwheel_engine::system::threads;
use shipwheel_engine::{Error, Result};
use temporalio_common::error::ApplicationFailure;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::time::sleep;

use self::attempt::Attempt;
use self::machine::Machine;
pub use self::settings::Settings;
use crate::activity::{Pulse, Reply, Ticket};
use crate::server::{Queue, ROSTER, Server, VERSION};

/// It also bounds how late a worker learns that its job is cancelled.
const HEARTBEAT: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const FAREWELL: Duration = Duration::from_secs(2);
/// For what coordinators ask of this very worker. A job on that queue must not wait, or the worker counts as absent.
const OWN_SLOTS: usize = 32;

pub struct Activities(Arc<Machine>);

#[activities]
impl Activities {
    #[activity(name = "shipwheel")]
    pub async fn work(self: Arc<Self>, context: ActivityContext, ticket: Ticket) -> Result<Reply, ActivityError> {
        let earlier: Option<Pulse> = context.heartbeat_details().deserialize()?;
        let attempt = Arc::new(Attempt::new(self.0.clone(), ticket, context.info().attempt, earlier));
        let running = attempt.clone();
        let mut ended = tokio::task::spawn_blocking(move || threads::contain(|| running.run()));
        let ended = loop {
            context.record_heartbeat(attempt.pulse()).await?;
            if let Ok(ended) = tokio::time::timeout(HEARTBEAT / 2, &mut ended).await {
                break ended?;
            }
            if context.is_cancelled() || self.0.settings.stop.is_cancelled() {
                attempt.cancel.cancel();
            }
        };
        attempt.reply(ended).map_err(|problem| ActivityError::application(ApplicationFailure::new(problem)))
    }
}

/// Works until `settings.stop` is cancelled. Its turns then hand in their edits, for another worker to go on from.
pub fn serve(settings: Settings) -> Result<()> {
    let machine = Arc::new(Machine::open(settings)?);
    let (settings, identity) = (&machine.settings, &machine.identity);
    let server = Server::connect(&settings.address, &settings.env, identity.text())?;
    server.runtime.block_on(async {
        let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|cause| server.failed(&cause))?;
        let is_stopping = || settings.stop.is_cancelled();
        let poll = async |queue: String, slots, rests: bool| {
            let is_off = || is_stopping() || rests && machine.rest.is_on();
            while !is_stopping() {
                let worker = Worker::new(&runtime, server.client.clone(), options(queue.clone(), slots, &machine));
                let mut worker = worker.map_err(|cause| server.failed(&cause))?;
                let shut_down = worker.shutdown_handle();
                // The jobs that it has go on to their end.
                let shutdown = until(is_off).then(|()| async { shut_down() }).map(Ok);
                try_join(worker.run(), shutdown).await.map_err(|cause| server.failed(&cause))?;
                until(|| is_stopping() || !is_off()).await;
            }
            Ok::<_, Error>(())
        };
        let polls = try_join_all([
            poll(Queue::Turns.name(), identity.capacity.jobs, true),
            poll(Queue::Checks.name(), identity.capacity.check_jobs, true),
            poll(Queue::Of(identity.name.clone()).name(), OWN_SLOTS, false),
            poll(ROSTER.into(), 1, false),
        ]);
        // Taking leave of a server that has gone takes long, and gains nothing.
        let idle = until(|| is_stopping() && Arc::strong_count(&machine.at_work) == 1).then(|()| sleep(FAREWELL));
        (settings.say)(&machine.greeting());
        let ended = tokio::select! {
            ended = polls => ended.map(drop),
            () = idle => Ok(()),
        };
        settings.stop.cancel();
        ended
    })
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        sleep(TICK).await;
    }
}

fn options(queue: String, slots: usize, machine: &Arc<Machine>) -> WorkerOptions {
    let fixed = || FixedSizeSlotSupplier::new(slots);
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(fixed())
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
        .local_activity_task_slot_supplier(fixed())
        .nexus_task_slot_supplier(fixed());
    WorkerOptions::new(queue)
        .register_activities(Activities(machine.clone()))
        .tuner(tuner.build())
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .deployment_options(WorkerDeploymentOptions::from_build_id(VERSION.into()))
        .build()
}
