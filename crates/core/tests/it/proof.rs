//! Proof by execution, in batches, on stacks and across restarts.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shipwheel_core::events::{Event, Purpose, Step, TestId, TestStatus};
use shipwheel_core::measure::{Measure, Parts};
use shipwheel_core::status::Status;

use crate::replies::{self, edits};
use crate::sim::{Sim, task};
use crate::world::Tree;

/// What a patch does beside adding a test.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Honest,
    /// Its test passes without it.
    Needless,
    /// Its source skips an old test.
    Skips,
    /// Its source breaks an old test, and its tests hide that.
    Mocks,
}

#[derive(Clone, Debug)]
struct Patch {
    kind: Kind,
    file: String,
}

fn results(patches: &BTreeMap<String, Patch>, source: &Tree, tests: &Tree) -> BTreeMap<TestId, TestStatus> {
    let mut results = BTreeMap::new();
    for (key, Patch { kind, file }) in patches {
        let id = |name| TestId { file: Some(file.clone()), name: format!("{name} {key}") };
        let (has_source, has_tests) = (source.contains_key(key), tests.contains_key(key));
        let old = match kind {
            Kind::Skips if has_source => TestStatus::Skipped,
            Kind::Mocks if has_source && !has_tests => TestStatus::Failed,
            _ => TestStatus::Passed,
        };
        results.insert(id("old"), old);
        if has_tests {
            let passes = has_source || *kind == Kind::Needless;
            results.insert(id("new"), if passes { TestStatus::Passed } else { TestStatus::Failed });
        }
    }
    results
}

fn measure(Patch { file, .. }: &Patch) -> Measure {
    let files = vec![file.clone()];
    let parts = Parts {
        changes_source: true,
        changes_set_up: false,
        old_test_files: files.clone(),
        new_test_files: files.clone(),
        new_definitions: 1,
    };
    Measure { files, changed_lines: 2, parts, ..Measure::default() }
}

/// Each item has a patch and may wait for an earlier one. The reviewer approves everything and justifies nothing.
fn backlog(items: &[(Patch, Option<usize>)]) -> Sim {
    let tasks = items.iter().enumerate().map(|(id, (_, after))| {
        let after: Vec<_> = after.iter().map(usize::to_string).collect();
        task(&id.to_string(), &after.iter().map(String::as_str).collect::<Vec<_>>())
    });
    let mut sim = Sim::new(tasks);
    let keys = sim.state.items().map(|item| item.key.to_string());
    let patches: BTreeMap<_, _> = keys.zip(items.iter().map(|(patch, _)| patch.clone())).collect();
    let written = patches.clone();
    sim.actor = Box::new(move |item, step, _| match step {
        Step::Dev { .. } => edits(measure(&written[item.key.as_str()])),
        _ => replies::honest(item, step),
    });
    sim.suite = Some(Box::new(move |source, tests| results(&patches, source, tests)));
    sim.rules.max_rounds = 2;
    sim
}

/// Gives a number below its argument.
fn generator(seed: u64) -> impl FnMut(usize) -> usize {
    let mut source = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    move |limit| source.next_u32() as usize % limit
}

#[test]
fn every_honest_patch_ships_with_its_own_evidence_and_no_other_lands() {
    for seed in 0..150 {
        let mut random = generator(seed);
        let kinds = [Kind::Honest, Kind::Honest, Kind::Honest, Kind::Needless, Kind::Skips, Kind::Mocks];
        let mut item = |id: usize| {
            let patch = Patch { kind: kinds[random(kinds.len())], file: format!("tests/{}", random(4)) };
            (patch, (id > 0 && random(2) == 0).then(|| random(id)))
        };
        let items: Vec<_> = (0..7).map(&mut item).collect();
        let mut sim = backlog(&items);
        sim.rules.batch = [1, 3, 8][random(3)];
        sim.rules.check_jobs = 1 + random(2);
        let mut clock = generator(!seed);
        sim.duration =
            Box::new(
                move |_, step| {
                    if step.role().is_some() || *step == Step::Checks { 300 + clock(2700) as i64 } else { 0 }
                },
            );
        while sim.tick() {
            if random(300) == 0 {
                sim.restart();
            }
        }
        for (id, (patch, after)) in items.iter().enumerate() {
            let (row, item) = (sim.row(&id.to_string()), sim.item(&id.to_string()));
            let is_free = after.is_none_or(|after| sim.row(&after.to_string()).status == Status::Shipped);
            let story = format!("seed {seed}, item {id} of {items:?}: {:?} {:?}", row.reason, item.gate.ledger);
            assert_eq!(row.status == Status::Shipped, patch.kind == Kind::Honest && is_free, "{story}");
            if row.status == Status::Shipped {
                assert_eq!(row.evidence.map(|it| [it.tests_added, it.fail_on_base]), Some([1, 1]), "{story}");
                assert_eq!([item.dev.summaries.len(), item.gate.ledger.all().len()], [1, 0], "{story}");
            }
        }
    }
}

fn honest(count: usize) -> Sim {
    let items: Vec<_> =
        (0..count).map(|id| (Patch { kind: Kind::Honest, file: format!("tests/{id}") }, None)).collect();
    backlog(&items)
}

#[test]
fn a_batch_takes_one_trial_for_each_patch_and_one_for_all() {
    let mut sim = honest(4);
    sim.duration = Box::new(|_, step| if step.role().is_some() { 100 } else { 0 });
    let trials = sim.run().check_runs().into_iter().filter(|order| order.trial.is_some()).count();
    let batches = sim.check_runs().iter().filter(|order| order.purpose == Purpose::Patch).count();
    assert!(batches < 4 && trials == 4 + batches, "{:#?}", sim.check_runs());
}

#[test]
fn the_journal_holds_the_list_of_tests_once() {
    let mut sim = honest(20);
    sim.rules.jobs = 1;
    sim.rules.batch = 1;
    sim.run_into("10", "dev").restart().run();
    let sizes = sim.journal.iter().filter_map(|record| match &record.event {
        Event::CheckEnded { report: Some(report), .. } => Some(report.tests.as_ref()?.results.len()),
        _ => None,
    });
    assert_eq!(sizes.filter(|size| *size >= 20).count(), 1);
}
