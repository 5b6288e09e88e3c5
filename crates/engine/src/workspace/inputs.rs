//! What `setup` read of a tree, and so which other trees it would make the same of.
//!
//! The file system tells: a file or a folder whose time of last access is long past gets a new one when it is read.
//! Asking whether a file exists leaves no trace, and tools have names of their own to ask for, so every path that comes
//! or goes counts. Neither does asking for its size, but that takes a folder that was listed or a text that names it.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::{Repo, lockfiles};
use crate::workspace::sweep::Tracked;

/// Whatever reads one of these asks git about the whole tree.
const GITS_FILES: [&str; 2] = [".git/index", ".git/objects/info/alternates"];
/// Read by us, to learn whether the file system notes reads at all.
const PROBE: &str = ".git/config";
/// With more inputs than this, searching them all would take longer than it is likely to save.
const MOST_SEARCHED: usize = 200;

/// The scripts of a `package.json` that an install runs, as it does those with `pre` or `post` before their names.
const INSTALL_SCRIPTS: &str = "install prepare prepublish";

#[derive(Serialize, Deserialize)]
pub enum Inputs {
    WholeTree,
    Only { files: BTreeSet<String>, listed_folders: BTreeSet<String> },
}

/// To be called just before `setup` runs.
pub fn watch(root: &Path, tracked: &Tracked) {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    let ours = GITS_FILES.into_iter().chain([PROBE, ""]).map(Path::new);
    for path in tracked.files.iter().chain(&tracked.folders).map(PathBuf::as_path).chain(ours) {
        // One whose time cannot be set counts as read.
        let _ = utimensat(CWD, root.join(path), &times, AtFlags::SYMLINK_NOFOLLOW);
    }
}

impl Inputs {
    /// To be called as soon as `setup` has ended.
    pub fn find(root: &Path, tracked: &Tracked) -> Self {
        let was_read = |path: &Path| {
            let found = root.join(path).symlink_metadata();
            found.map_or(true, |found| found.atime() != 0 || found.is_file() && found.nlink() > 1)
        };
        let notes_reads = std::fs::read(root.join(PROBE)).is_ok() && was_read(PROBE.as_ref());
        if !notes_reads || GITS_FILES.iter().any(|path| was_read(path.as_ref())) {
            return Self::WholeTree;
        }
        let read = |paths: &mut dyn Iterator<Item = &PathBuf>| {
            paths.filter(|path| was_read(path)).map(|path| path.to_string_lossy().into_owned()).collect()
        };
        let top = PathBuf::new();
        Self::Only {
            files: read(&mut tracked.files.iter()),
            listed_folders: read(&mut tracked.folders.iter().chain([&top])),
        }
    }

    /// Whether `setup`, which read this much of the tree `from`, would read the very same of the tree `to`.
    pub fn are_same(&self, setup: &str, from: &Oid, to: &Oid, repo: &Repo) -> Result<bool> {
        if from == to {
            return Ok(true);
        }
        let Self::Only { files, listed_folders } = self else { return Ok(false) };
        if files.len() > MOST_SEARCHED || !repo.has(from)? {
            return Ok(false);
        }
        let mut instructions = setup.to_owned();
        for file in files {
            let Some(text) = repo.file(from, file)? else { return Ok(false) };
            instructions += &format!("\n{}", instructions_in(file, &text, setup));
        }
        let named: HashSet<_> = pieces(&instructions).collect();
        let changes = repo.git.call(["diff-tree", "-r", "-z", "--raw", from.as_str(), to.as_str()]).fields()?;
        let may_matter = |[raw, path]: &[String; 2]| {
            let is_edit = raw.starts_with(":100644 100644 ") || raw.starts_with(":100755 100755 ");
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            // Any word of a path may be what it is computed from.
            let is_named = pieces(&Path::new(path).with_extension("").to_string_lossy()).any(|it| named.contains(it));
            // A Python build lists its packages too, but asks for no sizes.
            let shows_its_size = listed_folders.contains(folder) && !setup.is_empty();
            !is_edit || files.contains(path) || is_named || shows_its_size
        };
        Ok(!changes.as_chunks().0.iter().any(may_matter))
    }
}

/// The part of a file that may tell `setup` which paths to look at. A package manager looks only at paths that its
/// manifest names in full, unless that has it run a script.
fn instructions_in(path: &str, text: &str, setup: &str) -> String {
    if !path.ends_with("package.json") {
        let is_data = lockfiles::is_lockfile_or_manifest(path) || path.ends_with(".md") || path.ends_with(".rst");
        return if is_data { String::new() } else { text.into() };
    }
    let Ok(manifest) = serde_json::from_str::<Value>(text) else { return text.into() };
    let mut left: Vec<_> = manifest["scripts"].as_object().into_iter().flatten().collect();
    let mut run = format!("{setup} {INSTALL_SCRIPTS}");
    while let Some(called) =
        left.iter().position(|(name, _)| run.contains(name.trim_start_matches("pre").trim_start_matches("post")))
    {
        run += &format!("\n{}", left.swap_remove(called).1);
    }
    run
}

/// The runs of letters in a text.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|piece| !piece.is_empty())
}
