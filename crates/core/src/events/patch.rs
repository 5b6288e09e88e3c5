//! The commits that the journal names.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ids::{ItemKey, Oid};
use crate::measure::Measure;

/// The tip of an item's work. Its patch is the difference from `fork` to `commit`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub commit: Oid,
    pub tree: Oid,
    pub fork: Oid,
    /// Shared, since an item has room for many heads, and most are copies or missing.
    pub measure: Arc<Measure>,
}

/// The patch of a prerequisite that has not landed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub item: ItemKey,
    pub fork: Oid,
    pub commit: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub commit: Oid,
    /// Its parent.
    pub base: Oid,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
}

/// Files that dev left and that are no part of its commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub paths: Vec<String>,
    /// A commit that holds them, from which dev's next turn gets them back.
    pub kept_in: Option<Oid>,
}
