//! The one decision step: from the state of the journal, what to record and what to start.

mod budget;
mod capacity;
pub mod consultation;
mod critical_path;
pub mod fallback;
mod recovery;
mod retros;
pub mod stacking;

use std::cmp::Reverse;

use crate::checks::base;
use crate::events::{Event, FORGE, ForgeStep, Millis, Step};
use crate::gate;
use crate::gate::next::{Context, Next};
use crate::ids::ItemKey;
use crate::item::Item;
use crate::order::{Decision, Order};
use crate::plan::{Plan, Reach};
use crate::queue::pass::GatePass;
use crate::queue::train::Train;
use crate::queue::{chain, runs};
use crate::role::Role;
use crate::rules::{AgentName, Destination, Rules};
use crate::run::Run;
use crate::schedule::budget::Budget;
use crate::schedule::capacity::{Capacity, Urgency};
use crate::schedule::critical_path::CriticalPath;
use crate::state::State;

/// `run` is the engine's or a side run, and `plan` has the items that it works on.
pub fn decide(state: &State, run: &Run, plan: &Plan, rules: &Rules, now: Millis) -> Decision {
    let survey = plan.survey(state);
    let live = plan.nodes.iter().zip(&survey).filter(|(node, (_, reach))| node.selected && *reach == Reach::Live);
    let asked = || live.clone().map(|(_, (item, _))| format!("{}\n{}\n", item.task.title, item.task.body)).collect();
    if let Some(event) = recovery::review_run(run, rules).or_else(|| base::review(run, rules, asked)) {
        return Decision::recording(event);
    }
    let retros = retros::in_job_slots(state, rules);
    let is_catching_up = |item: &&Item| item.landing.proposal.is_catching_up && !item.waits_for_a_person();
    let mut scheduler = Scheduler {
        state,
        run,
        rules,
        now,
        capacity: Capacity::new(rules, run, &state.pace, retros),
        budget: Budget::new(run, rules),
        decision: Decision::default(),
        requests: Vec::new(),
        in_train: Vec::new(),
        catching_up: live.map(|(_, (item, _))| *item).filter(is_catching_up).collect(),
        idle_items: 0,
        early_reviews: state.pace.early_reviews(),
        awaits_base: rules.watches,
        lacks_a_slot: false,
        reviewing: Vec::new(),
    };
    scheduler.budget.extra_turns = retros::wanted_beside(state, &survey, rules);
    scheduler.gather(plan, &survey);
    if let Err(event) = scheduler.serve() {
        return Decision::recording(*event);
    }
    let Scheduler { mut decision, mut budget, capacity, lacks_a_slot, .. } = scheduler;
    if !decision.record.is_empty() {
        return decision;
    }
    if lacks_a_slot && retros > 0 {
        retros::make_way(&mut decision, state);
    } else if rules.agent(&Step::Retro).is_some_and(|agent| run.waits_until(&agent.provider, now).is_none()) {
        let free = if lacks_a_slot { 0 } else { capacity.agents };
        retros::add(&mut decision, state, plan, &survey, rules, free, &mut budget);
    }
    decision
}

/// A step that could start if there is room for it.
struct Request<'a> {
    item: &'a Item,
    step: Step,
    urgency: Urgency,
    rank: usize,
    /// Its prerequisites that have not landed.
    below: Vec<ItemKey>,
}

struct Scheduler<'a> {
    state: &'a State,
    run: &'a Run,
    rules: &'a Rules,
    now: Millis,
    capacity: Capacity<'a>,
    budget: Budget<'a>,
    decision: Decision,
    requests: Vec<Request<'a>>,
    in_train: Vec<&'a Item>,
    /// Those whose pull requests have passed CI and fallen behind.
    catching_up: Vec<&'a Item>,
    /// Items that will want an agent, and have none now.
    idle_items: usize,
    /// Items whose review may yet begin beside their checks.
    early_reviews: usize,
    awaits_base: bool,
    /// An item's step had to wait for an agent's slot.
    lacks_a_slot: bool,
    /// The reviews that this decision starts, each by its item and its agent.
    reviewing: Vec<(&'a ItemKey, &'a AgentName)>,
}

