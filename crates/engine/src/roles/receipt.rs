//! An agent's reply, kept on disk from the moment that it arrives until what comes of it is safe.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use shipwheel_agents::{Outcome, Reply};
use shipwheel_core::event::{Event, Millis};
use shipwheel_core::role::Role;

use crate::clock::now;
use crate::error::{At, Result};
use crate::journal::Journal;
use crate::{failpoint, files};

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// Stands for what was asked. `None` when the reply must not be used, and only its cost counts.
    question: Option<String>,
    pub at: Millis,
    pub reply: Reply,
}

impl Receipt {
    pub fn new(question: Option<&str>, reply: Reply) -> Self {
        // What ended an earlier run's turn, an outage or a signal, says nothing about the next run's.
        let stands = match &reply.outcome {
            Outcome::Answer(_) => true,
            Outcome::Failed(failure) => failure.class.retries().is_some(),
            Outcome::OverBudget | Outcome::Cancelled => false,
        };
        Self { question: question.filter(|_| stands).map(Into::into), at: now(), reply }
    }

    /// One that a crash left half written is as good as none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(files::read(path)?.and_then(|kept| serde_json::from_slice(&kept).ok()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all).at(path)?;
        std::fs::write(path, serde_json::json!(self).to_string()).at(path)
    }

    pub fn answers(&self, question: &str) -> bool {
        self.question.as_deref() == Some(question)
    }

    /// Whether the journal has what this turn of `role` cost.
    pub fn is_counted(&self, role: Role, journal: &Journal) -> Result<bool> {
        let mut is_counted = false;
        journal.each_record_after(0, |record| {
            is_counted |= record.at >= self.at
                && matches!(record.event, Event::Spent { role: spender, took_ms, .. }
                    if (spender, took_ms) == (role, self.reply.took_ms));
        })?;
        Ok(is_counted)
    }
}

/// The receipts of one command outside a run. They go when it ends, so only a crash leaves any for the next.
#[derive(Default)]
pub struct Wallet(Mutex<Vec<PathBuf>>);

impl Wallet {
    /// A place for the receipt of `question`. Asking the same again gives another, and the next command the same ones.
    pub fn place_for(&self, folder: &Path, question: &str) -> PathBuf {
        let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = folder.join(format!("{question}-{}.receipt", places.len()));
        places.push(place.clone());
        place
    }
}

impl Drop for Wallet {
    fn drop(&mut self) {
        for place in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            // At worst, the same question gets the same answer once more.
            let _ = failpoint::around("receipt", || files::remove(place));
        }
    }
}
