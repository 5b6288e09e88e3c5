//! What a folder is to hold, and making it hold that again after confined code has had it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::scratch::discard;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    File(Vec<u8>),
    /// An empty one.
    Folder,
    Link(PathBuf),
}

#[derive(Clone)]
pub struct Layout {
    /// By their places. No entry lies below another.
    pub(crate) entries: BTreeMap<PathBuf, Entry>,
    folder_mode: u32,
}

impl Layout {
    pub fn new(folder_mode: u32) -> Self {
        Self { entries: BTreeMap::new(), folder_mode }
    }

    pub fn write(&mut self, place: &Path, content: impl Into<Vec<u8>>) {
        if !self.covers(place) {
            self.entries.insert(place.to_owned(), Entry::File(content.into()));
        }
    }

    pub fn empty_folder(&mut self, place: &Path) {
        self.entries.insert(place.to_owned(), Entry::Folder);
    }

    /// Takes the place of whatever lies at or below `place`.
    pub(crate) fn link(&mut self, place: &Path, target: &Path) {
        if place.parent().is_some_and(|parent| !self.covers(parent)) {
            self.entries.retain(|other, _| !other.starts_with(place));
            self.entries.insert(place.to_owned(), Entry::Link(target.to_owned()));
        }
    }

    pub(crate) fn covers(&self, place: &Path) -> bool {
        place.ancestors().any(|ancestor| self.entries.contains_key(ancestor))
    }

    /// Makes `root` hold this and nothing else. Making every entry anew would take most of a step's overhead.
    pub fn restore(&self, root: &Path) -> io::Result<()> {
        let mut missing: HashMap<_, _> = self.entries.iter().map(|(place, entry)| (&**place, entry)).collect();
        let holders =
            missing.iter().flat_map(|(place, entry)| place.ancestors().skip((**entry != Entry::Folder).into()));
        let folders: HashSet<_> = holders.collect();
        let mut unseen = Vec::from_iter(root.symlink_metadata().map(|found| (PathBuf::new(), root.to_owned(), found)));
        while let Some((place, path, found)) = unseen.pop() {
            if found.is_dir() && folders.contains(&*place) && found.mode() & 0o7777 == self.folder_mode {
                missing.remove(&*place);
                for entry in path.read_dir()? {
                    let entry = entry?;
                    unseen.push((place.join(entry.file_name()), entry.path(), entry.metadata()?));
                }
            } else if missing.get(&*place).is_some_and(|entry| self.reuse(entry, &path, &found)) {
                missing.remove(&*place);
            } else {
                discard(&path);
                if path.symlink_metadata().is_ok() {
                    return Err(io::Error::other(format!("cannot remove {}", path.display())));
                }
            }
        }
        self.create_folder(root)?;
        missing.iter().try_for_each(|(place, entry)| self.create(&root.join(place), entry))
    }

    pub(crate) fn create(&self, path: &Path, entry: &Entry) -> io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.create_folder(parent))?;
        match entry {
            Entry::File(content) => {
                File::options().write(true).create_new(true).mode(self.file_mode()).open(path)?.write_all(content)
            }
            Entry::Folder => self.create_folder(path),
            Entry::Link(target) => symlink(target, path),
        }
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(self.folder_mode).create(path)
    }

    fn file_mode(&self) -> u32 {
        self.folder_mode & 0o666
    }

    /// Makes `entry` of what was `found` at `path`, if it can.
    fn reuse(&self, entry: &Entry, path: &Path, found: &Metadata) -> bool {
        match entry {
            Entry::File(content) => {
                // A write to a file that has another name too would change that one.
                let is_plain = found.is_file() && found.nlink() == 1 && found.mode() & 0o7777 == self.file_mode();
                let is_same = || found.len() == content.len() as u64 && fs::read(path).is_ok_and(|it| it == *content);
                is_plain && (is_same() || overwrite(path, content).is_ok())
            }
            Entry::Folder => false,
            Entry::Link(target) => path.read_link().is_ok_and(|text| text == *target),
        }
    }
}

/// As `fs::write`, but the file is not emptied first, after which ext4 would write it out at once.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn shell(folder: &Path, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn whatever_was_done_to_a_folder_it_ends_as_a_new_one_and_nothing_outside_changes() {
        const LISTING: &str = "find . | sort | xargs ls -ld | cut -c1-10; find . | sort; cat a b/c; readlink link";
        let mut layout = Layout::new(0o700);
        layout.write("a".as_ref(), "first");
        layout.write("b/c".as_ref(), "second");
        layout.empty_folder("empty".as_ref());
        layout.link("link".as_ref(), "a".as_ref());
        for damage in [
            "echo longer than before >a; : >b/c",
            "printf FIRST >a; mkdir -p empty/x new/y; : >b/d",
            "ln -f ../outside/c a",
            "ln -sf ../outside/c a; ln -sf b link",
            "rm -r b empty; ln -s ../outside b; ln -s ../outside empty",
            "rm a link; mkfifo a; mkdir link; rmdir empty; : >empty",
            "chmod +x a; chmod 0 b/c; chmod 500 b empty",
            "chmod 666 a",
            "cd ..; rm -r used; ln -s outside used",
        ] {
            let root = tempfile::tempdir().unwrap();
            let [new, used] = ["new", "used"].map(|name| root.path().join(name));
            shell(root.path(), "mkdir outside; echo mine >outside/c");
            layout.restore(&new).unwrap();
            layout.restore(&used).unwrap();
            shell(&used, damage);
            layout.restore(&used).unwrap();
            assert_eq!(shell(&used, LISTING), shell(&new, LISTING), "{damage}");
            assert_eq!(shell(root.path(), "ls outside; cat outside/c"), "c\nmine\n", "{damage}");
        }
    }
}
