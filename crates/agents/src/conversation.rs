//! The conversations that Claude Code and Codex keep in their own folders, where nothing has redacted them.
//!
//! One outlives its turn only if that was cut short. It is then redacted, and waits for the turn to be taken up again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shipwheel_core::text::fingerprint;
use walkdir::WalkDir;

use crate::sandbox::places::entries;
use crate::scratch::{Scratch, create_private, discard};
use crate::{Redactor, Resumption, Turn};

/// In the scratch folder. It has a record for each conversation that is on disk.
const RECORDS: &str = "conversations";
/// What looks like an outage may be a provider's answer to this one conversation, which would then never end.
const MOST_VAIN_ATTEMPTS: u32 = 5;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    id: String,
    files: Vec<PathBuf>,
    /// The `attempt` or the `task` of the [`Resumption`] that may go on with it.
    resumed_by: Option<String>,
    /// Stands for the last brief that it was given.
    brief: String,
    /// How often it has been taken up since a request last went through.
    vain_attempts: u32,
    /// The Shipwheel whose agent writes to it. `None` once it is redacted.
    writer: Option<String>,
}

/// The conversation of a turn that is under way.
pub(crate) struct Conversation<'a> {
    scratch: &'a Scratch,
    turn: &'a Turn<'a>,
    path: PathBuf,
    record: Option<Record>,
}

/// A conversation to go on with.
pub(crate) struct Resumed {
    pub id: String,
    /// What takes the place of the turn's prompt.
    pub prompt: String,
}

impl<'a> Conversation<'a> {
    /// Takes over the conversation that waits for this turn, and removes one that the turn makes useless.
    pub fn open(scratch: &'a Scratch, turn: &'a Turn<'a>) -> (Self, Option<Resumed>) {
        let folder = scratch.root().join(RECORDS);
        let _lock = lock(&folder);
        let path = folder.join(fingerprint(turn.resumption.name));
        let mut conversation = Conversation { scratch, turn, record: read(&path), path };
        let Resumption { attempt, task, is_fresh, .. } = turn.resumption;
        let is_awaited = |record: &Record| {
            let fits = |key: &str| Some(key) == task || key == attempt && !is_fresh;
            record.resumed_by.as_deref().is_some_and(fits) && record.vain_attempts < MOST_VAIN_ATTEMPTS
        };
        let Some(record) = conversation.record.clone().filter(is_awaited) else {
            conversation.discard();
            return (conversation, None);
        };
        let resumed = Resumed { id: record.id.clone(), prompt: carry_on(turn, &record) };
        conversation.save(Record {
            resumed_by: Some(attempt.into()),
            vain_attempts: record.vain_attempts + 1,
            writer: Some(scratch.id.clone()),
            ..record
        });
        (conversation, Some(resumed))
    }

    /// Records where the agent keeps it. Until a request `is_paid`, it may lack the brief and is not resumed.
    pub fn note(&mut self, id: &str, files: Vec<PathBuf>, is_paid: bool) {
        if self.record.as_ref().is_some_and(|record| record.id != id) {
            self.discard();
        }
        let mut record = self.record.clone().unwrap_or_default();
        record.id = id.into();
        record.writer = Some(self.scratch.id.clone());
        record.files.extend(files);
        record.files.sort();
        record.files.dedup();
        if is_paid {
            record.resumed_by = Some(self.turn.resumption.attempt.into());
            record.brief = fingerprint(self.turn.prompt);
            record.vain_attempts = 0;
        }
        self.save(record);
    }

    /// Leaves it for the next turn at the same task, if there can be one.
    pub fn suspend(mut self, redactor: &Redactor) {
        match self.record.clone().filter(|record| record.resumed_by.is_some()).zip(self.turn.resumption.task) {
            Some((record, task)) => {
                redact(&record, redactor);
                self.save(Record { resumed_by: Some(task.into()), writer: None, ..record });
            }
            None => self.discard(),
        }
    }

    pub fn discard(&mut self) {
        self.record.take().iter().flat_map(|record| &record.files).for_each(|file| discard(file));
        discard(&self.path);
    }

    fn save(&mut self, record: Record) {
        if self.record.as_ref() != Some(&record) {
            write(&self.path, &record);
            self.record = Some(record);
        }
    }
}

fn carry_on(turn: &Turn, record: &Record) -> String {
    let mut prompt = format!(
        "You were cut short. Your working directory is now {}. Your last step may not have finished, and other work \
         may have landed: check the files, and carry on with your brief.",
        turn.cwd.display()
    );
    if record.brief != fingerprint(turn.prompt) {
        prompt += &format!(" It now reads as follows.\n\n{}", turn.prompt);
    }
    prompt
}

/// Redacts the conversations of every Shipwheel that was killed. Its processes must have been ended.
pub(crate) fn redact_orphans(scratch: &Scratch, redactor: &Redactor) {
    let folder = scratch.root().join(RECORDS);
    let _lock = lock(&folder);
    let is_orphan = |record: &Record| record.writer.as_ref().is_some_and(|id| !scratch.hosts.join(id).exists());
    for path in entries(&folder) {
        if let Some(record) = read(&path).filter(is_orphan) {
            redact(&record, redactor);
            write(&path, &Record { writer: None, ..record });
        }
    }
}

/// Removes every conversation that waits to be resumed. No turn may be running.
pub fn remove_conversations(scratch: &Path) {
    let folder = scratch.join(RECORDS);
    entries(&folder).filter_map(|path| read(&path)).flat_map(|record| record.files).for_each(|file| discard(&file));
    discard(&folder);
}

/// A file that cannot be redacted is removed.
fn redact(record: &Record, redactor: &Redactor) {
    let found = record.files.iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
    for file in found.filter(|file| file.file_type().is_file()) {
        let rewrite = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes);
            let clean = redactor.redact(&text);
            if clean == text { Ok(()) } else { fs::write(file.path(), clean) }
        };
        if fs::read(file.path()).and_then(rewrite).is_err() {
            discard(file.path());
        }
    }
}

/// Keeps one Shipwheel from redacting a conversation while another takes it up.
fn lock(folder: &Path) -> io::Result<File> {
    create_private(folder)?;
    let folder = File::open(folder)?;
    folder.lock().map(|()| folder)
}

fn read(path: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write(path: &Path, record: &Record) {
    let replace = || -> io::Result<()> {
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        fs::write(&draft, serde_json::to_vec(record)?)?;
        Ok(draft.persist(path).map(drop)?)
    };
    // Without its record, a turn that is cut short starts over. A full disk is noticed when the turn ends.
    let _ = replace();
}
