//! Keeps whoever watches a run, and the files that show it, up to date.

use std::time::{Duration, Instant};

use super::{Engine, loop_state};
use crate::planning::folder;

const VIEW_INTERVAL: Duration = Duration::from_secs(1);

impl Engine<'_> {
    /// Shows what has been journaled. `.loop-state.json` lists every item, so it is not rewritten for each event.
    pub(super) fn publish(&mut self, is_last: bool) {
        let (news, state) = (self.journal.news(), self.journal.state());
        if !news.is_empty() {
            self.observer.recorded(&news, state, &self.plan);
            if let Err(error) = folder::mirror_features(self.project, &self.journal, &news) {
                self.observer.remark(&format!("the feature's documents are out of date: {error}"));
            }
        }
        let is_due =
            self.view_written.is_none_or(|(at, seq)| seq < state.seq && (is_last || at.elapsed() >= VIEW_INTERVAL));
        let is_own = |key| state.item(key).is_some_and(|item| item.own.submission.is_some());
        if is_due && self.plan.nodes.iter().any(|node| node.selected && !is_own(&node.key)) {
            self.view_written = Some((Instant::now(), state.seq));
            if let Err(error) = loop_state::write(self.project, state, &self.plan) {
                self.observer.remark(&format!("{} is out of date: {error}", loop_state::FILE));
            }
        }
    }
}
