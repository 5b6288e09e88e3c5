//! Each test plays one scenario of `tests/web/browse.js` in headless Chromium.

use std::path::Path;

use shipwheel_testkit::tools::{report_skipped, require};

use super::{Ui, answers, held, hostile, interview};
use crate::world::World;

/// Says whether it could be played.
fn browse(world: &World, scenario: &str) -> bool {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/web");
    let Some(node) = require("node") else { return false };
    let Some(chromium) = require("chromium") else { return false };
    if !folder.join("node_modules").exists() {
        report_skipped("the browser tests' packages are not installed; run .ci/web");
        return false;
    }
    let ui = Ui::unopened(world, &[]);
    let mut command = world.command(node.to_str().unwrap());
    command.arg(folder.join("browse.js")).args([scenario, ui.url.as_str(), env!("CARGO_BIN_EXE_shipwheel")]);
    command.envs(std::env::vars().filter(|(name, _)| name == "SHIPWHEEL_TEST_PICTURES"));
    // Each step of a scenario has a time limit of its own.
    let played = command.arg(chromium).output().unwrap();
    assert!(played.status.success(), "{}", String::from_utf8_lossy(&played.stderr));
    true
}

#[test]
fn a_click_approves_a_hold_even_without_scripts() {
    let world = held();
    if browse(&world, "approve") {
        world.run(&["loop"]).exits(0);
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn news_keeps_a_half_typed_answer_the_scroll_position_and_opened_sections() {
    let world = held();
    for id in 2..40 {
        world.issue(id, "Later.");
    }
    interview(&world, "Which format?");
    if browse(&world, "follow") {
        assert_eq!(answers(&world, "export"), ["CSV, with a header"]);
    }
}

#[test]
fn a_question_that_is_answered_elsewhere_keeps_what_was_typed() {
    let world = World::new("");
    interview(&world, "Which format?");
    browse(&world, "overtaken");
}

#[test]
fn hostile_text_stays_inert_and_every_page_fits_a_phone() {
    browse(&hostile(), "crawl");
}

fn acts(way: &str) {
    let world = World::new(
        r#"dev() {
            case $ITEM$CALL in
            1*) echo "Be brief. $CALL" >CLAUDE.md ;;
            31) verdict '{"status": "question", "summary": "", "question": "Tabs or **spaces**?"}'; return ;;
            3*) await never ;;
            esac
            work; finished
        }
        review() { if [ $ITEM = 2 ] && ! echo "$INPUT" | grep -q 'F1 waived'; then judged "$(finding important 'Off by one')" "$(ruling F1 still_open)"
            else judged "" "$(ruling F1 fixed)"; fi; }
        retro() { verdict '{"report": "Bounds slipped.", "amendments": [{"role": "review", "text": "Check each bound.", "evidence": ["F1"]}]}'; }"#,
    );
    world.write(".shipwheel/memory/bounds.md", "Ranges include their end.\n");
    world
        .configure("[gate]\nmax_rounds = 2\nlane = 'quick'\n")
        .issue(1, "Do it.")
        .issue(2, "Do it.")
        .issue(3, "Do it.");
    let _engine = Stopper(&world);
    if browse(&world, way) {
        assert_eq!(
            ["1", "2", "3", "4"].map(|id| world.status(id)["status"].clone()),
            ["shipped", "skipped", "skipped", "blocked"]
        );
        assert_eq!(world.status("4")["title"], "-v prints the version");
        assert!(world.prompt("dev", "1", 2).contains("CLAUDE.md:1: Say *why*."));
        assert!(world.prompt("dev", "1", 3).contains("Shorter still."));
        assert!(world.prompt("dev", "3", 2).contains("Spaces,\nfour."));
        assert!(world.run(&["memory"]).stdout.contains("Dates are in UTC."));
        assert!(world.prompt("dev", "2", 3).contains("--Try\nharder."));
        assert!(!world.repo.join("item-2.txt").exists());
    }
}

/// Ends the run that the page started, also when the test fails.
struct Stopper<'a>(&'a World);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.run(&["stop"]);
    }
}

#[test]
fn every_action_works_by_pointer_in_a_wide_window() {
    acts("pointer");
}

#[test]
fn every_action_works_by_keyboard_in_a_narrow_window() {
    acts("keyboard");
}

#[test]
fn nothing_moves_under_the_pointer_and_the_focus_stays_with_its_item() {
    let world = World::new(r#"dev() { work; echo "Be brief." >CLAUDE.md; finished; }"#);
    world.issue(1, "Do it.").issue(2, "Do it.").issue(3, "Do it.").run(&["skip", "1"]).exits(0);
    world.run(&["loop"]).exits(3);
    if browse(&world, "steady") {
        assert_eq!([answers(&world, "1").len(), answers(&world, "3").len()], [0, 0]);
    }
}

#[test]
fn typed_text_survives_a_reload_a_filter_and_another_action() {
    let world = held();
    interview(world.issue(2, "Later."), "Which format?");
    if browse(&world, "drafts") {
        assert_eq!([answers(&world, "1"), answers(&world, "export")], [["yes"], ["Two\nlines"]]);
    }
}

#[test]
fn held_work_shows_what_qa_saw_beside_its_buttons() {
    let world =
        World::new(r#"qa() { cp "$LOG/seen.png" wide.png; verdict '{"findings": [], "attachments": ["wide.png"]}'; }"#);
    std::fs::write(world.log.join("seen.png"), crate::pictures::PNG).unwrap();
    world.issue(1, "Do it.").run(&["loop", "--hold", "--lane", "full"]).exits(3);
    if browse(&world, "decline") {
        assert_eq!(world.status("1")["status"], "failed");
    }
}
