//! Where the automatic retro fits in the schedule.

use shipwheel_core::events::{Event, Millis, Step};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::intervention::Intervention;
use shipwheel_core::role::Role;
use shipwheel_core::task::Task;

use crate::replies::{Reply, finding, finds, nit};
use crate::sim::{Sim, agents, task};

/// Item 1 is blocked once, and its retro is slow.
fn costly(tasks: impl IntoIterator<Item = Task>, jobs: usize, has_retros: bool) -> Sim {
    let mut sim = Sim::new(tasks);
    sim.rules.jobs = jobs;
    sim.rules.agents.extend(has_retros.then(|| (Role::Retro, agents(&["a"]))));
    sim.duration = Box::new(|_, step| match step {
        Step::Retro => 60_000,
        Step::Checks => 700,
        _ if step.role().is_some() => 1000,
        _ => 0,
    });
    sim.script("1", "review", [finds([finding("important", "Off by one")])]);
    sim
}

fn endings(sim: &Sim) -> Vec<Millis> {
    sim.journal.iter().filter(|record| matches!(record.event, Event::Ended { .. })).map(|record| record.at).collect()
}

#[test]
fn a_retro_never_delays_an_item() {
    let shapes: [fn(usize) -> Vec<&'static str>; 4] = [
        |_| vec![],
        |n| ["1", "2", "3", "4", "5", "6", "7"].into_iter().take(n - 1).skip(n.saturating_sub(2)).collect(),
        |n| if n > 1 { vec!["1"] } else { vec![] },
        |n| ["1", "2"].into_iter().take(n - 1).collect(),
    ];
    for (shape, jobs, stack) in (0..40).map(|case| (shapes[case % 4], 1 + case / 8, case % 8 < 4)) {
        let [with, without] = [true, false].map(|has_retros| {
            let mut sim = costly((1..=8).map(|n| task(&n.to_string(), &shape(n))), jobs, has_retros);
            sim.rules.stack = stack;
            sim.run();
            sim
        });
        assert_eq!(endings(&with), endings(&without), "{jobs} jobs, {:?}, stack: {stack}", shape(8));
        assert_eq!(with.journal.iter().filter(|record| matches!(record.event, Event::Evolved(_))).count(), 1);
    }
}

#[test]
fn a_retro_runs_beside_the_next_item_when_a_slot_is_spare() {
    let mut sim = costly([task("1", &[]), task("2", &["1"])], 2, true);
    sim.rules.stack = false;
    sim.run();
    assert_eq!(sim.times("1", "retro"), sim.times("2", "dev"));
}

#[test]
fn a_retro_leaves_the_last_of_the_money_to_the_items() {
    let mut sim = costly([task("1", &[]), task("2", &["1"])], 4, true);
    (sim.rules.stack, sim.turn_usd, sim.rules.run_usd) = (false, 1.0, 6.0);
    assert_eq!(endings(sim.run()).len(), 2);
    assert!(sim.times("1", "retro").is_empty() && sim.state.run.pause.is_none());
    assert_eq!(sim.restart().run().times("1", "retro").len(), 1);
}

#[test]
fn only_an_item_that_cost_something_gets_one() {
    let retros = |step, replies: Vec<Reply>| {
        let mut sim = Sim::single();
        sim.rules.agents.insert(Role::Retro, agents(&["a"]));
        sim.rules.has_lint_fix = true;
        sim.script("1", step, replies).run().restart().run().times("1", "retro").len()
    };
    let lint = || Reply::Fail(FailureClass::LintFailure);
    assert_eq!(retros("review", vec![]), 0);
    assert_eq!(retros("review", vec![finds([nit("A typo")])]), 0);
    assert_eq!(retros("checks", vec![lint()]), 0);
    assert_eq!(retros("land", vec![Reply::Conflict]), 0);
    assert_eq!(retros("checks", vec![lint(), lint()]), 1);
    assert_eq!(retros("checks", vec![Reply::Fail(FailureClass::TestFailure)]), 1);
    assert_eq!(retros("dev", vec![crate::replies::stumbles(FailureClass::Unknown)]), 1);
}

#[test]
fn a_skipped_item_gets_none() {
    let mut sim = costly([task("1", &[])], 4, true);
    sim.run_into("1", "land").pull("1", Intervention::Skip).unwrap().run();
    assert!(sim.times("1", "retro").is_empty());
}

#[test]
fn one_retro_runs_beside_a_full_backlog_unless_there_is_only_one_job() {
    for jobs in [1, 2, 4] {
        let mut sim = costly((1..=40).map(|n| task(&n.to_string(), &[])), jobs, true);
        assert_eq!(sim.run().times("1", "retro")[0] < sim.times("40", "dev")[0], jobs > 1, "{jobs} jobs");
    }
}
