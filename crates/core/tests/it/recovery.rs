//! Retries, outages, budgets and restarts.

use std::time::Duration;

use shipwheel_core::events::{Duty, Step};
use shipwheel_core::failure::Failure;
use shipwheel_core::failure::FailureClass::*;
use shipwheel_core::intervention::Intervention;
use shipwheel_core::measure::Measure;
use shipwheel_core::role::Role;
use shipwheel_core::status::Status::*;

use crate::replies::*;
use crate::sim::{Sim, agents, task};

fn independent(count: usize) -> Sim {
    Sim::new((1..=count).map(|id| task(&id.to_string(), &[])))
}

/// The seconds between the end of each of dev's turns and the start of the next.
fn waits(failures: Vec<Reply>) -> Vec<i64> {
    let mut sim = Sim::single();
    sim.script("1", "dev", failures).run().expect("1", Shipped, "");
    sim.times("1", "dev").windows(2).map(|pair| (pair[1] - pair[0]) / 1000 - 1).collect()
}

#[test]
fn each_kind_of_failing_check_has_its_own_number_of_repairs() {
    for (class, repairs) in [(BuildFailure, 3), (TestFailure, 3), (LintFailure, 2)] {
        let mut sim = Sim::single();
        sim.script("1", "checks", vec![Reply::Fail(class); 9]).run();
        sim.expect("1", Failed, &format!("{class} after {repairs} repairs: it broke"));
        assert_eq!(sim.trace("1"), format!("implement checks{}", " repair checks".repeat(repairs)));
    }
}

#[test]
fn repairs_are_counted_per_round_and_start_none() {
    let round = [vec![Reply::Fail(BuildFailure); 3], vec![Reply::Fail(TestFailure); 3], vec![Reply::Pass]].concat();
    let mut sim = Sim::single();
    sim.script("1", "checks", round.clone()).script("1", "checks", round);
    sim.script("1", "review", [finds([finding("important", "Wrong")])]).run().expect("1", Shipped, "");
    assert_eq!(sim.row("1").round, 2);
}

#[test]
fn a_repair_that_is_cut_short_keeps_its_failure_and_still_counts() {
    let mut sim = Sim::single();
    sim.actor = Box::new(|item, step, _| match step {
        Step::Dev { duty: Duty::Repair, .. } if item.dev.draft => {
            assert!(item.check_failure().is_some());
            idles()
        }
        Step::Dev { duty: Duty::Repair, .. } => Reply::Stumble(Failure::new(RateLimit, "later"), Some(small())),
        Step::Checks => Reply::Fail(TestFailure),
        _ => honest(item, step),
    });
    sim.run().expect("1", Failed, "test_failure after 3 repairs");
    assert_eq!(sim.times("1", "checks").len(), 4);
}

#[test]
fn lint_fix_goes_before_dev_and_needs_no_review() {
    let linted = |step, failures| {
        let mut sim = Sim::single();
        sim.rules.has_lint_fix = true;
        sim.script("1", step, vec![Reply::Fail(LintFailure); failures]);
        sim
    };
    linted("checks", 2).ships_after("implement checks lint_fix checks repair checks review");
    linted("land", 1).ships_after("implement checks review stage lint_fix checks");
}

#[test]
fn a_conflict_is_resolved_checked_and_reviewed_twice_at_most() {
    let mut sim = Sim::single();
    sim.script("1", "land", [Reply::Conflict]).ships_after("implement checks review stage resolve checks review");
    assert_eq!(sim.row("1").round, 1);
    Sim::single().script("1", "land", vec![Reply::Conflict; 3]).run().expect("1", Failed, "merge_conflict after 2");
}

#[test]
fn conflict_markers_never_reach_the_checks() {
    let marked = edits(Measure { conflict_markers: vec!["src/0.rs".into()], ..small() });
    let mut sim = Sim::single();
    sim.script("1", "dev", [marked]).run().expect("1", Failed, "conflicts remain in src/0.rs");
    assert_eq!(sim.trace("1"), "implement resolve resolve");
}

#[test]
fn a_change_that_breaks_on_the_new_base_goes_back_to_dev() {
    let mut sim = Sim::single();
    sim.script("1", "land", [Reply::Fail(TestFailure)])
        .ships_after("implement checks review stage repair checks review");
}

#[test]
fn a_base_that_moves_is_staged_on_again() {
    Sim::single()
        .script("1", "land", [Reply::Pass, Reply::BaseMoved])
        .ships_after("implement checks review stage land");
}

