//! What the engine measures in a change by itself, whatever any agent says about it.

use serde::{Deserialize, Serialize};

/// One file of a change, whole, before and after.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// The path that it was renamed from.
    pub renamed_from: Option<String>,
    /// `None` where the file does not exist. A binary file's text is empty; a symbolic link's is its target.
    pub before: Option<String>,
    pub after: Option<String>,
    pub binary: bool,
    pub symlink: bool,
    /// Lines added plus lines removed.
    pub changed_lines: usize,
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
