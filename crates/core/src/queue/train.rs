//! The merge train: approved items staged one on top of another, from the base up.
//!
//! One run of the checks on the last commit serves them all. If it is red, the train is bisected: the green part lands,
//! the first red item goes back to dev, and those behind it are staged again.

use crate::checks::blame::{self, Ruling};
use crate::checks::log::{CheckLog, Verdict};
use crate::events::{CheckOrder, Entry, Event, Head, Purpose, Start};
use crate::ids::{ItemKey, Oid};
use crate::item::Item;
use crate::queue::pass::GatePass;
use crate::rules::Rules;

pub(crate) struct Train<'a> {
    /// From the base up.
    entries: Vec<(&'a Item, &'a Head)>,
    /// Staged on a commit that is not in the train.
    stale: Vec<(&'a Item, &'a Head)>,
    log: &'a CheckLog,
}

impl<'a> Train<'a> {
    /// `ready` are the items that are staged and want to land.
    pub fn new(ready: &[&'a Item], log: &'a CheckLog) -> Self {
        let stale = ready.iter().filter_map(|item| Some((*item, &item.landing.staged()?.head))).collect();
        let mut train = Self { entries: Vec::new(), stale, log };
        let mut tip = &log.base.id;
        while let Some(position) = train.stale.iter().position(|(_, head)| head.fork == *tip) {
            let entry = train.stale.remove(position);
            tip = &entry.1.commit;
            train.entries.push(entry);
        }
        train
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn holds(&self, key: &ItemKey) -> bool {
        self.entries.iter().any(|(item, _)| item.key == *key)
    }

    /// The commit on which the next item is staged; `None` for the base.
    pub fn tip(&self) -> Option<&Oid> {
        self.entries.last().map(|(_, head)| &head.commit)
    }

    /// Whatever is staged behind a failure would only have to be staged again.
    pub fn has_failed(&self) -> bool {
        self.first_failure().is_some()
    }

    /// Takes the stale items out. It counts against one only if the base moved from under it.
    pub fn unstage_stale(&self) -> impl Iterator<Item = Entry> {
        self.stale.iter().map(|(item, head)| {
            let overtaken = Event::Staged { candidate: None, head: None, has_documents: false };
            (Some(item.key.clone()), if self.log.was_base(&head.fork) { overtaken } else { Event::Unstaged })
        })
    }

    /// The longest part that may land now.
    pub fn pass(&self) -> Option<GatePass> {
        let last = self.entries.iter().rposition(|(_, head)| self.log.is_green(&head.tree))?;
        GatePass::new(&self.entries[..=last].iter().map(|(item, _)| *item).collect::<Vec<_>>(), self.log)
    }

    /// What has to be checked next, while no part may land.
    pub fn ruling(&self, rules: &Rules) -> Option<Ruling> {
        let Some(failed) = self.first_failure() else {
            return Some(Ruling::Needs(self.check_up_to(self.len().checked_sub(1)?)));
        };
        let (item, head) = self.entries[failed];
        let run = match self.log.verdict(&head.tree) {
            // With items ahead of it, the fault may be any of theirs.
            Verdict::Failing(run) | Verdict::Red(run) if failed > 0 => run,
            _ => return Some(blame::of_candidate(head, self.log, rules).for_item(&item.key, head)),
        };
        let suspect = self.entries[..=failed].iter().position(|(_, head)| run.names_a_file_of(head));
        let last = suspect.map_or((failed - 1) / 2, |suspect| suspect.saturating_sub(1));
        Some(Ruling::Needs(self.check_up_to(last)))
    }

    fn first_failure(&self) -> Option<usize> {
        let has_failed = |head: &Head| !matches!(self.log.verdict(&head.tree), Verdict::Unchecked | Verdict::Green);
        self.entries.iter().position(|(_, head)| has_failed(head))
    }

    fn check_up_to(&self, last: usize) -> CheckOrder {
        let items = self.entries[..=last].iter().map(|(item, _)| item.key.clone()).collect();
        CheckOrder { items, ..self.log.order(Purpose::Landing, &self.entries[last].1.commit, Start::Warm) }
    }
}
