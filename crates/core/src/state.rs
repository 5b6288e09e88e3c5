//! What the whole journal replays to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::event::{Entry, Event, Millis, Outcome, Record};
use crate::evolve::Evolution;
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemId, ItemKey};
use crate::item::Item;
use crate::proposal::{FORGE, ForgeEvent};
use crate::usage::Usage;

/// Longer than any one call to a forge can take to fail.
const FORGE_RECOVERED_AFTER: Millis = 10 * 60 * 1000;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The last record applied.
    pub seq: i64,
    pub run: Run,
    /// Stamps of the trees that passed the checks.
    pub green: HashSet<String>,
    pub evolution: Evolution,
    /// Oldest first. Shared, so that a running step keeps the item as it was when the step began.
    items: Vec<Arc<Item>>,
    positions: HashMap<ItemKey, usize>,
}

/// The latest invocation of the engine.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub started_at: Option<Millis>,
    pub ended: bool,
    pub usage: Usage,
    /// Why no more agents start.
    pub pause: Option<String>,
    pub error: Option<RunError>,
    pub stop_requested: bool,
    pub auth_failure: Option<String>,
    pub forge_refuses: bool,
    /// Items in a row that failed as `unknown`.
    pub unknown_streak: u32,
    /// By provider.
    pub outages: BTreeMap<String, Outage>,
}

/// Kept so that it can be read after a run that nobody watched.
#[derive(Clone, Debug, serde::Serialize)]
pub struct RunError {
    pub problem: String,
    pub hint: String,
}

#[derive(Clone, Debug)]
pub struct Outage {
    pub failure: Failure,
    pub since: Millis,
    pub last_at: Millis,
    /// Waits so far. Jobs that fail together cost one.
    pub waits: u32,
    /// `None` until the wait for the last failure has been decided.
    pub until: Option<Millis>,
}

impl State {
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &Arc<Item>> {
        self.items.iter()
    }

    pub fn item(&self, key: &ItemKey) -> Option<&Arc<Item>> {
        self.positions.get(key).map(|position| &self.items[*position])
    }

    /// The newest item that goes by this id.
    pub fn find(&self, id: &ItemId) -> Option<&Arc<Item>> {
        self.items.iter().rfind(|item| item.task.id == *id)
    }

    /// Applies entries that are not in the journal, to see where they would lead.
    pub fn suppose(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for (item, event) in entries {
            self.apply(&Record { seq: self.seq, at: 0, item, event });
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        self.run.apply(&record.event, record.at);
        if matches!(record.event, Event::Forge(ForgeEvent::Merged { .. })) {
            let overtaken = self.items.iter_mut().filter(|item| item.proposal.losses > 0);
            overtaken.for_each(|item| Arc::make_mut(item).proposal.losses = 0);
        }
        match (&record.event, &record.item) {
            (Event::RunStarted, _) => {
                let left_over = self.items.iter_mut().filter(|item| item.parked.is_some() || !item.running.is_empty());
                left_over.for_each(|item| Arc::make_mut(item).start_run());
            }
            (Event::Green { stamp }, _) => drop(self.green.insert(stamp.clone())),
            (Event::Planned { task }, Some(key)) if !self.positions.contains_key(key) => {
                self.positions.insert(key.clone(), self.items.len());
                self.items.push(Arc::new(Item::new(key.clone(), task.clone())));
            }
            (event, Some(key)) => {
                if let Some(position) = self.positions.get(key) {
                    Arc::make_mut(&mut self.items[*position]).apply(event);
                }
            }
            (_, None) => {}
        }
        let position = record.item.as_ref().and_then(|key| self.positions.get(key));
        self.evolution.apply(record, position.map(|position| &*self.items[*position]));
    }
}

impl Run {
    fn apply(&mut self, event: &Event, at: Millis) {
        match event {
            Event::RunStarted => {
                // The user may have switched accounts or networks, so a new run tries each provider once more.
                *self = Run { started_at: Some(at), ..Run::default() };
            }
            Event::RunPaused { reason } => drop(self.pause.get_or_insert_with(|| reason.clone())),
            Event::RunFailed { problem, hint } => {
                self.error = Some(RunError { problem: problem.clone(), hint: hint.clone() });
            }
            Event::StopRequested => self.stop_requested = true,
            Event::RunEnded => self.ended = true,
            Event::Spent { role, usage, provider, answered, .. } if role.is_in_a_run() => {
                self.usage += *usage;
                // A turn that began before the outage says nothing about it.
                if *answered
                    && self.outages.get(provider).is_some_and(|outage| outage.until.is_some_and(|end| end <= at))
                {
                    self.outages.remove(provider);
                }
            }
            Event::Stumbled { provider, failure, .. } => self.stumble(provider, failure, at),
            Event::Forge(event) => self.hear_from_forge(event, at),
            Event::BackedOff { provider, until, .. } => {
                if let Some(outage) = self.outages.get_mut(provider) {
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

    fn hear_from_forge(&mut self, event: &ForgeEvent, at: Millis) {
        let failure = match event {
            ForgeEvent::Unavailable { failure } => Some(failure),
            _ => None,
        };
        // Polling records nothing while it goes well, so a failure long after the last wait begins a new outage.
        let quiet = if failure.is_some() { FORGE_RECOVERED_AFTER } else { 0 };
        if self.outages.get(FORGE).and_then(|outage| outage.until).is_some_and(|end| end.saturating_add(quiet) <= at) {
            self.outages.remove(FORGE);
        }
        if let Some(failure) = failure {
            self.forge_refuses |= failure.class == FailureClass::AuthFailure;
            self.stumble(FORGE, failure, at);
        }
    }

    /// The forge refused the login, or is down and no longer waited for.
    pub fn has_given_up_on_forge(&self) -> bool {
        self.forge_refuses || self.outages.get(FORGE).is_some_and(|outage| outage.until.is_none())
    }

    fn stumble(&mut self, provider: &str, failure: &Failure, at: Millis) {
        if failure.class == FailureClass::AuthFailure {
            self.auth_failure = Some(format!("{provider} needs a login: {}", failure.message));
        } else if failure.class.is_outage() {
            let fresh = Outage { failure: failure.clone(), since: at, last_at: at, waits: 0, until: None };
            let outage = self.outages.entry(provider.into()).or_insert(fresh);
            let asks_for =
                |failure: &Failure, at: Millis| at.saturating_add_unsigned(failure.retry_after_ms.unwrap_or(0));
            if outage.until.unwrap_or(asks_for(&outage.failure, outage.last_at)) <= asks_for(failure, at) {
                (outage.failure, outage.last_at, outage.until) = (failure.clone(), at, None);
            }
        }
    }
}
