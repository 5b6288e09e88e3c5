//! Who ran when: the journal's steps as stretches of time, run by run.

use std::collections::HashMap;

use shipwheel_core::events::{Event, Millis, Record, Step};
use shipwheel_core::ids::ItemKey;

/// The runs in which any step started, oldest first.
#[derive(Default)]
pub struct Runs {
    pub all: Vec<Run>,
    /// Each item's place in the tracks of the last run.
    places: HashMap<ItemKey, usize>,
    /// The last run is the one that the engine began last.
    pub last_is_current: bool,
}

pub struct Run {
    pub began: Millis,
    /// When the engine was last heard from, which is where the steps of a killed run end.
    pub last_heard: Millis,
    /// Otherwise it is still going, or was killed.
    pub has_ended: bool,
    pub tracks: Vec<Track>,
}

pub struct Track {
    pub item: ItemKey,
    pub spans: Vec<Span>,
}

pub struct Span {
    pub step: Step,
    pub agent: Option<String>,
    pub cost_usd: f64,
    pub start: Millis,
    pub end: Option<Millis>,
    /// It ended with no answer or result.
    pub was_stopped: bool,
    /// It set out to land, and got no further than a rebase.
    pub met_conflicts: bool,
    /// Steps of one item that overlap have different lanes.
    pub lane: usize,
}

impl Span {
    pub fn name(&self) -> &'static str {
        if self.met_conflicts { "rebase" } else { self.step.name() }
    }
}

impl Runs {
    pub fn take(&mut self, Record { at, item, event, .. }: &Record) {
        match (event, item) {
            (Event::RunStarted, _) => self.last_is_current = false,
            (Event::Started { step, .. }, Some(item)) => self.start(item, step, *at),
            (Event::Finished { step } | Event::Aborted { step, .. }, Some(item)) => {
                if let Some(span) = self.open(item).find(|span| span.step == *step) {
                    span.end = Some(span.start.max(*at));
                    span.was_stopped |= matches!(event, Event::Aborted { .. });
                }
            }
            (Event::Rebased { conflicts, .. }, Some(item)) if !conflicts.is_empty() => {
                self.open(item).for_each(|span| span.met_conflicts = span.step == Step::Stage);
            }
            (Event::CheckEnded { order, report: None }, _) => {
                for item in &order.items {
                    self.open(item).filter(|span| span.step == Step::Checks).for_each(|span| span.was_stopped = true);
                }
            }
            (Event::Spent { role, agent, usage, answered, .. }, Some(item)) => {
                let is_theirs = |span: &&mut Span| {
                    span.step.role() == Some(*role) && span.agent.as_ref().is_none_or(|known| known == agent)
                };
                if let Some(span) = self.open(item).find(is_theirs) {
                    span.agent = Some(agent.clone());
                    span.cost_usd += usage.cost_usd;
                    span.was_stopped = !answered;
                }
            }
            _ => {}
        }
        if self.last_is_current
            && matches!(event, Event::Started { .. } | Event::Finished { .. } | Event::Aborted { .. } | Event::RunEnded)
            && let Some(run) = self.all.last_mut()
        {
            run.last_heard = run.last_heard.max(*at);
            run.has_ended |= *event == Event::RunEnded;
        }
    }

    fn start(&mut self, item: &ItemKey, step: &Step, at: Millis) {
        if !std::mem::replace(&mut self.last_is_current, true) {
            self.all.push(Run { began: at, last_heard: at, has_ended: false, tracks: Vec::new() });
            self.places.clear();
        }
        let taken: Vec<usize> = self.open(item).map(|span| span.lane).collect();
        let lane = (0..taken.len()).find(|lane| !taken.contains(lane)).unwrap_or(taken.len());
        let agent = if let Step::Review { reviewer } = step { Some(reviewer.clone()) } else { None };
        let Some(run) = self.all.last_mut() else { return };
        let place = *self.places.entry(item.clone()).or_insert_with(|| {
            run.tracks.push(Track { item: item.clone(), spans: Vec::new() });
            run.tracks.len() - 1
        });
        run.tracks[place].spans.push(Span {
            step: step.clone(),
            agent,
            cost_usd: 0.0,
            start: at,
            end: None,
            was_stopped: false,
            met_conflicts: false,
            lane,
        });
    }

    fn open(&mut self, item: &ItemKey) -> impl Iterator<Item = &mut Span> + use<'_> {
        let place = self.places.get(item).filter(|_| self.last_is_current);
        let track = self.all.last_mut().zip(place).map(|(run, place)| &mut run.tracks[*place]);
        track.into_iter().flat_map(|track| &mut track.spans).filter(|span| span.end.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(events: Vec<Event>) -> Vec<Run> {
        let mut runs = Runs::default();
        for (event, at) in events.into_iter().zip(0..) {
            runs.take(&Record { seq: at, at, item: Some(ItemKey::stored("local:1:0")), run: None, event });
        }
        runs.all
    }

    #[test]
    fn steps_that_overlap_get_lanes_of_their_own() {
        let runs = runs(vec![
            Event::Started { step: Step::Checks, budget_usd: None },
            Event::Started { step: Step::Predict, budget_usd: None },
            Event::Finished { step: Step::Checks },
            Event::Started { step: Step::LintFix, budget_usd: None },
            Event::Finished { step: Step::Predict },
        ]);
        let spans: Vec<_> = runs[0].tracks[0].spans.iter().map(|span| (span.start, span.end, span.lane)).collect();
        assert_eq!(spans, [(0, Some(2), 0), (1, Some(4), 1), (3, None, 0)]);
    }

    #[test]
    fn a_killed_run_ends_where_it_was_last_heard_and_an_idle_one_is_left_out() {
        let runs = runs(vec![
            Event::Started { step: Step::Qa, budget_usd: None },
            Event::Retried,
            Event::RunStarted,
            Event::RunEnded,
            Event::RunStarted,
            Event::Started { step: Step::Qa, budget_usd: None },
            Event::Finished { step: Step::Qa },
        ]);
        let ends: Vec<_> = runs.iter().map(|run| (run.last_heard, run.tracks[0].spans[0].end)).collect();
        assert_eq!(ends, [(0, None), (6, Some(6))]);
    }
}
