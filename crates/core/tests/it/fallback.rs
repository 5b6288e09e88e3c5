//! Who takes over at a usage limit, and when they hand back.

use shipwheel_core::events::Event;
use shipwheel_core::failure::FailureClass::*;
use shipwheel_core::role::Role;
use shipwheel_core::status::Status::*;

use crate::replies::*;
use crate::sim::{Sim, agents};

const WEEK: u64 = 7 * 24 * 3600;

fn with_fallback(names: &[&str]) -> Sim {
    let mut sim = Sim::single();
    sim.rules.fallback = agents(names);
    sim
}

/// Each turn, as `ROLE:AGENT`.
fn turns(sim: &Sim) -> String {
    let spent = sim.journal.iter().filter_map(|record| match &record.event {
        Event::Spent { role, agent, .. } => Some(format!("{role}:{agent}")),
        _ => None,
    });
    spent.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_fallback_takes_over_for_however_long_and_hands_back_at_the_reset() {
    for (seconds, expected) in [(1, "dev:a dev:b review:a"), (WEEK, "dev:a dev:b review:b")] {
        let mut sim = with_fallback(&["b"]);
        sim.script("1", "dev", [told_to_wait(UsageLimit, seconds)]).run().expect("1", Shipped, "");
        assert_eq!(turns(&sim), expected);
        assert_eq!(sim.row("1").notices[0], "b played dev while a was at its usage limit");
    }
}

#[test]
fn a_limit_that_was_covered_does_not_count_against_the_next_outage() {
    let mut sim = with_fallback(&["b"]);
    sim.rules.max_wait = std::time::Duration::from_millis(900);
    sim.script("1", "dev", [told_to_wait(UsageLimit, 1)]);
    sim.script("1", "review", [told_to_wait(RateLimit, 0)]).run().expect("1", Shipped, "");
    assert_eq!(turns(&sim), "dev:a dev:b review:a review:a");
}

#[test]
fn any_other_outage_is_waited_out() {
    for class in [RateLimit, NetworkError] {
        let mut sim = with_fallback(&["b"]);
        sim.script("1", "dev", [told_to_wait(class, 60)]).run().expect("1", Shipped, "");
        assert_eq!(turns(&sim), "dev:a dev:a review:a");
    }
}

#[test]
fn fallbacks_go_in_order_and_the_run_pauses_only_when_nobody_is_back_in_time() {
    let mut sim = with_fallback(&["b", "c"]);
    sim.script("1", "dev", vec![told_to_wait(UsageLimit, WEEK); 3]).run().expect("1", Waiting, "max_wait");
    assert_eq!(turns(&sim), "dev:a dev:b dev:c");

    let mut sim = with_fallback(&["b"]);
    sim.script("1", "dev", [told_to_wait(UsageLimit, 3600), told_to_wait(UsageLimit, WEEK)])
        .run()
        .expect("1", Shipped, "");
    assert_eq!(turns(&sim), "dev:a dev:b dev:a review:a");
}

#[test]
fn a_reviewer_that_stands_in_for_another_gives_two_reviews_one_after_the_other() {
    let mut sim = with_fallback(&["b"]);
    sim.rules.agents.insert(Role::Review, agents(&["a", "b"]));
    sim.script("1", "dev", [told_to_wait(UsageLimit, WEEK)]).run().expect("1", Shipped, "");
    assert_eq!(turns(&sim), "dev:a dev:b review:b review:b");
    let times = sim.times("1", "review");
    assert_eq!(times[1] - times[0], 1000);
}
