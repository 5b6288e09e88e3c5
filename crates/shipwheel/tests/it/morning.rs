//! Working with it: `add`, dev's questions, holds, `try`, `diff` and `report`.

use serde_json::json;

use crate::world::{World, wait_until};

const TWO_ROUNDS: &str = r#"
dev() { work; [ $ITEM$CALL = 12 ] && finished "$(disposition F1 fixed)" || finished; }
review() {
    case $ITEM$CALL in
    11) await go; judged "$(finding important 'Off by one')" ;;
    12) judged "" "$(ruling F1 fixed)" ;;
    *) judged ;;
    esac
}"#;

#[test]
fn add_files_an_issue_that_reads_as_it_was_typed() {
    let world = World::new("");
    world.issue(4, "").run(&["add", " "]).exits(2).says("the title is empty");
    world.run(&["add", "Sort", "--after", "9"]).exits(2).says("there is no issue 9");
    let args = ["add", "Fix: the \"sort\" order #2", "--body", "- [ ] Newest goes first", "--after", "#4", "--json"];
    assert_eq!(world.run(&args).exits(0).json()["id"], "5");
    let item = world.run(&["loop", "--json"]).exits(0).item("5");
    assert_eq!((&item["title"], &item["depends_on"]), (&json!(args[1]), &json!(["4"])));
    assert!(world.prompt("review", "5", 1).contains("C1: Newest goes first"));

    // The same words are new work when they are added again.
    world.sh("rm .shipwheel/issues/issue-005-*");
    assert_eq!(world.run(&args).exits(0).json()["id"], "6");
    assert_eq!(world.status("6")["status"], "pending");
}

#[test]
fn dev_asks_while_the_others_go_on_and_its_work_is_kept_for_the_answer() {
    let asks = r#"verdict '{"status": "question", "summary": "Half done.", "question": "Tabs or spaces?"}'"#;
    let world = World::new(&format!("dev() {{ work; [ $ITEM$CALL = 11 ] && {asks} || finished; }}"));
    world.issue(1, "").issue(2, "");
    for _ in 0..2 {
        let question = &world.run(&["loop", "--json"]).exits(3).item("1")["question"];
        assert_eq!(*question, json!({"kind": "dev", "text": "Tabs or spaces?", "choices": []}));
    }
    assert_eq!(world.landed(), ["2"]);
    world.run(&["answer", "1", "Tabs, always"]).exits(0);
    world.run(&["loop"]).exits(0);
    for prompt in [world.prompt("dev", "1", 2), world.prompt("review", "1", 1)] {
        assert!(prompt.contains("Tabs or spaces?") && prompt.contains("Tabs, always"), "{prompt}");
    }
    assert_eq!((world.read("item-1.txt").lines().count(), world.calls_to("retro")), (2, 0));
}

#[test]
fn a_security_finding_that_is_left_to_the_user_asks_them_once_before_it_lands() {
    let world = World::new(
        r#"dev() { work; finished "$(disposition F1 deferred needs_user)"; }
        review() {
            if [ $CALL = 1 ]; then judged "$(finding important 'Open redirect' | sed s/logic/security/)"
            else judged "" "$(ruling F1 accepted_defer)"; fi
        }"#,
    );
    let question = world.issue(1, "").run(&["loop", "--json"]).exits(3).item("1")["question"].clone();
    assert!(question["kind"] == "dev" && question["text"].as_str().unwrap().contains("Open redirect"), "{question}");
    world.run(&["answer", "1", "It is internal; let it wait"]).exits(0);
    world.run(&["loop"]).exits(0).says("let through: F1 deferred");
}

#[test]
fn held_work_is_tried_edited_and_corrected_before_it_lands() {
    let world = World::new("");
    world.write(".gitignore", "built\n").commit().configure("checks.setup = 'echo ready >built'");
    world.issue(1, "").run(&["try", "1", "--", "true"]).exits(2).says("has no work yet");
    let item = world.run(&["loop", "--hold", "--json"]).exits(3).item("1");
    assert_eq!((&item["question"]["kind"], &item["lane"]), (&json!("hold"), &json!("quick")));
    world.run(&["loop"]).exits(3);

    let ran = world.run(&["try", "1", "--", "sh", "-c", "cat built item-1.txt; exit 7"]).exits(7);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("ready\nwork on item 1, turn 1\n", ""));
    world.run(&["try", "1", "--", "no-such-program"]).exits(127);
    for line in ["mine", "too"] {
        world.run(&["try", "1", "--", "sh", "-c", &format!("echo {line} >>notes.txt")]).exits(0).says("notes.txt");
    }
    assert_eq!(world.git(&["log", "-1", "--format=%an", item["branch"].as_str().unwrap()]), "Tester");
    world.run(&["loop"]).exits(3);
    assert!(world.prompt("review", "1", 2).contains("+mine\n+too"));

    world.run(&["answer", "1", "Make it blue"]).exits(0);
    world.run(&["loop"]).exits(3);
    assert!(world.prompt("dev", "1", world.calls_to("dev") as u32).contains("Make it blue"));
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .shipwheel/");
    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("notes.txt"), "mine\ntoo\n");
}

