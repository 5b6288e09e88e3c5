//! What has changed in a worktree, and making a tree of it. Paths stay bytes, as a file name need not be text.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::path_of;
use crate::system::files;
use crate::workspace::worktree::Worktree;

/// Git is kept out of submodules, where it would obey the settings of a repository that confined code can write.
const STATUS: [&str; 7] = [
    "status",
    "--porcelain",
    "-z",
    "--untracked-files=all",
    "--ignored=matching",
    "--no-renames",
    "--ignore-submodules=dirty",
];

#[derive(Default)]
pub struct Status {
    /// The files that differ from the commit, less ignored ones.
    pub edits: Vec<Edit>,
    /// A folder that a pattern matches stands for all that is in it.
    pub ignored: Vec<PathBuf>,
    /// Git only warns of a folder that it may not read.
    pub has_warnings: bool,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

impl Change {
    /// From git's one or two letters, of which the last is about the file as it is now.
    pub(super) fn of(status: &[u8]) -> Self {
        match status.trim_ascii_end() {
            [.., b'D'] => Self::Deleted,
            [b'?' | b'A', ..] => Self::Added,
            _ => Self::Modified,
        }
    }
}

impl Worktree {
    /// A repository that was made in the worktree becomes a plain folder, since git would commit only the name of a
    /// commit that nobody else has.
    pub fn status(&self) -> Result<Status> {
        let folds_case = self.folds_case();
        let options: &[&str] = if folds_case { &["-c", "core.ignoreCase=false"] } else { &[] };
        loop {
            let listing = self.git.call([options, &STATUS].concat()).success()?;
            let mut status = Status { has_warnings: !listing.stderr.is_empty(), ..Status::default() };
            for (letters, path) in listing.stdout.split(|byte| *byte == 0).filter_map(|entry| entry.split_at_checked(3))
            {
                match letters {
                    b"!! " => status.ignored.push(path_of(path)),
                    _ => status.edits.push(Edit { change: Change::of(letters), path: path_of(path) }),
                }
            }
            let folders = status.edits.extract_if(.., |edit| self.is_repository(edit));
            let nested: Vec<_> = folders.filter(|folder| folder.change == Change::Added).collect();
            if nested.is_empty() {
                if folds_case && !status.edits.is_empty() {
                    let tracked = self.git.call(["ls-files", "-z"]).bytes()?;
                    complete_renames(&mut status.edits, tracked.split(|byte| *byte == 0).map(path_of));
                }
                return Ok(status);
            }
            nested.iter().try_for_each(|folder| files::remove(&self.path.join(&folder.path).join(".git")))?;
        }
    }

    /// Writes the files that `commit` adds to its parent, where nothing is in their way. They stay untracked.
    pub fn restore_added(&self, commit: &Oid) -> Result<()> {
        let added = ["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=A", commit.as_str()];
        let paths: Vec<_> = self.git.call(added).bytes()?.split(|byte| *byte == 0).map(path_of).collect();
        let is_free = |path: &&Path| self.locate(path).is_some_and(|file| !file.exists());
        let paths = separated(paths.iter().map(PathBuf::as_path).filter(is_free));
        if paths.is_empty() {
            return Ok(());
        }
        self.git.call(["restore", "--worktree", "--source", commit.as_str()]).pathspec(&paths)?.run()
    }

    /// Asks about the worktree's own name, since an agent can make any file inside it.
    fn folds_case(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default();
        let other = name.to_ascii_uppercase();
        other != name && self.path.with_file_name(other).exists()
    }

    fn is_repository(&self, edit: &Edit) -> bool {
        let has_git = |folder: PathBuf| folder.join(".git").symlink_metadata().is_ok();
        edit.change != Change::Deleted && self.locate(&edit.path).is_some_and(has_git)
    }

    /// The commit's tree with these edits, and those that were staged before.
    pub fn stage(&self, edits: &[Edit]) -> Result<Oid> {
        let edits = edits.iter().filter(|edit| !self.is_repository(edit));
        let (deleted, written): (Vec<_>, Vec<_>) = edits.partition(|edit| edit.change == Change::Deleted);
        for (how, edits) in [(&["--force-remove"][..], deleted), (&["--add", "--remove", "--replace"], written)] {
            if !edits.is_empty() {
                let paths = separated(edits.iter().map(|edit| edit.path.as_path()));
                self.git.call(["update-index", "-z"]).args(how).arg("--stdin").input(&paths)?.run()?;
            }
        }
        self.git.call(["write-tree"]).oid()
    }

    /// The tree that was staged, with these paths as the commit has them.
    pub fn unstage(&self, paths: &[String]) -> Result<Oid> {
        let paths = separated(paths.iter().map(Path::new));
        self.git.call(["reset", "--quiet", "--no-refresh"]).pathspec(&paths)?.run()?;
        self.stage(&[])
    }
}

fn separated<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    paths.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect()
}

/// Adds the removal of each of the `tracked` files that an added one has replaced. Where the file system ignores the case
/// of letters, as macOS's does, git finds the old name still there.
fn complete_renames(edits: &mut Vec<Edit>, tracked: impl Iterator<Item = PathBuf>) {
    let folded = |path: &PathBuf| path.to_string_lossy().to_lowercase();
    let added = edits.iter().filter(|edit| edit.change == Change::Added);
    let added: HashMap<_, _> = added.map(|edit| (folded(&edit.path), edit.path.clone())).collect();
    for old in tracked.filter(|old| added.get(&folded(old)).is_some_and(|new| new != old)) {
        edits.retain(|edit| edit.path != old);
        edits.push(Edit { path: old, change: Change::Deleted });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_name_goes_whether_or_not_the_file_was_edited_too() {
        let edit = |(path, change): (&str, Change)| Edit { path: path.into(), change };
        let seen = [
            ("Src/a.rs", Change::Modified),
            ("src/a.rs", Change::Added),
            ("readme", Change::Added),
            ("b", Change::Added),
        ];
        let mut edits = seen.map(edit).to_vec();
        complete_renames(&mut edits, ["README", "Src/a.rs", "b", "c"].map(PathBuf::from).into_iter());
        let deleted =
            edits.iter().filter(|edit| edit.change != Change::Added).map(|edit| (edit.path.to_str(), edit.change));
        assert_eq!(
            deleted.collect::<Vec<_>>(),
            [(Some("README"), Change::Deleted), (Some("Src/a.rs"), Change::Deleted)]
        );
    }
}
