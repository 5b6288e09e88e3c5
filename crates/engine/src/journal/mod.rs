//! The only state: an append-only list of events in SQLite, and what they replay to.

mod database;
mod replay;

use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use replay::News;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension};
use shipwheel_agents::Redactor;
use shipwheel_core::events::{Entry, Event, Millis, Record};
use shipwheel_core::ids::{ItemKey, RunId};
use shipwheel_core::run::Run;
use shipwheel_core::state::State;
use shipwheel_core::task::Task;

use crate::journal::database::{FILE, MIGRATIONS, connect, create, insert, migrate, migrated, select, unusable};
use crate::journal::replay::Replay;
use crate::system::clock::now;
use crate::system::error::JOURNAL_GONE;
use crate::system::failpoint;
use crate::{At, Error, Result};

pub struct Journal {
    db: Connection,
    /// Of the file that `db` has open. `None` for one in memory.
    inode: Option<u64>,
    redactor: Redactor,
    replay: Replay,
}

/// What the journal replayed to when it was last opened, with the time of its last record. A command may open it several
/// times, and then replays only what is new.
///
/// It is never dropped, since the end of the process frees a long history sooner.
#[derive(Default)]
pub struct LastReplay(ManuallyDrop<Mutex<Option<(State, Millis)>>>);

/// One transaction. What it appends is in its state at once, and on disk when it ends.
pub struct Writer<'a> {
    db: &'a Connection,
    redactor: &'a Redactor,
    replay: &'a mut Replay,
}

impl Journal {
    /// Opens the journal in `folder`, creating or migrating it as need be.
    pub fn open(folder: &Path, redactor: Redactor, last: &LastReplay) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            create(folder)?;
        }
        Ok(Self { redactor, ..Self::load(path, last)? })
    }

    /// For views: where there is no journal yet, this is an empty one that leaves nothing on disk.
    pub fn open_to_read(folder: &Path, last: &LastReplay) -> Result<Self> {
        let path = folder.join(FILE);
        if path.exists() {
            return Self::load(path, last);
        }
        let db = migrated(Path::new(":memory:")).map_err(|cause| unusable(&path, cause))?;
        Ok(Self::unread(db, path))
    }

    /// One item's records from a journal that has been opened before, without replaying it.
    pub fn look_up(folder: &Path, key: &ItemKey) -> Result<Vec<Record>> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Vec::new());
        }
        let (db, _) = connect(&path).map_err(|cause| unusable(&path, cause))?;
        Self::unread(db, path).records_of(key)
    }

    fn unread(db: Connection, path: PathBuf) -> Self {
        Self {
            db,
            inode: inode(&path),
            redactor: Redactor::default(),
            replay: Replay { path, state: State::default(), news: None, run: None, is_side_run: false },
        }
    }

    /// A journal that is refused is left as it is: even its write-ahead log is folded in only after all has been read.
    fn load(path: PathBuf, last: &LastReplay) -> Result<Self> {
        let (db, version) = connect(&path).map_err(|cause| unusable(&path, cause))?;
        if version > MIGRATIONS.len() {
            let problem = format!("the journal {} has format {version}, from a newer Shipwheel", path.display());
            return Err(Error::refused(problem, "upgrade Shipwheel; the journal was left as it is"));
        }
        let mut journal = Self::unread(db, path);
        if version < MIGRATIONS.len() {
            journal.rehearse_migration()?;
            migrate(&mut journal.db).map_err(|cause| journal.replay.error(cause))?;
        }
        journal.replay_from(last)?;
        let checkpoints = journal.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        checkpoints.map_err(|cause| journal.replay.error(cause))?;
        Ok(journal)
    }

    fn replay_from(&mut self, last: &LastReplay) -> Result<()> {
        let mut last = last.0.lock().unwrap_or_else(PoisonError::into_inner);
        // If that record has another time, another journal has taken this one's place.
        if let Some((state, at)) = last.take()
            && self.time_of(state.seq)? == Some(at)
        {
            self.replay.state = state;
        }
        self.replay.catch_up_in_parallel(&mut self.db)?;
        *last = self.time_of(self.state().seq)?.map(|at| (self.state().clone(), at));
        Ok(())
    }

    fn time_of(&self, seq: i64) -> Result<Option<Millis>> {
        let found = self.db.query_row("SELECT at FROM events WHERE seq = ?", [seq], |row| row.get(0));
        found.optional().map_err(|cause| self.replay.error(cause))
    }

    /// Migrates and reads a copy, so that a damaged journal is refused before anything is written to it.
    fn rehearse_migration(&self) -> Result<()> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let copy = folder.path().join(FILE);
        let copied = self.db.execute("VACUUM INTO ?1", [copy.to_string_lossy()]).map_err(Into::into);
        let db = copied.and_then(|_| migrated(&copy)).map_err(|cause| self.replay.error(cause))?;
        Self::unread(db, self.replay.path.clone()).catch_up().map(drop)
    }

    pub fn state(&self) -> &State {
        &self.replay.state
    }

    /// The run that this connection has begun, or else the engine's latest.
    pub fn run(&self) -> &Run {
        self.state().run_of(self.replay.run)
    }

    /// Does `work` in a run of its own beside the engine's, and gives that run as it ended.
    pub fn side_run(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Run> {
        self.write(|writer| writer.begin_run(Event::SideRunStarted))?;
        self.news();
        work(self)?;
        let run = self.run().clone();
        self.append([(None, Event::SideRunEnded)])?;
        self.replay.run = None;
        self.replay.is_side_run = false;
        Ok(run)
    }

    pub fn into_state(self) -> State {
        self.replay.state
    }

    /// Takes in what other processes have written. Says whether there was anything.
    pub fn catch_up(&mut self) -> Result<bool> {
        self.replay.catch_up(&self.db)
    }

    /// What has been recorded since the last call. The first call starts the following.
    pub fn news(&mut self) -> Vec<News> {
        self.replay.news.replace(Vec::new()).unwrap_or_default()
    }

    /// Runs `write` on the latest state, with every other writer shut out. If it fails, nothing is stored.
    pub fn write<T>(&mut self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        // SQLite would go on writing to a file that nobody else can open any more.
        if inode(&self.replay.path) != self.inode {
            return Err(self.replay.error(JOURNAL_GONE));
        }
        let transaction = self.db.transaction().map_err(|cause| self.replay.error(cause))?;
        self.replay.catch_up(&transaction)?;
        let before = self.replay.state.seq;
        let written = write(&mut Writer { db: &transaction, redactor: &self.redactor, replay: &mut self.replay });
        if self.replay.state.seq == before {
            return written;
        }
        let stored = written.and_then(|value| {
            failpoint::around("journal", || transaction.commit()).map_err(|cause| self.replay.error(cause))?;
            Ok(value)
        });
        stored.or_else(|error| self.replay.rewind(&self.db, before).and(Err(error)))
    }

    pub fn append(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        self.write(|writer| writer.append(entries))
    }

    /// One item's records, oldest first.
    pub fn records_of(&self, key: &ItemKey) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        select(&self.db, "item = ?", key.as_str(), |record| records.push(record))
            .map_err(|cause| self.replay.error(cause))?;
        Ok(records)
    }

    /// Visits every record after `seq`, oldest first.
    pub fn each_record_after(&self, seq: i64, visit: impl FnMut(Record)) -> Result<()> {
        select(&self.db, "seq > ?", seq, visit).map_err(|cause| self.replay.error(cause))
    }
}

