//! The items that an issue may be: those of the journal, and those that only a commit's trailer tells of.

use std::collections::HashSet;
use std::sync::Arc;

use crate::ids::{ItemId, ItemKey, Oid};
use crate::item::Item;
use crate::shipped::history::{REVERT_SOURCE, Traces};
use crate::state::State;
use crate::task::{Task, TaskKind};

/// The sources of the items that are no issues.
const NO_BACKLOGS: [&str; 4] = ["goal", "feature", "own", REVERT_SOURCE];

pub struct Known<'a> {
    pub key: &'a ItemKey,
    /// As it was last read. Of a trailer, there is only the id, with the commit's subject for a title.
    pub task: Arc<Task>,
    /// The key that this task would get now.
    pub current_key: ItemKey,
    pub item: Option<&'a Item>,
    /// The commit whose trailer is all that is known of it.
    pub commit: Option<&'a Oid>,
}

impl Known<'_> {
    pub fn has_shipped(&self) -> bool {
        self.item.is_none_or(|item| item.is_done() || item.identity.is_reverted)
    }

    pub fn has_history(&self) -> bool {
        self.item.is_none_or(Item::has_history)
    }

    /// A commit's subject may be dev's own words, or those of a squash.
    pub fn has_true_title(&self) -> bool {
        self.item.is_some() || self.task.key() == *self.key
    }
}

/// Oldest first.
pub fn all<'a>(state: &'a State, traces: &'a Traces) -> Vec<Known<'a>> {
    let mut known = Vec::new();
    for (key, trace) in traces.iter().filter(|(key, _)| state.item(key).is_none()) {
        let Some((source, id, _)) = key.parts().filter(|(source, ..)| !NO_BACKLOGS.contains(source)) else { continue };
        let task =
            Task { source: source.into(), id: ItemId::new(id), title: title_in(&trace.subject), ..Task::default() };
        known.push(Known { key, task: task.into(), current_key: key.clone(), item: None, commit: Some(&trace.commit) });
    }
    let mut worked_on = HashSet::new();
    for item in state.items().filter(|item| item.task.kind == TaskKind::Issue) {
        let name = (&item.task.source, &item.task.id);
        if item.has_history() {
            worked_on.insert(name);
        } else if worked_on.contains(&name) && item.identity.resembles.is_none() {
            // Version 0.1 made such an item of every edited title, and it must not hide the one that has the work.
            continue;
        }
        let key = item.identity.resembles.as_ref().filter(|_| item.identity.is_same).unwrap_or(&item.key);
        if *key == item.key || state.item(key).is_none_or(|other| other.task.key() != item.task.key()) {
            known.push(Known {
                key,
                task: item.task.clone(),
                current_key: item.task.key(),
                item: Some(item),
                commit: None,
            });
        }
    }
    known
}

/// A forge adds the number of the pull request.
fn title_in(subject: &str) -> String {
    let is_number = |rest: &str| rest.strip_suffix(')').is_some_and(|number| number.parse::<u64>().is_ok());
    subject.rsplit_once(" (#").filter(|(_, rest)| is_number(rest)).map_or(subject, |(title, _)| title).into()
}
