//! Which of a person's changes a command is about.

use shipwheel_core::ids::ItemId;

/// Which changes are meant, where that is not the default.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub base: Option<String>,
    pub issue: Option<ItemId>,
    /// Leave out what is not committed.
    pub committed: bool,
}
