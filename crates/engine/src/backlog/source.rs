//! Where `loop` gets its tasks: files, or the forge that is the project's tracker.

use std::path::PathBuf;

use shipwheel_core::ids::ItemId;
use shipwheel_trackers::local;

use crate::backlog::{Backlog, read_files};
use crate::error::Result;
use crate::forge::{self, Forge, Waiter};
use crate::journal::Journal;
use crate::project::Project;

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// A file or folder to read, whatever the tracker is.
    pub from: Option<PathBuf>,
    pub ids: Vec<ItemId>,
    pub labels: Vec<String>,
    /// See [`Backlog::takes_unfinished`].
    pub takes_unfinished: bool,
}

pub struct Reading {
    pub backlog: Backlog,
    pub warnings: Vec<String>,
    /// What to tell someone who finds it empty.
    pub if_empty: String,
}

impl Source {
    /// Connects to the project's forge, if it has one, and reads the tasks.
    pub fn read_first(&self, project: &Project, waiter: Waiter) -> Result<Reading> {
        project.connect(waiter)?;
        project.patiently(waiter, || self.read(project, &mut None))
    }

    /// `journal` is opened only if it is needed, and kept for the next reading.
    pub(crate) fn read(&self, project: &Project, journal: &mut Option<Journal>) -> Result<Reading> {
        if let Some(forge) = self.forge(project) {
            let journal = match journal {
                Some(journal) => journal,
                None => journal.insert(project.journal_to_read()?),
            };
            let labelled =
                if self.labels.is_empty() { String::new() } else { format!(" labelled {}", self.labels.join(" and ")) };
            let name = forge.client.remote().full_name();
            let (mut backlog, warnings) = forge::read_backlog(project, forge, journal, &self.ids, &self.labels)?;
            backlog.takes_unfinished = self.takes_unfinished;
            return Ok(Reading {
                backlog,
                warnings,
                if_empty: format!(
                    "{name} has no open issues{labelled} by people with write access. Anyone else's is taken by its id."
                ),
            });
        }
        let local::Backlog { location, tasks, warnings } = read_files(project, self.from.as_deref())?;
        let mut backlog = Backlog::new(tasks);
        (backlog.ids, backlog.labels) = (self.ids.clone(), self.labels.clone());
        backlog.takes_unfinished = self.takes_unfinished;
        let if_empty = format!("There are no issues in {}. Each Markdown file there is one issue.", location.display());
        Ok(Reading { backlog, warnings, if_empty })
    }

    pub(crate) fn forge<'a>(&self, project: &'a Project) -> Option<&'a Forge> {
        project.forge().filter(|_| self.from.is_none())
    }
}
