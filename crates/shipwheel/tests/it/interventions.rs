//! Questions for a person, and what a person can do to an item.

use serde_json::json;

use crate::world::{World, wait_until};

const NEVER_SATISFIED: &str = r#"review() { judged "$(finding important Overflow)"; }"#;

#[test]
fn a_held_change_waits_while_the_others_ship_and_takes_yes_or_no() {
    for (path, answer, code, landed) in [("CLAUDE.md", "yes", 0, 2), ("schema.sql", "no", 1, 1)] {
        let world = World::new(&format!("dev() {{ work; [ $ITEM = 1 ] && echo more >{path}; finished; }}"));
        world.configure("land.hold = ['*.sql']").issue(1, "").issue(2, "");
        let question = &world.run(&["loop", "--json"]).exits(3).item("1")["question"];
        assert_eq!((&question["kind"], &question["choices"]), (&json!("hold"), &json!(["yes", "no"])));
        assert!(question["text"].as_str().unwrap().contains(path));
        assert_eq!(world.landed(), ["2"]);

        world.run(&["answer", "1", answer]).exits(0);
        world.run(&["loop"]).exits(code);
        assert_eq!((world.landed().len(), world.calls_to("dev")), (landed, 2));
    }
}

#[test]
fn approving_a_hold_does_not_cover_a_later_edit() {
    let world = World::new("dev() { echo $CALL >CLAUDE.md; finished; }");
    world.issue(1, "").run(&["loop"]).exits(3);
    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["steer", "1", "Say it differently"]).exits(0);
    assert_eq!(world.run(&["loop", "--json"]).exits(3).item("1")["question"]["kind"], "hold");
}

#[test]
fn a_running_engine_acts_on_an_answer() {
    let world = World::new("dev() { if [ $ITEM = 1 ]; then echo more >CLAUDE.md; else await go; work; fi; finished; }");
    let running = world.issue(1, "").issue(2, "").start(&["loop"]);
    wait_until(|| world.status("1")["status"] == "waiting");
    world.run(&["loop"]).exits(2).says("running");
    world.run(&["answer", "1", "yes"]).exits(0);
    wait_until(|| world.landed() == ["1"]);
    world.release("go");
    running.finish().exits(0);
}

#[test]
fn a_goal_asks_after_round_four_and_the_same_words_carry_it_on() {
    for (answer, dev_turns) in [("yes", 5), ("no", 4)] {
        let (world, goal) = (World::new(NEVER_SATISFIED), ["goal", "Make it fast", "--json"]);
        for _ in 0..2 {
            let item = world.run(&goal).exits(3).item("goal-1");
            assert_eq!((&item["round"], &item["question"]["kind"]), (&json!(4), &json!("rounds")));
        }
        world.run(&["answer", "goal-1", answer]).exits(0);
        assert_eq!(world.run(&goal).exits(1).item("goal-1")["status"], "failed");
        assert_eq!(world.calls_to("dev"), dev_turns);
    }
}

#[test]
fn a_bare_loop_carries_on_a_goal_once_it_is_answered_or_retried_even_on_a_red_base() {
    let world =
        World::new(r#"dev() { rm -f old.txt; work; finished; }; review() { judged "$(finding important Flaw)"; }"#);
    world.write("old.txt", "BROKEN\n").commit().configure("gate.ask_after = 1\ngate.max_rounds = 2");
    world.run(&["goal", "Repair it"]).exits(3);
    world.run(&["loop"]).exits(0).says("Nothing to do");
    world.run(&["answer", "goal-1", "yes"]).exits(0).says("`shipwheel loop`");
    world.run(&["loop", "--label", "bug"]).exits(0).says("Nothing to do");
    assert_eq!(world.run(&["loop", "--json"]).exits(1).item("goal-1")["round"], 2);
    world.run(&["loop"]).exits(0).says("Nothing to do");

    world.agent(r#"review() { judged "" "$(ruling F1 fixed)"; }"#).run(&["retry", "goal-1"]).exits(0);
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("goal-1")["status"], "shipped");
}

#[test]
fn an_items_budget_counts_across_runs_and_a_runs_budget_does_not() {
    let world = World::new("COST=3");
    world.configure("limits.item_usd = 2").issue(1, "");
    for _ in 0..2 {
        let item = world.run(&["loop", "--json"]).exits(3).item("1");
        assert_eq!((&item["question"]["kind"], &item["cost_usd"]), (&json!("budget"), &json!(3.0)));
    }
    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["loop"]).exits(0).says("$6.00");

    world.configure("jobs = 1\nlimits.run_usd = 5").issue(2, "").issue(3, "");
    world.run(&["loop"]).exits(3).says("limits.run_usd");
    assert_eq!(world.landed(), ["1", "2"]);
    world.run(&["loop"]).exits(0);
}

