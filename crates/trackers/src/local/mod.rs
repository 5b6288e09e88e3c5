//! Backlogs that live in files, read as they are.

mod file;
mod folder;
mod markdown;
mod new_issue;

use std::io;
use std::path::{Path, PathBuf};

pub use new_issue::NewIssue;
use shipwheel_core::task::Task;

use crate::issue;

/// Where issues are looked for when no path is given, in order of preference.
const DEFAULT_FOLDERS: [&str; 2] = [".shipwheel/issues", ".autoresearch/issues"];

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
    Unreadable { path: PathBuf, cause: io::Error },
}

/// Reads the backlog at `from`, or the checkout's own.
pub fn load(checkout: &Path, from: Option<&Path>) -> Result<Backlog, BacklogError> {
    let default = || DEFAULT_FOLDERS.iter().map(|folder| checkout.join(folder)).find(|folder| folder.exists());
    let Some(location) = from.map(Path::to_path_buf).or_else(default) else {
        return Ok(Backlog { location: checkout.join(DEFAULT_FOLDERS[0]), ..Backlog::default() });
    };
    let records = folder::read(checkout, &location)?;
    Ok(Backlog { tasks: issue::tasks("local", None, records), location, warnings: Vec::new() })
}
