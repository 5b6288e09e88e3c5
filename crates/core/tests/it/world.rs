//! A repository and its checks in memory. A tree is the version of each item's patch that it holds.

use std::collections::{BTreeMap, HashMap};

use shipwheel_core::events::{Commit, Head, Layer, Millis, TestId, TestStatus};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::measure::Measure;

/// By item; someone else's commits go by names of their own.
pub type Tree = BTreeMap<String, usize>;

/// The results of the second tree's tests on the first tree's source.
pub type Suite = Box<dyn Fn(&Tree, &Tree) -> BTreeMap<TestId, TestStatus>>;

#[derive(Default)]
pub struct World {
    /// Every commit that the base has pointed to, and whether the engine moved it there.
    pub history: Vec<(Oid, bool)>,
    /// The versions that the checks have met, and how those that are broken fail.
    pub quality: HashMap<usize, Option<FailureClass>>,
    /// Versions that fail only when both are there.
    pub clashes: Vec<(usize, usize)>,
    /// Versions that fail unless the other is there.
    pub needs: Vec<(usize, usize)>,
    /// While the tests' database is down, everything fails.
    pub outage: std::ops::Range<Millis>,
    /// For each version, the edit by dev or a person that it last took in.
    edit_of: Vec<usize>,
    commits: HashMap<Oid, Tree>,
}

impl World {
    pub fn new() -> Self {
        let mut world = Self::default();
        let first = world.commit(Tree::new());
        world.history.push((first.id, false));
        world
    }

    pub fn base(&self) -> Commit {
        self.at(&self.history.last().unwrap().0)
    }

    pub fn at(&self, id: &Oid) -> Commit {
        Commit { id: id.clone(), tree: Oid::new(&format!("{:?}", self.commits[id])) }
    }

    pub fn tree(&self, commit: &Oid) -> &Tree {
        &self.commits[commit]
    }

    pub fn commit(&mut self, tree: Tree) -> Commit {
        let id = Oid::new(&format!("{:08x}", self.commits.len()));
        self.commits.insert(id.clone(), tree);
        self.at(&id)
    }

    /// Someone else commits to the base. Gives the version of their change.
    pub fn commit_by_hand(&mut self) -> usize {
        let (version, mut tree) = (self.version(None), self.tree(&self.base().id).clone());
        self.quality.insert(version, None);
        tree.insert(format!("by hand {version}"), version);
        let commit = self.commit(tree);
        self.history.push((commit.id, false));
        version
    }

    pub fn version_of(&self, item: &ItemKey, commit: &Oid) -> Option<usize> {
        self.tree(commit).get(item.as_str()).copied()
    }

    pub fn edit_in(&self, item: &ItemKey, commit: &Oid) -> Option<usize> {
        self.version_of(item, commit).map(|version| self.edit_of[version])
    }

    /// A new version on top of the item's head: someone's edit, or else the engine's or QA's doing.
    pub fn edit(&mut self, item: &ItemKey, old: &Head, edit: Option<Measure>) -> Head {
        let version = self.version(self.edit_in(item, &old.commit).filter(|_| edit.is_none()));
        let mut tree = self.tree(&old.commit).clone();
        tree.insert(item.to_string(), version);
        self.head(tree, &old.fork, edit.unwrap_or_else(|| Measure::clone(&old.measure)))
    }

    pub fn head(&mut self, tree: Tree, fork: &Oid, measure: Measure) -> Head {
        let Commit { id, tree } = self.commit(tree);
        Head { commit: id, tree, fork: fork.clone(), measure: measure.into() }
    }

    /// `onto`, with the patches of these layers.
    pub fn compose(&self, onto: &Oid, layers: impl IntoIterator<Item = Layer>) -> Tree {
        let mut tree = self.tree(onto).clone();
        for layer in layers {
            tree.extend(self.version_of(&layer.item, &layer.commit).map(|version| (layer.item.to_string(), version)));
        }
        tree
    }

    /// How a fresh clone of the tree fails on a machine that works.
    pub fn failure(&self, tree: &Tree) -> Option<FailureClass> {
        let has = |version: &usize| tree.values().any(|other| other == version);
        let clashes = self.clashes.iter().any(|(one, other)| has(one) && has(other));
        let lacks = self.needs.iter().any(|(one, other)| has(one) && !has(other));
        let broken = tree.values().find_map(|version| self.quality.get(version).copied().flatten());
        broken.or((clashes || lacks).then_some(FailureClass::TestFailure))
    }

    fn version(&mut self, edit: Option<usize>) -> usize {
        self.edit_of.push(edit.unwrap_or(self.edit_of.len()));
        self.edit_of.len() - 1
    }
}
