//! A kill, a lost request and a lost reply at every write to the forge.

use shipwheel_testkit::forge::{Fault, Gitea};
use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    a_kill_before_and_after_every_write_repeats_nothing,
    a_lost_request_and_reply_at_every_write_repeat_nothing
);

fn a_kill_before_and_after_every_write_repeats_nothing(forge: &dyn Forge) {
    let world = project(forge, "");
    issue(forge, "Do it.");
    kill_around(&world, LOOP, "Push");
    kill_around(&world, LOOP, "OpenPullRequest");
    let pull = await_pull(forge, 1, "");
    rewrite_body(forge, pull.number, &format!("Out of date.\n{}", pull.body));
    kill_around(&world, LOOP, "UpdatePullRequest");
    // Without its closing keyword, the issue is left for Shipwheel to close.
    rewrite_body(forge, pull.number, "In my own words.");
    for write in ["Merge", "Comment", "CloseIssue", "DeleteBranch"] {
        kill_around(&world, LOOP, write);
    }
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
    assert_eq!((forge.pulls()[0].head.clone(), world.landed()), (pull.head, vec!["1".to_owned()]));
}

fn a_lost_request_and_reply_at_every_write_repeat_nothing(forge: &dyn Forge) {
    let world = project(forge, "");
    require_ci(forge);
    issue(forge, "Do it.");
    let proxy = &forge.site().proxy;
    proxy.lose_each_write_twice();
    let running = world.start(LOOP);
    let first = await_pull(forge, 1, "");
    forge.post_status(&first.head, CI, "failure");
    let fixed = await_pull(forge, 1, &first.head);
    wait_until(|| world.status("1")["phase"] == "ci");
    rewrite_body(forge, fixed.number, "In my own words.");
    forge.post_status(&fixed.head, CI, "success");
    running.finish().exits(0);
    assert_shipped_once(forge, &world);
    // Push, open, update, merge, comment, close and delete.
    assert_eq!(proxy.writes_lost_twice().len(), 7, "{:?}", proxy.writes_lost_twice());
}

#[test]
fn a_kill_after_the_merge_closed_the_issue_still_tidies_up() {
    let forge = shipwheel_testkit::forge::GitHub::start();
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    kill_around(&world, LOOP, "Merge");
    assert!(!forge.is_open(1));
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
}

/// The connection is cut as soon as the commit is on the base, which leaves the pull request open.
#[test]
fn giteas_half_finished_merge_is_not_merged_again() {
    let Some(forge) = Gitea::start() else { return };
    let (world, running, pull) = waiting_for_ci(&forge, "");
    let (site, base) = (forge.site().clone(), forge.site().inspect(&["rev-parse", "main"]));
    let has_moved = move || site.inspect(&["rev-parse", "main"]) != base;
    forge.site().proxy.fail_write(0, Fault::CutWhen(Box::new(has_moved)));
    forge.post_status(&pull.head, CI, "success");
    running.finish().exits(0).says("network error");
    assert_shipped_once(&forge, &world);
}

/// Whether a cut leaves Gitea half way is a race, so here that state is made by hand, and the repair is killed too.
#[test]
fn a_commit_on_the_base_with_its_pull_request_open_is_repaired_once() {
    let Some(forge) = Gitea::start() else { return };
    let (world, running, pull) = waiting_for_ci(&forge, "");
    drop(running);
    let message = world.git(&["log", "-1", "--format=%B", &pull.head]);
    let squashed = world.git(&[
        "commit-tree",
        &format!("{}^{{tree}}", pull.head),
        "-p",
        "main",
        "-m",
        &format!("Squashed: {message}"),
    ]);
    forge.site().git(&world.repo, &["push", "--quiet", "origin", &format!("{squashed}:refs/heads/main")]);
    kill_around(&world, LOOP, "RepairMerge");
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
    assert_eq!(forge.comments(pull.number).len(), 1);
}
