//! The oldest git that will do.

use crate::git::call::Git;
use crate::{Error, Result};

/// The first with `merge-tree --write-tree`.
const OLDEST: (u32, u32) = (2, 38);
pub(super) const MERGES_TREES: (u32, u32) = (2, 45);

pub(super) fn is_at_least(version: &str, wanted: (u32, u32)) -> bool {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    numbers.next().zip(numbers.next()).is_some_and(|found| found >= wanted)
}

impl Git {
    /// What git calls its version, unless that is too old.
    pub fn require_version(&self) -> Result<String> {
        let version = self.call_as_configured(["version"]).text()?;
        if is_at_least(&version, OLDEST) {
            return Ok(version);
        }
        let problem = format!("{} is {version}, which is too old", self.program.display());
        Err(Error::refused(
            problem,
            format!("install git {}.{} or later, and put it first on PATH", OLDEST.0, OLDEST.1),
        ))
    }
}
