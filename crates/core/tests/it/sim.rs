//! An engine in memory: the real state and `decide`, with scripted step results and a virtual clock.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_core::conclude::{self, Fault};
use shipwheel_core::events::retro::{Facts, Retro};
use shipwheel_core::events::{CheckOrder, Entry, Event, Evolved, Head, Millis, OwnCommand, Record, Step, Submission};
use shipwheel_core::ids::{ItemId, ItemKey, Oid, RunId};
use shipwheel_core::intervention::{self, Intervention, Refusal};
use shipwheel_core::item::Item;
use shipwheel_core::job::JobOutcome;
use shipwheel_core::order::Order;
use shipwheel_core::plan::Plan;
use shipwheel_core::role::Role;
use shipwheel_core::rules::{AgentName, RedBase, Rules};
use shipwheel_core::schedule::decide;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row, Status};
use shipwheel_core::task::Task;

use crate::replies::{self, Reply};
use crate::world::{Suite, World};

/// Far more than any bounded run of the sizes tested here writes for one item.
const RECORDS_PER_ITEM: usize = 20_000;

pub type Actor = Box<dyn FnMut(&Item, &Step, Millis) -> Reply>;
pub type Placement = Box<dyn FnMut(&CheckOrder) -> (Option<String>, bool)>;
pub type Stopwatch = Box<dyn FnMut(&Item, &Step) -> Millis>;

pub struct Sim {
    pub rules: Rules,
    pub state: State,
    pub journal: Vec<Record>,
    pub now: Millis,
    /// Plays every step for which nothing is scripted.
    pub actor: Actor,
    pub duration: Stopwatch,
    pub turn_usd: f64,
    pub world: World,
    /// Says whether a run of the checks fails for no reason.
    pub flakes: Box<dyn FnMut() -> bool>,
    pub has_caches: bool,
    /// The worker that a run of the checks goes to, and whether that machine is broken.
    pub placement: Placement,
    /// Without one, the checks report no tests.
    pub suite: Option<Suite>,
    /// The run that is being driven.
    pub run_id: Option<RunId>,
    /// How many there have been, and how long they really took.
    pub decisions: (u32, Duration),
    /// When each step of each item began. Of its checks, only the first on each head before it is staged.
    steps: Vec<(ItemKey, Millis, Step, Oid)>,
    plan: Plan,
    scripts: HashMap<(String, &'static str), VecDeque<Reply>>,
    jobs: Vec<Job>,
}

struct Job {
    order: Order,
    /// As it was when the step began.
    item: Arc<Item>,
    reply: Reply,
    began_at: Millis,
    ends_at: Millis,
}

pub fn task(id: &str, depends_on: &[&str]) -> Task {
    let depends_on = depends_on.iter().map(|id| ItemId::new(id)).collect();
    Task { source: "local".into(), id: ItemId::new(id), title: format!("Task {id}"), depends_on, ..Task::default() }
}

pub fn agents(names: &[&str]) -> Vec<AgentName> {
    names.iter().map(|name| AgentName { name: (*name).into(), provider: (*name).into() }).collect()
}

fn default_rules() -> Rules {
    Rules {
        jobs: 4,
        check_jobs: 1,
        batch: 8,
        base: "main".into(),
        ci_grace: Duration::from_secs(60),
        stack: true,
        max_rounds: 5,
        item_usd: 25.0,
        run_usd: 100.0,
        rate_limit_wait: Duration::from_secs(60),
        max_wait: Duration::from_secs(6 * 3600),
        agents: Role::ALL.into_iter().filter(|role| *role != Role::Retro).map(|role| (role, agents(&["a"]))).collect(),
        ..Rules::default()
    }
}

impl Sim {
    pub fn new(tasks: impl IntoIterator<Item = Task>) -> Self {
        let mut sim = Self {
            rules: default_rules(),
            state: State::default(),
            journal: Vec::new(),
            now: 0,
            actor: Box::new(|item, step, _| replies::honest(item, step)),
            duration: Box::new(|_, step| if step.role().is_some() { 1000 } else { 0 }),
            turn_usd: 0.0,
            world: World::new(),
            flakes: Box::new(|| false),
            has_caches: false,
            placement: Box::new(|_| (None, false)),
            suite: None,
            run_id: None,
            decisions: Default::default(),
            steps: Vec::new(),
            plan: Plan::default(),
            scripts: HashMap::new(),
            jobs: Vec::new(),
        };
        sim.restart();
        sim.read(tasks);
        sim
    }

    /// A backlog of the one item `1`.
    pub fn single() -> Self {
        Self::new([task("1", &[])])
    }

    /// Takes in new or edited tasks.
    pub fn read(&mut self, tasks: impl IntoIterator<Item = Task>) {
        for task in tasks {
            self.record(Some(task.key()), Event::Planned { task: Arc::new(task) });
        }
        self.select(|_| true);
    }

