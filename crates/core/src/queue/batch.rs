//! Patches that wait for the checks before they are judged go into one run, composed on the base.
//!
//! Green serves them all. Red is narrowed down until one patch fails alone, since only that can be sent to its dev.

use crate::checks::log::{CheckLog, CheckRun};
use crate::events::{CheckOrder, Head, Layer, Purpose, Start};
use crate::ids::ItemKey;
use crate::item::Item;
use crate::rules::Rules;
use crate::state::State;

/// The next run for `waiting`, whose heads have not been checked alone. The most urgent comes first.
pub(crate) fn next(waiting: &[(&Item, &Head)], state: &State, log: &CheckLog, rules: &Rules) -> Option<CheckOrder> {
    let unexplained = waiting.iter().find_map(|(_, head)| unexplained_failure(head, log));
    let mut members = match unexplained {
        Some(run) => suspects(waiting, run),
        None => companions(waiting, log, rules),
    };
    // A run that leaves a patch out says nothing about it.
    if let Some(conflicting) = members.iter().find(|(_, head)| log.has_conflicted(&head.commit)) {
        members = vec![*conflicting];
    }
    let (first, head) = *members.first()?;
    let (items, patches) = compose(&members, state);
    if items.len() > 1 {
        let heads = patches.iter().filter_map(|layer| state.item(&layer.item)?.patch.head.as_ref());
        let parts = heads.map(|head| head.measure.parts.clone()).filter(|parts| !parts.is_empty()).collect();
        let on_the_base = log.order(Purpose::Patch, &log.base.id, Start::Warm);
        return Some(CheckOrder { purpose: Purpose::Patch, patches, parts, items, ..on_the_base });
    }
    Some(CheckOrder { items: vec![first.key.clone()], ..log.order(Purpose::Patch, &head.commit, Start::Warm) })
}

fn failures(head: &Head, log: &CheckLog) -> usize {
    log.batches_with(&head.commit).filter(|run| !run.is_green()).count()
}

/// The last batch that failed with this patch in it, unless some of that batch have failed again since.
fn unexplained_failure<'a>(head: &Head, log: &'a CheckLog) -> Option<&'a CheckRun> {
    let run = log.batches_with(&head.commit).next_back().filter(|run| !run.is_green())?;
    let explains =
        |later: &CheckRun| !later.is_green() && later.order.items.iter().any(|key| run.order.items.contains(key));
    (!log.runs_after(run).any(explains)).then_some(run)
}

/// Half of those that may have made `run` fail.
fn suspects<'a>(waiting: &[(&'a Item, &'a Head)], run: &CheckRun) -> Vec<(&'a Item, &'a Head)> {
    let was_in_it = |head: &Head| run.order.patches.iter().any(|patch| patch.commit == head.commit);
    let mut suspects: Vec<_> = waiting.iter().copied().filter(|(_, head)| was_in_it(head)).collect();
    if suspects.iter().any(|(_, head)| run.names_a_file_of(head)) {
        suspects.retain(|(_, head)| run.names_a_file_of(head));
    }
    suspects.truncate((suspects.len() / 2).max(1));
    suspects
}

/// The first that waits, and as many as may share its run. Each failure halves what a patch may share, so none starves.
fn companions<'a>(waiting: &[(&'a Item, &'a Head)], log: &CheckLog, rules: &Rules) -> Vec<(&'a Item, &'a Head)> {
    let (mut members, mut room) = (Vec::new(), rules.batch);
    for (item, head) in waiting {
        let most = if log.has_conflicted(&head.commit) { 1 } else { rules.batch >> failures(head, log).min(16) };
        if members.len() < most.min(room).max(1) {
            room = room.min(most);
            members.push((*item, *head));
        }
    }
    members
}

/// The patches of these items and of what they stand on, less any item that stands on another version of one of those.
fn compose(members: &[(&Item, &Head)], state: &State) -> (Vec<ItemKey>, Vec<Layer>) {
    let (mut items, mut patches) = (Vec::new(), Vec::<Layer>::new());
    for (item, _) in members {
        let is_unlanded = |layer: &&Layer| state.item(&layer.item).is_some_and(|below| !below.is_done());
        let layers = item.patch.stacked_on.iter().filter(is_unlanded).cloned().chain(item.layer());
        let fresh: Vec<_> = layers.filter(|layer| !patches.contains(layer)).collect();
        if fresh.iter().all(|layer| patches.iter().all(|other| other.item != layer.item)) {
            items.push(item.key.clone());
            patches.extend(fresh);
        }
    }
    (items, patches)
}