impl<'a> Scheduler<'a> {
    /// Asks the pipeline what each item needs.
    fn gather(&mut self, plan: &Plan, survey: &[(&'a Item, Reach)]) {
        let speculates = !self.rules.waits_for_checks && self.state.pace.favours_speculation();
        let critical_path = CriticalPath::new(plan, survey, self.rules, &self.state.pace, speculates);
        for (position, (node, (item, reach))) in plan.nodes.iter().zip(survey).enumerate() {
            let running = &item.progress.running;
            running.iter().for_each(|step| self.capacity.occupy(step));
            let unwanted = running.iter().filter(|step| is_unwanted(item, step));
            self.decision.cancel.extend(unwanted.map(|step| Order::Step(item.key.clone(), step.clone())));
            if !node.selected || *reach != Reach::Live {
                continue;
            }
            let prerequisites = stacking::prerequisites(position, plan, survey, self.state, self.rules, speculates);
            // A review is lost too if what the item stands on fails.
            let speculates = speculates && (prerequisites.are_green || !self.state.pace.has_seen_failures());

            let context = Context {
                rules: self.rules,
                checks: &self.run.checks,
                prerequisites: &prerequisites,
                speculates,
                catching_up: &self.catching_up,
            };
            let next = gate::next(item, &context);
            let below: Vec<_> = prerequisites.layers.iter().flatten().map(|layer| layer.item.clone()).collect();
            let urgency = self.urgency(item, &below, &critical_path, node.rank);
            if item.patch.head.is_some() && next != Next::Wait || !running.is_empty() {
                self.capacity.note_active(item, prerequisites.have_landed());
            }
            if item.is_reviewed_early() {
                self.early_reviews = self.early_reviews.saturating_sub(1);
            }
            let has_agent = running.iter().any(|step| step.role().is_some());
            if !has_agent && !item.is_approved() && !item.waits_for_a_person() {
                self.idle_items += 1;
            }
            match next {
                // The result of the checks is no step's to report, so it is taken in at any time.
                Next::Record(events) if running.is_empty() || matches!(events[..], [Event::Checked { .. }]) => {
                    self.decision.record.extend(events.into_iter().map(|event| (Some(item.key.clone()), event)));
                }
                Next::Run(steps) if steps == [Step::Land] && self.rules.destination == Destination::Base => {
                    self.in_train.push(item);
                }
                Next::Run(steps) => self.request(item, steps, urgency, node.rank, &below),
                _ => {}
            }
        }
        // The sort is stable, and the plan's order has already settled priority and id.
        self.requests
            .sort_by_key(|request| (request.urgency, Reverse(request.rank), request.item.patch.head.is_none()));
    }

    fn urgency(&self, item: &Item, below: &[ItemKey], critical_path: &CriticalPath, rank: usize) -> Urgency {
        let is_unapproved = |key| self.state.item(key).is_some_and(|below| !below.is_approved());
        if critical_path.runs_through(item, rank) {
            Urgency::Critical
        } else if critical_path.may_run_through(item, rank) {
            Urgency::Pressing
        } else if item.dev.summaries.is_empty() && below.iter().any(is_unapproved) {
            Urgency::Speculative
        } else {
            Urgency::Ordinary
        }
    }

    fn request(&mut self, item: &'a Item, steps: Vec<Step>, urgency: Urgency, rank: usize, below: &[ItemKey]) {
        let running = &item.progress.running;
        let is_early = |step: &Step| matches!(step, Step::Review { .. }) && steps.contains(&Step::Checks);
        if !item.is_reviewed_early() && steps.iter().all(|step| *step == Step::Checks || is_early(step)) {
            self.capacity.note_checking(item, urgency == Urgency::Critical);
        }
        if steps == [Step::Stage] && item.landing.goes_first && below.is_empty() {
            self.capacity.hold_queue(item);
        }
        if running.iter().all(|step| steps.contains(step)) {
            for step in steps.iter().filter(|step| !running.contains(step)) {
                let urgency =
                    if is_early(step) && urgency != Urgency::Critical { Urgency::Speculative } else { urgency };
                self.requests.push(Request { item, step: step.clone(), urgency, rank, below: below.to_vec() });
            }
        }
    }

    /// Starts what there is room for. The error is what the run has to record first.
    fn serve(&mut self) -> Result<(), Box<Event>> {
        let log = &self.run.checks;
        let train = Train::new(&self.in_train, log);
        // While the base is being moved, the train does not start where the journal has the base.
        if !self.capacity.is_landing {
            self.decision.record.extend(train.unstage_stale());
        }
        if !self.decision.record.is_empty() || self.run.error.is_some() {
            return Ok(());
        }
        if let Some(pass) = train.pass().filter(|_| !self.capacity.is_landing) {
            self.capacity.is_landing = true;
            self.decision.begin(Order::Land(pass), None);
        }
        let (checks, steps): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.requests).into_iter().partition(|request| request.step == Step::Checks);
        for (position, request) in steps.iter().enumerate() {
            let is_its_turn = |later: &&Request| later.item.key == request.item.key && later.step.role().is_some();
            let items_turns = steps[position..].iter().take_while(is_its_turn).count();
            self.start(request, &train, items_turns)?;
        }
        self.start_checks(&checks.iter().map(|request| request.item).collect::<Vec<_>>(), &train);
        Ok(())
    }

    fn start(&mut self, request: &Request<'a>, train: &Train, items_turns: usize) -> Result<(), Box<Event>> {
        let Request { item, step, urgency, .. } = request;
        let spends = step.role().is_some() || item.patch.head.is_none();
        let is_early = step.role() == Some(Role::Review) && item.awaits_checks() && !item.is_reviewed_early();
        if is_early && self.early_reviews == 0 || spends && !self.may_spend()? || !self.is_available(item, step) {
            return Ok(());
        }
        let mut players = None;
        if let Some(usual) = fallback::player(item, step, self.rules) {
            let Some(chosen) = self.free_agent(item, step, usual) else { return Ok(()) };
            players = Some((usual, chosen));
        }
        if !self.capacity.has_room_for(item, step, *urgency) {
            self.lacks_a_slot |= spends && self.capacity.agents == 0 && *urgency != Urgency::Speculative;
            return Ok(());
        }
        let Some(order) = self.order(request, train) else { return Ok(()) };
        let mut budget_usd = None;
        if step.role().is_some() {
            let turns = self.idle_items.max(items_turns);
            let Some(usd) = self.budget.offer(item, turns, items_turns) else { return Ok(()) };
            self.budget.reserve(item, usd);
            self.idle_items = self.idle_items.saturating_sub(1);
            budget_usd = Some(usd);
        }
        if is_early {
            self.early_reviews -= 1;
        }
        self.capacity.admit(item, step);
        if let Some((usual, chosen)) = players {
            self.decision
                .intent
                .extend(fallback::announce(step, usual, chosen).map(|event| (Some(item.key.clone()), event)));
            self.reviewing.extend((step.role() == Some(Role::Review)).then_some((&item.key, chosen)));
        }
        self.decision.begin(order, budget_usd);
        Ok(())
    }

    fn may_spend(&mut self) -> Result<bool, Box<Event>> {
        if self.run.is_halted() {
            return Ok(false);
        }
        self.awaits_base = true;
        self.budget.pause().map_or(Ok(base::is_cleared(&self.run.checks, self.rules)), |pause| Err(pause.into()))
    }

    /// Who can take the step now. One agent has one of an item's reviews at a time, since turns are named by agent.
    fn free_agent(&mut self, item: &Item, step: &Step, usual: &'a AgentName) -> Option<&'a AgentName> {
        let chosen = fallback::choose(usual, self.run, self.rules, self.now);
        let chosen = chosen.inspect_err(|until| self.decision.wake_by(*until)).ok()?;
        let under_way = item.progress.running.iter().filter(|other| other.role() == Some(Role::Review));
        let is_busy =
            under_way.filter_map(|other| fallback::player(item, other, self.rules)).any(|agent| agent == chosen)
                || self.reviewing.contains(&(&item.key, chosen));
        (step.role() != Some(Role::Review) || !is_busy).then_some(chosen)
    }

    /// Whether the forge can be had now, if the step needs it.
    fn is_available(&mut self, item: &Item, step: &Step) -> bool {
        // An item begins from the base as it is fetched then.
        let needs_forge =
            self.rules.has_forge() && (item.patch.head.is_none() || matches!(step, Step::Stage | Step::Forge(_)));
        if needs_forge && self.run.has_given_up_on_forge() {
            return false;
        }
        let is_waiting = |_: &Millis| needs_forge && step.role().is_none();
        let Some(until) = self.run.waits_until(FORGE, self.now).filter(is_waiting) else { return true };
        self.decision.wake_by(until);
        false
    }

    fn order(&self, Request { item, step, below, .. }: &Request, train: &Train) -> Option<Order> {
        match step {
            Step::Stage if self.rules.has_forge() => {
                let parent = chain::parent_for(item, &self.catching_up, &self.run.checks);
                Some(Order::Stage { item: item.key.clone(), parent: parent.filter(|_| self.capacity.chains) })
            }
            Step::Stage => {
                let has_room = train.len() < if item.landing.goes_first { 1 } else { self.rules.batch };
                let may_join = has_room && !train.has_failed() && below.iter().all(|key| train.holds(key));
                may_join.then(|| Order::Stage { item: item.key.clone(), parent: train.tip().cloned() })
            }
            Step::Land => GatePass::new(&[item], &self.run.checks).map(Order::Land),
            _ => Some(Order::Step(item.key.clone(), step.clone())),
        }
    }

    fn start_checks(&mut self, waiting: &[&Item], train: &Train) {
        let log = &self.run.checks;
        let has_ended = |key| self.state.item(key).is_some_and(|item| item.outcome.is_some());
        let unwanted = log.running.iter().filter(|order| !order.items.is_empty() && order.items.iter().all(has_ended));
        self.decision.cancel.extend(unwanted.cloned().map(Order::Check));
        if base::has_turned_red(log) {
            return;
        }
        let is_checking = log.running.iter().any(|order| order.items.iter().any(|key| train.holds(key)));
        let train = Some(train).filter(|_| !is_checking && !self.capacity.is_landing);
        let is_joining = self.capacity.is_staging && self.rules.destination == Destination::Base;
        let mut orders = base::orders(log, self.rules, self.awaits_base);
        orders.extend(runs::wanted(waiting, train, is_joining, self.state, log, self.rules));
        let mut running: Vec<_> = log.running.iter().collect();
        for order in &orders {
            let is_running = running.iter().any(|other| other.commit == order.commit && other.patches == order.patches);
            // A run that no item is waiting on has no item to park if it cannot be made, so a pause has to stop it.
            if self.capacity.checks > 0 && !is_running && !(order.items.is_empty() && self.run.is_halted()) {
                self.capacity.checks -= 1;
                self.decision.begin(Order::Check(order.clone()), None);
                running.push(order);
            }
        }
    }
}

fn is_unwanted(item: &Item, step: &Step) -> bool {
    match step {
        Step::Checks | Step::Stage | Step::Land | Step::Forge(ForgeStep::Settle) => false,
        _ if item.outcome.is_some() || item.task.skip_reason().is_some() && *step != Step::Forge(ForgeStep::Merge) => {
            true
        }
        Step::Forge(_) => item.landing.candidate.is_none() || item.is_due_for_dev(),
        Step::Review { .. } => !item.is_own() && item.check_failure().is_some(),
        Step::Dev { corrections, .. } => *corrections < item.dev.corrections.len(),
        _ => false,
    }
}
