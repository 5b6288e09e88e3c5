//! Moves a patch onto another commit, and settles the conflicts that are no disagreement. None of this needs a working tree.

use shipwheel_core::ids::Oid;
use shipwheel_inspect::still_parses;

use crate::git::call::{Call, fields};
use crate::git::lockfiles;
use crate::git::repo::Repo;
use crate::{At, Result};

/// Longer than the markers and the rulers that a file may hold as text.
const MARKER_SIZE: usize = 211;

pub struct Merged {
    /// With conflict markers in the files that conflict.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// Applies the patch from `fork` to `commit` on top of `onto`, which may be a commit or a tree.
    pub fn transplant(&self, fork: &Oid, commit: &Oid, onto: &Oid) -> Result<Merged> {
        let onto = self.tree_of(onto)?;
        if onto == self.tree_of(fork)? {
            return Ok(Merged { tree: self.tree_of(commit)?, conflicts: Vec::new() });
        }
        // `fork` is the merge base, whatever the real history is. Code that is in the fork but was never landed then
        // counts as removed. An older git learns that only from a commit that has `fork` as its parent.
        let merge = self.git.call(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let merge = match self.git.merges_trees {
            true => merge.args(["--merge-base", fork.as_str(), onto.as_str()]),
            false => merge.arg(self.commit(&onto, fork, "Merge target")?.as_str()),
        };
        let mut merge = merge.arg(commit.as_str());
        let output = merge.output()?;
        let mut listed = fields(&output.stdout).into_iter().filter(|field| !field.is_empty());
        let (Some(code @ (0 | 1)), Some(tree)) = (output.status.code(), listed.next()) else {
            return Err(merge.failure(&output));
        };
        let mut conflicts: Vec<_> = listed.collect();
        if code == 1 && conflicts.is_empty() {
            conflicts.push("(a renamed directory)".into());
        }
        Ok(Merged { tree: Oid::new(&tree), conflicts })
    }

    /// As [`Self::transplant`], but where both sides only add lines at one place, both are kept if the file still parses.
    pub fn merge(&self, fork: &Oid, commit: &Oid, onto: &Oid) -> Result<Merged> {
        let Merged { tree, conflicts: all } = self.transplant(fork, commit, onto)?;
        let (mut settled, mut conflicts) = (Vec::new(), Vec::new());
        for path in all {
            // Without markers, the file is binary or an attribute says that it is not to be merged.
            let is_text = self.file(&tree, &path)?.is_some_and(|text| text.contains("<<<<<<<"));
            let mut both = None;
            if is_text && lockfiles::find(&path).is_none() {
                let options = ["--diff3", &format!("--marker-size={MARKER_SIZE}")];
                both = self.merge_file(&path, [onto, fork, commit], &options)?.and_then(|text| keep_both(&text));
            }
            let before = self.file(fork, &path)?.unwrap_or_default();
            match both.filter(|text| still_parses(&path, &before, &String::from_utf8_lossy(text))) {
                Some(text) => settled.push((path, text)),
                None => conflicts.push(path),
            }
        }
        Ok(Merged { tree: self.replace_files(&tree, &settled)?, conflicts })
    }

    /// One file, merged from the current, the common and the other version. `None` unless it is text in all three.
    pub fn merge_file(&self, path: &str, versions: [&Oid; 3], options: &[&str]) -> Result<Option<Vec<u8>>> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let files = ["current", "common", "other"].map(|name| folder.path().join(name));
        for (file, version) in files.iter().zip(versions) {
            let Some(mut bytes) = self.read(&format!("{version}:{path}"))? else { return Ok(None) };
            // Adding to a file that lacks its last newline would otherwise count as changing its last line.
            if bytes.last().is_some_and(|last| *last != b'\n') {
                bytes.push(b'\n');
            }
            std::fs::write(file, bytes).at(file)?;
        }
        let output = self.git.call(["merge-file", "--stdout"]).args(options).args(&files).output()?;
        // The code counts the conflicts, up to 127.
        Ok(matches!(output.status.code(), Some(0..=127)).then_some(output.stdout))
    }

    /// A file that is there stays executable if it was, and any other is added.
    pub fn replace_files(&self, tree: &Oid, files: &[(String, Vec<u8>)]) -> Result<Oid> {
        let blobs = files.iter().map(|(path, bytes)| Ok((path.as_str(), self.write_blob(bytes)?)));
        self.with_blobs(tree, &blobs.collect::<Result<Vec<_>>>()?)
    }

    /// `tree` with these blobs at these paths.
    pub fn with_blobs(&self, tree: &Oid, blobs: &[(&str, Oid)]) -> Result<Oid> {
        if blobs.is_empty() {
            return Ok(tree.clone());
        }
        self.edit_tree(tree, |indexed| {
            blobs.iter().try_for_each(|(path, blob)| {
                let entry = indexed(&["ls-files", "--stage", "--", &format!(":(top,literal){path}")]).text()?;
                let mode = if entry.starts_with("100755") { "100755" } else { "100644" };
                indexed(&["update-index", "--add", "--cacheinfo", mode, blob.as_str(), path]).run()
            })
        })
    }

    /// `edit` is given a git whose index is a temporary one that holds `tree`.
    pub(super) fn edit_tree(
        &self,
        tree: &Oid,
        edit: impl FnOnce(&dyn Fn(&[&str]) -> Call) -> Result<()>,
    ) -> Result<Oid> {
        self.git.with_temporary_index(|indexed| {
            indexed(&["read-tree", tree.as_str()]).run()?;
            edit(indexed)?;
            indexed(&["write-tree"]).oid()
        })
    }

    pub(super) fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.git.call(["hash-object", "-w", "--stdin"]).input(bytes)?.oid()
    }

    /// The messages of the commits after `from` that changed these files.
    pub fn log_of(&self, from: &Oid, to: &Oid, files: &[String]) -> Result<String> {
        let log = ["log", "--ignore-missing", "--no-show-signature", "--max-count=10", "--format=%h %s%n%b"];
        let files = files.iter().map(|path| format!(":(top,literal){path}"));
        self.git.call(log).args([to.as_str(), &format!("^{from}"), "--"]).args(files).text()
    }
}

/// A file with diff3 markers, without them. `None` if either side changed a line that was there before, or if one
/// addition would end up inside the other.
fn keep_both(marked: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    // The last marker, of which `>` ends a conflict.
    let mut section = b'>';
    let (mut first_indents, mut second_indents) = (Vec::new(), Vec::new());
    for line in marked.split_inclusive(|byte| *byte == b'\n') {
        if let Some(mark) = b"<|=>".iter().find(|mark| line.starts_with(&[**mark; MARKER_SIZE])) {
            section = *mark;
            if section == b'>' {
                // The second addition must start at the depth to which the first one returns.
                if first_indents.iter().min().zip(second_indents.first()).is_some_and(|(outer, next)| outer != next) {
                    return None;
                }
                first_indents.clear();
                second_indents.clear();
            }
            continue;
        }
        let indent = line.iter().position(|byte| !byte.is_ascii_whitespace());
        match section {
            b'|' => return None,
            b'<' => first_indents.extend(indent),
            b'=' => second_indents.extend(indent),
            _ => {}
        }
        text.extend(line);
    }
    Some(text)
}
