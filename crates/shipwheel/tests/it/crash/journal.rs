//! Journals that are damaged, or come from another version.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use shipwheel_core::events::{Event, Evolved, ForgeEvent};
use shipwheel_engine::journal::Journal;

use crate::world::{World, wait_until};

fn execute(journal: &Path, sql: &str) {
    let db = Connection::open(journal).unwrap();
    // As after a kill, the latest records are in the write-ahead log.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    db.execute_batch(sql).unwrap();
}

fn cut(journal: &Path, length: impl Fn(usize) -> usize) {
    let bytes = fs::read(journal).unwrap();
    fs::write(journal, &bytes[..length(bytes.len())]).unwrap();
}

/// Every command refuses the journal and leaves it alone. Once it is moved away, only what has not landed lands.
fn is_refused(damage: impl Fn(&Path), because: &str) {
    let world = World::new("");
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    let journal = world.issue(2, "Do it.").journal_file();
    damage(&journal);
    let bytes = || [journal.clone(), journal.with_extension("db-wal")].map(|file| fs::read(file).unwrap_or_default());
    let before = bytes();
    for command in [&["loop"][..], &["goal", "Fix it"], &["status"], &["skip", "2"], &["clean"]] {
        world.run(command).exits(2).says("journal.db").says(because);
        assert!(bytes() == before, "{command:?} changed the journal");
    }
    fs::rename(journal.parent().unwrap(), world.root.path().join("damaged")).unwrap();
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
    assert_eq!(world.calls_to("dev"), 2);
}

#[test]
fn a_journal_of_garbage_is_refused() {
    is_refused(|journal| fs::write(journal, "garbage\n".repeat(2000)).unwrap(), "not a database");
}

#[test]
fn a_truncated_journal_is_refused() {
    is_refused(|journal| cut(journal, |length| length - 4096), "malformed");
    is_refused(|journal| cut(journal, |length| length - 100), "cut short");
    is_refused(|journal| cut(journal, |_| 1), "cut short");
}

#[test]
fn an_emptied_journal_is_refused_and_its_log_is_kept() {
    let empty = |journal: &Path| {
        execute(journal, "UPDATE events SET at = 0");
        cut(journal, |_| 0);
    };
    is_refused(empty, "empty");
}

#[test]
fn a_damaged_or_missing_record_is_refused() {
    is_refused(|journal| execute(journal, "UPDATE events SET event = '{\"star' WHERE seq = 4"), "record 4 is damaged");
    is_refused(|journal| execute(journal, "DELETE FROM events WHERE seq = 4"), "record 4 is missing");
}

#[test]
fn a_journal_from_a_newer_version_or_another_program_is_refused() {
    is_refused(|journal| execute(journal, "PRAGMA user_version = 99"), "from a newer Shipwheel");
    is_refused(|journal| execute(journal, "PRAGMA user_version = 0"), "not a Shipwheel journal");
}

#[test]
fn a_journal_that_was_deleted_after_a_kill_starts_afresh_and_lands_nothing_twice() {
    let world = World::new("");
    world.issue(1, "Do it.").issue(2, "Depends on: #1").kill_at("after land", &["loop", "--no-stack"]);
    fs::remove_file(world.journal_file()).unwrap();
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
}

#[test]
fn commands_that_create_the_journal_at_once_share_one() {
    let world = World::new("");
    let ids = ["1", "2", "3", "4"];
    (1..=4).for_each(|id| _ = world.issue(id, "Do it."));
    ids.map(|id| world.start(&["skip", id])).into_iter().for_each(|running| drop(running.finish().exits(0)));
    assert_eq!(ids.map(|id| world.status(id)["status"].clone()), ["skipped"; 4]);
}

/// Whether `whole` has everything that `part` has.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(name, part)| whole.get(name).is_some_and(|whole| contains(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| contains(whole, part))
        }
        _ => whole == part,
    }
}

/// Serde lists an enum's variants when it is given one that it does not know.
fn kinds_of<E: DeserializeOwned + Debug>() -> Vec<String> {
    let refusal = serde_json::from_str::<E>("\"?\"").unwrap_err().to_string();
    refusal.split('`').skip(3).step_by(2).map(Into::into).collect()
}

/// The events of a fixture, each of which has been read back whole.
fn opens_whole(fixture: &str) -> Vec<Value> {
    let world = World::new("");
    let file = world.journal_file();
    fs::create_dir(file.parent().unwrap()).unwrap();
    let db = Connection::open(&file).unwrap();
    db.execute_batch(fixture).unwrap();
    let mut rows = db.prepare("SELECT event FROM events ORDER BY seq").unwrap();
    let stored: Vec<Value> =
        rows.query_map([], |row| row.get::<_, String>(0)).unwrap().map(|text| text.unwrap().parse().unwrap()).collect();

    let (journal, mut read) = (Journal::open_to_read(file.parent().unwrap(), &Default::default()).unwrap(), Vec::new());
    journal.each_record_after(0, |record| read.push(json!(record.event))).unwrap();
    assert_eq!(read.len(), stored.len());
    for (read, stored) in read.iter().zip(&stored) {
        assert!(contains(read, stored), "{stored} was read as {read}");
    }
    for view in [&["status"][..], &["log", "1"], &["show", "1"], &["stats"]] {
        world.run(view).exits(0);
    }
    stored
}

#[test]
fn the_journals_of_every_format_open_whole_and_hold_every_kind_of_event() {
    let stored = [include_str!("journal-v1.sql"), include_str!("journal-v2.sql")].map(opens_whole).concat();
    for (within, kinds) in
        [("", kinds_of::<Event>()), ("/forge", kinds_of::<ForgeEvent>()), ("/evolved", kinds_of::<Evolved>())]
    {
        assert!(kinds.len() > 2);
        for kind in kinds {
            let mut events = stored.iter().filter_map(|event| event.pointer(within));
            assert!(events.any(|event| *event == kind || event.get(&kind).is_some()), "add a row for {within} {kind}");
        }
    }
}

#[test]
fn a_journal_that_is_removed_in_mid_run_ends_the_run() {
    let world = World::new("dev() { await go; failure unknown; }");
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    fs::remove_file(world.journal_file()).unwrap();
    world.release("go");
    running.finish().exits(2).says("removed or replaced");
}
