//! Seeded random runs, judged from the journal by rules that are written out again here, without the ledger's help.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use shipwheel_core::events::{Event, ForgeEvent, ForgeStep, Head, Outcome, Record, Step};
use shipwheel_core::failure::{Failure, FailureClass as Class};
use shipwheel_core::intervention::Intervention;
use shipwheel_core::item::Item;
use shipwheel_core::measure::Measure;
use shipwheel_core::role::Role;
use shipwheel_core::rules::Destination;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::task::Task;
use shipwheel_core::verdict::{Action, Disposition, ReviewVerdict, RulingKind, Severity, parse};

use crate::replies::*;
use crate::sim::{Sim, agents, task};
use crate::world::World;

const SEEDS: u64 = 600;
const GROUNDS: [&str; 4] = ["out_of_scope", "needs_user", "major_refactor", "conflicts_with_design"];

/// Each run draws its own odds for each kind of mischief, from never to always, so that some runs are relentless.
struct Dice {
    state: u64,
    odds: BTreeMap<&'static str, usize>,
    /// What is left of the disturbances from outside, which no rule can bound.
    disturbances: usize,
}

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn does(&mut self, mischief: &'static str) -> bool {
        let drawn = self.pick(&[0, 0, 0, 0, 0, 10, 10, 10, 25, 25, 60, 100]);
        *self.odds.entry(mischief).or_insert(drawn) > self.below(100)
    }

    fn disturbs(&mut self, one_in: usize) -> bool {
        let happens = self.disturbances > 0 && self.below(one_in) == 0;
        self.disturbances -= usize::from(happens);
        happens
    }

    fn play(&mut self, item: &Item, step: &Step) -> Reply {
        let is_dev = step.role() == Some(Role::Dev);
        let check_failure = Reply::Fail(self.pick(&[Class::BuildFailure, Class::TestFailure, Class::LintFailure]));
        match step {
            _ if *step != Step::Checks && self.disturbs(60) => Reply::Abort,
            _ if step.role().is_some() && self.does("stumble") => {
                let classes =
                    [Class::RateLimit, Class::NetworkError, Class::UsageLimit, Class::Timeout, Class::BadVerdict];
                let class = if self.disturbs(8) {
                    self.pick(&[Class::AuthFailure, Class::Unknown])
                } else {
                    self.pick(&classes)
                };
                Reply::Stumble(Failure::new(class, "no answer"), (is_dev && self.does("draft")).then(small))
            }
            Step::Dev { .. } => self.develop(item),
            Step::Review { .. } => {
                let verdict = self.judge(item);
                let blocking = (0..verdict.findings.len()).filter(|at| verdict.findings[*at].severity.blocks());
                let unverified = blocking.filter(|_| self.does("misquote")).collect();
                Reply::Verdict(verdict, unverified)
            }
            Step::Qa if self.below(2) == 0 => Reply::AddTests(self.judge(item)),
            Step::Qa => Reply::Verdict(self.judge(item), Vec::new()),
            Step::Checks if self.does("red") || item.gate.qa.tests.is_some() && self.below(2) == 0 => check_failure,
            Step::Rebase { onto } if !onto.is_empty() && self.does("cannot stack") => Reply::CannotStack,
            Step::Rebase { .. } | Step::Stage if self.does("conflict") => Reply::Conflict,
            Step::Stage if self.does("red on the base") => check_failure,
            Step::Stage if self.disturbs(8) => self.pick(&[Reply::PersonCommitted, Reply::BadMessage]),
            Step::Forge(_) if self.disturbs(10) => Reply::Stumble(Failure::new(Class::NetworkError, "no answer"), None),
            Step::Forge(ForgeStep::Ci) if self.does("red in CI") => check_failure,
            Step::Forge(ForgeStep::Ci) if item.landing.proposal.red.is_empty() && self.does("no CI") => Reply::Silent,
            Step::Land | Step::Forge(ForgeStep::Merge) if self.disturbs(8) => {
                self.pick(&[Reply::BaseMoved, Reply::Park])
            }
            _ => Reply::Pass,
        }
    }

    fn develop(&mut self, item: &Item) -> Reply {
        let mut dispositions = Vec::new();
        for open in item.gate.ledger.open() {
            let action = self.pick(&["fixed", "deferred", "deferred", "disputed"]);
            dispositions
                .push(json!({"finding": open.id, "action": action, "reason": self.pick(&[GROUNDS[0], "later"])}));
        }
        let odd_patches = [
            held(),
            weakening(),
            Measure::default(),
            Measure { secrets: vec!["a key in src/0.rs".into()], ..small() },
            Measure { conflict_markers: vec!["src/0.rs".into()], ..small() },
        ];
        let patch = if self.does("odd patch") { self.pick(&odd_patches) } else { self.pick(&[small(), large()]) };
        let status =
            if self.does("odd status") { self.pick(&["already_done", "already_done", "blocked"]) } else { "done" };
        let only_argues = !dispositions.is_empty() && self.below(3) == 0;
        dev(status, dispositions.into(), (!self.does("idle") && !only_argues).then_some(patch))
    }

    fn judge(&mut self, item: &Item) -> ReviewVerdict {
        let title = format!("{}", self.state);
        let mut findings: Vec<Value> = self.does("nit").then(|| nit(&format!("nit {title}"))).into_iter().collect();
        if self.does("object") || item.gate.review.closed == 0 && self.below(2) == 0 {
            findings.push(finding(self.pick(&["important", "critical"]), &title));
        }
        let odd =
            ["still_open", "regressed", "accepted_defer", "accepted_defer", "rejected_defer", "withdrawn", "justified"];
        let mut rulings = Vec::new();
        for known in item.gate.ledger.all() {
            let is_odd = self.does("odd ruling") || known.is_open() && self.below(4) == 0;
            if !self.does("silence") {
                rulings.push(json!({"finding": known.id, "ruling": if is_odd { self.pick(&odd) } else { "fixed" }, "why": "So."}));
            }
        }
        let criteria = item.criteria().filter_map(|(id, _)| {
            (!self.does("silence")).then(|| json!({"criterion": id, "met": !self.does("unmet")}))
        });
        parse(json!({"findings": findings, "rulings": rulings, "criteria": criteria.collect::<Vec<_>>()})).unwrap()
    }

    fn backlog(&mut self) -> Vec<Task> {
        let size = 1 + self.below(6);
        let tasks = (0..size).map(|n| {
            let reach = if self.below(25) == 0 { size + 1 } else { n };
            let prerequisites: Vec<_> = (0..reach).filter(|_| self.below(3) == 0).map(|id| id.to_string()).collect();
            Task {
                criteria: vec!["It works".into(); self.below(3)],
                phases: vec!["A part".into(); self.pick(&[0, 0, 0, 2])],
                ..task(&n.to_string(), &prerequisites.iter().map(String::as_str).collect::<Vec<_>>())
            }
        });
        tasks.collect()
    }

    fn disturb(&mut self, sim: &mut Sim) {
        let id = self.below(sim.state.items().count()).to_string();
        let waive = Intervention::Waive { finding: self.pick(&["F1", "F2", "F3", "C1"]).into(), why: "Fine.".into() };
        match self.below(10) {
            0 | 1 => drop(sim.restart()),
            8 => drop(sim.world.commit_by_hand()),
            9 => sim.world.outage = sim.now..sim.now + 1_000_000,
            2 => sim.read([Task { body: self.state.to_string(), ..(*sim.item(&id).task).clone() }]),
            // An intervention that does not apply is refused, and changes nothing.
            _ => drop(sim.pull(
                &id,
                self.pick(&[
                    waive,
                    Intervention::Steer("Thus.".into()),
                    Intervention::Retry,
                    Intervention::Retry,
                    Intervention::Skip,
                ]),
            )),
        }
    }
}

