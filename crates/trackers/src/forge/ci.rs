//! What CI says about one commit.

use globset::Glob;
use shipwheel_core::ids::Oid;
use shipwheel_core::text::one_line;

use super::check::{Check, Progress};
use super::http::{Api, escape};
use super::records::Status;
use super::{Client, Result};

/// A broken build fails every job of a matrix in the same way, so a few logs tell the story.
const MOST_LOGS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ci {
    /// Nothing is required and nothing has reported. Only waiting can tell "not yet" from "no CI here".
    NoneYet,
    /// With the checks that are running, or are required and have not started.
    Pending(Vec<String>),
    Green,
    Failed(Vec<FailedCheck>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedCheck {
    pub name: String,
    pub url: Option<String>,
    /// What the check said of itself, then the end of its log where the forge keeps one.
    pub log: String,
}

pub(super) enum Required {
    Name(String),
    Pattern(String),
}

impl Required {
    fn text(&self) -> &str {
        let (Self::Name(text) | Self::Pattern(text)) = self;
        text
    }

    fn covers(&self, check: &Check) -> bool {
        let fits = |pattern| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(&check.name));
        self.text() == check.name || matches!(self, Self::Pattern(pattern) if fits(pattern))
    }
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
        } else {
            Ci::Green
        })
    }
}

/// The latest status of each context. The combined state is ignored: GitHub says `pending` when there are none.
pub(super) fn statuses(api: &Api, commit: &Oid) -> Result<Vec<Check>> {
    let statuses: Vec<Status> = api.list_in(&format!("/commits/{}/status", escape(commit.as_str())), "/statuses")?;
    let check = |status: Status| Check {
        progress: match status.state.or(status.status).as_deref() {
            Some("success" | "warning" | "skipped") => Progress::Passed,
            Some("failure" | "error") => Progress::Failed,
            _ => Progress::Running,
        },
        name: status.context,
        summary: status.description.unwrap_or_default(),
        url: status.target_url.filter(|url| !url.is_empty()),
        job: None,
    };
    Ok(statuses.into_iter().map(check).collect())
}
