//! Planning as a conversation, through a pseudo-terminal.

use serde_json::json;

use crate::features::{REQUIREMENTS, path};
use crate::pty::Pty;
use crate::splitting::{PRD, part};
use crate::world::World;

const LEFT: &str = "\x1b[D";
const BACKSPACE: &str = "\x7f";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

fn converse(world: &World, args: &[&str]) -> Pty {
    let mut command = world.shipwheel(args);
    command.env("TERM", "xterm");
    Pty::typed_at(command)
}

#[test]
fn the_interview_edits_lines_by_character_and_can_be_left_and_taken_up() {
    let world = World::planning("");
    world.reply("clarify-1", json!({"question": "给谁用？"})).reply("clarify-2", json!({"question": "Which format?"}));
    world.reply("clarify-3", json!({"document": REQUIREMENTS}));
    let clarify = || converse(&world, &["clarify", "export", "Export cards"]);

    let edited = format!("财务错{BACKSPACE}部门{LEFT}{LEFT}和销售\r");
    assert_eq!(clarify().at("给谁用？", "> ", &edited).at("Which format?", "> ", CTRL_C).finish(), Some(130));
    assert_eq!(clarify().at("Which format?", "> ", CTRL_D).finish(), Some(3));
    assert_eq!(clarify().at("Which format?", "> ", "开始设计\r").finish(), Some(0));

    let brief = world.prompt("clarify", "export", 3);
    assert!(brief.contains("\n财务和销售部门\n") && brief.contains("has ended the interview"), "{brief}");
    assert_eq!((world.read(&path("requirements")).as_str(), world.calls().len()), (REQUIREMENTS, 3));
}

#[test]
fn issues_are_written_only_on_a_yes() {
    let world = World::planning("");
    world.write("tasks/prd-colours.md", PRD).reply("issues", json!({"issues": [part("field", &[])]}));
    for (keys, code) in [("\r", 3), ("y\r", 0)] {
        let mut terminal = converse(&world, &["issues", "colours"]);
        assert_eq!(terminal.at("#1 Add the field", "[y/N]", keys).finish(), Some(code));
        assert_eq!(world.repo.join(".shipwheel/issues").exists(), code == 0);
    }
}