/// What a run leaves behind.
struct Trial {
    seed: u64,
    reviewers: Vec<String>,
    /// The items as they ended, each with its records.
    items: Vec<(Item, Vec<Record>)>,
    journal: Vec<Record>,
    rows: Vec<Row>,
    paused: bool,
    world: World,
}

const ITEM_USD: f64 = 10.0;
const RUN_USD: f64 = 40.0;

static TRIALS: LazyLock<Vec<Trial>> = LazyLock::new(|| (0..SEEDS).map(trial).collect());

fn trial(seed: u64) -> Trial {
    let mut dice = Dice { state: seed, odds: BTreeMap::new(), disturbances: 0 };
    let mut sim = Sim::new(dice.backlog());
    let reviewers = agents(&["a", "b"][..1 + dice.below(2)]);
    sim.rules.agents.insert(Role::Review, reviewers.clone());
    (sim.rules.jobs, sim.rules.check_jobs, sim.rules.stack) = (1 + dice.below(4), 1 + dice.below(2), dice.below(4) > 0);
    (sim.rules.ask_after, sim.rules.has_lint_fix) = (dice.pick(&[None, Some(4)]), dice.below(2) == 0);
    (sim.rules.item_usd, sim.rules.run_usd, sim.rules.max_wait) = (ITEM_USD, RUN_USD, Duration::from_secs(900));
    sim.rules.batch = dice.pick(&[1, 3, 8, 8]);
    sim.rules.destination = dice.pick(&[Destination::Base, Destination::Base, Destination::ForgeBase]);
    sim.has_caches = dice.below(2) == 0;
    // Most runs are free, so that money does not hide a loop.
    (sim.turn_usd, dice.disturbances) = (dice.pick(&[0.0, 0.0, 1.0]), dice.pick(&[0, 4, 12]));

    let dice = Rc::new(RefCell::new(dice));
    let (actor, clock) = (dice.clone(), dice.clone());
    sim.actor = Box::new(move |item, step, _| actor.borrow_mut().play(item, step));
    sim.duration = Box::new(move |_, _| clock.borrow_mut().pick(&[0, 10, 1000, 5000]));
    for _ in 0..3 {
        for row in sim.rows().iter().filter(|row| row.question.is_some()) {
            sim.pull(row.id.as_str(), Intervention::Answer(dice.borrow_mut().pick(&["yes", "yes", "no"]).into()))
                .unwrap();
        }
        sim.world.outage = 0..0;
        sim.restart();
        while sim.tick() {
            let mut dice = dice.borrow_mut();
            if dice.disturbs(15) {
                dice.disturb(&mut sim);
            }
        }
    }
    let records =
        |item: &Item| sim.journal.iter().filter(|record| record.item.as_ref() == Some(&item.key)).cloned().collect();
    Trial {
        seed,
        reviewers: reviewers.into_iter().map(|agent| agent.name).collect(),
        items: sim.state.items().map(|item| ((**item).clone(), records(item))).collect(),
        rows: sim.rows(),
        paused: sim.state.run.is_halted(),
        journal: sim.journal,
        world: sim.world,
    }
}

