//! A worker's executor for one run of one coordinator.

use std::fs::File;
use std::sync::{Mutex, PoisonError};

use self_cell::self_cell;
use shipwheel_agents::Cancel;
use shipwheel_core::checks::log::CheckLog;
use shipwheel_core::events::{Purpose, Start};
use shipwheel_core::job::Job;
use shipwheel_engine::error::Result;
use shipwheel_engine::exec::{Control, Execute, Executor, Site};
use shipwheel_engine::project::Project;

use super::turn;
use crate::parcel::{Order, Work};

self_cell!(
    struct Opened {
        owner: Project,
        #[covariant]
        dependent: Executor,
    }
);

pub struct Session {
    pub run: String,
    opened: Opened,
    has_checked_base: Mutex<bool>,
    /// Of its pools.
    _locks: Vec<File>,
}

impl Session {
    pub fn open(project: Project, order: &Order, pools: &str, locks: Vec<File>) -> Result<Self> {
        turn::forget_old(&project)?;
        let opened = Opened::try_new(project, |project| {
            let is_unfinished = &|name: &str| turn::is_unfinished(project, name);
            let site = Site { repo: project.repo.clone(), pools, base: String::new(), is_unfinished };
            Executor::for_worker(project, site, &order.base)
        })?;
        Ok(Self { run: order.run.clone(), opened, has_checked_base: Mutex::new(false), _locks: locks })
    }

    pub fn executor(&self) -> &Executor<'_> {
        self.opened.borrow_dependent()
    }

    /// The sandbox learns from the base's checks which hosts the project needs, so a worker that has come late runs
    /// them before its first job. If they fail here alone, the control that follows a failing patch shows it.
    pub fn catch_up(&self, order: &Order, cancel: &Cancel) -> Result<()> {
        let mut has_checked_base = self.has_checked_base.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(&order.work, Work::Job(Job::Check(check)) if check.purpose == Purpose::Base) {
            *has_checked_base = true;
        } else if order.base_is_checked && !*has_checked_base {
            let check = CheckLog::default().order(Purpose::Base, &order.base, Start::Warm);
            self.executor().execute(&Job::Check(check), Control::unwatched(cancel))?;
            *has_checked_base = !cancel.is_cancelled();
        }
        Ok(())
    }
}
