//! When a retro runs, what it admits, and what it can never do to a run.

use serde_json::json;
use shipwheel_testkit::model::Step;

use super::{costly, memory_files};
use crate::features::{REQUIREMENTS, path};
use crate::world::{World, wait_until};

#[test]
fn a_smooth_item_costs_no_retro_unless_one_is_asked_for() {
    let world = World::new("");
    world.issue(1, "Do it.").run(&["retro", "1"]).exits(2).says("nothing has been done on 1 yet");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls_to("retro"), 0);
    world.run(&["retro", "#01"]).exits(0).says("Nothing to learn.").says("None proposed.");
    assert_eq!(world.run(&["retro", "--json"]).exits(0).json()["facts"]["rounds"], 1);
    world.run(&["retro", "9"]).exits(2).says("there is no item 9");
    assert!(memory_files(&world).is_empty());
}

#[test]
fn each_refusal_names_the_rule_that_was_broken() {
    let world = costly(
        r#"retro() { learned "$(lesson a item-1.txt F1 true)" "$(lesson b /etc/passwd)" "$(lesson c item-1.txt F7)" \
            "$(lesson "d$(printf '%02000d' 0)")" "$(lesson ../../../Escape ./item-1.txt:3 'f1: off by one')"; }"#,
    );
    world.run(&["loop"]).exits(0);
    let shown = world.run(&["show", "1", "retro"]).exits(0);
    let shown = shown.says("`a`: refused: it is searchable").says("`b`: refused: it names no path that exists");
    shown.says("`c`: refused: its evidence cites nothing in the journal").says("longer than the limit of 2000 bytes");
    assert_eq!(memory_files(&world), ["escape.md"]);
    assert!(world.read(".shipwheel/memory/escape.md").ends_with("`item-1.txt`\n\n**Evidence:** F1 of item 1\n"));
}

#[test]
fn a_failed_item_teaches_from_its_failure_about_a_path_that_only_its_branch_has() {
    let world = costly(
        r#"dev() { echo "BROKEN $CALL" >item-1.txt; finished; }; retro() { learned "$(lesson red item-1.txt X2)"; }"#,
    );
    world.run(&["loop"]).exits(1);
    assert_eq!(memory_files(&world), ["red.md"]);
    assert!(!world.run(&["memory"]).exits(0).stdout.contains("stale"));
    world.run(&["loop"]).exits(1);
    assert_eq!(world.calls_to("retro"), 1);

    // Once the item has shipped without that file, no work has it.
    world.agent("dev() { rm item-1.txt; echo done >other.txt; finished; }");
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    world.run(&["memory"]).exits(0).says("stale");
}

#[test]
fn a_path_on_the_base_counts_when_another_branch_is_checked_out() {
    let world = costly(r#"retro() { learned "$(lesson first item-1.txt)"; }"#);
    world.configure("base = 'main'").git(&["switch", "--quiet", "--create", "mine"]);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.run(&["memory", "--json"]).exits(0).json()["lessons"][0]["stale"], false);
}

#[test]
fn the_next_item_does_not_wait_for_a_retro_and_gets_its_lesson_when_that_is_in() {
    let world = costly(
        r#"retro() { await started; learned "$(lesson "lesson-$ITEM")"; }
        dev() { [ $ITEM = 1 ] || { touch "$LOG/started"; await learned; }; work; finished; }"#,
    );
    let running = world.issue(2, "Depends on: #1").start(&["loop", "--no-stack", "--jobs", "2"]);
    wait_until(|| memory_files(&world) == ["lesson-1.md"]);
    world.release("learned");
    running.finish().exits(0);
    assert!(!world.prompt("dev", "2", 1).contains("Mind lesson-1"));
    assert!(world.prompt("review", "2", 1).contains("Mind lesson-1"));
    assert_eq!(memory_files(&world), ["lesson-1.md", "lesson-2.md"]);
}

