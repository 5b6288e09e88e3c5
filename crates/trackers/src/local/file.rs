//! Reads one file of a backlog, within a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use shipwheel_core::links::{self, LinkError};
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
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("it is larger than the limit of {} MB; split it", .0 / MEGABYTE)]
    TooLarge(u64),
    #[error("it is not a regular file")]
    NotAFile,
}

pub fn read(path: &Path, limit: u64) -> Result<String, FileError> {
    check_links(path)?;
    read_checked(path, limit)
}

pub fn check_links(path: &Path) -> Result<(), FileError> {
    let path = &std::path::absolute(path)?;
    Ok(repository_of(path).map_or(Ok(()), |repository| links::check(repository, path, Path::canonicalize))?)
}

pub fn read_checked(path: &Path, limit: u64) -> Result<String, FileError> {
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

/// The repository that holds `path`, going by its name. A backlog outside any is the user's own choice.
fn repository_of(path: &Path) -> Option<&Path> {
    let mut folders = path.ancestors().skip(1).take_while(|folder| !folder.ends_with(".."));
    folders.find(|folder| folder.join(".git").exists() && !folder.is_symlink())
}

/// `name` without its extension, if it is a Markdown file's.
pub fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    ["md", "markdown"].iter().any(|markdown| extension.eq_ignore_ascii_case(markdown)).then_some(stem)
}

pub fn is_markdown(path: &Path) -> bool {
    path.file_name().is_some_and(|name| markdown_stem(&name.to_string_lossy()).is_some())
}

/// What `folder` holds, by name, but for hidden files. A folder that is not there holds nothing.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn markdown_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().filter(|path| is_markdown(path)).collect()
}

/// The same at any depth. A link to a folder is not followed, since it may lead back.
pub fn markdown_under(folder: &Path) -> Vec<PathBuf> {
    let inside = |path: PathBuf| match is_markdown(&path) {
        true => vec![path],
        false if path.is_symlink() => Vec::new(),
        false => markdown_under(&path),
    };
    entries(folder).into_iter().flat_map(inside).collect()
}
