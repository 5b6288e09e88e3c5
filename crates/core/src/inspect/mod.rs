//! What the engine measures in a change by itself, whatever any agent says about it.

mod evidence;
mod held;
mod integrity;
mod markers;
mod paths;
mod secrets;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use evidence::quote_found;
pub use held::Policy;
pub use secrets::{SECRET_MARK, is_env_file, mask_secrets};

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

/// A test that a change deleted, altered or switched off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The same for as long as the same weakening stands, whatever else in the file moves.
    pub fingerprint: String,
    pub file: String,
    pub title: String,
    /// The lines that were removed, altered or added.
    pub quote: String,
}

/// The facts about a whole patch, from its fork point to its head.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measure {
    pub files: Vec<String>,
    pub changed_lines: usize,
    pub has_binary: bool,
    pub docs_only: bool,
    /// Paths that wait for a person.
    pub held: Vec<String>,
    pub violations: Vec<Violation>,
    /// Files to which the patch adds a conflict marker.
    pub conflict_markers: Vec<String>,
    /// Each private key, token or copied `.env` that the patch adds: where and of what kind, never the value.
    pub secrets: Vec<String>,
}

impl Measure {
    /// Whether this has something for the gate that `approved` did not.
    pub fn raises_more_than(&self, approved: &Measure) -> bool {
        let is_known = |fingerprint: &String| approved.violations.iter().any(|known| known.fingerprint == *fingerprint);
        self.held.iter().any(|path| !approved.held.contains(path))
            || self.secrets.len() > approved.secrets.len()
            || self.conflict_markers.len() > approved.conflict_markers.len()
            || self.violations.iter().any(|violation| !is_known(&violation.fingerprint))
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
