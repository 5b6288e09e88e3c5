//! Planning as a conversation, through a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::features::{REQUIREMENTS, path};
use crate::splitting::{PRD, part};
use crate::world::{World, wait_until};

const LEFT: &str = "\x1b[D";
const BACKSPACE: &str = "\x7f";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

struct Terminal {
    child: Child,
    keyboard: File,
    /// What has been printed since the last prompt was answered.
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    fn run(world: &World, args: &[&str]) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let end = || device.try_clone().unwrap();
        let child =
            world.shipwheel(args).env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (keyboard, screen) = (File::from(master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { child, keyboard, screen }
    }

    /// Types `keys` once `text` has been shown and then `prompt`.
    fn at(&mut self, text: &str, prompt: &str, keys: &str) -> &mut Self {
        let shown = || String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
        wait_until(|| shown().split_once(text).is_some_and(|(_, after)| after.contains(prompt)));
        self.screen.lock().unwrap().clear();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn the_interview_edits_lines_by_character_and_can_be_left_and_taken_up() {
    let world = World::planning("");
    world.reply("clarify-1", json!({"question": "给谁用？"})).reply("clarify-2", json!({"question": "Which format?"}));
    world.reply("clarify-3", json!({"document": REQUIREMENTS}));
    let clarify = || Terminal::run(&world, &["clarify", "export", "Export cards"]);

    let edited = format!("财务错{BACKSPACE}部门{LEFT}{LEFT}和销售\r");
    assert_eq!(clarify().at("给谁用？", "> ", &edited).at("Which format?", "> ", CTRL_C).exit_code(), Some(130));
    assert_eq!(clarify().at("Which format?", "> ", CTRL_D).exit_code(), Some(3));
    assert_eq!(clarify().at("Which format?", "> ", "开始设计\r").exit_code(), Some(0));

    let brief = world.prompt("clarify", "export", 3);
    assert!(brief.contains("\n财务和销售部门\n") && brief.contains("has ended the interview"), "{brief}");
    assert_eq!((world.read(&path("requirements")).as_str(), world.calls().len()), (REQUIREMENTS, 3));
}

#[test]
fn issues_are_written_only_on_a_yes() {
    let world = World::planning("");
    world.write("tasks/prd-colours.md", PRD).reply("issues", json!({"issues": [part("field", &[])]}));
    for (keys, code) in [("\r", 3), ("y\r", 0)] {
        let mut terminal = Terminal::run(&world, &["issues", "colours"]);
        assert_eq!(terminal.at("#1 Add the field", "[y/N]", keys).exit_code(), Some(code));
        assert_eq!(world.repo.join(".shipwheel/issues").exists(), code == 0);
    }
}
