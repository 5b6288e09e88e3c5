//! What the engine measures in a change by itself, whatever any agent says about it. No I/O.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod ci;
mod evidence;
mod fingerprints;
mod held;
mod integrity;
mod language;
mod markers;
mod paths;
mod secrets;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use shipwheel_core::measure::Measure;

pub use evidence::quote_found;
pub use fingerprints::keep_fingerprints;
pub use held::{Base, Policy, TrackedFile};
pub use language::parses;
pub use secrets::{SECRET_MARK, is_env_file, mask_secrets, printable};

/// One file of a change, whole, before and after.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// The path that it was renamed from.
    pub renamed_from: Option<String>,
    /// `None` where the file does not exist. A binary file's text is empty; a symbolic link's is its target.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Git's names for the contents before and after, which tell binary files apart.
    pub blobs: [String; 2],
    pub binary: bool,
    /// What is [`printable`] in a binary file, before and after.
    pub printable: [String; 2],
    /// A side was too large to be read, before and after. It counts as binary.
    pub unread: [bool; 2],
    pub loses_execute_bit: bool,
    pub symlink: bool,
    /// Lines added plus lines removed.
    pub changed_lines: usize,
}

impl FileChange {
    fn old_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }

    /// Its path, and the other side of a rename.
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.renamed_from.as_deref().into_iter().chain([self.path.as_str()])
    }

    fn old_text(&self) -> &str {
        self.before.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    fn new_text(&self) -> &str {
        self.after.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }
}

/// Measures a whole patch.
pub fn measure(changes: &[FileChange], policy: &Policy) -> Measure {
    let is_doc = |change: &FileChange| !change.symlink && change.paths().all(paths::is_documentation);
    let conflicted = changes.iter().filter(|change| markers::adds_conflict_marker(change));
    Measure {
        files: changes.iter().map(|change| change.path.clone()).collect(),
        changed_lines: changes.iter().map(|change| change.changed_lines).sum(),
        has_binary: changes.iter().any(|change| change.binary),
        docs_only: !changes.is_empty() && changes.iter().all(is_doc),
        held: policy.held(changes),
        violations: integrity::violations(changes, policy),
        conflict_markers: conflicted.map(|change| change.path.clone()).collect(),
        secrets: secrets::added(changes),
    }
}

/// The paths in QA's own diff that are anything but added tests.
pub fn qa_overreach(changes: &[FileChange], policy: &Policy) -> Vec<String> {
    let edited = changes.iter().filter(|change| !integrity::only_adds_tests(change, policy));
    let mut paths: BTreeSet<_> = edited.flat_map(FileChange::paths).map(str::to_owned).collect();
    paths.extend(policy.held(changes));
    paths.extend(integrity::violations(changes, policy).into_iter().map(|violation| violation.file));
    paths.into_iter().collect()
}

/// Whether `word` is in a list of words separated by single spaces.
fn among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.as_bytes().split(|&byte| byte == b' ').any(|other| other == word.as_bytes())
}
