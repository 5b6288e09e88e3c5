//! `doctor` says "Ready" only of what it has run.

use crate::world::{World, executable};

#[test]
fn a_red_base_is_not_ready_and_quick_does_not_say_that_it_is() {
    let world = World::new("");
    world.run(&["doctor"]).exits(0).says("the checks pass").says("Ready to run");
    world.test("no-such-program").run(&["doctor"]).exits(1).says("cannot find `no-such-program`").says("Not ready");
    assert!(!world.run(&["doctor", "--quick"]).exits(0).says("were not run").stdout.contains("Ready"));
    assert!(world.calls().is_empty());
}

#[test]
fn the_checks_are_confined_as_in_a_run() {
    let world = World::new("");
    let secret = world.home.join("data");
    crate::world::write(&secret, "");
    world.test(&format!("cat {}", secret.display())).run(&["doctor"]).exits(1).says("readable = [\"~/data\"]");
}

#[test]
fn a_hook_that_no_commit_could_pass_is_not_ready() {
    let world = World::new("");
    let tip = world.tip();
    executable(&world.repo.join(".git/hooks/pre-commit"), "no-such-linter");
    world.run(&["doctor"]).exits(1).says("fail  commit").says("no-such-linter");
    executable(&world.repo.join(".git/hooks/pre-commit"), "true");
    world.run(&["doctor"]).exits(0).says("ok    commit");
    assert_eq!(world.tip(), tip);
}
