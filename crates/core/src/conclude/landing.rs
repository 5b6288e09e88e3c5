//! What staging and landing come to.

use crate::checks::missing;
use crate::events::{Candidate, CheckResult, Commit, Entry, Event, ForgeEvent, Head, Outcome};
use crate::failure::Failure;
use crate::item::Item;
use crate::job::{Landed, Staging};
use crate::queue::landing::{found_done, moved, paused, send_back};
use crate::queue::pass::GatePass;
use crate::rules::Rules;
use crate::state::State;

/// How often dev is asked for another commit message before the item waits for a person.
const REWORDINGS: u32 = 2;

/// Only what happens on the base itself is held against an item. On top of another, the fault may be the other's.
pub(super) fn staged(item: &Item, rules: &Rules, is_on_base: bool, staging: Staging) -> Vec<Event> {
    // A rename on the base, a hook or a new setting can make this patch touch what the approved one did not.
    let is_approved =
        |head: &Head| item.patch.head.as_ref().is_some_and(|own| !head.measure.raises_more_than(&own.measure));
    match staging {
        Staging::Committed { head, has_documents, merges_as_pushed } if is_approved(&head) => {
            let candidate = Candidate { commit: head.commit.clone(), base: head.fork.clone() };
            let staged = Event::Staged { candidate: Some(candidate), head: Some(head), has_documents };
            let left_out = item.landing.documents_refused.clone().map(|reason| Event::DocumentsLeftOut { reason });
            let proposal = &item.landing.proposal;
            let has_passed_ci = proposal.pushed.as_ref().is_some_and(|it| proposal.green.as_ref() == Some(&it.commit));
            let on_forge = match is_on_base {
                true => (merges_as_pushed && has_passed_ci).then_some(ForgeEvent::MergesAsPushed),
                false => rules.has_forge().then_some(ForgeEvent::Chained),
            };
            [staged].into_iter().chain(left_out).chain(on_forge.map(Event::Forge)).collect()
        }
        Staging::MessageRefused(failure) if item.has_dev() && item.counters.rewordings < REWORDINGS => {
            vec![Event::MessageRefused { failure }]
        }
        _ if !is_on_base => vec![Event::Deferred],
        Staging::Committed { has_documents: true, .. } => {
            let reason = "they are in a held path, or contain a credential or a conflict marker".into();
            vec![Event::DocumentsRefused { reason }]
        }
        Staging::Committed { head, .. } => vec![moved(item, &head, Vec::new())],
        Staging::Conflicts { head, files } => vec![moved(item, &head, files)],
        Staging::Empty => vec![found_done(rules, format!("the same change is already on {}", rules.base))],
        Staging::DocumentsRefused(reason) => vec![Event::DocumentsRefused { reason }],
        Staging::CodeRefused { failure, on_base: Some(on_base), .. } if lack_the_same(&failure, &on_base) => {
            paused(format!("the pre-commit hook cannot run: {}", on_base.ending()))
        }
        Staging::CodeRefused { head, failure, .. } => {
            send_back(item, &head, CheckResult { failure: Some(failure), on_landing: true, ..CheckResult::default() })
        }
        Staging::MessageRefused(failure) => {
            vec![Event::Parked { reason: format!("a git hook refused its commit message: {}", failure.ending()) }]
        }
    }
}

/// That a hook refuses the base proves nothing alone: it may ask every commit for an entry in a changelog.
fn lack_the_same(one: &Failure, other: &Failure) -> bool {
    let lacking = |failure: &Failure| missing::named_in(&failure.message, "");
    lacking(one).is_some() && lacking(one) == lacking(other)
}

pub(super) fn landed(state: &State, pass: &GatePass, landed: Landed) -> Vec<Entry> {
    let items: Vec<&Item> = pass.items().iter().filter_map(|key| state.item(key)).map(AsRef::as_ref).collect();
    let each = |event: &dyn Fn(&Item) -> Option<Event>| -> Vec<Entry> {
        items.iter().filter_map(|item| Some((Some(item.key.clone()), event(item)?))).collect()
    };
    let at = |tip: &Commit| vec![(None, Event::BaseSeen { tip: tip.clone() })];
    match landed {
        Landed::Done => {
            let shipped =
                |item: &Item| Outcome::Shipped { commit: item.landing.last_commit().cloned().unwrap_or_default() };
            [at(pass.to()), each(&|item| Some(Event::Ended { outcome: shipped(item) }))].concat()
        }
        Landed::CommittedByHand(item, work) => vec![(Some(item), Event::from(*work))],
        Landed::OnBranch => each(&|item| {
            Some(Event::Parked { reason: format!("the branch {} is green and ready for you to merge", item.branch()) })
        }),
        Landed::Overtaken(tip) => {
            [at(&tip), each(&|_| Some(Event::Staged { candidate: None, head: None, has_documents: false }))].concat()
        }
        // The others are staged again without them.
        Landed::Obstructed { reason, paths } => {
            let touches = |item: &Item| {
                item.landing
                    .staged()
                    .is_some_and(|staged| staged.head.measure.files.iter().any(|it| paths.contains(it)))
            };
            let is_known = items.iter().any(|item| touches(item));
            each(&|item| (touches(item) || !is_known).then(|| Event::Parked { reason: reason.clone() }))
        }
    }
}
