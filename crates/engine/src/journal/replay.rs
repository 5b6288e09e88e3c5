//! What the records that one connection has read replay to.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rusqlite::Connection;
use shipwheel_core::events::Record;
use shipwheel_core::ids::RunId;
use shipwheel_core::item::Item;
use shipwheel_core::state::State;

use crate::journal::database::{read_after, unusable};
use crate::system::threads;
use crate::{Error, Result};

/// Records go from the thread that reads them to the one that applies them this many at a time.
const BATCH: usize = 512;
const BATCHES_AHEAD: usize = 4;

/// A record, with its item as it was just after it.
pub struct News {
    pub record: Record,
    pub item: Option<Arc<Item>>,
}

pub(super) struct Replay {
    pub path: PathBuf,
    pub state: State,
    /// `None` until someone asks to follow the journal.
    pub news: Option<Vec<News>>,
    /// The run that this connection writes for.
    pub run: Option<RunId>,
    pub is_side_run: bool,
}

impl Replay {
    pub fn catch_up(&mut self, db: &Connection) -> Result<bool> {
        let (before, path) = (self.state.seq, self.path.clone());
        read_after(db, before, |record| self.take(record)).map_err(|cause| unusable(&path, cause))?;
        Ok(self.state.seq > before)
    }

    /// For a long history, where reading the records takes as long as applying them. None of them is news.
    pub fn catch_up_in_parallel(&mut self, db: &mut Connection) -> Result<()> {
        let (before, path) = (self.state.seq, self.path.clone());
        let (sender, batches) = mpsc::sync_channel::<Vec<Record>>(BATCHES_AHEAD);
        // Each batch goes back to be freed by the thread that made it, so that neither waits for the other's heap.
        let (give_back, applied) = mpsc::channel();
        let read = move || {
            // Nobody listens only after a panic.
            let send = |batch: &mut Vec<Record>| drop(sender.send(std::mem::take(batch)));
            let mut batch = Vec::new();
            let read = read_after(db, before, |record| {
                batch.push(record);
                if batch.len() == BATCH {
                    send(&mut batch);
                    applied.try_iter().for_each(drop);
                }
            });
            send(&mut batch);
            read.map_err(|cause| unusable(&path, cause))
        };
        let apply = || {
            for batch in batches {
                batch.iter().for_each(|record| self.state.apply(record));
                drop(give_back.send(batch));
            }
            Ok(())
        };
        threads::both(read, apply).map(drop)
    }

    /// Forgets what a failed write had appended after `seq`.
    pub fn rewind(&mut self, db: &Connection, seq: i64) -> Result<()> {
        let mut news = self.news.take();
        news.iter_mut().for_each(|news| news.retain(|news| news.record.seq <= seq));
        self.state = State::default();
        let replayed = self.catch_up(db);
        self.news = news;
        replayed.map(drop)
    }

    pub fn take(&mut self, record: Record) {
        self.state.apply(&record);
        // A side run hears only of itself, and what befalls it as a run is news to nobody else.
        let is_news = match self.is_side_run {
            true => record.run == self.run,
            false => record.item.is_some() || record.run.is_none() || record.run == self.state.run.id,
        };
        if let Some(news) = self.news.as_mut().filter(|_| is_news) {
            news.push(News { item: record.item.as_ref().and_then(|key| self.state.item(key)).cloned(), record });
        }
    }

    pub fn error(&self, cause: impl ToString) -> Error {
        unusable(&self.path, cause)
    }
}
