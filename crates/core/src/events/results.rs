//! What a test runner says of each test, and what that proves.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::Oid;
use crate::verdict::Report;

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

/// The tests of one run of the checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    /// A suite can have thousands of tests, so the journal holds only those that differ from an earlier report. `None`
    /// is for a test that this run lacks. The results of a few chosen tests are whole.
    pub results: Vec<(TestId, Option<TestStatus>)>,
    /// The first few failures, with their messages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<TestResult>,
}

/// A run of some tests that answers a question about a patch. Its result makes no tree green or red.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    /// The tests, their fixtures and their set-up are this commit's, and the rest is that of the order.
    pub tests_from: Option<Oid>,
    /// A test with no name stands for its whole file, and an empty list for every test.
    pub only: Vec<TestId>,
    /// A test for a fault may hang where the fault is still there.
    pub limit_ms: u64,
}

/// What running the tests has shown about a patch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    pub evidence: Evidence,
    /// The first few of the new tests that fail without the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fail_on_base: Vec<TestId>,
    /// Tests that passed without the patch and do not with it, the renamed ones included.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<TestId>,
    /// Tests that failed and then passed, for which the patch is not to blame.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<TestId>,
    /// Those for which it is. One lucky pass of a later head does not clear them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub made_flaky: Vec<TestId>,
    /// By fingerprint.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub findings: BTreeMap<String, Report>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub tests_run: usize,
    pub tests_added: usize,
    pub fail_on_base: usize,
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.tests_run == 1 { "" } else { "s" };
        write!(out, "{} test{plural} ran; ", self.tests_run)?;
        match (self.tests_added, self.fail_on_base) {
            (0, _) => write!(out, "none is new"),
            (1, 0) => write!(out, "1 is new; it was not seen to fail without this change"),
            (1, _) => write!(out, "1 is new; it fails without this change"),
            (added, 0) => write!(out, "{added} are new; none was seen to fail without this change"),
            (added, 1) => write!(out, "{added} are new; 1 fails without this change"),
            (added, failing) if added == failing => {
                write!(out, "{added} are new; all {added} fail without this change")
            }
            (added, failing) => write!(out, "{added} are new; {failing} fail without this change"),
        }
    }
}

/// What came of the `repro` commands that bear on one verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Repros {
    /// By position, the verdict's own findings whose command showed no defect, and what it did instead.
    pub not_shown: Vec<(usize, String)>,
    /// By id, the findings that the verdict rules fixed and whose command still fails, with the end of its output.
    pub still_failing: Vec<(String, String)>,
}

impl Repros {
    pub fn is_empty(&self) -> bool {
        self.not_shown.is_empty() && self.still_failing.is_empty()
    }
}
