//! The workers that the server has heard from. It goes on listing one for some minutes after it has gone.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use shipwheel_engine::Result;
use shipwheel_engine::exec::Capacity;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{IntoRequest, Status};
use temporalio_client::{Client, NamespacedClient};
use temporalio_common::protos::temporal::api::enums::v1::{TaskQueueKind, TaskQueueType};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use crate::server::{Identity, ROSTER, Server, VERSION};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<BTreeMap<String, Member>>>);

struct Member {
    identity: Identity,
    /// By the server's clock.
    polled_at: (i64, i32),
    /// It has left a job untaken since then.
    is_absent: bool,
}

impl Roster {
    /// It stays up to date for as long as `server` lives.
    pub fn follow(server: &Server) -> Result<Self> {
        let (roster, client) = (Self::default(), server.client.clone());
        server.runtime.block_on(server.ask(roster.refresh(&client)))?.map_err(|cause| server.failed(&cause))?;
        let followed = roster.clone();
        server.runtime.spawn(async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                if let Err(error) = followed.refresh(&client).await {
                    tracing::debug!("the list of workers stays as it was: {error}");
                }
            }
        });
        Ok(roster)
    }

    /// The names of those that can take this version's jobs.
    pub fn present(&self) -> Vec<String> {
        self.members()
            .values()
            .filter(|member| member.is_present())
            .map(|member| member.identity.name.clone())
            .collect()
    }

    pub fn of_other_versions(&self) -> Vec<Identity> {
        self.members().values().map(|member| member.identity.clone()).filter(|it| it.version != VERSION).collect()
    }

    /// With nobody there, a job is still queued, for whoever comes.
    pub fn capacity(&self) -> Capacity {
        let members = self.members();
        let each = || members.values().filter(|member| member.is_present()).map(|member| member.identity.capacity);
        Capacity {
            jobs: each().map(|it| it.jobs).sum::<usize>().max(1),
            check_jobs: each().map(|it| it.check_jobs).sum::<usize>().max(1),
        }
    }

    /// The worker counts as absent until it polls again.
    pub fn mark_absent(&self, name: &str) {
        self.members().get_mut(name).into_iter().for_each(|member| member.is_absent = true);
    }

    async fn refresh(&self, client: &Client) -> Result<(), Status> {
        let request = DescribeTaskQueueRequest {
            namespace: client.namespace(),
            task_queue: Some(TaskQueue {
                name: ROSTER.into(),
                kind: TaskQueueKind::Normal.into(),
                ..TaskQueue::default()
            }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let pollers = client.clone().describe_task_queue(request.into_request()).await?.into_inner().pollers;
        let mut former = self.members();
        let mut members = BTreeMap::<String, Member>::new();
        for poller in pollers {
            let (Some(identity), Some(time)) = (Identity::parse(&poller.identity), poller.last_access_time) else {
                continue;
            };
            let (name, polled_at) = (identity.name.clone(), (time.seconds, time.nanos));
            let is_absent = former.get(&name).is_some_and(|known| known.is_absent && known.polled_at >= polled_at);
            // A worker that was started again with other settings is listed twice.
            if members.get(&name).is_none_or(|other| other.polled_at < polled_at) {
                members.insert(name, Member { identity, polled_at, is_absent });
            }
        }
        *former = members;
        Ok(())
    }

    fn members(&self) -> MutexGuard<'_, BTreeMap<String, Member>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Member {
    fn is_present(&self) -> bool {
        !self.is_absent && self.identity.version == VERSION
    }
}