    pub fn select(&mut self, is_selected: impl Fn(&str) -> bool) {
        let items: Vec<_> = self.state.items().map(|item| (&**item, is_selected(item.task.id.as_str()))).collect();
        self.plan = Plan::new(&items);
    }

    /// The next replies of an item's steps of this name.
    pub fn script(&mut self, id: &str, step: &'static str, replies: impl IntoIterator<Item = Reply>) -> &mut Self {
        self.scripts.entry((id.into(), step)).or_default().extend(replies);
        self
    }

    /// A new run. Whatever was under way dies with the old one.
    pub fn restart(&mut self) -> &mut Self {
        self.begin(Event::RunStarted);
        self.record(None, Event::BaseSeen { tip: self.world.base() });
        self
    }

    pub fn begin(&mut self, start: Event) {
        self.jobs.clear();
        self.run_id = Some(RunId(self.state.seq + 1));
        self.record(None, start);
    }

    /// A person hands in their own item `id` for one command, after editing it or not.
    pub fn submit(&mut self, id: &str, command: OwnCommand, edits: bool) -> &mut Self {
        let item = self.item(id).clone();
        let base = self.world.base();
        let fresh = Head { commit: base.id.clone(), tree: base.tree, fork: base.id, ..Head::default() };
        let old = item.own.submission.clone().map_or(fresh, |given| given.head);
        let head = if edits { self.world.edit(&item.key, &old, Some(replies::small())) } else { old };
        let submission = Submission {
            command,
            is_reviewed: item.own.reviewed.as_ref().is_some_and(|(seen, _)| seen.tree == head.tree),
            tip: head.commit.clone(),
            head,
            base: "main".into(),
            is_base_chosen: false,
            issue: None,
            account: String::new(),
            trailers: Vec::new(),
            seen: None,
        };
        self.record(Some(item.key), Event::Submitted { submission: submission.into() });
        self.rules.red_base = RedBase::Ignore;
        if command == OwnCommand::Land {
            _ = self.restart()
        } else {
            self.begin(Event::SideRunStarted)
        }
        self
    }

    pub fn pull(&mut self, id: &str, intervention: Intervention) -> Result<&mut Self, Refusal> {
        let event = intervention::apply(self.item(id), intervention)?;
        self.record(Some(self.item(id).key.clone()), event);
        Ok(self)
    }

    pub fn run(&mut self) -> &mut Self {
        while self.tick() {}
        self
    }

    /// Runs until a step of this name is under way for the item.
    pub fn run_into(&mut self, id: &str, step: &str) -> &mut Self {
        while !self.item(id).progress.running.iter().any(|running| running.name() == step) {
            assert!(self.tick(), "{id} never came to {step}");
        }
        self
    }

    /// Does one thing, and says whether there was one to do.
    pub fn tick(&mut self) -> bool {
        assert!(self.journal.len() < RECORDS_PER_ITEM * self.plan.nodes.len().max(1), "the run does not end");
        let before = self.journal.len();
        let started = Instant::now();
        let decision = decide(&self.state, self.state.run_of(self.run_id), &self.plan, &self.rules, self.now);
        self.decisions = (self.decisions.0 + 1, self.decisions.1 + started.elapsed());
        if !decision.record.is_empty() {
            self.append(decision.record);
            return true;
        }
        self.append(decision.intent);
        let (checks, others): (Vec<_>, Vec<_>) = decision.start.into_iter().partition(|it| it.step() == Step::Checks);
        checks.into_iter().chain(others).for_each(|order| self.start(order));
        decision.cancel.iter().for_each(|order| self.cancel(order));
        if self.journal.len() > before {
            return true;
        }
        let Some(then) = self.jobs.iter().map(|job| job.ends_at).chain(decision.wake_at).min() else { return false };
        assert!(decision.wake_at.is_none_or(|at| at > self.now), "a wait that is over would spin");
        self.now = then;
        if let Some(position) = self.jobs.iter().position(|job| job.ends_at == then) {
            let job = self.jobs.remove(position);
            self.finish(job);
        }
        true
    }

    pub fn record(&mut self, item: Option<ItemKey>, event: Event) {
        let record = Record { seq: self.state.seq + 1, at: self.now, item, run: self.run_id, event };
        self.state.apply(&record);
        self.journal.push(record);
    }

    fn append(&mut self, entries: Vec<Entry>) {
        entries.into_iter().for_each(|(key, event)| self.record(key, event));
    }

    pub fn reply(&mut self, item: &Item, step: &Step) -> Reply {
        let scripted = self.scripts.get_mut(&(item.task.id.to_string(), step.name())).and_then(VecDeque::pop_front);
        scripted.unwrap_or_else(|| (self.actor)(item, step, self.now))
    }

