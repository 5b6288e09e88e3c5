//! Backlogs that live in files, read as they are.

mod background;
mod beads;
mod checklist;
mod file;
mod folder;
mod json;
mod locate;
mod markdown;
mod new_issue;
mod order;
mod ralph;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

pub use background::attach_background;
pub use file::{FileError, markdown_stem};
pub use locate::{GOAL_WORKFLOW_FOLDER, OWN_FOLDER, OWN_SOURCE};
pub use new_issue::NewIssue;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};

use self::locate::Format;
use crate::dependencies::Repository;
use crate::issue::{self, Record};

/// The most issues that one backlog may hold.
const ISSUES: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// The file or folder that was read.
    pub location: PathBuf,
    pub tasks: Vec<Task>,
    /// What a person should know about the backlog as a whole.
    pub warnings: Vec<String>,
}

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
struct Place<'a> {
    checkout: &'a Path,
    path: &'a Path,
    /// `path`, relative to the checkout if it is inside it.
    origin: &'a str,
    source: &'a str,
    repository: Option<&'a Repository>,
}

impl Place<'_> {
    fn malformed(&self, cause: impl ToString) -> BacklogError {
        BacklogError::Malformed { path: self.path.into(), cause: cause.to_string() }
    }

    fn text(&self) -> Result<String, BacklogError> {
        file::read(self.path, file::BACKLOG_BYTES)
            .map_err(|cause| BacklogError::Unreadable { path: self.path.into(), cause })
    }

    fn within_limit(&self, issues: usize) -> Result<(), BacklogError> {
        if issues > ISSUES { Err(BacklogError::TooMany { path: self.path.into() }) } else { Ok(()) }
    }

    /// The tasks of a backlog in one file. Issues that share an id are blocked, and told apart by a suffix.
    fn tasks(&self, mut records: Vec<Record>) -> Vec<Task> {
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
        issue::tasks(self.source, self.repository, records)
    }
}

/// Reads the backlog at `from`, a file or a folder in any supported format, or else the checkout's own.
pub fn load(checkout: &Path, from: Option<&Path>) -> Result<Backlog, BacklogError> {
    load_of(checkout, from, None)
}

/// The same, where the issues of `repository` on its forge are these issues.
pub fn load_of(checkout: &Path, from: Option<&Path>, repository: Option<&Repository>) -> Result<Backlog, BacklogError> {
    let mut warnings = Vec::new();
    let (location, format) = match from {
        Some(from) => locate::backlog(from)?,
        None => match locate::default_folder(checkout, &mut warnings) {
            Some(folder) => (folder, Format::Folder),
            None => return Ok(Backlog { location: checkout.join(OWN_FOLDER), ..Backlog::default() }),
        },
    };
    let path = if format == Format::Issue { location.parent().unwrap_or(&location) } else { &location };
    let origin = locate::origin(checkout, path);
    let place = Place { checkout, path, origin: &origin, source: &locate::source(&origin), repository };
    let mut tasks = match format {
        Format::Folder => folder::read(&place, &mut warnings)?,
        Format::Issue => folder::read_one(&place, &location)?,
        Format::Checklist => checklist::read(&place, &mut warnings)?,
        Format::Ralph => ralph::read(&place)?,
        Format::Beads => beads::read(&place)?,
    };
    warnings.extend(attach_background(checkout, &mut tasks));
    Ok(Backlog { location, tasks, warnings })
}
