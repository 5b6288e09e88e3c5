//! What a person hands in of their own changes.

use serde::{Deserialize, Serialize};

use crate::events::patch::Head;
use crate::ids::{ItemId, Oid};

/// The stage that a person asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnCommand {
    Review,
    Qa,
    Note,
    Land,
}

/// A person's work as it was when they ran a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submission {
    #[serde(rename = "errand")]
    pub command: OwnCommand,
    pub head: Head,
    /// Their last commit. The head is that, or a snapshot on top of it.
    pub tip: Oid,
    /// The branch that it is meant for.
    pub base: String,
    /// They named that branch, so later commands keep to it.
    pub is_base_chosen: bool,
    /// The issue that it is judged by.
    pub issue: Option<ItemId>,
    /// What its commit messages say.
    pub account: String,
    /// Lines for the end of the commit that lands.
    pub trailers: Vec<String>,
    /// The last reviewed patch, moved onto this head's fork point, if it moves cleanly.
    pub seen: Option<Oid>,
    /// It is the last reviewed patch, with at most QA's tests added.
    pub is_reviewed: bool,
}
