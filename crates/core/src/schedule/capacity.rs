//! What is left of a run's agent slots, check slots and places in the queue.

use crate::events::{ForgeStep, Step};
use crate::failure::FailureClass;
use crate::ids::ItemKey;
use crate::item::Item;
use crate::pace::Pace;
use crate::rules::Rules;
use crate::run::Run;

/// Pull requests that may wait for CI without keeping another item from being begun.
const FREE_PULL_REQUESTS: usize = 8;
/// Outside a chain, each merge puts the others behind, so bringing them all up to date at once would waste CI. With
/// two, one whose CI hangs still holds nobody up.
const CATCHING_UP_AT_ONCE: usize = 2;
const OPENINGS_FOR_CRITICAL_PATH: usize = 1;
/// For each job but one. The last items begin early, so that their reviews fill the slots beside a long one.
const OPENINGS_FOR_LAST_ITEMS: usize = 2;

/// Most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// Any wait would make the whole run longer.
    Critical,
    /// It would, if the item turns out to be a long one.
    Pressing,
    Ordinary,
    /// It rests on work that may yet be sent back.
    Speculative,
}

pub(super) struct Capacity<'a> {
    rules: &'a Rules,
    pub agents: usize,
    /// Agent slots that items will want back when their checks end. They are not idle, so stacking leaves them.
    spoken_for: usize,
    /// Those of them that the critical path will want, which no other step takes.
    reserved: usize,
    pub checks: usize,
    /// Items that may still be begun. When checks or landing fall behind, beginning more only makes forks stale.
    openings: usize,
    /// Those of them that only a pressing item takes.
    late_openings: usize,
    pull_requests: usize,
    catching_up: usize,
    /// Pull requests that catch up are staged one on top of another.
    pub chains: bool,
    pub is_staging: bool,
    pub is_landing: bool,
    /// Outside a train, a staged commit waits for the checks or is being merged. What is staged meanwhile falls behind.
    is_about_to_move: bool,
    /// The item that must be staged before any other.
    queue_holder: Option<&'a ItemKey>,
}

impl<'a> Capacity<'a> {
    pub fn new(rules: &'a Rules, run: &Run, pace: &Pace, other_agents: usize) -> Self {
        let chains = rules.batch > 1 && !run.must_be_up_to_date;
        // A batch may wait for a slow suite without leaving the agents idle.
        let works_ahead = !rules.waits_for_checks && pace.has_slow_suite();
        let openings = rules.jobs.saturating_mul(2).saturating_add(if works_ahead { rules.batch } else { 0 });
        // That is room enough for the last items too. More would only lengthen the queue.
        let late_openings =
            if works_ahead { 0 } else { rules.jobs.saturating_sub(1).saturating_mul(OPENINGS_FOR_LAST_ITEMS) };
        Self {
            rules,
            agents: rules.jobs.saturating_sub(other_agents),
            spoken_for: 0,
            reserved: 0,
            checks: rules.check_jobs.saturating_sub(run.checks.running.len()),
            openings: openings.saturating_add(late_openings),
            late_openings,
            pull_requests: FREE_PULL_REQUESTS.max(openings),
            catching_up: if chains { rules.batch } else { CATCHING_UP_AT_ONCE },
            chains,
            is_staging: false,
            is_landing: false,
            is_about_to_move: false,
            queue_holder: None,
        }
    }

    /// Takes in an item that has begun and can go on.
    pub fn note_active(&mut self, item: &'a Item, may_land: bool) {
        let landing = &item.landing;
        let is_on_forge = self.rules.has_forge() && (landing.candidate.is_some() || landing.proposal.is_catching_up);
        if is_on_forge && self.pull_requests > 0 {
            self.pull_requests -= 1;
        } else {
            self.openings = self.openings.saturating_sub(1);
        }
        if landing.proposal.is_catching_up && landing.candidate.is_some() {
            self.catching_up = self.catching_up.saturating_sub(1);
        }
        // One on its last conflict goes first, or busier items could make it fail for no fault of its own.
        let resolved = item.count(FailureClass::MergeConflict);
        let conflicts = if item.has_conflicts() { resolved + 1 } else { resolved };
        if may_land && Some(conflicts) >= FailureClass::MergeConflict.retries() {
            self.hold_queue(item);
        }
    }

    pub fn hold_queue(&mut self, item: &'a Item) {
        self.queue_holder.get_or_insert(&item.key);
    }

    /// Takes in an item that wants nothing but the checks.
    pub fn note_checking(&mut self, item: &Item, is_critical: bool) {
        if item.is_staged() {
            self.is_about_to_move = true;
        } else {
            self.spoken_for += 1;
            if is_critical {
                self.reserved += 1;
            }
        }
    }

    pub fn occupy(&mut self, step: &Step) {
        match step {
            Step::LintFix => self.checks = self.checks.saturating_sub(1),
            Step::Stage => self.is_staging = true,
            Step::Land => self.is_landing = true,
            Step::Forge(ForgeStep::Merge) => self.is_about_to_move = true,
            Step::Checks | Step::Forge(_) => {}
            // A rebase holds a slot too, since an agent's turn follows it.
            _ => self.agents = self.agents.saturating_sub(1),
        }
    }

    pub fn has_room_for(&self, item: &Item, step: &Step, urgency: Urgency) -> bool {
        let is_opening = item.patch.head.is_none();
        let kept_openings = match urgency {
            Urgency::Critical => 0,
            Urgency::Pressing => OPENINGS_FOR_CRITICAL_PATH,
            Urgency::Ordinary | Urgency::Speculative => OPENINGS_FOR_CRITICAL_PATH.saturating_add(self.late_openings),
        };
        let is_its_turn = self.queue_holder.is_none_or(|key| *key == item.key);
        let must_wait_to_catch_up =
            item.landing.proposal.is_catching_up && self.catching_up == 0 && self.queue_holder.is_none();
        match step {
            Step::LintFix => self.checks > 0,
            Step::Stage => {
                is_its_turn && !(self.is_staging || self.is_landing || self.is_about_to_move || must_wait_to_catch_up)
            }
            Step::Land => !self.is_landing,
            Step::Forge(step) => is_its_turn || *step != ForgeStep::Merge,
            _ if is_opening && self.openings <= kept_openings => false,
            _ if urgency == Urgency::Critical => self.agents > 0,
            _ if is_opening && urgency == Urgency::Speculative => self.agents > self.spoken_for,
            _ => self.agents > self.reserved,
        }
    }

    pub fn admit(&mut self, item: &Item, step: &Step) {
        self.occupy(step);
        if item.patch.head.is_none() {
            self.openings -= 1;
        }
    }
}
