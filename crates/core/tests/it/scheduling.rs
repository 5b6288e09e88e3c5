//! The plan, the order in which items start, and stacking.

use serde_json::json;
use shipwheel_core::events::Step;
use shipwheel_core::intervention::Intervention;
use shipwheel_core::measure::Measure;
use shipwheel_core::status::Status::*;
use shipwheel_core::task::{Standing, Task};

use crate::replies::*;
use crate::sim::{Sim, task};

fn order(sim: &Sim) -> String {
    sim.rows().iter().map(|row| row.id.as_str()).collect::<Vec<_>>().join(" ")
}

fn pair() -> Sim {
    Sim::new([task("1", &[]), task("2", &["1"])])
}

fn done(task: Task) -> Task {
    Task { standing: Standing::Done, ..task }
}

fn numbered(id: usize, depends_on: impl IntoIterator<Item = usize>) -> Task {
    let ids: Vec<_> = depends_on.into_iter().map(|id| id.to_string()).collect();
    task(&id.to_string(), &ids.iter().map(String::as_str).collect::<Vec<_>>())
}

fn makespan(mut sim: Sim, stack: bool) -> i64 {
    sim.rules.stack = stack;
    assert!(sim.run().rows().iter().all(|row| row.status == Shipped));
    sim.now
}

#[test]
fn items_start_by_longest_path_then_priority_then_id() {
    let urgent = Task { priority: Some(0), ..task("11", &[]) };
    let mut sim = Sim::new([task("10", &[]), task("9", &[]), urgent, task("20", &[]), task("1", &["20"])]);
    assert_eq!(order(&sim), "20 11 1 9 10");
    sim.rules.jobs = 1;
    sim.run();
    assert!(["20", "11", "1", "9", "10"].is_sorted_by_key(|id| sim.times(id, "dev")[0]));
}

#[test]
fn a_cycle_or_an_unknown_prerequisite_blocks_only_what_it_touches() {
    let mut sim = Sim::new([
        task("1", &["2", "6"]),
        task("2", &["1"]),
        task("3", &["2"]),
        task("4", &["4"]),
        task("5", &["99"]),
        task("6", &[]),
    ]);
    sim.run().expect("1", Blocked, "cycle: 1, 2").expect("2", Blocked, "cycle: 1, 2").expect(
        "3",
        Blocked,
        "2 is blocked",
    );
    sim.expect("4", Blocked, "cycle: 4").expect("5", Blocked, "99, which is unknown").expect("6", Shipped, "");
}

#[test]
fn no_cycle_runs_through_what_is_done_and_it_is_still_listed_in_order() {
    Sim::new([task("1", &["2"]), done(task("2", &["3"])), task("3", &["1"])]).run().expect("3", Shipped, "");
    assert_eq!(order(&Sim::new([done(task("1", &["2"])), done(task("2", &[]))])), "2 1");
}

#[test]
fn a_skipped_unreadable_or_unselected_prerequisite_blocks() {
    let labelled = Task { labels: vec!["Won't fix".into()], ..task("1", &[]) };
    Sim::new([labelled, task("2", &["1"])]).run().expect("1", Skipped, "labelled").expect("2", Blocked, "was skipped");
    let unreadable = Task { standing: Standing::Blocked("it is not UTF-8".into()), ..task("1", &[]) };
    Sim::new([unreadable, task("2", &["1"])]).run().expect("1", Blocked, "UTF-8").expect("2", Blocked, "1 is blocked");
    let mut sim = pair();
    sim.select(|id| id == "2");
    sim.run().expect("2", Blocked, "1 was not selected");
}

#[test]
fn skipping_an_item_ends_its_running_step() {
    let mut sim = pair();
    sim.run_into("1", "dev").pull("1", Intervention::Skip).unwrap().run().expect("1", Skipped, "you skipped it");
    assert_eq!(sim.expect("2", Blocked, "1 was skipped").now, 0);
}

