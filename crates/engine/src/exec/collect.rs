//! Collects an agent's edits into a tree: all that it left, but for ignored files and what the checks make.
//!
//! An edit to a tracked file is never undone. What is left out is named, unless it is a cache or build output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use shipwheel_agents::Redactor;
use shipwheel_core::events::{ArtifactKind, Head};
use shipwheel_core::ids::Oid;
use shipwheel_core::text::one_line;
use shipwheel_inspect::SECRET_MARK;

use crate::system::files;
use crate::workspace::caches::is_in_cache;
use crate::workspace::edits::{Change, Edit};
use crate::workspace::ignore::is_never_committed;
use crate::workspace::inventory::Inventory;
use crate::workspace::shape::shape;
use crate::workspace::worktree::Worktree;
use crate::{At, Result};

/// A larger file is not searched for secrets.
const SEARCHED_BYTES: u64 = 64 << 20;
/// A folder with more files than this that is left out is named as a whole.
const FILES_NAMED: usize = 20;
const MOST_NAMED: usize = 40;
/// A larger file that is left out is not kept for dev's next turn.
const KEPT_BYTES: u64 = 1 << 20;
const BUILD_OUTPUT: [&str; 7] = ["a", "class", "dylib", "o", "pyc", "so", "tsbuildinfo"];

/// What a turn has left in its worktree.
#[derive(Default)]
pub struct Sorted {
    pub work: Vec<Edit>,
    /// Left out because git ignores them.
    pub ignored: Vec<PathBuf>,
    /// Left out because the checks make them.
    pub generated: Vec<PathBuf>,
}

/// `is_artifact` says whether the checks make a path of this shape. What `asked` names is work all the same.
pub fn sort(
    worktree: &Worktree,
    caches: &[PathBuf],
    head: &Head,
    is_artifact: impl Fn(&str, ArtifactKind) -> bool,
    asked: &str,
) -> Result<Sorted> {
    let (mut status, inventory) = (worktree.status()?, Inventory::of(worktree)?);
    if status.has_warnings {
        let closed = files::make_readable(&worktree.path)?;
        status = worktree.status()?;
        status.ignored.extend(closed.iter().filter_map(|path| path.strip_prefix(&worktree.path).ok()).map(Into::into));
    }
    // Confined code may have left anything in place of the index, which then says nothing.
    let staged = worktree.staged_privately(&head.tree).unwrap_or_default();
    let mut added: BTreeSet<_> = staged.iter().filter(|it| it.change == Change::Added).map(|it| &it.path).collect();
    let (mut sorted, mut by_setup) = (Sorted::default(), Vec::new());
    for edit in status.edits {
        let made_by_setup = inventory.as_ref().and_then(|it| it.untracked.get(&*edit.path.to_string_lossy()));
        if added.remove(&edit.path) || edit.change != Change::Added || is_named_in(asked, &edit.path) {
            sorted.work.push(edit);
        } else if made_by_setup.is_some() && made_by_setup == Some(&worktree.fingerprint(&edit.path)?) {
            by_setup.push(edit.path);
        } else if is_artifact(&shape(&edit.path), ArtifactKind::Untracked) {
            sorted.generated.push(edit.path);
        } else {
            sorted.work.push(edit);
        }
    }
    // What is left of these is ignored, so it took `git add -f`.
    let is_forced = worktree.still_ignores_privately()?;
    added.retain(|path| is_forced && worktree.holds(path));
    for path in status.ignored {
        let is_prepared = inventory.as_ref().is_some_and(|it| it.holds(&path.to_string_lossy()));
        let is_output = is_artifact(&shape(&path), ArtifactKind::Ignored) || is_never_committed(&worktree.path, &path);
        if !is_prepared && !is_output && !is_in_cache(&worktree.path, &path, caches) {
            sorted.ignored.extend(files_in(worktree, path)?.into_iter().filter(|file| !added.contains(file)));
        }
    }
    sorted.work.extend(added.into_iter().map(|path| Edit { path: path.clone(), change: Change::Added }));
    sorted.work.extend(untracked_on_purpose(worktree, &staged)?);
    if sorted.work.is_empty() && head.measure.files.is_empty() {
        sorted.generated.extend(by_setup);
    }
    Ok(sorted)
}

/// The worktree's tree with these edits, and without the user's secrets.
pub fn stage(worktree: &Worktree, edits: &[Edit], redactor: &Redactor) -> Result<Oid> {
    let written = edits.iter().filter(|edit| edit.change != Change::Deleted);
    for file in written.filter_map(|edit| worktree.locate(&edit.path)) {
        files::make_readable(&file)?;
        if file.metadata().is_ok_and(|found| found.is_file() && found.len() <= SEARCHED_BYTES) {
            mark_secrets(worktree, &file, redactor)?;
        }
    }
    worktree.stage(edits)
}

