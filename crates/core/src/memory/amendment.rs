//! A change to a role's prompt that a retro proposed. It is only ever words: the gate is code, and reads none of them.

use super::admission::Grounds;
use super::lesson::{LESSON_BYTES, words};
use crate::events::retro::{Amendment, Refusal, Standing};
use crate::memory::verdict::ProposedAmendment;
use crate::role::Role;
use crate::text::slug;
use crate::verdict::names;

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
