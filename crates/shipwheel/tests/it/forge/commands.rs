//! `issues`, `ship` and `land` where the tracker is a forge.

use shipwheel_testkit::on_both_forges;

use super::*;
use crate::features::{REQUIREMENTS, assert_clean, path};

on_both_forges!(
    issues_are_created_once_with_real_numbers_whatever_kills_it,
    issues_are_created_once_whatever_is_lost,
    ship_takes_a_feature_and_its_untracked_documents_through_a_pull_request,
    land_takes_the_users_branch_through_a_pull_request_and_keeps_what_they_pushed,
    land_hands_a_ci_failure_back_and_tidies_up_after_a_kill,
);

const SPLIT: &str = r##"
part() { printf '{"key": "%s", "title": "Add the %s", "description": "Fixes #1.", "criteria": ["It works"], "depends_on": [%s]}' "$1" "$1" "$2"; }
issues() { verdict "{\"issues\": [$(part field '"#1"'), $(part filter '"field"'), $(part menu '"field", "filter"')]}"; }"##;

fn issues_are_created_once_with_real_numbers_whatever_kills_it(forge: &dyn Forge) {
    let world = project(forge, SPLIT);
    world.write("tasks/prd-colours.md", "# Colours\n\nCards come in colours.\n");
    issue(forge, "Was here before.");
    forge.site().push("other", "other.txt", "Something else");
    forge.open_pull("other", "It takes a number too.");
    world.run(&["issues", "colours"]).exits(3).says("Add the menu");
    assert_eq!(forge.issues(), [1]);

    let create = ["issues", "colours", "--yes", "--json"];
    kill_around(&world, &create, "CreateIssue");
    kill_around(&world, &create, "LinkIssues");
    let written = world.run(&create).exits(0).json();
    assert_eq!((&written["issues"][1]["id"], &written["issues"][1]["depends_on"]), (&json!("5"), &json!(["3", "4"])));
    assert_eq!(world.run(&create).exits(0).json()["status"], "unchanged");
    assert_eq!((forge.issues(), world.calls().len()), (vec![1, 3, 4, 5], 1));

    assert_eq!([3, 4, 5].map(|issue| forge.links(issue)), [vec![1], vec![3], vec![3, 4]]);

    let plan = world.run(&["loop", "--dry-run", "--json"]).exits(0);
    assert_eq!(
        ["3", "4", "5"].map(|id| plan.item(id)["depends_on"].clone()),
        [json!(["1"]), json!(["3"]), json!(["3", "4"])]
    );
    forge.close(1);
    configure(&world, forge, "mode = 'branch'");
    world.run(&["loop", "3"]).exits(3);
    assert!(world.prompt("dev", "3", 1).contains("Cards come in colours."));
}

fn issues_are_created_once_whatever_is_lost(forge: &dyn Forge) {
    let world = project(forge, SPLIT);
    world.write("tasks/prd-colours.md", "# Colours\n");
    issue(forge, "Was here before.");
    forge.site().proxy.lose_each_write_twice();
    assert!((0..5).any(|_| world.run(&["issues", "colours", "--yes"]).code == Some(0)));
    assert_eq!((forge.issues(), forge.site().proxy.writes_lost_twice().len()), (vec![1, 2, 3, 4], 4));
    assert_eq!([2, 3, 4].map(|issue| forge.links(issue)), [vec![1], vec![2], vec![2, 3]]);
}

fn ship_takes_a_feature_and_its_untracked_documents_through_a_pull_request(forge: &dyn Forge) {
    let world = project(forge, "");
    world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "Write each row.\n");
    world.run(&["ship", "export"]).exits(2).says("--yes");
    for _ in 0..2 {
        world.run(&["ship", "export", "--yes"]).exits(0).says("1 shipped");
    }
    let pulls = forge.pulls();
    assert!(pulls.len() == 1 && pulls[0].merged && !pulls[0].body.contains("Closes"));
    assert_eq!((merged(forge), forge.site().branches()), (vec!["export".into()], vec!["main".into()]));
    assert_eq!(world.git(&["show", &format!("main:{}", path("design"))]), "Write each row.");
    assert_clean(&world);
}

/// Issue 1, and a commit for it on the branch `work`.
fn own_work(forge: &dyn Forge) -> World {
    let world = project(forge, "");
    issue(forge, "## Acceptance Criteria\n- [ ] It answers");
    world.git(&["switch", "--quiet", "--create", "work"]);
    let message = "Answer it\n\nCo-authored-by: A Friend <friend@example.com>";
    world.write("a.txt", "the answer\n").commit().git(&["commit", "--quiet", "--amend", "--message", message]);
    world
}

fn land_takes_the_users_branch_through_a_pull_request_and_keeps_what_they_pushed(forge: &dyn Forge) {
    let world = own_work(forge);
    forge.site().git(&world.repo, &["push", "--quiet", "origin", "work"]);
    let pushed = world.git(&["rev-parse", "work"]);
    let tip = world.write("a.txt", "a better answer\n").commit().git(&["rev-parse", "work"]);
    forge.site().push("main", "theirs.txt", "By a colleague");
    world.run(&["land", "--yes"]).exits(1).says("not been reviewed");
    world.run(&["review", "--issue", "1"]).exits(0);
    assert_eq!(world.input("review", "branch:work", 1)["criteria"][0]["text"], "It answers");
    world.run(&["land"]).exits(2).says("--yes");
    assert_eq!(forge.pulls(), []);

    world.run(&["land", "--yes"]).exits(0).says("Issue 1 has shipped");
    let pull = &forge.pulls()[0];
    assert!(pull.merged && forge.site().landed()[0].contains("\nCo-authored-by: A Friend"));
    assert_eq!((forge.comments(1).len(), forge.is_open(1), forge.site().branches()), (1, false, vec!["main".into()]));
    world.git(&["merge-base", "--is-ancestor", &pushed, &pull.head]);
    assert_eq!(
        (world.git(&["rev-parse", "work"]), world.git(&["show", "main:a.txt"])),
        (tip, "a better answer".into())
    );
}

fn land_hands_a_ci_failure_back_and_tidies_up_after_a_kill(forge: &dyn Forge) {
    let world = own_work(forge);
    require_ci(forge);
    let mut verdicts = ["failure"].into_iter();
    let _ci = forge.script_ci(CI, Box::new(move |_| verdicts.next().unwrap_or("success")));
    world.run(&["review"]).exits(0);
    let land = ["land", "--yes", "--issue", "1"];
    world.run(&land).exits(1).says("build says failure");
    world.write("a.txt", "a better answer\n").commit().run(&["review"]).exits(0);
    kill_around(&world, &land, "Merge");
    world.run(&land).exits(0).says("Landed on main");
    assert_eq!((forge.pulls().len(), merged(forge).len(), forge.site().branches()), (1, 1, vec!["main".into()]));
    assert_eq!((forge.comments(1).len(), forge.is_open(1)), (1, false));
    assert!(world.calls().iter().all(|call| !call.starts_with("dev")));
}
