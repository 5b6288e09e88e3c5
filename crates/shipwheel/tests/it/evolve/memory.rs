//! The memory folder, in a person's hands.

use std::fs;

use serde_json::json;

use super::{costly, memory_files};
use crate::world::{World, write};

fn fill(world: &World, count: usize) {
    (0..count).for_each(|n| _ = world.write(&format!(".shipwheel/memory/rule-{n}.md"), &format!("Rule {n}.\n")));
}

#[test]
fn a_lesson_is_added_shown_forgotten_and_restored() {
    let world = World::bare();
    world
        .run(&["memory", "add", "Keep the readme short.", "--why", "Nobody reads it.", "--path", "./README.md"])
        .exits(0);
    let name = "keep-the-readme-short";
    world.run(&["memory", "show", name]).exits(0).says("**Why:** Nobody reads it.\n\n**Paths:** `README.md`");
    world.run(&["memory", "add", "keep the README short"]).exits(0).says("duplicate");

    let file = format!(".shipwheel/memory/{name}.md");
    world.write(&file, "As I put it.\n").run(&["memory", "forget", &format!("{name}.md")]).exits(0);
    assert_eq!(world.run(&["memory", "list", "--json"]).exits(0).json()["restorable"], json!([name]));
    world.run(&["memory", "restore", name]).exits(0);
    assert_eq!(world.read(&file), "As I put it.\n");
    world.run(&["memory", "restore", name]).exits(0);
    assert!(world.read(&file).starts_with("Keep the readme short."));

    world.run(&["memory", "add", "X.", "--path", "gone.rs"]).exits(2).says("there is no gone.rs");
    world.run(&["memory", "add", " "]).exits(2).says("it says nothing");
    world.run(&["memory", "add", &"long ".repeat(500)]).exits(2).says("2000 bytes");
    for action in ["show", "forget", "restore"] {
        world.run(&["memory", action, "../../README"]).exits(2);
    }
    assert_eq!(memory_files(&world).len(), 1);
}

#[test]
fn a_kill_at_any_point_of_an_eviction_keeps_the_cap_and_the_change_whole() {
    for point in 1.. {
        let world = World::bare();
        // This makes the journal, whose creation has crash points of its own.
        fill(&world, 9);
        world.run(&["memory", "forget", "rule-8"]).exits(0);
        let mut add = world.shipwheel(&["memory", "add", "New."]);
        let was_killed = !add.env("SHIPWHEEL_FAILPOINT", point.to_string()).output().unwrap().status.success();
        assert!(memory_files(&world).len() <= 8);
        world.run(&["memory", "forget", "rule-7"]).exits(0);
        let has = |name: &str| memory_files(&world).contains(&name.into());
        assert!(memory_files(&world).len() == 7 && has("new.md") != has("rule-0.md"), "at {point}");
        assert_eq!(has("new.md"), point > 1);
        if !was_killed {
            assert!(point > 6);
            world.run(&["memory", "restore", "rule-0"]).exits(0);
            return assert_eq!(world.read(".shipwheel/memory/rule-0.md"), "Rule 0.\n");
        }
    }
}

#[test]
fn files_as_people_save_them_reach_the_briefs_and_bad_ones_are_reported_and_kept() {
    let world = costly("");
    let folder = world.repo.join(".shipwheel/memory");
    world.write(".shipwheel/memory/Bom.MD", "\u{feff}---\r\npaths: greeting.txt\r\n---\r\nWith a mark.\r\n");
    let utf16: Vec<u8> = "\u{feff}宽的 lesson.\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.join("wide.md"), utf16).unwrap();
    fs::write(folder.join("binary.md"), b"\xff\x00\x01").unwrap();
    world.write(".shipwheel/memory/lesson-1.md", "---\npaths: a\nNever closed.\n");
    world.write(".shipwheel/memory/long.md", &format!("Long start. {}Long end.", "Filler. ".repeat(300)));
    write(&world.home.join("private.md"), "Private text.");
    std::os::unix::fs::symlink(world.home.join("private.md"), folder.join("link.md")).unwrap();
    let before = memory_files(&world);

    for ran in [world.run(&["loop"]), world.run(&["memory", "list"])] {
        let ran = ran.exits(0).says("binary.md: it is not valid UTF-8").says("lesson-1.md: line 1: the front matter");
        ran.says("long.md: it has 2421 bytes").says("link.md");
    }
    let brief = world.prompt("dev", "1", 1);
    assert!(
        ["Paths: greeting.txt\nWith a mark.", "宽的 lesson.", "Long start."].iter().all(|text| brief.contains(text))
    );
    assert!(!["Never closed", "Long end.", "Private text"].iter().any(|text| brief.contains(text)));
    assert_eq!(memory_files(&world), before);
    assert!(world.read(".shipwheel/memory/lesson-1.md").contains("Never closed."));
}

