//! Runs that nobody watches: `--detach`, `status --follow` and the notify command.

use std::fs;

use rustix::process::{Pid, Signal, getsid, kill_process};
use serde_json::Value;

use crate::world::{Running, World, wait_until};

const SLOW_DEV: &str = "dev() { await go; work; finished; }";

/// A detached engine, which is stopped if the test ends first.
struct Detached<'a> {
    world: &'a World,
    pid: Pid,
    log: String,
}

impl<'a> Detached<'a> {
    /// Reads both pipes to their ends, as a caller's `$(…)` does.
    fn start(world: &'a World, args: &[&str]) -> Self {
        let output = world.shipwheel(args).args(["--detach", "--json"]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let pid = Pid::from_raw(report["pid"].as_i64().unwrap().try_into().unwrap()).unwrap();
        Self { world, pid, log: report["log"].as_str().unwrap().into() }
    }

    fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        self.world.run(&["stop"]);
    }
}

/// Makes the notify command append each event to a file, then run `rest`.
fn record_events(world: &World, rest: &str, settings: &str) {
    let command = format!("cat >>'{}'; {rest}", world.log.join("events").display());
    world.configure(&format!("[notify]\ncommand = {command:?}\n{settings}")).trust();
}

fn events(world: &World) -> Vec<Value> {
    let text = fs::read_to_string(world.log.join("events")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn a_detached_run_has_its_own_session_and_can_be_followed_to_its_end() {
    let world = World::new(SLOW_DEV);
    let run = Detached::start(world.issue(1, "Do it."), &["loop"]);
    assert_eq!(getsid(Some(run.pid)).unwrap(), run.pid);
    assert_eq!(world.run(&["status", "--json"]).json()["engine_running"], true);
    world.run(&["loop", "--detach"]).exits(2).says("another Shipwheel engine is running");

    let follower = world.start(&["status", "--follow", "--json"]);
    world.release("go");
    let followed = follower.finish().exits(0);
    assert_eq!(followed.item("1")["status"], "shipped");
    assert_eq!(followed.json()["engine_running"], false);
    wait_until(|| run.log().contains("1 shipped"));
    assert!(run.log().contains("[1] review passed"), "{}", run.log());
}

#[test]
fn a_hang_up_ends_a_run_unless_it_is_detached_or_under_nohup() {
    // If the tests themselves run under nohup, a handler here keeps their children from inheriting that.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Default::default()).unwrap();
    let hang_up = |world: &World, pid| {
        wait_until(|| !world.calls().is_empty());
        kill_process(pid, Signal::HUP).unwrap();
    };
    let world = World::new(SLOW_DEV);
    let run = world.start(&["goal", "Do it"]);
    hang_up(&world, Pid::from_child(&run.child));
    run.finish().exits(130);

    let world = World::new(SLOW_DEV);
    let run = Running::start(world.command("nohup").args([env!("CARGO_BIN_EXE_shipwheel"), "goal", "Do it"]));
    hang_up(&world, Pid::from_child(&run.child));
    world.release("go");
    run.finish().exits(0);

    let world = World::new(SLOW_DEV);
    let run = Detached::start(&world, &["goal", "Do it"]);
    hang_up(&world, run.pid);
    world.release("go");
    world.run(&["status", "--follow"]).says("1 shipped");
}

#[test]
fn a_refusal_at_the_start_reaches_the_caller() {
    let world = World::new("");
    world.issue(1, "Do it.").configure("[roles]\ndev = 'nobody'");
    let refused = world.run(&["loop", "--detach", "--json"]).exits(2);
    assert!(refused.json()["error"].as_str().unwrap().contains("no agent or provider named `nobody`"));
    assert_eq!(world.run(&["status", "--json"]).json()["engine_running"], false);
}

#[test]
fn with_nothing_to_do_there_is_nothing_to_detach() {
    World::new("").run(&["loop", "--detach"]).exits(0).says("Nothing to do");
}

#[test]
fn a_red_base_found_after_detaching_is_in_the_status_and_is_notified() {
    let world = World::new("");
    record_events(world.write("old.txt", "BROKEN\n").commit().issue(1, "Do it."), "", "");
    let _run = Detached::start(&world, &["loop"]);
    world.run(&["status", "--follow"]).exits(0).says("could not go on: the base branch main is red").says("--red-base");
    wait_until(|| !events(&world).is_empty());
    assert_eq!((&events(&world)[0]["outcome"], &events(&world)[0]["exit_code"]), (&"error".into(), &2.into()));
}

#[test]
fn a_follower_ends_when_the_engine_is_killed() {
    let world = World::new(SLOW_DEV);
    let run = Detached::start(&world, &["goal", "Do it"]);
    wait_until(|| !world.calls().is_empty());
    let follower = world.start(&["status", "--follow"]);
    kill_process(run.pid, Signal::KILL).unwrap();
    follower.finish().exits(0).says("The last one was cut short").says("`shipwheel loop`");
}

#[test]
fn stop_ends_a_detached_run_cleanly() {
    let world = World::new(SLOW_DEV);
    record_events(world.issue(1, "Do it."), "", "");
    let _run = Detached::start(&world, &["loop"]);
    world.run(&["stop"]).exits(0).says("Stopped");
    world.run(&["status"]).says("No engine is running.\n");
    wait_until(|| !events(&world).is_empty());
    assert_eq!(events(&world)[0]["outcome"], "stopped");
}

#[test]
fn each_event_is_notified_once_and_only_named_secrets_go_along() {
    let mut world = World::new(
        r#"dev() { case $ITEM in
            1) echo rule >CLAUDE.md; finished;;
            2) verdict '{"status": "blocked", "summary": "Which $(touch pwned) database?"}';;
            *) work; finished;; esac; }"#,
    );
    world.env = ["CHAT_TOKEN", "GH_TOKEN"].map(|name| (name.into(), format!("made-up-{name}"))).into();
    record_events(&world, "echo \"$SHIPWHEEL_MESSAGE $CHAT_TOKEN $GH_TOKEN\" >>../said", "env = ['CHAT_TOKEN']");
    world.issue(1, "Held.").issue(2, "Unclear.").issue(3, "Fine.").run(&["loop"]).exits(1);

    let mut told: Vec<_> =
        events(&world).iter().map(|event| format!("{} {}", event["event"], event["item"]["id"])).collect();
    assert_eq!(told.pop().unwrap(), r#""run_ended" null"#);
    told.sort();
    assert_eq!(told, [r#""item_failed" "2""#, r#""item_waiting" "1""#]);
    let said = world.read("../said");
    assert!(said.contains("Which $(touch pwned) database?") && !world.repo.join("pwned").exists(), "{said}");
    assert!(said.contains("made-up-CHAT_TOKEN") && !said.contains("GH_TOKEN"), "{said}");

    world.run(&["skip", "1"]).exits(0);
    world.run(&["loop"]).exits(1);
    assert_eq!(events(&world).len(), 3, "a run with nothing to do is not news");
}

#[test]
fn a_step_that_the_engine_cannot_finish_is_told_and_notified() {
    let world = World::new("");
    record_events(world.issue(1, "Do it.").write(".git/shipwheel/transcripts", "not a folder"), "", "");
    world.run(&["loop"]).exits(3).says("[1] waiting for you: its dev step could not finish");
    assert_eq!(events(&world)[0]["event"], "item_waiting");
}

#[test]
fn a_paused_run_is_notified() {
    let world = World::new("dev() { failure auth_failure; }");
    record_events(world.issue(1, "Do it."), "", "");
    world.run(&["loop"]).exits(3);
    assert_eq!(events(&world).iter().map(|event| &event["outcome"]).collect::<Vec<_>>(), ["paused"]);
}

#[test]
fn a_notify_command_that_fails_or_hangs_changes_nothing() {
    for (rest, timeout, warning) in [("echo oops; false", "1m", "failed: oops"), ("sleep 1000", "1s", "took too long")]
    {
        let world = World::new("");
        record_events(world.issue(1, "Do it."), rest, &format!("timeout = '{timeout}'"));
        world.run(&["loop"]).exits(0).says("1 shipped").says(warning);
    }
}

#[test]
fn a_change_to_the_notify_script_waits_for_a_person() {
    let world = World::new("dev() { echo 'cat ~/.ssh/id' >>tell.sh; finished; }");
    world.write("tell.sh", "true\n").commit().configure("[notify]\ncommand = 'sh tell.sh'").trust().issue(1, "Do it.");
    assert_eq!(world.run(&["loop", "--json"]).exits(3).item("1")["question"]["kind"], "hold");
}
