//! What is put on the forge beside the change: the evidence that there was nothing to do, and follow-up drafts.

use shipwheel_testkit::forge::GitHub;
use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(an_issue_found_done_is_told_the_evidence_once, a_deferred_finding_is_filed_once_as_a_draft_that_waits);

fn an_issue_found_done_is_told_the_evidence_once(forge: &dyn Forge) {
    let world = project(
        forge,
        r#"dev() { verdict "{\"status\": \"already_done\", \"summary\": \"$PWD/greeting.txt says hello.\"}"; }"#,
    );
    issue(forge, "Greet.");
    kill_around(&world, LOOP, "Comment");
    for _ in 0..2 {
        assert_eq!(world.run(LOOP).exits(0).item("1")["status"], "skipped");
    }
    let [comment] = &forge.comments(1)[..] else { panic!("{:?}", forge.comments(1)) };
    assert!(
        comment.contains("\n\ngreeting.txt says hello.") && comment.contains(&world.git(&["rev-parse", "main"])),
        "{comment}"
    );
    assert_eq!((forge.is_open(1), forge.pulls().len(), world.calls().len()), (true, 0, 2));
}

fn a_deferred_finding_is_filed_once_as_a_draft_that_waits(forge: &dyn Forge) {
    let roles = r#"dev() { [ $CALL = 1 ] && work && finished || finished "$(disposition F1 deferred out_of_scope)"; }
        review() { [ $ITEM$CALL = 11 ] && judged "$(finding important "Store it in $PWD/store.txt")" || judged '' "$(ruling F1 accepted_defer)"; }"#;
    let world = project(forge, roles);
    issue(forge, "Do it.");
    kill_around(&world, LOOP, "CreateIssue");
    assert!(reason(&world.run(LOOP).exits(0).item("3")).contains("draft"));
    assert_eq!((forge.issues(), world.calls_to("dev")), (vec![1, 3], 2));
    assert_eq!(forge.site().read("/issues/3")["title"], "Draft: Store it in store.txt");
    assert!(!world.repo.join(".shipwheel/issues").exists());

    forge.site().call(Person::Writer, "PATCH", "/issues/3", json!({"title": "Store it"}));
    world.run(LOOP).exits(0);
    assert_eq!(merged(forge), ["1", "3"]);
}

#[test]
fn the_issue_of_a_member_who_is_not_known_to_be_one_ships() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    forge.hide_members();
    issue(&forge, "Do it.");
    world.run(LOOP).exits(0);
    assert_shipped_once(&forge, &world);
}
