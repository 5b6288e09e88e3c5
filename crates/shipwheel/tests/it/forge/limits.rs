//! Rate limits, lost logins and silent CI. Only the stand-in can be told to misbehave.

use shipwheel_testkit::forge::GitHub;

use super::*;

#[test]
fn a_rate_limit_is_waited_out_at_the_start_and_in_the_run() {
    let forge = GitHub::start();
    forge.limit_rate(1);
    let (world, running, pull) = waiting_for_ci(&forge, "");
    forge.limit_rate(1);
    forge.post_status(&pull.head, CI, "success");
    running.finish().exits(0).says("rate limit is reached; waiting").says("the forge: rate limit, waiting until");
    assert_shipped_once(&forge, &world);
}

#[test]
fn a_limit_that_outlasts_max_wait_pauses_the_run_and_fails_nothing() {
    let forge = GitHub::start();
    let (_world, running, _) = waiting_for_ci(&forge, "");
    forge.limit_rate(80_000);
    assert_eq!(running.finish().exits(3).says("limits.max_wait").item("1")["status"], "waiting");
}

#[test]
fn a_revoked_token_pauses_the_run_and_a_new_one_finishes_it() {
    let forge = GitHub::start();
    let (mut world, running, pull) = waiting_for_ci(&forge, "");
    forge.revoke_owners_token();
    assert!(reason(&running.finish().exits(3).item("1")).contains("needs a login"));
    forge.post_status(&pull.head, CI, "success");
    world.env.extend(forge.site().env(Person::Writer));
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
}

#[test]
fn no_checks_yet_is_not_green_and_a_late_failure_brings_its_log() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    world.configure(&format!("{}[land]\nci_grace = '1h'", forge.site().config()));
    issue(&forge, "Do it.");
    let running = world.start(LOOP);
    let first = await_pull(&forge, 1, "");
    let mut polls = 0;
    wait_until(|| {
        polls += forge.site().proxy.take_requests().iter().filter(|request| request.contains("check-runs")).count();
        polls >= 3
    });
    forge.post_check_run(&first.head, "unit", Some("failure"), "expected 2, got 3");
    let second = await_pull(&forge, 1, &first.head);
    // A check that is not required counts only once the grace is over.
    forge.protect(&Protection { checks: vec!["unit"], ..Protection::default() });
    forge.post_check_run(&second.head, "unit", Some("success"), "");
    running.finish().exits(0);
    assert!(world.prompt("dev", "1", 2).contains("expected 2, got 3"));
    assert_shipped_once(&forge, &world);
}

#[test]
fn a_required_check_that_never_starts_ends_in_waiting() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    world.configure(&format!("{}[limits]\nmax_wait = '500ms'\n[land]\nci_grace = '0s'", forge.site().config()));
    require_ci(&forge);
    issue(&forge, "Do it.");
    assert!(reason(&world.run(LOOP).exits(3).item("1")).ends_with("still waits for build"));
    assert_eq!(merged(&forge), [""; 0]);
}

#[test]
fn steering_ends_the_wait_for_ci_and_stop_leaves_the_pull_request_for_the_next_run() {
    let forge = GitHub::start();
    let (world, running, first) = waiting_for_ci(&forge, "");
    world.run(&["steer", "1", "Use tabs"]).exits(0);
    let steered = await_pull(&forge, 1, &first.head);
    world.run(&["stop"]).exits(0);
    running.finish().exits(130);
    forge.post_status(&steered.head, CI, "success");
    world.run(LOOP).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("Use tabs"));
    assert_shipped_once(&forge, &world);
}

#[test]
fn a_forge_without_the_optional_calls_gets_one_of_everything_and_no_stale_merge() {
    let forge = GitHub::start();
    forge.become_minimal();
    let (world, running, failed) = waiting_for_ci(&forge, "");
    forge.post_status(&failed.head, CI, "failure");
    let overtaken = await_pull(&forge, 1, &failed.head);
    forge.site().push("main", "theirs", "Move the base");
    forge.post_status(&overtaken.head, CI, "success");
    let updated = await_pull(&forge, 1, &overtaken.head);
    world.run(&["stop"]).exits(0);
    running.finish().exits(130);
    forge.post_status(&updated.head, CI, "success");
    kill_around(&world, LOOP, "Comment");
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
}

#[test]
fn an_issue_can_be_skipped_before_any_run_has_read_it() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    world.run(&["skip", "2"]).exits(2).says("there is no item 2");
    world.run(&["skip", "1"]).exits(0);
    assert_eq!(world.run(LOOP).exits(0).item("1")["status"], "skipped");
    assert!(forge.pulls().is_empty());
}
