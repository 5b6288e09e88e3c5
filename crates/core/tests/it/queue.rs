//! Runs of the checks that items share, and the merge train.

use std::collections::BTreeSet;

use shipwheel_core::events::Step;
use shipwheel_core::failure::FailureClass::TestFailure;
use shipwheel_core::intervention::Intervention;
use shipwheel_core::status::Status::Shipped;

use crate::replies::Reply;
use crate::sim::{Sim, task};

/// Every item has a slot, and the suite takes as long as a turn.
fn slow(count: usize) -> Sim {
    let mut sim = Sim::new((1..=count).map(|id| task(&id.to_string(), &[])));
    sim.rules.jobs = count;
    sim.duration = Box::new(|_, step| if step.role().is_some() || *step == Step::Checks { 1000 } else { 0 });
    sim
}

fn dev_turns(sim: &Sim) -> Vec<usize> {
    assert!(sim.rows().iter().all(|row| row.status == Shipped));
    assert!(sim.world.history.iter().all(|(commit, _)| sim.world.failure(sim.world.tree(commit)).is_none()));
    sim.state.items().map(|item| item.dev.summaries.len()).collect()
}

fn version(sim: &Sim, id: &str) -> usize {
    let item = sim.item(id);
    sim.world.version_of(&item.key, &item.patch.head.as_ref().unwrap().commit).unwrap()
}

#[test]
fn items_that_wait_together_share_one_run_and_land_as_one_commit_each() {
    let mut sim = slow(8);
    assert_eq!(dev_turns(sim.run()), [1; 8]);
    assert!(sim.check_runs().len() <= 5, "{:#?}", sim.check_runs());
    let commits: BTreeSet<_> = sim.state.items().filter_map(|item| item.landing.last_commit()).collect();
    assert_eq!(commits.len(), 8);
}

#[test]
fn with_a_batch_of_one_every_commit_is_checked_alone() {
    let mut sim = slow(4);
    sim.rules.batch = 1;
    assert!(sim.run().check_runs().iter().all(|order| order.items.len() <= 1));
    assert_eq!(sim.world.history.len(), 5);
}

#[test]
fn one_red_item_in_a_batch_goes_back_alone() {
    for red in 1..=8 {
        let mut sim = slow(8);
        sim.script(&red.to_string(), "checks", [Reply::Fail(TestFailure)]);
        assert_eq!(dev_turns(sim.run()), (1..=8).map(|id| 1 + usize::from(id == red)).collect::<Vec<_>>());
    }
}

#[test]
fn of_two_items_that_break_only_together_one_goes_back() {
    for (one, other) in [("1", "2"), ("2", "3"), ("2", "6"), ("5", "6")] {
        let mut sim = slow(6);
        while sim.state.items().any(|item| !item.is_built()) {
            sim.tick();
        }
        sim.world.clashes.push((version(&sim, one), version(&sim, other)));
        assert_eq!(dev_turns(sim.run()).iter().sum::<usize>(), 7);
    }
}

#[test]
fn an_item_that_is_green_only_thanks_to_another_never_lands_without_it() {
    let mut sim = slow(3);
    while sim.state.items().any(|item| !item.is_built()) {
        sim.tick();
    }
    sim.world.needs.push((version(&sim, "2"), version(&sim, "3")));
    sim.run_into("3", "review").pull("3", Intervention::Skip).unwrap().run().expect("2", Shipped, "");
    assert_eq!(sim.times("2", "dev").len(), 2);
    assert_eq!(sim.world.failure(sim.world.tree(&sim.world.base().id)), None);
}

#[test]
fn a_kill_at_any_moment_of_a_batch_repeats_no_finished_turn() {
    for ticks in 0.. {
        let mut sim = slow(4);
        if !(0..ticks).all(|_| sim.tick()) {
            break;
        }
        assert_eq!(dev_turns(sim.restart().run()), [1; 4]);
        assert!(sim.state.items().all(|item| item.gate.review.closed == 1));
    }
}

#[test]
fn with_a_slow_suite_a_chain_does_not_wait_for_each_links_checks() {
    let mut sim = slow(4);
    sim.read([task("1", &[]), task("2", &["1"]), task("3", &["2"]), task("4", &["3"])]);
    assert_eq!(dev_turns(sim.run()), [1; 4]);
    assert_eq!(sim.times("4", "dev")[0] - sim.times("1", "dev")[0], 3000);
}

#[test]
fn speculation_wastes_at_most_a_tenth_however_many_turns_are_red() {
    for (every, jobs) in [2, 3, 5, 8].into_iter().flat_map(|every| [2, 4, 8].map(|jobs| (every, jobs))) {
        let mut sim = slow(24);
        sim.rules.jobs = jobs;
        for id in (1..=24).step_by(every) {
            sim.script(&id.to_string(), "checks", [Reply::Fail(TestFailure)]);
        }
        let needed = dev_turns(sim.run()).iter().sum::<usize>() + 24;
        let wasted = (1..=24).map(|id| sim.times(&id.to_string(), "review").len() - 1).sum::<usize>();
        assert!(wasted * 10 <= needed, "{wasted} of {needed}, with {jobs} jobs and one in {every} red");
    }
}

#[test]
fn a_short_outage_during_a_batch_is_blamed_on_nobody() {
    for (start, length) in (1..8).flat_map(|start| (1..5).map(move |length| (start * 1000 + 1, length * 1000))) {
        let mut sim = slow(4);
        sim.world.outage = start..start + length;
        sim.run().restart().run().restart().run();
        assert!(sim.state.items().all(|item| item.dev.summaries.len() <= 1), "from {start} for {length}");
    }
}
