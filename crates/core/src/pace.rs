//! What the journal shows of this project's suite, agents and failures, and whether that makes speculation pay.

use std::collections::VecDeque;

use crate::events::Event;
use crate::role::Role;

/// How many of each measurement are remembered. Projects and agents change.
const WINDOW: usize = 16;
/// Starting a turn early saves a run of the checks, or the turn if that is shorter. Less than this is no gain.
const LEAST_GAIN_MS: f64 = 250.0;
/// Neither is a wait that is this many times shorter than dev's turn.
const NEGLIGIBLE: f64 = 20.0;
/// The share of the agents' time that speculation may be expected to waste.
const MOST_WASTE: f64 = 0.07;
/// Until patches have been checked, one in this many is taken to fail.
const PRIOR_PATCHES: f64 = 8.0;
/// How many passes it takes to make up for the early review that a failure may have wasted.
const PASSES_PER_FAILURE: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Pace {
    suite_ms: Recent,
    dev_ms: Recent,
    review_ms: Recent,
    /// 1 for each patch that failed the checks, and 0 for each that passed.
    failures: Recent,
}

#[derive(Clone, Debug, Default)]
struct Recent(VecDeque<f64>);

impl Pace {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            // A trial runs a few tests, so it says nothing of how long the suite takes.
            Event::CheckEnded { order, report: Some(report) } if report.failure.is_none() && order.trial.is_none() => {
                self.suite_ms.push(report.took_ms as f64);
            }
            Event::Spent { role: Role::Dev, answered: true, took_ms, .. } => self.dev_ms.push(*took_ms as f64),
            Event::Spent { role: Role::Review, answered: true, took_ms, .. } => self.review_ms.push(*took_ms as f64),
            Event::Checked { result } if !result.on_landing => self.failures.push(result.failure.is_some().into()),
            _ => {}
        }
    }

    pub fn usual_dev_ms(&self) -> Option<f64> {
        self.dev_ms.mean()
    }

    pub fn has_seen_failures(&self) -> bool {
        self.failures.sum() > 0.0
    }

    /// How many items may be reviewed ahead of their checks at once. Each pass earns one more, so a wrong guess costs little.
    pub fn early_reviews(&self) -> usize {
        let failed = self.failures.sum() as usize;
        (2 + self.failures.0.len() - failed).saturating_sub(PASSES_PER_FAILURE * failed)
    }

    /// Whether waiting for the checks costs an item time that is worth saving.
    pub fn has_slow_suite(&self) -> bool {
        // The shortest run is the one that no cold cache held up.
        let times = self.suite_ms.0.iter().copied().reduce(f64::min).zip(self.dev_ms.mean());
        times.is_some_and(|(suite, dev)| suite.min(dev) >= LEAST_GAIN_MS && suite * NEGLIGIBLE >= dev)
    }

    /// Whether an idle slot should start a review, or a dependant, before the checks have passed what it rests on.
    pub fn favours_speculation(&self) -> bool {
        let dev = self.dev_ms.mean().unwrap_or_default();
        let review = self.review_ms.mean().unwrap_or(dev);
        let chance_of_failure = (self.failures.sum() + 1.0) / (self.failures.0.len() as f64 + PRIOR_PATCHES);
        self.has_slow_suite() && chance_of_failure * review <= MOST_WASTE * (dev + review)
    }
}

impl Recent {
    fn push(&mut self, value: f64) {
        self.0.push_front(value);
        self.0.truncate(WINDOW);
    }

    fn sum(&self) -> f64 {
        self.0.iter().sum()
    }

    fn mean(&self) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.sum() / self.0.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quick_trial_does_not_make_the_suite_quick() {
        let mut pace = Pace::default();
        pace.dev_ms.push(300e3);
        for (trial, took_ms) in [(json!(null), 60_000), (json!({"only": [], "limit_ms": 1}), 900)] {
            let order = json!({"purpose": "patch", "commit": "a", "start": "warm", "trial": trial});
            let event = json!({"check_ended": {"order": order, "report": {"took_ms": took_ms}}});
            pace.apply(&serde_json::from_value(event).unwrap());
        }
        assert!(pace.has_slow_suite());
    }

    #[test]
    fn speculation_needs_a_suite_that_takes_time_and_patches_that_mostly_pass() {
        let favours = |suite_ms: f64, dev_ms: f64, failures: &[u8]| {
            let mut pace = Pace::default();
            pace.suite_ms.push(suite_ms);
            pace.dev_ms.push(dev_ms);
            pace.review_ms.push(dev_ms / 2.0);
            failures.iter().for_each(|failed| pace.failures.push(f64::from(*failed)));
            pace.favours_speculation()
        };
        assert!(!Pace::default().favours_speculation());
        assert!(favours(60e3, 300e3, &[]));
        assert!(!favours(2e3, 300e3, &[]));
        assert!(!favours(60e3, 50.0, &[]));
        assert!(!favours(60e3, 300e3, &[0, 0, 1].repeat(4)));
        assert!(favours(60e3, 300e3, &[[1; 16], [0; 16]].concat()));
    }
}
