//! Work that 0.1 left unfinished is finished, and nothing that it finished is done again.

use shipwheel_testkit::forge::{Protection, World as _};

use super::Restored;
use crate::world::World;

const FIXED: &str = r#"review() { judged "" "$(ruling F1 fixed)"; }"#;

fn restored(recording: &str, roles: &str) -> World {
    Restored::from(recording, roles).world
}

fn sorted(mut list: Vec<String>) -> Vec<String> {
    list.sort();
    list
}

#[test]
fn what_shipped_is_not_built_again_and_a_new_issue_builds_on_it() {
    let world = restored("shipped", "");
    let landed = world.landed();
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls(), [""; 0]);
    world.issue(8, "Depends on: #1, #4").run(&["loop"]).exits(0);
    assert_eq!(world.calls(), ["dev 8 1", "review 8 1"]);
    assert_eq!(world.landed(), [landed, vec!["8".into()]].concat());
    assert_eq!(world.sh("ls .shipwheel/issues | grep -c no-paging"), "1");
}

#[test]
fn a_held_change_stays_held_and_lands_on_yes_without_another_turn() {
    let world = restored("held", "");
    let ran = world.run(&["loop", "--json"]).exits(3);
    assert_eq!(ran.item("1")["question"]["kind"], "hold");
    assert_eq!(ran.item("2")["question"]["kind"], "budget");
    assert_eq!(world.landed(), ["3"]);

    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["loop", "1"]).exits(0);
    assert_eq!(world.read("CLAUDE.md"), "Be brief.\n");
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn questions_about_money_and_rounds_take_their_answers() {
    let world = restored("held", FIXED);
    world.run(&["answer", "2", "yes"]).exits(0);
    assert_eq!(world.run(&["loop", "2", "--json"]).exits(0).item("2")["cost_usd"], 3.01);
    assert_eq!(world.calls(), ["review 2 1"]);

    world.run(&["answer", "goal-1", "yes"]).exits(0);
    assert_eq!(world.run(&["goal", "Make it fast", "--json"]).exits(0).item("goal-1")["round"], 2);
    assert_eq!(world.input("dev", "goal-1", 1)["findings"][0]["title"], "Overflow");
}

/// The findings are a reviewer's, a token and a deleted test. Two of the items land on a base that has moved.
#[test]
fn waivers_still_hold() {
    let world = restored("waived", "");
    world.run(&["loop"]).exits(0);
    assert_eq!(sorted(world.landed()), ["1", "2", "3"]);
    assert_eq!(world.calls_to("dev") + world.calls_to("review"), 0, "{:?}", world.calls());
    let messages = shipwheel_core::text::one_line(&world.git(&["log"]));
    for why in ["Inputs are small", "It is a dummy", "The test is obsolete"] {
        assert!(messages.contains(why), "{messages}");
    }
}

#[test]
fn failed_items_stay_failed_until_a_retry_carries_their_work_on() {
    let world =
        restored("failed", &format!("{FIXED}\ndev() {{ sed -i.old /BROKEN/d item-*.txt; rm *.old; work; finished; }}"));
    world.run(&["loop"]).exits(1);
    assert_eq!(world.calls(), [""; 0]);
    for id in ["1", "3", "4", "5"] {
        world.run(&["retry", id]).exits(0);
    }
    world.run(&["loop"]).exits(0);
    assert_eq!(sorted(world.landed()), ["1", "2", "3", "4", "5"]);
    assert!(world.read("item-1.txt").starts_with("work on item 1, turn 1\nwork on item 1, turn 2\n"));
    assert!(world.prompt("dev", "3", 1).contains("BROKEN 4"));
    assert!(!world.calls().contains(&"dev 4 1".into()), "only its review had failed");
}

#[test]
fn a_paused_run_goes_on_where_it_was() {
    let world = restored("paused", "");
    world.sh("rm item-1.txt");
    world.run(&["loop"]).exits(0);
    assert_eq!(sorted(world.landed()), ["1", "2"]);
    assert_eq!(world.calls_to("dev"), 0);
    assert_eq!(world.calls_to("review"), 1);
    assert_eq!(world.read("item-1.txt").lines().count(), 3);
}

#[test]
fn a_killed_run_is_finished_with_no_finished_turn_repeated() {
    let cases: [(&str, &[&str]); 3] =
        [("killed_after_checks", &["review 1 1"]), ("killed_before_landing", &[]), ("killed_after_landing", &[])];
    for (recording, calls) in cases {
        let world = restored(recording, "");
        assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["cost_usd"], 0.02, "{recording}");
        assert_eq!(world.calls(), calls, "{recording}");
        assert_eq!(world.landed(), ["1"], "{recording}");
        assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\n", "{recording}");
    }
}

#[test]
fn a_dev_turn_that_was_killed_finds_its_edits() {
    let world = restored("killed_in_dev", "");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "an unfinished edit\nwork on item 1, turn 1\n");
    assert_eq!(world.read("greeting.txt"), "hello again\n");
}

#[test]
fn a_second_review_that_was_killed_still_has_the_finding_to_rule_on() {
    let world = restored("killed_in_review", FIXED);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls(), ["review 1 2", "retro 1 2"]);
    assert_eq!(world.input("review", "1", 1)["findings"][0]["title"], "Off by one");
    assert_eq!(world.landed(), ["1"]);
}

