//! The reports of the checks in one run. Green holds for that long.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::table::TestTable;
use crate::events::{
    Artifact, CheckFailure, CheckOrder, CheckReport, Commit, Event, Head, Purpose, Start, TestId, TestResult,
    TestStatus,
};
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemId, Oid};

#[derive(Clone, Debug, Default)]
pub struct CheckLog {
    /// The tip of the base branch, as it was last seen.
    pub base: Commit,
    /// Some tip of the base has passed in this run.
    pub base_was_green: bool,
    pub red_base_accepted: bool,
    /// What the checks write on the base.
    pub base_artifacts: BTreeSet<Artifact>,
    /// Commits that a forge made, and the items that they landed.
    pub merges: Vec<(ItemId, Commit)>,
    pub running: Vec<CheckOrder>,
    results: Vec<Arc<CheckRun>>,
    by_tree: HashMap<Oid, Vec<usize>>,
    /// By the commit of a patch that was checked together with others.
    by_patch: HashMap<Oid, Vec<usize>>,
    trees: HashMap<Oid, Oid>,
    conflicting: HashSet<Oid>,
    base_tips: HashSet<Oid>,
    /// By the tree of their order's commit, or by that commit where the tree is not known.
    trials: HashMap<Oid, Vec<Arc<CheckRun>>>,
    /// What a report's tests are differences from. It follows the first report of each run.
    reference: TestTable,
    has_renewed_reference: bool,
    /// The tests of the last tip of the base that was checked.
    base_tests: Option<TestTable>,
}

/// A run of the checks that came to its end.
#[derive(Debug)]
pub struct CheckRun {
    /// Its place among the others.
    pub number: usize,
    pub order: CheckOrder,
    pub report: CheckReport,
    pub tests: TestTable,
}

impl CheckRun {
    pub fn is_green(&self) -> bool {
        self.report.failure.is_none()
    }

    /// Whether it shows that the machine on which `failure` came still works.
    pub fn vouches_for(&self, failure: &Self) -> bool {
        self.is_green() && (self.report.worker.is_none() || self.report.worker == failure.report.worker)
    }

    pub fn has_timed_out(&self) -> bool {
        self.report.failure.as_ref().is_some_and(|failed| failed.timed_out)
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = &TestId> {
        (!self.is_green()).then(|| self.tests.with_status(TestStatus::Failed)).into_iter().flatten()
    }

    /// The first few of those, with their messages.
    pub fn failures(&self) -> &[TestResult] {
        self.report.tests.as_ref().map_or(&[], |tests| &tests.failed)
    }

    /// Whether its failing tests, or else its output, name a file that the patch changes.
    pub fn names_a_file_of(&self, head: &Head) -> bool {
        let Some(failed) = &self.report.failure else { return false };
        let tests: String = self.failures().iter().map(|test| format!("{}\n{}\n", test.id, test.message)).collect();
        let said = if tests.is_empty() { &failed.failure.message } else { &tests };
        head.measure.files.iter().any(|path| said.contains(path.rsplit('/').next().unwrap_or(path)))
    }
}

/// What is known of one tree, whoever is to blame for it.
#[derive(Clone, Copy, Debug)]
pub enum Verdict<'a> {
    Unchecked,
    Green,
    /// It has failed and then passed, but with caches that the failed run may have left.
    Doubtful,
    /// It has failed once.
    Failing(&'a CheckRun),
    Red(&'a CheckRun),
}

impl Verdict<'_> {
    /// How the run that would settle it has to start. `None` when it is settled.
    pub fn needs(self) -> Option<Start> {
        match self {
            Self::Unchecked => Some(Start::Warm),
            Self::Failing(_) => Some(Start::Setup),
            Self::Doubtful => Some(Start::Cold),
            Self::Green | Self::Red(_) => None,
        }
    }
}

impl CheckLog {
    /// The log of a run that follows this one. Nothing is green in it.
    pub(crate) fn successor(&self) -> Self {
        Self { reference: self.reference.clone(), ..Self::default() }
    }

