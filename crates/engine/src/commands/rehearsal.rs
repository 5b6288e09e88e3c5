//! Does what a run does before it pays an agent, and what it does to land, without a run.

use std::fs::File;
use std::time::Duration;

use shipwheel_agents::Cancel;
use shipwheel_core::checks::base;
use shipwheel_core::checks::log::CheckLog;
use shipwheel_core::events::{Event, Purpose, Start};
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{Job, JobOutcome};
use shipwheel_core::rules::Rules;
use shipwheel_core::text::tail;

use crate::exec::{Connect, Control, Execute, Executor, Link, Rehearsal, Site, Workers};
use crate::project::Project;
use crate::project::rules::{Options, rules};
use crate::system::lock;
use crate::{Error, Result};

/// Goes before the names of its worktrees.
const POOLS: &str = "doctor-";
const OUTPUT_BYTES: usize = 2000;

pub struct Rehearser<'a> {
    executor: Executor<'a>,
    rules: Rules,
    tip: Oid,
    cancel: &'a Cancel,
    _lock: File,
}

impl<'a> Rehearser<'a> {
    pub fn open(project: &'a Project, cancel: &'a Cancel) -> Result<Self> {
        let busy = || Error::refused("another `shipwheel doctor` is running the checks", "wait for it to end");
        let lock = lock::try_named(&project.journal_dir(), &format!("{POOLS}check"))?.ok_or_else(busy)?;
        let (base, tip) = project.base()?;
        let site = Site { repo: project.repo.clone(), pools: POOLS, base: base.clone(), is_unfinished: &|_| false };
        let executor = Executor::open(project, site)?;
        let what_worktrees_lack = executor.what_worktrees_lack();
        let rules = Rules { base, what_worktrees_lack, ..rules(project, &Options::default(), &[])? };
        Ok(Self { executor, rules, tip, cancel, _lock: lock })
    }

    pub fn workers(&self, connect: Connect) -> Result<Box<dyn Workers + '_>> {
        connect(Link { executor: &self.executor, user: "doctor", remark: &|_| {} })
    }

    /// How long the checks took to pass, here or on all `workers`. A red base is refused in the words of a run.
    pub fn check_base(&self, workers: Option<&dyn Workers>) -> Result<Duration> {
        let executor: &dyn Execute = workers.map_or(&self.executor, |workers| workers);
        let order = CheckLog::default().order(Purpose::Base, &self.tip, Start::Setup);
        let JobOutcome::Checked(report) = executor.execute(&Job::Check(order), Control::unwatched(self.cancel))? else {
            return Err(Error::Interrupted);
        };
        match report.failure.map(|failed| base::at_the_start(&failed, &self.rules, String::new)) {
            None => Ok(Duration::from_millis(report.took_ms)),
            Some(Event::RunFailed { problem, hint }) => Err(Error::Refused { problem, hint }),
            Some(event) => Err(Error::Bug(format!("a red base was not refused: {event:?}"))),
        }
    }

    /// `Some` when a hook refuses only the message, which dev may be able to mend.
    pub fn commit(&self) -> Result<Option<Failure>> {
        match self.executor.rehearse_commit(self.cancel)? {
            Rehearsal::Passed => Ok(None),
            Rehearsal::MessageRefused(failure) => Ok(Some(failure)),
            Rehearsal::CodeRefused(failure) => Err(Error::refused(
                format!("a commit that changes nothing is refused:\n{}", tail(&failure.message, OUTPUT_BYTES)),
                "install what the hook needs, or add the lines above if there are any",
            )),
        }
    }
}
