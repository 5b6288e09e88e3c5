//! Which turns cannot be put off without making the whole run longer.
//!
//! Nothing tells how long dev will take, so every item counts as two equal turns, dev's and the reviewer's. Once dev has
//! taken long, the review is expected to as well.

use crate::item::Item;
use crate::pace::Pace;
use crate::plan::{Plan, Reach};
use crate::rules::Rules;

/// Turns that each other job may get through while one long item runs.
const MARGIN_TURNS: usize = 6;

pub(crate) struct CriticalPath {
    /// What is left of the whole run.
    turns: usize,
    jobs: usize,
    stacks: bool,
    speculates: bool,
    usual_dev_ms: Option<f64>,
}

impl CriticalPath {
    pub fn new(plan: &Plan, survey: &[(&Item, Reach)], rules: &Rules, pace: &Pace, speculates: bool) -> Self {
        let live = plan.nodes.iter().zip(survey).filter(|(node, (_, reach))| node.selected && *reach == Reach::Live);
        Self {
            turns: live.map(|(_, (item, _))| turns_left(item)).sum(),
            jobs: rules.jobs,
            stacks: rules.stack,
            speculates,
            usual_dev_ms: pace.usual_dev_ms(),
        }
    }

    /// Whether the chain of `rank` items that this one starts outlasts all the work, shared out among the jobs.
    pub fn runs_through(&self, item: &Item, rank: usize) -> bool {
        let chain = self.chain(item, rank);
        let path = chain.saturating_mul(self.jobs);
        // A tie is no reason to run ahead with a chain, but the last items should begin together.
        path > self.turns || path == self.turns && chain == turns_left(item) || self.awaits_a_long_review(item)
    }

    /// Whether it would, should this unbuilt item turn out to be a long one. Begun late, that leaves slots idle at the end.
    pub fn may_run_through(&self, item: &Item, rank: usize) -> bool {
        let margin = self.jobs.saturating_sub(1).saturating_mul(MARGIN_TURNS);
        !item.is_built() && self.chain(item, rank).saturating_mul(self.jobs).saturating_add(margin) > self.turns
    }

    fn awaits_a_long_review(&self, item: &Item) -> bool {
        let outlasts = |usual: f64| item.spending.dev_ms as f64 * self.jobs as f64 > usual * self.turns as f64;
        item.is_built() && !item.is_approved() && self.usual_dev_ms.is_some_and(outlasts)
    }

    fn chain(&self, item: &Item, rank: usize) -> usize {
        let per_dependant = if self.stacks { 1 } else { 2 };
        // Stacked work waits for its prerequisite's checks, and not for its review.
        let awaited = if self.stacks && item.may_be_built_on(self.speculates) { 0 } else { rank.saturating_sub(1) };
        turns_left(item) + awaited * per_dependant
    }
}

/// Of dev's and the reviewer's.
fn turns_left(item: &Item) -> usize {
    [item.is_built(), item.is_approved()].iter().filter(|is_done| !**is_done).count()
}
