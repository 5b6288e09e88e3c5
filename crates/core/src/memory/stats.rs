//! The figures that `stats` and the web page show. docs/memory.md defines each.

use std::collections::BTreeMap;

use serde::Serialize;

use super::calibration::{BlindSpot, blind_spots, foreseen_by, hits};
use crate::events::Millis;
use crate::events::retro::{Cause, Kind, Standing};
use crate::ids::ItemId;
use crate::item::Item;
use crate::ledger::{FindingStatus, Source};
use crate::memory::figures::{Effort, Share};
use crate::role::Role;
use crate::state::State;
use crate::usage::rounded;

/// `over_time` has at most this many rows.
const PERIODS: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    /// Of every item that has had a review.
    #[serde(flatten)]
    pub overall: Figures,
    /// The same items in the order of their first review, in runs of equal length.
    pub over_time: Vec<Period>,
    /// Every agent turn, also those that belong to no reviewed item.
    pub roles: BTreeMap<Role, Effort>,
    /// In the order in which they were first used.
    pub prompt_versions: Vec<PromptVersion>,
    pub amendments: Vec<Comparison>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub items: usize,
    pub rounds: u32,
    pub rounds_per_item: Option<f64>,
    pub cost_usd: f64,
    /// The predictions that hit.
    pub predictions: Split,
    /// The blocking findings that were foreseen, on items that had predictions.
    pub foreseen: Split,
    pub blind_spots: Vec<BlindSpot>,
    pub escaped: Escaped,
    /// By reviewer, its findings that were withdrawn.
    pub withdrawn: BTreeMap<String, Share>,
    pub by_role: BTreeMap<Role, Effort>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    pub all: Share,
    pub with_lesson: Share,
    pub without_lesson: Share,
}

/// Defects that passed review, by what caught them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Escaped {
    pub qa: usize,
    pub landing: usize,
    pub ci: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Period {
    pub first: ItemId,
    pub last: ItemId,
    /// When `first` had its first review.
    pub since: Millis,
    #[serde(flatten)]
    pub figures: Figures,
}

/// The items whose last turn in a role had this version of its prompt.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PromptVersion {
    pub role: Role,
    pub version: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// The prompt versions on either side of an amendment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub id: String,
    pub role: Role,
    pub status: &'static str,
    pub before: Figures,
    pub after: Figures,
}

impl Stats {
    pub fn of(state: &State) -> Self {
        let items: Vec<&Item> = state.reviewed_items().collect();
        let length = items.len().div_ceil(PERIODS).max(1);
        let over_time =
            items.chunks(length).zip(state.evolution.reviewed.chunks(length)).map(|(items, reviews)| Period {
                first: items[0].task.id.clone(),
                last: items[items.len() - 1].task.id.clone(),
                since: reviews[0].1,
                figures: Figures::of(state, items),
            });
        let prompt_versions = prompt_versions(state, &items);
        let amendments = state.evolution.amendments.iter().filter_map(|amendment| {
            let (Standing::Accepted(versions) | Standing::Undone(versions)) = &amendment.standing else { return None };
            let under = |version: &str| {
                let found = prompt_versions.iter().find(|used| used.role == amendment.role && used.version == version);
                found.map(|used| used.figures.clone()).unwrap_or_default()
            };
            let (id, role, status) = (amendment.id.clone(), amendment.role, amendment.standing.name());
            Some(Comparison { id, role, status, before: under(&versions.before), after: under(&versions.after) })
        });
        Self {
            overall: Figures::of(state, &items),
            over_time: over_time.collect(),
            roles: state.evolution.effort.clone(),
            amendments: amendments.collect(),
            prompt_versions,
        }
    }
}

fn prompt_versions(state: &State, items: &[&Item]) -> Vec<PromptVersion> {
    let mut groups: Vec<((&Role, &String), Vec<&Item>)> = Vec::new();
    for item in items {
        for used in state.evolution.trails.get(&item.key).into_iter().flat_map(|trail| &trail.prompt_versions) {
            match groups.iter_mut().find(|(version, _)| *version == used) {
                Some((_, group)) => group.push(item),
                None => groups.push((used, vec![item])),
            }
        }
    }
    groups.sort_by_key(|((role, _), _)| **role);
    let versions = groups.into_iter().map(|((role, version), items)| PromptVersion {
        role: *role,
        version: version.clone(),
        figures: Figures::of(state, &items),
    });
    versions.collect()
}

impl Figures {
    fn of(state: &State, items: &[&Item]) -> Self {
        let mut figures = Self { items: items.len(), blind_spots: blind_spots(state, items), ..Self::default() };
        for item in items {
            figures.rounds += item.gate.round;
            figures.cost_usd = rounded(figures.cost_usd + item.spending.usage.cost_usd);
            figures.count_predictions(item);
            figures.count_findings(item);
            for setback in state.evolution.setbacks(item) {
                match setback.kind {
                    Kind::FailedLanding => figures.escaped.landing += 1,
                    Kind::FailedCi => figures.escaped.ci += 1,
                    _ => {}
                }
            }
            for (role, effort) in state.evolution.trails.get(&item.key).into_iter().flat_map(|trail| &trail.effort) {
                *figures.by_role.entry(*role).or_default() += *effort;
            }
        }
        figures.rounds_per_item = Share { count: figures.rounds as usize, of: figures.items }.rate();
        figures
    }

    fn count_predictions(&mut self, item: &Item) {
        for (id, prediction) in item.numbered_predictions() {
            let has_hit = hits(&id, item).next().is_some();
            self.predictions.all.add(has_hit);
            match prediction.lesson {
                Some(_) => self.predictions.with_lesson.add(has_hit),
                None => self.predictions.without_lesson.add(has_hit),
            }
        }
    }

    fn count_findings(&mut self, item: &Item) {
        for finding in item.gate.ledger.all() {
            if let Source::Reviewer(reviewer) = &finding.source {
                self.withdrawn.entry(reviewer.clone()).or_default().add(finding.status == FindingStatus::Withdrawn);
            }
            let cause = Cause::of(finding, item);
            if !finding.report.severity.blocks() || matches!(cause, Cause::Withdrawn | Cause::RaisedByTheEngine) {
                continue;
            }
            if cause == Cause::MissedByReview {
                self.escaped.qa += 1;
            }
            if item.gate.predictions.is_some() {
                let has_lesson = foreseen_by(finding, item).map(|prediction| prediction.lesson.is_some());
                self.foreseen.all.add(has_lesson.is_some());
                self.foreseen.with_lesson.add(has_lesson == Some(true));
                self.foreseen.without_lesson.add(has_lesson == Some(false));
            }
        }
    }
}
