//! A change to a role's prompt that a retro proposed. It is only ever words: the gate is code, and reads none of them.

use serde::{Deserialize, Serialize};

use super::admission::{Citation, Grounds, Refusal};
use super::lesson::{LESSON_BYTES, words};
use super::retro::ProposedAmendment;
use crate::ids::ItemId;
use crate::role::Role;
use crate::text::slug;
use crate::verdict::names;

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

impl Amendment {
    /// `earlier` is every amendment so far, so that one that was rejected is not put to a person again.
    pub(super) fn vet(proposed: &ProposedAmendment, grounds: &Grounds, earlier: &[Amendment]) -> Result<Self, Refusal> {
        let role = Role::named(&slug(&proposed.role).replace('-', "_")).ok_or(Refusal::NoRole)?;
        // A person has to be shown all that they accept.
        let text = proposed.text.trim().replace(|c: char| c.is_control() && c != '\n', " ");
        if words(&text).is_empty() {
            return Err(Refusal::Empty);
        }
        if text.len() > LESSON_BYTES {
            return Err(Refusal::TooLong);
        }
        let evidence = grounds.cited(&proposed.evidence)?;
        if earlier.iter().any(|other| other.role == role && words(&other.text) == words(&text)) {
            return Err(Refusal::Repeated);
        }
        let (id, item) = (format!("A{}", earlier.len() + 1), grounds.item.task.id.clone());
        Ok(Self { id, role, text, item, evidence, standing: Standing::Proposed })
    }

    /// With or without its letter.
    pub fn goes_by(&self, given: &str) -> bool {
        names(given, &self.id) || names(&format!("A{}", given.trim()), &self.id)
    }
}
