//! An engine in memory: the real state and `decide`, with scripted step results and a virtual clock.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use shipwheel_core::event::{Candidate, CheckResult, Event, Head, Layer, Millis, Outcome, Record, Step};
use shipwheel_core::evolve::event::Evolved;
use shipwheel_core::evolve::retro::{Facts, Retro};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::lever::{self, Lever, Refusal};
use shipwheel_core::measure::Measure;
use shipwheel_core::plan::Plan;
use shipwheel_core::role::Role;
use shipwheel_core::rules::{Player, Rules};
use shipwheel_core::schedule::decide;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row, Status};
use shipwheel_core::task::Task;
use shipwheel_core::usage::Usage;
use shipwheel_core::verdict::{Cause, Diagnosis};

use crate::replies::{self, Reply};

/// Far more than any bounded run of the sizes tested here writes for one item.
const RECORDS_PER_ITEM: usize = 20_000;

pub type Actor = Box<dyn FnMut(&Item, &Step, Millis) -> Reply>;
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
    /// For each commit, the edit by dev or a person that it last took in.
    pub edit_of: HashMap<Oid, usize>,
    plan: Plan,
    scripts: HashMap<(String, &'static str), VecDeque<Reply>>,
    jobs: Vec<Job>,
}

struct Job {
    /// As it was when the step began.
    item: Arc<Item>,
    step: Step,
    reply: Reply,
    ends_at: Millis,
}

pub fn task(id: &str, depends_on: &[&str]) -> Task {
    let depends_on = depends_on.iter().map(|id| ItemId::new(id)).collect();
    Task { source: "local".into(), id: ItemId::new(id), title: format!("Task {id}"), depends_on, ..Task::default() }
}

pub fn players(names: &[&str]) -> Vec<Player> {
    names.iter().map(|name| Player { name: (*name).into(), provider: (*name).into() }).collect()
}

