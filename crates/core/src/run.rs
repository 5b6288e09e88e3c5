//! What the journal says about one run. Its budget, pauses, outages and green trees are its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::checks::log::CheckLog;
use crate::events::{Event, FORGE, ForgeEvent, Millis, Outcome, Record, Step};
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemKey, Oid, RunId};
use crate::shipped::history::REVERT_SOURCE;
use crate::usage::Usage;

/// Longer than any one call to a forge can take to fail.
const FORGE_RECOVERED_AFTER: Millis = 10 * 60 * 1000;

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// `None` in a journal of format 1.
    pub id: Option<RunId>,
    pub started_at: Option<Millis>,
    pub ended: bool,
    pub usage: Usage,
    pub dearest_turn_usd: f64,
    /// The agents' turns under way.
    pub reservations: Vec<Reservation>,
    /// Why no more agents start.
    pub pause: Option<String>,
    pub error: Option<RunError>,
    pub stop_requested: bool,
    pub auth_failure: Option<String>,
    pub forge_refuses: bool,
    /// A chain of pull requests would only waste CI.
    pub must_be_up_to_date: bool,
    /// Items in a row that failed as `unknown`.
    pub unknown_streak: u32,
    /// By provider.
    pub outages: BTreeMap<String, Outage>,
    /// The failures of turns that are no item's steps, oldest first.
    pub failures: Vec<Failure>,
    pub checks: CheckLog,
    /// The items that it has worked on.
    items: BTreeSet<ItemKey>,
    /// Those of the last run before it that worked on any.
    earlier_items: BTreeSet<ItemKey>,
    pub ci: CiHistory,
}

/// What a turn may still spend, which no other is offered.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub item: Option<ItemKey>,
    pub step: Step,
    pub usd: f64,
}

/// Kept so that it can be read after a run that nobody watched.
#[derive(Clone, Debug, Serialize)]
pub struct RunError {
    pub problem: String,
    pub hint: String,
}

#[derive(Clone, Debug)]
pub struct Outage {
    pub failure: Failure,
    pub last_at: Millis,
    /// Waits so far. Jobs that fail together cost one.
    pub waits: u32,
    /// Their length. It is not the time since the first failure, since the machine may have slept.
    pub waited: Millis,
    /// `None` until the wait for the last failure has been decided.
    pub until: Option<Millis>,
    counted_until: Millis,
    /// Another agent has worked meanwhile, so the run has not stood still for `waited`.
    had_a_stand_in: bool,
}

/// What a run has heard from CI.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CiHistory {
    #[default]
    Nothing,
    /// A whole grace period passed with no check on this commit, and none has been seen on another.
    SilentSince(Oid),
    Reported,
}

impl Outage {
    /// How long it will have been waited out by `until`.
    pub fn waited_by(&self, until: Millis) -> Millis {
        self.waited.saturating_add(until.saturating_sub(self.last_at.max(self.counted_until)).max(0))
    }
}

impl Run {
    /// The user may have switched accounts or networks, so a new run tries each provider once more.
    pub(crate) fn new(start: &Record, last: &Run) -> Self {
        let earlier_items = last.latest_work().clone();
        Self {
            id: start.run,
            started_at: Some(start.at),
            checks: last.checks.successor(),
            earlier_items,
            ..Self::default()
        }
    }

