//! The one decision step: from the state of the journal, what to record and what to start.

use std::cmp::Reverse;

use crate::critical_path::CriticalPath;
use crate::event::{Entry, Millis, Step};
use crate::evolve::schedule::{Slots, add_retros};
use crate::failure::FailureClass;
use crate::ids::ItemKey;
use crate::item::Item;
use crate::pipeline::{self, Next};
use crate::plan::{Plan, Reach};
use crate::proposal::{self, FORGE, ForgeStep};
use crate::rules::Rules;
use crate::state::State;
use crate::{recovery, stacking};

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// Journal these and decide again. Nothing starts while there is something to record.
    pub record: Vec<Entry>,
    pub start: Vec<(ItemKey, Step)>,
    /// Running steps that are no longer wanted.
    pub cancel: Vec<(ItemKey, Step)>,
    /// When a wait ends. With this unset and nothing running, the run is over.
    pub wake_at: Option<Millis>,
}

/// A step that could start if there is room for it.
struct Wish<'a> {
    item: &'a Item,
    step: Step,
    urgency: Urgency,
    rank: usize,
}

/// Most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Any wait would make the whole run longer.
    Critical,
    /// It would, if the item turns out to be a long one.
    Pressing,
    Ordinary,
    /// It would begin an item on top of prerequisites that may yet be sent back.
    Speculative,
}

pub fn decide(state: &State, plan: &Plan, rules: &Rules, now: Millis) -> Decision {
    let mut decision = Decision::default();
    decision.record.extend(recovery::review_run(&state.run, rules).map(|event| (None, event)));
    let survey = plan.survey(state);
    let (mut room, critical_path) = (Room::new(rules), CriticalPath::new(plan, &survey, rules));
    room.agents = room.agents.saturating_sub(state.retros_running());
    let mut wishes = Vec::new();
    for (position, (node, (item, reach))) in plan.nodes.iter().zip(&survey).enumerate() {
        item.running.iter().for_each(|step| room.occupy(step));
        let unwanted = item.running.iter().filter(|step| is_unwanted(item, step));
        decision.cancel.extend(unwanted.map(|step| (item.key.clone(), step.clone())));
        if !node.selected || *reach != Reach::Live {
            continue;
        }
        let footing = stacking::footing(position, plan, &survey, state, rules);
        let next = pipeline::next(item, rules, &footing);
        if item.head.is_some() && next != Next::Wait || !item.running.is_empty() {
            room.note_active(item, footing.is_landed());
        }
        let is_critical = critical_path.runs_through(item, node.rank);
        if next == Next::Run(vec![Step::Checks]) {
            room.spoken_for += 1;
            room.reserved += usize::from(is_critical);
        }
        match next {
            Next::Record(event) if item.running.is_empty() => decision.record.push((Some(item.key.clone()), *event)),
            Next::Run(steps) if item.running.iter().all(|step| steps.contains(step)) => {
                let mut below = footing.layers.iter().flatten().filter_map(|layer| state.item(&layer.item));
                let speculative = item.dev.summaries.is_empty() && below.any(|below| !below.is_approved());
                let urgency = match (is_critical, speculative) {
                    (true, _) => Urgency::Critical,
                    (false, false) if critical_path.may_run_through(item, node.rank) => Urgency::Pressing,
                    (false, false) => Urgency::Ordinary,
                    (false, true) => Urgency::Speculative,
                };
                let fresh = steps.into_iter().filter(|step| !item.running.contains(step));
                wishes.extend(fresh.map(|step| Wish { item, step, urgency, rank: node.rank }));
            }
            _ => {}
        }
    }
    if !decision.record.is_empty() {
        return decision;
    }

    // The sort is stable, and the plan's order has already settled priority and id.
    wishes.sort_by_key(|wish| (wish.urgency, Reverse(wish.rank), wish.item.head.is_none()));
    let mut wanted = false;
    for Wish { item, step, urgency, .. } in wishes {
        let is_opening = item.head.is_none();
        if step.role().is_some() || is_opening {
            if state.run.pause.is_some() {
                continue;
            }
            if let Some(pause) = recovery::out_of_money(&state.run, rules) {
                return Decision { record: vec![(None, pause)], ..Decision::default() };
            }
        }
        let needs_forge = proposal::needs_forge(item, &step, rules);
        if needs_forge && state.run.has_given_up_on_forge() {
            continue;
        }
        let provider = rules.player(&step).map(|player| player.provider.as_str()).or(needs_forge.then_some(FORGE));
        let outage = provider.and_then(|provider| state.run.outages.get(provider));
        if let Some(until) = outage.and_then(|outage| outage.until).filter(|until| *until > now) {
            decision.wake_at = Some(decision.wake_at.map_or(until, |sooner| sooner.min(until)));
        } else if room.admit(item, &step, urgency) {
            decision.start.push((item.key.clone(), step));
        } else {
            wanted |= room.agents == 0 && urgency != Urgency::Speculative && (step.role().is_some() || is_opening);
        }
    }
    add_retros(&mut decision, (state, plan, &survey), rules, Slots { free: room.agents, wanted }, now);
    decision
}