#[test]
fn plans_of_ten_thousand_items_need_no_deep_stack() {
    const SIZE: usize = 10_000;
    let statuses = |depends_on: fn(usize) -> Vec<usize>| {
        let mut sim = Sim::new((0..SIZE).rev().map(|id| numbered(id, depends_on(id))));
        sim.tick();
        let rows = sim.rows();
        assert!(rows.iter().all(|row| row.reason.as_ref().is_none_or(|reason| reason.len() < 200)));
        (rows[0].id.to_string(), rows.iter().filter(|row| row.status == Blocked).count(), rows.len())
    };
    let small_stack = std::thread::Builder::new().stack_size(128 * 1024);
    let checks = small_stack.spawn(move || {
        assert_eq!(statuses(|id| id.checked_sub(1).into_iter().collect()), ("0".into(), 0, SIZE));
        assert_eq!(statuses(|id| if id == 7 { vec![] } else { vec![7] }), ("7".into(), 0, SIZE));
        assert_eq!(statuses(|id| if id == 0 { (1..SIZE).collect() } else { vec![] }), ("1".into(), 0, SIZE));
        assert_eq!(statuses(|id| vec![(id + 1) % SIZE]), ("0".into(), SIZE, SIZE));
    });
    checks.unwrap().join().unwrap();
}

#[test]
fn eight_entangled_issues_of_two_seconds_take_six() {
    let backlog = || {
        let graph = [(23, 23), (24, 24), (25, 25), (26, 26), (27, 26), (30, 30)];
        let tasks = graph.map(|(id, below)| numbered(id, 23..below));
        Sim::new(tasks.into_iter().chain([numbered(28, [25]), numbered(29, [25])]))
    };
    assert_eq!((makespan(backlog(), true), makespan(backlog(), false)), (6000, 10_000));
}

#[test]
fn four_uneven_chains_take_no_longer_than_one() {
    let backlog = || {
        let mut sim = Sim::new((0..16).map(|id| numbered(id, (id % 4 > 0).then(|| id - 1))));
        sim.duration = Box::new(|item, step| match step.role() {
            None => 0,
            Some(_) if ["0", "5", "10", "15"].contains(&item.task.id.as_str()) => 2000,
            Some(_) => 250,
        });
        sim
    };
    assert_eq!((makespan(backlog(), true), makespan(backlog(), false)), (5500, 5500));
}

#[test]
fn the_last_items_begin_early_so_that_reviews_fill_the_slots_beside_a_long_one() {
    let mut sim = Sim::new((0..24).map(|id| numbered(id, [])));
    sim.duration = Box::new(|item, step| match step.role() {
        None => 0,
        Some(_) if item.task.id.as_str() == "23" => 5000,
        Some(_) => 1000,
    });
    // In the order of the plan it would begin at ten seconds, and end at twenty.
    assert_eq!(makespan(sim, true), 18_000);
}

#[test]
fn with_a_slow_suite_no_more_is_begun_than_the_jobs_and_one_batch_hold() {
    let mut sim = Sim::new((0..60).map(|id| numbered(id, [])));
    sim.rules.jobs = 20;
    sim.duration = Box::new(|_, step| if step.role().is_some() || *step == Step::Checks { 1000 } else { 0 });
    let mut most = 0;
    while sim.tick() {
        most = most.max(sim.state.items().filter(|item| item.patch.head.is_some() && !item.is_done()).count());
    }
    assert!((40..=48).contains(&most), "{most}");
}

#[test]
fn every_job_slot_is_used() {
    for jobs in [1, 2, 4] {
        let mut sim = Sim::new((0..8).map(|id| numbered(id, [])));
        sim.rules.jobs = jobs;
        assert_eq!(makespan(sim, true), 16_000 / jobs as i64);
    }
}

