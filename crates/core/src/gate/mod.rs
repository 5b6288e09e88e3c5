//! The one pipeline: what an item needs next. Each stage is asked in turn, and the first that wants something gets it,
//! so a later stage is reached only when every earlier one is satisfied.

pub mod next;
pub(crate) mod own;
mod revert;
mod stages;

use crate::events::{Duty, Event, ForgeStep, Outcome, QuestionKind, Step};
use crate::gate::next::{Context, Next};
use crate::item::Item;
use crate::queue::landing;
use crate::task::{Lane, TaskKind};

pub fn next(item: &Item, context: &Context) -> Next {
    let is_in_doubt = item.progress.question.as_ref().is_some_and(|asked| asked.kind == QuestionKind::Identity);
    if item.outcome.is_some() || item.progress.parked.is_some() || is_in_doubt {
        return Next::Wait;
    }
    match item.landing.proposal.merged.clone() {
        Some(_) if context.rules.has_forge() => return Next::step(Step::Forge(ForgeStep::Settle)),
        Some(commit) => return Next::event(Event::Ended { outcome: Outcome::Shipped { commit } }),
        None if item.landing.proposal.found_done.is_some() && context.rules.has_forge() => {
            return Next::step(Step::Forge(ForgeStep::Settle));
        }
        None => {}
    }
    let wanted = match item.task.kind {
        TaskKind::Branch => own::next(item, context),
        TaskKind::Revert => revert::next(item, context),
        _ if context.rules.hold && !item.landing.is_held => return Next::event(Event::Held),
        _ => pipeline(item, context),
    };
    let wanted = match wanted {
        Next::Run(steps) if steps.iter().any(|step| step.role().is_some()) => {
            stages::before_spending(item, context, steps)
        }
        other => other,
    };
    match (&item.progress.question, wanted) {
        (None, wanted) | (_, wanted @ Next::Wait) => wanted,
        (Some(open), Next::Record(events)) if matches!(&events[..], [Event::Asked { question }] if question == open) => {
            Next::Wait
        }
        (Some(_), _) => Next::event(Event::QuestionDropped),
    }
}

fn pipeline(item: &Item, context: &Context) -> Next {
    let (rules, prerequisites) = (context.rules, context.prerequisites);
    // A turn that was cut short has its edits on the old head, so it ends before the work is moved.
    let stays = !item.patch.wants_fresh_base || item.has_interrupted_edits();
    let Some(head) = item.patch.head.as_ref().filter(|_| stays) else { return stages::rebase(prerequisites) };
    if item.gate.polish.approved.is_some() && head.measure.files.is_empty() {
        return Next::event(Event::PolishDropped);
    }
    stages::blocked_from_below(item, prerequisites)
        .or_else(|| stages::giving_up(item))
        .or_else(|| stages::question_from_dev(item))
        .or_else(|| stages::unfinished_work(item))
        .or_else(|| stages::set_lane(item, rules))
        .or_else(|| stages::checks(item, head, context))
        .or_else(|| (!item.is_built()).then(|| stages::dev(item, Duty::Implement)))
        .or_else(|| stages::review(item, rules))
        .or_else(|| item.is_blocked_by_gate().then(|| stages::another_round(item, rules)))
        .or_else(|| item.dev.claims_done.then(|| stages::already_done(item, prerequisites, rules)))
        .or_else(|| stages::polish(item))
        .or_else(|| (item.gate.lane == Some(Lane::Full) && !item.gate.qa.done).then(|| Next::step(Step::Qa)))
        .or_else(|| stages::hold(item, head))
        .unwrap_or_else(|| landing::next(item, context))
}
