//! How an item ends.

use serde::{Deserialize, Serialize};

use crate::failure::FailureClass;
use crate::ids::Oid;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Shipped {
        commit: Oid,
    },
    /// The base already does what the task asks.
    AlreadyDone {
        reason: String,
    },
    Skipped {
        reason: String,
    },
    /// `class` is `None` when the gate or a person stopped it.
    Failed {
        class: Option<FailureClass>,
        reason: String,
    },
}

impl Outcome {
    pub fn frees_dependants(&self) -> bool {
        matches!(self, Outcome::Shipped { .. } | Outcome::AlreadyDone { .. })
    }
}