#[test]
fn a_conflict_that_was_being_resolved_is_resolved() {
    let world = restored(
        "killed_while_resolving",
        r#"dev() { cp greeting.txt "$LOG/seen"; echo "hello both" >greeting.txt; finished; }"#,
    );
    world.run(&["loop"]).exits(0);
    let seen = std::fs::read_to_string(world.log.join("seen")).unwrap();
    assert!(seen.contains("hello 1") && seen.contains("hello 2"), "{seen}");
    assert_eq!(world.landed(), ["1", "2"]);
    assert_eq!(world.read("greeting.txt"), "hello both\n");
}

/// Item 2 stands on item 1. Items 1 and 3 conflict, so item 4, which needs both, could not begin.
#[test]
fn stacked_items_land_in_order() {
    let world = restored(
        "killed_while_stacked",
        "dev() { if [ $ITEM = 4 ]; then work; else echo 'hello both' >greeting.txt; fi; finished; }",
    );
    world.run(&["loop"]).exits(0);
    let landed = world.landed();
    let position = |id: &str| landed.iter().position(|it| it == id).unwrap();
    assert!(position("1") < position("2") && position("1").max(position("3")) < position("4"), "{landed:?}");
    assert_eq!(world.calls_to("dev"), 2, "one to resolve and one for item 4: {:?}", world.calls());
    assert_eq!(world.read("item-2.txt"), "work on item 2, turn 1\n");
}

#[test]
fn features_stay_shipped_and_planning_goes_on() {
    let world = restored("features", r##"clarify() { verdict '{"question": "Which fields?"}'; }"##);
    world.run(&["ship", "export"]).exits(0);
    world.run(&["architect", "export"]).exits(0);
    world.run(&["clarify", "search"]).exits(3).says("Which format?");
    world.run(&["issues", "colours", "--yes"]).exits(0);
    assert_eq!(world.status("2")["title"], "Add the filter");
    assert_eq!(world.calls(), [""; 0]);

    world.run(&["answer", "search", "Plain text"]).exits(0);
    world.run(&["clarify", "search"]).exits(3).says("Which fields?");
    let brief = world.prompt("clarify", "search", 1);
    assert!(brief.contains("Search cards") && brief.contains("Plain text"), "{brief}");
}

#[test]
fn a_persons_changes_keep_their_findings_and_their_approval() {
    let world = restored("own_changes", FIXED);
    world.run(&["review"]).exits(1).says("F1");
    assert_eq!(world.calls(), [""; 0]);
    let reviewed = world.write("c.txt", "the right answer\n").run(&["review", "--json"]).exits(0).json();
    assert_eq!(reviewed["findings"][0]["status"], "fixed");
    assert!(!world.prompt("review", "branch:blocked", 1).contains("untouched since"));

    world.commit().git(&["switch", "--quiet", "approved"]);
    world.run(&["land"]).exits(0);
    assert_eq!(world.git(&["show", "main:b.txt"]), "an answer");
    assert!(world.git(&["log", "-1", "main"]).contains("Kept it in one file."));
    assert_eq!(world.calls(), ["review branch:blocked 2"]);
}

#[test]
fn an_open_pull_request_is_merged_once_it_is_approved() {
    let Restored { world, forge, .. } = Restored::from("pull_request_open", "");
    let forge = forge.unwrap();
    forge.protect(&Protection { approvals: 1, ..Protection::default() });
    let pull = forge.pulls().remove(0);
    assert_eq!(world.run(&["loop", "--yes", "--json"]).exits(3).item("1")["status"], "waiting");
    forge.approve(pull.number);
    assert_eq!(world.run(&["loop", "--yes", "--json"]).exits(0).item("1")["status"], "shipped");
    let pulls = forge.pulls();
    assert!(pulls.len() == 1 && pulls[0].merged && pulls[0].head == pull.head, "{pulls:?}");
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_merged_pull_request_is_left_alone() {
    let Restored { world, forge, .. } = Restored::from("pull_request_merged", "");
    let forge = forge.unwrap();
    world.run(&["loop", "--yes"]).exits(0);
    assert_eq!(world.status("1")["status"], "shipped");
    assert!(forge.pulls().is_empty() && forge.comments(1).is_empty());
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn lessons_and_amendments_still_apply_and_a_retro_that_failed_is_tried_again() {
    let world = restored("lessons", "dev() { work; echo more >>item-1.txt; finished; }");
    world.run(&["evolve", "accept", "A2"]).exits(0);
    world.issue(3, "Change item-1.txt.").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "3", 1).contains("Count twice."));
    let review = world.prompt("review", "3", 1);
    assert!(review.contains("Check each bound.") && review.contains("Count from 0."), "{review}");
    assert_eq!(sorted(world.calls()), ["dev 3 1", "retro 2 2", "review 3 1"]);
    world.run(&["evolve", "undo", "A1"]).exits(0);
}

/// 0.1 kept no ref to the commit that it was about to land.
#[test]
fn a_landing_whose_commit_was_pruned_before_the_upgrade_is_made_again() {
    let world = restored("killed_before_landing", "");
    world.git(&["gc", "--quiet", "--prune=now"]);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1"]);
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn what_it_shipped_is_known_through_edits_and_a_revert_with_or_without_its_journal() {
    for script in ["", "rm -r .git/shipwheel"] {
        let world = restored("shipped", "");
        world.sh(script);
        world.sh("cd .shipwheel/issues; mv 003.md 030.md; printf '# Isue 1\n\n- [ ] It works\n' >001.md");
        world.sh("git revert --no-edit $(git log --format=%H --grep 'Shipwheel-Item: local:5:')");
        let ran = world.run(&["loop", "--json", "1", "5", "30"]).exits(0);
        assert_eq!(["1", "30", "5"].map(|id| ran.item(id)["status"].clone()), ["shipped", "shipped", "skipped"]);
        assert_eq!(world.calls(), [""; 0]);
    }
}
