//! The engine's loop: journal what finished, ask the core what comes next, journal that, and start it.
//! Resuming after a crash is the same loop.

use std::thread::Scope;

use shipwheel_agents::Cancel;
use shipwheel_core::event::{Entry, Event, Millis, Step};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::rules::Rules;
use shipwheel_core::schedule::{Decision, decide};

use super::crew::Crew;
use super::{Engine, POLL};
use crate::clock::now;
use crate::error::Result;
use crate::steps::{Assignment, Done};

impl Engine<'_> {
    pub(super) fn drive<'s, 'w: 's>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        rules: &Rules,
        crew: &mut Crew<'w>,
    ) -> Result<()> {
        let mut finished: Vec<Done> = Vec::new();
        loop {
            let decision = self.tick(finished.iter_mut().flat_map(|done| done.entries.drain(..)).collect(), rules)?;
            finished.drain(..).for_each(Done::release);
            if self.is_stopping() {
                crew.cancel_all();
            }
            crew.cancel(&decision.cancel);
            for (key, step) in decision.start {
                if let Some(job) = self.assignment(&key, step, rules) {
                    crew.start(scope, job)?;
                }
            }
            self.publish(false);
            let expects_more =
                decision.wake_at.is_some() || self.watch.is_some() && self.journal.state().run.pause.is_none();
            if crew.is_idle() && (!expects_more || self.is_stopping()) {
                return Ok(());
            }
            finished = self.wait(crew, decision.wake_at)?;
        }
    }

    /// One transaction holds what finished, what follows from it and the intent to start the next steps.
    fn tick(&mut self, finished: Vec<Entry>, rules: &Rules) -> Result<Decision> {
        let (plan, interrupt) = (&self.plan, self.interrupt);
        self.journal.write(|writer| {
            writer.append(finished)?;
            while !interrupt.is_cancelled() && !writer.state().run.stop_requested {
                let mut decision = decide(writer.state(), plan, rules, now());
                if decision.record.is_empty() {
                    let started =
                        |(key, step): &(ItemKey, Step)| (Some(key.clone()), Event::Started { step: step.clone() });
                    writer.append(decision.start.iter().map(started))?;
                    return Ok(decision);
                }
                writer.append(decision.record.drain(..))?;
            }
            Ok(Decision::default())
        })
    }

    /// Returns when a step finishes, another process writes, a wait ends or the run is told to stop.
    fn wait<'w>(&mut self, crew: &mut Crew<'w>, wake_at: Option<Millis>) -> Result<Vec<Done<'w>>> {
        loop {
            let finished = crew.finished(POLL);
            let mut is_due = wake_at.is_some_and(|at| at <= now());
            if let Some(watch) = &mut self.watch {
                is_due |= watch.take_in(self.project, &mut self.journal, &mut self.plan, self.observer)?;
            }
            if !finished.is_empty() || is_due || self.journal.catch_up()? || self.is_stopping() {
                return Ok(finished);
            }
            self.publish(false);
        }
    }

    fn assignment(&self, key: &ItemKey, step: Step, rules: &Rules) -> Option<Assignment> {
        let state = self.journal.state();
        let (item, node) = (state.item(key)?.clone(), self.plan.nodes.iter().find(|node| node.key == *key)?);
        let prerequisites =
            node.prerequisites.iter().filter_map(|position| state.item(&self.plan.nodes[*position].key));
        let budget_usd = rules.turn_budget(&item, &state.run);
        Some(Assignment {
            item,
            step,
            prerequisites: prerequisites.cloned().collect(),
            budget_usd,
            cancel: Cancel::default(),
        })
    }
}
