//! The laptop sleeps, or its clock is set, while a run waits.

use std::fs;

use shipwheel_testkit::tools::require;

use crate::world::{Running, World, wait_until, write};

const HOUR: i64 = 3600;

/// A project with one issue, on a machine whose clocks the test can shift.
fn with_a_clock(roles: &str) -> Option<World> {
    let compiler = require("cc")?;
    let mut world = World::new(roles);
    let library = world.log.join("clock.so");
    let mut compile = world.command(compiler.to_str().unwrap());
    compile.args(["-shared", "-fPIC", &format!("-DSHIFT={:?}", world.log.join("shift")), "-o"]).arg(&library);
    Running::start(compile.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mishaps/clock.c"))).finish().exits(0);
    world.env.push(("LD_PRELOAD".into(), library.to_str().unwrap().into()));
    world.issue(1, "Do it.");
    Some(world)
}

fn shift(world: &World, set: i64, slept: i64) {
    write(&world.log.join("shift.new"), &format!("{set} {slept}"));
    fs::rename(world.log.join("shift.new"), world.log.join("shift")).unwrap();
}

fn start_and_wait(world: &World, args: &[&str]) -> Running {
    let running = world.start(args);
    wait_until(|| running.has_said("waiting until"));
    running
}

#[test]
fn a_wait_ends_though_the_clock_is_set_back() {
    let roles = "dev() { if [ $CALL = 1 ]; then failure rate_limit 4; else work; finished; fi; }";
    let Some(world) = with_a_clock(roles) else { return };
    let running = start_and_wait(&world, &["loop"]);
    shift(&world, -24 * HOUR, 0);
    running.finish().exits(0);
}

#[test]
fn a_reviews_wait_ends_though_the_clock_is_set_back() {
    let roles = "review() { if [ $CALL = 1 ]; then failure rate_limit 4; else judged; fi; }";
    let Some(world) = with_a_clock(roles) else { return };
    let running = start_and_wait(world.write("mine.txt", "Mine.\n"), &["review"]);
    shift(&world, -24 * HOUR, 0);
    running.finish().exits(0);
}

/// The network is not up yet when the lid opens, ten hours after the first failure.
#[test]
fn a_night_of_sleep_or_a_clock_set_forward_is_not_an_outage() {
    let roles =
        "dev() { case $CALL in 1) failure network_error 4;; 2) failure network_error 0;; *) work; finished;; esac; }";
    for (set, slept) in [(0, 10 * HOUR), (10 * HOUR, 0)] {
        let Some(world) = with_a_clock(roles) else { return };
        let running = start_and_wait(&world, &["loop"]);
        shift(&world, set, slept);
        running.finish().exits(0);
    }
}

#[test]
fn a_usage_limit_that_was_slept_through_is_over() {
    let roles = "dev() { if [ $CALL = 1 ]; then failure usage_limit 3600; else work; finished; fi; }";
    let Some(world) = with_a_clock(roles) else { return };
    let running = start_and_wait(&world, &["loop"]);
    shift(&world, 0, 2 * HOUR);
    running.finish().exits(0);
}

#[test]
fn a_turn_that_was_slept_through_has_not_timed_out() {
    let Some(world) = with_a_clock("dev() { await go; sleep 0.5; work; finished; }") else { return };
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    shift(&world, 0, 10 * HOUR);
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn a_run_does_not_keep_a_wait_from_before_the_clock_was_set_back() {
    let roles = "dev() { if [ $CALL = 1 ]; then failure rate_limit 600; else work; finished; fi; }";
    let Some(world) = with_a_clock(roles) else { return };
    drop(start_and_wait(&world, &["loop"]));
    shift(&world, -24 * HOUR, 0);
    world.run(&["loop"]).exits(0);
    for view in [&["status"][..], &["log", "1"], &["stats"]] {
        world.run(view).exits(0);
    }
}

#[test]
fn sleep_ends_a_wait_after_the_clock_was_set_back() {
    let roles = "dev() { if [ $CALL = 1 ]; then failure usage_limit 3600; else work; finished; fi; }";
    let Some(world) = with_a_clock(roles) else { return };
    let running = start_and_wait(&world, &["loop"]);
    shift(&world, -24 * HOUR, 2 * HOUR);
    running.finish().exits(0);
}

#[test]
fn times_are_printed_as_the_clock_shows_them_after_it_was_set_back() {
    let Some(world) = with_a_clock("dev() { await go; failure usage_limit 3600; }") else { return };
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    // To noon of the day before, so that the wait ends on the day that it begins.
    shift(&world, -jiff::Timestamp::now().as_second() % (24 * HOUR) - 12 * HOUR, 0);
    world.release("go");
    wait_until(|| running.has_said("waiting until"));
    let said = running.said();
    assert!(said.lines().any(|line| line.starts_with("12:0") && line.contains("waiting until 13:0")), "{said}");
}