#[test]
fn diff_gives_the_patch_or_one_round_even_after_git_has_collected_the_commits() {
    let world = World::new(TWO_ROUNDS);
    world.issue(1, "").issue(2, "").run(&["diff", "1"]).exits(2).says("no patch yet");
    let running = world.start(&["loop"]);
    wait_until(|| world.landed() == ["2"]);
    world.release("go");
    running.finish().exits(0);
    world.sh("git reflog expire --expire=now --all; git gc --quiet --prune=now");

    assert_eq!(world.run(&["diff", "1"]).exits(0).stdout, world.git(&["diff", "HEAD~", "HEAD"]) + "\n");
    for round in ["1", "2"] {
        let diff = world.run(&["diff", "1", "--round", round]).exits(0).stdout;
        let added: Vec<_> = diff.lines().filter(|line| line.starts_with("+work")).collect();
        assert_eq!(added, [format!("+work on item 1, turn {round}")]);
    }
    world.run(&["diff", "1", "--round", "3"]).exits(2).says("it has 1, 2");
}

#[test]
fn the_report_starts_with_what_needs_you_and_gives_the_caveats_of_what_shipped() {
    let world = World::new(
        r#"dev() {
            work
            case $ITEM in
            2) git rm -q old/tool.py; verdict '{"status": "done", "summary": "Did it.", "notes": {"deviations": ["No TTL"], "open_questions": ["How big?"]}}' ;;
            10) verdict '{"status": "question", "summary": "", "question": "Which blue?"}' ;;
            *) finished ;;
            esac
        }
        review() { verdict '{"findings": [], "criteria": [{"criterion": "C1", "met": false, "manual": true}]}'; }"#,
    );
    world.write("CLAUDE.md", "Run `old/tool.py`.\n").write("old/tool.py", "").write("old/other.py", "").commit();
    world.issue(1, "").run(&["loop"]).exits(0);
    world.issue(2, "- [ ] It looks calm").issue(10, "").issue(11, "Depends on: #10");
    let at_the_end = world.run(&["loop", "--no-stack"]).exits(3).stdout;
    world.run(&["loop", "--no-stack"]).exits(3);

    let expected = format!(
        "Needs you:
  10  waiting    Issue 10
                 Which blue?

What to do next:
  10: `shipwheel answer 10 \"…\"`; its work so far is kept
  Then run `shipwheel loop`.

Shipped in the last run:
  2  shipped    Issue 2
                {}, 2 files, 1 line, $0.02
                the checks passed, but report no single tests
                for you to confirm: C1: It looks calm
                open question: How big?
                deviation: No TTL

Context that has gone stale:
  CLAUDE.md names what is not there: old/tool.py

Other items:
   1  shipped    Issue 1
  11  pending    Issue 11  (after 10)

2 shipped, 0 skipped, 0 blocked, 0 failed, 1 waiting, 1 pending; cost $0.05 in all, $0.00 in the last run
No engine is running.
",
        world.git(&["rev-parse", "--short=8", "HEAD"])
    );
    assert_eq!(world.run(&["report"]).exits(0).stdout, expected);
    assert!(at_the_end.starts_with("\nNeeds you:") && at_the_end.contains("deviation: No TTL"), "{at_the_end}");
    let report = world.run(&["report", "--all", "--json"]).exits(0).json();
    assert_eq!(report["items"], world.run(&["status", "--json"]).json()["items"]);
    assert_eq!((&report["needs_you"], &report["shipped"][0]["id"]), (&json!(["10"]), &json!("1")));
}

#[test]
fn status_tells_of_a_usage_limit_and_of_work_that_nothing_is_doing() {
    let world = World::new("dev() { failure rate_limit 600; }");
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| world.run(&["status"]).stdout.contains("waiting out a usage limit of scripted, until 20"));
    assert_eq!(world.run(&["status", "--json"]).json()["waits"][0]["class"], "rate_limit");
    drop(running);
    let text = world.run(&["status"]).exits(0).stdout;
    assert!(text.contains("Nothing is working on 1") && !text.contains("waiting out"), "{text}");
}

#[test]
fn a_goal_that_could_not_start_leaves_nothing_behind() {
    let world = World::new("");
    world.configure("checks.test = 'no-such-program'").run(&["goal", "Tidy up"]).exits(2);
    assert_eq!(world.run(&["status", "--json"]).json()["items"], json!([]));
    let ran = world.configure("").run(&["goal", "Add a flag", "--json"]).exits(0);
    assert_eq!(ran.item("goal-1")["status"], "shipped");
}

