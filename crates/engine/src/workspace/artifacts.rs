//! What running the checks does to a worktree. Agents run them too, and that is no part of their work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use shipwheel_core::events::{Artifact, ArtifactKind};

use crate::Result;
use crate::workspace::caches::is_in_cache;
use crate::workspace::edits::{Change, Edit};
use crate::workspace::ignore::is_never_committed;
use crate::workspace::inventory::Inventory;
use crate::workspace::shape::shape;
use crate::workspace::worktree::Worktree;

/// What a run of the checks has left. What a failing one writes, such as a missing snapshot, may be the very thing to
/// commit, so only its ignored files count.
pub fn find(worktree: &Worktree, caches: &[PathBuf], is_green: bool) -> Result<Vec<Artifact>> {
    let status = worktree.status()?;
    if status.edits.is_empty() && status.ignored.is_empty() {
        return Ok(Vec::new());
    }
    let inventory = Inventory::of(worktree)?;
    let kind = |edit: &Edit| if edit.change == Change::Added { ArtifactKind::Untracked } else { ArtifactKind::Tracked };
    let edits = status.edits.iter().filter(|_| is_green).map(|edit| (&edit.path, kind(edit)));
    let all = edits.chain(status.ignored.iter().map(|path| (path, ArtifactKind::Ignored)));
    let is_prepared = |path: &Path| inventory.as_ref().is_some_and(|it| it.holds(&path.to_string_lossy()));
    let made = all.filter(|(path, _)| {
        !is_prepared(path) && !is_never_committed(&worktree.path, path) && !is_in_cache(&worktree.path, path, caches)
    });
    let artifacts: BTreeSet<_> = made.map(|(path, kind)| Artifact { path: shape(path), kind }).collect();
    Ok(artifacts.into_iter().collect())
}
