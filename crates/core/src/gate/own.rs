//! A person's own changes as an item. They are its dev: each command hands their work in, and the pipeline goes as far
//! as that command asks. Whatever would go back to a dev agent goes back to them.

use super::stages;
use crate::events::{Event, OwnCommand, Step};
use crate::gate::next::{Context, Next};
use crate::item::Item;
use crate::queue::landing;

/// Between commands, a person's work waits for them.
pub(crate) fn waits_for(item: &Item) -> String {
    item.obstacle()
        .unwrap_or_else(|| "the review has passed it; commit it if you have not, and `shipwheel land`".into())
}

/// The stages of the one pipeline that the person asked for.
pub(super) fn next(item: &Item, context: &Context) -> Next {
    let (Some(submission), Some(head)) = (&item.own.submission, &item.patch.head) else { return Next::Wait };
    let checks = || item.checks.result.is_none().then(|| stages::await_checks(item, head, context, Vec::new()));
    let land = || stages::hold(item, head).unwrap_or_else(|| landing::next(item, context));
    let asked = || match submission.command {
        _ if item.has_conflicts() => None,
        // A failing check blocks too, but they asked for a review and can fix both at once.
        OwnCommand::Review => checks().or_else(|| stages::review(item, context.rules)),
        OwnCommand::Qa if !item.gate.qa.done && item.is_blocked_by_gate() => None,
        OwnCommand::Qa => checks().or_else(|| qa(item)),
        OwnCommand::Note => None,
        // The queue checks the very tree that lands.
        OwnCommand::Land => item.obstacle().is_none().then(land),
    };
    stages::giving_up(item).or_else(|| stages::set_lane(item, context.rules)).or_else(asked).unwrap_or(Next::Wait)
}

fn qa(item: &Item) -> Option<Next> {
    match &item.gate.qa.tests {
        Some(tests) if tests.failed.is_none() => Some(Next::event(Event::QaTestsFailed)),
        _ => (item.is_green() && !item.gate.qa.done).then(|| Next::step(Step::Qa)),
    }
}
