//! An idle slot does not wait for a slow suite.

use crate::world::{World, wait_until};

/// The suite and dev's turn both take time, and a run with item 1's work in it ends at `go`.
fn slow(roles: &str, check: &str) -> World {
    let world = World::new(&format!("dev() {{ sleep 0.5; work; finished; }}\n{roles}"));
    let hold = r#"sleep 0.5; [ ! -e item-1.txt ] || until [ -e "$LOG/go" ]; do sleep 0.02; done"#;
    world.test(&world.with_log(&format!("{hold}\n{check}"))).issue(1, "Do it.");
    world.configure("checks.work_ahead = true");
    world
}

#[test]
fn a_review_and_a_dependant_begin_beside_the_checks_and_nothing_lands_before_they_pass() {
    let world = slow("", "");
    let running = world.issue(2, "Depends on: #1").start(&["loop", "--lane", "quick"]);
    wait_until(|| ["review 1 1", "dev 2 1"].iter().all(|call| world.calls().contains(&call.to_string())));
    assert!(world.landed().is_empty() && !world.prompt("review", "1", 1).contains("Checks that passed"));
    world.release("go");
    running.finish().exits(0);
    assert_eq!((world.landed(), world.calls().len()), (vec!["1".into(), "2".into()], 4));
}

#[test]
fn an_early_review_is_ended_when_the_checks_fail_and_approves_nothing() {
    let world =
        slow("review() { [ $CALL = 1 ] && await never; judged; }", "[ ! -e item-1.txt ] || grep 'turn 2' item-1.txt");
    let running = world.start(&["loop", "--lane", "quick"]);
    wait_until(|| world.calls_to("review") == 1);
    world.release("go");
    running.finish().exits(0);
    assert!(world.prompt("review", "1", 2).contains("+work on item 1, turn 1\n+work on item 1, turn 2"));
}

#[test]
fn a_dependant_that_is_blocked_by_a_red_prerequisite_gets_a_turn_on_its_repair() {
    let dev = r#"dev() { sleep 0.5; if [ $ITEM = 2 ] && ! grep -q 'turn 2' item-1.txt
        then verdict '{"status": "blocked", "summary": "Item 1 is broken."}'; touch "$LOG/go"; else work; finished; fi; }"#;
    let world = slow(dev, "[ ! -e item-1.txt ] || grep 'turn 2' item-1.txt");
    world.issue(2, "Depends on: #1").run(&["loop", "--lane", "quick"]).exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
}

#[test]
fn no_review_begins_beside_the_checks_when_that_is_turned_off() {
    let world = slow("", "[ ! -e item-1.txt ] || grep 'turn 2' item-1.txt");
    world.configure("checks.work_ahead = false").release("go");
    world.run(&["loop", "--lane", "quick"]).exits(0);
    assert_eq!(world.calls()[..3], ["dev 1 1", "dev 1 1", "review 1 1"]);
}
