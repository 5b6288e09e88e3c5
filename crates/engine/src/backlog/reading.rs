//! Reads a source's tasks.

use shipwheel_trackers::local;

use crate::Result;
use crate::backlog::Backlog;
use crate::backlog::forge;
use crate::backlog::source::{Source, read_files};
use crate::journal::Journal;
use crate::project::Project;
use crate::project::forge::Waiter;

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
        let source = Some(self.clone());
        if let Some(forge) = self.forge(project) {
            let journal = match journal {
                Some(journal) => journal,
                None => journal.insert(project.journal_to_read()?),
            };
            let labelled =
                if self.labels.is_empty() { String::new() } else { format!(" labelled {}", self.labels.join(" and ")) };
            let name = forge.client.remote().full_name();
            let (tasks, warnings) = forge::read_backlog(project, forge, journal, &self.ids, &self.labels)?;
            let if_empty = format!(
                "{name} has no open issues{labelled} by people with write access. Anyone else's is taken by its id."
            );
            return Ok(Reading { backlog: Backlog { source, ..Backlog::new(tasks) }, warnings, if_empty });
        }
        self.read_local(project)
    }

    /// The tasks in files, without asking a forge.
    pub fn read_local(&self, project: &Project) -> Result<Reading> {
        let source = Some(self.clone());
        let local::Backlog { location, tasks, held, warnings } = read_files(project, self.from.as_deref())?;
        let if_empty = format!("There are no issues in {}. Each Markdown file there is one issue.", location.display());
        Ok(Reading { backlog: Backlog { source, held, ..Backlog::new(tasks) }, warnings, if_empty })
    }
}
