//! The decision step of a side run that asks one role one question, by the same rules as the engine's.

use super::{fallback, recovery};
use crate::events::{Event, Millis};
use crate::failure::Failure;
use crate::ids::ItemKey;
use crate::order::{Decision, Order};
use crate::role::Role;
use crate::rules::Rules;
use crate::run::Run;

/// The cost is put down to `item`. The caller stops asking once it has an answer.
pub fn decide(run: &Run, role: Role, item: Option<&ItemKey>, rules: &Rules, now: Millis) -> Decision {
    let mut decision = Decision::default();
    if run.is_halted() || !run.reservations.is_empty() || given_up(run).is_some() {
        return decision;
    }
    if let Some(event) = recovery::review_run(run, rules) {
        return Decision::recording(event);
    }
    let budget = rules.item_usd.min(rules.run_usd);
    let left = budget - run.usage.charged_usd();
    if left <= 0.0 {
        let reason = format!("{role} has used its budget of ${budget:.2} (limits.item_usd and limits.run_usd)");
        return Decision::recording(Event::RunPaused { reason });
    }
    let Some(usual) = rules.agents(role).first() else { return decision };
    match fallback::choose(usual, run, rules, now) {
        Ok(chosen) => {
            let order = Order::Consult { role, item: item.cloned() };
            decision.intent.extend(fallback::announce(&order.step(), usual, chosen).map(|event| (None, event)));
            decision.begin(order, Some(left));
        }
        Err(until) => decision.wake_by(until),
    }
    decision
}

/// The failure that used up the retries of its class.
pub fn given_up(run: &Run) -> Option<&Failure> {
    let last = run.failures.last()?;
    let count = run.failures.iter().filter(|failure| failure.class == last.class).count();
    last.class.retries().is_some_and(|retries| count > retries as usize).then_some(last)
}
