//! Tells a full disk from a fault in the work, so that no agent is paid to repair it.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// With less than this left, whatever was just written may have been cut short.
const FULL_BYTES: u64 = 64 << 10;
/// With less than this left, a program that says it ran out of space is believed. It may have cleaned up since.
pub const SCARCE_BYTES: u64 = 1 << 30;
const OUT_OF_SPACE: &str = "No space left on device";

/// `None` where the file system does not say.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    let is_out_of_inodes = disk.f_files > 0 && disk.f_favail == 0;
    Some(if is_out_of_inodes { 0 } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}

/// `error`, or the shortage that is behind it. Git seldom says why it could not write.
pub fn root_cause(folders: &[PathBuf], error: Error) -> Error {
    if !matches!(error, Error::Git { .. } | Error::File { .. }) {
        return error;
    }
    if crate::system::error::is_exhaustion(&error.to_string()) {
        return Error::Exhausted(error.to_string());
    }
    let said = error.to_string();
    folders.iter().find_map(|folder| require_room(folder, &said).err()).unwrap_or(error)
}

/// Fails if the disk that holds `folder` is full. `output` is what a program that has just failed there said.
pub fn require_room(folder: &Path, output: &str) -> Result<()> {
    let needed = if output.contains(OUT_OF_SPACE) { SCARCE_BYTES } else { FULL_BYTES };
    match free_bytes(folder) {
        Some(free) if free < needed => Err(Error::DiskFull { path: folder.into() }),
        _ => Ok(()),
    }
}
