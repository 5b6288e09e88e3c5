//! Pools of worktrees. They keep their ignored files between uses, so that only the first build is cold.
//!
//! Each is a linked worktree in git's documented layout, but its administrative folder is ours and not under
//! `worktrees/`: making one takes no process, and the user's `git worktree list` stays as it was.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use shipwheel_core::ids::Oid;

use crate::error::{At, Result};
use crate::git::{Git, Repo};
use crate::{failpoint, files};

/// Under the git common directory, so that `includeIf "gitdir:…"` settings apply as they do in the checkout.
pub const ADMIN_FOLDER: &str = "shipwheel-worktrees";
/// What running a project leaves behind and nobody means to commit, even where `.gitignore` forgets it.
pub const LITTER: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.DS_Store\n";

pub struct Pool {
    name: String,
    root: PathBuf,
    admin_root: PathBuf,
    git: Git,
    /// The user's own ignore patterns, and ours.
    ignored: String,
    capacity: usize,
    slots: Mutex<Vec<Slot>>,
    freed: Condvar,
}

#[derive(PartialEq)]
enum Slot {
    Free,
    Busy,
    /// It holds the edits of this turn, which a crash cut short.
    Kept(String),
}

/// The use of one worktree, until this is dropped.
pub struct Lease<'a> {
    pool: &'a Pool,
    number: usize,
    pub path: PathBuf,
    pub admin: PathBuf,
    pub git: Git,
    /// It is as an earlier attempt at the same turn left it.
    pub resumed: bool,
}

impl Pool {
    /// `is_unfinished` says whether the turn that last used a worktree may yet be resumed.
    pub fn open(
        repo: &Repo,
        root: &Path,
        name: &str,
        capacity: usize,
        ignored: &str,
        is_unfinished: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let admin_root = repo.common_dir.join(ADMIN_FOLDER);
        let mut slots = Vec::new();
        while let admin = admin_root.join(format!("{name}-{}", slots.len()))
            && admin.exists()
        {
            for stale in ["index.lock", "HEAD.lock"] {
                files::remove(&admin.join(stale))?;
            }
            let turn = files::read(&admin.join("turn"))?.map(|turn| String::from_utf8_lossy(&turn).into_owned());
            slots.push(turn.filter(|turn| is_unfinished(turn)).map_or(Slot::Free, Slot::Kept));
        }
        let (git, ignored) = (repo.git.clone(), format!("{LITTER}{ignored}\n"));
        Ok(Self {
            name: name.into(),
            root: root.into(),
            admin_root,
            git,
            ignored,
            capacity,
            slots: Mutex::new(slots),
            freed: Condvar::new(),
        })
    }

    /// A worktree with exactly `commit` in it, or the one in which `turn` was cut short. Waits while the pool is full.
    pub fn lease(&self, commit: &Oid, turn: Option<&str>) -> Result<Lease<'_>> {
        let (number, was_kept) = self.take_slot(turn);
        let name = format!("{}-{number}", self.name);
        let (path, admin) = (self.root.join(&name), self.admin_root.join(&name));
        // An agent can rewrite the `.git` file in its worktree, so git is never left to find its way from there.
        let option = |name: &str, value: &Path| [OsString::from(name), value.into()].into_iter().collect();
        let excludes = option("core.excludesFile=", &admin.join("exclude"));
        let options = vec![
            option("--git-dir=", &admin),
            option("--work-tree=", &path),
            "-c".into(),
            excludes,
            "-c".into(),
            "core.sparseCheckout=false".into(),
        ];
        let git = self.git.within(&path, options);
        let lease = Lease { pool: self, number, resumed: was_kept && path.exists(), path, admin, git };
        if !lease.resumed {
            files::remove(&lease.admin.join("turn"))?;
            failpoint::around("worktree", || lease.reset(commit))?;
        }
        Ok(lease)
    }

    fn take_slot(&self, turn: Option<&str>) -> (usize, bool) {
        let is_full = |slots: &mut Vec<Slot>| slots.iter().filter(|slot| **slot == Slot::Busy).count() >= self.capacity;
        let mut slots = self.freed.wait_while(self.slots(), is_full).unwrap_or_else(PoisonError::into_inner);
        let kept = turn.and_then(|turn| slots.iter().position(|slot| matches!(slot, Slot::Kept(kept) if kept == turn)));
        let number = kept.or_else(|| slots.iter().position(|slot| *slot == Slot::Free)).unwrap_or(slots.len());
        if number == slots.len() {
            slots.push(Slot::Free);
        }
        slots[number] = Slot::Busy;
        (number, kept.is_some())
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease<'_> {
    /// Makes the worktree hold exactly `commit`, plus ignored files. One that is damaged is made anew.
    pub fn reset(&self, commit: &Oid) -> Result<()> {
        if self.admin.join("index").exists() && self.path.exists() && self.check_out(commit).is_ok() {
            return Ok(());
        }
        for folder in [&self.path, &self.admin] {
            files::remove(folder)?;
            std::fs::create_dir_all(folder).at(folder)?;
        }
        self.note("commondir", "../..\n")?;
        self.note("gitdir", &format!("{}\n", self.path.join(".git").display()))?;
        self.note("HEAD", &format!("{commit}\n"))?;
        self.check_out(commit)
    }

    fn check_out(&self, commit: &Oid) -> Result<()> {
        let (link, target) = (self.path.join(".git"), format!("gitdir: {}\n", self.admin.display()));
        if link.is_symlink() || !std::fs::read(&link).is_ok_and(|found| found == target.as_bytes()) {
            files::remove(&link)?;
            std::fs::write(&link, target).at(&link)?;
        }
        self.write_excludes()?;
        self.git.call(["checkout", "--quiet", "--force", "--detach", commit.as_str()]).run()?;
        self.git.call(["clean", "-ffdq"]).run()
    }

    /// From here on, a crash leaves this worktree as it is for the next attempt at `turn`.
    pub fn begin(&self, turn: &str) -> Result<()> {
        self.note("turn", turn)
    }

    /// The tree of what is in the worktree now, less ignored files.
    pub fn snapshot(&self) -> Result<Oid> {
        self.git.call(["add", "--all"]).run()?;
        self.git.call(["write-tree"]).oid()
    }

    /// Treats the untracked files that are here now as ignored: they are kept, and never committed.
    pub fn ignore_untracked(&self) -> Result<()> {
        let untracked = self.git.call(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).fields()?;
        let patterns: String = untracked.iter().map(|path| ignore_pattern(path)).collect();
        self.note("installed", &(self.noted("installed")? + &patterns))?;
        self.write_excludes()
    }

    fn write_excludes(&self) -> Result<()> {
        let patterns = self.pool.ignored.clone() + &self.noted("installed")?;
        if self.noted("exclude")? == patterns { Ok(()) } else { self.note("exclude", &patterns) }
    }

    /// Keeps a fact about this worktree where no agent can change it.
    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        let path = self.admin.join(name);
        std::fs::write(&path, text).at(&path)
    }

    pub fn noted(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.admin.join(name))?.unwrap_or_default()).into())
    }
}

/// A line of an ignore file that matches this path and no other.
pub fn ignore_pattern(path: &str) -> String {
    let escaped =
        path.chars().flat_map(|c| matches!(c, '*' | '?' | '[' | '\\' | ' ').then_some('\\').into_iter().chain([c]));
    format!("/{}\n", escaped.collect::<String>())
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.slots()[self.number] = Slot::Free;
        self.pool.freed.notify_one();
    }
}
