//! The user's repository: where it is, its refs and its commits.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use shipwheel_agents::Environment;
use shipwheel_core::events::Commit;
use shipwheel_core::ids::{ItemKey, Oid};

use crate::git::call::{Call, Git};
use crate::git::resident::{Object, Residents};
use crate::git::version::{MERGES_TREES, is_at_least};
use crate::system::{clock, threads};
use crate::{Error, Result};

/// Who makes the commits of work in progress. It tells them from a person's, and they never land.
const NAME: &str = "Shipwheel";
pub(super) const EMAIL: &str = "shipwheel@localhost";

#[derive(Clone)]
pub struct Repo {
    /// The root of the working tree that Shipwheel was started in.
    pub checkout: PathBuf,
    pub common_dir: PathBuf,
    pub git: Git,
    pub(super) shared: Arc<Shared>,
}

/// What all copies of a [`Repo`] share, so that they start git less often.
pub(super) struct Shared {
    pub residents: Residents,
    /// The trees of the commit that was listed last.
    pub trees: Mutex<Trees>,
    origin: OnceLock<Option<String>>,
}

/// The content of each tree, by its id.
pub(super) type Trees = HashMap<Oid, Arc<[u8]>>;

impl Repo {
    pub fn discover(dir: &Path, env: &Environment) -> Result<Self> {
        let git = Git::new(dir, env)?;
        // A git that is too old is the cause of whatever else fails.
        let (repo, version) = threads::both(|| Ok(Self::found_by(&git, dir)), || git.require_version())?;
        let mut repo = repo?;
        repo.git.merges_trees = is_at_least(&version, MERGES_TREES);
        Ok(repo)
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
        let shared = Shared {
            residents: Residents::new(common_dir.as_ref())?,
            trees: Mutex::default(),
            origin: OnceLock::new(),
        };
        Ok(Self { checkout: checkout.into(), common_dir: common_dir.into(), git, shared: shared.into() })
    }

    /// The same repository, for the engine that holds this lock.
    pub fn under(&self, effects_lock: Arc<File>) -> Self {
        let git = Git { effects_lock: Some(effects_lock), ..self.git.clone() };
        Self { git, ..self.clone() }
    }

    pub(super) fn info(&self, name: &str) -> Result<Option<Object>> {
        self.shared.residents.info(&self.git, name)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.shared.residents.read(&self.git, name)
    }

    pub fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.info(name)?.map(|object| object.oid))
    }

    /// Git may have collected an object that only the journal names.
    pub fn has(&self, object: &Oid) -> Result<bool> {
        Ok(self.resolve(object.as_str())?.is_some())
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

    /// The address of `origin` as the config has it, before any `insteadOf`. It is read once.
    pub fn origin(&self) -> Result<Option<&str>> {
        if let Some(known) = self.shared.origin.get() {
            return Ok(known.as_deref());
        }
        let found = self.git.call(["config", "remote.origin.url"]).answer()?;
        Ok(self.shared.origin.get_or_init(|| found).as_deref())
    }

    /// In bytes; 0 for what does not exist.
    pub fn size_of(&self, name: &str) -> Result<u64> {
        Ok(self.info(name)?.map_or(0, |object| object.size as u64))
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

    /// A commit of work in progress.
    pub fn commit(&self, tree: &Oid, parent: &Oid, subject: &str) -> Result<Oid> {
        let (tree, parent) = (self.tree_of(tree)?, self.require(&format!("{parent}^{{commit}}"))?);
        let us = format!("{NAME} <{EMAIL}> {} +0000", clock::wall() / 1000);
        let text = format!("tree {tree}\nparent {parent}\nauthor {us}\ncommitter {us}\n\n{subject}\n");
        self.shared.residents.write_commit(&self.git, &text)
    }

    /// A commit with no files and no parent, which no ref points to.
    pub fn empty_commit(&self) -> Result<Oid> {
        let tree = self.git.call(["mktree"]).oid()?;
        in_our_name(self.git.call(["commit-tree", tree.as_str(), "-m", "Nothing yet"])).oid()
    }

    /// The tip of an item's branch, unless it is work in progress or has the trailer of `key`.
    pub fn foreign_tip(&self, branch: &str, key: Option<&ItemKey>) -> Result<Option<Oid>> {
        let Some(tip) = self.tip(branch)? else { return Ok(None) };
        let (committer, trailer) = (format!("committer {NAME} <{EMAIL}>"), key.map(ItemKey::trailer));
        let is_ours = String::from_utf8_lossy(&self.read(tip.as_str())?.unwrap_or_default())
            .lines()
            .any(|line| line.starts_with(&committer) || Some(line) == trailer.as_deref());
        Ok((!is_ours).then_some(tip))
    }
}

pub fn in_our_name(call: Call) -> Call {
    let call = call.env("GIT_AUTHOR_NAME", NAME).env("GIT_AUTHOR_EMAIL", EMAIL);
    call.env("GIT_COMMITTER_NAME", NAME).env("GIT_COMMITTER_EMAIL", EMAIL)
}
