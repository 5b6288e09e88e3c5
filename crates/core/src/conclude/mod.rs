//! What the outcome of a job means: the entries that go into the journal for it.

mod check;
mod forge;
mod landing;
mod turn;

use crate::events::{Candidate, Entry, Event, ForgeEvent, Layer, Step};
use crate::item::Item;
use crate::job::{ForgeOutcome, JobOutcome, Rebased};
use crate::order::Order;
use crate::rules::Rules;
use crate::run::Run;
use crate::state::State;

/// Why the executor could not finish a job.
pub struct Fault {
    pub problem: String,
    pub hint: String,
    /// The machine has run out of something, so every other job would fail too.
    pub is_exhaustion: bool,
}

pub fn outcome(state: &State, run: &Run, rules: &Rules, order: &Order, outcome: JobOutcome) -> Vec<Entry> {
    let item = order.items().first().and_then(|key| state.item(key));
    let mut entries = match (order, item, outcome) {
        (Order::Check(order), _, JobOutcome::Checked(report)) => {
            vec![(None, check::ended(order, item.map(AsRef::as_ref), report, &run.checks))]
        }
        (Order::Check(check), ..) => vec![(None, Event::CheckEnded { order: check.clone(), report: None })],
        (Order::Consult { item, .. }, _, JobOutcome::Turn(outcome)) => turn::consultation(state, item, &outcome),
        (Order::Land(pass), _, JobOutcome::Landed(landed)) => landing::landed(state, pass, landed),
        (_, Some(item), outcome) => {
            let news = base_news(item, run, &outcome).into_iter().map(|event| (None, event));
            let events = of_item(item, run, rules, &order.step(), outcome);
            news.chain(events.into_iter().map(|event| (Some(item.key.clone()), event))).collect()
        }
        (_, None, _) => Vec::new(),
    };
    entries.extend(order.for_each_item(|step| Event::Finished { step }));
    entries
}

/// Leaves the step as a crash would: its items wait, and the next run takes it up.
pub fn fault(run: &Run, order: &Order, fault: &Fault) -> Vec<Entry> {
    let Fault { problem, hint, is_exhaustion } = fault;
    let mut entries = Vec::new();
    if let Order::Check(check) = order {
        entries.push((None, Event::CheckEnded { order: check.clone(), report: None }));
    }
    if order.items().is_empty() && !run.checks.base_was_green && !run.checks.red_base_accepted {
        entries.push((None, Event::RunFailed { problem: problem.clone(), hint: hint.clone() }));
    } else if order.items().is_empty() || *is_exhaustion {
        entries.push((None, Event::RunPaused { reason: problem.clone() }));
    }
    let reason = format!("its {} step could not finish: {problem}", order.step().name());
    entries.extend(order.for_each_item(|step| Event::Aborted { step, reason: reason.clone() }));
    entries
}

fn of_item(item: &Item, run: &Run, rules: &Rules, step: &Step, outcome: JobOutcome) -> Vec<Event> {
    match (outcome, step) {
        (JobOutcome::Turn(outcome), _) => {
            let moved = outcome.moved.clone().map(|moved| rebased(moved, &[]));
            [turn::step(item, step, &outcome), moved.unwrap_or_default()].concat()
        }
        (JobOutcome::LintFixed(head), _) => vec![Event::Tidied { head }],
        (JobOutcome::Rebased(rebased), Step::Rebase { onto }) => self::rebased(*rebased, onto),
        (JobOutcome::CannotStack, Step::Rebase { onto }) => vec![Event::CannotStack { on: onto.clone() }],
        (JobOutcome::CommittedByHand(work), _) => vec![work.into()],
        (JobOutcome::Staged { base, staging }, _) => landing::staged(item, rules, base.is_some(), *staging),
        (JobOutcome::Forge(outcome), _) => forge::events(item, run, rules, *outcome),
        _ => Vec::new(),
    }
}

fn rebased(Rebased { branch, head, conflicts, pushed, .. }: Rebased, onto: &[Layer]) -> Vec<Event> {
    let mut events = vec![Event::Rebased { branch, head, stacked_on: onto.to_vec(), conflicts }];
    if let Some(head) = pushed {
        let pushed = Candidate { commit: head.commit.clone(), base: head.fork.clone() };
        events.extend([Event::Drafted { head }, Event::Forge(ForgeEvent::Adopted { head: pushed })]);
    }
    events
}

/// What a job has seen of the base.
fn base_news(item: &Item, run: &Run, outcome: &JobOutcome) -> Vec<Event> {
    let mut news = Vec::new();
    let tip = match outcome {
        JobOutcome::Staged { base, .. } => base.as_ref(),
        // A rebase runs beside the queue, so what it saw may be older than what the journal has.
        JobOutcome::Rebased(rebased) => {
            let found_no_newer = item.patch.head.as_ref().is_some_and(|head| head.fork == rebased.base.id);
            Some(&rebased.base).filter(|tip| found_no_newer || !run.checks.was_base(&tip.id))
        }
        JobOutcome::Turn(turn) => turn.moved.as_ref().map(|it| &it.base).filter(|tip| !run.checks.was_base(&tip.id)),
        JobOutcome::Forge(outcome) => match &**outcome {
            ForgeOutcome::Settled { merged, base, .. } => {
                news.push(Event::MergeSeen { item: item.task.id.clone(), commit: merged.clone() });
                Some(base)
            }
            _ => None,
        },
        _ => None,
    };
    news.extend(tip.filter(|tip| **tip != run.checks.base).map(|tip| Event::BaseSeen { tip: tip.clone() }));
    news
}
