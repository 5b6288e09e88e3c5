//! Trees that have one side's source and the other side's tests.

use shipwheel_core::ids::Oid;
use shipwheel_inspect::{Part, graft, part_of};

use crate::Result;
use crate::git::patch::ABSENT;
use crate::git::repo::Repo;

impl Repo {
    /// `tree` with the tests, fixtures and test set-up of `other` in place of its own.
    pub fn with_tests_of(&self, tree: &Oid, other: &Oid) -> Result<Oid> {
        let listing = self.git.call(["diff-tree", "-r", "-z", "--raw", tree.as_str(), other.as_str()]).fields()?;
        let mut entries = String::new();
        for [raw, path] in listing.as_chunks().0 {
            let [_, mode, _, blob, _] = raw.split(' ').collect::<Vec<_>>()[..] else { continue };
            let blob = match part_of(path) {
                Part::Test if mode == ABSENT && self.is_named_by_the_build(tree, path)? => None,
                Part::Test | Part::TestSupport => Some(Oid::new(blob)),
                Part::Source if path.ends_with(".rs") => self.with_inline_tests_of(tree, other, path)?,
                Part::Source | Part::Inert => None,
            };
            entries.extend(blob.map(|blob| format!("{mode} {blob}\t{path}\0")));
        }
        self.edit_tree(tree, |indexed| {
            indexed(&["update-index", "-z", "--index-info"]).input(entries.as_bytes())?.run()
        })
    }

    /// Whether a build file names this source, so that removing it would break the build.
    fn is_named_by_the_build(&self, tree: &Oid, path: &str) -> Result<bool> {
        if ![".c", ".cc", ".cpp", ".cxx", ".rs"].iter().any(|extension| path.ends_with(extension)) {
            return Ok(false);
        }
        for manifest in ["CMakeLists.txt", "Cargo.toml", "Makefile", "meson.build"] {
            if self.file(tree, manifest)?.is_some_and(|text| text.contains(path)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` if either side lacks the file, or it does not parse.
    fn with_inline_tests_of(&self, tree: &Oid, other: &Oid, path: &str) -> Result<Option<Oid>> {
        let texts = self.file(tree, path)?.zip(self.file(other, path)?);
        let Some(text) = texts.and_then(|(source, tests)| graft(&source, &tests)) else { return Ok(None) };
        self.write_blob(text.as_bytes()).map(Some)
    }
}
