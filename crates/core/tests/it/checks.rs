//! The base, flaky checks, and who is to blame for a failure.

use shipwheel_core::events::Millis;
use shipwheel_core::events::{Event, Start};
use shipwheel_core::failure::FailureClass::{NetworkError, TestFailure};
use shipwheel_core::rules::RedBase;
use shipwheel_core::status::Status::{Shipped, Waiting};

use crate::replies::{Reply, stumbles};
use crate::sim::{Sim, task};

fn independent(count: usize) -> Sim {
    Sim::new((1..=count).map(|id| task(&id.to_string(), &[])))
}

/// The runs of the checks with these numbers fail, whatever they are given.
fn failing(mut sim: Sim, runs: &'static [usize]) -> Sim {
    let mut number = 0;
    sim.flakes = Box::new(move || {
        number += 1;
        runs.contains(&number)
    });
    sim
}

#[test]
fn green_holds_for_one_run_and_a_red_base_stops_the_next_before_any_turn() {
    let mut sim = Sim::single();
    sim.run().read([task("2", &[])]);
    sim.world.outage = 0..Millis::MAX;
    sim.restart().run();
    assert!(sim.state.run.error.as_ref().unwrap().problem.contains("main is red before any change"));
    assert!(sim.starts("2").is_empty());
}

#[test]
fn a_red_base_is_worked_on_only_when_the_run_was_told_to() {
    for (red_base, goes_on) in [(RedBase::Refuse, false), (RedBase::Repair, true), (RedBase::Accept, true)] {
        let mut sim = failing(Sim::single(), &[1, 2]);
        sim.rules.red_base = red_base;
        assert_eq!(sim.run().row("1").status == Shipped, goes_on);
    }
}

#[test]
fn a_database_that_goes_down_at_any_moment_pauses_the_run_and_costs_no_turn() {
    for begins in (200..9000).step_by(100) {
        let mut sim = independent(6);
        sim.duration = Box::new(|_, step| if step.role().is_some() { 1000 } else { 100 });
        sim.world.outage = begins..Millis::MAX;
        let has_shipped_all = sim.run().rows().iter().all(|row| row.status == Shipped);
        assert!(has_shipped_all || sim.state.run.pause.as_ref().unwrap().contains("main has turned red"));
        sim.world.outage = 0..0;
        sim.restart().run();
        for id in ["1", "2", "3", "4", "5", "6"] {
            assert_eq!(sim.expect(id, Shipped, "").times(id, "dev").len(), 1, "down at {begins}");
        }
    }
}

#[test]
fn a_check_that_fails_once_is_reported_and_costs_no_turn() {
    let mut sim = failing(Sim::single(), &[2]);
    sim.ships_after("implement checks review");
    assert_eq!(sim.row("1").notices, ["flaky check: `make test` failed, then passed on the same tree"]);
}

#[test]
fn a_pass_after_a_failure_counts_only_without_the_caches_that_the_failure_may_have_left() {
    // The base, the patch, the base again, the patch with its caches, and the patch without them.
    let mut sim = failing(Sim::single(), &[2, 5]);
    sim.has_caches = true;
    sim.ships_after("implement checks repair checks review");
    assert_eq!(sim.check_runs()[4].start, Start::Cold);
}

#[test]
fn an_item_on_a_base_that_was_broken_and_then_mended_is_moved_and_not_repaired() {
    let mut sim = Sim::single();
    sim.tick();
    sim.tick();
    let (broken, good) = (sim.world.commit_by_hand(), sim.world.history[0].clone());
    sim.world.quality.insert(broken, Some(TestFailure));
    sim.run().expect("1", Waiting, "has turned red");
    sim.world.history.push(good);
    sim.restart().ships_after("implement checks rebase checks review");
}

#[test]
fn turns_side_by_side_are_offered_no_more_than_the_run_has_left() {
    let mut sim = independent(4);
    sim.rules.run_usd = 25.0;
    while sim.state.run.reservations.len() < 4 {
        assert!(sim.tick());
    }
    let offers: Vec<_> = sim.state.run.reservations.iter().map(|held| held.usd).collect();
    assert_eq!(offers, [6.25; 4]);
}

#[test]
fn a_turn_waits_for_money_that_another_holds_rather_than_run_out() {
    let mut sim = independent(4);
    (sim.rules.run_usd, sim.turn_usd) = (26.0, 4.0);
    sim.run();
    let offers = sim.journal.iter().filter_map(|record| match record.event {
        Event::Started { budget_usd, .. } => budget_usd,
        _ => None,
    });
    assert_eq!(offers.filter(|usd| *usd < 4.0).collect::<Vec<_>>(), [2.0]);
}

#[test]
fn a_night_of_sleep_in_a_wait_is_no_outage() {
    let mut sim = Sim::single();
    sim.script("1", "dev", vec![stumbles(NetworkError); 2]);
    while sim.state.run.outages.values().all(|outage| outage.until.is_none()) {
        sim.tick();
    }
    sim.now += 8 * 3_600_000;
    sim.run().expect("1", Shipped, "");
}

#[test]
fn an_item_whose_commits_are_lost_starts_again() {
    let mut sim = Sim::single();
    let item = sim.script("1", "land", [Reply::Pass, Reply::Park]).run().item("1").clone();
    sim.restart()
        .record(Some(item.key.clone()), Event::Lost { commits: item.commits().into_iter().cloned().collect() });
    sim.ships_after("implement checks review stage land rebase implement checks review");
}

#[test]
fn invariant_9_a_pass_on_another_worker_does_not_make_a_failure_the_patchs() {
    let mut sim = Sim::new([task("1", &[]), task("2", &[])]);
    (sim.rules.batch, sim.rules.waits_for_checks) = (1, true);
    let (unlucky, mut has_broken) = (sim.item("1").key.clone(), false);
    sim.placement = Box::new(move |order| {
        has_broken |= order.items.contains(&unlucky);
        let is_on_it = has_broken && (order.items.is_empty() || order.items.contains(&unlucky));
        (Some(if is_on_it { "broken" } else { "sound" }.into()), is_on_it)
    });
    sim.run().expect("1", Waiting, "has turned red");
    assert_eq!(sim.times("1", "dev").len(), 1);
}
