//! A retrospective: the facts that the engine supplies, the model's answer, and what became of its proposals.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::admission::{Grounds, Refusal};
use super::amendment::Amendment;
use super::calibration::{self, Records};
use super::memory::Memory;
use super::setback::Setback;
use crate::event::Outcome;
use crate::item::Item;
use crate::ledger::{Finding, FindingStatus, Source};
use crate::state::State;
use crate::text::{head, one_line};
use crate::usage::rounded;
use crate::verdict::{Category, Prediction, Severity, or_default};

/// As much of a proposal as the record of it keeps.
const QUOTED_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RetroVerdict {
    pub report: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<ProposedLesson>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<ProposedAmendment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedLesson {
    pub name: String,
    pub rule: String,
    pub why: String,
    pub how: String,
    #[serde(deserialize_with = "one_or_many")]
    pub paths: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub evidence: Vec<String>,
    pub searchable: bool,
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedAmendment {
    // Free text, so that an unknown role costs one amendment and not the whole answer.
    pub role: String,
    pub text: String,
    #[serde(deserialize_with = "one_or_many")]
    pub evidence: Vec<String>,
}

impl RetroVerdict {
    /// All of its prose that may be kept.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lessons = self.lessons.iter_mut().flat_map(|it| [&mut it.name, &mut it.rule, &mut it.why, &mut it.how]);
        lessons.chain(self.amendments.iter_mut().map(|amendment| &mut amendment.text)).chain([&mut self.report])
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of strings")]
    enum Given {
        One(Option<String>),
        Many(Vec<String>),
    }
    Ok(match Given::deserialize(from)? {
        Given::One(one) => one.into_iter().collect(),
        Given::Many(many) => many,
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retro {
    pub facts: Facts,
    pub report: String,
    pub lessons: Vec<WeighedLesson>,
    pub amendments: Vec<WeighedAmendment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WeighedLesson {
    pub name: String,
    pub rule: String,
    #[serde(flatten)]
    pub fate: Fate,
    /// The fate, in words.
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "fate")]
pub enum Fate {
    Admitted {
        /// Its name in memory.
        lesson: String,
        /// It was added to a file that was there.
        merged: bool,
        replaced: Vec<String>,
        evicted: Option<String>,
    },
    /// This lesson already says so.
    Known {
        lesson: String,
    },
    Refused {
        refusal: Refusal,
    },
}

impl std::fmt::Display for Fate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Admitted { lesson, merged, replaced, evicted } => {
                write!(f, "{} {lesson}", if *merged { "merged into" } else { "admitted as" })?;
                if !replaced.is_empty() {
                    write!(f, ", replacing {}", replaced.join(", "))?;
                }
                evicted.iter().try_for_each(|evicted| write!(f, ", evicting {evicted}"))
            }
            Self::Known { lesson } => write!(f, "not stored again: it is a duplicate of {lesson}"),
            Self::Refused { refusal } => write!(f, "refused: {refusal}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WeighedAmendment {
    pub role: String,
    pub text: String,
    /// `None` when it was refused.
    pub amendment: Option<Amendment>,
    pub result: String,
}

impl Retro {
    /// Admits what passes into `memory`. `seen` is the memory that the model was shown.
    pub fn weigh(verdict: &RetroVerdict, grounds: &Grounds, seen: &Memory, memory: &mut Memory, state: &State) -> Self {
        let (records, quoted) = (Records::new(state), |text: &str| head(&one_line(text), QUOTED_BYTES).to_owned());
        let lessons = verdict.lessons.iter().map(|proposed| {
            let replaces: Vec<_> = proposed.replaces.iter().filter_map(|name| seen.find(name)).collect();
            let fate = match grounds.vet(proposed) {
                Ok(lesson) => memory.admit(lesson, &proposed.rule, &replaces, &records),
                Err(refusal) => Fate::Refused { refusal },
            };
            WeighedLesson { name: quoted(&proposed.name), rule: quoted(&proposed.rule), result: fate.to_string(), fate }
        });
        let mut known = state.evolution.amendments.clone();
        let amendments = verdict.amendments.iter().map(|proposed| {
            let vetted = Amendment::vet(proposed, grounds, &known);
            let result = match &vetted {
                Ok(amendment) => format!("proposed as {}", amendment.id),
                Err(refusal) => format!("refused: {refusal}"),
            };
            known.extend(vetted.clone());
            WeighedAmendment {
                role: quoted(&proposed.role),
                text: quoted(&proposed.text),
                amendment: vetted.ok(),
                result,
            }
        });
        Self {
            facts: Facts::of(grounds.item, grounds.setbacks),
            report: verdict.report.clone(),
            lessons: lessons.collect(),
            amendments: amendments.collect(),
        }
    }

    /// What came of it, in a few words.
    pub fn upshot(&self) -> String {
        let lessons = self.lessons.iter().filter(|lesson| matches!(lesson.fate, Fate::Admitted { .. }));
        let amendments = self.amendments.iter().filter_map(|weighed| weighed.amendment.as_ref());
        let kept = lessons.map(|lesson| format!("lesson {}", lesson.result));
        let proposed = amendments.map(|it| format!("amendment {} to {} awaits `shipwheel evolve`", it.id, it.role));
        let all = kept.chain(proposed).collect::<Vec<_>>().join("; ");
        if all.is_empty() { "nothing new to keep".into() } else { all }
    }
}

/// An item as it stood at its retro.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub outcome: String,
    pub rounds: u32,
    pub dev_turns: usize,
    pub cost_usd: f64,
    pub predictions: Vec<PredictionFact>,
    pub findings: Vec<FindingFact>,
    pub setbacks: Vec<Setback>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PredictionFact {
    pub id: String,
    #[serde(flatten)]
    pub prediction: Prediction,
    /// Empty for a miss.
    pub hit_by: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindingFact {
    pub id: String,
    pub round: u32,
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub status: String,
    pub cause: Cause,
}

/// How a finding came about, as far as the journal can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// No prediction foresaw it.
    BlindSpot,
    /// QA found it after review had passed.
    MissedByReview,
    /// It could be foreseen without the code, and dev still left it in.
    Foreseen,
    /// The item had no predictions.
    FoundByReview,
    /// A weakened test or a secret.
    RaisedByTheEngine,
    /// The reviewer was mistaken.
    Withdrawn,
}

impl Cause {
    pub fn of(finding: &Finding, item: &Item) -> Self {
        match finding.source {
            Source::Integrity | Source::Secret => Self::RaisedByTheEngine,
            _ if finding.status == FindingStatus::Withdrawn => Self::Withdrawn,
            Source::Qa => Self::MissedByReview,
            _ if item.predictions.is_none() => Self::FoundByReview,
            _ if calibration::foreseen_by(finding, item).is_some() => Self::Foreseen,
            _ => Self::BlindSpot,
        }
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Facts {
    pub fn of(item: &Item, setbacks: &[Setback]) -> Self {
        let outcome = match &item.outcome {
            Some(Outcome::Shipped { .. }) => "shipped",
            Some(Outcome::Failed { .. }) => "failed",
            Some(Outcome::Skipped { .. } | Outcome::AlreadyDone { .. }) => "skipped",
            None => "not landed",
        };
        let predictions = item.numbered_predictions().map(|(id, prediction)| PredictionFact {
            hit_by: calibration::hits(&id, item).map(|finding| finding.id.clone()).collect(),
            prediction: prediction.clone(),
            id,
        });
        let findings = item.ledger.all().iter().map(|finding| FindingFact {
            id: finding.id.clone(),
            round: finding.round,
            severity: finding.report.severity,
            category: finding.report.category,
            title: finding.report.title.clone(),
            status: finding.status.to_string(),
            cause: Cause::of(finding, item),
        });
        Self {
            outcome: outcome.into(),
            rounds: item.round,
            dev_turns: item.dev.summaries.len(),
            cost_usd: rounded(item.usage.cost_usd),
            predictions: predictions.collect(),
            findings: findings.collect(),
            setbacks: setbacks.to_vec(),
        }
    }
}
