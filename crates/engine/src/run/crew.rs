//! The steps under way, each on a thread of its own.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::Duration;

use shipwheel_agents::Cancel;
use shipwheel_core::event::Step;
use shipwheel_core::ids::ItemKey;

use crate::error::Result;
use crate::observer::Observer;
use crate::steps::{self, Assignment, Done};
use crate::threads;
use crate::workshop::Workshop;

pub(super) struct Crew<'a> {
    shop: &'a Workshop<'a>,
    observer: &'a dyn Observer,
    /// By the order in which they started.
    running: HashMap<u64, (ItemKey, Step, Cancel)>,
    started: u64,
    report: Sender<(u64, Done<'a>)>,
    reports: Receiver<(u64, Done<'a>)>,
}

impl<'a> Crew<'a> {
    pub fn new(shop: &'a Workshop<'a>, observer: &'a dyn Observer) -> Self {
        let (report, reports) = mpsc::channel();
        Self { shop, observer, running: HashMap::new(), started: 0, report, reports }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn start<'s>(&mut self, scope: &'s Scope<'s, '_>, job: Assignment) -> Result<()>
    where
        'a: 's,
    {
        self.started += 1;
        self.running.insert(self.started, (job.item.key.clone(), job.step.clone(), job.cancel.clone()));
        let (shop, observer, number, report) = (self.shop, self.observer, self.started, self.report.clone());
        threads::spawn(scope, move || {
            let done = steps::perform(shop, &job, &|what| observer.activity(&job.item.key, what));
            // The engine stops listening only after an error, when the step is left to the next run.
            drop(report.send((number, done)));
        })
    }

    pub fn cancel(&self, unwanted: &[(ItemKey, Step)]) {
        for (key, step, cancel) in self.running.values() {
            if unwanted.iter().any(|(other_key, other_step)| (other_key, other_step) == (key, step)) {
                cancel.cancel();
            }
        }
    }

    pub fn cancel_all(&self) {
        self.running.values().for_each(|(.., cancel)| cancel.cancel());
    }

    /// The steps that have ended. If none has, it waits this long for one.
    pub fn finished(&mut self, patience: Duration) -> Vec<Done<'a>> {
        let mut finished = Vec::new();
        for (number, done) in self.reports.recv_timeout(patience).into_iter().chain(self.reports.try_iter()) {
            self.running.remove(&number);
            finished.push(done);
        }
        finished
    }
}
