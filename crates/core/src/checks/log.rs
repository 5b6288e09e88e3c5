//! The reports of the checks in one run. Green holds for that long.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::events::{Artifact, CheckOrder, CheckReport, Commit, Event, Purpose, Start};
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
}

/// A run of the checks that came to its end.
#[derive(Debug)]
pub struct CheckRun {
    /// Its place among the others.
    pub number: usize,
    pub order: CheckOrder,
    pub report: CheckReport,
}

impl CheckRun {
    pub fn is_green(&self) -> bool {
        self.report.failure.is_none()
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
        self.base_was_green |= self.is_green(&self.base.tree);
        let artifacts: Vec<_> = self.runs_on(&self.base.tree).flat_map(|run| run.report.artifacts.clone()).collect();
        self.base_artifacts.extend(artifacts);
    }

    fn add(&mut self, order: &CheckOrder, report: &CheckReport) {
        let number = self.results.len();
        self.trees.insert(report.commit.id.clone(), report.commit.tree.clone());
        self.by_tree.entry(report.commit.tree.clone()).or_default().push(number);
        self.conflicting.extend(report.conflicting.iter().cloned());
        for patch in order.patches.iter().filter(|patch| !report.conflicting.contains(&patch.commit)) {
            self.by_patch.entry(patch.commit.clone()).or_default().push(number);
        }
        self.results.push(Arc::new(CheckRun { number, order: order.clone(), report: report.clone() }));
    }

    /// A person who retries an item may have mended what made it fail.
    pub(crate) fn forget(&mut self, tree: &Oid) {
        self.by_tree.remove(tree);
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
        CheckOrder { purpose, commit: commit.clone(), patches: Vec::new(), items: Vec::new(), start }
    }
}
