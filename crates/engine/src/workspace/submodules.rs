//! Submodules are worktrees of the user's own clones of them, so nothing is fetched.

use std::path::PathBuf;
use std::sync::Arc;

use shipwheel_core::ids::Oid;
use shipwheel_core::text::fingerprint;

use crate::git::{Repo, path_of};
use crate::workspace::edits::Change;
use crate::workspace::source::Source;
use crate::workspace::sweep::Keep;
use crate::workspace::worktree::Worktree;
use crate::{Error, Result};

struct Submodule {
    path: PathBuf,
    commit: Oid,
    worktree: Worktree,
}

impl Worktree {
    /// Says whether any had files that had to go.
    pub(super) fn fill_submodules(&self) -> Result<bool> {
        let mut had_more = false;
        for Submodule { path, commit, worktree } in self.submodules()? {
            if !worktree.source.repo.has(&commit)? {
                let problem =
                    format!("your clone of the submodule {} does not have the commit {commit}", path.display());
                return Err(Error::refused(problem, "run `git submodule update --init --recursive`"));
            }
            had_more |= worktree.reset(&commit, Keep::default())?.1.removed_any;
        }
        Ok(had_more)
    }

    /// The tracked files of submodules that have changed. No commit of this repository can hold them.
    pub fn submodule_edits(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for Submodule { path, worktree, .. } in self.submodules()? {
            if worktree.admin.join("index").exists() {
                let own = worktree.status()?.edits.into_iter().filter(|edit| edit.change != Change::Added);
                paths.extend(own.map(|edit| edit.path).chain(worktree.submodule_edits()?).map(|file| path.join(file)));
            }
        }
        Ok(paths)
    }

    /// Those that the user has cloned. The others are empty folders, as they are in the checkout.
    fn submodules(&self) -> Result<Vec<Submodule>> {
        if !self.path.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listing = self.git.call(["ls-files", "-z", "--stage"]).bytes()?;
        let mut submodules = Vec::new();
        for entry in listing.split(|byte| *byte == 0).filter_map(|entry| entry.strip_prefix(b"160000 ")) {
            let mut parts = entry.splitn(3, u8::is_ascii_whitespace);
            let (Some(commit), Some(name)) = (parts.next(), parts.nth(1)) else { continue };
            let (path, commit) = (path_of(name), Oid::new(&String::from_utf8_lossy(commit)));
            let clone = self.source.repo.checkout.join(&path);
            if let Some(folder) = self.locate(&path).filter(|folder| folder.is_dir() && clone.join(".git").exists()) {
                let source = Source::read(&Repo::found_by(&self.source.repo.git, &clone)?, "")?;
                let worktree = Worktree::new(Arc::new(source), folder, self.admin.join(fingerprint(name)));
                submodules.push(Submodule { path, commit, worktree });
            }
        }
        Ok(submodules)
    }
}
