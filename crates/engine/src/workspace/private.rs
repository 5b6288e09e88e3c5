//! The repository that agents, checks and hooks find in `.git`: the user's history and settings, and none of their files.
//!
//! It borrows the real objects and has a copy of the refs. Confined code may commit, stash and configure in it, and
//! is not disturbed when the user's git replaces `config` or `packed-refs`. The engine takes only files from a worktree.

use std::fs;
use std::path::{Path, PathBuf};

use shipwheel_agents::Layout;
use shipwheel_core::ids::Oid;

use crate::git::path_of;
use crate::system::files;
use crate::workspace::edits::{Change, Edit};
use crate::workspace::worktree::Worktree;
use crate::{At, Result};

const ALTERNATES: &str = "objects/info/alternates";

impl Worktree {
    /// Makes it as new, with `head` as its `HEAD` and the engine's index as its own.
    pub fn renew_private_repository(&self, head: &Oid) -> Result<()> {
        let (source, private) = (&self.source, self.path.join(".git"));
        let (mut layout, index) = (Layout::new(0o755), self.admin.join("index"));
        ["refs", "hooks"].iter().for_each(|name| layout.empty_folder(name.as_ref()));
        let mut contents = vec![
            ("HEAD", format!("{head}\n").into_bytes()),
            ("config", source.private_config.clone().into()),
            ("index", fs::read(&index).at(&index)?),
            ("packed-refs", source.repo.packed_refs()?),
            ("info/exclude", source.ignored.clone().into()),
            (ALTERNATES, self.alternates().into()),
        ];
        for name in ["shallow", "info/attributes"] {
            contents.extend(files::read(&source.repo.common_dir.join(name))?.map(|content| (name, content)));
        }
        contents.into_iter().for_each(|(name, content)| layout.write(name.as_ref(), content));
        layout.restore(&private).at(&private)?;
        // Git tells from the index's age which entries it cannot trust.
        files::copy_age(&index, &private.join("index"))
    }

    /// Keeps it as it is, unless it is broken. The user's repository may have been moved.
    pub(super) fn reattach_private_repository(&self, head: &Oid) -> Result<()> {
        match self.private_file(ALTERNATES).filter(|_| self.private_file("index.lock").is_none()) {
            Some(file) => files::replace(&file, self.alternates()),
            None => self.renew_private_repository(head),
        }
    }

    /// To be called before any confined code has had this repository.
    pub fn ignore_privately(&self, patterns: &str) -> Result<()> {
        files::append(&self.path.join(".git/info/exclude"), patterns)
    }

    /// In a repository that an agent has made anew, a plain `git add` takes what we ignore.
    pub fn still_ignores_privately(&self) -> Result<bool> {
        let patterns = self.private_file("info/exclude").map(|file| files::read_lossy(&file)).transpose()?;
        Ok(patterns.is_some_and(|patterns| patterns.starts_with(&self.source.ignored)))
    }

    fn alternates(&self) -> String {
        format!("{}/objects\n", self.source.repo.common_dir.display())
    }

    /// A file in it, if confined code has left it a plain file.
    pub fn private_file(&self, name: &str) -> Option<PathBuf> {
        self.locate(&Path::new(".git").join(name)).filter(|path| path.is_file())
    }

    /// The paths in which its index differs from `tree`, which must be what the engine's index holds.
    pub fn staged_privately(&self, tree: &Oid) -> Result<Vec<Edit>> {
        let Some(index) = self.private_file("index") else { return Ok(Vec::new()) };
        if have_same_content(&index, &self.admin.join("index"))? {
            return Ok(Vec::new());
        }
        let args = ["diff-index", "--cached", "--name-status", "-z", "--no-renames", tree.as_str()];
        let listing = self.git.call(args).env("GIT_INDEX_FILE", index).bytes()?;
        let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
        Ok(fields.chunks_exact(2).map(|entry| Edit { change: Change::of(entry[0]), path: path_of(entry[1]) }).collect())
    }
}

/// The lengths are compared first, since confined code may have left a file of any size.
fn have_same_content(one: &Path, other: &Path) -> Result<bool> {
    let length = |file: &Path| file.metadata().map(|found| found.len()).at(file);
    Ok(length(one)? == length(other)? && files::read(one)? == files::read(other)?)
}
