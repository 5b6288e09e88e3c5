//! What the messages of a branch's commits say about items: which shipped, and which of those were reverted.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::defuse::TRAILER;
use crate::ids::{ItemKey, Oid};

/// How `git revert` names its target.
pub const REVERTS_COMMIT: &str = "This reverts commit ";
/// Names the item that a revert takes back. A commit's id would not do, since a squash may hold other items too.
pub const REVERTS_ITEM: &str = "Shipwheel-Reverts";
pub const REVERT_SOURCE: &str = "revert";

/// A commit that ships or reverts something.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub commit: Oid,
    pub subject: String,
    pub ships: Vec<ItemKey>,
    /// These may be abbreviated.
    pub reverts: Vec<Oid>,
    pub reverts_items: Vec<ItemKey>,
}

impl Mark {
    pub fn read(commit: Oid, message: &str) -> Self {
        // `git merge --squash` indents the messages that it takes in.
        let lines = || message.lines().map(|line| line.strip_prefix("    ").unwrap_or(line));
        let named = |name: &str| -> Vec<ItemKey> {
            lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).map(ItemKey::stored).collect()
        };
        let targets = lines().filter_map(|line| line.strip_prefix(REVERTS_COMMIT));
        let ids = targets.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
        let ships = named(TRAILER);
        // Dev writes the messages of other items, and must not be able to take one back with a line of text.
        let is_revert = ships.iter().any(|key| key.parts().is_some_and(|(source, ..)| source == REVERT_SOURCE));
        Self {
            commit,
            ships,
            subject: message.lines().next().unwrap_or_default().into(),
            reverts: ids.filter(|id| id.len() >= 7).map(Oid::new).collect(),
            reverts_items: if is_revert { named(REVERTS_ITEM) } else { Vec::new() },
        }
    }

    /// A squash may hold both an item and its revert.
    fn takes_back(&self, key: &ItemKey) -> bool {
        let count = |keys: &[ItemKey]| keys.iter().filter(|other| *other == key).count();
        count(&self.reverts_items) >= count(&self.ships)
    }

    /// The subject of the commit that this one reverts, going by git's own wording.
    fn reverted_subject(&self) -> Option<String> {
        let quoted = |verb: &str| Some(self.subject.strip_prefix(verb)?.rsplit_once('"')?.0);
        quoted("Revert \"").map(String::from).or_else(|| Some(format!("Revert \"{}\"", quoted("Reapply \"")?)))
    }
}

/// The commit that shipped an item: the first that still stands, or else the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub commit: Oid,
    pub subject: String,
    pub reverted_by: Option<Oid>,
}

pub type Traces = BTreeMap<ItemKey, Trace>;

#[derive(Debug, Default)]
pub struct History {
    pub traces: Traces,
    /// Each commit that a mark is or names, with the revert of it that still stands.
    commits: BTreeMap<Oid, Option<Oid>>,
}

impl History {
    /// `marks` are oldest first. They are weighed newest first, since a revert counts only while it stands itself.
    pub fn new(marks: &[Mark]) -> Self {
        let commits = marks.iter().map(|mark| (mark.commit.clone(), None)).collect();
        let mut history = Self { commits, traces: Traces::new() };
        let mut by_item: HashMap<&ItemKey, Oid> = HashMap::new();
        let mut by_subject: HashMap<String, Oid> = HashMap::new();
        for mark in marks.iter().rev() {
            let reverted_by = history.reverted_by(&mark.commit).cloned().or(by_subject.remove(&mark.subject));
            history.commits.insert(mark.commit.clone(), reverted_by.clone());
            for key in &mark.ships {
                let in_itself = mark.takes_back(key).then_some(&mark.commit);
                let reverted_by = reverted_by.as_ref().or(by_item.get(key)).or(in_itself).cloned();
                if reverted_by.is_none() || !history.traces.contains_key(key) {
                    let trace = Trace { commit: mark.commit.clone(), subject: mark.subject.clone(), reverted_by };
                    history.traces.insert(key.clone(), trace);
                }
            }
            if reverted_by.is_some() {
                continue;
            }
            by_item.extend(mark.reverts_items.iter().map(|key| (key, mark.commit.clone())));
            let targets: Vec<_> = mark.reverts.iter().map(|target| history.in_full(target)).collect();
            // A rebase leaves a revert with an id that is no longer in the history.
            if !targets.is_empty() && targets.iter().all(|target| !history.commits.contains_key(target)) {
                by_subject.extend(mark.reverted_subject().map(|subject| (subject, mark.commit.clone())));
            }
            history.commits.extend(targets.into_iter().map(|target| (target, Some(mark.commit.clone()))));
        }
        history
    }

    /// The commit with the item's trailer, unless that has been reverted.
    pub fn shipped(&self, key: &ItemKey) -> Option<&Oid> {
        self.traces.get(key).filter(|trace| trace.reverted_by.is_none()).map(|trace| &trace.commit)
    }

    pub fn reverted_by(&self, commit: &Oid) -> Option<&Oid> {
        let mut named =
            self.commits.range(..=commit).rev().take_while(|(id, _)| commit.as_str().starts_with(id.as_str()));
        named.find_map(|(_, revert)| revert.as_ref())
    }

    fn in_full(&self, id: &Oid) -> Oid {
        let next = self.commits.range(id..).next().map(|(commit, _)| commit);
        next.filter(|commit| commit.as_str().starts_with(id.as_str())).unwrap_or(id).clone()
    }
}
