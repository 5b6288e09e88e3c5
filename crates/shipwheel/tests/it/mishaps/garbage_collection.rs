//! The user deletes branches, and git prunes what nothing points to.

use super::ASK;
use crate::world::{World, wait_until};

const PRUNE: &str = "git reflog expire --expire=now --all; git gc --quiet --prune=now";
const BLOCKS_ONCE: &str = r#"review() {
    if [ $CALL = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi
}"#;

fn with_a_failed_item() -> World {
    let world = World::new(BLOCKS_ONCE);
    world.configure("gate.max_rounds = 1").issue(1, "Do it.").run(&["loop"]).exits(1);
    world
}

#[test]
fn work_outlives_its_branch_and_a_gc() {
    let world = with_a_failed_item();
    world.sh(&format!("git branch -D feat/issue-1-issue-1; {PRUNE}"));
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
}

#[test]
fn an_item_whose_commits_are_lost_starts_again() {
    let world = with_a_failed_item();
    let lost = world.git(&["rev-parse", "feat/issue-1-issue-1"]);
    world.sh(&format!(
        "git for-each-ref --format='delete %(refname)' | grep -vx 'delete refs/heads/main' | git update-ref --stdin
        {PRUNE}; ! git cat-file -e {lost}"
    ));
    for view in [&["status"][..], &["show", "1"], &["log", "1"]] {
        world.run(view).exits(0);
    }
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 2\n");
}

#[test]
fn a_change_that_waits_to_land_outlives_a_gc() {
    let world = World::new("");
    world.write("item-1.txt", "In the way.\n").issue(1, "Do it.").run(&["loop"]).exits(3);
    world.sh(&format!("rm item-1.txt; {PRUNE}"));
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1"]);
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
}

/// The base moves during each review, so that the commits which are checked and landed are on no branch.
#[test]
fn a_gc_during_every_turn_and_check_of_a_run_loses_nothing() {
    let world = World::new(&format!(
        r#"{ASK}
        dev() {{ work; ask gc; finished; }}
        review() {{
            ask commit
            if [ $CALL = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi
        }}"#
    ));
    world.test(&world.with_log(&format!("{ASK}\nask gc")));
    let running = world.issue(1, "Do it.").start(&["loop", "--jobs", "1"]);
    let ran = world.serve(running, |request| {
        if request == "commit" {
            world.sh("echo more >>README.md; git commit -qm More README.md");
        }
        world.sh(PRUNE);
    });
    ran.exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
    assert_eq!(world.calls_to("review"), 2);
}

#[test]
fn a_branch_that_is_deleted_during_a_turn_loses_nothing() {
    let world = World::new(&format!("{ASK}\nreview() {{ ask gc; judged; }}"));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    world.serve(running, |_| drop(world.sh(&format!("git branch -D feat/issue-1-issue-1; {PRUNE}")))).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\n");
}

#[test]
fn a_gc_while_items_share_a_run_of_the_checks_loses_nothing() {
    let world = World::new("dev() { [ $ITEM = 1 ] || await checking; work; finished; }");
    let check = r#"[ ! -e item-1.txt ] || touch "$LOG/checking"; ask "$(ls item-* | xargs)"
        git log -1 --format=%s >>"$LOG/checked" 2>&1"#;
    world.test(&world.with_log(&format!("{ASK}\n{check}")));
    let running = world.issue(1, "Do it.").issue(2, "Do it.").issue(3, "Do it.").start(&["loop", "--lane", "quick"]);
    let mut pruned = 0;
    let ran = world.serve(running, |files| match files {
        "item-1.txt" => wait_until(|| ["2", "3"].iter().all(|id| world.status(id)["reason"] == "waits for the checks")),
        _ if files.contains("item-2.txt item-3.txt") && pruned == 0 => {
            wait_until(|| world.landed() == ["1"]);
            world.sh(PRUNE);
            pruned += 1;
        }
        _ => {}
    });
    ran.exits(0);
    let checked = world.logged("checked");
    assert!(checked.contains("checked together") && !checked.contains("fatal"), "{checked}");
    assert_eq!((pruned, world.landed().len(), world.calls_to("dev")), (1, 3, 3));
    assert_eq!(world.git(&["for-each-ref", "refs/shipwheel"]), "");
}
