//! Kills, signals and panics at chosen moments, and what people do before the next run.

use rustix::process::Signal;

use super::EVENTFUL;
use crate::features::{REQUIREMENTS, path};
use crate::world::{Running, World};

/// Dev's first turn edits, and never ends.
const STALLS: &str = r#"dev() { work; [ $CALL != 1 ] || { touch "$LOG/edited"; await never; }; finished; }"#;
const BOTH_TURNS: &str = "work on item 1, turn 1\nwork on item 1, turn 2\n";

fn killed_in_mid_turn() -> World {
    let world = World::new(STALLS);
    let running = world.issue(1, "Do it.").start(&["loop"]);
    world.wait_for("edited");
    drop(running);
    world
}

#[test]
fn no_agent_check_or_grandchild_outlives_a_killed_engine_even_without_a_rerun() {
    for kill in [Running::signal, Running::signal_group] {
        let world = World::new(
            r#"dev() { work; [ $ITEM = 1 ] || { setsid sleep 600 & trap '' TERM HUP INT; touch "$LOG/agent"; await never; }; finished; }"#,
        );
        let check =
            format!("[ ! -e item-1.txt ] || {{ setsid sleep 600 & touch {:?}; sleep 600; }}", world.log.join("check"));
        world.write("tests/slow_test.sh", &check).commit();
        let running = world.issue(1, "Do it.").issue(2, "Do it.").start_as_job(&["loop"]);
        world.wait_for("agent");
        world.wait_for("check");
        kill(&running, Signal::KILL);
        world.wait_for_no_process();
    }
}

#[test]
fn ctrl_c_ends_an_agent_that_ignores_it_and_puts_its_edits_on_the_branch() {
    let world = World::new(&format!("trap '' INT TERM\n{STALLS}"));
    let running = world.issue(1, "Do it.").start_as_job(&["loop"]);
    world.wait_for("edited");
    running.signal_group(Signal::INT);
    running.finish().exits(130).says("Interrupted");
    world.wait_for_no_process();
    assert_eq!(world.git(&["show", "feat/issue-1-issue-1:item-1.txt"]), "work on item 1, turn 1");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), BOTH_TURNS);
}

#[test]
fn ctrl_c_keeps_edits_that_only_a_check_of_the_base_could_tell_from_artifacts() {
    let world = World::new(&format!("echo more >other.txt\n{STALLS}\nreview() {{ judged; }}"));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    world.wait_for("edited");
    world.write("README.md", "# Moved on\n").commit();
    running.signal(Signal::INT);
    running.finish().exits(130);
    assert_eq!(world.git(&["show", "feat/issue-1-issue-1:item-1.txt"]), "work on item 1, turn 1");
}

#[test]
fn a_killed_turns_edits_survive_a_skip_and_a_retry_on_a_newer_base() {
    let world = killed_in_mid_turn();
    world.run(&["skip", "1"]).exits(0);
    world.write("README.md", "# Moved on\n").commit().run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), BOTH_TURNS);
}

#[test]
fn a_killed_turns_edits_go_on_its_branch_when_the_item_is_skipped_renamed_or_removed() {
    let changes: [fn(&World); 3] = [
        |world| drop(world.run(&["skip", "1"]).exits(0)),
        |world| _ = world.write(".shipwheel/issues/001.md", "# Another title\n\nExport the cards as CSV.\n"),
        |world| {
            std::fs::remove_file(world.repo.join(".shipwheel/issues/001.md")).unwrap();
            world.agent("").issue(2, "Do it.");
        },
    ];
    for change in changes {
        let world = killed_in_mid_turn();
        change(&world);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.git(&["show", "feat/issue-1-issue-1:item-1.txt"]), "work on item 1, turn 1");
    }
}

#[test]
fn a_killed_turns_edits_survive_an_edit_of_the_issue() {
    let world = killed_in_mid_turn();
    world.issue(1, "Do it with tabs.").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("with tabs"));
    assert_eq!(world.read("item-1.txt"), BOTH_TURNS);
}

