//! What a test runner says of each test.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A test, under a name that is the same in every worktree and in every run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// From the root of the tree. Some runners do not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// With the classes, modules or groups around it, and without the file.
    pub name: String,
}

impl fmt::Display for TestId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.file {
            Some(file) => write!(out, "{file}: {}", self.name),
            None => write!(out, "{}", self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub id: TestId,
    pub status: TestStatus,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// Best first, so that the worst of several results of one test is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// Also one that is expected to fail.
    Skipped,
    Failed,
}
