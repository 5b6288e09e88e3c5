//! Following CI where nothing says which checks to expect, or the token cannot see them all.

use shipwheel_testkit::forge::GitHub;
use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(one_quick_check_does_not_merge_before_the_rest_has_begun);

/// Returns when issue 1 waits for CI, with this grace.
fn unprotected(forge: &dyn Forge, grace: &str) -> (World, Running, Pull) {
    let world = project(forge, "");
    world.configure(&format!("{}[land]\nci_grace = '{grace}'", forge.site().config()));
    issue(forge, "Do it.");
    let running = world.start(LOOP);
    (world, running, await_pull(forge, 1, ""))
}

/// Returns when the run has looked at CI twice more, and so has acted on what it saw the first time.
fn await_two_looks(forge: &dyn Forge) {
    forge.site().proxy.take_requests();
    let mut looks = 0;
    wait_until(|| {
        looks += forge.site().proxy.take_requests().iter().filter(|request| request.contains("/status")).count();
        looks > 2
    });
}

fn one_quick_check_does_not_merge_before_the_rest_has_begun(forge: &dyn Forge) {
    let (world, _running, pull) = unprotected(forge, "10m");
    forge.post_status(&pull.head, "label", "success");
    await_two_looks(forge);
    forge.post_status(&pull.head, CI, "failure");
    wait_until(|| world.calls_to("dev") == 2);
    assert_eq!(merged(forge), [""; 0]);
}

#[test]
fn without_check_runs_a_queued_workflow_is_waited_for_and_its_error_reaches_dev() {
    let forge = GitHub::start();
    forge.forbid("/check-runs");
    let (world, _running, pull) = unprotected(&forge, "10m");
    let run = forge.queue_workflow(&pull.head, "test", "pull_request");
    forge.post_job(run, "label", Some("skipped"), "");
    await_two_looks(&forge);
    let stamp = "2026-01-01T00:00:00.0000000Z";
    let clean_up = format!("{stamp} Removing credentials\n").repeat(500);
    let log = format!(
        "{stamp} expected 3, got 4\n{stamp} ##[error]Process completed with exit code 1.\n{stamp} Post job cleanup.\n{clean_up}"
    );
    forge.post_job(run, "unit", Some("failure"), &log);
    wait_until(|| world.calls_to("review") == 2);
    let prompt = world.prompt("dev", "1", 2);
    assert!(
        prompt.contains("expected 3, got 4") && !prompt.contains(stamp) && !prompt.contains("Removing"),
        "{prompt}"
    );
}

#[test]
fn a_failed_run_that_a_newer_one_has_replaced_costs_nothing() {
    let forge = GitHub::start();
    let (world, running, pull) = unprotected(&forge, "10m");
    drop(running);
    for conclusion in ["failure", "success"] {
        let run = forge.queue_workflow(&pull.head, "test", "pull_request");
        forge.post_job(run, "unit", Some(conclusion), "");
        forge.conclude_workflow(run, conclusion);
    }
    world.configure(&format!("{}[land]\nci_grace = '1s'", forge.site().config())).run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn a_token_that_cannot_follow_ci_is_found_out_before_any_money_is_spent() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    forge.forbid("/check-runs");
    forge.forbid("/actions/");
    world.run(LOOP).exits(2).says("Actions");
    assert_eq!(world.calls(), [""; 0]);
}