#[test]
fn one_job_finishes_an_item_before_it_begins_the_next() {
    let mut sim = Sim::new([task("1", &[]), task("2", &["1"]), task("3", &["2"]), task("4", &[])]);
    sim.rules.jobs = 1;
    sim.duration = Box::new(|_, step| if step.role().is_some() { 1000 } else { 10 });
    sim.run();
    let turns = ["1", "2", "3", "4"].map(|id| [sim.times(id, "dev"), sim.times(id, "review")].concat());
    assert!(turns.concat().is_sorted(), "{turns:?}");
}

#[test]
fn a_dependant_starts_on_a_checked_prerequisite_and_lands_after_it() {
    let mut sim = pair();
    sim.duration = Box::new(|item, step| match step {
        Step::Review { .. } if item.task.id.as_str() == "1" => 9000,
        _ => step.role().map_or(0, |_| 1000),
    });
    sim.run().expect("2", Shipped, "");
    assert_eq!((sim.times("2", "dev"), sim.times("2", "land")[0]), (vec![1000], 10_000));
}

#[test]
fn stacking_takes_only_an_idle_slot_unless_the_chain_is_what_the_run_waits_for() {
    let stacks_beside = |others: usize| {
        let chain = [task("1", &[]), task("2", &["1"]), task("3", &["2"]), task("4", &["3"])];
        let mut sim = Sim::new(chain.into_iter().chain((0..others).map(|other| numbered(5 + other, []))));
        sim.rules.jobs = 3;
        sim.run().times("2", "dev")[0] < sim.times("1", "land")[0]
    };
    assert_eq!((stacks_beside(2), stacks_beside(16)), (true, false));
}

#[test]
fn nothing_is_stacked_on_a_held_change_or_on_prerequisites_that_conflict() {
    let mut sim = pair();
    sim.script("1", "dev", [edits(held())]).run().expect("1", Waiting, "held").expect("2", Pending, "");
    assert!(sim.starts("2").is_empty());
    let mut sim = pair();
    sim.script("2", "rebase", [Reply::CannotStack]).run().expect("2", Shipped, "");
    assert_eq!(sim.times("2", "dev"), [2000]);
}

#[test]
fn a_dependant_waits_out_a_critical_and_is_restacked_on_the_fix() {
    let mut sim = pair();
    sim.script("1", "review", [finds([finding("critical", "Wrong")])]).run().expect("2", Shipped, "");
    assert_eq!(sim.trace("2"), "implement rebase checks review stage land");
    assert_eq!(sim.times("2", "review"), [4000]);
}

#[test]
fn a_clean_restack_of_approved_work_needs_only_the_checks() {
    let mut sim = pair();
    sim.duration = Box::new(|item, step| match (item.task.id.as_str(), step.name()) {
        ("1", "review") => 2000,
        ("2", "review") => 9000,
        _ => 100,
    });
    sim.script("2", "dev", [edits(large())]).run_into("2", "review");
    sim.pull("1", Intervention::Steer("Rename it.".into())).unwrap().run().expect("2", Shipped, "");
    assert_eq!(sim.trace("2"), "implement checks predict review rebase checks qa stage land");
}

#[test]
fn a_failed_prerequisite_blocks_its_dependant_whose_work_is_kept_for_the_retry() {
    let mut sim = pair();
    sim.script("1", "review", [finds([finding("important", "Wrong")])]);
    sim.script("1", "dev", [edits(small()), dev("blocked", json!([]), None)]);
    sim.run().expect("1", Failed, "blocked").expect("2", Blocked, "its prerequisite 1 failed");
    assert_ne!(*sim.item("2").patch.head.as_ref().unwrap().measure, Measure::default());
    sim.pull("1", Intervention::Retry).unwrap().run().expect("2", Shipped, "");
    assert_eq!(sim.times("2", "dev").len(), 1);
}

#[test]
fn work_stacked_on_a_waiting_prerequisite_is_pending() {
    let mut sim = pair();
    sim.script("1", "land", [Reply::Pass, Reply::Park]).run().expect("2", Pending, "until its prerequisite 1 lands");
    sim.restart().run().expect("2", Shipped, "");
}
