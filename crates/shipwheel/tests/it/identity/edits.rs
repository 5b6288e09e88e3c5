//! What people do to issues: before, during and after a run.

use super::*;
use crate::world::wait_until;

const SLOW_REVIEW: &str = "review() { [ $CALL != 1 ] || await go; judged; }";

#[test]
fn a_shipped_issue_stays_shipped_through_a_typo_and_a_new_number_in_every_format() {
    for format in FORMATS {
        let world = World::new("");
        format.write(&world, &[FILTER]);
        world.run(&format.command()).exits(0);
        format.write(&world, &[("1", EXPORT.1, EXPORT.2), ("2", "Filter cards by colour", FILTER.2)]);
        let ran = world.run(&format.command()).exits(0);
        assert_eq!((world.calls_to("dev"), &ran.item("2")["cost_usd"]), (2, &json!(0.02)), "{format:?}");

        // As in a fresh clone, only the trailers are left.
        forget_journal(&world);
        format.write(&world, &[("1", "Export invoice", EXPORT.2), ("2", "Filter cards by colour", FILTER.2)]);
        world.run(&format.command()).exits(0);
        assert_eq!(world.calls_to("dev"), 2, "{format:?}");
    }
}

#[test]
fn a_failed_issue_keeps_its_work_and_its_cost_under_another_title_in_every_format() {
    let dev = r#"dev() { work; [ $CALL = 2 ] && finished || verdict '{"status": "blocked", "summary": "No."}'; }"#;
    for format in FORMATS {
        let world = World::new(dev);
        format.write(&world, &[FILTER]);
        let before = world.run(&format.command()).exits(1).item("1");
        format.write(&world, &[("1", "Let people narrow the board", FILTER.2)]);
        let after = world.run(&format.command()).exits(1).item("1");
        assert_eq!((&after["branch"], &after["cost_usd"]), (&before["branch"], &before["cost_usd"]), "{format:?}");
        world.run(&["retry", "1"]).exits(0);
        world.run(&format.command()).exits(0);
        assert_eq!(world.read("item-1.txt").lines().count(), 2);
    }
}

#[test]
fn a_backlog_that_is_moved_or_renamed_is_not_built_again() {
    let world = World::new("");
    Format::Checklist.write(&world, &[FILTER, EXPORT]);
    world.run(&Format::Checklist.command()).exits(0);
    world.sh("mkdir docs; mv TODO.md docs/plan.md");
    world.run(&["loop", "--from", "docs/plan.md"]).exits(0);
    assert_eq!(world.calls_to("dev"), 2);
}

#[test]
fn in_doubt_it_asks_and_builds_only_what_is_said_to_be_new() {
    for (answer, turns) in [("yes", 1), ("no", 2)] {
        let world = World::new("");
        world.write(".shipwheel/issues/1.md", "# Export cards as CSV\n").run(&["loop"]).exits(0);
        world.write(".shipwheel/issues/1.md", "# Export cards as JSON\n");
        assert_eq!(world.status("1")["question"]["kind"], "identity");
        if answer == "no" {
            world.run(&["loop"]).exits(3).says("the same as the one that shipped as 1 (\"Export cards as CSV\")?");
        }
        world.run(&["answer", "1", answer]).exits(0);
        assert_is(&world.run(&["loop", "--json"]).exits(0).item("1"), "shipped", "");
        assert_eq!(
            (world.calls_to("dev"), world.run(&["status", "--json"]).json()["items"][1].clone()),
            (turns, Value::Null)
        );
    }
}

#[test]
fn an_issue_that_is_deleted_in_review_does_not_land_and_goes_on_when_it_is_back() {
    for format in FORMATS {
        let world = World::new(SLOW_REVIEW);
        format.write(&world, &[FILTER]);
        let running = world.start(&format.command());
        wait_until(|| world.calls_to("review") == 1);
        format.write(&world, &[EXPORT]);
        world.release("go");
        let ran = running.finish().exits(0);
        if format != Format::Checklist {
            assert_is(&ran.item("1"), "skipped", "its issue was deleted");
        }
        assert_eq!(world.landed(), [""; 0], "{format:?}");
        format.write(&world, &[FILTER]);
        world.run(&format.command()).exits(0);
        assert_eq!((world.landed().len(), world.calls_to("dev")), (1, 1), "{format:?}");
    }
}

