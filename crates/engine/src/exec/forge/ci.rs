//! Looks at CI on the very commit that is to be merged, until the core's rule has an answer.

use std::time::{Duration, Instant};

use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ForgeOutcome, ItemRef};
use shipwheel_core::queue::ci::{CiSighting, CiState, CiWait};
use shipwheel_core::text::tail;
use shipwheel_trackers::forge::{Ci, FailedCheck};

use crate::Result;
use crate::exec::forge::remote::Remote;
use crate::project::forge::origin::backoff;
use crate::system::clock::sleep;

/// How often, at most, the pull request and its issue are read for what people have done to them.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// The logs of the failed checks share this, which is about what a brief shows of a failure.
const LOG_BYTES: usize = 7000;
/// A broken build fails every job of a matrix in the same way.
const CHECKS_SHOWN: usize = 3;

impl Remote<'_> {
    pub fn await_ci(&self, item: &ItemRef, commit: &Oid, wait: &CiWait) -> Result<ForgeOutcome> {
        let (started, mut looked) = (Instant::now(), Instant::now());
        let listing = self.repo().git.call(["ls-tree", "--full-tree", commit.as_str(), "--"]);
        let has_ci_files = !listing.args(shipwheel_inspect::ci::FILES).text()?.is_empty();
        let mut is_still_silent = true;
        let mut last = CiState::Silent;
        let mut changed = started;
        loop {
            let state = self.ci(commit)?;
            if state != last {
                last = state.clone();
                changed = Instant::now();
            }
            let mut seen = CiSighting {
                state,
                waited: started.elapsed(),
                unchanged_for: changed.elapsed(),
                has_ci_files,
                is_still_silent,
            };
            if let (CiState::Silent, Some(first), Some(_)) = (&seen.state, &wait.silent_since, wait.rule(&seen)) {
                is_still_silent = is_still_silent && self.ci(first)? == CiState::Silent;
                seen.is_still_silent = is_still_silent;
            }
            if wait.rule(&seen).is_some() {
                return Ok(ForgeOutcome::Ci(seen));
            }
            if looked.elapsed() >= BETWEEN_LOOKS {
                looked = Instant::now();
                let pull = self.find_pull(item)?;
                if let Some(ending) = self.ending(item, pull.as_ref())? {
                    return Ok(ending);
                }
                let Some(pull) = pull.filter(|pull| item.proposal.knows(&pull.head)) else {
                    return Ok(ForgeOutcome::Changed);
                };
                let comments = self.new_comments(item, pull.number)?;
                if !comments.is_empty() {
                    return Ok(ForgeOutcome::Commented(comments));
                }
            }
            let since = if matches!(last, CiState::GreenSoFar(_)) { changed } else { started };
            sleep(backoff(since.elapsed()), self.control.cancel)?;
        }
    }

    pub(super) fn ci(&self, commit: &Oid) -> Result<CiState> {
        Ok(match self.forge.client.ci(&self.forge.base, commit)? {
            Ci::NoneYet => CiState::Silent,
            Ci::Pending(checks) => CiState::Pending(checks),
            Ci::Green => CiState::Green,
            Ci::GreenSoFar(checks) => CiState::GreenSoFar(checks),
            Ci::Failed(checks) => CiState::Failed(self.redactor.redact(&report(&checks))),
        })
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
