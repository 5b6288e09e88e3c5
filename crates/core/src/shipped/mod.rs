//! An item is shipped only while its change is on the base. That survives a squash or a rebase, but not a revert or a
//! reset. Commit messages decide where they can, and the lines of the change where they cannot.

pub mod change;
pub mod history;

use self::change::{Change, Presence};
use self::history::History;
use crate::events::{Entry, Event, Outcome};
use crate::ids::Oid;
use crate::item::Item;

/// What git can say about the base. Each question costs time, so it is asked only where the messages leave doubt.
pub trait Base {
    type Error;

    fn history(&self) -> &History;
    /// Whether the commit is in its history, and if `after` is given, comes after that one.
    fn has_commit(&self, commit: &Oid, after: Option<&Oid>) -> Result<bool, Self::Error>;
    /// What the item changed when it landed, unless that is lost.
    fn change_of(&self, item: &Item) -> Result<Option<Change>, Self::Error>;
    fn presence(&self, item: &Item, change: &Change, others: &[&Change]) -> Result<Presence, Self::Error>;
    /// The latest commit that has touched the item's files since its work began.
    fn carrier(&self, item: &Item, change: Option<&Change>) -> Result<Option<Oid>, Self::Error>;
}

/// The commit with the trailer of an item that the journal does not have as shipped. It may have been reverted since.
pub fn unrecorded<'a>(item: &Item, history: &'a History) -> Option<&'a Oid> {
    if item.has_shipped() || item.identity.is_reverted {
        None
    } else if item.identity.is_rebuilt {
        history.shipped(&item.key)
    } else {
        history.traces.get(&item.key).map(|trace| &trace.commit)
    }
}

/// What has become of the items that once shipped.
pub fn reconcile<'a, B: Base>(items: impl Iterator<Item = &'a Item>, base: &B) -> Result<Vec<Entry>, B::Error> {
    let history = base.history();
    let mut entries = Vec::new();
    let mut unclear = Vec::new();
    // A person's own change may have landed on any branch.
    for item in items.filter(|item| item.has_dev()) {
        let trace = history.traces.get(&item.key);
        let mut reverted_by = trace.and_then(|trace| trace.reverted_by.as_ref());
        match &item.outcome {
            Some(Outcome::Shipped { commit }) if trace.is_none_or(|trace| trace.commit != *commit) => {
                if history.reverted_by(commit).is_none() && base.has_commit(commit, reverted_by)? {
                    continue;
                }
                reverted_by = history.reverted_by(commit).or(reverted_by);
            }
            Some(Outcome::Shipped { .. }) if reverted_by.is_none() => continue,
            _ if item.has_shipped() || item.identity.is_reverted => {}
            _ => continue,
        }
        // A squash keeps the trailer of a commit whose revert names it by its old id.
        let as_it_landed = item.identity.landed_as.as_ref().and_then(|commit| history.reverted_by(commit));
        match history.shipped(&item.key).filter(|_| as_it_landed.is_none()) {
            Some(commit) => entries.push((Some(item.key.clone()), Event::Restored { commit: commit.clone() })),
            None => unclear.push((item, reverted_by.or(as_it_landed), base.change_of(item)?)),
        }
    }
    let changes: Vec<_> = unclear.iter().filter_map(|(.., change)| change.as_ref()).collect();
    for (item, reverted_by, change) in &unclear {
        let presence = change.as_ref().map(|change| base.presence(item, change, &changes)).transpose()?;
        let needs_all = reverted_by.is_some() || item.identity.is_reverted;
        let is_there = if needs_all { presence == Some(Presence::Whole) } else { presence != Some(Presence::Absent) };
        let event = match if is_there { base.carrier(item, change.as_ref())? } else { None } {
            Some(commit) => Event::Restored { commit },
            None if item.identity.is_reverted => continue,
            None => Event::Reverted { reason: reason(*reverted_by) },
        };
        entries.push((Some(item.key.clone()), event));
    }
    Ok(entries)
}

fn reason(reverted_by: Option<&Oid>) -> String {
    match reverted_by {
        Some(commit) => format!("it was reverted by {}", commit.short()),
        None => "its change is not on the base: it was reverted or reset, or landed on another branch".into(),
    }
}
