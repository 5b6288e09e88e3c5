//! The record of what an agent printed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use shipwheel_core::text;

use crate::Redactor;

/// For each turn.
const MAX_BYTES: usize = 8 << 20;

pub(super) struct Transcript<'a> {
    file: File,
    redactor: &'a Redactor,
    room: usize,
}

impl<'a> Transcript<'a> {
    pub fn open(path: &Path, redactor: &'a Redactor) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        Ok(Transcript { file, redactor, room: MAX_BYTES })
    }

    pub fn append(&mut self, lines: &str) {
        if self.room == 0 || lines.is_empty() {
            return;
        }
        let mut entry = self.redactor.redact(lines);
        if entry.len() >= self.room {
            entry = format!("{}\n[the transcript is cut at {} MB]", text::head(&entry, self.room), MAX_BYTES >> 20);
        }
        if !entry.ends_with('\n') {
            entry.push('\n');
        }
        // Nothing is decided from a transcript, so a full disk must not cost the answer that was paid for.
        self.room = self.file.write_all(entry.as_bytes()).map_or(0, |()| self.room.saturating_sub(entry.len()));
    }
}
