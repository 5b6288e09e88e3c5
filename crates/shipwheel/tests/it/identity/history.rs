//! What people do to the base: revert, reset, squash and rebase.

use super::*;
use crate::world::wait_until;

const COLLECT: &str = "git reflog expire --expire=now --all; git gc --quiet --prune=now";

/// Items 1 and 2 have shipped, after the commit tagged `start`. Item 3 depends on 1.
fn two_shipped(roles: &str) -> World {
    let world = World::new(roles);
    world.git(&["tag", "start"]);
    world.issue(1, "").run(&["loop"]).exits(0);
    world.issue(2, "").run(&["loop"]).exits(0);
    world.issue(3, "Depends on: #1");
    world
}

/// Runs each script on a copy of one repository, and compares which of the two items are shipped then.
fn after(cases: &[(&str, &str)]) {
    let world = two_shipped("");
    world.sh("cp -R . ../saved");
    for (script, expected) in cases {
        world.sh("find . -mindepth 1 -delete; cp -R ../saved/. .; git update-index -q --refresh");
        world.sh(script);
        let ran = world.run(&["status", "--json"]).exits(0);
        let shipped: Vec<_> = ["1", "2"].into_iter().filter(|id| ran.item(id)["status"] == "shipped").collect();
        assert_eq!(shipped.join(" "), *expected, "{script}\n{}", ran.stdout);
        if !shipped.contains(&"1") {
            assert_is(&ran.item("1"), "skipped", "reverted");
            assert_is(&ran.item("3"), "blocked", "its prerequisite 1 was reverted");
        }
    }
}

#[test]
fn invariant_10_an_item_is_not_shipped_once_its_change_has_left_the_base() {
    after(&[
        ("git revert --no-edit HEAD~", "2"),
        ("git revert --no-edit HEAD~; rm -rf .git/shipwheel", "2"),
        ("cp item-1.txt twin.txt; git revert --no-edit HEAD~; git add twin.txt; git commit -m Twin", "2"),
        ("git revert --no-commit HEAD HEAD~; git commit -m 'Back out'", ""),
        ("git rm item-1.txt; git commit -m 'Take it out'; rm -rf .git/shipwheel", "2"),
        ("git reset --hard HEAD~", "1"),
        (&format!("git reset --hard start; {COLLECT}"), ""),
        ("git rebase --onto start HEAD~", "2"),
        ("git revert --no-edit HEAD~; git reset --soft start; git commit -m Squashed", "2"),
        ("git revert --no-edit HEAD~; git revert --no-edit HEAD; git revert --no-edit HEAD", "2"),
        (
            "git branch work; git reset --hard start; git merge --no-ff work -m Merge; git revert --no-edit -m 1 HEAD",
            "",
        ),
    ]);
}

#[test]
fn shipped_survives_a_squash_a_rebase_later_edits_and_a_revert_of_a_revert() {
    let squash = "git reset --soft start; git commit -m Squashed";
    let elsewhere =
        "git switch -c other start; echo x >x; git add x; git commit -m x; git switch main; git rebase other";
    after(&[
        (squash, "1 2"),
        (&format!("{squash}; {COLLECT}"), "1 2"),
        (&format!("echo rewritten >item-1.txt; git mv item-2.txt moved.txt; git commit -am Edit; {squash}"), "1 2"),
        (
            "git branch work; git reset --hard start; git merge --squash work; git commit --no-edit; rm -r .git/shipwheel",
            "1 2",
        ),
        (elsewhere, "1 2"),
        ("echo rewritten >item-1.txt; git mv item-2.txt moved.txt; git commit -am Edit", "1 2"),
        ("git revert --no-edit HEAD~; git revert --no-edit HEAD", "1 2"),
        ("git revert --no-edit HEAD~; git revert --no-commit HEAD; git commit -m 'Put it back'", "1 2"),
    ]);
}

#[test]
fn a_reverted_item_is_not_built_again_unasked_and_is_shipped_when_its_change_returns() {
    let world = two_shipped("");
    world.sh("git revert --no-edit HEAD~");
    let ran = world.run(&["loop", "--json"]).exits(1);
    assert_eq!((world.calls_to("dev"), &ran.item("1")["commit"]), (2, &Value::Null));
    world.sh("git revert --no-edit HEAD");
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["commit"], world.git(&["rev-parse", "HEAD~4"]));

    // A squash is remembered, so that a revert of that commit is seen too.
    world.sh("git reset --soft start; git commit -m Squashed");
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["commit"], world.git(&["rev-parse", "HEAD"]));
    world.sh("git revert --no-edit HEAD");
    assert_is(&world.status("3"), "skipped", "reverted");
    assert_eq!(world.calls_to("dev"), 3);
}

