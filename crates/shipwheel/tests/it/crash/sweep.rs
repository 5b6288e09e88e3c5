//! Kills a command at each of its crash points in turn, each time in a new project, and runs it again.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::EVENTFUL;
use crate::features::{REQUIREMENTS, path};
use crate::planning::DESIGN;
use crate::world::World;

const WORKERS: usize = 3;

/// Gives `rerun` each killed world with the name of its crash point. Every one of `effects` must have had both.
fn sweep(world: impl Fn() -> World + Sync, args: &[&str], effects: &[&str], rerun: impl Fn(&World, &str) + Sync) {
    let (next, passed) = (AtomicUsize::new(1), Mutex::new(BTreeSet::new()));
    let work = || {
        loop {
            let (world, number) = (world(), next.fetch_add(1, Ordering::Relaxed));
            let killed = world.run_until(&number.to_string(), args);
            let Some((_, point)) = killed.stderr.lines().find_map(|line| line.split_once("failpoint: ")) else {
                return drop(killed.exits(0));
            };
            world.wait_for_no_process();
            let outcome = std::thread::scope(|scope| scope.spawn(|| rerun(&world, point)).join());
            assert!(outcome.is_ok(), "after a kill at crash point {number}, {point}:\n{}", killed.stderr);
            passed.lock().unwrap().insert(point.to_owned());
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
    println!("{} crash points", next.into_inner() - 1 - WORKERS);
    let expected = effects.iter().flat_map(|effect| [format!("before {effect}"), format!("after {effect}")]);
    assert_eq!(passed.into_inner().unwrap(), expected.collect());
}

/// For a command with one job, which takes `turns` agent turns when nothing disturbs it.
fn rerun_pays_for_no_turn_twice(world: &World, point: &str, args: &[&str], turns: usize) {
    let (begun, ended) = (world.calls().len(), world.receipts());
    assert!(begun - ended <= usize::from(!point.ends_with(" agent")), "{begun} turns began and {ended} ended");
    world.run(args).exits(0);
    assert_eq!(world.calls().len() - begun, turns - ended, "{:?}", world.calls());
    assert_eq!(world.turns_charged(), turns);
    world.assert_no_edit_is_lost();
    world.assert_nothing_is_left();
}

#[test]
fn invariant_5_killed_at_any_crash_point_a_rerun_loses_nothing_and_repeats_nothing() {
    let args = ["loop", "--jobs", "1"];
    let world = || {
        let world = World::new(EVENTFUL);
        world
            .write(".shipwheel/issues/1.md", "---\nlabels: [\"lane:full\"]\n---\n# Count\n")
            .issue(2, "Depends on: #1");
        world
    };
    let effects = ["creation", "journal", "worktree", "agent", "check", "branch", "land", "memory", "view"];
    sweep(world, &args, &effects, |world, point| {
        rerun_pays_for_no_turn_twice(world, point, &args, 9);
        assert_eq!(world.landed(), ["1", "2"]);
        assert_eq!(world.git(&["ls-files", "tests/item*"]), "tests/item_1_test.sh");
        assert!(world.read(".shipwheel/memory/count.md").contains("Count from 0."));
    });
}

#[test]
fn a_feature_killed_at_any_crash_point_lands_once_with_all_its_documents() {
    let args = ["ship", "export", "--jobs", "1"];
    let world = || {
        let world = World::new(&format!("{EVENTFUL}\nreview() {{ judged; }}"));
        world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "By hand.\r\n");
        world
    };
    let effects =
        ["creation", "journal", "worktree", "agent", "check", "branch", "land", "document", "removal", "view"];
    sweep(world, &args, &effects, |world, point| {
        rerun_pays_for_no_turn_twice(world, point, &args, 4);
        assert_eq!(world.landed(), ["export"]);
        assert_eq!(world.git(&["ls-files", "docs"]).lines().count(), 6);
        assert_eq!([world.read(&path("requirements")), world.read(&path("design"))], [REQUIREMENTS, "By hand.\r\n"]);
    });
}

#[test]
fn a_planning_role_killed_at_any_crash_point_is_paid_once() {
    let args = ["architect", "export"];
    let world = || {
        let world = World::planning("");
        world.write(&path("requirements"), REQUIREMENTS).reply("architect-1", json!({"document": "Too short."}));
        world.reply("architect", json!({"document": DESIGN}));
        world
    };
    sweep(world, &args, &["creation", "journal", "worktree", "agent", "document", "receipt"], |world, _| {
        world.run(&args).exits(0);
        assert_eq!((world.calls_to("architect"), world.turns_charged()), (2, 2));
        assert_eq!(world.read(&path("design")).trim(), DESIGN.trim());
    });
}