/// Each item that shipped, with its records up to the moment when its last landing began.
fn landings() -> Vec<(&'static Trial, &'static Item, &'static [Record])> {
    let items = TRIALS.iter().flat_map(|trial| trial.items.iter().map(move |(item, records)| (trial, item, records)));
    let shipped = items.filter(|(_, item, _)| matches!(item.outcome, Some(Outcome::Shipped { .. })));
    let landings = shipped.map(|(trial, item, records)| {
        let lands = |record: &Record| {
            matches!(record.event, Event::Started { step: Step::Land | Step::Forge(ForgeStep::Merge), .. })
        };
        let began = records.iter().rposition(lands).unwrap();
        (trial, item, &records[..=began])
    });
    let landings: Vec<_> = landings.collect();
    assert!(landings.len() as u64 > SEEDS / 4, "only {} items landed, which proves little", landings.len());
    landings
}

/// What still stands against an item, by a plain reading of its journal.
#[derive(Default)]
struct Objections {
    raised: BTreeMap<String, Severity>,
    standing: BTreeSet<String>,
    waived: BTreeSet<String>,
    justified: BTreeSet<String>,
    dispositions: BTreeMap<String, Disposition>,
    answers: Vec<(String, ReviewVerdict)>,
}

impl Objections {
    fn read(&mut self, event: &Event, item: &Item, reviewers: &[String]) {
        match event {
            Event::Reviewed { reviewer, verdict, unverified, .. } => {
                self.raise(verdict, unverified, item);
                self.answers.push((reviewer.clone(), verdict.as_ref().clone()));
            }
            Event::Tested { verdict, .. } => {
                self.regress(verdict);
                self.raise(verdict, &[], item);
                self.standing.extend(verdict.criteria.iter().filter(|on| !on.met).map(|on| on.criterion.clone()));
            }
            Event::Developed { verdict, .. } => {
                self.dispositions.extend(verdict.dispositions.iter().map(|said| (said.finding.clone(), said.clone())));
            }
            Event::Waived { finding, .. } => drop(self.waived.insert(finding.clone())),
            Event::ReviewClosed => self.close_review(item, reviewers),
            _ => {}
        }
    }

