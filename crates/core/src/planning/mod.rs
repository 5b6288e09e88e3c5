//! The rules of what comes before the gate: interviews, designs, and splitting a PRD into issues.

pub mod design;
pub mod feature;
pub mod interview;
mod options;
pub mod root;
mod section;
pub mod split;

use std::collections::BTreeMap;

use self::interview::Interview;
use self::split::ProposedSplit;
use crate::event::Event;
use crate::role::Role;

/// What the journal says about the planning of one item.
#[derive(Clone, Debug, Default)]
pub struct Planning {
    pub interview: Interview,
    /// Issues that were shown, and are not written yet.
    pub proposal: Option<ProposedSplit>,
    /// For each role, the fingerprint of what its last document was made from.
    pub bases: BTreeMap<Role, String>,
    /// The findings that were deferred have become draft issues.
    pub followed_up: bool,
}

impl Planning {
    pub(crate) fn apply(&mut self, event: &Event) {
        self.interview.apply(event);
        match event {
            Event::SplitProposed { proposal } => self.proposal = Some(proposal.clone()),
            Event::Written { role, basis } => {
                self.bases.insert(*role, basis.clone());
                self.proposal.take_if(|_| *role == Role::Issues);
            }
            Event::FollowedUp { .. } => self.followed_up = true,
            _ => {}
        }
    }

    pub fn is_current(&self, role: Role, basis: &str) -> bool {
        self.bases.get(&role).is_some_and(|known| known == basis)
    }

    /// A PRD that has been split lives on as its issues.
    pub fn is_split(&self) -> bool {
        self.bases.contains_key(&Role::Issues) && !self.interview.is_open && self.proposal.is_none()
    }
}

/// An agent's document, less the one code fence that a model may put around the whole of it.
pub fn unfenced(document: &str) -> &str {
    let inside = || {
        let (opening, rest) = document.trim().split_once('\n')?;
        let (inside, closing) = rest.rsplit_once('\n')?;
        let language = opening.strip_prefix(closing).filter(|_| closing.starts_with("```"))?;
        matches!(language.trim(), "markdown" | "md").then_some(inside)
    };
    inside().unwrap_or(document)
}
