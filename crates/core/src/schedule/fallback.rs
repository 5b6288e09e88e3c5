//! Who takes a turn while its usual agent's provider is at its usage limit.

use crate::events::{Event, Millis, Step};
use crate::failure::FailureClass;
use crate::item::Item;
use crate::rules::{AgentName, Rules};
use crate::run::Run;

/// The first agent that can take `usual`'s turn now, or else when one may be able to.
pub fn choose<'a>(usual: &'a AgentName, run: &Run, rules: &'a Rules, now: Millis) -> Result<&'a AgentName, Millis> {
    let Some(reset) = run.waits_until(&usual.provider, now) else { return Ok(usual) };
    // Any other outage is over in minutes, which is not worth a change of model.
    let is_at_its_limit = run.outages[&usual.provider].failure.class == FailureClass::UsageLimit;
    let mut soonest = reset;
    for agent in rules.fallback.iter().filter(|_| is_at_its_limit) {
        let Some(until) = run.waits_until(&agent.provider, now) else { return Ok(agent) };
        soonest = soonest.min(until);
    }
    Err(soonest)
}

/// The agent of a step that has started. A stand-in keeps its step through a crash, so that neither its answer nor its
/// conversation is lost.
pub fn player<'a>(item: &Item, step: &Step, rules: &'a Rules) -> Option<&'a AgentName> {
    let stand_in = item.turns.stand_in(step).and_then(|name| rules.fallback.iter().find(|agent| agent.name == name));
    stand_in.or(rules.agent(step))
}

/// What the journal is told before `chosen` starts the step.
pub(super) fn announce(step: &Step, usual: &AgentName, chosen: &AgentName) -> Option<Event> {
    (chosen != usual).then(|| Event::StoodIn {
        step: step.clone(),
        agent: chosen.name.clone(),
        absent: usual.provider.clone(),
    })
}

/// Whether every role can go on without `provider`, however long its usage limit lasts.
pub(super) fn covers(provider: &str, run: &Run, rules: &Rules, max_wait: Millis) -> bool {
    let is_back_in_time = |agent: &AgentName| {
        agent.provider != provider && run.outages.get(&agent.provider).is_none_or(|outage| outage.waited <= max_wait)
    };
    let has_a_player = |usual: &AgentName| is_back_in_time(usual) || rules.fallback.iter().any(is_back_in_time);
    !rules.fallback.is_empty() && rules.agents.values().flatten().all(has_a_player)
}
