use shipwheel_core::ids::Oid;
use shipwheel_testkit::forge::{GitHub, Gitea, Protection, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::Ci;

use super::{BRANCH, Change, connect};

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
    assert_eq!(client.ci("main", &old), Ok(Ci::Green));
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
fn only_a_cancelled_run_is_superseded_by_a_later_one_of_its_name() {
    let github = GitHub::start();
    let (client, head) = (connect(&github), Change::push(&github).head);
    for (conclusion, is_green) in [("cancelled", false), ("success", true), ("failure", false), ("success", false)] {
        github.post_check_run(head.as_str(), "test", Some(conclusion), "");
        assert_eq!(client.ci("main", &head).unwrap() == Ci::Green, is_green, "{conclusion}");
    }
}

#[test]
fn polling_github_for_unchanged_checks_is_free() {
    let github = GitHub::start();
    let (client, head) = (connect(&github), Change::push(&github).head);
    github.post_check_run(head.as_str(), "test", None, "");
    github.leave_requests(6);
    for _ in 0..10 {
        assert_eq!(client.ci("main", &head), Ok(Ci::Pending(vec!["test".into()])));
    }
    github.post_check_run(head.as_str(), "test", Some("success"), "");
    assert_eq!(client.ci("main", &head), Ok(Ci::Green));
}
