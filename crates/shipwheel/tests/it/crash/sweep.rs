//! Kills a command at each of its crash points in turn, each time in a new project, and runs it again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::json;

use super::EVENTFUL;
use crate::features::{REQUIREMENTS, path};
use crate::planning::DESIGN;
use crate::world::World;

const WORKERS: usize = 3;

/// Every crash point that `args` passes when nothing disturbs it, such as `after journal 7`.
fn crash_points(world: &World, args: &[&str]) -> Vec<String> {
    let (listing, mut times) = (world.run_until("list", args).exits(0).stderr, BTreeMap::new());
    let names = listing.lines().filter_map(|line| Some(line.split_once("failpoint: ")?.1));
    names.map(|name| format!("{name} {}", times.entry(name).and_modify(|time| *time += 1).or_insert(1))).collect()
}

fn effect(point: &str) -> &str {
    point.split(' ').nth(1).unwrap()
}

/// Gives `rerun` each killed world, with the effect that it was killed at. The command must have exactly `effects`.
fn sweep(world: impl Fn() -> World + Sync, args: &[&str], effects: &[&str], rerun: impl Fn(&World, &str) + Sync) {
    let points = crash_points(&world(), args);
    println!("{} crash points", points.len());
    assert_eq!(points.iter().map(|point| effect(point)).collect::<BTreeSet<_>>(), effects.iter().copied().collect());
    let left = Mutex::new(points.iter());
    let work = || {
        for point in std::iter::from_fn(|| left.lock().unwrap().next()) {
            let world = world();
            let killed = world.run_until(point, args);
            // How often these are written depends on which steps end together.
            assert!(killed.code.is_none() || ["journal", "view", "document"].contains(&effect(point)), "{killed:?}");
            world.wait_for_no_process();
            let outcome = std::thread::scope(|scope| scope.spawn(|| rerun(&world, effect(point))).join());
            assert!(outcome.is_ok(), "after a kill {point}:\n{}", killed.stderr);
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
}

/// For a command with one job, which takes `turns` agent turns when nothing disturbs it.
fn rerun_pays_for_no_turn_twice(world: &World, killed_at: &str, args: &[&str], turns: usize) {
    let (begun, ended) = (world.calls().len(), world.receipts());
    assert!(begun - ended <= usize::from(killed_at != "agent"), "{begun} turns began and {ended} ended");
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
    sweep(world, &args, &effects, |world, killed_at| {
        rerun_pays_for_no_turn_twice(world, killed_at, &args, 9);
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
    sweep(world, &args, &effects, |world, killed_at| {
        rerun_pays_for_no_turn_twice(world, killed_at, &args, 4);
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

#[test]
fn an_interview_or_a_second_opinion_that_was_killed_after_its_document_is_not_repeated() {
    let world = World::planning("");
    let finding = json!({"severity": "minor", "category": "design", "title": "No streaming", "problem": "Memory."});
    world.reply("clarify", json!({"document": REQUIREMENTS})).reply("third_party", json!({"findings": [finding]}));
    world.configure("[roles]\nthird_party = 'scripted'");
    let clarify = ["clarify", "export", "Export cards"];
    world.kill_at("after document", &clarify).run(&clarify).exits(0);
    let review = ["third-party-review", "export"];
    world.write(&path("design"), DESIGN).kill_at("after document", &review);
    let written = world.read(&path("third_party_review"));
    world.run(&review).exits(0);
    assert_eq!(world.read(&path("third_party_review")), written);
    assert_eq!((world.calls_to("clarify"), world.calls_to("third_party")), (1, 1));
}
