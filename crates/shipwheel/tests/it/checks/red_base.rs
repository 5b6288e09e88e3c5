//! A check that fails for a reason outside the patch stops the run, and no item pays for it.

use std::fs;

use shipwheel_testkit::tools::require;

use super::GIVES_UP;
use crate::world::{Ran, World};

const REFUSED: &str = "connection refused by the database";
const TAKES_IT_DOWN: &str = r#"dev() { [ -e "$LOG/was-down" ] || touch "$LOG/down" "$LOG/was-down"; work; finished; }"#;

/// The tests need a database, which is down while `$LOG/down` exists. `detail` follows the error.
fn with_a_database(roles: &str, detail: &str) -> World {
    let world = World::new(roles);
    world.test(&world.with_log(&format!(r#"if [ -e "$LOG/down" ]; then echo "{REFUSED} {detail}"; exit 1; fi"#)));
    world
}

fn bring_it_up(world: &World) {
    fs::remove_file(world.log.join("down")).unwrap();
}

#[track_caller]
fn assert_paused(ran: Ran) {
    let all = ran.json();
    let failed = all["items"].as_array().into_iter().flatten().filter(|item| item["status"] == "failed");
    assert_eq!(failed.count(), 0, "{}", ran.stderr);
    assert!(matches!(ran.code, Some(2 | 3)), "{ran:?}");
    ran.says(REFUSED).says("main");
}

#[test]
fn every_run_checks_the_base_before_it_spends() {
    let world = with_a_database("", "");
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    let paid = world.calls();
    world.release("down");
    for id in 2..=5 {
        world.issue(id, "Do it.");
    }
    world.run(&["loop"]).exits(2).says(REFUSED);
    world.write("docs/development/export/design.md", "Do it.\n").run(&["ship", "export"]).exits(2).says(REFUSED);
    assert_eq!(world.calls(), paid);

    bring_it_up(&world);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls_to("dev"), 5);
}

#[test]
fn green_from_an_earlier_run_lands_nothing() {
    let world = with_a_database("dev() { echo 'Be brief.' >CLAUDE.md; finished; }", "");
    world.issue(1, "Do it.").run(&["loop"]).exits(3);
    world.run(&["answer", "1", "yes"]).exits(0);
    world.release("down");
    world.run(&["loop"]).exits(2).says(REFUSED);
    assert_eq!(world.landed(), [""; 0]);
}

#[test]
fn a_change_that_was_green_in_an_earlier_run_is_checked_again_though_the_base_is_green() {
    let world = World::new("dev() { echo 'Be brief.' >CLAUDE.md; [ $CALL = 1 ] && finished || failure auth_failure; }");
    world.test(&world.with_log(r#"[ ! -e CLAUDE.md ] || [ ! -e "$LOG/expired" ]"#));
    world.issue(1, "Do it.").run(&["loop"]).exits(3);
    world.run(&["answer", "1", "yes"]).exits(0);
    world.release("expired");
    let ran = world.run(&["loop"]);
    assert_eq!(world.landed(), [""; 0]);
    ran.exits(3);
}

#[test]
fn land_does_not_trust_the_checks_of_an_earlier_review() {
    let world = with_a_database("", "");
    world.git(&["switch", "--quiet", "--create", "work"]);
    world.write("a.txt", "mine\n").commit().run(&["review"]).exits(0);
    let base = world.tip();
    world.release("down");
    let ran = world.run(&["land"]);
    assert_eq!(world.tip(), base);
    assert_ne!(ran.says(REFUSED).code, Some(0));
    bring_it_up(&world);
    world.run(&["land"]).exits(0);
}

#[test]
fn invariant_9_a_failure_that_hits_a_second_item_pauses_the_run_and_fails_none() {
    for jobs in ["1", "4"] {
        let world = with_a_database(TAKES_IT_DOWN, "");
        for id in 1..=4 {
            world.issue(id, "Do it.");
        }
        assert_paused(world.run(&["loop", "--jobs", jobs, "--json"]));
        let repairs: usize = ["1", "2", "3", "4"].map(|id| world.dev_turns(id).saturating_sub(1)).iter().sum();
        assert!(repairs <= 1, "{:?}", world.calls());

        bring_it_up(&world);
        let before = ["1", "2", "3", "4"].map(|id| world.dev_turns(id).max(1));
        world.run(&["loop"]).exits(0);
        assert_eq!(world.landed().len(), 4);
        assert_eq!(["1", "2", "3", "4"].map(|id| world.dev_turns(id)), before, "nothing was left to repair");
    }
}

#[test]
fn invariant_9_a_failure_that_comes_back_after_a_repair_pauses_the_run() {
    // Real failures carry times, ports and process ids, so they are never the same to the letter.
    for detail in ["", "at $(date +%T.%N), process $$, in $(mktemp -u)"] {
        let world = with_a_database(TAKES_IT_DOWN, detail);
        assert_paused(world.issue(1, "Do it.").run(&["loop", "--json"]));
        assert!(world.calls_to("dev") <= 2, "{detail}: {:?}", world.calls());
        bring_it_up(&world);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn a_dev_that_has_nothing_to_repair_does_not_fail_its_item_for_a_red_base() {
    for answer in ["finished", r#"verdict '{"status": "blocked", "summary": "The database is down."}'"#] {
        let dev =
            format!(r#"dev() {{ if [ $CALL = 1 ]; then touch "$LOG/down"; work; finished; else {answer}; fi; }}"#);
        let world = with_a_database(&dev, "");
        assert_paused(world.issue(1, "Do it.").run(&["loop", "--json"]));
        bring_it_up(&world);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn an_outage_during_qa_is_not_held_against_its_test_or_the_item() {
    let qa = r#"qa() { [ $CALL = 1 ] && touch "$LOG/down"; echo true >tests/qa_test.sh; judged; }"#;
    let world = with_a_database(qa, "");
    assert_paused(world.issue(1, "Do it.").run(&["loop", "--lane", "full", "--json"]));
    assert!(world.calls_to("dev") <= 2, "{:?}", world.calls());
}

#[test]
fn items_that_each_break_the_checks_in_the_same_way_fail_and_the_rest_ship() {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ work; [ $ITEM = 3 ] || echo BROKEN >same.txt; }}"));
    let ran = world.issue(1, "").issue(2, "").issue(3, "").run(&["loop", "--json"]).exits(1);
    assert_eq!(["1", "2", "3"].map(|id| ran.item(id)["status"].clone()), ["failed", "failed", "shipped"]);
}

#[test]
fn a_goal_stops_when_the_checks_lack_a_program_or_a_file() {
    let Some(_) = require("python3").and(require("make")) else { return };
    let cases = [
        ("no-such-pytest -q", "no-such-pytest"),
        ("python3 -m no_such_pytest", "no_such_pytest"),
        ("sh run-tests.sh", "run-tests.sh"),
        ("./scripts/test", "scripts/test"),
        ("sh wrapper.sh", "no-such-pytest"),
        ("make -s test", "no-such-pytest"),
    ];
    for (command, missing) in cases {
        let world = World::new("");
        world.write("wrapper.sh", "no-such-pytest -q\n").write("Makefile", "test:\n\tno-such-pytest -q\n").commit();
        let ran = world.configure(&format!("checks.test = '{command}'")).run(&["goal", "Add a greeting"]);
        assert_eq!(world.calls(), [""; 0], "{command}");
        ran.exits(2).says(missing);
    }
}

#[test]
fn a_goal_on_a_base_with_a_failing_test_says_so_and_goes_on() {
    let world = World::new("dev() { rm old.txt; finished; }");
    let ran = world.write("old.txt", "BROKEN since May\n").commit().run(&["goal", "Make the checks pass"]).exits(0);
    assert!(ran.stderr.contains("BROKEN since May") && ran.stderr.contains(" red"), "{}", ran.stderr);
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn a_base_that_is_red_because_its_port_is_taken_pays_no_agent() {
    let world = World::new("");
    world.test("echo 'Error: listen EADDRINUSE: address already in use :::3000'; exit 1").issue(1, "Do it.");
    for args in [&["goal", "Add a greeting"][..], &["loop"]] {
        let ran = world.run(args);
        assert_eq!(world.calls(), [""; 0], "{args:?}");
        assert!(!ran.stderr.contains("shipwheel goal"), "{}", ran.stderr);
        ran.exits(2).says("is red before any change").says(":::3000").says("port that is taken");
    }
    world.agent("dev() { rm tests/more_test.sh; work; finished; }").run(&["goal", "--red-base", "Use any port"]);
    assert_ne!(world.calls_to("dev"), 0);
}

#[test]
fn a_script_that_is_not_executable_is_not_blamed_on_the_sandbox() {
    let world = World::new("");
    world.write("x.sh", "#!/bin/sh\n").commit().configure("checks.test = './x.sh'").issue(1, "Do it.");
    let ran = world.run(&["loop"]).exits(2);
    assert!(!ran.stderr.contains("writable"), "{}", ran.stderr);
    ran.says("`chmod +x ./x.sh`");
    world.sh("chmod +x ./x.sh");
    world.commit().run(&["loop"]).exits(0);
}
