//! A person's own changes, and the side runs that judge them.

use shipwheel_core::events::OwnCommand::{Land, Review};
use shipwheel_core::failure::FailureClass::{AuthFailure, TestFailure};
use shipwheel_core::status::Status::{Shipped, Waiting};
use shipwheel_core::task::{Task, TaskKind};

use crate::replies::{Reply, finding, finds, stumbles};
use crate::sim::{Sim, task};

fn own() -> Sim {
    Sim::new([Task { kind: TaskKind::Branch, ..task("1", &[]) }])
}

#[test]
fn only_the_very_work_that_review_passed_lands() {
    let mut sim = own();
    sim.script("1", "review", [finds([finding("important", "Wrong")])]);
    sim.submit("1", Review, true).run().submit("1", Land, false).run().expect("1", Waiting, "F1 Wrong");
    sim.submit("1", Review, true).run().submit("1", Land, true).run().expect(
        "1",
        Waiting,
        "not what the last review saw",
    );
    sim.submit("1", Review, false).run().submit("1", Land, false).run().expect("1", Shipped, "");
    assert!(sim.times("1", "dev").is_empty());
}

#[test]
fn work_that_fails_on_the_newer_base_goes_back_to_the_person() {
    let mut sim = own();
    sim.script("1", "land", [Reply::Fail(TestFailure)]);
    sim.submit("1", Review, true).run().submit("1", Land, false).run().expect("1", Waiting, "the checks fail");
}

#[test]
fn a_side_runs_cost_and_lost_login_are_not_the_engines() {
    let mut sim = own();
    sim.turn_usd = 3.0;
    sim.script("1", "review", [stumbles(AuthFailure)]).submit("1", Review, true).run();
    assert!(sim.state.run_of(sim.run_id).pause.as_ref().unwrap().contains("needs a login"));
    let engine = &sim.state.run;
    assert!(engine.pause.is_none() && engine.auth_failure.is_none() && engine.usage.cost_usd == 0.0);
}

#[test]
fn an_engine_that_starts_leaves_a_side_runs_steps_alone() {
    let mut sim = own();
    sim.submit("1", Review, true).run_into("1", "review").restart();
    assert_eq!(sim.item("1").progress.running.len(), 1);
}