    fn start(&mut self, order: Order) {
        let step = order.step();
        let items: Vec<_> = order.items().iter().map(|key| self.state.item(key).unwrap().clone()).collect();
        for item in &items {
            let head = item.patch.head.clone().unwrap_or_default().commit;
            let is_again = self.steps.iter().any(|(key, _, done, at)| *key == item.key && *done == step && *at == head);
            if step != Step::Checks || !is_again && !item.is_staged() {
                self.steps.push((item.key.clone(), self.now, step.clone(), head));
            }
        }
        let item = items.first().cloned().unwrap_or_default();
        let reply = if step == Step::Checks { Reply::Pass } else { self.reply(&item, &step) };
        let ends_at = self.now + (self.duration)(&item, &step);
        self.jobs.push(Job { order, item, reply, began_at: self.now, ends_at });
        let count = |counts: fn(&Step) -> bool| self.jobs.iter().filter(|job| counts(&job.order.step())).count();
        let beside = count(|step| *step == Step::Retro).min((self.rules.jobs > 1).into());
        assert!(count(|step| step.role().is_some()) <= self.rules.jobs + beside, "too many agents");
        assert!(count(|step| matches!(step, Step::Checks | Step::LintFix)) <= self.rules.check_jobs, "too many checks");
        assert!(count(|step| *step == Step::Stage) <= 1 && count(|step| *step == Step::Land) <= 1, "two are landing");
    }

    fn cancel(&mut self, order: &Order) {
        let mut job = self.jobs.extract_if(.., |job| job.order == *order).next().unwrap();
        job.reply = Reply::Cancelled(if let Reply::Dev(_, patch) = job.reply { patch } else { None });
        self.finish(job);
    }

    fn finish(&mut self, Job { order, item, reply, began_at, .. }: Job) {
        let outcome = match (&order, reply) {
            (_, Reply::Abort) => {
                let fault = Fault { problem: "git failed".into(), hint: String::new(), is_exhaustion: false };
                return self.append(conclude::fault(self.state.run_of(self.run_id), &order, &fault));
            }
            (_, Reply::Cancelled(_)) if order.step().role().is_none() => JobOutcome::Cancelled,
            (Order::Check(check), _) => self.check(check),
            (_, reply) => self.execute(&order, &item, reply, (self.now - began_at) as u64),
        };
        let outcome: JobOutcome = serde_json::from_str(&serde_json::to_string(&outcome).unwrap()).unwrap();
        if order.step() == Step::Retro
            && matches!(&outcome, JobOutcome::Turn(turn) if matches!(turn.reply, Some(Ok(_))))
        {
            let retro = Retro {
                facts: Facts::of(&item, &[]),
                report: String::new(),
                lessons: Vec::new(),
                amendments: Vec::new(),
            };
            self.record(Some(item.key.clone()), Evolved::Reflected { retro: retro.into() }.into());
        }
        self.append(conclude::outcome(&self.state, self.state.run_of(self.run_id), &self.rules, &order, outcome));
    }

    /// The runs of the checks so far.
    pub fn check_runs(&self) -> Vec<&CheckOrder> {
        let started = self.journal.iter().filter_map(|record| match &record.event {
            Event::CheckStarted { order } => Some(order),
            _ => None,
        });
        started.collect()
    }

    pub fn item(&self, id: &str) -> &Item {
        self.state.find(&ItemId::new(id)).unwrap()
    }

    pub fn rows(&self) -> Vec<Row> {
        status::rows(&self.state, &self.plan)
    }

    pub fn row(&self, id: &str) -> Row {
        self.rows().into_iter().find(|row| row.id.as_str() == id).unwrap()
    }

    #[track_caller]
    pub fn expect(&mut self, id: &str, status: Status, reason: &str) -> &mut Self {
        let row = self.row(id);
        let is_as_expected = row.status == status && row.reason.as_deref().unwrap_or("").contains(reason);
        assert!(is_as_expected, "{id} is {} ({:?}) after: {}", row.status, row.reason, self.trace(id));
        self
    }

    /// When each of an item's steps began.
    pub fn starts(&self, id: &str) -> Vec<(Millis, &Step)> {
        self.steps.iter().filter(|(key, ..)| *key == self.item(id).key).map(|(_, at, step, _)| (*at, step)).collect()
    }

    pub fn times(&self, id: &str, step: &str) -> Vec<Millis> {
        self.starts(id).into_iter().filter(|(_, started)| started.name() == step).map(|(at, _)| at).collect()
    }

    /// An item's steps after the one that opens it, a word each. Dev's goes by its duty.
    pub fn trace(&self, id: &str) -> String {
        let words = self.starts(id).into_iter().skip(1).map(|(_, step)| match step {
            Step::Dev { duty, .. } => format!("{duty:?}").to_lowercase(),
            Step::Stage => "stage".into(),
            _ => step.name().into(),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    /// Runs item `1` to its landing by exactly these steps.
    #[track_caller]
    pub fn ships_after(&mut self, steps: &str) -> &mut Self {
        self.run().expect("1", Status::Shipped, "");
        assert_eq!(self.trace("1"), format!("{steps} stage land"));
        self
    }
}
