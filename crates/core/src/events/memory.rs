//! The evolution loop's part of the journal's vocabulary. This is a stored format.

use serde::{Deserialize, Serialize};

use super::retro::Retro;
use crate::events::retro::Standing;
use crate::failure::Failure;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evolved {
    Reflected {
        retro: Box<Retro>,
    },
    /// Not a `Stumbled`, which would count against the item and could pause the run.
    RetroFailed {
        failure: Failure,
    },
    /// These edits are about to be made, in this order.
    Editing {
        edits: Vec<Edit>,
    },
    /// Every edit so far is on disk.
    Edited,
    /// A person's word on an amendment.
    Decided {
        amendment: String,
        standing: Standing,
    },
}

/// A change to one file in the user's checkout. It is made only if the file is still as `before` has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// Relative to the checkout.
    pub path: String,
    /// `None` for no file.
    pub before: Option<String>,
    pub after: Option<String>,
}
