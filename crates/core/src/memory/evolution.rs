//! The evolution loop's share of what the journal replays to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::events::retro::{Amendment, Fate, Retro, Setback, Standing};
use crate::events::{Edit, Event, Evolved, Millis, Record, Step};
use crate::failure::FailureClass;
use crate::ids::{ItemId, ItemKey};
use crate::item::Item;
use crate::memory::figures::Effort;
use crate::memory::lesson::MEMORY_FOLDER;
use crate::memory::setback::Setbacks;
use crate::role::Role;

/// A retro that fails this often is given up.
const RETRO_TRIES: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Evolution {
    pub(crate) trails: HashMap<ItemKey, Arc<Trail>>,
    /// The items that have had a review, in the order of their first, and when that was.
    pub(crate) reviewed: Vec<(ItemKey, Millis)>,
    pub(crate) last_reviewed: Option<ItemKey>,
    pub(crate) effort: BTreeMap<Role, Effort>,
    /// The items whose retro is under way in this run.
    pub(crate) reflecting: BTreeSet<ItemKey>,
    /// Those whose retro could not be had in this run.
    pub(crate) put_off: BTreeSet<ItemKey>,
    /// Lessons that a retro wrote: the item that each came from, and the record that admitted it.
    pub(crate) origins: HashMap<String, (ItemId, i64)>,
    /// The lesson that took over from each one that was replaced.
    pub(crate) heirs: HashMap<String, String>,
    /// Every text that a file is known to have had, oldest first.
    texts: BTreeMap<String, Vec<String>>,
    /// Edits that are journaled and may not be on disk yet.
    pub unwritten: Vec<Edit>,
    pub amendments: Vec<Amendment>,
}

/// What the loop keeps about one item.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    pub(crate) is_reviewed: bool,
    pub(crate) setbacks: Setbacks,
    /// How many of its costs a retro has looked at, or given up on.
    costs_covered: usize,
    failed_retros: u32,
    pub(crate) effort: BTreeMap<Role, Effort>,
    /// The version of each role's prompt that it was last given.
    pub(crate) prompt_versions: BTreeMap<Role, String>,
}

impl Evolution {
    /// `item` is the record's item, with the record applied.
    pub(crate) fn apply(&mut self, record: &Record, item: Option<&Item>) {
        match (&record.event, item) {
            (Event::RunStarted, _) => {
                self.reflecting.clear();
                self.put_off.clear();
            }
            (Event::Evolved(Evolved::Editing { edits }), _) => edits.iter().for_each(|edit| self.intend(edit)),
            (Event::Evolved(Evolved::Edited), _) => self.unwritten.clear(),
            (Event::Evolved(Evolved::Decided { amendment, standing }), _) => self.decide(amendment, standing),
            (Event::Spent { role, usage, took_ms, prompt_version, .. }, item) => {
                let effort = Effort::of_turn(*usage, *took_ms);
                *self.effort.entry(*role).or_default() += effort;
                if let Some(trail) = item.map(|item| self.trail_mut(item)) {
                    *trail.effort.entry(*role).or_default() += effort;
                    trail.prompt_versions.insert(*role, prompt_version.clone());
                }
            }
            (_, Some(item)) => self.follow(record, item),
            (_, None) => {}
        }
    }

    fn follow(&mut self, record: &Record, item: &Item) {
        match &record.event {
            Event::Started { step: Step::Retro, .. } => drop(self.reflecting.insert(item.key.clone())),
            Event::Finished { step: Step::Retro } => drop(self.reflecting.remove(&item.key)),
            Event::Aborted { step: Step::Retro, .. } => {
                self.reflecting.remove(&item.key);
                self.fail_retro(item, None);
            }
            Event::Evolved(Evolved::RetroFailed { failure }) => self.fail_retro(item, Some(failure.class)),
            Event::Evolved(Evolved::Reflected { retro }) => self.take_retro(item, retro, record.seq),
            event => {
                if matches!(event, Event::ReviewClosed) {
                    self.last_reviewed = Some(item.key.clone());
                    if !std::mem::replace(&mut self.trail_mut(item).is_reviewed, true) {
                        self.reviewed.push((item.key.clone(), record.at));
                    }
                }
                self.trail_mut(item).setbacks.take(event, item);
            }
        }
    }

    fn trail_mut(&mut self, item: &Item) -> &mut Trail {
        Arc::make_mut(self.trails.entry(item.key.clone()).or_default())
    }

    pub fn setbacks(&self, item: &Item) -> &[Setback] {
        self.trails.get(&item.key).map_or(&[], |trail| trail.setbacks.all())
    }

    /// Whether the item has cost something that no retro has looked at.
    pub(crate) fn has_fresh_costs(&self, item: &Item) -> bool {
        self.trails.get(&item.key).is_some_and(|trail| trail.setbacks.costs(item) > trail.costs_covered)
    }

    fn cover(&mut self, item: &Item) {
        let trail = self.trail_mut(item);
        trail.costs_covered = trail.setbacks.costs(item);
        trail.failed_retros = 0;
    }

    /// `class` is `None` when it was the engine that could not finish.
    fn fail_retro(&mut self, item: &Item, class: Option<FailureClass>) {
        let trail = self.trail_mut(item);
        trail.failed_retros += 1;
        match class.and_then(FailureClass::retries) {
            retries if retries == Some(0) || trail.failed_retros >= RETRO_TRIES => self.cover(item),
            Some(_) => {}
            // No run waits out an outage for the sake of a retro.
            None => drop(self.put_off.insert(item.key.clone())),
        }
    }

    fn take_retro(&mut self, item: &Item, retro: &Retro, seq: i64) {
        self.cover(item);
        for weighed in &retro.lessons {
            let Fate::Admitted { lesson, replaced, .. } = &weighed.fate else { continue };
            self.origins.insert(lesson.clone(), (item.task.id.clone(), seq));
            self.heirs.remove(lesson);
            for old in replaced.iter().filter(|old| *old != lesson) {
                self.heirs.values_mut().filter(|heir| *heir == old).for_each(|heir| heir.clone_from(lesson));
                self.heirs.insert(old.clone(), lesson.clone());
            }
        }
        self.amendments.extend(retro.amendments.iter().filter_map(|weighed| weighed.amendment.clone()));
    }

    fn intend(&mut self, edit: &Edit) {
        let texts = self.texts.entry(edit.path.clone()).or_default();
        texts.extend(edit.before.iter().chain(&edit.after).cloned());
        texts.dedup();
        if edit.after.is_none() {
            // If it comes back, that is a person's doing, and it should not be the first to go again.
            self.origins.retain(|name, _| edit.path != format!("{MEMORY_FOLDER}/{name}.md"));
        }
        self.unwritten.push(edit.clone());
    }

    fn decide(&mut self, id: &str, standing: &Standing) {
        if let Some(amendment) = self.amendments.iter_mut().find(|amendment| amendment.id == id) {
            amendment.standing = standing.clone();
        }
    }

    /// Each file that Shipwheel has changed, with the texts that it has had, oldest first.
    pub fn texts(&self) -> &BTreeMap<String, Vec<String>> {
        &self.texts
    }
}