fn default_rules() -> Rules {
    Rules {
        jobs: 4,
        check_jobs: 1,
        stack: true,
        max_rounds: 5,
        item_usd: 25.0,
        run_usd: 100.0,
        rate_limit_wait: Duration::from_secs(60),
        max_wait: Duration::from_secs(6 * 3600),
        cast: Role::ALL.into_iter().filter(|role| *role != Role::Retro).map(|role| (role, players(&["a"]))).collect(),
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
            edit_of: HashMap::new(),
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
        self.jobs.clear();
        self.record(None, Event::RunStarted);
        self
    }

    pub fn pull(&mut self, id: &str, lever: Lever) -> Result<&mut Self, Refusal> {
        let event = lever::pull(self.item(id), lever)?;
        self.record(Some(self.item(id).key.clone()), event);
        Ok(self)
    }

    pub fn run(&mut self) -> &mut Self {
        while self.tick() {}
        self
    }

    /// Runs until a step of this name is under way for the item.
    pub fn run_into(&mut self, id: &str, step: &str) -> &mut Self {
        while !self.item(id).running.iter().any(|running| running.name() == step) {
            assert!(self.tick(), "{id} never came to {step}");
        }
        self
    }

    /// Does one thing, and says whether there was one to do.
    pub fn tick(&mut self) -> bool {
        assert!(self.journal.len() < RECORDS_PER_ITEM * self.plan.nodes.len().max(1), "the run does not end");
        let before = self.journal.len();
        let decision = decide(&self.state, &self.plan, &self.rules, self.now);
        decision.record.into_iter().for_each(|(key, event)| self.record(key, event));
        decision.cancel.into_iter().for_each(|(key, step)| self.cancel(key, step));
        decision.start.into_iter().for_each(|(key, step)| self.start(key, step));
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

    fn record(&mut self, item: Option<ItemKey>, event: Event) {
        let record = Record { seq: self.state.seq + 1, at: self.now, item, event };
        self.state.apply(&record);
        self.journal.push(record);
    }

    fn start(&mut self, key: ItemKey, step: Step) {
        self.record(Some(key.clone()), Event::Started { step: step.clone() });
        let item = self.state.item(&key).unwrap().clone();
        let scripted = self.scripts.get_mut(&(item.task.id.to_string(), step.name())).and_then(VecDeque::pop_front);
        let reply = scripted.unwrap_or_else(|| (self.actor)(&item, &step, self.now));
        let ends_at = self.now + (self.duration)(&item, &step);
        self.jobs.push(Job { item, step, reply, ends_at });

        let count = |counts: fn(&Step) -> bool| self.jobs.iter().filter(|job| counts(&job.step)).count();
        assert!(count(|step| step.role().is_some()) <= self.rules.jobs, "too many agents");
        assert!(count(|step| matches!(step, Step::Checks | Step::LintFix)) <= self.rules.check_jobs, "too many checks");
        assert!(count(|step| matches!(step, Step::Stage | Step::Land)) <= 1, "two items are landing");
    }

    fn cancel(&mut self, key: ItemKey, step: Step) {
        let job = self.jobs.extract_if(.., |job| job.item.key == key && job.step == step).next().unwrap();
        if let Reply::Dev(_, Some(patch)) = job.reply {
            let head = self.commit(&job.item, Some(patch));
            self.record(Some(key.clone()), Event::Drafted { head });
        }
        self.record(Some(key), Event::Finished { step });
    }

    fn finish(&mut self, Job { item, step, reply, .. }: Job) {
        if matches!(reply, Reply::Abort) {
            return self.record(Some(item.key.clone()), Event::Aborted { step, reason: "git failed".into() });
        }
        let mut events = Vec::new();
        if let (Some(role), Some(Player { name, provider })) = (step.role(), self.rules.player(&step).cloned()) {
            let answered = !matches!(reply, Reply::Stumble(..));
            let usage = Usage { cost_usd: self.turn_usd, unpriced_tokens: 0 };
            events.push(Event::Spent {
                role,
                agent: name,
                provider,
                usage,
                answered,
                prompt_version: String::new(),
                took_ms: 0,
            });
        }
        events.extend(self.outcome(&item, &step, reply));
        events.push(Event::Finished { step });
        events.into_iter().for_each(|event| self.record(Some(item.key.clone()), event));
    }

    fn outcome(&mut self, item: &Item, step: &Step, reply: Reply) -> Vec<Event> {
        let checked = |class: Option<FailureClass>| Event::Checked {
            result: CheckResult { failure: class.map(|class| Failure::new(class, "it broke")), flaky: Vec::new() },
        };
        let head = item.head.clone().unwrap_or_default();
        let event = match (step, reply) {
            (_, Reply::Stumble(failure, patch)) => {
                let (role, provider) = (step.role().unwrap(), self.rules.player(step).unwrap().provider.clone());
                let draft = patch.map(|patch| Event::Drafted { head: self.commit(item, Some(patch)) });
                return [Event::Stumbled { role, provider, failure }].into_iter().chain(draft).collect();
            }
            (_, Reply::Park) => Event::Parked { reason: "an edit of yours is in the way".into() },
            (Step::Rebase { onto }, Reply::Pass) => self.rebased(item, onto, false),
            (Step::Rebase { onto }, Reply::Conflict) => self.rebased(item, onto, true),
            (Step::Rebase { onto }, Reply::CannotStack) => Event::CannotStack { on: onto.clone() },
            (Step::Dev { corrections, .. }, Reply::Dev(verdict, patch)) => {
                let head = patch.map_or(head, |patch| self.commit(item, Some(patch)));
                Event::Developed { verdict, head, corrections: *corrections }
            }
            (Step::Checks, Reply::Pass) => checked(None),
            (Step::Checks, Reply::Fail(class)) | (Step::Stage, Reply::Fail(class @ FailureClass::LintFailure)) => {
                checked(Some(class))
            }
            (Step::LintFix, Reply::Pass) => Event::Tidied { head: self.commit(item, None) },
            (Step::Predict, Reply::Pass) => Event::Predicted { predictions: Vec::new() },
            (Step::Review { reviewer }, Reply::Verdict(verdict, unverified)) => {
                Event::Reviewed { reviewer: reviewer.clone(), verdict, unverified }
            }
            (Step::Qa, Reply::Verdict(verdict, _)) => Event::Tested { verdict, head: None },
            (Step::Qa, Reply::AddTests(verdict)) => Event::Tested { verdict, head: Some(self.commit(item, None)) },
            (Step::Diagnose, Reply::Pass) => {
                Event::Diagnosed { diagnosis: Diagnosis { cause: Cause::DesignFlaw, explanation: "Why.".into() } }
            }
            (Step::Retro, Reply::Pass) => {
                let (facts, report) = (Facts::of(item, &[]), String::new());
                let retro = Retro { facts, report, lessons: Vec::new(), amendments: Vec::new() }.into();
                Evolved::Reflected { retro }.into()
            }
            (Step::Stage, Reply::Pass) => {
                Event::Staged { candidate: Some(Candidate { commit: head.commit, base: head.fork }) }
            }
            (Step::Stage, Reply::Conflict) => self.rebased(item, &[], true),
            (Step::Stage, Reply::Fail(class)) => return vec![self.rebased(item, &[], false), checked(Some(class))],
            (Step::Stage, Reply::PersonCommitted) => Event::Drafted { head: self.commit(item, Some(head.measure)) },
            (Step::Land, Reply::BaseMoved) => Event::Staged { candidate: None },
            (Step::Land, Reply::Pass) => {
                Event::Ended { outcome: Outcome::Shipped { commit: item.candidate.clone().unwrap().commit } }
            }
            (step, reply) => panic!("{reply:?} is no way for {step:?} to end"),
        };
        vec![event]
    }

    /// A new tree on top of the item's head: someone's edit, or else the engine's or QA's doing.
    fn commit(&mut self, item: &Item, edit: Option<Measure>) -> Head {
        let old = item.head.clone().unwrap_or_default();
        let number = self.edit_of.len() + 1;
        let commit = Oid::new(&format!("{number:08x}"));
        let inherited = self.edit_of.get(&old.commit).copied().filter(|_| edit.is_none());
        self.edit_of.insert(commit.clone(), inherited.unwrap_or(number));
        Head { tree: commit.clone(), commit, fork: old.fork, measure: edit.unwrap_or(old.measure) }
    }

    fn rebased(&mut self, item: &Item, onto: &[Layer], conflicts: bool) -> Event {
        let edit = item.head.as_ref().filter(|_| conflicts).map(|head| head.measure.clone());
        let conflicts = edit.iter().map(|_| "src/0.rs".into()).collect();
        let head = self.commit(item, edit);
        Event::Rebased { branch: item.branch(), head, stacked_on: onto.to_vec(), conflicts }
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
        let records = self.journal.iter().filter(|record| record.item.as_ref() == Some(&self.item(id).key));
        let starts = records.filter_map(|record| match &record.event {
            Event::Started { step } => Some((record.at, step)),
            _ => None,
        });
        starts.collect()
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