    /// The items of the last run that did anything. A timer that finds nothing to do must not hide the night's work.
    pub fn latest_work(&self) -> &BTreeSet<ItemKey> {
        if self.items.is_empty() { &self.earlier_items } else { &self.items }
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        self.checks.apply(&record.event);
        if matches!(&record.event, Event::Started { step, .. } if *step != Step::Retro) {
            // A person reverts an item while they read the night's report, which has to stay.
            let is_revert = |key: &ItemKey| key.parts().is_some_and(|(source, ..)| source == REVERT_SOURCE);
            self.items.extend(record.item.clone().filter(|key| !is_revert(key)));
        }
        match &record.event {
            Event::RunPaused { reason } => drop(self.pause.get_or_insert_with(|| reason.clone())),
            Event::RunFailed { problem, hint } => {
                self.error = Some(RunError { problem: problem.clone(), hint: hint.clone() });
            }
            Event::StopRequested => self.stop_requested = true,
            Event::RunEnded => self.ended = true,
            Event::Started { step, budget_usd: Some(usd) } => {
                self.reservations.push(Reservation { item: record.item.clone(), step: step.clone(), usd: *usd });
            }
            Event::Finished { step } | Event::Aborted { step, .. } => {
                self.reservations.retain(|held| held.item != record.item || held.step != *step);
            }
            // Format 1 names no run, and its planning turns belong to none.
            Event::Spent { role, usage, provider, answered, .. } if record.run.is_some() || role.is_in_a_run() => {
                self.usage += *usage;
                self.dearest_turn_usd = self.dearest_turn_usd.max(usage.charged_usd());
                if *answered {
                    self.end_outage(provider, record.at);
                }
            }
            Event::Stumbled { provider, failure, .. } => {
                self.failures.extend(record.item.is_none().then(|| failure.clone()));
                self.stumble(provider, failure, record.at);
            }
            Event::StoodIn { absent, .. } => {
                self.outages.get_mut(absent).into_iter().for_each(|outage| outage.had_a_stand_in = true);
            }
            Event::Forge(event) => self.hear_from_forge(event, record.at),
            Event::BackedOff { provider, until, .. } => {
                if let Some(outage) = self.outages.get_mut(provider) {
                    outage.waited = outage.waited_by(*until);
                    outage.counted_until = outage.counted_until.max(*until);
                    outage.until = Some(*until);
                    outage.waits += 1;
                }
            }
            Event::Ended { outcome: Outcome::Failed { class: Some(FailureClass::Unknown), .. } } => {
                self.unknown_streak += 1;
            }
            Event::Ended { outcome: Outcome::Failed { .. } | Outcome::Shipped { .. } } => self.unknown_streak = 0,
            _ => {}
        }
    }

    /// No more agents start.
    pub fn is_halted(&self) -> bool {
        self.pause.is_some() || self.error.is_some()
    }

    /// The forge refused the login, or is down and no longer waited for.
    pub fn has_given_up_on_forge(&self) -> bool {
        self.forge_refuses || self.outages.get(FORGE).is_some_and(|outage| outage.until.is_none())
    }

    /// When the wait for this provider ends, unless it has.
    pub fn waits_until(&self, provider: &str, now: Millis) -> Option<Millis> {
        self.outages.get(provider)?.until.filter(|until| *until > now)
    }

    pub fn reserved_for(&self, item: Option<&ItemKey>, step: &Step) -> f64 {
        let held = self.reservations.iter().find(|held| held.item.as_ref() == item && held.step == *step);
        held.map_or(0.0, |held| held.usd)
    }

    /// What came before the end of the wait says nothing about the outage.
    fn end_outage(&mut self, provider: &str, at: Millis) {
        if self.outages.get(provider).and_then(|outage| outage.until).is_some_and(|end| end <= at) {
            self.outages.remove(provider);
        }
    }

    fn hear_from_forge(&mut self, event: &ForgeEvent, at: Millis) {
        if let ForgeEvent::Unavailable { failure } = event {
            // Polling records nothing while it goes well, so a failure long after the last wait begins a new outage.
            self.end_outage(FORGE, at.saturating_sub(FORGE_RECOVERED_AFTER));
            self.forge_refuses |= failure.class == FailureClass::AuthFailure;
            return self.stumble(FORGE, failure, at);
        }
        self.end_outage(FORGE, at);
        match event {
            ForgeEvent::CiPassed { reported: true, .. } | ForgeEvent::CiFailed { .. } => self.ci = CiHistory::Reported,
            ForgeEvent::MustBeUpToDate => self.must_be_up_to_date = true,
            ForgeEvent::CiPassed { commit, .. } if self.ci == CiHistory::Nothing => {
                self.ci = CiHistory::SilentSince(commit.clone());
            }
            _ => {}
        }
    }

    fn stumble(&mut self, provider: &str, failure: &Failure, at: Millis) {
        if failure.class == FailureClass::AuthFailure {
            self.auth_failure = Some(format!("{provider} needs a login, credit or access: {}", failure.message));
        } else if failure.class.is_outage() {
            // A usage limit that was covered may have lasted for days, which do not count against the next fault.
            if failure.class != FailureClass::UsageLimit
                && self.outages.get(provider).is_some_and(|outage| outage.had_a_stand_in)
            {
                self.end_outage(provider, at);
            }
            let fresh = Outage {
                failure: failure.clone(),
                last_at: at,
                waits: 0,
                waited: 0,
                until: None,
                counted_until: at,
                had_a_stand_in: false,
            };
            let outage = self.outages.entry(provider.into()).or_insert(fresh);
            let asks_for =
                |failure: &Failure, at: Millis| at.saturating_add_unsigned(failure.retry_after_ms.unwrap_or(0));
            if outage.until.unwrap_or(asks_for(&outage.failure, outage.last_at)) <= asks_for(failure, at) {
                outage.failure = failure.clone();
                outage.last_at = at;
                outage.until = None;
            }
        }
    }
}
