//! What a stage of the pipeline is given, and how it answers.

use crate::checks::log::CheckLog;
use crate::events::{Event, Layer, Step};
use crate::item::Item;
use crate::rules::Rules;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Record(Vec<Event>),
    /// Steps that may run side by side.
    Run(Vec<Step>),
    Wait,
}

/// All that an item's next step depends on, beyond the item.
pub struct Context<'a> {
    pub rules: &'a Rules,
    pub checks: &'a CheckLog,
    pub prerequisites: &'a Prerequisites,
    /// A review may begin beside the checks.
    pub speculates: bool,
    /// The items whose pull requests have passed CI and fallen behind.
    pub catching_up: &'a [&'a Item],
}

/// What an item's prerequisites give it to build on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prerequisites {
    /// The unlanded patches to stack on, oldest first: empty when all have landed, `None` when it must wait.
    pub layers: Option<Vec<Layer>>,
    /// Its work stands on something else than this.
    pub stale: bool,
    /// None of them is still waiting for its checks.
    pub are_green: bool,
    /// Each has landed, or is staged for it to follow in the queue.
    pub are_ahead: bool,
}

impl Prerequisites {
    pub fn have_landed(&self) -> bool {
        self.layers.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Next {
    pub(crate) fn step(step: Step) -> Self {
        Self::Run(vec![step])
    }

    pub(crate) fn event(event: Event) -> Self {
        Self::Record(vec![event])
    }
}