    /// Titles are unique, and the ledger is asked for nothing but the number that it gave to one.
    fn raise(&mut self, verdict: &ReviewVerdict, unverified: &[usize], item: &Item) {
        for (at, report) in verdict.findings.iter().enumerate() {
            if matches!(report.severity, Severity::Important | Severity::Critical) && !unverified.contains(&at) {
                let numbered = item.gate.ledger.all().iter().find(|known| known.report.title == report.title);
                let id = numbered.map_or("a lost finding", |known| &known.id);
                self.raised.insert(id.into(), report.severity);
                self.standing.insert(id.into());
            }
        }
    }

    fn regress(&mut self, verdict: &ReviewVerdict) {
        let back = verdict.rulings.iter().filter(|on| on.ruling == RulingKind::Regressed);
        self.standing.extend(back.map(|on| on.finding.clone()).filter(|id| self.raised.contains_key(id)));
    }

    fn close_review(&mut self, item: &Item, reviewers: &[String]) {
        let answers = std::mem::take(&mut self.answers);
        let by =
            |reviewer: &String| answers.iter().filter(|(by, _)| by == reviewer).map(|(_, verdict)| verdict).collect();
        let each: Vec<Vec<&ReviewVerdict>> = reviewers.iter().map(by).collect();
        let all_rule = |id: &str, kinds: &[RulingKind]| {
            let does = |verdict: &&ReviewVerdict| {
                verdict.rulings.iter().any(|on| on.finding == id && kinds.contains(&on.ruling))
            };
            each.iter().all(|verdicts| verdicts.iter().any(does))
        };
        for (id, severity) in &self.raised {
            let has_grounds = |said: &Disposition| {
                said.action == Action::Deferred && GROUNDS.contains(&said.reason.as_deref().unwrap())
            };
            let may_wait = *severity == Severity::Important && self.dispositions.get(id).is_some_and(has_grounds);
            if all_rule(
                id,
                &[RulingKind::Fixed, RulingKind::Withdrawn, RulingKind::AcceptedDefer][..2 + usize::from(may_wait)],
            ) {
                self.standing.remove(id);
            }
        }
        self.justified.extend(
            item.gate
                .ledger
                .all()
                .iter()
                .map(|known| known.id.clone())
                .filter(|id| all_rule(id, &[RulingKind::Justified])),
        );
        for id in (1..=item.task.criteria.len()).map(|n| format!("C{n}")) {
            let meets = |verdict: &&ReviewVerdict| verdict.criteria.iter().any(|on| on.criterion == id && on.met);
            if each.iter().all(|verdicts| verdicts.iter().any(meets)) {
                self.standing.remove(&id);
            } else {
                self.standing.insert(id);
            }
        }
        each.iter().for_each(|verdicts| self.regress(verdicts.last().expect("every reviewer answers")));
    }
}

