//! Where the user's hooks are, and giving a worktree a folder of its own with the same hooks.
//!
//! A hook often finds the project from its own path. Run from the user's folder, it would inspect their checkout.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use shipwheel_agents::is_executable;

use crate::git::Repo;
use crate::system::files;
use crate::workspace::ignore::ignore_pattern;
use crate::workspace::worktree::Worktree;
use crate::{At, Result};

const DEFAULT: &str = ".git/hooks";
/// Enough for a folder such as `pre-commit.d`.
const DEPTH: u32 = 2;

pub struct HookFolder {
    pub path: PathBuf,
    /// `core.hooksPath` names it.
    pub is_configured: bool,
    checkout: PathBuf,
    git_dir: PathBuf,
}

impl HookFolder {
    pub fn find(repo: &Repo) -> Result<Self> {
        let named = repo.git.call_as_configured(["rev-parse", "--git-path", "hooks"]).text()?;
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        Ok(Self {
            path: real(repo.checkout.join(named)),
            is_configured: repo.git.call_as_configured(["config", "core.hooksPath"]).answer()?.is_some(),
            checkout: real(repo.checkout.clone()),
            git_dir: real(repo.common_dir.clone()),
        })
    }

    pub fn has(&self, hook: &str) -> bool {
        is_executable(&self.path.join(hook))
    }

    /// Patterns for the hooks that are files of the project. Their version in the tree runs, so an edit has to be held.
    pub fn held(&self) -> Result<Vec<String>> {
        let entries = if self.path.is_dir() { files::entries(&self.path)? } else { Vec::new() };
        let hooks = entries.iter().filter(|entry| is_executable(&entry.path()));
        let real = hooks.filter_map(|entry| entry.path().canonicalize().ok());
        Ok(real.filter_map(|path| Some(globset::escape(self.in_checkout(&path)?.to_str()?))).collect())
    }

    /// Fills in what the tree lacks of the folder, and says where that now is. The private repository must be new.
    pub fn install(&self, worktree: &Worktree) -> Result<PathBuf> {
        let place = match self.in_checkout(&self.path) {
            // A link that the tree has in its place could lead to any hook.
            Some(place) if worktree.locate(place).is_none_or(|folder| folder.is_file()) => {
                return Ok(self.path.clone());
            }
            Some(place) => place,
            None if !self.is_configured || self.path.starts_with(&self.git_dir) => Path::new(DEFAULT),
            // Every worktree of the user's would share this one too.
            None => return Ok(self.path.clone()),
        };
        // Each of husky's hooks runs a script from the folder above.
        match self.path.parent().zip(place.parent()).filter(|_| place.ends_with(".husky/_")) {
            Some((from, to)) => self.copy(from, worktree, to, DEPTH)?,
            None => self.copy(&self.path, worktree, place, DEPTH)?,
        }
        Ok(worktree.path.join(place))
    }

    fn copy(&self, from: &Path, worktree: &Worktree, to: &Path, depth: u32) -> Result<()> {
        for entry in files::entries(from)? {
            let (source, place) = (entry.path(), to.join(entry.file_name()));
            // A link that the tree has in the way is not followed.
            let (Some(target), Ok(real)) = (worktree.locate(&place), source.canonicalize()) else { continue };
            if source.is_dir() && !source.is_symlink() {
                if depth > 1 && real != self.git_dir {
                    self.copy(&source, worktree, &place, depth - 1)?;
                }
            } else if !target.exists() && source.extension().is_none_or(|kind| kind != "sample") {
                files::create_folder(&worktree.path.join(to))?;
                match source.is_symlink() {
                    true => symlink(self.counterpart(real, worktree), &target).at(&target)?,
                    false => std::fs::copy(&source, &target).map(drop).at(&target)?,
                }
                // A hook that runs `git add --all` must not commit itself.
                worktree.ignore_privately(&ignore_pattern(&place.to_string_lossy()))?;
            } else if is_executable(&source) && target.is_file() && !is_executable(&target) {
                // The user's git may not record modes.
                std::fs::set_permissions(&target, Permissions::from_mode(0o755)).at(&target)?;
            }
        }
        Ok(())
    }

    /// The worktree's version of a file of the user's, if it has one.
    fn counterpart(&self, path: PathBuf, worktree: &Worktree) -> PathBuf {
        self.in_checkout(&path).map(|inner| worktree.path.join(inner)).filter(|own| own.exists()).unwrap_or(path)
    }

    fn in_checkout<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.checkout).ok().filter(|_| !path.starts_with(&self.git_dir))
    }
}
