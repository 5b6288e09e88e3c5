//! The journal's file: making it, opening it, and its rows.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params};
use rusqlite_migration::{M, Migrations};
use shipwheel_core::events::{Event, Record};
use shipwheel_core::ids::{ItemKey, RunId};

use crate::system::{failpoint, files, lock};
use crate::{At, Error, Result};

pub const FILE: &str = "journal.db";
const UNFINISHED_FILE: &str = "journal.new";
/// The format version is the length of this list. Add to it; never edit it.
pub const MIGRATIONS: &[M] =
    &[M::up(include_str!("../../migrations/01-events.sql")), M::up(include_str!("../../migrations/02-runs.sql"))];
const PAGE_BYTES: u64 = 4096;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

type Stored<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The journal gets its name only when it is whole, so an empty one is always damage and never a crash's doing.
pub fn create(folder: &Path) -> Result<()> {
    let (path, unfinished) = (folder.join(FILE), folder.join(UNFINISHED_FILE));
    let _lock = lock::wait_for_named(folder, "journal", BUSY_TIMEOUT)?
        .ok_or_else(|| unusable(&path, "another process is still creating it"))?;
    if path.exists() {
        return Ok(());
    }
    // SQLite would take what an earlier journal left beside it for part of this one.
    for (name, suffixes) in [(FILE, &["-wal", "-shm"][..]), (UNFINISHED_FILE, &["", "-journal", "-wal", "-shm"])] {
        suffixes.iter().try_for_each(|suffix| files::remove(&folder.join(format!("{name}{suffix}"))))?;
    }
    let made = migrated(&unfinished).and_then(|db| Ok(db.execute_batch("PRAGMA journal_mode = WAL")?));
    made.map_err(|cause| unusable(&path, cause))?;
    failpoint::around("creation", || std::fs::rename(&unfinished, &path)).at(&path)
}

pub fn migrated(path: &Path) -> Stored<Connection> {
    let mut db = Connection::open(path)?;
    migrate(&mut db).map(|()| db)
}

pub fn migrate(db: &mut Connection) -> Stored<()> {
    Ok(Migrations::from_slice(MIGRATIONS).to_latest(db)?)
}

/// The journal at `path`, and its format.
pub fn connect(path: &Path) -> Stored<(Connection, usize)> {
    // SQLite would start an empty file afresh, and fill a page that is cut short with zeros. A log can complete one.
    let has_log = path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0);
    let length = path.metadata()?.len();
    if length < PAGE_BYTES || length % PAGE_BYTES != 0 && !has_log {
        return Err("it is damaged: the file is empty, cut short or not a database".into());
    }
    let mut db = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_transaction_behavior(TransactionBehavior::Immediate);
    // A replay reads each page once, so a larger cache would only take memory.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA cache_size = 64")?;
    match db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
        0 => Err("it is not a Shipwheel journal".into()),
        version => Ok((db, version as usize)),
    }
}

pub fn unusable(path: &Path, cause: impl ToString) -> Error {
    Error::Journal { path: path.into(), cause: cause.to_string() }
}

pub fn insert(db: &Connection, record: &Record) -> Stored<()> {
    let (item, event) = (record.item.as_ref().map(ItemKey::as_str), serde_json::to_string(&record.event)?);
    db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?.execute(params![
        record.seq,
        record.at,
        item,
        event,
        record.run.map(|run| run.0)
    ])?;
    Ok(())
}

/// Visits the records after `seq`, up to the first gap, which is an error.
pub fn read_after(db: &Connection, seq: i64, mut visit: impl FnMut(Record)) -> Stored<()> {
    let (mut next, mut has_gap) = (seq + 1, false);
    select(db, "seq > ?", seq, |record| {
        has_gap |= record.seq != next;
        if !has_gap {
            next += 1;
            visit(record);
        }
    })?;
    if has_gap { Err(format!("it is damaged: record {next} is missing").into()) } else { Ok(()) }
}

pub fn select(db: &Connection, filter: &str, value: impl rusqlite::ToSql, mut visit: impl FnMut(Record)) -> Stored<()> {
    let mut statement =
        db.prepare_cached(&format!("SELECT seq, at, item, event, run FROM events WHERE {filter} ORDER BY seq"))?;
    let mut rows = statement.query([value])?;
    while let Some(row) = rows.next()? {
        let seq = row.get(0)?;
        let event: Event = serde_json::from_str(row.get_ref(3)?.as_str()?)
            .map_err(|cause| format!("record {seq} is damaged, or is from a newer Shipwheel ({cause})"))?;
        let item = row.get_ref(2)?.as_str_or_null()?.map(ItemKey::stored);
        let run = row.get::<_, Option<i64>>(4)?.map(RunId);
        visit(Record { seq, at: row.get(1)?, item, run, event });
    }
    Ok(())
}
