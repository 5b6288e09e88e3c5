//! An agent's reply, kept on disk from the moment that it arrives until what comes of it is safe.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use rustix::fs::{Mode, OFlags, openat};
use serde::{Deserialize, Serialize};
use shipwheel_agents::Reply;
use shipwheel_core::events::Millis;
use shipwheel_core::role::Role;
use shipwheel_core::rules::AgentName;

use crate::system::clock::now;
use crate::system::files;
use crate::{At, Result};

pub const EXTENSION: &str = "receipt";

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// Stands for what was asked. `None` when the reply must not be used, and only its cost counts.
    question: Option<String>,
    pub at: Millis,
    pub reply: Reply,
    /// The turn is under way, and `reply` holds only what it has cost so far.
    #[serde(default)]
    pub is_interim: bool,
    /// Older receipts lack it.
    pub turn: Option<ReceiptedTurn>,
}

/// What the journal needs to charge a turn that nobody takes up again.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReceiptedTurn {
    pub role: Role,
    pub agent: AgentName,
    pub number: u32,
    pub prompt_version: String,
}

impl Receipt {
    pub fn new(turn: &ReceiptedTurn, question: Option<&str>, reply: Reply) -> Self {
        // What ended an earlier run's turn, an outage or a signal, says nothing about the next run's.
        let question = question.filter(|_| !reply.outcome.is_cut_short()).map(Into::into);
        Self { question, at: now(), reply, is_interim: false, turn: Some(turn.clone()) }
    }

    pub fn interim(turn: &ReceiptedTurn, reply: Reply) -> Self {
        Self { is_interim: true, ..Self::new(turn, None, reply) }
    }

    /// One that a crash left half written is as good as none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(files::read(path)?.and_then(|kept| serde_json::from_slice(&kept).ok()))
    }

    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let paths = files::entries(folder)?.into_iter().map(|entry| entry.path());
        let receipts = paths.filter(|path| path.extension().is_some_and(|kind| kind == EXTENSION));
        receipts.filter_map(|path| Self::read(&path).transpose()).collect()
    }

    pub fn answers(&self, question: &str) -> bool {
        self.question.as_deref() == Some(question)
    }
}

/// Where a turn's receipt goes. Its folder is held open, because the repository may be moved during the turn.
pub struct ReceiptSlot<'a> {
    path: &'a Path,
    folder: File,
}

impl<'a> ReceiptSlot<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        files::create_folder(folder)?;
        Ok(Self { path, folder: File::open(folder).at(folder)? })
    }

    /// After a move this fails, so that the turn goes no further, but leaves the receipt for a run in the new place.
    pub fn write(&self, receipt: &Receipt) -> Result<()> {
        let text = serde_json::json!(receipt).to_string();
        let written = files::replace(self.path, &text);
        if written.is_err() && self.path.parent().is_some_and(|folder| !folder.exists()) {
            let name = self.path.file_name().unwrap_or_default();
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::CLOEXEC;
            let file = openat(&self.folder, name, flags, Mode::from_raw_mode(0o644)).map_err(std::io::Error::from);
            file.and_then(|file| File::from(file).write_all(text.as_bytes())).at(self.path)?;
        }
        written
    }
}
