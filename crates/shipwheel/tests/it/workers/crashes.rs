//! Whatever is killed or cut off, each item lands once and no finished turn is paid for twice.

use super::cluster::{Cluster, Machine, Worker};
use crate::world::{Running, World, wait_until};

/// Dev writes down where it runs, and waits to be let go.
const HELD: &str = r#"dev() { echo "work on item $ITEM, by $MACHINE" >>item-1.txt; await "go-$MACHINE"; finished; }"#;

#[track_caller]
fn assert_shipped_with_one_turn_each(world: &World, id: u32) {
    let calls = |role| world.calls().iter().filter(|call| call.starts_with(&format!("{role} {id} "))).count();
    let landings = world.landed().iter().filter(|landed| **landed == id.to_string()).count();
    assert_eq!([landings, calls("dev"), calls("review")], [1, 1, 1], "item {id}");
    assert_eq!(world.status(&id.to_string())["cost_usd"], 0.02, "item {id}");
}

#[test]
fn invariant_5_a_coordinator_that_is_killed_at_any_point_repeats_nothing() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, _workers) = (&cluster.world, [cluster.join(1), cluster.join(2)]);
    let mut id = 0;
    for (point, at_least) in [("after order", 5), ("after activity", 5), ("before journal", 8), ("after journal", 8)] {
        for time in 1.. {
            id += 1;
            let mut doomed = world.issue(id, "Do it.").shipwheel(&["loop", "--lane", "quick"]);
            let ran = Running::start(doomed.env("SHIPWHEEL_FAILPOINT", format!("{point} {time}"))).finish();
            world.run(&["loop", "--lane", "quick"]).exits(0);
            assert_shipped_with_one_turn_each(world, id);
            assert_eq!(cluster.refs_in_depot(), "", "{point} {time}");
            if ran.code.is_some() {
                assert!(time > at_least, "{point} came only {} times", time - 1);
                break;
            }
        }
    }
}

#[test]
fn a_turn_goes_on_while_its_coordinator_is_dead() {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (_machine, worker)) = (&cluster.world, cluster.join(1));
    let first = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    drop(first);

    let second = world.start(&["loop"]);
    wait_until(|| second.has_said(&format!("dev on worker {}", worker.name)));
    world.release("go-machine1");
    second.finish().exits(0);
    assert_shipped_with_one_turn_each(world, 1);
}

/// A worker's first two answers are to the roll call and to the check of the base.
fn kill_worker_at(point: &str) {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, machine) = (&cluster.world, cluster.machine(1));
    let doomed = cluster.start(cluster.worker(&machine).env("SHIPWHEEL_FAILPOINT", point));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    assert_eq!(doomed.running.finish().code, None);

    let again = cluster.start(&mut cluster.worker(&machine));
    assert_eq!(again.name, doomed.name);
    running.finish().exits(0);
    assert_shipped_with_one_turn_each(world, 1);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\n");
    assert_eq!(cluster.refs_in_depot(), "");
}

#[test]
fn a_worker_that_is_killed_before_its_agent_starts_loses_nothing() {
    kill_worker_at("before agent");
}

#[test]
fn a_worker_that_is_killed_when_its_agent_has_answered_does_not_ask_again() {
    kill_worker_at("after agent");
}

#[test]
fn a_worker_that_is_killed_before_it_delivers_does_not_ask_again() {
    kill_worker_at("before answer 3");
}

#[test]
fn a_worker_that_is_killed_in_the_checks_has_them_run_again() {
    kill_worker_at("before answer 2");
}

#[test]
fn what_a_worker_delivered_before_it_died_for_good_is_used() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, machine) = (&cluster.world, cluster.machine(1));
    let doomed = cluster.start(cluster.worker(&machine).env("SHIPWHEEL_FAILPOINT", "after answer 3"));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    assert_eq!(doomed.running.finish().code, None);
    let _other = cluster.join(2);
    running.finish().exits(0);
    assert_shipped_with_one_turn_each(world, 1);
}

/// The first worker is out of touch until the second has taken its turn over, and then has its say.
fn lose_touch(cut: fn(&Cluster, &Machine, &Worker, bool), says: &str) {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (machine, first)) = (&cluster.world, cluster.join(1));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    cut(&cluster, &machine, &first, true);
    world.release("go-machine1");
    let _second = cluster.join(2);
    wait_until(|| world.calls_to("dev") == 2);

    let refs = cluster.refs_in_depot();
    cut(&cluster, &machine, &first, false);
    wait_until(|| first.running.has_said(&format!("on worker {}: {says}", first.name)));
    assert_eq!(cluster.refs_in_depot(), refs);
    world.release("go-machine2");
    running.finish().exits(0);
    assert_eq!(world.landed(), ["1"]);
    assert_eq!(world.read("item-1.txt"), "work on item 1, by machine2\n");
    assert_eq!(cluster.refs_in_depot(), "");
}

#[test]
fn a_worker_that_is_cut_off_is_replaced() {
    lose_touch(|_, machine, _, is_cut| machine.host.set_cable(!is_cut), "");
}

#[test]
fn a_late_answer_from_a_worker_that_slept_changes_nothing() {
    let sleep = |cluster: &Cluster, _: &Machine, worker: &Worker, is_asleep| {
        cluster.world.sh(&format!("kill -{} {}", if is_asleep { "STOP" } else { "CONT" }, worker.running.child.id()));
    };
    lose_touch(sleep, "its answer came after the job had been given up");
}

#[test]
fn a_worker_that_is_stopped_hands_its_edits_to_another() {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (_machine, first)) = (&cluster.world, cluster.join(1));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| !world.sh("find ../machine1 -name item-1.txt -size +0 || true").is_empty());
    world.sh(&format!("kill -INT {}", first.running.child.id()));
    first.running.finish().exits(0);

    world.release("go-machine2");
    let _second = cluster.join(2);
    running.finish().exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, by machine1\nwork on item 1, by machine2\n");
}

fn kill_server(forgets: bool) {
    let Some(mut cluster) = Cluster::new(HELD) else { return };
    let _worker = cluster.join(1);
    let running = cluster.world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| cluster.world.calls_to("dev") == 1);
    cluster.hub.kill_temporal();
    cluster.world.release("go-machine1");
    wait_until(|| running.has_said("waiting: ") && running.has_said("Did item 1"));

    if forgets {
        cluster.world.sh("rm ../temporal.db*");
    }
    cluster.hub.start_temporal();
    running.finish().exits(0);
    assert_shipped_with_one_turn_each(&cluster.world, 1);
    assert_eq!(cluster.refs_in_depot(), "");
}

#[test]
fn a_turn_that_ends_while_the_server_is_dead_counts() {
    kill_server(false);
}

#[test]
fn a_server_that_comes_back_empty_loses_nothing() {
    kill_server(true);
}

#[test]
fn a_run_whose_workers_have_gone_pauses_and_fails_nothing() {
    let Some(cluster) = Cluster::new(HELD) else { return };
    let (world, (machine, worker)) = (&cluster.world, cluster.join(1));
    cluster.configure("limits.max_wait = '6s'");
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| !world.sh("find ../machine1 -name item-1.txt -size +0 || true").is_empty());
    drop(worker);
    running.finish().exits(3).says("no worker finished a job");

    world.release("go-machine1");
    let _worker = cluster.start(&mut cluster.worker(&machine));
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, by machine1\n".repeat(2));
    assert_eq!(cluster.refs_in_depot(), "");
}
