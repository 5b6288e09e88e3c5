//! What an agent's turn comes to. Its cost and dev's edits count however it ended.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::events::{Entry, Event, Evolved, Step};
use crate::failure::Failure;
use crate::ids::ItemKey;
use crate::item::Item;
use crate::job::TurnOutcome;
use crate::memory::verdict::RetroVerdict;
use crate::state::State;
use crate::verdict::PredictVerdict;

pub(super) fn step(item: &Item, step: &Step, turn: &TurnOutcome) -> Vec<Event> {
    let mut events = vec![spent(turn)];
    if !turn.obstacles.is_empty() {
        events.push(Event::Hindered { role: turn.role, obstacles: turn.obstacles.clone() });
    }
    let edited = turn.head.clone().filter(|head| item.patch.head.as_ref() != Some(head));
    let judged = match step {
        Step::Dev { corrections, .. } => {
            if turn.left_out != item.patch.left_out {
                events.push(Event::LeftOut { files: turn.left_out.clone() });
            }
            let head = turn.head.clone().unwrap_or_default();
            judge(turn, |verdict| Event::Developed { verdict, head, corrections: *corrections })
        }
        Step::Predict => judge(turn, |PredictVerdict { predictions }| Event::Predicted { predictions }),
        Step::Review { reviewer } => judge(turn, |verdict| Event::Reviewed {
            reviewer: reviewer.clone(),
            verdict,
            unverified: turn.unverified.clone(),
            repros: turn.repros.clone(),
        }),
        Step::Qa => {
            let mut files = item.patch.left_out.clone();
            files
                .paths
                .extend(turn.left_out.paths.iter().filter(|path| !item.patch.left_out.paths.contains(path)).cloned());
            events.extend((files != item.patch.left_out).then_some(Event::LeftOut { files }));
            judge(turn, |verdict| Event::Tested { verdict, head: edited.clone(), repros: turn.repros.clone() })
        }
        Step::Diagnose => judge(turn, |diagnosis| Event::Diagnosed { diagnosis }),
        // An answer is weighed against the memory folder, which only the coordinator can read.
        _ => {
            let failure = turn.verdict::<RetroVerdict>().and_then(Result::err);
            events.extend(failure.map(|failure| Evolved::RetroFailed { failure }.into()));
            return events;
        }
    };
    if matches!(step, Step::Dev { .. }) && !matches!(judged, Some(Event::Developed { .. })) {
        events.extend(judged);
        events.extend(edited.map(|head| Event::Drafted { head }));
    } else {
        events.extend(judged);
    }
    events
}

/// A failure belongs to the run, so that it does not count against the item's own tries.
pub(super) fn consultation(state: &State, item: &Option<ItemKey>, turn: &TurnOutcome) -> Vec<Entry> {
    let is_charged = turn.receipt.as_ref().is_some_and(|receipt| state.receipts.contains(receipt));
    let charge = (!is_charged).then(|| (item.clone(), spent(turn)));
    let failure = turn.verdict::<Value>().and_then(Result::err).map(|failure| (None, stumbled(turn, failure)));
    charge.into_iter().chain(failure).collect()
}

fn judge<V: DeserializeOwned>(turn: &TurnOutcome, event: impl FnOnce(V) -> Event) -> Option<Event> {
    Some(turn.verdict()?.map_or_else(|failure| stumbled(turn, failure), event))
}

fn stumbled(turn: &TurnOutcome, failure: Failure) -> Event {
    Event::Stumbled { role: turn.role, provider: turn.agent.provider.clone(), failure }
}

fn spent(turn: &TurnOutcome) -> Event {
    Event::Spent {
        role: turn.role,
        agent: turn.agent.name.clone(),
        provider: turn.agent.provider.clone(),
        usage: turn.usage,
        answered: matches!(turn.reply, Some(Ok(_))),
        prompt_version: turn.prompt_version.clone(),
        took_ms: turn.took_ms,
        receipt: turn.receipt.clone(),
    }
}
