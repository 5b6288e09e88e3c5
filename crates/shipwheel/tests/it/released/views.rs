//! Each recording replays to what 0.1 showed of it.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::Restored;

/// Asserts that `now` has all that `then` has. A later version may add keys.
#[track_caller]
fn assert_covers(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let now = now.get(key).unwrap_or_else(|| panic!("{place} has lost `{key}`"));
                assert_covers(now, then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (position, (now, then)) in now.iter().zip(then).enumerate() {
                assert_covers(now, then, &format!("{place}[{position}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn rows(restored: &Restored) -> Vec<Value> {
    let journal = Connection::open(restored.world.journal_file()).unwrap();
    let query = "SELECT json_object('seq', seq, 'at', at, 'item', item, 'event', json(event)) FROM events ORDER BY seq";
    let mut rows = journal.prepare(query).unwrap();
    let texts = rows.query_map([], |row| row.get::<_, String>(0)).unwrap();
    texts.map(|text| text.unwrap().parse().unwrap()).collect()
}

fn replays_as_it_did(recording: &str) {
    let restored = Restored::from(recording, "");
    // An amendment is shown as a diff of its role's prompt, so these are the prompts that 0.1 had.
    restored.world.write(".shipwheel/roles/dev.md", include_str!("roles/dev.md"));
    restored.world.write(".shipwheel/roles/review.md", include_str!("roles/review.md"));
    let stored = rows(&restored);
    for line in restored.read("printed.jsonl").lines() {
        let then: Value = line.parse().unwrap();
        let command = then["command"].as_str().unwrap();
        let args: Vec<_> = command.split(' ').collect();
        let ran = restored.world.run(&args).exits(0);
        if args[0] != "log" {
            assert_covers(&ran.json(), &then["printed"], command);
            continue;
        }
        let lines = ran.stdout.lines().filter(|line| !line.is_empty() && !line.starts_with("Transcripts:"));
        assert_covers(&lines.collect(), &then["printed"], command);

        let events = &restored.world.run(&["log", args[1], "--json"]).exits(0).json()["events"];
        let key = events[0]["item"].as_str();
        let its_rows: Vec<_> = stored.iter().filter(|row| key.is_some_and(|key| row["item"] == key)).collect();
        assert!(!its_rows.is_empty() || ran.stdout.starts_with("Nothing has happened"), "{command} --json: {events}");
        assert_covers(events, &json!(its_rows), &format!("{command} --json"));
    }
    assert_eq!(restored.world.calls(), [""; 0]);
}

macro_rules! recordings {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            replays_as_it_did(stringify!($name));
        }
    )*};
}

recordings!(
    failed,
    features,
    held,
    issue_left_open,
    killed_after_checks,
    killed_after_landing,
    killed_before_landing,
    killed_in_dev,
    killed_in_review,
    killed_while_resolving,
    killed_while_stacked,
    lessons,
    own_changes,
    paused,
    pull_request_merged,
    pull_request_open,
    shipped,
    waived,
);
