//! Reads files that the project's code may have written: no link is followed, and sizes are bounded.

use std::cell::OnceCell;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use crate::error::ReportError;

const MAX_FILE_MB: u64 = 256;
/// Large folders that hold no tests of the project's, and none of its reports.
const PASSED_OVER: &[&str] =
    &[".git", "node_modules", "site-packages", "__pycache__", ".fingerprint", "incremental", "CMakeFiles"];
const MAX_TICK_MS: usize = 2000;

/// When a file last changed, by the file system's clock. Unlike the time of modification, no program can set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    seconds: i64,
    nanoseconds: i64,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        Stamp { seconds: metadata.ctime(), nanoseconds: metadata.ctime_nsec() }
    }

    /// A stamp that is later than that of any file so far. The clock ticks every few milliseconds.
    pub fn next(folder: &Path) -> io::Result<Stamp> {
        let marker = File::create(folder.join("started"))?;
        let now = || (&marker).write_all(b"-").and_then(|()| marker.metadata()).map(|metadata| Stamp::of(&metadata));
        let first = now()?;
        for _ in 0..MAX_TICK_MS {
            if now()? > first {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        now()
    }
}

pub struct Tree<'a> {
    root: &'a Path,
    files: OnceCell<Vec<String>>,
}

impl Tree<'_> {
    /// No part of `root` is a link.
    pub fn new(root: &Path) -> Tree<'_> {
        Tree { root, files: OnceCell::new() }
    }

    /// The regular files, from the root.
    pub fn files(&self) -> &[String] {
        self.files.get_or_init(|| self.files_under(""))
    }

    pub fn files_under(&self, folder: &str) -> Vec<String> {
        let Some(start) = self.without_links(folder) else { return Vec::new() };
        let walk = WalkDir::new(start).sort_by_file_name().into_iter();
        let entries =
            walk.filter_entry(|entry| entry.depth() == 0 || !PASSED_OVER.iter().any(|name| entry.file_name() == *name));
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|file| Some(file.path().strip_prefix(self.root).ok()?.to_str()?.to_owned())).collect()
    }

    /// A path that a runner gave, from the root. `None` if it is outside the tree.
    pub fn relative(&self, path: impl AsRef<Path>) -> Option<String> {
        let path = normalized(&self.root.join(path));
        let path = if path.starts_with(self.root) { path } else { path.canonicalize().ok()? };
        Some(path.strip_prefix(self.root).ok()?.to_str()?.to_owned())
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.without_links(path).is_some_and(|path| path.is_file())
    }

    pub fn has_changed_since(&self, path: &str, stamp: Stamp) -> bool {
        self.root.join(path).symlink_metadata().is_ok_and(|metadata| Stamp::of(&metadata) >= stamp)
    }

    pub fn read(&self, path: &str) -> Result<String, ReportError> {
        let bytes = self.read_bytes(path).map_err(|why| ReportError::Unreadable { path: path.into(), why })?;
        Ok(shipwheel_core::text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        let path = self.without_links(path).filter(|path| path.is_file()).ok_or(io::ErrorKind::NotFound)?;
        let limit = MAX_FILE_MB << 20;
        if path.metadata()?.len() > limit {
            return Err(io::Error::other(format!("it is larger than {MAX_FILE_MB} MB")));
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn without_links(&self, path: &str) -> Option<PathBuf> {
        let path = self.root.join(path);
        path.canonicalize().ok().filter(|real| *real == path && real.starts_with(self.root))
    }
}

fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
