//! From an idea to a task: the feature pipeline and the PRD pipeline.

pub mod context;
pub mod design;
pub mod interview;
mod session;
pub mod split;
pub mod third_party;

use serde::Serialize;
use shipwheel_core::events::Question;

/// What became of the document that a command is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Written,
    /// It is as we wrote it, and nothing that it was made from has changed.
    Unchanged,
    /// A person wrote or edited it.
    Kept,
}

pub enum Progress {
    Waiting(Question),
    Over(Fate),
}
