//! Honest runs, from the backlog to the base branch.

use crate::world::{World, wait_until};

#[test]
fn a_backlog_lands_in_dependency_order_one_commit_each() {
    let world = World::new("");
    world.issue(1, "Depends on: #3").issue(2, "Depends on: #1").issue(3, "## Acceptance Criteria\n- [ ] It works");
    world.run(&["loop"]).exits(0).says("3 shipped");
    assert_eq!(world.landed(), ["3", "1", "2"]);
    assert_eq!(
        world.git(&["log", "-3", "--format=%s by %an"]),
        "Issue 2 by Tester\nIssue 1 by Tester\nIssue 3 by Tester"
    );
    assert_eq!(world.read("item-2.txt"), "work on item 2, turn 1\n");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .shipwheel/");
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");

    let calls = world.calls().len();
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls().len(), calls);
}

#[test]
fn a_typo_costs_two_agent_calls() {
    let world = World::new("");
    let ran = world.run(&["goal", "Fix the typo", "--until", "It is spelled right", "--json"]).exits(0);
    assert_eq!(world.calls(), ["dev goal-1 1", "review goal-1 1"]);
    assert_eq!(ran.item("goal-1")["lane"], "quick");
    assert_eq!(world.input("review", "goal-1", 1)["criteria"][0]["text"], "It is spelled right");
}

#[test]
fn a_blocked_review_costs_a_round_and_qa_waits_for_it() {
    let world = World::new(
        r#"review() { if [ $ROUND = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi; }"#,
    );
    world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    assert_eq!(world.calls()[..6], ["dev 1 1", "predict 1 1", "review 1 1", "dev 1 2", "review 1 2", "qa 1 2"]);
    assert!(world.prompt("dev", "1", 2).contains("Off by one"));
    assert_eq!(world.status("1")["round"], 2);
}

#[test]
fn a_dev_turn_that_was_killed_finds_its_edits_again() {
    let world = World::new(r#"dev() { work; [ $CALL = 2 ] || { touch "$LOG/edited"; await never; }; finished; }"#);
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.log.join("edited").exists());
    drop(running);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
}

#[test]
fn steering_interrupts_the_dev_turn_and_keeps_its_edits() {
    let world = World::new(r#"dev() { work; touch "$LOG/edited"; [ $CALL = 1 ] && await never; await go; finished; }"#);
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.log.join("edited").exists());
    world.run(&["steer", "1", "Use tabs"]).exits(0);
    world.release("go");
    running.finish().exits(0);
    assert!(world.prompt("dev", "1", 2).contains("Use tabs"));
    assert_eq!(world.read("item-1.txt").lines().count(), 2);
}
