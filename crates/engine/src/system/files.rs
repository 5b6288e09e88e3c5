//! Reading and writing files, with errors that name them.

use std::fs::{DirEntry, File, Metadata};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use shipwheel_core::text::decode;

use crate::{At, Error, Result};

/// goal-workflow's view of a loop, in the user's checkout.
pub(crate) const LOOP_STATE_FILE: &str = ".loop-state.json";
const SAVED_BYTES: u64 = 1 << 20;

/// Replaces the file at `path` in one step, which a crash cannot leave half done. Makes its folder if need be.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let mode = std::fs::Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().prefix(".shipwheel-").permissions(mode).tempfile_in(folder).at(folder)?;
    file.write_all(content.as_ref()).at(path)?;
    file.persist(path).map(drop).map_err(|failed| failed.error).at(path)
}

/// Adds to the end of a file, making it and its folder if need be.
pub(crate) fn append(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    File::options().append(true).create(true).open(path).and_then(|mut file| file.write_all(text.as_bytes())).at(path)
}

/// Copies a file with the time of its last change, which is how git and build tools tell what is new.
pub(crate) fn copy_with_age(from: &Path, to: &Path) -> Result<()> {
    std::fs::copy(from, to).at(to)?;
    copy_age(from, to)
}

pub(crate) fn copy_age(from: &Path, to: &Path) -> Result<()> {
    let changed = from.metadata().and_then(|file| file.modified()).at(from)?;
    File::open(to).and_then(|file| file.set_modified(changed)).at(to)
}

/// Turns the result of touching a file that is not there into `None`.
pub fn if_present<T>(result: std::io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at(path),
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(std::fs::read(path), path)
}

/// The text of a file that a program wrote. A missing one is empty.
pub(crate) fn read_lossy(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?.unwrap_or_default()).into_owned())
}

/// The text of a document that a person saved. `problem` words the reason why it cannot be taken as one.
pub(crate) fn read_saved(path: &Path, problem: impl Fn(&str) -> String) -> Result<String> {
    let unreadable = |why: &str| Error::refused(problem(why), "correct that file, then run this again");
    let found = path.metadata().at(path)?;
    if !found.is_file() || found.len() > SAVED_BYTES {
        return Err(unreadable("it is not a file of at most 1 MB"));
    }
    decode(&std::fs::read(path).at(path)?).map_err(|cause| unreadable(&cause.to_string()))
}

/// Where `path` is below `root`, unless that is a link or lies beyond one, and so may not be there at all.
pub(crate) fn locate(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut steps = path.ancestors().filter(|step| !step.as_os_str().is_empty());
    steps.all(|step| !root.join(step).is_symlink()).then(|| root.join(path))
}

/// What is in a folder, in no order. A missing one is empty.
pub fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    Ok(if_present(folder.read_dir().and_then(Iterator::collect), folder)?.unwrap_or_default())
}

/// Also a folder that has been made read-only, as Go makes those of its modules.
pub fn remove(path: &Path) -> Result<()> {
    let Some(found) = if_present(path.symlink_metadata(), path)? else { return Ok(()) };
    if !found.is_dir() {
        return if_present(std::fs::remove_file(path), path).map(drop);
    }
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_writable(path, &found)?;
            entries(path)?.iter().try_for_each(|entry| remove(&entry.path()))?;
            std::fs::remove_dir(path).at(path)
        }
        removed => if_present(removed, path).map(drop),
    }
}

pub(crate) fn make_writable(folder: &Path, found: &Metadata) -> Result<()> {
    match found.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => std::fs::set_permissions(folder, std::fs::Permissions::from_mode(mode | 0o755)).at(folder),
    }
}

/// Of a folder: whether what is in it can be listed and reached.
pub(crate) fn is_readable(path: &Path) -> bool {
    let wanted = if path.is_dir() { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
    rustix::fs::access(path, wanted).is_ok()
}

/// Lets us read `path` and all that is in it, and returns what stays closed for being another user's.
pub(crate) fn make_readable(path: &Path) -> Result<Vec<PathBuf>> {
    let Some(found) = if_present(path.symlink_metadata(), path)?.filter(|found| !found.is_symlink()) else {
        return Ok(Vec::new());
    };
    let opened =
        std::fs::Permissions::from_mode(found.permissions().mode() | if found.is_dir() { 0o500 } else { 0o400 });
    if !is_readable(path) && std::fs::set_permissions(path, opened).is_err() {
        return Ok(vec![path.into()]);
    }
    let inside = if found.is_dir() { entries(path)? } else { Vec::new() };
    Ok(inside.iter().map(|entry| make_readable(&entry.path())).collect::<Result<Vec<_>>>()?.concat())
}

/// With its parents, but never a `.git`: if that is gone, the repository has been moved.
pub fn create_folder(folder: &Path) -> Result<()> {
    let git_dir = folder.ancestors().find(|parent| parent.ends_with(".git"));
    git_dir.map_or(Ok(()), |git_dir| git_dir.metadata().map(drop).at(git_dir))?;
    std::fs::create_dir_all(folder).at(folder)
}
