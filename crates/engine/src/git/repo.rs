//! The user's repository: where it is, its refs and its commits.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shipwheel_agents::Environment;
use shipwheel_core::events::Commit;
use shipwheel_core::ids::{ItemKey, Oid};

use super::call::{Call, Git};
use super::objects::Objects;
use super::version::{MERGES_TREES, is_at_least};
use crate::error::{Error, Result};

/// Who makes the commits of work in progress. It tells them from a person's, and they never land.
const NAME: &str = "Shipwheel";
pub(super) const EMAIL: &str = "shipwheel@localhost";

#[derive(Clone)]
pub struct Repo {
    /// The root of the working tree that Shipwheel was started in.
    pub checkout: PathBuf,
    pub common_dir: PathBuf,
    pub git: Git,
    pub(super) objects: Arc<Objects>,
}

impl Repo {
    pub fn discover(dir: &Path, env: &Environment) -> Result<Self> {
        let mut git = Git::new(dir, env)?;
        git.merges_trees = is_at_least(&git.require_version()?, MERGES_TREES);
        Self::found_by(&git, dir)
    }

    /// The repository that `dir` is in.
    pub fn found_by(git: &Git, dir: &Path) -> Result<Self> {
        let git = git.within(dir, Vec::new());
        let found = git.call(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]).bytes();
        let found = found.map_err(|cause| {
            let problem = format!("{} is not in a git repository with a working tree ({cause})", dir.display());
            Error::refused(problem, "run this inside your project, or try `shipwheel demo`")
        })?;
        let lines: Vec<_> = str::from_utf8(&found).unwrap_or_default().lines().collect();
        let [checkout, common_dir] = lines[..] else {
            let problem = format!("the path {} is not UTF-8 text on one line", dir.display());
            return Err(Error::refused(problem, "rename that folder, or move the repository"));
        };
        let git = git.within(checkout.as_ref(), Vec::new());
        Ok(Self { checkout: checkout.into(), common_dir: common_dir.into(), git, objects: Arc::default() })
    }

    /// The same repository, for the engine that holds this lock.
    pub fn under(&self, effects_lock: Arc<File>) -> Self {
        let git = Git { effects_lock: Some(effects_lock), ..self.git.clone() };
        Self { git, ..self.clone() }
    }

    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.objects.info(&self.git, name)?.map(|object| object.oid))
    }

    pub fn require(&self, name: &str) -> Result<Oid> {
        self.resolve(name)?
            .ok_or_else(|| Error::Git { command: "cat-file".into(), output: format!("{name} does not exist") })
    }

    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        self.require(&format!("{commit}^{{tree}}"))
    }

    pub fn commit_at(&self, name: &str) -> Result<Commit> {
        let id = self.require(name)?;
        Ok(Commit { tree: self.tree_of(&id)?, id })
    }

    /// As the user's hooks left it.
    pub fn message_of(&self, commit: &Oid) -> Result<String> {
        let commit = self.read(commit.as_str())?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&commit).split_once("\n\n").unwrap_or_default().1.into())
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.objects.contents(&self.git, name)?.map(|object| object.content))
    }

    /// In bytes; 0 for what does not exist.
    pub fn size_of(&self, name: &str) -> Result<u64> {
        Ok(self.objects.info(&self.git, name)?.map_or(0, |object| object.size as u64))
    }

    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git.call(["symbolic-ref", "-q", "HEAD"]).answer()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(Into::into)))
    }

    /// The user's working tree that has this branch checked out.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let wanted = format!("ref: refs/heads/{branch}\n");
        let is_on_it = |admin: &Path| std::fs::read(admin.join("HEAD")).is_ok_and(|head| head == wanted.as_bytes());
        let has_only_one = self.common_dir == self.checkout.join(".git") && !self.common_dir.join("worktrees").exists();
        if has_only_one && !self.common_dir.join("reftable").exists() {
            return Ok(is_on_it(&self.common_dir).then(|| self.checkout.clone()));
        }
        let path =
            self.git.call(["for-each-ref", "--format=%(worktreepath)"]).arg(format!("refs/heads/{branch}")).text()?;
        Ok(Some(PathBuf::from(path)).filter(|path| path.join(".git").exists()))
    }

    pub fn is_ancestor(&self, older: &Oid, newer: &Oid) -> Result<bool> {
        Ok(older == newer
            || self.git.call(["merge-base", "--is-ancestor", older.as_str(), newer.as_str()]).answer()?.is_some())
    }

    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        Ok(self.git.call(["merge-base", one.as_str(), other.as_str()]).answer()?.map(|found| Oid::new(&found)))
    }

    /// A commit of work in progress.
    pub fn commit(&self, tree: &Oid, parent: &Oid, subject: &str) -> Result<Oid> {
        let call = self.git.call(["commit-tree", tree.as_str(), "-p", parent.as_str(), "-m", subject]);
        in_our_name(call).oid()
    }

    /// A commit with no files and no parent, which no ref points to.
    pub fn empty_commit(&self) -> Result<Oid> {
        let tree = self.git.call(["mktree"]).oid()?;
        in_our_name(self.git.call(["commit-tree", tree.as_str(), "-m", "Nothing yet"])).oid()
    }

    /// The tip of an item's branch, unless it is work in progress or has the trailer of `key`.
    pub fn foreign_tip(&self, branch: &str, key: Option<&ItemKey>) -> Result<Option<Oid>> {
        let Some(tip) = self.objects.contents(&self.git, &format!("refs/heads/{branch}"))? else { return Ok(None) };
        let (committer, trailer) = (format!("committer {NAME} <{EMAIL}>"), key.map(ItemKey::trailer));
        let is_ours = String::from_utf8_lossy(&tip.content)
            .lines()
            .any(|line| line.starts_with(&committer) || Some(line) == trailer.as_deref());
        Ok((!is_ours).then_some(tip.oid))
    }
}

pub fn in_our_name(call: Call) -> Call {
    let call = call.env("GIT_AUTHOR_NAME", NAME).env("GIT_AUTHOR_EMAIL", EMAIL);
    call.env("GIT_COMMITTER_NAME", NAME).env("GIT_COMMITTER_EMAIL", EMAIL)
}