#[test]
fn a_waiver_reopens_a_failed_item_and_goes_in_its_commit() {
    let world = World::new(NEVER_SATISFIED);
    world.configure("gate.max_rounds = 1").issue(1, "").run(&["loop"]).exits(1);
    world.run(&["waive", "1", "F9", "--why", "No"]).exits(2).says("open: F1");
    world.run(&["waive", "1", "F1"]).exits(2).says("--why");
    world.run(&["waive", "1", "F1", "--why", "Inputs are small"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert!(world.git(&["log", "-1"]).contains("- waived: Overflow (Inputs are small)"));
    assert_eq!(world.calls_to("dev"), 1);
}

#[test]
fn a_failed_item_blocks_its_dependants_until_a_retry_ships_it() {
    let world = World::new(
        r#"dev() { work; if [ $ITEM$CALL = 11 ]; then verdict '{"status": "blocked", "summary": "Which port?"}'; else finished; fi; }"#,
    );
    world.issue(1, "").issue(2, "Depends on: #1").issue(3, "");
    for _ in 0..2 {
        let ran = world.run(&["loop", "--json"]).exits(1).says("Which port?");
        assert_eq!(["1", "2", "3"].map(|id| ran.item(id)["status"].clone()), ["failed", "blocked", "shipped"]);
    }
    world.issue(1, "Use port 80.").run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("Use port 80."));
    assert_eq!((world.landed().join(" "), world.read("item-1.txt").lines().count()), ("3 1 2".into(), 2));
}

#[test]
fn a_skipped_item_does_not_free_its_dependants_and_retry_brings_it_back() {
    let world = World::new("");
    world.issue(1, "").issue(2, "Depends on: #1").run(&["skip", "#01"]).exits(0);
    let ran = world.run(&["loop", "--json"]).exits(1);
    assert_eq!(["1", "2"].map(|id| ran.item(id)["status"].clone()), ["skipped", "blocked"]);
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0).says("2 shipped");
}

#[test]
fn skip_and_stop_end_a_running_agent_and_keep_its_edits() {
    for (intervention, code) in [(&["skip", "1"][..], 0), (&["stop"], 130)] {
        let world = World::new(r#"dev() { work; touch "$LOG/edited"; await never; }"#);
        let running = world.issue(1, "").start(&["loop"]);
        wait_until(|| world.log.join("edited").exists());
        if intervention == ["stop"] {
            world.configure("a config that is half edited");
        }
        world.run(intervention).exits(0);
        world.configure("");
        running.finish().exits(code);
        let branch = world.status("1")["branch"].as_str().unwrap().to_owned();
        assert_eq!(world.git(&["show", &format!("{branch}:item-1.txt")]), "work on item 1, turn 1");
    }
}

#[test]
fn an_intervention_that_does_not_apply_is_refused_with_the_reason() {
    let world = World::new("");
    world.issue(1, "").run(&["loop"]).exits(0);
    world.issue(2, "");
    let cases: [(&[&str], &str); 7] = [
        (&["skip", "1"], "already shipped"),
        (&["answer", "2", "yes"], "no open question"),
        (&["retry", "2"], "nothing to retry"),
        (&["steer", "2", " "], "empty"),
        (&["retry", "9"], "no item 9"),
        (&["loop", "9"], "no item 9"),
        (&["show", "1", "diary"], "test_report"),
    ];
    for (args, words) in cases {
        let ran = world.run(&[args, &["--json"]].concat()).exits(2).says(words);
        assert!(ran.json()["error"].is_string() && ran.json()["hint"].is_string());
    }
}
