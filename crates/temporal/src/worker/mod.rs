//! A worker: polls Temporal, and does each job with its own clone, sandbox and logins.

mod attempt;
mod clone;
mod machine;
mod session;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use shipwheel_engine::error::{Error, Result};
use shipwheel_engine::threads;
use temporalio_common::error::ApplicationFailure;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use self::attempt::Attempt;
use self::machine::Machine;
pub use self::machine::Settings;
use crate::activity::{Pulse, Reply, Ticket};
use crate::server::{Queue, ROSTER, Server, VERSION};

/// It also bounds how late a worker learns that its job is cancelled.
const HEARTBEAT: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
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
    let queues = [
        (Queue::Turns.name(), identity.capacity.jobs),
        (Queue::Checks.name(), identity.capacity.check_jobs),
        (Queue::Of(identity.name.clone()).name(), OWN_SLOTS),
        (ROSTER.into(), 1),
    ];
    server.runtime.block_on(async {
        let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(|cause| server.failed(&cause))?;
        let mut workers = Vec::new();
        for (queue, slots) in queues {
            let worker = Worker::new(&runtime, server.client.clone(), options(queue, slots, &machine));
            workers.push(worker.map_err(|cause| server.failed(&cause))?);
        }
        let shutdowns: Vec<_> = workers.iter().map(Worker::shutdown_handle).collect();
        let stop = async {
            while !settings.stop.is_cancelled() {
                tokio::time::sleep(TICK).await;
            }
            shutdowns.iter().for_each(|shut_down| shut_down());
            // Telling a server that has gone takes long, and gains nothing.
            while Arc::strong_count(&machine.at_work) > 1 {
                tokio::time::sleep(TICK).await;
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        };
        (settings.say)(&machine.greeting());
        let ended = tokio::select! {
            ended = try_join_all(workers.iter_mut().map(Worker::run)) => ended.map(drop),
            () = stop => Ok(()),
        };
        settings.stop.cancel();
        ended.map_err::<Error, _>(|cause| server.failed(&cause))
    })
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