    /// Leaves in the report only the results that the journal does not have yet.
    pub(crate) fn abridge(&self, order: &CheckOrder, report: &mut CheckReport) {
        report.artifacts.retain(|artifact| !self.base_artifacts.contains(artifact));
        if let Some(tests) = report.tests.as_mut().filter(|_| runs_every_test(order)) {
            tests.results = self.reference.differences_to(std::mem::take(&mut tests.results));
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::BaseSeen { tip } => {
                self.trees.insert(tip.id.clone(), tip.tree.clone());
                self.base_tips.insert(tip.id.clone());
                self.base = tip.clone();
            }
            Event::Staged { head: Some(head), .. } => drop(self.trees.insert(head.commit.clone(), head.tree.clone())),
            Event::RedBaseAccepted { .. } => self.red_base_accepted = true,
            Event::MergeSeen { item, commit } => self.merges.push((item.clone(), commit.clone())),
            Event::CheckStarted { order } => self.running.push(order.clone()),
            Event::CheckEnded { order, report } => {
                self.running.retain(|other| other != order);
                if let Some(report) = report {
                    self.add(order, report);
                }
            }
            _ => return,
        }
        if let Some(tests) = self.tests_at(&self.base.id) {
            self.base_tests = Some(tests.clone());
        }
        self.base_was_green |= self.is_green(&self.base.tree);
        let artifacts: Vec<_> = self.runs_on(&self.base.tree).flat_map(|run| run.report.artifacts.clone()).collect();
        self.base_artifacts.extend(artifacts);
    }

    fn add(&mut self, order: &CheckOrder, report: &CheckReport) {
        let number = self.results.len();
        let tests = self.table_of(order, report);
        let run = Arc::new(CheckRun { number, order: order.clone(), report: report.clone(), tests });
        if order.trial.is_some() {
            let key = self.tree_of(&order.commit).unwrap_or(&order.commit).clone();
            return self.trials.entry(key).or_default().push(run);
        }
        self.trees.insert(report.commit.id.clone(), report.commit.tree.clone());
        self.by_tree.entry(report.commit.tree.clone()).or_default().push(number);
        self.conflicting.extend(report.conflicting.iter().cloned());
        for patch in order.patches.iter().filter(|patch| !report.conflicting.contains(&patch.commit)) {
            self.by_patch.entry(patch.commit.clone()).or_default().push(number);
        }
        self.results.push(run);
    }

    fn table_of(&mut self, order: &CheckOrder, report: &CheckReport) -> TestTable {
        let Some(tests) = &report.tests else { return TestTable::default() };
        if !runs_every_test(order) {
            return TestTable::default().with(&tests.results);
        }
        if std::mem::replace(&mut self.has_renewed_reference, true) {
            return self.reference.with(&tests.results);
        }
        self.reference.absorb(&tests.results);
        self.reference.clone()
    }

    /// A person who retries an item may have mended what made it fail.
    pub(crate) fn forget(&mut self, tree: &Oid) {
        self.by_tree.remove(tree);
        self.trials.remove(tree);
    }

    /// Oldest first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &CheckRun> {
        self.results.iter().map(Arc::as_ref)
    }

