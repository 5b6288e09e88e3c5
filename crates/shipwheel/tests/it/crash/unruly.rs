//! Agents that do not end by themselves.

use crate::world::World;

/// Dev's first turn edits and then does `misdeed`. Review waits for `go`.
fn misbehaving(misdeed: &str, limits: &str) -> World {
    let world = World::new(&format!(
        r#"dev() {{ work; if [ $CALL = 1 ]; then {misdeed}; fi; finished; }}
        review() {{ touch "$LOG/reviewing"; until [ -e "$LOG/go" ]; do echo; sleep 0.02; done; judged; }}"#
    ));
    world.issue(1, "Do it.").configure(&format!("[limits]\n{limits}"));
    world
}

fn ships(world: &World, because: &str) {
    world.release("go");
    world.run(&["loop"]).exits(0).says(because);
    assert!(world.read("item-1.txt").starts_with("work on item 1, turn 1\n"));
    world.wait_for_no_process();
}

#[test]
fn an_agent_that_chatters_and_never_answers_is_ended() {
    ships(&misbehaving("while sleep 0.05; do echo thinking; done", "agent_timeout = '3s'"), "timeout");
}

#[test]
fn an_agent_that_goes_silent_is_ended() {
    ships(&misbehaving("sleep 600", "idle_timeout = '3s'"), "timeout");
}

#[test]
fn a_child_in_a_session_of_its_own_is_ended_with_the_turn() {
    ships(&misbehaving("setsid sh -c 'sleep 600 & sleep 600' & :", ""), "1 shipped");
}

#[test]
fn an_agent_that_prints_without_end_is_ended_in_bounded_memory() {
    let world = misbehaving("tr '\\0' x </dev/zero", "");
    let running = world.start(&["loop"]);
    world.wait_for("reviewing");
    let status = std::fs::read_to_string(format!("/proc/{}/status", running.child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_kb: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    assert!(peak_kb < 100_000, "{peak_kb} kB, after 256 MB of output");
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.calls_to("dev"), 2);
}
