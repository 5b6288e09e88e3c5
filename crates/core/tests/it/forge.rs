//! The way through a forge: CI on the very head, and a base that others move.

use shipwheel_core::events::Millis;
use std::time::Duration;

use shipwheel_core::events::{ForgeStep, Step};
use shipwheel_core::failure::FailureClass::{CiFailure, NetworkError};
use shipwheel_core::rules::Destination;
use shipwheel_core::status::Status::{Failed, Shipped, Waiting};

use crate::replies::{Reply, honest, stumbles};
use crate::sim::Sim;

fn on_forge() -> Sim {
    let mut sim = Sim::single();
    sim.rules.destination = Destination::ForgeBase;
    sim
}

/// Others move the base before each of the first `times` merges.
fn overtaken(times: usize) -> Sim {
    let (mut sim, mut left) = (on_forge(), times);
    sim.actor = Box::new(move |item, step, _| match step {
        Step::Forge(ForgeStep::Merge) if left > 0 => {
            left -= 1;
            Reply::BaseMoved
        }
        _ => honest(item, step),
    });
    sim
}

#[test]
fn ci_that_fails_goes_back_to_dev_twice_at_most() {
    let mut sim = on_forge();
    sim.script("1", "ci", [Reply::Fail(CiFailure)]).run().expect("1", Shipped, "");
    assert_eq!(sim.times("1", "review").len(), 2);
    on_forge().script("1", "ci", vec![Reply::Fail(CiFailure); 3]).run().expect("1", Failed, "ci_failure after 2");
}

#[test]
fn silence_passes_only_where_ci_has_never_reported() {
    on_forge().script("1", "ci", [Reply::Silent]).run().expect("1", Shipped, "");
    let mut sim = on_forge();
    sim.rules.max_wait = Duration::from_secs(1);
    sim.rules.ci_grace = Duration::from_secs(1);
    sim.script("1", "ci", [Reply::Fail(CiFailure), Reply::Silent]).run().expect("1", Waiting, "a first check");
}

#[test]
fn an_overtaken_pull_request_is_checked_and_run_through_ci_again_but_not_for_ever() {
    assert_eq!(overtaken(9).run().expect("1", Shipped, "").times("1", "ci").len(), 10);
    overtaken(10).run().expect("1", Waiting, "the base moved 10 times");
}

#[test]
fn a_pull_request_that_waited_is_merged_only_once_this_run_has_checked_it() {
    let mut sim = on_forge();
    sim.script("1", "land", [Reply::Pass, Reply::Pass, Reply::Park]).run().expect("1", Waiting, "waits for approval");
    sim.world.outage = 0..Millis::MAX;
    assert_eq!(sim.restart().run().world.history.len(), 1);
    sim.world.outage = 0..0;
    sim.restart().run().expect("1", Shipped, "");
}

#[test]
fn a_failure_after_hours_of_quiet_polling_is_a_new_outage() {
    let mut sim = on_forge();
    sim.rules.max_wait = Duration::from_secs(40);
    sim.duration = Box::new(|_, step| if *step == Step::Forge(ForgeStep::Ci) { 7 * 3_600_000 } else { 0 });
    sim.script("1", "ci", vec![stumbles(NetworkError); 3]).run().expect("1", Shipped, "");
}