#[test]
fn an_answer_that_a_correction_has_outdated_is_not_used_and_is_still_charged() {
    let world = World::new("");
    world.issue(1, "Do it.").kill_at("after agent", &["loop"]).run(&["steer", "1", "Use tabs"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), BOTH_TURNS);
    assert_eq!(world.turns_charged(), 3);
}

#[test]
fn a_goal_that_is_killed_again_and_again_is_one_item() {
    let (world, args) = (World::new(EVENTFUL), ["goal", "Fix the typo"]);
    for point in ["after creation", "after journal", "after agent", "after agent", "before land", "after land"] {
        world.kill_at(point, &args);
    }
    world.run(&args).exits(0);
    assert_eq!(world.calls(), ["dev goal-1 1", "review goal-1 1"]);
    assert_eq!(world.landed(), ["goal-1"]);
    world.assert_nothing_is_left();
}

#[test]
fn a_retro_that_was_journaled_gets_its_document_from_the_rerun() {
    let (world, args) = (World::new(EVENTFUL), ["ship", "export"]);
    world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "By hand.\n");
    world.kill_at("before memory", &args).run(&args).exits(0);
    assert!(world.read(&path("retro")).contains("It took two rounds."));
    assert_eq!(world.calls_to("retro"), 1);
}

#[test]
fn a_requested_retro_that_was_killed_is_paid_once_and_the_next_is_asked_afresh() {
    let world = World::new("");
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    world.kill_at("after journal", &["retro", "1"]).run(&["retro", "1"]).exits(0);
    assert_eq!((world.calls_to("retro"), world.turns_charged()), (1, 3));
    world.run(&["retro", "1"]).exits(0);
    assert_eq!(world.calls_to("retro"), 2);
}

#[test]
fn a_kill_while_git_writes_a_worktree_or_the_checkout_lets_git_finish() {
    // The first file that git writes is in a new worktree.
    for is_the_moment in ["true", "[ -e .git/index.lock ]"] {
        let world = World::new(r#"dev() { work; echo 1 >a.slow; finished; }"#);
        let (log, filter) = (world.log.display(), world.root.path().join("filter.sh"));
        let stall = format!("touch {log}/writing; until [ -e {log}/go ]; do sleep 0.02; done");
        crate::world::write(&filter, &format!("if {is_the_moment}; then {stall}; fi; cat"));
        world.write(".gitattributes", "*.slow filter=slow\n").write("a.slow", "0\n").commit();
        world.git(&["config", "filter.slow.smudge", &format!("sh {}", filter.display())]);
        let running = world.issue(1, "Do it.").start_as_job(&["loop"]);
        world.wait_for("writing");
        running.signal_group(Signal::KILL);
        drop(running);
        let rerun = world.start(&["loop"]);
        world.release("go");
        rerun.finish().exits(0);
        assert_eq!((world.landed(), world.read("a.slow")), (vec!["1".into()], "1\n".into()));
        world.assert_nothing_is_left();
    }
}

#[test]
fn a_panic_in_any_thread_ends_the_run_and_the_next_carries_on() {
    let world = World::new("");
    world.issue(1, "Do it.");
    for (point, code) in [("before check", 2), ("after agent", 3), ("before land", 3)] {
        world.run_until(&format!("panic {point}"), &["loop"]).exits(code).says("a bug in Shipwheel");
    }
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
}

#[test]
fn a_panic_in_the_engines_own_loop_ends_the_agents() {
    let world = World::new(STALLS);
    // The view is written a second time while dev is at work.
    world.issue(1, "Do it.").run_until("panic after view 2", &["loop"]).exits(2).says("a bug in Shipwheel");
    world.wait_for_no_process();
}

#[test]
fn a_run_that_can_start_no_thread_says_so() {
    let world = World::new("");
    let mut command = world.issue(1, "Do it.").shipwheel(&["loop"]);
    Running::start(command.env("RUST_MIN_STACK", (1u64 << 60).to_string()))
        .finish()
        .exits(2)
        .says("cannot start a thread");
    world.run(&["loop"]).exits(0);
}
