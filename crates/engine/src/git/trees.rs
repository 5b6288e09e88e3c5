//! Lists what a commit holds. Commits that follow each other share nearly all their trees, so few have to be read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use shipwheel_core::ids::Oid;
use shipwheel_core::text::hex;

use crate::git::call::path_of;
use crate::git::repo::{Repo, Trees};
use crate::{Error, Result};

/// Bounds links that lead to each other.
const MOST_LINKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Link,
    Folder,
    Submodule,
}

/// One walk through a commit's trees.
struct Listing<'a> {
    repo: &'a Repo,
    known: &'a Trees,
    visited: Trees,
    entries: Vec<(PathBuf, Kind)>,
}

impl Repo {
    /// Every path of a commit or a tree, as `git ls-tree -r -t` lists them.
    pub fn entries(&self, commit: &Oid) -> Result<Vec<(PathBuf, Kind)>> {
        let mut known = self.shared.trees.lock().unwrap_or_else(PoisonError::into_inner);
        let mut listing = Listing { repo: self, known: &known, visited: Trees::new(), entries: Vec::new() };
        listing.add(Path::new(""), self.tree_of(commit)?)?;
        let Listing { visited, entries, .. } = listing;
        *known = visited;
        Ok(entries)
    }

    /// The paths of [`Self::entries`] that are no folders, as text.
    pub fn files(&self, commit: &Oid) -> Result<impl Iterator<Item = (String, Kind)> + use<>> {
        let files = self.entries(commit)?.into_iter().filter(|(_, kind)| *kind != Kind::Folder);
        Ok(files.map(|(path, kind)| (path.to_string_lossy().into_owned(), kind)))
    }

    /// Reads the files of a commit as a checkout would give them, through links that stay inside it.
    pub fn reader(&self, commit: &Oid) -> Result<impl Fn(&str) -> Option<Vec<u8>> + use<>> {
        let links = self.files(commit)?.filter(|(_, kind)| *kind == Kind::Link);
        let links: HashSet<_> = links.map(|(path, _)| path).collect();
        let (repo, commit) = (self.clone(), commit.clone());
        Ok(move |path: &str| {
            let mut path = path.to_owned();
            for _ in 0..MOST_LINKS {
                path = without_dots(&path)?;
                let content = repo.read(&format!("{commit}:{path}")).ok()??;
                if !links.contains(&path) {
                    return Some(content);
                }
                let target = String::from_utf8(content).ok().filter(|target| !target.starts_with('/'))?;
                path = format!("{path}/../{target}");
            }
            None
        })
    }
}

/// `None` if the path leaves the tree.
fn without_dots(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(parts.join("/"))
}

impl Listing<'_> {
    fn add(&mut self, folder: &Path, id: Oid) -> Result<()> {
        let unreadable = || Error::Git { command: "cat-file".into(), output: format!("cannot read the tree {id}") };
        let tree = match self.known.get(&id) {
            Some(tree) => Arc::clone(tree),
            None => self.repo.read(id.as_str())?.ok_or_else(unreadable)?.into(),
        };
        let id_bytes = id.as_str().len() / 2;
        let mut rest = &tree[..];
        while !rest.is_empty() {
            let (kind, name, after_name) = split_entry(rest).ok_or_else(unreadable)?;
            let (target, after_entry) = after_name.split_at_checked(id_bytes).ok_or_else(unreadable)?;
            let path = folder.join(path_of(name));
            if kind == Kind::Folder {
                self.entries.push((path.clone(), kind));
                self.add(&path, Oid::new(&hex(target)))?;
            } else {
                self.entries.push((path, kind));
            }
            rest = after_entry;
        }
        self.visited.insert(id, tree);
        Ok(())
    }
}

/// An entry is an octal mode, a space, a name and a zero, and then the bytes of an id.
fn split_entry(tree: &[u8]) -> Option<(Kind, &[u8], &[u8])> {
    let space = tree.iter().position(|byte| *byte == b' ')?;
    let end = tree.iter().position(|byte| *byte == 0)?;
    let kind = match u32::from_str_radix(str::from_utf8(&tree[..space]).ok()?, 8).ok()? >> 12 {
        0o04 => Kind::Folder,
        0o10 => Kind::File,
        0o12 => Kind::Link,
        _ => Kind::Submodule,
    };
    Some((kind, tree.get(space + 1..end)?, &tree[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;
    use crate::system::files;

    #[test]
    fn the_entries_are_those_that_git_lists() {
        let sample = Sample::new();
        let repo = &sample.repo;
        let agrees = || {
            let head = repo.require("HEAD").unwrap();
            let listed = repo.git.call(["ls-tree", "-r", "-t", "-z", "HEAD"]).fields().unwrap();
            let kind = |mode: &str| match &mode[..3] {
                "040" => Kind::Folder,
                "120" => Kind::Link,
                "160" => Kind::Submodule,
                _ => Kind::File,
            };
            let listed = listed.iter().filter_map(|entry| entry.split_once('\t'));
            let listed: Vec<_> = listed.map(|(mode, path)| (PathBuf::from(path), kind(mode))).collect();
            assert_eq!(repo.entries(&head).unwrap(), listed);
            listed.len()
        };
        assert_eq!(agrees(), 0);
        for path in ["a b/é\n.txt", "twin/one/file", "twin/other/file"] {
            files::replace(&repo.checkout.join(path), "text").unwrap();
        }
        std::os::unix::fs::symlink("twin", repo.checkout.join("link")).unwrap();
        sample.commit("Files");
        assert_eq!(agrees(), 8);
        sample
            .git("rm -rq twin/one")
            .git(&format!("update-index --add --cacheinfo 160000,{},a/module", "1".repeat(40)));
        sample.git("commit -m Submodule");
        assert_eq!(agrees(), 8);
    }
}
