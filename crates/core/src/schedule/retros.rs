//! When an automatic retro runs: beside the jobs, or in a job slot that no item is about to need.

use crate::events::{Outcome, Step};
use crate::item::Item;
use crate::order::{Decision, Order};
use crate::plan::{Plan, Reach};
use crate::role::Role;
use crate::rules::Rules;
use crate::schedule::budget::Budget;
use crate::state::State;

impl State {
    /// Whether the item has ended, at a cost that is still to be looked into, and with money left to do that.
    pub fn owes_retro(&self, item: &Item, item_usd: f64) -> bool {
        matches!(item.outcome, Some(Outcome::Shipped { .. } | Outcome::Failed { .. }))
            && item.has_dev()
            && self.evolution.has_fresh_costs(item)
            && item.budget_left(item_usd) > 0.0
    }

    pub fn retros_running(&self) -> usize {
        self.evolution.reflecting.len()
    }
}

/// The retros that may run on top of the jobs. Without one, a full backlog would get its lessons only at its end. Someone
/// who asks for a single job wants one agent at a time.
fn beside_the_jobs(rules: &Rules) -> usize {
    if rules.jobs > 1 { 1 } else { 0 }
}

pub(super) fn wanted_beside(state: &State, survey: &[(&Item, Reach)], rules: &Rules) -> usize {
    let is_owed = || survey.iter().any(|(item, _)| state.owes_retro(item, rules.item_usd));
    let is_wanted = !rules.agents(Role::Retro).is_empty() && (state.retros_running() > 0 || is_owed());
    if is_wanted { beside_the_jobs(rules) } else { 0 }
}

pub(super) fn in_job_slots(state: &State, rules: &Rules) -> usize {
    let running = if rules.agents(Role::Retro).is_empty() { 0 } else { state.retros_running() };
    running.saturating_sub(beside_the_jobs(rules))
}

/// Gives an item's step the slot of a retro.
pub(super) fn make_way(decision: &mut Decision, state: &State) {
    decision.cancel.extend(state.evolution.reflecting.first().map(|key| Order::Step(key.clone(), Step::Retro)));
}

/// Adds retros to a decision that has already served the items, and has left `free` slots.
pub(super) fn add<'a>(
    decision: &mut Decision,
    state: &State,
    plan: &Plan,
    survey: &[(&'a Item, Reach)],
    rules: &Rules,
    free: usize,
    budget: &mut Budget<'a>,
) {
    let evolution = &state.evolution;
    let is_ready = |item: &&Item| {
        state.owes_retro(item, rules.item_usd)
            && !evolution.reflecting.contains(&item.key)
            && !evolution.put_off.contains(&item.key)
    };
    let beside = beside_the_jobs(rules).saturating_sub(evolution.reflecting.len());
    let ready: Vec<_> = survey.iter().map(|(item, _)| *item).filter(is_ready).take(free + beside).collect();
    if ready.is_empty() || state.run.is_halted() {
        return;
    }
    let reserved = reserved(decision, state, plan, survey, rules);
    // The last of the run's money is the items' too.
    if reserved > 0 && rules.run_usd - state.run.usage.charged_usd() < rules.item_usd.min(rules.run_usd / 2.0) {
        return;
    }
    for item in ready.into_iter().take(beside + rules.jobs.saturating_sub(reserved + in_job_slots(state, rules))) {
        let Some(usd) = budget.offer(item, rules.jobs, 1) else { return };
        budget.reserve(item, usd);
        decision.begin(Order::Step(item.key.clone(), Step::Retro), Some(usd));
    }
}

/// Slots for every item that has begun, even while it is in the checks, and one for the next to begin.
fn reserved(decision: &Decision, state: &State, plan: &Plan, survey: &[(&Item, Reach)], rules: &Rules) -> usize {
    let is_idle =
        state.run.checks.running.is_empty() && survey.iter().all(|(item, _)| item.progress.running.is_empty());
    if is_idle && decision.start.is_empty() && decision.wake_at.is_none() {
        return 0;
    }
    let live = plan
        .nodes
        .iter()
        .zip(survey)
        .filter(|(node, (item, reach))| node.selected && *reach == Reach::Live && !item.waits_for_a_person());
    let (begun, waiting): (Vec<&Item>, Vec<&Item>) = live.map(|(_, (item, _))| *item).partition(|item| {
        item.progress.last_step.is_some() || decision.start.iter().any(|order| order.items().contains(&item.key))
    });
    begun.len() * rules.agents(Role::Review).len().max(1) + waiting.len().min(1)
}
