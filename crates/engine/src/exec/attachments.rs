//! Keeps the screenshots and logs that QA names. They stay with the item, and are no part of its patch.

use std::path::{Path, PathBuf};

use shipwheel_agents::Redactor;
use shipwheel_agents::pictures::media_type;
use shipwheel_core::text::{short_fingerprint, slug};

use crate::error::{At, Result};
use crate::files;
use crate::workspace::worktree::Worktree;

const MOST: usize = 12;
const BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Kept {
    /// In the folder where they are kept.
    pub names: Vec<String>,
    /// All that QA named, from the root of the worktree.
    pub paths: Vec<PathBuf>,
    /// Those that are missing, too large, too many or outside the worktree.
    pub lost: Vec<String>,
}

pub fn keep(named: &[String], worktree: &Worktree, folder: &Path, redactor: &Redactor) -> Result<Kept> {
    let mut kept = Kept::default();
    for given in named {
        let path = Path::new(given);
        let path = path.strip_prefix(&worktree.path).or(path.strip_prefix(".")).unwrap_or(path);
        kept.paths.push(path.into());
        let is_inside = path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        let fits = |file: &PathBuf| file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= BYTES);
        let Some(file) = worktree.locate(path).filter(|file| is_inside && kept.names.len() < MOST && fits(file)) else {
            kept.lost.push(given.clone());
            continue;
        };
        let bytes = std::fs::read(&file).at(&file)?;
        let (extension, bytes) = match media_type(&bytes).and_then(|kind| kind.strip_prefix("image/")) {
            Some(extension) => (extension, bytes),
            None => ("txt", redactor.redact(&String::from_utf8_lossy(&bytes)).into_bytes()),
        };
        let stem = slug(&path.file_stem().unwrap_or_default().to_string_lossy());
        let name = format!("{stem}-{}.{extension}", short_fingerprint(&bytes));
        files::replace(&folder.join(&name), bytes)?;
        kept.names.push(name);
    }
    Ok(kept)
}
