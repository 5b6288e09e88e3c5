//! What inspection found in a patch, as the journal stores it.

use serde::{Deserialize, Serialize};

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
    /// Each private key, token or copied `.env` that the patch adds: where, of what kind and its digest, never the value.
    pub secrets: Vec<String>,
}

impl Measure {
    /// Whether this has something for the gate that `approved` did not.
    pub fn raises_more_than(&self, approved: &Measure) -> bool {
        let is_known = |fingerprint: &String| approved.violations.iter().any(|known| known.fingerprint == *fingerprint);
        self.held.iter().any(|path| !approved.held.contains(path))
            || self.secrets.iter().any(|secret| !approved.secrets.contains(secret))
            || self.conflict_markers.len() > approved.conflict_markers.len()
            || self.violations.iter().any(|violation| !is_known(&violation.fingerprint))
    }
}