#[test]
fn a_dependant_in_review_does_not_land_on_a_revert_of_its_prerequisite() {
    let world = two_shipped("review() { [ $ITEM != 3 ] || await go; judged; }");
    let running = world.start(&["loop", "--json"]);
    wait_until(|| world.calls_to("review") == 3);
    world.sh("git revert --no-edit HEAD~");
    world.release("go");
    assert_is(&running.finish().exits(1).item("3"), "blocked", "was reverted");
    assert!(!world.repo.join("item-3.txt").exists());
}

#[test]
fn revert_lands_the_reverse_with_no_agent_and_retry_builds_it_again() {
    let world = two_shipped("dev() { work; echo true >tests/item-${ITEM}_test.sh; finished; }");
    world.run(&["revert", "3"]).exits(2).says("has not shipped");
    let calls = world.calls().len();
    let ran = world.run(&["revert", "1", "--json"]).exits(0);
    assert_eq!(ran.json()["commit"], world.git(&["rev-parse", "HEAD"]));
    assert_eq!((world.last_files().as_str(), world.calls().len()), ("item-1.txt tests/item-1_test.sh", calls));
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Revert \"Issue 1\"");
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    world.run(&["revert", "1"]).exits(2).says("already reverted");
    let ran = world.run(&["loop", "--json"]).exits(1);
    assert_is(&ran.item("1"), "skipped", "reverted");
    assert_eq!(world.run(&["status", "--json"]).json()["items"].as_array().unwrap().len(), 3);

    world.run(&["retry", "1", "Use a table this time"]).exits(0);
    let item = world.run(&["loop", "--json"]).exits(0).item("1");
    assert!(world.prompt("dev", "1", 2).contains("Use a table this time"));
    assert_eq!((world.read("item-1.txt").as_str(), &item["cost_usd"]), ("work on item 1, turn 2\n", &json!(0.04)));
    world.run(&["show", "1"]).exits(0);
    forget_journal(&world);
    assert_eq!(world.status("1")["commit"], item["commit"]);
}

#[test]
fn a_revert_that_conflicts_or_fails_the_checks_lands_nothing() {
    let world = two_shipped("");
    world.test("test -e item-1.txt").write("item-2.txt", "rewritten\n").commit();
    let tip = world.git(&["rev-parse", "HEAD"]);
    world.run(&["revert", "2"]).exits(2).says("conflicts with later changes to item-2.txt");
    world.run(&["revert", "1"]).exits(1).says("the checks fail without the change");
    assert_eq!((world.git(&["rev-parse", "HEAD"]), &world.status("1")["status"]), (tip, &json!("shipped")));
    world.sh("git rm tests/more_test.sh; git commit -m 'Drop the test'");
    world.run(&["revert", "1"]).exits(0);
}

#[test]
fn one_item_of_a_squash_is_reverted_alone_by_a_running_engine() {
    let world = two_shipped("");
    world.sh("rm .shipwheel/issues/003.md; git reset --soft start; git commit -m Squashed");
    let running = world.start(&["loop", "--watch"]);
    wait_until(|| running.has_said("watching for new issues"));
    world.run(&["revert", "1"]).exits(0).says("The running engine");
    world.run(&["stop"]).exits(0);
    assert_eq!(world.last_files(), "item-1.txt");
    assert_eq!(["1", "2"].map(|id| world.status(id)["status"].clone()), ["skipped", "shipped"]);
}

#[test]
fn a_reset_takes_off_an_item_that_rewrote_the_line_of_another() {
    let world = World::new(r#"dev() { sed -i "s/^x = .*/x = $ITEM/" settings.txt; finished; }"#);
    world.write("settings.txt", "x = 0\n").commit().issue(1, "").issue(2, "Depends on: #1").run(&["loop"]).exits(0);
    for script in ["git reset --hard HEAD~2", "echo 'y = 0' >>settings.txt; git commit -am More"] {
        world.sh(script);
        assert_eq!(["1", "2"].map(|id| world.status(id)["status"].clone()), ["skipped", "skipped"], "{script}");
    }
}

#[test]
fn a_squash_that_keeps_the_messages_does_not_bring_a_reverted_item_back() {
    let squash = "git branch work; git reset --hard start; git merge --squash work; git commit --no-edit";
    let shipwheel = env!("CARGO_BIN_EXE_shipwheel");
    after(&[
        (&format!("git revert --no-edit HEAD~; {squash}"), "2"),
        (&format!("{shipwheel} revert 1; {squash}"), "2"),
        (&format!("{squash}; git revert --no-edit work~"), "2"),
    ]);
}
