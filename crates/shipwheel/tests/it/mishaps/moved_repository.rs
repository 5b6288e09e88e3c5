//! The user moves or copies the repository while it has unfinished work.

use std::fs;

use crate::world::{Running, World, wait_until};

const SLOW_DEV: &str = r#"dev() { work; touch "$LOG/edited"; await go; finished; }"#;
const BOTH_TURNS: &str = "work on item 1, turn 1\nwork on item 1, turn 2\n";

fn in_mid_turn() -> (World, Running) {
    let world = World::new(SLOW_DEV);
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.log.join("edited").exists());
    (world, running)
}

fn move_to(world: &mut World, place: &str) {
    let new = world.home.with_file_name(place);
    fs::create_dir_all(new.parent().unwrap()).unwrap();
    fs::rename(&world.repo, &new).unwrap();
    world.repo = new;
}

#[test]
fn a_killed_turn_finds_its_edits_after_the_repository_is_moved() {
    for place in ["renamed", "projects/repo"] {
        let (mut world, running) = in_mid_turn();
        drop(running);
        move_to(&mut world, place);
        world.release("go");
        world.run(&["loop"]).exits(0);
        assert_eq!(world.read("item-1.txt"), BOTH_TURNS, "{place}");
    }
}

#[test]
fn a_repository_that_is_moved_during_a_turn_loses_no_edit() {
    let (mut world, running) = in_mid_turn();
    let old = world.repo.clone();
    move_to(&mut world, "renamed");
    world.release("go");
    world.assert_no_item_failed(&running.finish());
    assert!(!old.exists(), "the run wrote to where the repository was");
    world.run(&["loop"]).exits(0);
    assert!(world.read("item-1.txt").starts_with("work on item 1, turn 1\n"), "{}", world.read("item-1.txt"));
}

#[test]
fn a_turn_that_ends_after_a_move_is_paid_for_once() {
    for (role, work) in [("dev", "work; await go; COST=2 finished"), ("review", "await go; COST=2 judged")] {
        let mut world = World::new(&format!("{role}() {{ {work}; }}"));
        let running = world.issue(1, "Do it.").start(&["loop"]);
        wait_until(|| world.calls_to(role) == 1);
        move_to(&mut world, "renamed");
        world.release("go");
        let ran = running.finish();
        world.run(&["loop"]).exits(0);
        assert_eq!(world.calls_to(role), 1, "{role}");
        assert_eq!(world.status("1")["cost_usd"].as_f64().unwrap().floor(), 2.0, "{role}");
        assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\n");
        assert!(!ran.stderr.contains("disk"), "{}", ran.stderr);
        ran.exits(2).says("hint: if you have moved the repository");
    }
}

#[test]
fn a_held_change_lands_after_a_move_and_clean_finds_the_old_worktrees() {
    let mut world = World::new("dev() { echo 'Be brief.' >CLAUDE.md; finished; }");
    world.issue(1, "Do it.").run(&["loop"]).exits(3);
    move_to(&mut world, "renamed");
    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls_to("dev"), 1);
    world.run(&["clean"]).exits(0);
    assert_eq!(world.sh("find ~/.local/state -name check.sh"), "");
}

#[test]
fn a_copy_of_the_repository_does_not_take_the_originals_worktrees() {
    let (mut world, running) = in_mid_turn();
    drop(running);
    world.release("go");
    world.sh("cp -a . ../copy");
    let original = std::mem::replace(&mut world.repo, world.home.with_file_name("copy"));
    world.agent("dev() { echo 'in the copy' >item-1.txt; finished; }").run(&["loop"]).exits(0);
    world.run(&["clean"]).exits(0);

    world.repo = original;
    world.agent("").run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 3\n");
}
