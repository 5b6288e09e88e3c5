//! An issue on a forge stays the same item, and is read again before its pull request merges.

use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    a_criterion_that_is_added_in_review_is_judged_before_the_merge,
    an_added_issue_is_shipped_reverted_and_built_again,
);

fn a_criterion_that_is_added_in_review_is_judged_before_the_merge(forge: &dyn Forge) {
    let world = project(forge, "review() { [ $CALL != 1 ] || await go; judged; }");
    issue(forge, "Do it.");
    let running = world.start(LOOP);
    wait_until(|| world.calls_to("review") == 1);
    let edit = json!({"title": "Something else", "body": "- [ ] It is fast"});
    forge.site().call(Person::Writer, "PATCH", "/issues/1", edit);
    world.release("go");
    running.finish().exits(0);
    assert!(world.prompt("review", "1", 2).contains("C1: It is fast"));
    assert_shipped_once(forge, &world);
    assert_eq!(world.calls_to("dev"), 1);
}

fn an_added_issue_is_shipped_reverted_and_built_again(forge: &dyn Forge) {
    let world = project(forge, "");
    assert_eq!(world.run(&["add", "Add a thing", "--json"]).exits(0).json()["id"], "1");
    world.run(LOOP).exits(0);
    world.run(&["revert", "1"]).exits(0);
    assert!(!world.repo.join("item-1.txt").exists());

    let added = world.run(&["add", "Build on it", "--after", "1", "--json"]).exits(0).json();
    let dependant = added["id"].as_str().unwrap();
    assert!(reason(&world.run(LOOP).exits(1).item(dependant)).contains("was reverted"));
    world.run(&["retry", "1", "Keep it smaller"]).exits(0);
    assert_eq!(world.run(LOOP).exits(0).item(dependant)["status"], "shipped");
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 2\n");
    assert_eq!(forge.pulls().iter().map(|pull| pull.open).collect::<Vec<_>>(), [false; 4]);
}
