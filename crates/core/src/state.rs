//! What the whole journal replays to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::events::{Entry, Event, ForgeEvent, Record};
use crate::ids::{ItemId, ItemKey, RunId};
use crate::item::Item;
use crate::memory::evolution::Evolution;
use crate::pace::Pace;
use crate::run::Run;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The last record applied.
    pub seq: i64,
    /// The engine's latest run.
    pub run: Run,
    pub evolution: Evolution,
    pub pace: Pace,
    /// Every path that passing checks have written to, on any tree.
    pub artifacts: BTreeSet<String>,
    /// The receipts that have been charged, of turns that are no item's steps.
    pub receipts: HashSet<String>,
    /// Those that have not ended.
    side_runs: HashMap<RunId, Run>,
    /// The side run that last started a step of each item.
    owners: HashMap<ItemKey, RunId>,
    /// Oldest first. Shared, so that a view can keep an item as it was.
    items: Vec<Arc<Item>>,
    positions: HashMap<ItemKey, usize>,
}

impl State {
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &Arc<Item>> {
        self.items.iter()
    }

    pub fn item(&self, key: &ItemKey) -> Option<&Arc<Item>> {
        self.positions.get(key).map(|position| &self.items[*position])
    }

    /// The newest item that goes by this id.
    pub fn find(&self, id: &ItemId) -> Option<&Arc<Item>> {
        self.items.iter().rfind(|item| item.task.id == *id)
    }

    /// The side run with this id, or else the engine's.
    pub fn run_of(&self, id: Option<RunId>) -> &Run {
        id.and_then(|id| self.side_runs.get(&id)).unwrap_or(&self.run)
    }

    /// Applies entries that are not in the journal, to see where they would lead.
    pub fn suppose(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for (item, event) in entries {
            self.apply(&Record { seq: self.seq, at: 0, item, run: None, event });
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        self.apply_to_run(record);
        self.pace.apply(&record.event);
        match &record.event {
            Event::RunStarted => self.start_run(),
            Event::Forge(ForgeEvent::Merged { .. }) => {
                let overtaken = self.items.iter_mut().filter(|item| item.landing.proposal.losses > 0);
                overtaken.for_each(|item| Arc::make_mut(item).landing.proposal.losses = 0);
            }
            Event::CheckEnded { report: Some(report), .. } => {
                self.artifacts.extend(report.artifacts.iter().map(|artifact| artifact.path.clone()));
            }
            Event::Spent { receipt: Some(receipt), .. } => drop(self.receipts.insert(receipt.clone())),
            _ => {}
        }
        let position = record.item.as_ref().and_then(|key| self.apply_to_item(key, &record.event));
        if let (Event::Ended { outcome }, Some(position)) = (&record.event, position)
            && outcome.frees_dependants()
            && let Some(target) = self.items[position].task.reverts.as_ref().and_then(|key| self.positions.get(key))
        {
            Arc::make_mut(&mut self.items[*target]).revert("you reverted it");
        }
        self.evolution.apply(record, position.map(|position| &*self.items[position]));
    }

    fn apply_to_run(&mut self, record: &Record) {
        let side = record.run.filter(|id| self.side_runs.contains_key(id));
        match (&record.event, record.run) {
            (Event::RunStarted, _) => self.run = Run::new(record, &self.run),
            (Event::SideRunStarted, Some(id)) => drop(self.side_runs.insert(id, Run::new(record, &self.run))),
            (Event::SideRunEnded, Some(id)) => drop(self.side_runs.remove(&id)),
            _ => side.and_then(|id| self.side_runs.get_mut(&id)).unwrap_or(&mut self.run).apply(record),
        }
        let Some(key) = &record.item else { return };
        match (&record.event, side) {
            (Event::Started { .. }, Some(id)) => drop(self.owners.insert(key.clone(), id)),
            (Event::Started { .. }, None) => drop(self.owners.remove(key)),
            (Event::Retried, _) => {
                if let Some(head) = self.item(key).and_then(|item| item.patch.head.clone()) {
                    self.run.checks.forget(&head.tree);
                }
            }
            _ => {}
        }
    }

    /// A new run takes up what the last one left, but not the steps of a side run that may still be going on.
    fn start_run(&mut self) {
        for item in &mut self.items {
            let is_left_over = item.progress.parked.is_some() || !item.progress.running.is_empty();
            if is_left_over && self.owners.get(&item.key).is_none_or(|id| !self.side_runs.contains_key(id)) {
                Arc::make_mut(item).start_run();
            }
        }
    }

    fn apply_to_item(&mut self, key: &ItemKey, event: &Event) -> Option<usize> {
        if let Some(&position) = self.positions.get(key) {
            Arc::make_mut(&mut self.items[position]).apply(event);
            return Some(position);
        }
        let Event::Planned { task } = event else { return None };
        self.positions.insert(key.clone(), self.items.len());
        self.items.push(Arc::new(Item::new(key.clone(), task.clone())));
        Some(self.items.len() - 1)
    }
}
