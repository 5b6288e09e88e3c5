//! What a retro found, and what became of its proposals.

use serde::{Deserialize, Serialize};

use crate::failure::FailureClass;
use crate::ids::ItemId;
use crate::memory::lesson::{LESSON_BYTES, MAX_LESSONS};
use crate::role::Role;
use crate::verdict::{Category, Prediction, Severity};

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

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    /// A criterion keeps its id; the others are X1, X2, …
    pub id: String,
    pub round: u32,
    pub kind: Kind,
    pub class: Option<FailureClass>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    FailedCheck,
    /// The checks failed in the landing queue, after review had passed.
    FailedLanding,
    FailedCi,
    Conflict,
    UnmetCriterion,
    FailedItem,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The rule that a lesson or an amendment broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("it is searchable, and a lesson must be non-googleable")]
    Searchable,
    #[error("it names no path that exists, and a lesson must be codebase-specific")]
    NoPath,
    #[error("its evidence cites nothing in the journal, and what is kept must be hard-won")]
    NoEvidence,
    #[error("it says nothing")]
    Empty,
    #[error("it is longer than the limit of {LESSON_BYTES} bytes")]
    TooLong,
    #[error("another file has that name, and this cannot be merged into it")]
    NameTaken,
    #[error("memory is full, and none of its {MAX_LESSONS} lessons may be evicted")]
    Full,
    #[error("memory has more than {MAX_LESSONS} files, and only a person may remove those")]
    Overfull,
    #[error("there is no such role")]
    NoRole,
    #[error("the same amendment has been proposed before")]
    Repeated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub id: String,
    pub title: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    /// A1, A2, …
    pub id: String,
    pub role: Role,
    /// What is added to the end of the role's prompt.
    pub text: String,
    /// The item whose retro proposed it.
    pub item: ItemId,
    pub evidence: Vec<Citation>,
    #[serde(flatten)]
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "status")]
pub enum Standing {
    Proposed,
    Accepted(Versions),
    Rejected,
    Undone(Versions),
}

/// The role's prompt just before and just after an amendment was accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    pub before: String,
    pub after: String,
}

impl Standing {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proposed => "proposed",
            Self::Accepted(_) => "accepted",
            Self::Rejected => "rejected",
            Self::Undone(_) => "undone",
        }
    }
}
