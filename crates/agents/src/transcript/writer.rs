//! Writes a transcript, redacted and capped.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::json;
use shipwheel_core::text;

use super::entry::Entry;
use crate::Redactor;

/// For each turn.
const MAX_BYTES: usize = 8 << 20;

pub(crate) struct Transcript<'a> {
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

    pub fn append(&mut self, entry: &Entry) {
        if self.room == 0 {
            return;
        }
        let mut entry = json!(entry);
        self.redactor.redact_json(&mut entry);
        let mut line = format!("{entry}\n");
        if line.len() >= self.room {
            line = format!("{}\n[the transcript is cut at {} MB]\n", text::head(&line, self.room), MAX_BYTES >> 20);
        }
        // Nothing is decided from a transcript, so a full disk must not cost the answer that was paid for.
        self.room = self.file.write_all(line.as_bytes()).map_or(0, |()| self.room.saturating_sub(line.len()));
    }

    pub fn append_printed(&mut self, lines: &str) {
        if self.room > 0 && !lines.trim().is_empty() {
            self.append(&Entry::Printed(lines.trim_end().into()));
        }
    }
}
