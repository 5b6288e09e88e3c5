//! The evolution loop's part in a run: the retro, and what the other roles are told of earlier items.

use shipwheel_agents::Outcome;
use shipwheel_agents::brief::Brief;
use shipwheel_core::evolve::event::Evolved;
use shipwheel_core::evolve::retro::RetroVerdict;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::role::Role;
use shipwheel_core::verdict::{self, Prediction};

use super::Work;
use crate::error::Result;
use crate::evolve::retro::Sitting;
use crate::roles::turn::readers_verdict;

impl Work<'_, '_> {
    pub(super) fn retro(&mut self) -> Result<()> {
        let (shop, call) = (self.shop, self.call(Role::Retro, None)?);
        let sitting = Sitting::prepare(&shop.store, &shop.prompts, self.item)?;
        let lease = shop.agent_pool.lease(&sitting.commit, None)?;
        let reply = call.ask(&sitting.brief, &verdict::schema::<RetroVerdict>(), &lease.path, true)?;
        let spent = call.spent(&sitting.brief, &reply);
        let failure = match reply.outcome {
            Outcome::Answer(answer) => match readers_verdict(answer, &lease)? {
                Ok(verdict) => return sitting.conclude(verdict, Some(spent)).map(drop),
                Err(failure) => Some(failure),
            },
            Outcome::Failed(failure) => Some(failure),
            Outcome::OverBudget => Some(Failure::new(FailureClass::Unknown, "the budget ran out")),
            Outcome::Cancelled => None,
        };
        self.record(spent);
        if let Some(failure) = failure {
            self.record(Evolved::RetroFailed { failure }.into());
        }
        Ok(())
    }

    /// `brief` with the lessons as they are at this moment, and for predictions the blind spots too.
    pub(super) fn informed(&self, brief: &Brief) -> Result<Brief> {
        let (mut brief, store) = (brief.clone(), &self.shop.store);
        if matches!(brief.role, Role::Dev | Role::Predict | Role::Review) {
            brief.lessons_for(self.item, &store.memory());
        }
        if brief.role == Role::Predict {
            brief.blind_spots(&store.with_journal(|journal| Ok(journal.state().recent_blind_spots()))?);
        }
        Ok(brief)
    }

    /// Gives each prediction its lesson's exact name. One that names no real lesson has none.
    pub(super) fn credited(&self, mut predictions: Vec<Prediction>) -> Vec<Prediction> {
        let memory = self.shop.store.memory();
        for prediction in &mut predictions {
            prediction.lesson = prediction.lesson.take().and_then(|name| Some(memory.find(&name)?.name.clone()));
        }
        predictions
    }
}
