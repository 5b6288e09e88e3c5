//! What was copied into a worktree and what `setup` made there, as `setup` left it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::workspace::inputs::Inputs;
use crate::workspace::sweep::Marks;
use crate::workspace::worktree::Worktree;

const NOTE: &str = "inventory";

#[derive(Serialize, Deserialize)]
pub struct Inventory {
    /// Stands for all that went into it but the tree. `None` when it must not be used again.
    pub(super) stamp: Option<String>,
    pub(super) tree: Oid,
    pub(super) inputs: Inputs,
    pub(super) marks: Marks,
    /// The fingerprints of those of its files that git does not ignore.
    pub untracked: BTreeMap<String, String>,
}

impl Inventory {
    /// One that a crash left half written is as good as none.
    pub fn of(worktree: &Worktree) -> Result<Option<Self>> {
        Ok(serde_json::from_str(&worktree.noted(NOTE)?).ok())
    }

    pub fn holds(&self, path: &str) -> bool {
        self.marks.contains_key(path.trim_end_matches('/'))
    }

    pub(super) fn save(&self, worktree: &Worktree) -> Result<()> {
        worktree.note(NOTE, &serde_json::json!(self).to_string())
    }

    pub(super) fn forget(worktree: &Worktree) -> Result<()> {
        worktree.note(NOTE, "")
    }
}
