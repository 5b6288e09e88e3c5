//! Removes from a worktree whatever a fresh clone would not have, but for what is known to be safe to keep.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shipwheel_core::ids::Oid;

use crate::git::{Kind, Repo};
use crate::system::files;
use crate::workspace::caches::is_cache;
use crate::{At, Result};

/// The paths of a commit.
#[derive(Default)]
pub struct Tracked {
    pub files: HashSet<PathBuf>,
    pub folders: HashSet<PathBuf>,
    pub submodules: HashSet<PathBuf>,
}

/// A file's mode, length and the time of its last change of status, which no program can set.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark(u32, u64, i64, i64);

/// What a sweep leaves of the untracked paths.
#[derive(Clone, Copy, Default)]
pub struct Keep<'a> {
    /// Each stays if it has not changed.
    pub marks: Option<&'a Marks>,
    /// The caches of tools that track their own inputs stay, and so do these paths.
    pub caches: Option<&'a [PathBuf]>,
}

/// By path, as far as that is text.
pub type Marks = HashMap<String, Mark>;

pub struct Swept {
    /// Everything in [`Keep::marks`] was there, unchanged.
    pub is_intact: bool,
    pub caches: Vec<PathBuf>,
    pub removed_any: bool,
}

impl Tracked {
    pub fn of(repo: &Repo, commit: &Oid) -> Result<Self> {
        let mut tracked = Self::default();
        for (path, kind) in repo.entries(commit)? {
            match kind {
                Kind::File | Kind::Link => tracked.files.insert(path),
                Kind::Submodule if repo.checkout.join(&path).join(".git").exists() => tracked.submodules.insert(path),
                // A submodule that the user has not cloned is an empty folder.
                Kind::Folder | Kind::Submodule => tracked.folders.insert(path),
            };
        }
        Ok(tracked)
    }
}

impl Mark {
    fn of(file: &Metadata) -> Self {
        match file.is_dir() {
            true => Self(file.mode(), 0, 0, 0),
            // Package managers link from a store, and every new link is a change of status.
            false if file.nlink() > 1 => Self(file.mode(), file.len(), file.mtime(), file.mtime_nsec()),
            false => Self(file.mode(), file.len(), file.ctime(), file.ctime_nsec()),
        }
    }
}

pub fn sweep(root: &Path, tracked: &Tracked, keep: Keep) -> Result<Swept> {
    let (mut unchanged, mut caches_found, mut removed_any) = (0, Vec::new(), false);
    walk(root, Path::new(""), tracked, &mut |path, found| {
        let file = root.join(path);
        let mark = keep.marks.and_then(|marks| marks.get(&*path.to_string_lossy()));
        if let Some(caches) = keep.caches {
            if is_cache(root, path, caches) {
                caches_found.push(file);
                return Ok(false);
            }
            if found.is_dir() && caches.iter().any(|cache| cache.starts_with(path) && root.join(cache).exists()) {
                if mark.is_some() {
                    unchanged += 1;
                }
                return Ok(true);
            }
        }
        if mark == Some(&Mark::of(found)) && (!found.is_dir() || files::is_readable(&file)) {
            unchanged += 1;
            return Ok(true);
        }
        removed_any = true;
        files::remove(&file).map(|()| false)
    })?;
    Ok(Swept { is_intact: unchanged == keep.marks.map_or(0, Marks::len), caches: caches_found, removed_any })
}

/// Of every untracked path but the caches. A folder that cannot be read has a mark, yet never counts as unchanged.
pub fn marks(root: &Path, tracked: &Tracked, caches: &[PathBuf]) -> Result<Marks> {
    let mut marks = Marks::new();
    walk(root, Path::new(""), tracked, &mut |path, found| {
        let is_kept = !is_cache(root, path, caches);
        marks.extend(is_kept.then(|| (path.to_string_lossy().into(), Mark::of(found))));
        Ok(is_kept && found.is_dir() && files::is_readable(&root.join(path)))
    })?;
    Ok(marks)
}

/// Shows `visit` each untracked path below `folder`. It says whether to go into one that is a folder.
fn walk(
    root: &Path,
    folder: &Path,
    tracked: &Tracked,
    visit: &mut impl FnMut(&Path, &Metadata) -> Result<bool>,
) -> Result<()> {
    let place = root.join(folder);
    for entry in fs::read_dir(&place).at(&place)? {
        let entry = entry.at(&place)?;
        let path = folder.join(entry.file_name());
        let is_folder = entry.file_type().at(&place)?.is_dir();
        let is_gits = if is_folder { tracked.submodules.contains(&path) } else { tracked.files.contains(&path) };
        if is_gits || path == Path::new(".git") {
            continue;
        }
        let found = entry.metadata().at(&entry.path())?;
        let goes_in = if is_folder && tracked.folders.contains(&path) {
            files::make_writable(&entry.path(), &found)?;
            true
        } else {
            visit(&path, &found)?
        };
        if goes_in && is_folder {
            walk(root, &path, tracked, visit)?;
        }
    }
    Ok(())
}
