//! Which workers a run of the checks goes to, and which of them its report speaks for.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use shipwheel_core::events::{CheckOrder, CheckReport, Purpose};
use shipwheel_core::ids::Oid;

#[derive(Default)]
pub struct Placement {
    /// The first base that has passed in this run.
    pub green_base: OnceLock<Oid>,
    /// The workers whose last run of the checks was red.
    suspects: Mutex<BTreeSet<String>>,
}

impl Placement {
    /// The base has to pass on every machine, and a control where a patch has failed. With none, any worker will do.
    pub fn workers_for(&self, order: &CheckOrder, present: Vec<String>) -> Vec<String> {
        match order.purpose {
            Purpose::Base => {
                self.suspects().iter().cloned().chain(present).collect::<BTreeSet<_>>().into_iter().collect()
            }
            Purpose::Control => self.suspects().iter().cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// The worst of the reports. One of those `asked` that has given none has gone, and is no longer suspected.
    pub fn sum_up(
        &self,
        order: &CheckOrder,
        asked: &[String],
        reports: Vec<(String, Box<CheckReport>)>,
    ) -> Option<Box<CheckReport>> {
        let mut suspects = self.suspects();
        suspects.retain(|worker| !asked.contains(worker));
        for (worker, report) in reports.iter().filter(|_| order.trial.is_none()) {
            match report.failure {
                Some(_) => suspects.insert(worker.clone()),
                None => suspects.remove(worker),
            };
        }
        let (worker, mut report) = reports.into_iter().max_by_key(|(_, it)| (it.failure.is_some(), it.took_ms))?;
        let tests_the_machines = matches!(order.purpose, Purpose::Base | Purpose::Control);
        match &mut report.failure {
            Some(failed) if tests_the_machines => {
                let advice = if failed.refused.is_empty() { "" } else { ", whose own config needs those lines" };
                failed.failure.message += &format!("\n(on worker {worker}{advice})");
            }
            None if order.purpose == Purpose::Base => {
                self.green_base.get_or_init(|| order.commit.clone());
            }
            _ => {}
        }
        let clears_all = tests_the_machines && suspects.is_empty();
        report.worker = (!clears_all).then_some(worker);
        Some(report)
    }

    fn suspects(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.suspects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
