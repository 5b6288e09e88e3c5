//! A folder of Markdown files, one issue each.

use std::path::Path;

use super::{BacklogError, file, markdown};
use crate::issue::Record;

pub fn read(checkout: &Path, folder: &Path) -> Result<Vec<Record>, BacklogError> {
    let unreadable = |cause| BacklogError::Unreadable { path: folder.into(), cause };
    let mut records = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        if path.extension().is_some_and(|extension| extension == "md") && !path.ends_with("README.md") {
            let origin = path.strip_prefix(checkout).unwrap_or(&path).to_string_lossy();
            records.push(markdown::record(&origin, file::read(&path, file::ISSUE_BYTES)).record);
        }
    }
    records.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(records)
}
