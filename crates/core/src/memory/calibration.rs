//! Predictions against reality: which hit, which lessons were behind those, and what nobody saw coming.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::lesson::Lesson;
use crate::events::retro::{Cause, Kind};
use crate::ids::ItemId;
use crate::item::Item;
use crate::ledger::{Finding, FindingStatus, Source};
use crate::memory::figures::Share;
use crate::state::State;
use crate::text::{head, one_line};
use crate::verdict::{Category, Prediction, Severity};

/// The latest items, which say what is true of the project now.
const RECENT_ITEMS: usize = 50;
const BLIND_SPOTS_IN_BRIEF: usize = 3;
const EXAMPLE_BYTES: usize = 100;

/// The findings that bear a prediction out. One that was withdrawn bears out nothing.
pub fn hits<'a>(prediction: &str, item: &'a Item) -> impl Iterator<Item = &'a Finding> {
    item.gate
        .ledger
        .all()
        .iter()
        .filter(move |finding| finding.status != FindingStatus::Withdrawn && finding.cites(prediction))
}

pub fn foreseen_by<'a>(finding: &Finding, item: &'a Item) -> Option<&'a Prediction> {
    item.numbered_predictions().find(|(id, _)| finding.cites(id)).map(|(_, prediction)| prediction)
}

impl State {
    /// The items that have had a review, in the order of their first.
    pub fn reviewed_items(&self) -> impl DoubleEndedIterator<Item = &Item> {
        self.evolution.reviewed.iter().filter_map(|(key, _)| self.item(key)).map(AsRef::as_ref)
    }

    pub fn last_reviewed(&self) -> Option<&Item> {
        self.item(self.evolution.last_reviewed.as_ref()?).map(AsRef::as_ref)
    }

    /// What the next predictions are told to look out for.
    pub fn recent_blind_spots(&self) -> Vec<BlindSpot> {
        let mut recent: Vec<_> = self.reviewed_items().rev().take(RECENT_ITEMS).collect();
        recent.reverse();
        let mut spots = blind_spots(self, &recent);
        spots.truncate(BLIND_SPOTS_IN_BRIEF);
        spots
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BlindSpot {
    pub category: Category,
    pub count: usize,
    /// The latest.
    pub example: String,
}

/// Findings that no prediction foresaw and defects that review let through, commonest first. `items` are oldest first.
pub(super) fn blind_spots(state: &State, items: &[&Item]) -> Vec<BlindSpot> {
    let mut spots = BTreeMap::new();
    for item in items {
        let unforeseen = item.gate.ledger.all().iter().filter(|finding| {
            finding.report.severity > Severity::Suggestion
                && matches!(Cause::of(finding, item), Cause::BlindSpot | Cause::MissedByReview)
        });
        // These passed in the item's own worktree, and failed beside other work or on another machine.
        let escaped = state.evolution.setbacks(item).iter().filter_map(|setback| match setback.kind {
            Kind::FailedLanding => Some((Category::Compatibility, "the checks failed on the latest base")),
            Kind::FailedCi => Some((Category::Compatibility, "CI failed after the local checks had passed")),
            _ => None,
        });
        let unforeseen = unforeseen.map(|finding| (finding.report.category, finding.report.title.as_str()));
        for (category, example) in unforeseen.chain(escaped) {
            let (count, latest) = spots.entry(category).or_insert((0, example));
            *count += 1;
            *latest = example;
        }
    }
    let spots = spots.into_iter().map(|(category, (count, example))| BlindSpot {
        category,
        count,
        example: head(&one_line(example), EXAMPLE_BYTES).into(),
    });
    let mut spots: Vec<_> = spots.collect();
    spots.sort_by_key(|spot| std::cmp::Reverse(spot.count));
    spots
}

/// How a lesson has done, with the lessons that it replaced.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LessonRecord {
    /// Of the predictions drawn from it.
    pub hits: Share,
    /// One of them hit on a recent item, so it is never evicted.
    #[serde(rename = "proven")]
    pub is_proven: bool,
    /// The item whose retro last wrote it; `None` when a person did.
    pub learned_from: Option<ItemId>,
    #[serde(skip)]
    pub(super) learned_at: i64,
}

/// Every lesson's record, by name.
pub struct Records(HashMap<String, LessonRecord>);

impl Records {
    pub fn new(state: &State) -> Self {
        let mut records: HashMap<String, LessonRecord> = HashMap::new();
        for (name, (item, seq)) in &state.evolution.origins {
            let record = LessonRecord { learned_from: Some(item.clone()), learned_at: *seq, ..LessonRecord::default() };
            records.insert(name.clone(), record);
        }
        for (age, item) in state.reviewed_items().rev().filter(|item| item.gate.predictions.is_some()).enumerate() {
            for (id, prediction) in item.numbered_predictions() {
                let Some(name) = &prediction.lesson else { continue };
                let record = records.entry(state.evolution.heirs.get(name).unwrap_or(name).clone()).or_default();
                let has_hit = hits(&id, item).next().is_some();
                record.hits.add(has_hit);
                record.is_proven |= has_hit && age < RECENT_ITEMS;
            }
        }
        Self(records)
    }

    pub fn of(&self, lesson: &Lesson) -> LessonRecord {
        self.0.get(&lesson.name).cloned().unwrap_or_default()
    }
}

impl Cause {
    pub fn of(finding: &Finding, item: &Item) -> Self {
        match finding.source {
            Source::Integrity | Source::Secret => Self::RaisedByTheEngine,
            _ if finding.status == FindingStatus::Withdrawn => Self::Withdrawn,
            Source::Qa | Source::Person(_) => Self::MissedByReview,
            _ if item.gate.predictions.is_none() => Self::FoundByReview,
            _ if foreseen_by(finding, item).is_some() => Self::Foreseen,
            _ => Self::BlindSpot,
        }
    }
}
