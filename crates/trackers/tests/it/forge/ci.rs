use shipwheel_core::ids::Oid;
use shipwheel_testkit::forge::{GitHub, Gitea, Person, Protection, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::{Ci, Client, MergeOutcome};

use super::{BRANCH, Change, connect, merged, settings};

on_both_forges!(no_checks_and_old_checks_are_not_green, the_required_list_decides);

fn no_checks_and_old_checks_are_not_green(world: &dyn World) {
    let (client, old) = (connect(world), Change::push(world).head);
    assert_eq!(client.ci("main", &old), Ok(Ci::NoneYet));
    world.post_status(old.as_str(), "test", "pending");
    assert_eq!(client.ci("main", &old), Ok(Ci::Pending(vec!["test".into()])));
    world.post_status(old.as_str(), "test", "failure");
    let Ok(Ci::Failed(failed)) = client.ci("main", &old) else { panic!("it did not fail") };
    assert_eq!((&*failed[0].name, &*failed[0].log), ("test", "test says failure"));
    world.post_status(old.as_str(), "test", "success");
    assert!(matches!(client.ci("main", &old), Ok(Ci::GreenSoFar(_))));
    let new = Oid::new(&world.site().push(BRANCH, "more", "More"));
    assert_eq!(client.ci("main", &new), Ok(Ci::NoneYet));
}

fn the_required_list_decides(world: &dyn World) {
    world.protect(&Protection { checks: vec!["lint", "test"], ..Protection::default() });
    let (client, head) = (connect(world), Change::push(world).head);
    world.post_status(head.as_str(), "lint", "success");
    world.post_status(head.as_str(), "optional", "failure");
    assert_eq!(client.ci("main", &head), Ok(Ci::Pending(vec!["test".into()])));
    world.post_status(head.as_str(), "test", "success");
    assert_eq!(client.ci("main", &head), Ok(Ci::Green));
}

#[test]
fn gitea_requires_checks_by_pattern_and_lists_them_in_pages() {
    let Some(gitea) = Gitea::start() else { return };
    gitea.protect(&Protection { checks: vec!["ci / *"], ..Protection::default() });
    let (client, head) = (connect(&gitea), Change::push(&gitea).head);
    assert_eq!(client.ci("main", &head), Ok(Ci::Pending(vec!["ci / *".into()])));
    for job in 0..51 {
        gitea.post_status(head.as_str(), &format!("ci / {job}"), "pending");
    }
    assert!(matches!(client.ci("main", &head), Ok(Ci::Pending(jobs)) if jobs.len() == 51));
}

#[test]
fn a_failed_github_job_brings_the_end_of_its_log() {
    let github = GitHub::start();
    github.protect_by_ruleset(&Protection { checks: vec!["test"], ..Protection::default() });
    let (client, head) = (connect(&github), Change::push(&github).head);
    assert_eq!(client.ci("main", &head), Ok(Ci::Pending(vec!["test".into()])));
    github.post_check_run(head.as_str(), "test", Some("timed_out"), &("noise\n".repeat(100_000) + "the cause"));
    let Ok(Ci::Failed(failed)) = client.ci("main", &head) else { panic!("it did not fail") };
    assert!(failed[0].log.starts_with("timed_out") && failed[0].log.ends_with("the cause"));
    assert!(failed[0].log.len() < 70_000);
}

#[test]
fn outside_a_workflow_only_a_cancelled_check_is_superseded_by_a_later_one_of_its_name() {
    let github = GitHub::start();
    let (client, head) = (connect(&github), Change::push(&github).head);
    for (conclusion, is_green) in [("cancelled", false), ("success", true), ("failure", false), ("success", false)] {
        github.post_check_run(head.as_str(), "test", Some(conclusion), "");
        assert_eq!(matches!(client.ci("main", &head), Ok(Ci::GreenSoFar(_))), is_green, "{conclusion}");
    }
}

#[test]
fn polling_github_for_unchanged_checks_is_free() {
    let github = GitHub::start();
    let (client, head) = (connect(&github), Change::push(&github).head);
    github.post_check_run(head.as_str(), "test", None, "");
    github.leave_requests(7);
    for _ in 0..10 {
        assert_eq!(client.ci("main", &head), Ok(Ci::Pending(vec!["test".into()])));
    }
    github.post_check_run(head.as_str(), "test", Some("success"), "");
    assert_eq!(client.ci("main", &head), Ok(Ci::GreenSoFar(vec!["test".into()])));
}

/// Runs a scenario with a token that reads check runs, and with a fine-grained one that cannot.
fn with_both_tokens(scenario: impl Fn(&GitHub, &str, &dyn Fn() -> Ci)) {
    for is_fine_grained in [false, true] {
        let github = GitHub::start();
        if is_fine_grained {
            github.forbid("/check-runs");
        }
        let client = connect(&github);
        let head = Change::push(&github).head;
        scenario(&github, head.as_str(), &|| client.ci("main", &head).unwrap());
    }
}

fn run_workflow(github: &GitHub, head: &str, workflow: &'static str, event: &'static str, conclusion: &'static str) {
    let run = github.queue_workflow(head, workflow, event);
    github.post_job(run, "test", Some(conclusion), "");
    github.conclude_workflow(run, conclusion);
}

fn failed_names(ci: Ci) -> Vec<String> {
    let Ci::Failed(failed) = ci else { panic!("it is {ci:?}") };
    failed.into_iter().map(|check| check.name).collect()
}

#[test]
fn a_workflow_is_pending_until_its_last_job_has_ended() {
    with_both_tokens(|github, head, ci| {
        run_workflow(github, head, "Labels", "pull_request", "skipped");
        let run = github.queue_workflow(head, "CI", "pull_request");
        assert_eq!(ci(), Ci::Pending(vec!["the workflow CI".into()]));
        github.post_job(run, "build", None, "");
        assert_eq!(ci(), Ci::Pending(vec!["build".into()]));
        github.post_job(run, "build", Some("success"), "");
        assert_eq!(ci(), Ci::Pending(vec!["the workflow CI".into()]));
        github.post_job(run, "needs build", Some("success"), "");
        github.conclude_workflow(run, "success");
        assert!(matches!(ci(), Ci::GreenSoFar(_)));
    });
}

#[test]
fn a_workflow_without_jobs_may_await_approval_or_have_failed_to_start() {
    with_both_tokens(|github, head, ci| {
        github.post_status(head, "lint", "success");
        let run = github.queue_workflow(head, "CI", "pull_request");
        github.conclude_workflow(run, "action_required");
        assert_eq!(ci(), Ci::Pending(vec!["the workflow CI, which awaits approval".into()]));
        github.conclude_workflow(run, "startup_failure");
        assert_eq!(failed_names(ci()), ["the workflow CI"]);
        run_workflow(github, head, "CI", "pull_request", "success");
        assert!(matches!(ci(), Ci::GreenSoFar(_)));
    });
}

#[test]
fn a_failure_is_superseded_only_by_the_same_job_of_the_same_workflow_and_event() {
    with_both_tokens(|github, head, ci| {
        run_workflow(github, head, "CI", "push", "cancelled");
        run_workflow(github, head, "CI", "pull_request", "failure");
        run_workflow(github, head, "Docs", "pull_request", "success");
        run_workflow(github, head, "CI", "push", "success");
        run_workflow(github, head, "CI", "pull_request", "skipped");
        assert_eq!(failed_names(ci()), ["test"]);
        let again = github.queue_workflow(head, "CI", "pull_request");
        assert_eq!(ci(), Ci::Pending(vec!["the workflow CI".into()]));
        github.post_job(again, "test", Some("success"), "");
        github.conclude_workflow(again, "success");
        assert!(matches!(ci(), Ci::GreenSoFar(_)));
    });
}

#[test]
fn the_failed_job_comes_first_with_its_error_and_no_clean_up() {
    let log = [
        "##[group]Run actions/checkout@v4\nfetching\n##[endgroup]\n",
        "##[group]Run cargo test\n##[endgroup]\n##[error]src/a.rs:3\nexpected 2, got 3\n",
        "##[error]Process completed with exit code 101.\n##[group]Run actions/upload-artifact@v4\n",
        &"uploading\n".repeat(30_000),
        "Post job cleanup.\n##[error]The cache was not saved\n",
    ];
    let log: String = log.concat().lines().map(|line| format!("2027-01-02T10:00:00.1234567Z {line}\r\n")).collect();
    with_both_tokens(|github, head, ci| {
        let run = github.queue_workflow(head, "CI", "push");
        for name in ["a", "b", "c"] {
            github.post_job(run, name, Some("cancelled"), "");
        }
        github.post_job(run, "d", Some("failure"), &format!("\u{feff}{log}"));
        let Ci::Failed(failed) = ci() else { panic!("it did not fail") };
        let expected = "failure\nRun cargo test\n##[error]src/a.rs:3\nexpected 2, got 3\n\
                        ##[error]Process completed with exit code 101.";
        assert_eq!(failed[0].log, expected);
        assert_eq!(failed_names(ci()), ["d", "a", "b", "c"]);
    });
}

#[test]
fn a_token_that_cannot_follow_ci_is_refused_at_the_start() {
    for (path, permission) in [("/actions/", "\"Actions\""), ("/status", "\"Commit statuses\"")] {
        let github = GitHub::start();
        github.forbid(path);
        let error = Client::connect(&settings(&github, Person::Owner)).err().unwrap().to_string();
        assert!(error.ends_with(permission), "{error}");
    }
}

#[test]
fn a_check_that_the_token_cannot_read_still_holds_the_merge() {
    let github = GitHub::start();
    github.forbid("/check-runs");
    let client = connect(&github);
    let change = Change::push(&github);
    let merge = change.merge(change.open(&client));
    github.post_check_run(change.head.as_str(), "scanner", None, "");
    assert!(matches!(client.merge(&merge), Ok(MergeOutcome::NotYet(why)) if why.contains("cannot read")));
    github.post_check_run(change.head.as_str(), "scanner", Some("success"), "");
    assert_eq!(client.merge(&merge), Ok(merged(&github)));
}