#[test]
fn invariant_2_nothing_lands_with_an_open_blocking_finding() {
    for (trial, item, records) in landings() {
        let mut objections = Objections::default();
        records.iter().for_each(|record| objections.read(&record.event, item, &trial.reviewers));
        let Objections { standing, waived, justified, .. } = objections;
        let at = format!("seed {}, item {}", trial.seed, item.task.id);
        assert!(standing.is_subset(&waived), "{at} landed with {standing:?}");

        let patch = &item.patch.head.as_ref().unwrap().measure;
        let id =
            |title: &str| &item.gate.ledger.all().iter().find(|known| known.report.title.contains(title)).unwrap().id;
        assert!(patch.secrets.iter().all(|secret| waived.contains(id(secret))), "{at} landed a secret");
        let mut weakened = patch.violations.iter().map(|violation| id(&violation.title));
        assert!(weakened.all(|id| waived.contains(id) || justified.contains(id)), "{at} weakened a test");
        assert!(patch.conflict_markers.is_empty(), "{at} landed a conflict");
        let was_approved = records.iter().any(|record| record.event == Event::Answered { text: "yes".into() });
        assert!(patch.held.is_empty() || was_approved, "{at} landed a held path");
    }
}

#[test]
fn invariant_3_approval_names_a_patch() {
    for (trial, item, records) in landings() {
        let (mut replayed, mut seen, mut reviewed) =
            (Item::new(item.key.clone(), item.task.clone()), BTreeMap::new(), BTreeSet::new());
        let mut green = BTreeSet::new();
        for record in records {
            let Head { commit, tree, .. } = replayed.patch.head.clone().unwrap_or_default();
            match &record.event {
                Event::Started { step: Step::Review { reviewer }, .. } => {
                    seen.insert(reviewer, (trial.world.edit_in(&item.key, &commit), replayed.task.body.clone()));
                }
                Event::ReviewClosed => {
                    assert!(green.contains(&tree), "seed {}: unchecked work was approved", trial.seed)
                }
                Event::Reviewed { reviewer, .. } => drop(reviewed.insert((reviewer, seen[reviewer].clone()))),
                Event::Checked { result } if result.failure.is_none() => drop(green.insert(tree)),
                _ => {}
            }
            replayed.apply(&record.event);
        }
        let Some(Outcome::Shipped { commit }) = &item.outcome else { unreachable!() };
        let landed = (trial.world.edit_in(&item.key, commit), replayed.task.body.clone());
        let at = format!("seed {}, item {}", trial.seed, item.task.id);
        assert!(trial.reviewers.iter().all(|by| reviewed.contains(&(by, landed.clone()))), "{at} landed unreviewed");
    }
}

#[test]
fn invariant_7_every_loop_is_bounded() {
    // That each run ends at all is asserted by the simulator.
    for trial in TRIALS.iter() {
        for (item, records) in &trial.items {
            let (mut rounds, mut allowed, mut spent) = (1, ITEM_USD, 0.0);
            for record in records {
                match &record.event {
                    Event::RoundStarted { .. } => rounds += 1,
                    Event::Retried | Event::Waived { .. } => rounds = 0,
                    Event::Spent { usage, .. } => spent += usage.cost_usd,
                    Event::Answered { text } if text == "yes" => allowed = spent + ITEM_USD,
                    Event::Started { step, .. } => {
                        assert!(step.role().is_none() || spent < allowed, "seed {}", trial.seed)
                    }
                    _ => {}
                }
                assert!(rounds <= 5, "seed {}: a sixth round", trial.seed);
            }
            let has_worked = records.iter().any(|record| matches!(record.event, Event::Developed { .. }));
            assert!(
                !has_worked || item.patch.branch.is_some() && item.patch.head.is_some(),
                "seed {}: work was lost",
                trial.seed
            );
        }
        let mut spent = 0.0;
        for record in &trial.journal {
            match &record.event {
                Event::RunStarted => spent = 0.0,
                Event::Spent { usage, .. } => spent += usage.cost_usd,
                Event::Started { step, .. } => assert!(step.role().is_none() || spent < RUN_USD, "seed {}", trial.seed),
                _ => {}
            }
        }
    }
}

