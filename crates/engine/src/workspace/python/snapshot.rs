//! The base's environments as they were made, before any check ran in them. For a user who has none of their own, these
//! are the store of packages for the rest of the run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use shipwheel_agents::PYTHON_ENVIRONMENT;
use shipwheel_core::text::among;
use tempfile::TempDir;

use crate::git::Git;
use crate::system::files;
use crate::{At, Result};

const VERSION_FILES: &str = "__about__.py __version__.py _version.py version.py";

pub struct Snapshot {
    folder: TempDir,
    /// Where their editable installs lead.
    pub worktree: PathBuf,
    pub generated: BTreeMap<String, String>,
}

impl Snapshot {
    /// `prefixes` are those of the projects, and `store` is a folder that steps can only read.
    pub fn take(git: &Git, worktree: &Path, prefixes: &[&str], store: &Path) -> Result<Self> {
        files::create_folder(store)?;
        let folder = tempfile::tempdir_in(store).at(store)?;
        for prefix in prefixes {
            let path = Path::new(prefix).join(PYTHON_ENVIRONMENT);
            files::locate(worktree, &path).map_or(Ok(()), |from| copy_files(&from, &folder.path().join(&path)))?;
        }
        let generated = generated_files(git, worktree)?;
        Ok(Self { folder, worktree: worktree.canonicalize().at(worktree)?, generated })
    }

    pub fn environment(&self, prefix: &str) -> PathBuf {
        self.folder.path().join(prefix).join(PYTHON_ENVIRONMENT)
    }
}

/// The ignored files into which a build has written the version, each with its text.
pub fn generated_files(git: &Git, root: &Path) -> Result<BTreeMap<String, String>> {
    let mut generated = BTreeMap::new();
    for path in git.ignored_paths()? {
        let file = root.join(&path);
        if among(path.rsplit('/').next().unwrap_or_default(), VERSION_FILES) && !file.is_symlink() {
            generated.insert(path, files::read_lossy(&file)?);
        }
    }
    Ok(generated)
}

/// Links are left out, so nothing outside is read.
fn copy_files(from: &Path, to: &Path) -> Result<()> {
    files::create_folder(to)?;
    for entry in files::entries(from)? {
        let kind = entry.file_type().at(from)?;
        if kind.is_dir() {
            copy_files(&entry.path(), &to.join(entry.file_name()))?;
        } else if kind.is_file() {
            files::copy_with_age(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
