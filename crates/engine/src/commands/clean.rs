//! Removes what runs leave on disk. The journal stays, and so does all work that has not landed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_core::job::ItemRef;
use shipwheel_core::state::State;

use crate::Result;
use crate::backlog::Backlog;
use crate::commands::own::keep;
use crate::project::Project;
use crate::system::files;
use crate::system::lock::{self, EngineLock};
use crate::workspace::pool;
use crate::workspace::worktree::{self, SET_ASIDE};

#[derive(Default, Serialize)]
pub struct Cleaned {
    pub worktrees: Vec<PathBuf>,
    pub branches: Vec<String>,
    /// The items whose transcripts went.
    pub transcripts: Vec<ItemId>,
    /// Worktrees that hold an interrupted turn's edits, or that another command is using.
    pub kept_worktrees: Vec<PathBuf>,
    /// Worktrees with files that this user may not remove.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stuck: Vec<PathBuf>,
}

/// With `dry_run`, it only says what it would remove.
pub fn clean(project: &Project, dry_run: bool) -> Result<Cleaned> {
    let (mut cleaned, journal_dir) = (Cleaned::default(), project.journal_dir());
    if !journal_dir.exists() && pool::existing(&project.repo.common_dir)?.is_empty() {
        return Ok(cleaned);
    }
    let _locks = (EngineLock::take(&journal_dir)?, keep::lock(project)?);
    let remove = |path: &Path| if dry_run { Ok(()) } else { files::remove(path) };
    let state = Backlog::default().survey(project, project.journal_to_read()?.into_state())?.state;

    let is_unfinished = pool::unfinished_in(&state);
    let mut unused_worktrees = Vec::new();
    for found in pool::existing(&project.repo.common_dir)? {
        let path = project.state_dir().join(found.name());
        // A role that is asked outside a run holds the lock of its pool's name.
        let unused = lock::try_named(&journal_dir, &found.pool)?;
        if unused.is_none() || found.turn()?.is_some_and(|turn| is_unfinished(&turn)) {
            cleaned.kept_worktrees.push(path);
        } else {
            remove(&found.admin)?;
            unused_worktrees.push(path);
        }
    }
    let is_set_aside =
        |path: &PathBuf| path.extension().is_some_and(|end| end.to_string_lossy().starts_with(SET_ASIDE));
    unused_worktrees
        .extend(files::entries(&project.state_dir())?.iter().map(|entry| entry.path()).filter(is_set_aside));
    for path in unused_worktrees {
        match remove(&path) {
            Ok(()) => cleaned.worktrees.push(path),
            Err(_) if is_set_aside(&path) => cleaned.stuck.push(path),
            Err(_) => cleaned.stuck.push(worktree::set_aside(&path)?),
        }
    }
    remove(&project.handouts_dir())?;
    // What `setup` made in a worktree that is kept may lead into the caches.
    if !dry_run && cleaned.kept_worktrees.is_empty() {
        shipwheel_agents::remove_caches(&project.state_dir());
        shipwheel_agents::remove_conversations(&project.state_dir().join(crate::project::confinement::SCRATCH));
    }

    let (shipped, unlanded) = part_by_fate(&state);
    for item in shipped {
        let transcripts = project.transcripts_dir(&item.key);
        if transcripts.exists() {
            remove(&transcripts)?;
            cleaned.transcripts.push(item.task.id.clone());
        }
        let Some(branch) = item.patch.branch.as_ref().filter(|branch| !unlanded.contains(branch)) else { continue };
        if project.repo.tip(branch)?.is_some() && project.repo.may_move_branch(&ItemRef::of(item))? {
            if !dry_run {
                project.repo.retire_branches(&[ItemRef::of(item)])?;
            }
            cleaned.branches.push(branch.clone());
        }
    }
    Ok(cleaned)
}

/// The items that have shipped, and the branches of the others. A later item may have taken an earlier one's name.
fn part_by_fate(state: &State) -> (Vec<&Item>, HashSet<&String>) {
    let (shipped, others): (Vec<_>, Vec<_>) =
        state.items().map(AsRef::as_ref).partition(|item: &&Item| item.has_shipped());
    (shipped, others.into_iter().filter_map(|item| item.patch.branch.as_ref()).collect())
}
