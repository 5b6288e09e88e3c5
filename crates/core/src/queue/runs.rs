//! Which run of the checks goes next.

use super::batch;
use crate::checks::blame::{self, Ruling};
use crate::checks::log::CheckLog;
use crate::events::{CheckOrder, Purpose, Start};
use crate::item::Item;
use crate::proof;
use crate::queue::train::Train;
use crate::rules::Rules;
use crate::state::State;

/// The runs that items want, most urgent first.
///
/// `waiting` want the checks on their own head or staged commit. With `is_staging`, an item is about to join the train.
pub(crate) fn wanted(
    waiting: &[&Item],
    train: Option<&Train>,
    is_staging: bool,
    state: &State,
    log: &CheckLog,
    rules: &Rules,
) -> Vec<CheckOrder> {
    let (mut inquiries, mut landings, mut controls) = (Vec::new(), Vec::new(), Vec::new());
    let mut unchecked = Vec::new();
    for item in waiting {
        let staged = item.landing.staged().map(|staged| &staged.head).filter(|_| item.is_staged());
        let Some(head) = staged.or(item.patch.head.as_ref()) else { continue };
        let mut ruling = if staged.is_some() {
            blame::of_candidate(head, log, rules)
        } else {
            blame::of_patch(item, head, log, rules)
        };
        let speculates = !rules.waits_for_checks && state.pace.favours_speculation();
        let reviews_early = speculates && item.is_built() && item.gate.review.due;
        let trial = match (&ruling, staged) {
            (Ruling::Passed(_), Some(staged)) => proof::at_landing(staged, item.checks.proof.as_deref(), log).err(),
            (Ruling::Unchecked, None) if reviews_early => proof::ahead_of_the_checks(head, log).err(),
            _ => None,
        };
        if let Some(trial) = trial {
            ruling = Ruling::Needs(*trial);
        }
        match ruling.for_item(&item.key, head) {
            Ruling::Needs(order) => inquiries.push(order),
            Ruling::AwaitsGreen(order) => controls.push(order),
            Ruling::Unchecked if staged.is_some() => {
                let order = log.order(Purpose::Landing, &head.commit, Start::Warm);
                landings.push(CheckOrder { items: vec![item.key.clone()], ..order });
            }
            Ruling::Unchecked => unchecked.push((*item, head)),
            _ => {}
        }
    }
    match train.filter(|_| !is_staging).and_then(|train| train.ruling(rules)) {
        Some(Ruling::Needs(order)) => landings.push(order),
        Some(Ruling::AwaitsGreen(order)) => controls.push(order),
        _ => {}
    }
    let patches = Vec::from_iter(batch::next(&unchecked, state, log, rules));
    // The two kinds take turns, so that neither starves.
    let last = log.runs().rev().map(|run| run.order.purpose).find(|it| matches!(it, Purpose::Patch | Purpose::Landing));
    match last {
        Some(Purpose::Patch) if is_staging => inquiries,
        Some(Purpose::Patch) => [inquiries, landings, patches, controls].concat(),
        _ => [inquiries, patches, landings, controls].concat(),
    }
}
