//! A person's commits on an item's branch.

use super::*;
use crate::world::wait_until;

const BRANCH: &str = "feat/issue-1-issue-1";
const COMMIT: &str = "git add --all; git commit -q --author 'Pat <pat@example.com>' --date 2020-02-02T00:00:00Z";

/// Runs `script` in a worktree on the item's branch, and removes that.
fn on_branch(world: &World, script: &str) {
    world.sh(&format!("git worktree add -q ../mine {BRANCH}; (cd ../mine; {script}); git worktree remove ../mine"));
}

fn stopped_at_branch(roles: &str) -> World {
    let world = World::new(roles);
    world.configure("[land]\nmode = 'branch'").issue(1, "").run(&["loop"]).exits(3);
    world
}

fn history(world: &World, tip: &str) -> String {
    world.git(&["log", "--reverse", "--format=%an: %s", &format!("{tip}~3..{tip}")])
}

#[test]
fn they_land_as_they_were_written_and_cost_only_a_review() {
    let world = stopped_at_branch("");
    on_branch(
        &world,
        &format!("echo a >a.txt; {COMMIT} -m 'Add a' -m 'As F1 says.'; echo b >>item-1.txt; {COMMIT} -m 'Add b'"),
    );
    world.write("other.txt", "The base moves.\n").commit();
    for _ in 0..2 {
        world.run(&["loop"]).exits(3);
        assert_eq!(history(&world, BRANCH), "Tester: Issue 1\nPat: Add a\nPat: Add b");
    }
    world.configure("").run(&["loop"]).exits(0);
    assert_eq!(history(&world, "main"), "Tester: Issue 1\nPat: Add a\nPat: Add b");
    assert_eq!(
        world.git(&["show", "--format=%as %B", "--name-only", "main~"]),
        "2020-02-02 Add a\n\nAs F1 says.\n\n\na.txt"
    );
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nb\n");
    assert_eq!((world.calls_to("dev"), world.calls_to("review"), world.landed().len()), (1, 2, 1));
    assert_eq!(world.git(&["branch", "--list", BRANCH]), "");
}

#[test]
fn one_that_breaks_the_checks_is_repaired_and_named_in_the_items_message() {
    let world = stopped_at_branch("dev() { [ $CALL = 1 ] && work || echo mended >a.txt; finished; }");
    on_branch(&world, &format!("echo BROKEN >a.txt; {COMMIT} -m 'Add a'"));
    world.configure("").run(&["loop"]).exits(0);
    let expected = "Issue 1\n\nDid item 1.\n\nIncludes a commit by Pat:\n\nAdd a\n\nCo-authored-by: Pat <pat@example.com>\nShipwheel-Item";
    assert_eq!((last_message(&world), world.read("a.txt")), (expected.into(), "mended\n".into()));
}

#[test]
fn a_person_can_finish_what_dev_could_not() {
    let world = World::new(r#"dev() { work; verdict '{"status": "blocked", "summary": "No idea."}'; }"#);
    world.issue(1, "").run(&["loop"]).exits(1);
    on_branch(&world, &format!("echo a >a.txt; {COMMIT} -m 'Finish it'"));
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!((world.git(&["log", "-1", "--format=%an: %s"]), world.calls_to("dev")), ("Pat: Finish it".into(), 1));
    assert!(!world.git(&["log", "--format=%B"]).contains("No idea"));
}

#[test]
fn one_made_while_dev_was_at_work_loses_neither_side() {
    let world = World::new(
        r#"dev() { [ $CALL = 1 ] || await go; work; finished; }
        review() { [ $CALL = 1 ] && judged "$(finding important Wrong)" || judged '' "$(ruling F1 fixed)"; }"#,
    );
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 2);
    on_branch(&world, &format!("echo a >a.txt; {COMMIT} -m 'Add a'"));
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
    assert_eq!((world.last_files(), world.calls_to("dev")), ("a.txt".into(), 2));
}
