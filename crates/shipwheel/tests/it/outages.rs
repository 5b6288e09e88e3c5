//! A provider that is down is never an item's fault.

use crate::world::World;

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
