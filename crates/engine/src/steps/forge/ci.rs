//! Waiting for CI on the very commit that is to be merged.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use shipwheel_core::event::{Candidate, CheckResult};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;
use shipwheel_core::proposal::ForgeEvent;
use shipwheel_core::text::tail;
use shipwheel_inspect::ci;
use shipwheel_trackers::forge::{Ci, FailedCheck};

use crate::clock::sleep;
use crate::error::Result;
use crate::forge::{Forge, Silence, backoff};
use crate::steps::Work;

/// How often, at most, the pull request and its issue are read for what people have done to them.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// The logs of the failed checks share this, which is about what a brief shows of a failure.
const LOG_BYTES: usize = 7000;
/// A broken build fails every job of a matrix in the same way.
const CHECKS_SHOWN: usize = 3;

impl Work<'_, '_> {
    pub(super) fn await_ci(&mut self, forge: &Forge, staged: &Candidate) -> Result<()> {
        let (config, proposal, commit) = (&self.shop.project.config, &self.item.proposal, staged.commit.clone());
        let (started, mut looked) = (Instant::now(), Instant::now());
        let listing = ["ls-tree", "--full-tree", commit.as_str(), "--"].into_iter().chain(ci::FILES.iter().copied());
        let has_ci_files = !self.shop.repo.git.call(listing).text()?.is_empty();
        loop {
            let ci = forge.client.ci(&forge.base, &commit)?;
            let is_grace_over = self.is_grace_over(forge, &ci, &commit, started.elapsed(), has_ci_files)?;
            let awaited = match ci {
                Ci::Green => return self.note(ForgeEvent::CiPassed { commit, reported: true }),
                Ci::Failed(checks) => return self.fail_ci(staged, &checks),
                Ci::NoneYet if !proposal.has_ci && is_grace_over => {
                    return self.note(ForgeEvent::CiPassed { commit, reported: false });
                }
                Ci::NoneYet => "a first check".into(),
                Ci::Pending(checks) => checks.join(", "),
            };
            if looked.elapsed() >= BETWEEN_LOOKS {
                looked = Instant::now();
                let pull = self.find_pull(forge)?;
                if !self.is_still_wanted(forge, pull.as_ref())? {
                    return Ok(());
                }
                if pull.is_none_or(|pull| !proposal.knows(&pull.head)) {
                    return self.note(ForgeEvent::Changed);
                }
            }
            if started.elapsed() > config.limits.max_wait.max(config.land.ci_grace) {
                let url = proposal.pull.as_ref().map_or("", |pull| &pull.url);
                return self.park(format!("CI on {url} outlasted limits.max_wait; it still waits for {awaited}"));
            }
            sleep(backoff(started.elapsed()), &self.job.cancel)?;
        }
    }

    fn is_grace_over(
        &self,
        forge: &Forge,
        ci: &Ci,
        commit: &Oid,
        waited: Duration,
        has_ci_files: bool,
    ) -> Result<bool> {
        let mut silence = forge.silence.lock().unwrap_or_else(PoisonError::into_inner);
        let grace = self.shop.project.config.land.ci_grace;
        if *ci != Ci::NoneYet {
            *silence = Silence::Broken;
        }
        let is_over = silence.outlasts(commit, waited, grace, has_ci_files);
        match &*silence {
            // CI that is only slow has had time to report on the commit that seemed to have none.
            Silence::Since(first)
                if is_over && waited < grace && forge.client.ci(&forge.base, first)? != Ci::NoneYet =>
            {
                *silence = Silence::Broken;
                Ok(false)
            }
            _ => Ok(is_over),
        }
    }

    /// Dev gets the tree that CI saw, which is on a newer base than the item's work may be.
    fn fail_ci(&mut self, staged: &Candidate, checks: &[FailedCheck]) -> Result<()> {
        self.note(ForgeEvent::CiFailed { commit: staged.commit.clone() })?;
        let failure = Failure::new(FailureClass::CiFailure, self.shop.host.redactor().redact(&report(checks)));
        let tree = self.shop.repo.tree_of(&staged.commit)?;
        self.send_back(&staged.base, tree, CheckResult { failure: Some(failure), flaky: Vec::new() })
    }
}

/// The names come first and last, because a line of progress shows the start of a failure and a reason its end.
fn report(checks: &[FailedCheck]) -> String {
    let names: Vec<_> = checks.iter().map(|check| check.name.as_str()).collect();
    let (verdict, shown) = (format!("CI failed: {}", names.join(", ")), &checks[..checks.len().min(CHECKS_SHOWN)]);
    let logs = shown.iter().map(|FailedCheck { name, url, log }| {
        format!("{name} {}\n{}\n\n", url.as_deref().unwrap_or_default(), tail(log, LOG_BYTES / shown.len()))
    });
    format!("{verdict}\n\n{}{verdict}", logs.collect::<String>())
}
