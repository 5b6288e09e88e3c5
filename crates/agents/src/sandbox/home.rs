//! The home folder of one step. It is put back as it was, so no setting that a step writes there is read by another.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use shipwheel_core::text::short_fingerprint;

use super::places::{CACHE_LOCKS, CACHES, entries};
use crate::scratch::{create_private, discard};

/// As many as the most steps that may run at once.
const MOST_HOMES: usize = 1000;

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

    /// Makes `home` hold this and nothing else. Making every entry anew would take most of a step's overhead.
    fn restore(&self, home: &Path) -> io::Result<()> {
        let mut missing: HashMap<_, _> = self.0.iter().map(|(place, entry)| (home.join(place), entry)).collect();
        let folders: HashSet<_> =
            missing.keys().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        let mut unseen = if home.symlink_metadata().is_ok() { vec![home.to_owned()] } else { Vec::new() };
        while let Some(path) = unseen.pop() {
            let found = path.symlink_metadata()?;
            if found.is_dir() && folders.contains(&path) && found.mode() & 0o7777 == 0o700 {
                unseen.extend(entries(&path));
            } else if missing.get(&path).is_some_and(|entry| entry.is_at(&path, &found)) {
                missing.remove(&path);
            } else if found.is_dir() {
                discard(&path);
                if path.exists() {
                    return Err(io::Error::other(format!("cannot remove {}", path.display())));
                }
            } else {
                fs::remove_file(&path)?;
            }
        }
        create_private(home)?;
        missing.iter().try_for_each(|(path, entry)| entry.create(path))
    }

    fn covers(&self, place: &Path) -> bool {
        place.ancestors().any(|ancestor| self.0.contains_key(ancestor))
    }
}

impl Entry {
    fn is_at(&self, path: &Path, found: &Metadata) -> bool {
        match self {
            Entry::Text(text) => {
                let is_plain = found.is_file() && found.nlink() == 1 && !found.permissions().readonly();
                is_plain && found.len() == text.len() as u64 && fs::read(path).is_ok_and(|it| it == text.as_bytes())
            }
            Entry::Link(target) => path.read_link().is_ok_and(|text| text == *target),
        }
    }

    fn create(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), create_private)?;
        match self {
            Entry::Text(text) => fs::write(path, text),
            Entry::Link(target) => symlink(target, path),
        }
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
