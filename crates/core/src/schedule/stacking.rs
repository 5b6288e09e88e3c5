//! When an item may build on prerequisites that have not landed.

use std::collections::BTreeSet;

use crate::events::Layer;
use crate::failure::FailureClass;
use crate::gate::next::Prerequisites;
use crate::item::Item;
use crate::plan::{Plan, Reach};
use crate::rules::{Destination, Rules};
use crate::state::State;
use crate::verdict::Severity;

/// Unlanded patches under one item, per job. It bounds what a failing prerequisite can waste.
const LAYERS_PER_JOB: usize = 2;

pub(super) fn prerequisites(
    position: usize,
    plan: &Plan,
    survey: &[(&Item, Reach)],
    state: &State,
    rules: &Rules,
    speculates: bool,
) -> Prerequisites {
    let item = survey[position].0;
    let layers = unlanded_below(position, plan, survey, rules, speculates)
        .and_then(|below| below.into_iter().map(|position| survey[position].0.layer()).collect::<Option<Vec<_>>>())
        .filter(|layers| item.patch.cannot_stack_on.as_ref() != Some(layers));
    let has_changed = |layer: &Layer| state.item(&layer.item).and_then(|below| below.layer()).as_ref() != Some(layer);
    let is_missing = |layer| !item.patch.stacked_on.contains(layer);
    let stale = item.patch.stacked_on.iter().any(has_changed) || layers.iter().flatten().any(is_missing);
    let is_staged = |layer: &Layer| state.item(&layer.item).is_some_and(|below| below.landing.staged().is_some());
    let is_ahead = |layer| rules.destination == Destination::Base && is_staged(layer);
    let are_ahead = layers.as_ref().is_some_and(|layers| layers.iter().all(is_ahead));
    let is_green = |layer: &Layer| state.item(&layer.item).is_some_and(|below| below.is_green());
    let are_green = layers.as_ref().is_some_and(|layers| layers.iter().all(is_green));
    Prerequisites { layers, stale, are_green, are_ahead }
}

/// The files of `onto` in which `item` may resolve a conflict at once: those that only approved patches change.
///
/// Any other may change again, and a resolution costs two turns and one of the item's tries. So only the first is early.
pub fn settled_files(item: &Item, onto: &[Layer], state: &State) -> Vec<String> {
    if item.count(FailureClass::MergeConflict) > 0 {
        return Vec::new();
    }
    let files = |is_approved: bool| -> BTreeSet<_> {
        let below = onto.iter().filter_map(|layer| state.item(&layer.item));
        let heads = below.filter(|below| below.is_approved() == is_approved).flat_map(|below| &below.patch.head);
        heads.flat_map(|head| &head.measure.files).collect()
    };
    files(true).difference(&files(false)).map(|file| (*file).clone()).collect()
}

/// The positions of every unlanded prerequisite, direct or not, if the item may stand on them all.
fn unlanded_below(
    position: usize,
    plan: &Plan,
    survey: &[(&Item, Reach)],
    rules: &Rules,
    speculates: bool,
) -> Option<BTreeSet<usize>> {
    let mut below = BTreeSet::new();
    let mut to_visit = vec![position];
    while let Some(visited) = to_visit.pop() {
        for prerequisite in &plan.nodes[visited].prerequisites {
            let (item, reach) = &survey[*prerequisite];
            if *reach == Reach::Done || !below.insert(*prerequisite) {
                continue;
            }
            if !rules.stack
                || !bears_weight(item, speculates)
                || below.len() > rules.jobs.saturating_mul(LAYERS_PER_JOB)
            {
                return None;
            }
            to_visit.push(*prerequisite);
        }
    }
    Some(below)
}

/// A held change may have redefined the checks that it passed, so nothing is built on it until it lands.
fn bears_weight(item: &Item, speculates: bool) -> bool {
    let is_held = item.patch.head.as_ref().is_none_or(|head| !head.measure.held.is_empty());
    let has_critical = item.gate.ledger.open().any(|finding| finding.report.severity == Severity::Critical);
    let waits = item.waits_for_a_person();
    item.may_be_built_on(speculates) && !item.has_conflicts() && !is_held && !has_critical && !waits
}
