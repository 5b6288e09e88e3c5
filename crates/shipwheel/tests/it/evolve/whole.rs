//! From a mistake to a prediction that hits, and the figures that show it.

use serde_json::{Value, json};

use super::costly;
use crate::world::World;

/// Predicts the defect only when the lesson is in its brief, and the reviewer says so only when it was predicted.
const LEARNER: &str = r#"
dev() { work; echo "and $ITEM" >>greeting.txt; COST=0.10 finished; }
predict() {
    case $INPUT in
    *"Mind line-ends"*) first='{"category": "data", "text": "The greeting loses its line end.", "lesson": "Line-Ends.md"}' ;;
    *) first='{"category": "logic", "text": "It overflows.", "lesson": "no-such-lesson"}' ;;
    esac
    verdict "{\"predictions\": [$first, {\"category\": \"logic\", \"text\": \"b\"}, {\"category\": \"tests\", \"text\": \"c\"}]}"
}
review() {
    case $INPUT in *"P1: The greeting loses"*) named='"P1"' ;; *) named=null ;; esac
    case $ROUND in
    1) COST=0.05 judged "$(finding important 'Line end lost' | sed "s/\"logic\"/\"data\", \"prediction\": $named/")" ;;
    *) COST=0.05 judged "" "$(ruling F1 fixed)" ;;
    esac
}
retro() { learned "$(lesson line-ends greeting.txt)"; }
"#;

fn counts(split: &Value) -> [(u64, u64); 3] {
    ["all", "with_lesson", "without_lesson"]
        .map(|it| (split[it]["count"].as_u64().unwrap(), split[it]["of"].as_u64().unwrap()))
}

#[test]
fn a_missed_defect_becomes_a_lesson_and_then_a_prediction_that_hits() {
    let world = costly(LEARNER);
    world.run(&["memory", "add", "The readme is prose.", "--name", "a-readme", "--path", "README.md"]).exits(0);
    world.run(&["loop", "--lane", "full"]).exits(0).says("lesson admitted as line-ends");
    let retro = world.prompt("retro", "1", 1);
    assert!(retro.contains("Rounds: 2. Dev turns: 2. Predictions: 0 hit, 3 missed. Cost: $0.32"), "{retro}");
    assert!(retro.contains("F1: blind_spot (data, round 1, now fixed)"), "{retro}");

    world.issue(2, "Change `greeting.txt` again.").run(&["loop", "--lane", "full"]).exits(0);
    for role in ["dev", "predict", "review"] {
        assert!(!world.prompt(role, "1", 1).contains("Mind line-ends"));
        let brief = world.prompt(role, "2", 1);
        assert!(brief.find("Mind line-ends").unwrap() < brief.find("The readme is prose").unwrap(), "{brief}");
    }
    assert!(world.prompt("predict", "2", 1).contains("data: 1 missed, such as: Line end lost"));

    // Each item: three predictions and one finding, two dev turns at $0.10, two reviews at $0.05, and three turns at $0.01.
    let stats = world.run(&["stats", "--json"]).exits(0).json();
    assert_eq!(counts(&stats["predictions"]), [(1, 6), (1, 1), (0, 5)]);
    assert_eq!(counts(&stats["foreseen"]), [(1, 2), (1, 2), (0, 2)]);
    assert_eq!(stats["blind_spots"], json!([{"category": "data", "count": 1, "example": "Line end lost"}]));
    assert_eq!(stats["escaped"], json!({"qa": 0, "landing": 0, "ci": 0}));
    assert_eq!(stats["withdrawn"], json!({"scripted": {"count": 0, "of": 2, "rate": 0.0}}));
    assert_eq!(
        [&stats["items"], &stats["rounds_per_item"], &stats["cost_usd"]],
        [&json!(2), &json!(2.0), &json!(0.66)]
    );
    for (role, turns, cost) in
        [("dev", 4, 0.4), ("review", 4, 0.2), ("predict", 2, 0.02), ("qa", 2, 0.02), ("retro", 2, 0.02)]
    {
        let effort = &stats["roles"][role];
        assert_eq!((&effort["turns"], &effort["cost_usd"]), (&json!(turns), &json!(cost)), "{role}");
        assert!(effort["seconds"].as_f64().unwrap() > 0.0);
    }
    assert_eq!([0, 1].map(|period| counts(&stats["over_time"][period]["predictions"])[0]), [(0, 3), (1, 3)]);
    world.run(&["stats"]).exits(0).says("1/6 (17%)  1/1 (100%)     0/5 (0%)");
    world.run(&["memory"]).exits(0).says("learned from item 1; predictions that hit: 1/1 (100%)");
    world.run(&["show", "2", "retro"]).exits(0).says("P1 hit F1").says("duplicate of line-ends");
}

#[test]
fn what_review_let_through_and_what_it_took_back_are_counted() {
    let world = World::new(
        r#"
        dev() { case $ITEM$CALL in 12) finished "$(disposition F1 disputed)" ;; 22) rm tests/lonely.sh; finished ;;
            21) work; echo '! test -e crowd' >tests/lonely.sh; finished ;; *) work; finished ;; esac; }
        review() { case $ITEM$CALL in 11) judged "$(finding important Imagined)" ;; 12) judged "" "$(ruling F1 withdrawn)" ;;
            13) judged "" "$(ruling F2 fixed)" ;; 21) await crowded; judged ;; *) judged ;; esac; }
        qa() { case $ITEM$CALL in 11) judged "$(finding critical Crash)" ;; *) judged ;; esac; }"#,
    );
    world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    let running = world.issue(2, "Do it.").start(&["loop", "--lane", "quick"]);
    crate::world::wait_until(|| world.calls().contains(&"review 2 1".into()));
    world.write("crowd", "").commit().release("crowded");
    running.finish().exits(0);

    let stats = world.run(&["stats", "--json"]).exits(0).json();
    assert_eq!(stats["escaped"], json!({"qa": 1, "landing": 1, "ci": 0}));
    assert_eq!(stats["withdrawn"]["scripted"], json!({"count": 1, "of": 1, "rate": 1.0}));
    assert_eq!(counts(&stats["foreseen"])[0], (0, 1));
    assert_eq!([0, 1].map(|at| &stats["blind_spots"][at]["category"]), ["logic", "compatibility"]);
    assert!(world.prompt("retro", "2", 1).contains("X1 (failed_landing, test_failure, round 1)"));
}

#[test]
fn views_of_a_project_with_no_history_are_empty_and_leave_nothing_behind() {
    let world = World::bare();
    assert_eq!(world.run(&["stats", "--json"]).exits(0).json()["predictions"]["all"]["rate"], Value::Null);
    for view in ["stats", "memory", "evolve"] {
        world.run(&[view]).exits(0).says(" yet");
    }
    assert!(!world.repo.join(".git/shipwheel").exists() && !world.repo.join(".shipwheel").exists());
}
