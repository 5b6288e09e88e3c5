//! File writes that a crash cannot leave half done.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{At, Result};

/// Replaces the file at `path` in one step, making its folder if need be.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).at(folder)?;
    let mode = std::fs::Permissions::from_mode(0o644);
    let mut file = tempfile::Builder::new().prefix(".shipwheel-").permissions(mode).tempfile_in(folder).at(folder)?;
    file.write_all(content.as_ref()).at(path)?;
    file.persist(path).map(drop).map_err(|failed| failed.error).at(path)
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

pub fn remove(path: &Path) -> Result<()> {
    let removed =
        if path.is_dir() && !path.is_symlink() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
    if_present(removed, path).map(drop)
}
