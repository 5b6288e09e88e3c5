//! The last stage of the pipeline: an approved item is staged, checked as staged, and landed or sent back.

use super::chain;
use crate::checks::blame::{self, Ruling};
use crate::events::{CheckResult, Duty, Event, ForgeEvent, ForgeStep, Head, Outcome, Step};
use crate::gate::next::{Context, Next};
use crate::item::{Item, Staged};
use crate::proof;
use crate::rules::{Destination, Rules};

/// Landings that may lose the race with someone else's commits before the item waits for a quieter moment.
const LANDING_TRIES: u32 = 5;
/// How often others may move a forge's base ahead of an item while this engine merges nothing.
const MOST_LOSSES: u32 = 10;

/// On the local base, [`Step::Land`] stands for a place in the train, which decides what is checked and what lands.
pub(crate) fn next(item: &Item, context: &Context) -> Next {
    let (rules, landing) = (context.rules, &item.landing);
    if item.dev.message_refused.is_some() {
        return Next::step(Step::Dev { duty: Duty::Reword, corrections: item.dev.corrections.len() });
    }
    // Only a revert comes here with findings, which people have raised on its pull request.
    if item.is_blocked_by_gate() {
        return Next::event(Event::Parked {
            reason: format!("it is blocked by {}; waive that to go on", item.blockers().join("; ")),
        });
    }
    if !context.prerequisites.are_ahead {
        return Next::Wait;
    }
    let Some(staged) = landing.staged() else { return stage(item, rules) };
    // Looking at a pull request changes nothing, so it needs no checks.
    if rules.has_forge() && !landing.proposal.is_published && landing.proposal.pushed == landing.candidate {
        return Next::step(Step::Forge(ForgeStep::Publish));
    }
    let is_in_train = rules.destination == Destination::Base;
    let is_first = if is_in_train { staged.head.fork == context.checks.base.id } else { !landing.proposal.is_chained };
    match blame::of_candidate(&staged.head, context.checks, rules) {
        Ruling::Passed(result) if let Some(next) = news(item, &staged.head, &result, context) => next,
        Ruling::Passed(_) if rules.has_forge() => match on_forge(item, staged) {
            ForgeStep::Merge if !is_first && chain::follows_another(item, context.catching_up) => Next::Wait,
            ForgeStep::Merge if !is_first => Next::event(Event::Forge(ForgeEvent::Overtaken)),
            step => Next::step(Step::Forge(step)),
        },
        Ruling::Passed(_) => Next::step(Step::Land),
        Ruling::Failed(CheckResult { failure: Some(failure), .. }) if is_first && staged.has_documents => {
            Next::event(Event::DocumentsRefused { reason: failure.ending().into() })
        }
        Ruling::Failed(result) if is_first => Next::Record(send_back(item, &staged.head, result)),
        Ruling::BaseIsRed => Next::Wait,
        _ if is_in_train => Next::step(Step::Land),
        Ruling::ParentIsRed => Next::event(Event::Unstaged),
        Ruling::Failed(_) => Next::Record(vec![Event::Unstaged, Event::Deferred]),
        _ => Next::step(Step::Checks),
    }
}

/// What a green run of the staged commit has shown that the item does not know, or the trial that it calls for.
fn news(item: &Item, staged: &Head, result: &CheckResult, context: &Context) -> Option<Next> {
    let Ok(proof) = proof::at_landing(staged, item.checks.proof.as_deref(), context.checks) else {
        return Some(Next::step(Step::Checks));
    };
    let is_news = proof.is_some() || result.flaky.iter().any(|command| !item.checks.flaky.contains(command));
    let result = || CheckResult { proof: proof.map(Box::new), on_landing: true, ..result.clone() };
    is_news.then(|| Next::event(Event::Checked { result: result() }))
}

fn stage(item: &Item, rules: &Rules) -> Next {
    let reason = match rules.has_forge() {
        true if item.landing.proposal.losses >= MOST_LOSSES => {
            format!("the base moved {MOST_LOSSES} times while CI ran; run again when it is quieter")
        }
        false if item.landing.overtaken >= LANDING_TRIES => {
            format!(
                "the base moved {LANDING_TRIES} times while this was being checked on it; run again when it is still"
            )
        }
        _ => return Next::step(Step::Stage),
    };
    Next::event(Event::Parked { reason })
}

fn on_forge(item: &Item, staged: &Staged) -> ForgeStep {
    let proposal = &item.landing.proposal;
    if proposal.merges_as_pushed {
        ForgeStep::Merge
    } else if !proposal.is_published {
        ForgeStep::Publish
    } else if proposal.green.as_ref() != Some(&staged.head.commit) {
        ForgeStep::Ci
    } else {
        ForgeStep::Merge
    }
}

/// Dev gets the tree that failed, which is on a newer base than the item's work may be.
pub(crate) fn send_back(item: &Item, head: &Head, result: CheckResult) -> Vec<Event> {
    vec![moved(item, head, Vec::new()), Event::Checked { result }]
}

pub(crate) fn moved(item: &Item, head: &Head, conflicts: Vec<String>) -> Event {
    Event::Rebased { branch: item.branch(), head: head.clone(), stacked_on: Vec::new(), conflicts }
}

/// On a forge, the issue hears the evidence before the item ends.
pub(crate) fn found_done(rules: &Rules, reason: String) -> Event {
    match rules.has_forge() {
        true => Event::Forge(ForgeEvent::FoundDone { reason }),
        false => Event::Ended { outcome: Outcome::AlreadyDone { reason } },
    }
}

/// Every other item would be paid for only to meet the same refusal.
pub(crate) fn paused(reason: String) -> Vec<Event> {
    vec![Event::RunPaused { reason: reason.clone() }, Event::Parked { reason }]
}
