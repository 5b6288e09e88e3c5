//! What the journal says about the planning of one item.

use std::collections::BTreeMap;

use crate::events::{Event, QuestionKind};
use crate::planning::interview::{Exchange, Interview};
use crate::planning::split::ProposedSplit;
use crate::role::Role;

#[derive(Clone, Debug, Default)]
pub struct Planning {
    pub interview: Interview,
    /// What the writer of a design or a spec has asked, and has been told.
    pub decisions: Vec<Exchange>,
    unanswered: Option<String>,
    /// The feedback, which may be empty, of a design or a spec that stopped for a question and is still to be written.
    pub postponed: Option<String>,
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
            Event::Asked { question } => {
                let is_about_the_design = question.kind == QuestionKind::Interview && !self.interview.is_open;
                self.unanswered = is_about_the_design.then(|| question.text.clone());
            }
            Event::Answered { text } => {
                self.decisions
                    .extend(self.unanswered.take().map(|question| Exchange { question, answer: text.clone() }));
            }
            Event::Postponed { feedback } => self.postponed = Some(feedback.clone()),
            Event::QuestionDropped => self.postponed = None,
            Event::SplitProposed { proposal } => self.proposal = Some(proposal.clone()),
            Event::Written { role, basis } => {
                self.bases.insert(*role, basis.clone());
                self.postponed.take_if(|_| matches!(role, Role::Architect | Role::Spec));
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
