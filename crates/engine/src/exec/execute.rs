//! What the driver knows of whoever carries out its jobs.

use serde_json::Value;
use shipwheel_agents::Cancel;
use shipwheel_core::conclude::Fault;
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::rules::Rules;

use crate::{Error, Result};

/// This machine, or the coordinator of many.
pub trait Execute: Sync {
    fn execute(&self, job: &Job, control: Control) -> Result<JobOutcome>;

    /// What the journal is to say of a job that could not be finished.
    fn fault(&self, error: Error) -> Fault;

    /// The journal has the job's outcome.
    fn acknowledge(&self, job: &Job);
}

/// How the driver stays in touch with a job.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub cancel: &'a Cancel,
    pub on_activity: &'a (dyn Fn(&str) + Sync),
    /// Is told the name of the worker that has taken the job.
    pub on_worker: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Control<'a> {
    pub fn unwatched(cancel: &'a Cancel) -> Self {
        Self { cancel, on_activity: &|_| {}, on_worker: &|_| {} }
    }
}

/// How many turns and how many runs of the checks can go on at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Capacity {
    pub jobs: usize,
    pub check_jobs: usize,
}

/// Other machines, whose number may change.
pub trait Workers: Execute {
    fn capacity(&self) -> Capacity;

    /// Fails unless a worker can do the work. A stand-in that one of them lacks is taken out of `rules`.
    fn vet(&self, rules: &mut Rules, cancel: &Cancel) -> Result<()>;

    /// Each worker's name, with what `doctor` finds there.
    fn examine(&self, is_live: bool, cancel: &Cancel) -> Result<Vec<(String, Result<Value>)>>;

    /// Removes what has travelled. With `keeps_turns`, turns whose outcome the journal lacks stay for the next run.
    fn close(&self, keeps_turns: bool);
}
