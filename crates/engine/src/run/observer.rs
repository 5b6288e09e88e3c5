//! Whoever shows a run. Nothing that it does changes the run.

use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;

use crate::journal::News;

pub trait Observer: Sync {
    /// The plan, before anything is done about it.
    fn planned(&self, state: &State, plan: &Plan);
    /// There is work, and nothing but the check of the base can refuse it now.
    fn started(&self) {}
    /// What has just been journaled, and the state after it.
    fn recorded(&self, news: &[News], state: &State, plan: &Plan);
    /// What an agent is doing now.
    fn activity(&self, item: &ItemKey, what: &str);
    /// Progress that is not an event.
    fn remark(&self, text: &str);
}
