//! A provider that is down is never an item's fault.

use crate::world::{World, wait_until};

/// At the default waits of 30, 30, 30, 60, 120, 240 and 480 seconds, the seventh ends after a quarter of an hour.
#[test]
fn more_than_ten_minutes_worth_of_network_errors_fails_no_item() {
    let world = World::new(
        r#"dev() { if [ $CALL -le 7 ]; then failure network_error 0; else work; finished; fi; }
           review() { if [ $CALL = 1 ]; then failure rate_limit 0; else judged; fi; }"#,
    );
    world.issue(1, "").issue(2, "").run(&["loop"]).exits(0).says("network error, waiting until").says("2 shipped");
}

#[test]
fn an_outage_past_max_wait_or_a_lost_login_pauses_the_run_and_the_next_run_carries_on() {
    for (failure, words) in [("network_error", "max_wait"), ("usage_limit 3600", "max_wait"), ("auth_failure", "login")]
    {
        let world = World::new(&format!("review() {{ failure {failure}; }}"));
        world
            .configure("[limits]\nrate_limit_wait = '200ms'\nmax_wait = '300ms'")
            .issue(1, "")
            .issue(2, "Depends on: #1");
        let ran = world.run(&["loop", "--no-stack", "--json"]).exits(3).says(words);
        assert_eq!(["1", "2"].map(|id| ran.item(id)["status"].clone()), ["waiting", "pending"]);
        world.agent("").run(&["loop"]).exits(0);
        assert_eq!(world.calls_to("dev"), 2);
    }
}

#[test]
fn a_dev_turn_that_ends_badly_is_asked_again_with_its_edits_kept() {
    for ending in ["failure timeout", "echo 'All done!'", "kill -9 $$"] {
        let world = World::new(&format!("dev() {{ work; if [ $CALL = 1 ]; then {ending}; else finished; fi; }}"));
        world.issue(1, "").run(&["loop"]).exits(0);
        assert_eq!(world.read("item-1.txt").lines().count(), 2, "{ending}");
    }
}

#[test]
fn three_unknown_failures_in_a_row_pause_the_run() {
    let world = World::new("dev() { failure unknown; }");
    world.issue(1, "").issue(2, "").issue(3, "").issue(4, "").run(&["loop", "--jobs", "1"]).exits(1).says("in a row");
    assert_eq!(world.status("4")["status"], "pending");
}

/// With a second name for the scripted agent, which is told from the first by its model.
fn with_a_spare(roles: &str, config: &str) -> World {
    let world = World::new(roles);
    world.configure(&format!("{config}\nagents.spare.command = ['sh', {:?}]", world.agent_script()));
    world
}

#[test]
fn a_fallback_takes_over_at_a_usage_limit_and_keeps_its_turn_through_a_kill() {
    let world = with_a_spare(
        "dev() { case $CALL in 1) failure usage_limit 900000 ;; 2) work; touch stalled; sleep 600 ;; *) rm stalled; finished ;; esac; }",
        "roles.fallback = ['spare:b']",
    );
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| !world.sh("find ~/.local/state -name stalled || true").is_empty());
    wait_until(|| running.has_said("spare:b plays dev while scripted is at its usage limit"));
    drop(running);
    world.run(&["loop"]).exits(0).says("spare:b played dev while scripted was at its usage limit");
    assert_eq!(
        (world.input("dev", "1", 3)["model"].as_str(), world.read("item-1.txt").lines().count()),
        (Some("b"), 1)
    );
    assert!(world.input("review", "1", 1).get("model").is_none());
}

#[test]
fn the_agent_on_the_command_line_takes_the_roles_that_name_no_other() {
    let world = with_a_spare("", "roles.review = 'scripted:a'");
    world.issue(1, "");
    world.run(&["loop", "--agent", "nobody"]).exits(2).says("--agent: there is no agent");
    world.run(&["loop", "--agent", "spare:"]).exits(2).says("is not AGENT or AGENT:MODEL");
    world.run(&["loop", "--agent", "spare:b"]).exits(0);
    assert_eq!(["dev", "review"].map(|role| world.input(role, "1", 1)["model"].clone()), ["b", "a"]);
}

#[test]
fn another_agent_goes_on_with_the_edits_of_a_turn_that_was_killed() {
    let world = with_a_spare(
        "dev() { case $CALL in 1) work; touch stalled; sleep 600 ;; *) rm -f stalled; work; finished ;; esac; }",
        "",
    );
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| !world.sh("find ~/.local/state -name stalled || true").is_empty());
    drop(running);
    world.run(&["loop", "--agent", "spare:b"]).exits(0);
    assert_eq!(world.read("item-1.txt").lines().count(), 2);
    assert!(world.prompt("dev", "1", 2).contains("cut short"));
}