fn is_unwanted(item: &Item, step: &Step) -> bool {
    match step {
        Step::Land | Step::Forge(ForgeStep::Settle) => false,
        _ if item.outcome.is_some() => true,
        Step::Forge(_) => item.candidate.is_none() || proposal::is_due_for_dev(item),
        Step::Dev { corrections, .. } => *corrections < item.dev.corrections.len(),
        _ => false,
    }
}

/// Pull requests that may wait for CI without keeping another item from being begun.
const FREE_PULL_REQUESTS: usize = 8;
/// Each merge puts every other pull request behind, so bringing them all up to date at once would waste CI. With two,
/// one whose CI hangs still holds nobody up.
const CATCHING_UP_AT_ONCE: usize = 2;

/// What is left of the run's capacity.
struct Room<'a> {
    agents: usize,
    /// Agent slots that items will want back when their checks end. They are not idle, so stacking leaves them.
    spoken_for: usize,
    /// Those of them that the critical path will want, which no other step takes.
    reserved: usize,
    checks: usize,
    /// Items that may still be begun. When checks or landing fall behind, beginning more only makes forks stale. The
    /// last is for the critical path.
    openings: usize,
    has_forge: bool,
    pull_requests: usize,
    catching_up: usize,
    queue_is_busy: bool,
    /// The item that must land before any other.
    queue_holder: Option<&'a ItemKey>,
}

impl<'a> Room<'a> {
    fn new(rules: &Rules) -> Self {
        let openings = rules.jobs.saturating_mul(2);
        Self {
            agents: rules.jobs,
            spoken_for: 0,
            reserved: 0,
            checks: rules.check_jobs,
            openings,
            has_forge: rules.has_forge,
            pull_requests: FREE_PULL_REQUESTS.max(openings),
            catching_up: CATCHING_UP_AT_ONCE,
            queue_is_busy: false,
            queue_holder: None,
        }
    }

    fn note_active(&mut self, item: &'a Item, may_land: bool) {
        let is_on_forge = self.has_forge && (item.candidate.is_some() || item.proposal.is_catching_up);
        if is_on_forge && self.pull_requests > 0 {
            self.pull_requests -= 1;
        } else {
            self.openings = self.openings.saturating_sub(1);
        }
        if item.proposal.is_catching_up && item.candidate.is_some() {
            self.catching_up = self.catching_up.saturating_sub(1);
        }
        // One on its last conflict goes first, or busier items could make it fail for no fault of its own.
        let conflicts = item.count(FailureClass::MergeConflict) + u32::from(item.has_conflicts());
        let is_on_last_conflict = may_land && Some(conflicts) >= FailureClass::MergeConflict.retries();
        if item.candidate.is_some() && may_land && !self.has_forge || is_on_last_conflict && self.queue_holder.is_none()
        {
            self.queue_holder = Some(&item.key);
        }
    }

    fn occupy(&mut self, step: &Step) {
        match step {
            Step::Checks | Step::LintFix => self.checks = self.checks.saturating_sub(1),
            // What is staged during a merge is behind before it is pushed.
            Step::Stage | Step::Land | Step::Forge(ForgeStep::Merge) => self.queue_is_busy = true,
            Step::Forge(_) => {}
            // A rebase keeps the slot warm for the agent that follows it.
            _ => self.agents = self.agents.saturating_sub(1),
        }
    }

    fn admit(&mut self, item: &Item, step: &Step, urgency: Urgency) -> bool {
        let is_opening = item.head.is_none();
        let is_its_turn = self.queue_holder.is_none_or(|key| *key == item.key);
        let fits = match step {
            Step::Checks | Step::LintFix => self.checks > 0,
            Step::Stage if item.proposal.is_catching_up && self.catching_up == 0 && self.queue_holder.is_none() => {
                false
            }
            Step::Stage | Step::Land => !self.queue_is_busy && is_its_turn,
            Step::Forge(step) => is_its_turn || *step != ForgeStep::Merge,
            _ if is_opening && self.openings <= usize::from(urgency != Urgency::Critical) => false,
            _ if urgency == Urgency::Critical => self.agents > 0,
            _ if is_opening && urgency == Urgency::Speculative => self.agents > self.spoken_for,
            _ => self.agents > self.reserved,
        };
        if fits {
            self.occupy(step);
            self.openings -= usize::from(is_opening);
        }
        fits
    }
}
