//! When an automatic retro runs: in a job slot that no item is about to need.

use crate::event::{Millis, Outcome, Step};
use crate::item::Item;
use crate::plan::{Plan, Reach};
use crate::recovery;
use crate::role::Role;
use crate::rules::Rules;
use crate::schedule::Decision;
use crate::state::State;
use crate::task::TaskKind;

impl State {
    /// Whether the item has ended, at a cost that is still to be looked into, and with money left to do that.
    pub fn owes_retro(&self, item: &Item, item_usd: f64) -> bool {
        matches!(item.outcome, Some(Outcome::Shipped { .. } | Outcome::Failed { .. }))
            && item.task.kind != TaskKind::Branch
            && self.evolution.has_fresh_costs(item)
            && item.budget_left(item_usd) > 0.0
    }

    pub fn retros_running(&self) -> usize {
        self.evolution.reflecting.len()
    }
}

/// What the items' own steps have left of the job slots.
#[derive(Clone, Copy)]
pub(crate) struct Slots {
    pub free: usize,
    /// An item's step had to wait for one.
    pub wanted: bool,
}

/// Adds retros to a decision that has already served the items.
pub(crate) fn add_retros(
    decision: &mut Decision,
    (state, plan, survey): (&State, &Plan, &[(&Item, Reach)]),
    rules: &Rules,
    slots: Slots,
    now: Millis,
) {
    let evolution = &state.evolution;
    if slots.wanted {
        decision.cancel.extend(evolution.reflecting.first().map(|key| (key.clone(), Step::Retro)));
        return;
    }
    let Some(player) = rules.player(&Step::Retro) else { return };
    let is_out = state.run.outages.get(&player.provider).is_some_and(|outage| outage.until > Some(now));
    if is_out || state.run.pause.is_some() || recovery::out_of_money(&state.run, rules).is_some() {
        return;
    }
    let reserved = reserved(decision, plan, survey, rules);
    // The last of the run's money is the items' too.
    if reserved > 0 && rules.run_usd - state.run.usage.charged_usd() < rules.item_usd.min(rules.run_usd / 2.0) {
        return;
    }
    let spare = rules.jobs.saturating_sub(reserved + evolution.reflecting.len());
    let is_ready = |item: &&Item| {
        state.owes_retro(item, rules.item_usd)
            && !evolution.reflecting.contains(&item.key)
            && !evolution.put_off.contains(&item.key)
    };
    let ready = survey.iter().map(|(item, _)| *item).filter(is_ready).take(spare.min(slots.free));
    decision.start.extend(ready.map(|item| (item.key.clone(), Step::Retro)));
}

/// Slots for every item that has begun, even while it is in the checks, and one for the next to begin.
fn reserved(decision: &Decision, plan: &Plan, survey: &[(&Item, Reach)], rules: &Rules) -> usize {
    let is_idle = survey.iter().all(|(item, _)| item.running.is_empty());
    if is_idle && decision.start.is_empty() && decision.wake_at.is_none() {
        return 0;
    }
    let live = plan
        .nodes
        .iter()
        .zip(survey)
        .filter(|(node, (item, reach))| node.selected && *reach == Reach::Live && !item.waits_for_a_person());
    let (begun, waiting): (Vec<&Item>, Vec<&Item>) = live
        .map(|(_, (item, _))| *item)
        .partition(|item| item.last_step.is_some() || decision.start.iter().any(|(key, _)| *key == item.key));
    begun.len() * rules.players(Role::Review).len().max(1) + usize::from(!waiting.is_empty())
}