#[test]
fn what_is_cancelled_or_unreadable_by_then_does_not_land_and_a_new_criterion_is_judged() {
    let cases = [
        ("---\nstatus: cancelled\n---\n# Issue 1\n\nDo it.\n", "skipped", 1),
        ("---\ndepends_on: [1\n---\n# Issue 1\n", "blocked", 1),
        ("# Issue 1\n\nDo it.\n\nDepends on: #9\n", "blocked", 1),
        ("# Issue 1\n\nDo it.\n\n- [ ] It is fast\n", "shipped", 2),
    ];
    for (text, status, reviews) in cases {
        let world = World::new(SLOW_REVIEW);
        let running = world.issue(1, "Do it.").start(&["loop", "--json"]);
        wait_until(|| world.calls_to("review") == 1);
        world.write(".shipwheel/issues/001.md", text).issue(2, "It came too late for this run.").release("go");
        assert_is(&running.finish().item("1"), status, "");
        assert_eq!((world.landed().len(), world.calls_to("review")), (reviews - 1, reviews), "{text}");
        assert!(reviews == 1 || world.prompt("review", "1", 2).contains("C1: It is fast"));
    }
}

#[test]
fn under_watch_a_reworded_issue_keeps_its_one_dev() {
    let world = World::new("dev() { await go; work; finished; }");
    let running = world.issue(1, FILTER.2).start(&["loop", "--watch"]);
    wait_until(|| world.calls_to("dev") == 1);
    world.sh("cd .shipwheel/issues; sed 's/Issue 1/Narrow the board/' 001.md >.new; mv .new 001.md");
    wait_until(|| world.run(&["log", "1", "--json"]).stdout.contains("Narrow the board"));
    world.release("go");
    wait_until(|| world.status("1")["status"] == "shipped");
    world.run(&["stop"]).exits(0);
    running.finish().exits(130);
    assert_eq!((world.calls_to("dev"), world.landed().len()), (1, 1));
}

#[test]
fn a_patch_that_marks_work_as_done_is_held_in_every_format() {
    for format in FORMATS {
        let edit = match format {
            Format::Files => "mkdir issues/done; mv issues/2-* issues/done".into(),
            _ => format!("sed -i.old -e 's/\"open\"/\"closed\"/g' -e 's/\\[ \\]/[x]/' {0}; rm {0}.old", format.path()),
        };
        let world = World::new(&format!("dev() {{ work; {edit}; finished; }}"));
        format.write(&world, &[FILTER, EXPORT]);
        let args = [&format.command()[..], &["1"]].concat();
        assert_is(&world.commit().run(&args).exits(3).item("1"), "waiting", format.path());
        assert_is(&world.status("2"), "pending", "");
    }
}

#[test]
fn in_a_fresh_clone_an_open_story_that_takes_a_shipped_ones_number_is_not_taken_for_it() {
    let world = World::new("");
    Format::Ralph.write(&world, &[FILTER, EXPORT]);
    world.commit().run(&["loop", "1", "--from", "prd.json"]).exits(0);
    forget_journal(&world);
    Format::Ralph.write(&world, &[("1", EXPORT.1, EXPORT.2)]);
    assert_is(&world.run(&Format::Ralph.command()).exits(3).item("1"), "waiting", "the same as");
}

#[test]
fn a_patch_that_marks_work_as_done_is_still_held_after_an_edit_in_try() {
    let world = World::new("dev() { work; sed -i s/open/done/g prd.json; finished; }");
    Format::Ralph.write(&world, &[FILTER]);
    world.commit().run(&Format::Ralph.command()).exits(3);
    world.run(&["try", "1", "--", "sh", "-c", "echo more >>item-1.txt"]).exits(0);
    assert_is(&world.run(&Format::Ralph.command()).exits(3).item("1"), "waiting", "prd.json");
}
