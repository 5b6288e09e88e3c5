//! `loop --watch` on local issues, and carrying on a loop that goal-workflow began.

use serde_json::{Value, json};

use crate::world::{World, wait_until};

const STATE: &str = ".loop-state.json";

fn journal_length(world: &World) -> i64 {
    let journal = rusqlite::Connection::open(world.journal_file()).unwrap();
    journal.query_row("SELECT max(seq) FROM events", [], |row| row.get(0)).unwrap()
}

#[test]
fn watching_takes_new_issues_edits_and_answers_and_is_silent_between_them() {
    let world = World::new(r#"dev() { work; [ $ITEM != 3 ] || echo Be brief >CLAUDE.md; finished; }"#);
    let running = world.issue(1, "Do it.").start(&["loop", "--watch", "--json"]);
    wait_until(|| world.status("1")["status"] == "shipped");
    world.issue(2, "Depends on: #9").issue(3, "Change the instructions.");
    wait_until(|| world.status("3")["status"] == "waiting");

    let length = journal_length(&world);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(journal_length(&world), length);

    world.run(&["answer", "3", "yes"]).exits(0);
    world.issue(2, "Depends on: #3");
    wait_until(|| world.status("2")["status"] == "shipped");
    world.run(&["stop"]).exits(0);
    assert_eq!(running.finish().exits(130).json()["items"].as_array().unwrap().len(), 3);
    assert_eq!(world.landed(), ["1", "3", "2"]);
}

#[test]
fn watching_ends_when_its_budget_is_spent() {
    let world = World::new("COST=1");
    let running = world.configure("[limits]\nrun_usd = 2").issue(1, "Do it.").start(&["loop", "--watch"]);
    wait_until(|| world.status("1")["status"] == "shipped");
    world.issue(2, "And this.");
    running.finish().exits(3).says("limits.run_usd");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_loop_that_goal_workflow_left_half_finished_carries_on() {
    let world = World::new("");
    world.git(&["switch", "--quiet", "--create", "feat/issue-4-half"]);
    world.write("half.txt", "begun\n").commit().git(&["switch", "--quiet", "main"]);
    world.issue(1, "Done.").issue(2, "Not wanted.").issue(3, "Depends on: #1").issue(4, "Depends on: #3");
    let issues = json!({
        "1": {"status": "shipped", "branch": "feat/issue-1-done", "attempts": 1},
        "2": {"status": "skipped"},
        "3": {"status": "failed", "phase": "goal", "error_class": "build_failure", "attempts": 3},
        "4": {"status": "in_progress", "phase": "review", "branch": "feat/issue-4-half"},
    });
    world.write(STATE, &format!("\u{feff}{}", json!({"version": 1, "repo": "acme/widgets", "issues": issues})));
    world.git(&["switch", "--quiet", "feat/issue-4-half"]);
    world.run(&["loop"]).exits(2).says("unfinished work");
    world.git(&["switch", "--quiet", "main"]);
    assert_eq!(world.run(&["loop", "--dry-run", "--json"]).exits(0).item("1")["status"], "shipped");
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("2")["status"], "skipped");
    assert_eq!((world.landed(), world.read("half.txt")), (vec!["3".to_owned(), "4".to_owned()], "begun\n".into()));
    let view: Value = serde_json::from_str(&world.read(STATE)).unwrap();
    assert_eq!(view["issues"]["4"]["status"], "shipped");

    world.run(&["retry", "2"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["3", "4", "2"]);
}

#[test]
fn a_foreign_or_corrupt_loop_state_is_neither_read_nor_overwritten() {
    let world = World::new("");
    let files = [
        r#"{"loopId": "a", "state": "running"}"#,
        r#"{"version": 1, "issues": {"2": {"status": "shipped"}"#,
        r#"{"version": 2, "issues": {"3": {"status": "shipped"}}}"#,
        r#"{"version": 1, "issues": {"4": {"status": "shipped", "title": "Of an earlier plan"}}}"#,
    ];
    for (text, id) in files.into_iter().zip(1..) {
        world.write(STATE, text).issue(id, "Do it.").run(&["loop"]).exits(0);
        assert_eq!((world.read(STATE), world.landed().len()), (text.into(), id as usize));
    }
}