impl Writer<'_> {
    pub fn state(&self) -> &State {
        &self.replay.state
    }

    pub fn run(&self) -> &Run {
        self.state().run_of(self.replay.run)
    }

    /// Whatever is appended from here on belongs to the run that `start` begins.
    pub fn begin_run(&mut self, start: Event) -> Result<()> {
        self.replay.run = Some(RunId(self.state().seq + 1));
        self.replay.is_side_run = start == Event::SideRunStarted;
        self.append([(None, start)])
    }

    pub fn append(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        for (item, event) in entries {
            let event = without_secrets(event, self.redactor);
            let record = Record { seq: self.replay.state.seq + 1, at: now(), item, run: self.replay.run, event };
            match &record.event {
                Event::RunFailed { problem: why, .. } | Event::RunPaused { reason: why } => tracing::warn!("{why}"),
                event => tracing::debug!(seq = record.seq, item = ?record.item, "{}", serde_json::json!(event)),
            }
            insert(self.db, &record).map_err(|cause| self.replay.error(cause))?;
            self.replay.take(record);
        }
        Ok(())
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.ino())
}

/// What people write enters here. What agents and checks say has been redacted as they said it.
fn without_secrets(mut event: Event, redactor: &Redactor) -> Event {
    match &mut event {
        Event::Planned { task } => *task = redacted_task(task, redactor),
        Event::Answered { text } | Event::Steered { text } | Event::Waived { why: text, .. } => {
            *text = redactor.redact(text);
        }
        _ => {}
    }
    event
}

/// A task as the journal keeps it.
pub fn redacted_task(task: &Arc<Task>, redactor: &Redactor) -> Arc<Task> {
    let mut fields = serde_json::json!(task);
    if redactor.found_in(&fields.to_string()).is_empty() {
        return task.clone();
    }
    redactor.redact_json(&mut fields);
    // It fails only if a "secret" is one of the format's own words.
    serde_json::from_value(fields).unwrap_or_else(|_| task.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::files;

    #[test]
    fn opening_it_again_replays_only_what_is_new_unless_it_was_replaced() {
        let (folder, last) = (tempfile::tempdir().unwrap(), LastReplay::default());
        let open = |last| Journal::open(folder.path(), Redactor::default(), last).unwrap();
        let plan = |key: &str| (Some(ItemKey::stored(key)), Event::Planned { task: Arc::default() });
        let keys = || open(&last).state().items().map(|item| item.key.to_string()).collect::<String>();
        open(&last).append([plan("a")]).unwrap();
        assert_eq!(keys(), "a");
        open(&last).append([plan("b")]).unwrap();
        assert_eq!(keys(), "ab");
        open(&last).db.execute("UPDATE events SET event = 'unreadable'", []).unwrap();
        assert_eq!(keys(), "ab");

        files::remove(&folder.path().join(FILE)).unwrap();
        let elsewhere = LastReplay::default();
        let mut another = open(&elsewhere);
        another.append(["c", "d", "e"].map(plan)).unwrap();
        another.db.execute("UPDATE events SET at = 0", []).unwrap();
        assert_eq!(keys(), "cde");
    }
}
