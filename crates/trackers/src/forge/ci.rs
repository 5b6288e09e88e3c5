//! What CI says about one commit.

use shipwheel_core::ids::Oid;
use shipwheel_core::text::one_line;

use super::check::{Progress, Required};
use super::client::Client;
use super::error::Result;

/// A broken build fails every job of a matrix in the same way, so a few logs are enough.
const MOST_LOGS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ci {
    /// Nothing is required and nothing has reported. Only waiting can tell "not yet" from "no CI here".
    NoneYet,
    /// With the checks that are running, or are required and have not started.
    Pending(Vec<String>),
    /// The required checks have passed.
    Green,
    /// Nothing is required, and these have passed. Others may be yet to begin.
    GreenSoFar(Vec<String>),
    Failed(Vec<FailedCheck>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedCheck {
    pub name: String,
    pub url: Option<String>,
    /// What the check said of itself, then the end of its log where the forge keeps one.
    pub log: String,
}

impl Client {
    /// CI on exactly `head`. Where `base` requires checks, those decide; otherwise every check does.
    pub fn ci(&self, base: &str, head: &Oid) -> Result<Ci> {
        let required = self.forge.required_checks(&self.api, base)?;
        let mut checks = self.forge.checks(&self.api, head)?;
        checks.retain(|check| required.is_empty() || required.iter().any(|rule| rule.covers(check)));
        let having = |progress| checks.iter().filter(move |check| check.progress == progress);

        // One failed job cancels the rest of its matrix, whose logs say nothing.
        let failed = having(Progress::Failed).chain(having(Progress::Cancelled)).enumerate().map(|(index, check)| {
            let log = (index < MOST_LOGS).then(|| self.forge.log(&self.api, head, check)).flatten();
            let log = format!("{}\n{}", check.summary, log.unwrap_or_default()).trim().into();
            FailedCheck { name: one_line(&check.name), url: check.url.clone(), log }
        });
        let failed: Vec<_> = failed.collect();
        let absent = required.iter().filter(|rule| !checks.iter().any(|check| rule.covers(check))).map(Required::text);
        let awaited: Vec<_> = having(Progress::Running).map(|check| &*check.name).chain(absent).map(one_line).collect();
        Ok(if !failed.is_empty() {
            Ci::Failed(failed)
        } else if !awaited.is_empty() {
            Ci::Pending(awaited)
        } else if checks.is_empty() {
            Ci::NoneYet
        } else if required.is_empty() {
            Ci::GreenSoFar(checks.iter().map(|check| one_line(&check.name)).collect())
        } else {
            Ci::Green
        })
    }
}
