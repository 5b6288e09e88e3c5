//! Where a backlog is, the name that its tasks carry, and why it may not be read.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::{fingerprint, slug, tail};

use super::file::{self, FileError};
use crate::dependencies::Repository;
use crate::issue::{self, Reading, Record};

pub const OWN_FOLDER: &str = ".shipwheel/issues";
/// The source of the tasks in [`OWN_FOLDER`].
pub const OWN_SOURCE: &str = "local";
/// The most issues that one backlog may hold.
const ISSUES: usize = 100_000;

#[derive(Debug, thiserror::Error)]
pub enum BacklogError {
    #[error("cannot read the backlog at {}: {cause}; check the path", path.display())]
    Unreachable { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: FileError },
    #[error("{} is not a backlog: {cause}", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("{} holds more than the limit of {ISSUES} issues; move finished ones elsewhere", path.display())]
    TooMany { path: PathBuf },
}

/// Where a backlog is, and how its tasks say so.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub checkout: &'a Path,
    pub path: &'a Path,
    /// `path`, relative to the checkout if it is inside it.
    pub origin: &'a str,
    pub source: &'a str,
    pub repository: Option<&'a Repository>,
}

impl Place<'_> {
    pub fn malformed(&self, cause: impl ToString) -> BacklogError {
        BacklogError::Malformed { path: self.path.into(), cause: cause.to_string() }
    }

    pub fn text(&self) -> Result<String, BacklogError> {
        file::read(self.path, file::BACKLOG_BYTES)
            .map_err(|cause| BacklogError::Unreadable { path: self.path.into(), cause })
    }

    pub fn within_limit(&self, issues: usize) -> Result<(), BacklogError> {
        if issues > ISSUES { Err(BacklogError::TooMany { path: self.path.into() }) } else { Ok(()) }
    }

    /// Issues that share an id are blocked, and told apart by a suffix.
    pub fn read(&self, mut records: Vec<Record>, warnings: &mut Vec<String>) -> Reading {
        let mut uses: HashMap<ItemId, Vec<usize>> = HashMap::new();
        for (index, record) in records.iter().enumerate() {
            uses.entry(record.id.clone()).or_default().push(index);
        }
        for (id, indices) in uses.into_iter().filter(|(_, indices)| indices.len() > 1) {
            for (repeat, index) in indices.into_iter().enumerate() {
                let record = &mut records[index];
                if record.standing == Standing::Open {
                    let reason = format!("{} gives the id {id} to more than one issue; give each its own", self.origin);
                    record.standing = Standing::Blocked(reason);
                }
                if repeat > 0 {
                    record.id = ItemId::new(&format!("{id}-copy-{repeat}"));
                }
            }
        }
        let mut reading = issue::read(self.source, self.repository, records);
        warnings.append(&mut reading.warnings);
        reading
    }
}

/// `path` relative to the checkout, however it was reached; in full if it is outside.
pub fn origin(checkout: &Path, path: &Path) -> String {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let root = real(checkout);
    let target = real(path);
    if target == real(&checkout.join(OWN_FOLDER)) {
        return OWN_FOLDER.into();
    }
    target.strip_prefix(root).unwrap_or(&target).to_string_lossy().into()
}

/// What `--from` takes to read the task's backlog again: the start of its origin from which its source was made.
/// The source of a Task Master tag is made from more than the origin, which is the backlog's one file.
pub fn backlog_of(task: &Task) -> &str {
    let ends = task.origin.char_indices().map(|(at, _)| at).chain([task.origin.len()]);
    ends.map(|end| &task.origin[..end]).find(|path| source(path) == task.source).unwrap_or(&task.origin)
}

/// One short word that is the same in every clone and differs between backlogs.
pub fn source(origin: &str) -> String {
    if origin == OWN_FOLDER {
        return OWN_SOURCE.into();
    }
    let name = format!("{}-{}", slug(tail(origin, 24)), &fingerprint(origin)[..6]);
    name.trim_start_matches('-').into()
}