#[test]
fn every_run_ends_with_each_item_in_an_explained_status() {
    for trial in TRIALS.iter() {
        for row in &trial.rows {
            let mut prerequisites = trial.rows.iter().filter(|other| row.depends_on.contains(&other.id));
            let is_explained = match row.status {
                Status::Shipped => true,
                Status::InProgress => trial.paused,
                Status::Pending => {
                    trial.paused || prerequisites.any(|other| matches!(other.status, Status::Waiting | Status::Pending))
                }
                Status::Skipped | Status::Blocked | Status::Failed | Status::Waiting => row.reason.is_some(),
            };
            assert!(is_explained, "seed {}: {row:?} among {:#?}", trial.seed, trial.rows);
        }
    }
}

#[test]
fn nothing_lands_before_its_prerequisites() {
    for (trial, item, _) in landings() {
        let Some(Outcome::Shipped { commit }) = &item.outcome else { unreachable!() };
        for (other, _) in trial.items.iter().filter(|(other, _)| item.task.depends_on.contains(&other.task.id)) {
            let is_below = trial.world.version_of(&other.key, commit).is_some();
            assert!(other.is_done() && (is_below || !other.has_shipped()), "seed {}", trial.seed);
        }
    }
}

#[test]
fn invariant_1_the_base_moves_only_to_a_tree_that_passed_in_that_run() {
    for trial in TRIALS.iter() {
        for (commit, _) in trial.world.history.iter().filter(|(_, by_the_engine)| *by_the_engine) {
            assert_eq!(trial.world.failure(trial.world.tree(commit)), None, "seed {}", trial.seed);
            let lands_it = |record: &&Record| match &record.event {
                Event::Ended { outcome: Outcome::Shipped { commit: landed } } => landed == commit,
                Event::Forge(ForgeEvent::Merged { commit: landed }) => landed == commit,
                _ => false,
            };
            let (run, tree) = (trial.journal.iter().find(lands_it).unwrap().run, trial.world.at(commit).tree);
            let passes = |record: &Record| match &record.event {
                Event::CheckEnded { report: Some(report), .. } => {
                    report.commit.tree == tree && report.failure.is_none()
                }
                _ => false,
            };
            assert!(trial.journal.iter().any(|record| record.run == run && passes(record)), "seed {}", trial.seed);
        }
    }
}

#[test]
fn invariant_9_no_item_is_blamed_for_a_failure_that_is_not_in_its_patch() {
    let mut blamed = 0;
    for (trial, (item, records)) in TRIALS.iter().flat_map(|trial| trial.items.iter().map(move |item| (trial, item))) {
        let mut replayed = Item::new(item.key.clone(), item.task.clone());
        for record in records {
            replayed.apply(&record.event);
            if matches!(&record.event, Event::Checked { result } if result.failure.as_ref().is_some_and(|it| it.message == "it broke"))
            {
                let (head, world) = (replayed.patch.head.as_ref().unwrap(), &trial.world);
                let (with, without) = (world.failure(world.tree(&head.commit)), world.failure(world.tree(&head.fork)));
                assert!(with.is_some() && without.is_none(), "seed {}, record {}", trial.seed, record.seq);
                blamed += 1;
            }
        }
    }
    assert!(blamed > SEEDS / 4, "only {blamed} items were blamed, which proves little");
}