#[test]
fn the_hint_for_a_draft_works_when_it_is_followed() {
    let world = World::new("");
    world.write(".shipwheel/issues/1.md", "---\nstatus: draft\n---\n# Later\n");
    world.run(&["status"]).says("set its status to open in .shipwheel/issues/1.md");
    world.write(".shipwheel/issues/1.md", "---\nstatus: open\n---\n# Later\n").run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1"]);
}

#[test]
fn a_troubled_items_briefs_say_what_was_built_and_what_is_new() {
    let world = World::new(
        r#"dev() {
            work
            case $CALL in
            1) verdict '{"status": "blocked", "summary": "Which one?"}' ;;
            2) verdict '{"status": "done", "summary": "Built the table."}' ;;
            *) verdict '{"status": "done", "summary": "Fixed it.", "notes": {"decisions": ["Counts from one"]}}' ;;
            esac
        }
        review() { [ $CALL = 1 ] && judged "$(finding important 'Off by one')" || judged "" "$(ruling F1 fixed)"; }"#,
    );
    world.issue(1, "## Acceptance Criteria\n- [ ] It is sorted").run(&["loop"]).exits(1);
    world.run(&["retry", "1", "The left one"]).exits(0);
    world.run(&["loop", "--lane", "full"]).exits(0);
    let [second, third] = [2, 3].map(|call| world.prompt("dev", "1", call));
    assert!(second.contains("last correction is new") && second.contains("asked for another try"), "{second}");
    assert!(!third.contains("correction is new") && !third.contains("another try") && !third.contains("Which one?"));
    assert_eq!([&second, &third].map(|prompt| prompt.contains("`disputed`")), [false, true]);
    assert_eq!(second.matches("It is sorted").count(), 1);
    let predict = world.prompt("predict", "1", 1);
    assert!(predict.contains("Built the table.") && !predict.contains("Which one?"), "{predict}");
    assert!(world.prompt("review", "1", 2).contains("Counts from one"));
}

#[test]
fn a_later_review_hears_of_every_turn_since_the_last_and_only_of_rulings_that_it_can_give() {
    let world = World::new(
        r#"dev() {
            work; rm -f flaw.txt
            case $CALL in
            2) echo BROKEN >flaw.txt; verdict '{"status": "done", "summary": "Fixed the bound.", "notes": {"decisions": ["Counts from one"]}}' ;;
            4) finished "$(disposition F2 deferred out_of_scope)" ;;
            *) finished ;;
            esac
        }
        review() {
            case $CALL in
            1) judged "$(finding important 'Off by one')" ;;
            2) judged "$(finding important 'Too slow' item-1.txt 'turn 3')" "$(ruling F1 fixed)" ;;
            *) judged "" "$(ruling F2 accepted_defer)" ;;
            esac
        }"#,
    );
    world.issue(1, "").run(&["loop"]).exits(0);
    let briefs = [1, 2, 3].map(|call| world.prompt("review", "1", call));
    let with = |text| briefs.each_ref().map(|brief| brief.contains(text));
    assert_eq!([with("Fixed the bound."), with("Counts from one")], [[false, true, false]; 2]);
    assert_eq!([with("`still_open`"), with("`accepted_defer`")], [[false, true, true], [false, false, true]]);
    assert_eq!([with("`regressed`"), with("`justified`")], [[false, false, true], [false; 3]]);
}

/// Item 1 meets a conflict with item 2 on its way to land, in its second round.
pub fn conflicted() -> World {
    let world = World::new(
        r#"dev() { [ $CALL = 2 ] && work || { echo "hello $ITEM.$CALL" >greeting.txt; [ $CALL = 3 ] || work; }; finished; }
        review() { [ $ITEM$CALL = 11 ] && judged "$(finding important 'Off by one')" || judged "" "$(ruling F1 fixed)"; }"#,
    );
    world.issue(1, "").issue(2, "").run(&["loop", "1", "--hold"]).exits(3);
    world.run(&["loop", "2"]).exits(0);
    world.run(&["answer", "1", "yes"]).exits(0);
    world.run(&["loop"]).says("conflicts in greeting.txt");
    world
}

#[test]
fn the_diff_of_a_round_that_resolved_a_conflict_has_no_markers() {
    let diff = conflicted().run(&["diff", "1", "--round", "2"]).exits(0).stdout;
    let changed: Vec<_> = diff.lines().filter(|line| line.starts_with(['+', '-']) && !line.contains('/')).collect();
    assert_eq!(changed, ["-hello 1.1", "+hello 1.3", "+work on item 1, turn 2"]);
}

#[test]
fn a_revert_leaves_the_rest_of_the_nights_report_standing() {
    let world = World::new("");
    world.issue(1, "").issue(2, "").run(&["loop"]).exits(0);
    world.run(&["revert", "1"]).exits(0);
    assert_eq!(world.run(&["report", "--json"]).json()["shipped"][0]["id"], "2");
}
