//! Where `loop` gets its tasks: files, or the forge that is the project's tracker.

use std::path::{Path, PathBuf};

use shipwheel_core::ids::ItemId;
use shipwheel_trackers::dependencies::Repository;
use shipwheel_trackers::local;

use crate::Result;
use crate::project::Project;
use crate::project::forge::Forge;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// A file or folder to read, whatever the tracker is.
    pub from: Option<PathBuf>,
    /// Empty for all.
    pub ids: Vec<ItemId>,
    /// A task needs every one of these.
    pub labels: Vec<String>,
    /// Goals and features that were left under way are asked for too.
    pub takes_unfinished: bool,
}

impl Source {
    pub(crate) fn forge<'a>(&self, project: &'a Project) -> Option<&'a Forge> {
        project.forge().filter(|_| self.from.is_none())
    }
}

/// The backlog at `from`, or else the project's own. An issue that is cited by its URL at origin is the local one.
pub(super) fn read_files(project: &Project, from: Option<&Path>) -> Result<local::Backlog> {
    let repository = project.repo.origin()?.and_then(Repository::at);
    Ok(local::load_of(&project.repo.checkout, from, repository.as_ref())?)
}
