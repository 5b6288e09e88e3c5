//! Each test takes a command out of a hint, and runs it as it was printed.

use std::path::Path;

use crate::world::{Ran, Running, World};

/// Runs the first command in backticks that has `part` in it, with words in place of "…".
#[track_caller]
pub fn follow(world: &World, said: &Ran, part: &str) -> Ran {
    let text = format!("{}{}", said.stdout, said.stderr);
    let mut commands = text.split('`').skip(1).step_by(2);
    let command = commands.find(|it| it.contains(part)).unwrap_or_else(|| panic!("no `{part}` in:\n{text}"));
    let folder = Path::new(env!("CARGO_BIN_EXE_shipwheel")).parent().unwrap().display();
    let script = format!("PATH='{folder}':$PATH; {}", command.replace('…', "My words"));
    Running::start(world.command("sh").args(["-c", &script])).finish()
}

#[test]
fn a_backlog_that_was_given_with_from_is_named_by_its_path() {
    for (file, from, text) in
        [("my list.md", "my list.md", "- [ ] Do it\n"), ("plans/next/1.md", "plans/next", "# Do it\n")]
    {
        let world = World::new("");
        world.write(file, text).run(&["loop", "--from", from, "--hold"]).exits(3);
        let report = world.run(&["report"]);
        let answered = follow(&world, &report, "answer").exits(0).says(from);
        follow(&world, &answered, "--from").exits(0);
        assert_eq!(world.landed().len(), 1);
    }
}

#[test]
fn work_that_is_not_built_yet_can_be_held_and_tried() {
    let world = World::new("");
    let refused = world.issue(1, "").issue(2, "").run(&["try", "2"]).exits(2);
    follow(&world, &refused, "--hold").exits(3);
    world.run(&["try", "2", "--", "test", "-e", "item-2.txt"]).exits(0);
    assert_eq!(world.status("1")["status"], "pending");
}

#[test]
fn a_blocked_dev_is_given_what_it_lacks_in_one_command() {
    let blocked = r#"verdict '{"status": "blocked", "summary": "Which key?"}'"#;
    let world = World::new(&format!("dev() {{ [ $CALL = 1 ] && {blocked} || {{ work; finished; }}; }}"));
    world.issue(1, "").run(&["loop"]).exits(1);
    let report = world.run(&["report"]);
    follow(&world, &report, "retry").exits(0);
    follow(&world, &report, "loop").exits(0);
    assert!(world.prompt("dev", "1", 2).contains("My words"));
}

/// Each of three items has rewritten the same line.
fn entangled() -> World {
    let world = World::new(r#"dev() { echo "hello $ITEM" >greeting.txt; work; finished; }"#);
    for id in 1..=3 {
        world.issue(id, "").run(&["loop"]).exits(0);
    }
    world
}

#[test]
fn a_revert_that_conflicts_names_the_later_items_to_revert_first() {
    let world = entangled();
    let order = "`shipwheel revert 3`, `shipwheel revert 2`, `shipwheel revert 1`;";
    let refused = world.run(&["revert", "1"]).exits(2).says(order);
    follow(&world, &refused, "revert 3").exits(0);
    world.run(&["revert", "1"]).exits(2).says("order: `shipwheel revert 2`, `shipwheel revert 1`;");
    for part in ["revert 2", "revert 1"] {
        follow(&world, &refused, part).exits(0);
    }
    assert_eq!(world.read("greeting.txt"), "hello\n");
}

#[test]
fn a_revert_that_conflicts_can_be_resolved_by_hand_and_the_item_then_built_again() {
    let world = entangled();
    world.write("greeting.txt", "hello all\n").commit();
    let refused = world.run(&["revert", "1"]).exits(2);
    assert!(!refused.stderr.contains("shipwheel revert 3"), "a person's commit conflicts too");
    follow(&world, &refused, "git revert").exits(1).says("CONFLICT");
    world.sh("git checkout --ours greeting.txt; git commit --all --no-edit");
    let status = world.run(&["status"]).says("it was reverted by");
    follow(&world, &status, "retry 1").exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 2\n");
}

#[test]
fn a_revert_that_fails_the_checks_can_be_tried_again_or_given_up() {
    let world = World::new("");
    world.issue(1, "").run(&["loop"]).exits(0);
    let failed = world.test("test -e item-1.txt").run(&["revert", "1"]).exits(1);
    follow(&world, &failed, "skip").exits(0);
    assert_eq!(world.run(&["report", "--json"]).json()["needs_you"], serde_json::json!([]));
    world.run(&["revert", "1"]).exits(1);
    world.sh("git rm tests/more_test.sh; git commit -m 'Drop the test'");
    follow(&world, &failed, "shipwheel revert").exits(0);
    assert_eq!(world.run(&["report", "--json"]).json()["needs_you"], serde_json::json!([]));
}