#[test]
fn more_than_eight_by_hand_are_reported_and_all_kept() {
    let world = costly("");
    fill(&world, 10);
    world.write(".shipwheel/memory/z.md", "Last by name.\n\nPaths: item-1.txt\n");
    world.run(&["loop"]).exits(0).says("it has 11 files, more than the limit of 8");
    let brief = world.prompt("review", "1", 1);
    assert!(brief.matches("Lesson `").count() == 8 && brief.contains("Last by name."));
    world.run(&["memory", "add", "One more."]).exits(2);
    assert_eq!(memory_files(&world).len(), 11);
}

#[test]
fn no_secret_reaches_a_lesson_or_the_journal() {
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\nsecondline\n-----END PRIVATE KEY-----";
    let mut world = costly(&format!(r#"retro() {{ learned "$(lesson "{token} and hunter2-hunter2")"; }}"#));
    world.env.push(("DB_PASSWORD".into(), "hunter2-hunter2".into()));
    world.run(&["loop"]).exits(0);
    world.run(&["memory", "add", "Log in with hunter2-hunter2."]).exits(0);
    world.write(".shipwheel/memory/key.md", &format!("Sign with\n{key}\n")).run(&["memory", "forget", "key"]).exits(0);
    assert_eq!(memory_files(&world), ["log-in-with-redacted.md", "redacted-and-redacted.md"]);
    let mut grep = world.command("grep");
    grep.args([
        "-rlE",
        &format!("hunter2|{token}|MIIEvQ|secondline"),
        ".shipwheel",
        ".git/shipwheel",
        "--exclude-dir=transcripts",
    ]);
    assert_eq!(String::from_utf8(grep.output().unwrap().stdout).unwrap(), "");
}

#[test]
fn feedback_files_are_imported_once_and_a_long_one_is_cut_between_rules() {
    let world = World::bare();
    world.run(&["memory", "import"]).exits(0).says("There are no feedback_*.md files");
    let source =
        world.home.join(".claude/projects").join(world.repo.to_str().unwrap().replace('/', "-")).join("memory");
    let rule =
        |n: usize| format!("Rule {n}.\n\n**Why:** {}\n\n**How to apply:** Thus {n}.\n\n", "Because. ".repeat(90));
    write(&source.join("feedback_db_locks.md"), &format!("---\nname: Locks\ntype: feedback\n---\n\n{}", rule(0)));
    write(&source.join("feedback_many.md"), &(1..=3).map(rule).collect::<String>());
    write(&source.join("MEMORY.md"), "- an index");
    for _ in 0..2 {
        world.run(&["memory", "import"]).exits(0);
        assert_eq!(memory_files(&world), ["db_locks.md", "many-1.md", "many-2.md"]);
    }
    assert_eq!(world.read(".shipwheel/memory/many-2.md").trim(), rule(3).trim());

    fill(&world, 5);
    write(&source.join("feedback_late.md"), "Too late.");
    world.run(&["memory", "import"]).exits(1).says("feedback_late.md: left out: memory is full");
    assert_eq!(memory_files(&world).len(), 8);
    world.run(&["memory", "import", "nowhere"]).exits(2);
}