#[test]
fn items_that_learn_at_once_lose_nothing() {
    let world = costly(r#"retro() { await together; learned "$(lesson "lesson-$ITEM")"; }"#);
    let running = world.issue(2, "").issue(3, "").start(&["loop"]);
    wait_until(|| world.calls_to("retro") == 3);
    let by_hand = world.start(&["memory", "add", "Mine."]);
    world.release("together");
    by_hand.finish().exits(0);
    running.finish().exits(0);
    assert_eq!(memory_files(&world), ["lesson-1.md", "lesson-2.md", "lesson-3.md", "mine.md"]);
}

#[test]
fn a_retro_that_was_killed_is_done_once_by_the_next_run_even_on_a_red_base() {
    let world = costly(r#"retro() { [ $CALL = 2 ] || await never; learned "$(lesson late)"; }"#);
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("retro") == 1);
    assert_eq!(world.status("1")["status"], "shipped");
    drop(running);
    world.write("red.txt", "BROKEN").commit();
    world.run(&["loop"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!((world.calls_to("retro"), memory_files(&world)), (2, vec!["late.md".into()]));
}

#[test]
fn a_retro_that_goes_wrong_changes_nothing_and_is_given_up() {
    for (answer, calls_after_each_run) in [
        ("echo nonsense", [3, 3, 3, 3]),
        ("touch stray; learned", [3, 3, 3, 3]),
        ("failure unknown", [1, 1, 1, 1]),
        ("failure auth_failure", [1, 2, 3, 3]),
        ("failure usage_limit 9000", [1, 2, 3, 3]),
    ] {
        let world = costly(&format!("retro() {{ {answer}; }}"));
        for calls in calls_after_each_run {
            let ran = world.run(&["loop", "--json"]).exits(0);
            assert_eq!((ran.item("1")["status"].as_str(), ran.json().get("paused")), (Some("shipped"), None));
            assert_eq!(world.calls_to("retro"), calls, "{answer}");
        }
    }
}

#[test]
fn a_retro_that_the_run_cannot_pay_for_waits_and_one_that_the_item_cannot_is_left_out() {
    for (limit, retros) in [("run_usd", 1), ("item_usd", 0)] {
        let world = costly("");
        let ran = world.configure(&format!("[limits]\n{limit} = 0.035")).run(&["loop", "--json"]).exits(0);
        assert_eq!((world.calls_to("retro"), ran.json().get("paused")), (0, None));
        world.run(&["loop"]).exits(0);
        assert_eq!(world.calls_to("retro"), retros);
    }
}

#[test]
fn a_features_folder_gets_its_retro_unless_a_person_has_edited_that() {
    let world = costly("");
    world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "Write a file.\n");
    world.run(&["ship", "export"]).exits(0);
    assert!(world.read(&path("retro")).starts_with("# Retro 1: Export cards as CSV\n"));
    assert_eq!(world.read(&path("retro")), world.run(&["show", "export", "retro"]).exits(0).stdout);
    world.run(&["retro", "export"]).exits(0);
    assert!(
        world.read(&path("retro")).starts_with("# Retro 2:") && world.read(&path("retro")).contains("\n# Retro 1:")
    );
    world.write(&path("retro"), "My own.\n").run(&["retro", "export"]).exits(0);
    assert_eq!(world.read(&path("retro")), "My own.\n");
}

#[test]
fn a_kill_at_any_point_of_a_retro_pays_once_and_learns_once() {
    for point in 1.. {
        // The first run has no money left for the retro, so the second does nothing else.
        let world = costly("");
        world.configure("[limits]\nrun_usd = 0.035").run(&["loop"]).exits(0);
        let mut run = world.shipwheel(&["loop"]);
        if run.env("SHIPWHEEL_FAILPOINT", point.to_string()).output().unwrap().status.success() {
            return assert!(point > 10);
        }
        world.run(&["loop"]).exits(0);
        assert_eq!((world.calls_to("retro"), memory_files(&world)), (1, vec!["lesson-1.md".into()]), "at {point}");
        assert_eq!(world.run(&["stats", "--json"]).exits(0).json()["roles"]["retro"]["turns"], 1, "at {point}");
    }
}

#[test]
fn both_real_agents_can_answer_as_the_retro() {
    for agent in ["claude", "codex"] {
        let mut world = costly("");
        let _model = world.real_agents(|_| {
            let lesson = json!({"name": "real", "rule": "Count.", "why": "w", "how": "h", "paths": ["item-1.txt"],
                "evidence": ["F1"], "searchable": false});
            let amendment = json!({"role": "dev", "text": "Count twice.", "evidence": ["F1"]});
            vec![Step::verdict(json!({"report": "r", "lessons": [lesson], "amendments": [amendment]}))]
        });
        world.configure(&format!("[roles]\nretro = '{agent}'"));
        world.run(&["loop"]).exits(0).says("lesson admitted as real; amendment A1");
    }
}