/// The tree with the files that a formatter rewrote. That needs no review, so it may not add or delete any.
pub fn rewrites(worktree: &Worktree, redactor: &Redactor) -> Result<Oid> {
    let mut edits = worktree.status()?.edits;
    edits.retain(|edit| edit.change == Change::Modified);
    stage(worktree, &edits, redactor)
}

pub fn names_of(paths: &[PathBuf]) -> Vec<String> {
    let names = paths.iter().take(MOST_NAMED).map(|path| one_line(&path.to_string_lossy()));
    let more = (paths.len() > MOST_NAMED).then(|| format!("and {} more", paths.len() - MOST_NAMED));
    names.chain(more).collect()
}

/// Those of the files left out that are worth keeping for dev's next turn.
pub fn worth_keeping(worktree: &Worktree, paths: &[PathBuf]) -> Vec<Edit> {
    let is_small = |file: PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() <= KEPT_BYTES);
    let kept = paths.iter().take(MOST_NAMED).filter(|path| worktree.locate(path).is_some_and(is_small));
    kept.map(|path| Edit { path: path.clone(), change: Change::Added }).collect()
}

/// Files that are still there, but that dev took out of the index and had git ignore.
fn untracked_on_purpose(worktree: &Worktree, staged: &[Edit]) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for edit in staged.iter().filter(|edit| edit.change == Change::Deleted && worktree.holds(&edit.path)) {
        let path = Path::new(".").join(&edit.path);
        if worktree.git.call(["check-ignore", "--quiet", "--no-index", "--"]).arg(path).answer()?.is_some() {
            edits.push(edit.clone());
        }
    }
    Ok(edits)
}

/// The files at `path` that are not a compiler's, or the folder itself if they are many.
fn files_in(worktree: &Worktree, path: PathBuf) -> Result<Vec<PathBuf>> {
    let (mut files, mut left) = (Vec::new(), vec![path.components().collect::<PathBuf>()]);
    while let Some(next) = left.pop() {
        let is_output = next.extension().is_some_and(|kind| BUILD_OUTPUT.iter().any(|output| kind == *output));
        match worktree.locate(&next).filter(|found| found.is_dir()) {
            _ if is_never_committed(&worktree.path, &next) => {}
            Some(folder) => match files::entries(&folder) {
                Ok(entries) => left.extend(entries.iter().map(|entry| next.join(entry.file_name()))),
                // The agent may have left it unreadable.
                Err(_) => files.push(next),
            },
            None if is_output => {}
            None if files.len() == FILES_NAMED => return Ok(vec![path]),
            None => files.push(next),
        }
    }
    files.sort();
    Ok(files)
}

/// Whether `asked` names this file, as "commit Cargo.lock" and "commit the lockfile" do.
fn is_named_in(asked: &str, path: &Path) -> bool {
    let (whole, name) = (path.to_string_lossy(), path.file_name().unwrap_or_default().to_string_lossy());
    let is_lockfile = name.split(['.', '-']).skip(1).any(|part| matches!(part, "lock" | "lockb" | "lockfile" | "sum"));
    let lower = asked.to_lowercase();
    let mut words = asked.split(|c: char| !c.is_alphanumeric() && !"./_-+@".contains(c));
    words.any(|word| word.trim_start_matches("./").trim_end_matches('.') == whole)
        || is_lockfile && ["lockfile", "lock file", "lock-file"].iter().any(|words| lower.contains(words))
}

/// Replaces each known secret before any commit holds it. The gate then stops the change for the mark.
fn mark_secrets(worktree: &Worktree, file: &Path, redactor: &Redactor) -> Result<()> {
    let bytes = std::fs::read(file).at(file)?;
    let (mut text, mut leaks) = (String::from_utf8_lossy(&bytes).into_owned(), false);
    for secret in redactor.found_in(&text) {
        // A value that the project already has in its code, as development defaults are, is no secret.
        let search = worktree.git.call(["grep", "--quiet", "--fixed-strings", "-f", "-", "HEAD"]);
        if search.input(secret.as_bytes())?.answer()?.is_none() {
            text = text.replace(&secret, SECRET_MARK);
            leaks = true;
        }
    }
    // The gate reads no binary file.
    if leaks { std::fs::write(file, text.replace('\0', "")).at(file) } else { Ok(()) }
}
