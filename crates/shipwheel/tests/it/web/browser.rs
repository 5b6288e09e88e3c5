//! Each test plays one scenario of `tests/web/browse.js` in headless Chromium.

use std::path::Path;

use shipwheel_testkit::tools::{report_skipped, require};

use super::{Ui, answers, held, hostile, interview};
use crate::world::{Running, World};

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
    Running::start(command.arg(chromium)).finish().exits(0);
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
