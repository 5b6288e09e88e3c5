//! What an issue's text declares, and what it takes to read that.

use shipwheel_core::ids::ItemId;

/// A repository on a forge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repository {
    /// `github.com`
    pub host: String,
    /// `owner/name`
    pub path: String,
}

/// Whose text is being read.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub id: ItemId,
    pub repository: Option<Repository>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub depends_on: Vec<ItemId>,
    /// Issues that wait for this one.
    pub blocks: Vec<ItemId>,
    /// Prerequisites in other repositories, as `owner/name#7`.
    pub external: Vec<String>,
    /// Dependency lines that name no issue.
    pub unresolved: Vec<String>,
    /// Why the prerequisites cannot be known: one is ambiguous, or they are past a limit.
    pub refused: Vec<String>,
    pub parents: Vec<ItemId>,
    /// From `epic: 2`, where the number may count epics and not issues.
    pub epics: Vec<ItemId>,
    pub children: Vec<ItemId>,
    /// Issues that its checkboxes start with, wherever they stand. In an epic these are sub-issues.
    pub tracked: Vec<ItemId>,
}
