//! Whether CI has passed. Silence may mean that it has not begun, or that the project has none.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::Oid;
use crate::item::Item;
use crate::rules::Rules;
use crate::run::{CiHistory, Run};

/// What the grace period is divided by in a project that seems to have no CI, which would otherwise pay it for every merge.
const SHORT_GRACE: u32 = 6;

/// The longest that a set of passed checks has to stay the same, since one check may start another as it ends.
const SETTLING: Duration = Duration::from_secs(15);

/// The terms of one wait for CI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiWait {
    grace: Duration,
    max_wait: Duration,
    /// CI has reported on an earlier head of the item, so silence is never taken for a project without it.
    has_reported: bool,
    /// The first commit of this run on which nothing reported, while nothing has on any other.
    pub silent_since: Option<Oid>,
}

/// One look at CI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiSighting {
    pub state: CiState,
    pub waited: Duration,
    /// How long `state` has been the same.
    pub unchanged_for: Duration,
    pub has_ci_files: bool,
    /// Nothing has reported on `silent_since` even now, though CI that is only slow has had time to.
    pub is_still_silent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CiState {
    Silent,
    Pending(Vec<String>),
    /// The required checks have passed.
    Green,
    /// None is required, and these, which are all that have begun, have passed.
    GreenSoFar(Vec<String>),
    /// With the names and the logs of the checks.
    Failed(String),
}

#[derive(Debug, PartialEq)]
pub enum CiRuling {
    Passed {
        reported: bool,
    },
    Failed(String),
    /// With what it still waits for.
    Overdue(String),
}

impl CiWait {
    pub fn new(item: &Item, run: &Run, rules: &Rules) -> Self {
        let silent_since = match &run.ci {
            CiHistory::SilentSince(commit) => Some(commit.clone()),
            CiHistory::Nothing | CiHistory::Reported => None,
        };
        Self {
            grace: rules.ci_grace,
            max_wait: rules.max_wait,
            has_reported: item.landing.proposal.has_ci,
            silent_since,
        }
    }

    /// `None` while it is too early to say.
    pub fn rule(&self, seen: &CiSighting) -> Option<CiRuling> {
        let seems_absent = self.silent_since.is_some() && seen.is_still_silent && !seen.has_ci_files;
        let grace = if seems_absent { self.grace / SHORT_GRACE } else { self.grace };
        let settling = self.grace.min(SETTLING);
        let has_settled = seen.waited >= self.grace && seen.unchanged_for >= settling;
        let limit = self.max_wait.max(self.grace);
        let awaited = match &seen.state {
            CiState::GreenSoFar(_) if has_settled => return Some(CiRuling::Passed { reported: true }),
            CiState::GreenSoFar(_) if seen.waited <= limit + settling => return None,
            CiState::GreenSoFar(_) => "new checks to stop appearing".into(),
            CiState::Green => return Some(CiRuling::Passed { reported: true }),
            CiState::Failed(report) => return Some(CiRuling::Failed(report.clone())),
            CiState::Silent if !self.has_reported && seen.waited >= grace => {
                return Some(CiRuling::Passed { reported: false });
            }
            CiState::Silent => "a first check".into(),
            CiState::Pending(checks) => checks.join(", "),
        };
        (seen.waited > limit).then_some(CiRuling::Overdue(awaited))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_that_are_not_required_count_once_the_grace_is_over_and_no_more_appear() {
        let passes_after = |state: CiState, green_from: u64| {
            let wait = CiWait {
                grace: Duration::from_secs(60),
                max_wait: Duration::from_secs(100),
                has_reported: false,
                silent_since: None,
            };
            (green_from..200).find(|seconds| {
                let seen = CiSighting {
                    state: state.clone(),
                    waited: Duration::from_secs(*seconds),
                    unchanged_for: Duration::from_secs(seconds - green_from),
                    has_ci_files: true,
                    is_still_silent: false,
                };
                wait.rule(&seen) == Some(CiRuling::Passed { reported: true })
            })
        };
        let quick = || CiState::GreenSoFar(vec!["label".into()]);
        assert_eq!(passes_after(quick(), 1), Some(60));
        assert_eq!(passes_after(quick(), 95), Some(110));
        assert_eq!(passes_after(CiState::Green, 1), Some(1));
    }

    #[test]
    fn silence_is_waited_out_in_full_unless_the_project_has_shown_that_it_has_no_ci() {
        let passes_after = |silent_since: Option<&str>, has_reported, has_ci_files, is_still_silent| {
            let (grace, max_wait) = (Duration::from_secs(60), Duration::from_secs(100));
            let wait = CiWait { grace, max_wait, has_reported, silent_since: silent_since.map(Oid::new) };
            (0..200).find(|seconds| {
                let waited = Duration::from_secs(*seconds);
                let seen =
                    CiSighting { state: CiState::Silent, waited, unchanged_for: waited, has_ci_files, is_still_silent };
                wait.rule(&seen) == Some(CiRuling::Passed { reported: false })
            })
        };
        assert_eq!(passes_after(None, false, false, true), Some(60));
        assert_eq!(passes_after(Some("a"), false, false, true), Some(10));
        assert_eq!(passes_after(Some("a"), false, true, true), Some(60));
        assert_eq!(passes_after(Some("a"), false, false, false), Some(60));
        assert_eq!(passes_after(Some("a"), true, false, true), None);
    }
}
