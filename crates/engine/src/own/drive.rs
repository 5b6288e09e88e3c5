//! Takes a person's item through the steps that only judge it. That needs neither the queue nor the engine's
//! worktrees, so it can go on beside a running engine, whose pauses and stops are not its own.

use std::mem::take;
use std::sync::mpsc;
use std::thread;

use shipwheel_agents::Cancel;
use shipwheel_core::event::{Entry, Event, Record, Step};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::Plan;
use shipwheel_core::schedule::decide;
use shipwheel_core::state::State;

use crate::clock::{now, sleep_until};
use crate::error::{Error, Result};
use crate::journal::{Journal, News};
use crate::observer::Observer;
use crate::run::{self, Options};
use crate::steps::{self, Assignment};
use crate::threads;
use crate::workshop::Workshop;

struct Drive<'a> {
    journal: &'a mut Journal,
    /// Holds this command's spending and outages, and no items.
    ours: State,
    plan: Plan,
    observer: &'a dyn Observer,
}

pub fn drive(
    shop: &Workshop,
    journal: &mut Journal,
    key: &ItemKey,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<()> {
    let rules = run::rules(shop, &Options::default());
    let plan = Plan::new(journal.state().item(key).map(|item| (item.as_ref(), true)).as_slice());
    journal.news();
    let mut drive = Drive { journal, ours: State::default(), plan, observer };
    while !interrupt.is_cancelled() {
        let mut state = drive.journal.state().clone();
        state.run = drive.ours.run.clone();
        state.evolution = Default::default();
        let decision = decide(&state, &drive.plan, &rules, now());
        let Some(item) = state.item(key).filter(|_| decision.record.is_empty()) else {
            drive.record(decision.record)?;
            continue;
        };
        if !decision.start.is_empty() {
            let budget_usd = rules.turn_budget(item, &state.run);
            let assign = |(_, step): (ItemKey, Step)| Assignment {
                item: item.clone(),
                step,
                prerequisites: Vec::new(),
                budget_usd,
                cancel: interrupt.clone(),
            };
            drive.perform(shop, &decision.start.into_iter().map(assign).collect::<Vec<_>>())?;
        } else if let Some(until) = decision.wake_at {
            sleep_until(until, interrupt)?;
        } else {
            return drive.journal.append(state.run.pause.map(|reason| (Some(key.clone()), Event::Parked { reason })));
        }
    }
    Err(Error::Interrupted)
}

impl Drive<'_> {
    /// Runs the steps side by side, and journals each as it ends.
    fn perform(&mut self, shop: &Workshop, jobs: &[Assignment]) -> Result<()> {
        let started = jobs.iter().map(|job| (Some(job.item.key.clone()), Event::Started { step: job.step.clone() }));
        self.record(started.collect())?;
        thread::scope(|scope| {
            let (report, reports) = mpsc::channel();
            for job in jobs {
                let (report, observer) = (report.clone(), self.observer);
                // Nobody listens after an error, when the step is left to the next command.
                threads::spawn(scope, move || {
                    drop(report.send(steps::perform(shop, job, &|what| observer.activity(&job.item.key, what))));
                })?;
            }
            drop(report);
            reports.iter().try_for_each(|mut done| self.record(take(&mut done.entries)).map(|()| done.release()))
        })
    }

    fn record(&mut self, entries: Vec<Entry>) -> Result<()> {
        let (mut unjournaled, mut journaled) = (Vec::new(), Vec::new());
        for (item, event) in entries {
            let record = Record { seq: 0, at: now(), item: None, event };
            self.ours.apply(&record);
            match record.event {
                Event::RunPaused { .. } | Event::BackedOff { .. } => unjournaled.push(News { record, item: None }),
                event => journaled.push((item, event)),
            }
        }
        self.journal.append(journaled)?;
        let mut news = self.journal.news();
        news.retain(|news| self.plan.nodes.iter().any(|node| news.record.item.as_ref() == Some(&node.key)));
        news.extend(unjournaled);
        self.observer.recorded(&news, self.journal.state(), &self.plan);
        Ok(())
    }
}
