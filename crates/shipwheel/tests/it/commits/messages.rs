//! What the commit says.

use super::*;
use crate::world::executable;

const BLOCKS_ONCE: &str =
    r#"review() { [ $CALL = 1 ] && judged "$(finding important Wrong)" || judged '' "$(ruling F1 fixed)"; }"#;

#[test]
fn the_latest_message_lands_wrapped_and_with_nothing_of_the_run_in_it() {
    let body = "The greeting in $PWD/greeting.txt had no end (F1), which made every tool that reads it by lines lose it. See $HOME_OF_USER/notes.";
    let world = World::new("");
    let dev = format!(
        r#"HOME_OF_USER='{}'
        dev() {{ work; [ $CALL = 1 ] && described First Stale || described 'fix: end the greeting' "{body}" "$(disposition F1 fixed)"; }}"#,
        world.home.display()
    );
    world.agent(&format!("{DESCRIBED}\n{dev}\n{BLOCKS_ONCE}")).issue(1, "").run(&["loop"]).exits(0);
    let expected = "fix: end the greeting\n\nThe greeting in greeting.txt had no end, which made every tool that\n\
        reads it by lines lose it. See ~/notes.\n\nShipwheel-Item";
    assert_eq!(last_message(&world), expected);
    assert!(world.prompt("dev", "1", 2).contains("First\n\nStale"));
}

#[test]
fn without_a_message_it_is_the_title_and_the_first_finished_summary() {
    let dev = r#"dev() {
        [ $CALL = 1 ] && { verdict '{"status": "blocked", "summary": "I need a decision."}'; return; }
        work; verdict "{\"status\": \"done\", \"summary\": \"Turn $CALL.\"}"
    }"#;
    let world = World::new(&format!("{dev}\n{BLOCKS_ONCE}"));
    world.issue(1, "").run(&["loop"]).exits(1);
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!((last_message(&world), world.calls_to("dev")), ("Issue 1\n\nTurn 2.\n\nShipwheel-Item".into(), 3));
}

#[test]
fn dev_is_shown_how_people_write_their_commits_here() {
    let world = World::new("");
    world.write(
        "package.json",
        r#"{"name": "unrelated", "commitlint": {"rules": {"scope-enum": [2, "always", ["api"]]}}}"#,
    );
    world.sh("git add package.json; git commit -qm '[api] Add a manifest' -m 'A body.'");
    world.issue(1, "").issue(2, "Depends on: #1").run(&["loop"]).exits(0);
    world.issue(3, "").run(&["loop"]).exits(0);
    for item in ["2", "3"] {
        let prompt = world.prompt("dev", item, 1);
        let style = prompt.split_once("commit style").unwrap().1;
        assert!(style.contains("```\n[api] Add a manifest\nBy hand\n") && style.contains("scope-enum"), "{style}");
        assert!(!style.contains("unrelated") && !style.contains("A body"), "{style}");
    }
}

#[test]
fn a_refused_message_goes_back_to_dev_and_to_no_reviewer() {
    let world =
        with_messages(r#"dev() { [ $CALL = 1 ] && work && finished || described 'Add it' 'Why.\n\nRefs: ABC-1'; }"#);
    executable(&world.repo.join(".git/hooks/commit-msg"), r#"grep -q ^Refs: "$1" || { echo name a ticket; exit 1; }"#);
    world.issue(1, "").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("name a ticket"));
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1", "dev 1 1"]);
    assert_eq!(last_message(&world), "Add it\n\nWhy.\n\nRefs: ABC-1\nShipwheel-Item");
}

#[test]
fn a_hook_that_refuses_every_message_costs_two_turns_and_no_more_in_later_runs() {
    let world = World::new("dev() { [ $CALL = 1 ] && work; finished; }");
    executable(&world.repo.join(".git/hooks/commit-msg"), "echo never; exit 1");
    for _ in 0..2 {
        world.issue(1, "").run(&["loop"]).exits(3).says("refused its commit message: never");
    }
    world.sh("rm .git/hooks/commit-msg");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls_to("dev"), 3);
}

#[test]
fn the_sign_off_is_there_for_the_hooks_to_see() {
    let world = World::new("");
    executable(&world.repo.join(".git/hooks/commit-msg"), r#"grep -q ^Signed-off-by: "$1""#);
    world.configure("[commit]\nsignoff = true").issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(
        world.git(&["log", "-1", "--format=%(trailers:key=Signed-off-by,valueonly)"]),
        "Tester <tester@example.com>"
    );
    assert_eq!((world.landed(), world.calls_to("dev")), (vec!["1".into()], 1));
}

#[test]
fn the_branch_is_named_by_its_template() {
    let world = World::new("");
    for template in ["work", "work/{number}", "work/{id}/", "a b/{id}"] {
        world.configure(&format!("[land]\nbranch = '{template}'")).run(&["status"]).exits(2).says("branch");
    }
    world.configure("[land]\nmode = 'branch'\nbranch = 'me/{slug}/T-{id}'").issue(7, "");
    assert_eq!(world.run(&["loop", "--json"]).exits(3).item("7")["branch"], "me/issue-7/T-7");
    assert_eq!(world.git(&["log", "-1", "--format=%s", "me/issue-7/T-7"]), "Issue 7");
}
