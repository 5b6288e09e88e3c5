//! A worker's executor for one run of one coordinator.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use self_cell::self_cell;
use shipwheel_agents::Cancel;
use shipwheel_core::checks::log::CheckLog;
use shipwheel_core::events::{Purpose, Start};
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::role::Role;
use shipwheel_core::rules::{AgentName, Rules};
use shipwheel_engine::exec::{Control, Execute, Executor, Site};
use shipwheel_engine::project::{Project, agents};
use shipwheel_engine::{Error, Result};

use super::turn;
use crate::parcel::Order;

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
    is_vetted: AtomicBool,
    has_checked_base: Mutex<bool>,
    /// The locks on its pools of worktrees.
    _locks: Vec<File>,
}

impl Session {
    pub fn open(project: Project, order: &Order, pools: &str, locks: Vec<File>) -> Result<Self> {
        turn::forget_old(&project)?;
        let opened = Opened::try_new(project, |project| {
            let is_unfinished = &|name: &str| turn::is_unfinished(project, name);
            let site = Site { repo: project.repo.clone(), pools, base: String::new(), is_unfinished };
            Executor::open_on(project, site, order.base.to_string())
        })?;
        Ok(Self {
            run: order.run.clone(),
            opened,
            is_vetted: false.into(),
            has_checked_base: false.into(),
            _locks: locks,
        })
    }

    pub fn executor(&self) -> &Executor<'_> {
        self.opened.borrow_dependent()
    }

    /// Fails unless the agents can work here. Gives what there is to say of them, and the stand-ins that can.
    pub fn vet(&self) -> Result<(Vec<String>, Vec<AgentName>)> {
        let (project, host) = (self.executor().project, self.executor().host());
        let mut rules = agents::with_workers_agents(project, Rules::default());
        let accounts = agents::vet(project, host, &Role::in_a_run(), &mut rules)?;
        accounts.logged_out.map_or(Ok(()), Err)?;
        self.is_vetted.store(true, Ordering::Relaxed);
        Ok(([accounts.remarks, host.gaps()].concat(), rules.fallback))
    }

    /// A worker that has come late shows before its first job what the others showed at the start: that its agents
    /// can work, and that the base passes here. Its sandbox learns from that run which hosts the project needs.
    pub fn qualify(&self, order: &Order, cancel: &Cancel) -> Result<()> {
        let mut has_checked_base = self.has_checked_base.lock().unwrap_or_else(PoisonError::into_inner);
        if order.work.turn().is_some() && !self.is_vetted.load(Ordering::Relaxed) {
            self.vet()?;
        }
        let Some(base) = order.green_base.as_ref().filter(|_| !*has_checked_base) else { return Ok(()) };
        let check = Job::Check(CheckLog::default().order(Purpose::Base, base, Start::Setup));
        let JobOutcome::Checked(report) = self.executor().execute(&check, Control::unwatched(cancel))? else {
            return Err(Error::Interrupted);
        };
        if let Some(failed) = report.failure {
            let problem = format!("the base passes on other workers, and is red here: {}", failed.failure.ending());
            return Err(Error::refused(problem, "`shipwheel doctor` on the coordinator says more"));
        }
        *has_checked_base = true;
        Ok(())
    }

    pub fn note_green_base(&self) {
        *self.has_checked_base.lock().unwrap_or_else(PoisonError::into_inner) = true;
    }
}
