//! Reads one file of a backlog, within a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use shipwheel_core::text::{NotText, decode};

const MEGABYTE: u64 = 1 << 20;
/// The most that one issue may hold.
pub const ISSUE_BYTES: u64 = 4 * MEGABYTE;
/// The most that a backlog in one file may hold.
pub const BACKLOG_BYTES: u64 = 128 * MEGABYTE;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("it is larger than the limit of {} MB; split it", .0 / MEGABYTE)]
    TooLarge(u64),
    #[error("it is not a regular file")]
    NotAFile,
}

pub fn read(path: &Path, limit: u64) -> Result<String, FileError> {
    // Asked before opening, because opening a named pipe waits for a writer.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(FileError::NotAFile);
    }
    if metadata.len() > limit {
        return Err(FileError::TooLarge(limit));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(decode(&bytes)?)
}

/// `name` without its extension, if it is a Markdown file's.
pub fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    ["md", "markdown"].iter().any(|markdown| extension.eq_ignore_ascii_case(markdown)).then_some(stem)
}
