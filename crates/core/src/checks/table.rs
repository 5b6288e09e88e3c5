//! The result of each test in one run of the checks.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::events::{TestId, TestStatus};

/// Runs differ in few tests, so they share a table and each keeps its differences from that.
#[derive(Clone, Debug, Default)]
pub struct TestTable {
    shared: Arc<BTreeMap<TestId, TestStatus>>,
    differences: BTreeMap<TestId, Option<TestStatus>>,
}

impl TestTable {
    pub fn status(&self, id: &TestId) -> Option<TestStatus> {
        self.differences.get(id).copied().unwrap_or_else(|| self.shared.get(id).copied())
    }

    pub fn has_passed(&self, id: &TestId) -> bool {
        self.status(id) == Some(TestStatus::Passed)
    }

    pub fn all(&self) -> impl Iterator<Item = (&TestId, TestStatus)> {
        let unchanged = self.shared.iter().filter(|(id, _)| !self.differences.contains_key(id));
        let changed = self.differences.iter().filter_map(|(id, status)| Some((id, (*status)?)));
        unchanged.map(|(id, status)| (id, *status)).chain(changed)
    }

    pub fn with_status(&self, wanted: TestStatus) -> impl Iterator<Item = &TestId> {
        self.all().filter(move |(_, status)| *status == wanted).map(|(id, _)| id)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// The tests that passed here and did not in `other`, in order.
    pub fn passed_unlike(&self, other: &TestTable) -> Vec<TestId> {
        let differs = |id: &&TestId| self.has_passed(id) && !other.has_passed(id);
        let mut ids: Vec<_> = if Arc::ptr_eq(&self.shared, &other.shared) {
            self.differences.keys().chain(other.differences.keys()).filter(differs).cloned().collect()
        } else {
            self.all().map(|(id, _)| id).filter(differs).cloned().collect()
        };
        ids.sort();
        ids.dedup();
        ids
    }

    pub(crate) fn with(&self, differences: &[(TestId, Option<TestStatus>)]) -> Self {
        let mut table = self.clone();
        table.differences.extend(differences.iter().cloned());
        table
    }

    /// What [`Self::with`] needs to give a table of just these results.
    pub(crate) fn differences_to(
        &self,
        results: Vec<(TestId, Option<TestStatus>)>,
    ) -> Vec<(TestId, Option<TestStatus>)> {
        let mut results: BTreeMap<_, _> = results.into_iter().collect();
        for (id, _) in self.all() {
            if !results.contains_key(id) {
                results.insert(id.clone(), None);
            }
        }
        results.into_iter().filter(|(id, status)| self.status(id) != *status).collect()
    }

    /// Makes these differences part of what later tables share.
    pub(crate) fn absorb(&mut self, differences: &[(TestId, Option<TestStatus>)]) {
        let shared = Arc::make_mut(&mut self.shared);
        for (id, status) in differences {
            match status {
                Some(status) => shared.insert(id.clone(), *status),
                None => shared.remove(id),
            };
        }
    }
}
