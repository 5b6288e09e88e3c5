//! What people do to a pull request, its branch or its issue while Shipwheel is at work.

use shipwheel_testkit::forge::{GitHub, Gitea};
use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    an_approval_is_waited_for_without_another_push,
    pr_mode_stops_at_the_pull_request_and_a_later_run_tidies_up,
    a_merge_whose_tree_was_never_checked_is_rechecked,
    a_closed_pull_request_is_not_opened_again,
    an_issue_closed_mid_run_is_dropped,
    commits_pushed_to_the_branch_are_kept_and_reviewed,
    a_fresh_clone_carries_on_the_open_pull_request,
);

const BRANCH: &str = "feat/issue-1-add-a-thing";

fn an_approval_is_waited_for_without_another_push(forge: &dyn Forge) {
    let mut world = project(forge, "");
    forge.protect(&Protection { approvals: 1, ..Protection::default() });
    issue(forge, "Do it.");
    let item = world.run(LOOP).exits(3).item("1");
    assert!(item["status"] == "waiting" && reason(&item).contains("waits for approval"), "{item}");
    let pull = await_pull(forge, 1, "");

    let login = std::mem::take(&mut world.env);
    forge.site().proxy.take_requests();
    assert_eq!(world.status("1")["pull_request"], item["pull_request"]);
    world.run(&["retry", "1"]).exits(0);
    assert_eq!(forge.site().proxy.take_requests(), [""; 0]);

    world.env = login;
    forge.approve(pull.number);
    forge.site().call(Person::Writer, "PATCH", "/issues/1", json!({"title": "Add a better thing"}));
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert_eq!(forge.pulls()[0].head, pull.head);
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1", "review 1 1"]);
}

/// Leaves issue 1 at its open pull request.
fn proposed(forge: &dyn Forge) -> (World, Pull) {
    let world = project(forge, "");
    configure(&world, forge, "mode = 'pr'");
    issue(forge, "Do it.");
    assert!(reason(&world.run(LOOP).exits(3).item("1")).contains("ready for you to merge"));
    (world, await_pull(forge, 1, ""))
}

fn pr_mode_stops_at_the_pull_request_and_a_later_run_tidies_up(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    issue(forge, "Depends on #1");
    assert_eq!(world.run(LOOP).exits(3).item("3")["status"], "pending");
    assert_eq!(forge.pulls(), std::slice::from_ref(&pull));
    forge.merge(pull.number);
    let ran = world.run(LOOP).exits(3);
    assert_eq!((&ran.item("1")["status"], &ran.item("3")["status"]), (&json!("shipped"), &json!("waiting")));
    assert_eq!((forge.comments(1).len(), forge.is_open(1)), (1, false));
    assert_eq!(forge.site().branches(), ["feat/issue-3-add-a-thing", "main"]);
}

fn a_merge_whose_tree_was_never_checked_is_rechecked(forge: &dyn Forge) {
    let (world, running, pull) = waiting_for_ci(forge, "");
    drop(running);
    forge.post_status(&pull.head, CI, "success");
    forge.site().push("main", "other.txt", "BROKEN");
    forge.merge(pull.number);
    let ran = world.run(&["loop", "--yes", "--json", "--red-base"]).exits(3).says("is red as the forge merged item 1");
    assert_eq!(ran.item("1")["status"], "shipped");
}

fn a_closed_pull_request_is_not_opened_again(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    forge.close(pull.number);
    configure(&world, forge, "");
    assert!(reason(&world.run(LOOP).exits(3).item("1")).contains("closed without being merged"));
    assert_eq!((forge.pulls().len(), merged(forge).len(), forge.is_open(1)), (1, 0, true));
}

fn an_issue_closed_mid_run_is_dropped(forge: &dyn Forge) {
    let (world, running, pull) = waiting_for_ci(forge, "");
    forge.close(1);
    forge.post_status(&pull.head, CI, "success");
    let item = running.finish().exits(0).item("1");
    assert!(item["status"] == "skipped" && reason(&item).contains("closed its issue"), "{item}");
    world.run(LOOP).exits(0);
    assert_eq!((merged(forge).len(), forge.comments(1).len()), (0, 0));
    assert_eq!(world.git(&["show", &format!("{BRANCH}:item-1.txt")]), "work on item 1, turn 1");
}

fn commits_pushed_to_the_branch_are_kept_and_reviewed(forge: &dyn Forge) {
    let (world, running, pull) = waiting_for_ci(forge, "");
    let theirs = forge.site().push(BRANCH, "theirs.txt", "A colleague's idea");
    let _ci = forge.script_ci(CI, Box::new(|_| "success"));
    running.finish().exits(0);
    assert_shipped_once(forge, &world);
    world.git(&["merge-base", "--is-ancestor", &theirs, &forge.pulls()[0].head]);
    assert_eq!((world.read("theirs.txt"), forge.pulls()[0].number), ("A colleague's idea".into(), pull.number));
    assert!(world.prompt("review", "1", 2).contains("A colleague's idea"));
}

fn a_fresh_clone_carries_on_the_open_pull_request(forge: &dyn Forge) {
    let (world, _) = proposed(forge);
    std::fs::remove_dir_all(world.repo.join(".git/shipwheel")).unwrap();
    world.git(&["branch", "-D", BRANCH]);
    configure(&world, forge, "");
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
}

#[test]
fn a_merge_queue_is_joined_and_a_later_run_finishes() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    forge.require_merge_queue();
    issue(&forge, "Do it.");
    assert!(reason(&world.run(LOOP).exits(3).item("1")).contains("merge queue"));
    forge.run_merge_queue();
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
}

#[test]
fn an_issue_that_gitea_will_not_close_ships_with_a_notice() {
    let Some(forge) = Gitea::start() else { return };
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    // A prerequisite that is linked any earlier holds the merge back.
    let is_merged_when_killed = |_| {
        let killed = Running::start(world.shipwheel(LOOP).env("SHIPWHEEL_FAILPOINT", "after forge Merge")).finish();
        assert_eq!(killed.says("failpoint: ").code, None);
        !forge.pulls()[0].open
    };
    // Gitea puts a merge off while it is still examining the pull request.
    assert!((0..10).any(is_merged_when_killed));
    forge.site().call(Person::Writer, "PATCH", "/issues/1", json!({"state": "open"}));
    forge.link(1, forge.create_issue(Person::Stranger, "Add another thing", "An afterthought."));
    assert_eq!(world.run(LOOP).exits(0).says("its issue is still open").item("1")["status"], "shipped");
    assert_eq!((forge.is_open(1), forge.site().branches()), (true, vec!["main".into()]));
}
