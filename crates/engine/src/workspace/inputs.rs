//! What `setup` read of a tree, and so which other trees it would make the same of.
//!
//! The file system tells: a file or a folder whose time of last access is long past gets a new one when it is read.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};
use serde::{Deserialize, Serialize};
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::Repo;
use crate::workspace::sweep::Tracked;

/// Whatever reads one of these asks git about the whole tree.
const GITS_FILES: [&str; 2] = [".git/index", ".git/objects/info/alternates"];
/// Read by us, to learn whether the file system notes reads at all.
const PROBE: &str = ".git/config";
/// With more inputs than this, searching them all would take longer than it is likely to save.
const MOST_SEARCHED: usize = 200;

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
        if !repo.has(from)? {
            return Ok(false);
        }
        let changes = repo.git.call(["diff-tree", "-r", "-t", "-z", "--raw", from.as_str(), to.as_str()]).fields()?;
        let mut names = Vec::new();
        for [raw, path] in changes.as_chunks().0 {
            let is_plain = raw[1..].split(' ').take(2).all(|mode| !matches!(mode, "120000" | "160000"));
            if !is_plain || files.contains(path) {
                return Ok(false);
            }
            if !raw.ends_with('M') {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                // Tools look for their settings beside the manifests that they read.
                let holds_an_input = |file: &String| file.rsplit_once('/').map_or("", |(folder, _)| folder) == folder;
                if listed_folders.contains(folder) || files.iter().any(holds_an_input) {
                    return Ok(false);
                }
                names.push(name);
            }
        }
        // Asking whether a file exists leaves no trace, but its name has to come from somewhere.
        let mentions = |text: &str| names.iter().any(|name| text.contains(name));
        if mentions(setup) || !names.is_empty() && files.len() > MOST_SEARCHED {
            return Ok(false);
        }
        for file in files.iter().filter(|_| !names.is_empty()) {
            if repo.file(from, file)?.is_none_or(|text| mentions(&text)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
