//! The home folder of one step. It is made anew each time, so no setting that a step writes there is read by another.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use shipwheel_core::text::short_fingerprint;

use super::places::{CACHE_LOCKS, CACHES, entries};
use crate::scratch::{create_private, discard};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Entry {
    Text(String),
    Link(PathBuf),
}

/// What a home holds, by its place there. No entry lies below another.
#[derive(Clone, Default)]
pub(super) struct Layout(BTreeMap<PathBuf, Entry>);

impl Layout {
    pub fn write(&mut self, place: &Path, text: &str) {
        if !self.covers(place) {
            self.0.insert(place.to_owned(), Entry::Text(text.to_owned()));
        }
    }

    /// Takes the place of whatever lies at or below `place`.
    pub fn link(&mut self, place: &Path, target: &Path) {
        if place.parent().is_some_and(|parent| !self.covers(parent)) {
            self.0.retain(|other, _| !other.starts_with(place));
            self.0.insert(place.to_owned(), Entry::Link(target.to_owned()));
        }
    }

    /// Links all of `folder` that has no entry yet, and that is not a cache, at `place`.
    pub fn fill_from(&mut self, place: &Path, folder: &Path) {
        for entry in entries(folder) {
            let place = place.join(entry.file_name().unwrap_or_default());
            let mut taken = self.0.keys().map(PathBuf::as_path).chain(CACHES.iter().chain(CACHE_LOCKS).map(Path::new));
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
            let inside: BTreeMap<_, _> = self.0.extract_if(.., |other, _| other.starts_with(place)).collect();
            // What the user has opened inside a cache is linked from it, so another choice needs another folder.
            let variant = if inside.is_empty() { String::new() } else { short_fingerprint(format!("{inside:?}")) };
            let folder = caches.join(place.replace('/', "-").replace('.', "") + &variant);
            if CACHES.contains(place) && folder.symlink_metadata().is_err() {
                let fresh = tempfile::tempdir_in(caches.parent().unwrap_or(caches))?;
                for (other, entry) in &inside {
                    entry.create(&fresh.path().join(other.strip_prefix(place).unwrap_or(other)))?;
                }
                // It fails when a step beside this one has just made the folder.
                let _ = fs::rename(fresh.path(), &folder);
            }
            self.0.insert(place.into(), Entry::Link(folder));
        }
        Ok(())
    }

    fn covers(&self, place: &Path) -> bool {
        place.ancestors().any(|ancestor| self.0.contains_key(ancestor))
    }
}

impl Entry {
    fn create(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self {
            Entry::Text(text) => fs::write(path, text),
            Entry::Link(target) => symlink(target, path),
        }
    }
}

/// Removed when it is dropped.
pub(super) struct Home {
    pub path: PathBuf,
    lock: File,
}

impl Home {
    /// Each worktree's home has the same path every time, since build tools rebuild what has moved.
    pub fn create(homes: &Path, worktree: &Path, mut layout: Layout, caches: Option<&Path>) -> io::Result<Home> {
        create_private(homes)?;
        let home = Home::claim(homes, &short_fingerprint(worktree.as_os_str().as_encoded_bytes()))?;
        // A step that was killed has left its own.
        discard(&home.path);
        fs::create_dir(&home.path)?;
        caches.map_or(Ok(()), |caches| layout.add_caches(caches))?;
        layout.0.iter().try_for_each(|(place, entry)| entry.create(&home.path.join(place)))?;
        Ok(home)
    }

    fn claim(homes: &Path, name: &str) -> io::Result<Home> {
        let mut number = 1;
        loop {
            let path = homes.join(format!("{name}-{number}"));
            let lock = File::options().create(true).append(true).open(path.with_extension("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Ok(Home { path, lock }),
                Err(fs::TryLockError::WouldBlock) => number += 1,
                Err(fs::TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        discard(&self.path);
        // A child that another thread has forked, and that has yet to run its program, would keep the lock.
        let _ = self.lock.unlock();
    }
}
