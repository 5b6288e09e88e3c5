//! The home folder of one step. It is put back as it was, so no setting that a step writes there is read by another.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use shipwheel_core::text::short_fingerprint;

use super::places::{CACHE_LOCKS, CACHES, entries};
use crate::layout::{Entry, Layout};
use crate::scratch::create_private;

/// As many as the most steps that may run at once.
const MOST_HOMES: usize = 1000;

impl Layout {
    /// Links all of `folder` that has no entry yet, and that is not a cache, at `place`.
    pub(super) fn fill_from(&mut self, place: &Path, folder: &Path) {
        for entry in entries(folder) {
            let place = place.join(entry.file_name().unwrap_or_default());
            let mut taken =
                self.entries.keys().map(PathBuf::as_path).chain(CACHES.iter().chain(CACHE_LOCKS).map(Path::new));
            match taken.find(|other| other.starts_with(&place)) {
                Some(other) if other == place => {}
                Some(_) => self.fill_from(&place, &entry),
                None => self.link(&place, &entry),
            }
        }
    }

    /// Links each cache to its folder in `caches`, which steps can write and so is never entered once it is there.
    fn add_caches(&mut self, caches: &Path) -> io::Result<()> {
        create_private(caches)?;
        for place in CACHES.iter().chain(CACHE_LOCKS) {
            if self.covers(place.as_ref()) {
                continue;
            }
            let inside: BTreeMap<_, _> = self.entries.extract_if(.., |other, _| other.starts_with(place)).collect();
            // What the user has opened inside a cache is linked from it, so another choice needs another folder.
            let variant = if inside.is_empty() { String::new() } else { short_fingerprint(format!("{inside:?}")) };
            let folder = caches.join(place.replace('/', "-").replace('.', "") + &variant);
            if CACHES.contains(place) && folder.symlink_metadata().is_err() {
                let fresh = tempfile::tempdir_in(caches.parent().unwrap_or(caches))?;
                for (other, entry) in &inside {
                    self.create(&fresh.path().join(other.strip_prefix(place).unwrap_or(other)), entry)?;
                }
                // It fails when a step beside this one has just made the folder.
                let _ = fs::rename(fresh.path(), &folder);
            }
            self.entries.insert(place.into(), Entry::Link(folder));
        }
        Ok(())
    }
}

/// In use by one step, until this is dropped.
pub(super) struct Home {
    pub path: PathBuf,
    layout: Layout,
    lock: File,
}

impl Home {
    /// Each worktree's home has the same path every time, since build tools rebuild what has moved.
    pub fn create(
        homes: &Path,
        worktree: Option<&Path>,
        mut layout: Layout,
        caches: Option<&Path>,
    ) -> io::Result<Home> {
        create_private(homes)?;
        caches.map_or(Ok(()), |caches| layout.add_caches(caches))?;
        let name = worktree.map_or("own".into(), |path| short_fingerprint(path.as_os_str().as_encoded_bytes()));
        let mut failure = io::Error::other("too many steps run in one folder");
        for number in 1..MOST_HOMES {
            let path = homes.join(format!("{name}-{number}"));
            let lock = File::options().create(true).append(true).open(path.with_extension("lock"))?;
            if lock.try_lock().is_ok() {
                // A container may have left what only root can remove, and then the next home will do.
                match layout.restore(&path) {
                    Ok(()) => return Ok(Home { path, layout, lock }),
                    Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                    Err(error) => failure = error,
                }
            }
        }
        Err(failure)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // If this fails, the next step tries again.
        let _ = self.layout.restore(&self.path);
        // A child that another thread has forked, and that has yet to run its program, would keep the lock.
        let _ = self.lock.unlock();
    }
}
