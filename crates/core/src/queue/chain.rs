//! Pull requests that have passed CI and fallen behind are staged one on top of another.
//!
//! CI then runs on them all at once, each on the very tree that the base will have once it has merged in its turn.

use crate::checks::log::CheckLog;
use crate::events::Head;
use crate::ids::Oid;
use crate::item::Item;

/// The commit on which `item` is staged; `None` for the base. `others` are the items that are catching up.
pub(crate) fn parent_for(item: &Item, others: &[&Item], log: &CheckLog) -> Option<Oid> {
    let proposal = &item.landing.proposal;
    let is_next = proposal.pushed.as_ref().is_some_and(|pushed| log.tree_of(&pushed.base) == Some(&log.base.tree));
    if !proposal.is_catching_up || proposal.theirs.is_some() || item.landing.goes_first || is_next {
        return None;
    }
    // A forge squashes, so it is trees that link the chain to the base.
    let mut heads: Vec<&Head> = others.iter().filter_map(|other| Some(&other.landing.staged()?.head)).collect();
    let (mut tree, mut last) = (&log.base.tree, None);
    while let Some(position) = heads.iter().position(|head| log.tree_of(&head.fork) == Some(tree)) {
        let head = heads.remove(position);
        tree = &head.tree;
        last = Some(head.commit.clone());
    }
    last
}

/// Whether the pull request that this one was staged on is still on its way.
pub(crate) fn follows_another(item: &Item, others: &[&Item]) -> bool {
    let parent = item.landing.candidate.as_ref().map(|staged| &staged.base);
    let commits = others.iter().flat_map(|other| other.landing.candidate.iter().chain(&other.landing.proposal.pushed));
    commits.map(|ahead| &ahead.commit).any(|commit| Some(commit) == parent)
}
