//! Adds issues to the project's backlog.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use shipwheel_core::state::State;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_trackers::local::{self, NewIssue};

use crate::project::Project;
use crate::project::forge::Forge;
use crate::system::{files, lock};
use crate::{Error, Result};

const FOLDERS: [&str; 2] = [local::OWN_FOLDER, local::GOAL_WORKFLOW_FOLDER];
const LOCK_WAIT: Duration = Duration::from_secs(60);

/// The backlog as it is now. No other Shipwheel adds to it until this is dropped.
pub struct Filing<'a> {
    project: &'a Project,
    /// Where issues go, if not into the folder.
    forge: Option<&'a Forge>,
    folder: PathBuf,
    pub issues: Vec<Task>,
    /// Issues that the journal knows, and that are no longer in the backlog.
    pub gone: Vec<Task>,
    /// Past every number that an issue has had here.
    pub next_id: u64,
    _lock: File,
}

impl<'a> Filing<'a> {
    /// The backlog of a forge. It numbers issues itself, so `next_id` only tells new ones from those that exist.
    pub fn on_forge(project: &'a Project, forge: &'a Forge) -> Result<Self> {
        let lock = take_lock(project)?;
        let filed = forge.client.filed_issues()?;
        let next_id = filed.iter().filter_map(|task| forge.issue_of(task)).max().unwrap_or(0).saturating_add(1);
        let (issues, gone) = filed.into_iter().partition(|task| task.standing.is_unfinished());
        Ok(Self { project, forge: Some(forge), folder: PathBuf::new(), issues, gone, next_id, _lock: lock })
    }

    pub fn open(project: &'a Project, state: &State) -> Result<Self> {
        let lock = take_lock(project)?;
        let checkout = &project.repo.checkout;
        let backlog = local::load(checkout, None)?;
        let journaled = || state.items().filter(|item| item.task.kind == TaskKind::Issue);
        let mut ids: Vec<_> = journaled().map(|item| item.task.id.to_string()).collect();
        ids.extend(backlog.tasks.iter().map(|task| task.id.to_string()));
        let folders = FOLDERS.map(|folder| checkout.join(folder));
        for folder in folders.iter().filter(|folder| **folder != backlog.location && folder.is_dir()) {
            ids.extend(local::load(checkout, Some(folder))?.tasks.iter().map(|task| task.id.to_string()));
        }
        // A fresh clone has no journal, and shipped issues are often deleted, so the trailers count too.
        if let Some(head) = project.repo.resolve("HEAD")? {
            let shipped = project.repo.history(&head)?.traces;
            ids.extend(shipped.keys().filter_map(|key| key.parts()).map(|(_, id, _)| id.to_owned()));
        }
        let last = ids.iter().filter_map(|id| id.parse::<u64>().ok()).filter(|id| *id < u64::MAX / 2).max();
        let present: HashSet<_> = backlog.tasks.iter().map(|task| &task.id).collect();
        let gone = journaled().filter(|item| item.outcome.is_some() && !present.contains(&item.task.id));
        let gone = gone.map(|item| Task::clone(&item.task)).collect();
        Ok(Self {
            project,
            forge: None,
            folder: backlog.location,
            issues: backlog.tasks,
            gone,
            next_id: last.unwrap_or(0) + 1,
            _lock: lock,
        })
    }

    /// Writes issues that are numbered from `next_id`, prerequisites first. Says where each one is. On a forge they
    /// take the numbers that it gives them.
    pub fn write(&self, issues: &mut [NewIssue]) -> Result<Vec<String>> {
        if let Some(forge) = self.forge {
            return forge.file(issues);
        }
        let write = |issue: &NewIssue| {
            let path = self.folder.join(issue.file_name());
            if path.symlink_metadata().is_ok() {
                return Err(Error::refused(format!("{} is in the way of a new issue", path.display()), "rename it"));
            }
            files::replace(&path, issue.file_text())?;
            Ok(path.strip_prefix(&self.project.repo.checkout).unwrap_or(&path).display().to_string())
        };
        issues.iter().map(write).collect()
    }
}

fn take_lock(project: &Project) -> Result<File> {
    let busy = || Error::refused("another Shipwheel is writing issues", "run this again when it has finished");
    lock::wait_for_named(&project.journal_dir(), "filing", LOCK_WAIT)?.ok_or_else(busy)
}
