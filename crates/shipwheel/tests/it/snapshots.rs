//! What the main commands print, word for word. After a change that is meant, run this with `UPDATE_DOCS=1`.

use regex::Regex;

use crate::world::{World, write};

const AGENTS: &str = r#"
dev() {
    case $ITEM$CALL in
    21) work; verdict '{"status": "question", "summary": "Half done.", "question": "Which blue?\n\n1. Navy\n2. Sky"}' ;;
    31) verdict '{"status": "blocked", "summary": "There is no API key."}' ;;
    12) work; verdict '{"status": "done", "summary": "Counts **from one** now.", "dispositions": [{"finding": "F1", "action": "fixed"}],
        "notes": {"deviations": ["No header row"], "open_questions": ["Is 500 enough?"]}}' | tr -d '\n' ;;
    *) work; finished ;;
    esac
}
review() { [ $ITEM$CALL = 11 ] && judged "$(finding important 'Off by one')" || judged "" "$(ruling F1 fixed)"; }"#;

/// Runs each line, and compares all that was printed with the file of this name.
fn assert_prints(world: &World, name: &str, lines: &[&str]) {
    // What a sandbox leaves open, which a run says, differs from system to system.
    let config = world.home.join(".config/shipwheel/config.toml");
    write(&config, &std::fs::read_to_string(&config).unwrap().replace("[sandbox]\n", "[sandbox]\nenabled = false\n"));
    let mut text = String::new();
    for line in lines {
        let words = shlex::split(line).unwrap();
        let ran = world.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        let said: String = ran.stderr.lines().map(|line| format!("! {line}").trim_end().to_owned() + "\n").collect();
        text += &format!("$ shipwheel {line}\n{said}{}[exit {}]\n\n", ran.stdout, ran.code.unwrap());
    }
    text = text.replace(world.repo.to_str().unwrap(), "REPO");
    for (varying, mask) in [(r"\d{4}-\d\d-\d\d", "DATE"), (r"\d\d:\d\d:\d\d", "TIME"), (r"\b[0-9a-f]{8}\b", "HASH")] {
        text = Regex::new(varying).unwrap().replace_all(&text, mask).into();
    }
    let path = format!("{}/tests/it/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        write(path.as_ref(), &text);
    }
    assert!(std::fs::read_to_string(&path).is_ok_and(|kept| kept == text), "{path} differs from:\n{text}");
}

#[test]
fn the_morning_after() {
    let world = World::new(AGENTS);
    world.issue(1, "- [ ] It counts").issue(2, "").issue(3, "").issue(10, "Depends on: #3");
    world.run(&["loop", "--no-stack"]).exits(1);
    let lines = [
        "report",
        "status",
        "diff 1 --round 2",
        "show 1",
        "answer 2 Navy",
        "retry 3 'Use the sample data'",
        "skip 10",
        "add 'Export cards' --after 1",
        "loop --dry-run",
        "answer 1 yes",
        "diff 99",
    ];
    assert_prints(&world, "morning", &lines);
}

#[test]
fn one_item_from_its_hold_to_its_revert() {
    let world = World::new("");
    world.issue(1, "");
    let lines = [
        "try 1",
        "loop --hold",
        "try 1 -- sh -c 'echo mine >notes.txt'",
        "loop",
        "answer 1 yes",
        "loop",
        "revert 1",
        "report",
        "retry 1 'Keep the old flag'",
    ];
    assert_prints(&world, "hold", &lines);
}
