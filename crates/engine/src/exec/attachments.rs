//! Keeps the screenshots and logs that QA names. They stay with the item, and are no part of its patch.

use std::path::{Component, Path, PathBuf};

use shipwheel_agents::Redactor;
use shipwheel_agents::pictures;
use shipwheel_core::text::{short_fingerprint, slug};

use crate::Result;
use crate::system::files;
use crate::workspace::worktree::Worktree;

const MOST: usize = 12;
const BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Kept {
    /// In the folder where they are kept.
    pub names: Vec<String>,
    /// All that QA named, from the root of the worktree.
    pub paths: Vec<PathBuf>,
    /// Those that are not kept, each with why.
    pub lost: Vec<String>,
}

/// A folder stands for the files in it.
pub fn keep(named: &[String], worktree: &Worktree, folder: &Path, redactor: &Redactor) -> Result<Kept> {
    let mut kept = Kept::default();
    for given in named {
        let path = Path::new(given);
        let path = path.strip_prefix(&worktree.path).or(path.strip_prefix(".")).unwrap_or(path);
        let is_inside =
            path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)));
        let Some(found) = worktree.locate(path).filter(|_| is_inside) else {
            kept.lost.push(format!("{given}: it is a link, or outside the worktree"));
            kept.paths.extend(is_inside.then(|| path.into()));
            continue;
        };
        let mut paths = vec![path.to_owned()];
        if found.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            paths = files::entries(&found)?.iter().map(|entry| path.join(entry.file_name())).collect();
            paths.sort();
        }
        for path in paths {
            match read(&worktree.path.join(&path), redactor) {
                Ok(_) if kept.names.len() == MOST => {
                    kept.lost.push(format!("{}: only {MOST} are kept", path.display()))
                }
                Ok((extension, bytes)) => {
                    let stem = slug(&path.file_stem().unwrap_or_default().to_string_lossy());
                    let name = format!("{stem}-{}.{extension}", short_fingerprint(&bytes));
                    files::replace(&folder.join(&name), bytes)?;
                    if !kept.names.contains(&name) {
                        kept.names.push(name);
                    }
                }
                Err(why) => kept.lost.push(format!("{}: {why}", path.display())),
            }
            kept.paths.push(path);
        }
    }
    Ok(kept)
}

/// The extension to keep it under, and its bytes. Credentials cannot be taken out of other binary files.
fn read(file: &Path, redactor: &Redactor) -> Result<(&'static str, Vec<u8>), &'static str> {
    let found =
        file.symlink_metadata().ok().filter(|found| found.is_file()).ok_or("it is missing, or no plain file")?;
    if found.len() > BYTES {
        return Err("it is larger than 8 MB");
    }
    let bytes = std::fs::read(file).or(Err("it cannot be read"))?;
    match pictures::extension(&bytes) {
        Some(extension) => Ok((extension, bytes)),
        None if bytes.contains(&0) => Err("it is neither a picture nor text"),
        None => Ok(("txt", redactor.redact(&String::from_utf8_lossy(&bytes)).into_bytes())),
    }
}
