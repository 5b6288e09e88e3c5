//! Watching and steering a run that is on workers.

use super::cluster::Cluster;
use crate::world::{Running, wait_until};

const HELD: &str = r#"dev() { work; echo "halfway there" >&2; [ "$CALL" != 1 ] || await go; finished; }"#;

#[test]
fn a_turn_is_seen_as_it_runs_and_stop_keeps_its_edits() {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (_machine, worker)) = (&cluster.world, cluster.join(1));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.sh("cat .git/shipwheel/transcripts/*/dev-1-*.jsonl || true").contains("halfway there"));
    wait_until(|| world.status("1")["reason"] == format!("on worker {}", worker.name));
    wait_until(|| world.sh("cat .git/shipwheel/board.json || true").contains(&worker.name));

    world.run(&["stop"]).exits(0);
    running.finish().exits(130);
    assert_eq!(world.git(&["show", "feat/issue-1-issue-1:item-1.txt"]), "work on item 1, turn 1");
    assert_eq!(cluster.refs_in_depot(), "");
    world.run(&["log", "1"]).says(&format!("dev on worker {}", worker.name));

    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
}

#[test]
fn a_correction_reaches_dev_in_a_run_and_between_two() {
    let roles = r#"dev() { work; [ "$CALL" != 1 ] || await "go-$ITEM"; finished; }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, _worker) = (&cluster.world, cluster.join(1));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    world.run(&["steer", "1", "Use blue."]).exits(0);
    world.release("go-1");
    running.finish().exits(0);
    assert!(world.prompt("dev", "1", 2).contains("Use blue."));

    // The turn that the killed run left going was asked something else, so its verdict is not waited for.
    let running = world.issue(2, "Do that.").start(&["loop"]);
    wait_until(|| !world.sh("find ../machine1 -name item-2.txt -size +0 || true").is_empty());
    drop(running);
    world.run(&["steer", "2", "Use green."]).exits(0);
    world.run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "2", 2).contains("Use green."));
    assert_eq!(world.read("item-2.txt"), "work on item 2, turn 1\nwork on item 2, turn 2\n");
}

#[test]
fn the_runs_budget_and_jobs_hold_for_all_workers_together() {
    let roles =
        r#"COST=1; dev() { mkdir "$LOG/alone" || touch "$LOG/crowded"; sleep 1; rmdir "$LOG/alone"; work; finished; }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, _workers) = (&cluster.world, [cluster.join(1), cluster.join(2)]);
    cluster.configure("limits.run_usd = 3");
    world.issue(1, "Do it.").issue(2, "Do that.").issue(3, "And that.");
    world.run(&["loop", "--jobs", "1"]).exits(3).says("limits.run_usd");
    assert_eq!(world.calls().len(), 3);
    assert!(!world.log.join("crowded").exists());
}

#[test]
fn doctor_examines_each_worker_also_beside_a_run() {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (_first, first), (machine, second)) = (&cluster.world, cluster.join(1), cluster.join(2));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    let ran = world.run(&["doctor"]).exits(0).says("the checks pass");
    [&first, &second].iter().fold(ran, |ran, worker| ran.says(&format!("{}, sandbox: ", worker.name)));
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.calls_to("dev"), 1);

    drop((machine, second));
    let mut doctor = world.shipwheel(&["doctor", "--quick", "--agent", "codex"]);
    Running::start(&mut doctor).finish().exits(1).says(&format!("{}, agent: agent codex cannot play", first.name));
    assert_eq!(cluster.refs_in_depot(), "");
}