#[test]
fn a_parked_item_is_looked_at_again_by_the_next_run() {
    let mut sim = Sim::single();
    sim.script("1", "land", [Reply::Pass, Reply::Park]).run().expect("1", Waiting, "in the way");
    sim.restart().ships_after("implement checks review stage land");
}

#[test]
fn timeouts_are_counted_across_restarts() {
    let mut sim = Sim::single();
    sim.script("1", "dev", [stumbles(Timeout), stumbles(Timeout), stumbles(AuthFailure), stumbles(Timeout)]);
    sim.run().expect("1", Waiting, "needs a login").restart().run().expect("1", Failed, "dev failed with timeout");
}

#[test]
fn work_that_a_timeout_cut_short_is_kept_and_reviewed() {
    let cut_short = Reply::Stumble(Failure::new(Timeout, "too slow"), Some(small()));
    Sim::single().script("1", "dev", [cut_short, idles()]).ships_after("implement implement checks review");
}

#[test]
fn a_crash_repeats_only_the_step_that_it_interrupted() {
    Sim::single().run_into("1", "review").restart().ships_after("implement checks review review");
}

#[test]
fn waits_follow_the_provider_then_the_table_and_grow_after_three() {
    assert_eq!(waits(vec![stumbles(RateLimit); 5]), [60, 60, 60, 120, 240]);
    assert_eq!(waits(vec![stumbles(NetworkError); 4]), [30, 30, 30, 60]);
    assert_eq!(waits(vec![told_to_wait(RateLimit, 5)]), [5]);
    assert_eq!(waits(vec![told_to_wait(UsageLimit, 3600); 5]), [3600; 5]);
}

#[test]
fn an_outage_holds_every_job_on_its_provider_and_no_other() {
    let mut sim = independent(2);
    sim.rules.agents.insert(Role::Review, agents(&["b"]));
    sim.script("1", "dev", [stumbles(RateLimit)]).script("2", "review", [finds([finding("important", "Wrong")])]).run();
    assert_eq!((sim.times("2", "review")[0], sim.times("2", "dev")[1]), (1000, 61_000));
}

#[test]
fn ten_minutes_without_a_network_fails_no_item() {
    for begins in [0, 1000, 2000, 4000] {
        let mut sim =
            Sim::new([task("1", &[]), task("2", &["1"]), task("3", &["2"]), task("4", &[]), task("5", &["3"])]);
        sim.actor = Box::new(move |item, step, now| match step.role() {
            Some(_) if (begins..begins + 600_000).contains(&now) => stumbles(NetworkError),
            _ => honest(item, step),
        });
        assert!(sim.run().rows().iter().all(|row| row.status == Shipped));
        assert!(sim.now > 600_000);
    }
}

#[test]
fn past_max_wait_the_run_pauses_and_nothing_fails() {
    for outage in [vec![stumbles(NetworkError); 4], vec![told_to_wait(UsageLimit, 3600)]] {
        let mut sim = Sim::single();
        sim.rules.max_wait = Duration::from_secs(100);
        sim.script("1", "dev", outage).run().expect("1", Waiting, "limits.max_wait");
        assert!(sim.now < 100_000);
        sim.restart().run().expect("1", Shipped, "");
    }
}

#[test]
fn an_unknown_failure_fails_one_item_and_three_in_a_row_pause_the_run() {
    let failing = |ids: [&str; 3]| {
        let mut sim = independent(5);
        sim.rules.jobs = 1;
        for id in ids {
            sim.script(id, "dev", [stumbles(Unknown)]);
        }
        sim.run().rows().iter().map(|row| row.status).collect::<Vec<_>>()
    };
    assert_eq!(failing(["1", "2", "4"]), [Failed, Failed, Shipped, Failed, Shipped]);
    assert_eq!(failing(["1", "2", "3"]), [Failed, Failed, Failed, Pending, Pending]);
}

#[test]
fn an_items_budget_counts_across_restarts_and_asks() {
    for (text, status) in [("yes", Shipped), ("no", Failed)] {
        let mut sim = Sim::single();
        sim.turn_usd = 30.0;
        sim.run().restart().run().expect("1", Waiting, "used $30.00");
        sim.pull("1", Intervention::Answer(text.into())).unwrap().run().expect("1", status, "");
    }
}

#[test]
fn a_runs_budget_counts_per_invocation_and_pauses() {
    let mut sim = independent(2);
    (sim.turn_usd, sim.rules.run_usd, sim.rules.jobs) = (1.0, 3.0, 1);
    sim.run().expect("1", Shipped, "").expect("2", Waiting, "limits.run_usd").restart().run().expect("2", Shipped, "");
}
