//! What inspection found in a patch, as the journal stores it.

use serde::{Deserialize, Serialize};

/// A way in which a change makes the checks prove less, such as a test that it deleted or a rule that it switched off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The same for as long as the same weakening stands, whatever else in the file moves.
    pub fingerprint: String,
    pub file: String,
    pub title: String,
    /// The lines that were removed, altered or added.
    pub quote: String,
    /// What is wrong and what to do about it, unless that is to restore a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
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
    #[serde(skip_serializing_if = "Parts::is_empty")]
    pub parts: Parts,
}

/// How a patch divides into source and tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub changes_source: bool,
    /// It changes a fixture, a mock or set-up, on which any test may depend.
    pub changes_set_up: bool,
    /// The files whose tests it changes or removes, under the names that they had.
    pub old_test_files: Vec<String>,
    /// The files whose tests it changes or adds, under the names that they have.
    pub new_test_files: Vec<String>,
    /// How many more tests those files define than they did.
    pub new_definitions: usize,
}

impl Parts {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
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