    pub fn runs_on<'a>(&'a self, tree: &Oid) -> impl DoubleEndedIterator<Item = &'a CheckRun> + use<'a> {
        self.by_tree.get(tree).into_iter().flatten().map(|number| &*self.results[*number])
    }

    /// The runs in which this patch was checked together with others.
    pub fn batches_with<'a>(&'a self, patch: &Oid) -> impl DoubleEndedIterator<Item = &'a CheckRun> + use<'a> {
        self.by_patch.get(patch).into_iter().flatten().map(|number| &*self.results[*number])
    }

    pub fn runs_after(&self, run: &CheckRun) -> impl Iterator<Item = &CheckRun> {
        self.results[run.number + 1..].iter().map(Arc::as_ref)
    }

    /// The trials on this commit's source, oldest first.
    pub fn trials_of<'a>(&'a self, commit: &Oid) -> impl Iterator<Item = &'a CheckRun> + use<'a> {
        let trials = [Some(commit), self.tree_of(commit)].map(|key| self.trials.get(key?));
        trials.into_iter().flatten().flatten().map(Arc::as_ref)
    }

    /// The tests of the commit's last green run, or else of its last.
    pub fn tests_at(&self, commit: &Oid) -> Option<&TestTable> {
        self.runs_on(self.tree_of(commit)?).max_by_key(|run| run.is_green()).map(|run| &run.tests)
    }

    pub fn base_tests(&self) -> Option<&TestTable> {
        self.base_tests.as_ref()
    }

    /// Whether the test has failed on a tip of the base that passed at another time.
    pub fn has_failed_on_the_base(&self, id: &TestId) -> bool {
        let is_on_base =
            |run: &&CheckRun| self.was_base(&run.report.commit.id) && self.is_green(&run.report.commit.tree);
        self.runs().filter(is_on_base).any(|run| run.tests.status(id) == Some(TestStatus::Failed))
    }

    /// Whether the test has failed on a tree that is red.
    pub fn fails_somewhere(&self, id: &TestId) -> bool {
        let mut failed = self.runs().filter(|run| run.tests.status(id) == Some(TestStatus::Failed));
        failed.any(|run| matches!(self.verdict(&run.report.commit.tree), Verdict::Red(_)))
    }

    pub fn has_conflicted(&self, patch: &Oid) -> bool {
        self.conflicting.contains(patch)
    }

    /// Whether the base has been at this commit in this run.
    pub fn was_base(&self, commit: &Oid) -> bool {
        self.base_tips.contains(commit)
    }

    pub fn tree_of(&self, commit: &Oid) -> Option<&Oid> {
        self.trees.get(commit)
    }

    pub fn is_green(&self, tree: &Oid) -> bool {
        matches!(self.verdict(tree), Verdict::Green)
    }

    /// A failure counts when it comes twice, so that a flaky check costs nobody a turn. A timeout is too dear to repeat.
    pub fn verdict(&self, tree: &Oid) -> Verdict<'_> {
        let mut verdict = Verdict::Unchecked;
        for run in self.runs_on(tree) {
            let has_failed = !matches!(verdict, Verdict::Unchecked | Verdict::Green);
            verdict = match &run.report.failure {
                Some(failure) if has_failed || failure.timed_out => Verdict::Red(run),
                Some(_) => Verdict::Failing(run),
                None if has_failed && run.report.had_caches && run.order.start != Start::Cold => Verdict::Doubtful,
                None => Verdict::Green,
            };
        }
        verdict
    }

    /// The commands that have failed on a tree which is green now.
    pub fn flaky_on(&self, tree: &Oid) -> Vec<String> {
        let failures = self.runs_on(tree).filter_map(|run| run.report.failure.as_ref());
        let commands: BTreeSet<_> = failures.map(|failure| failure.command.clone()).collect();
        commands.into_iter().collect()
    }

    /// A run of the checks on one commit.
    pub fn order(&self, purpose: Purpose, commit: &Oid, start: Start) -> CheckOrder {
        let purpose = if *commit == self.base.id { Purpose::Base } else { purpose };
        CheckOrder {
            purpose,
            commit: commit.clone(),
            patches: Vec::new(),
            parts: Vec::new(),
            items: Vec::new(),
            start,
            trial: None,
        }
    }
}

impl CheckFailure {
    /// The command exited with 0, and its tests cannot be taken to have passed.
    pub fn despite_its_status(command: &str, why: impl Into<String>) -> Self {
        Self {
            command: command.into(),
            failure: Failure::new(FailureClass::TestFailure, why),
            timed_out: false,
            status: Some(0),
            lacks: Vec::new(),
            refused: Vec::new(),
        }
    }
}

fn runs_every_test(order: &CheckOrder) -> bool {
    order.trial.as_ref().is_none_or(|trial| trial.only.is_empty())
}
