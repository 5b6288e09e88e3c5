//! One status, job or check run, whichever forge reports it.

use globset::Glob;
use shipwheel_core::ids::Oid;

use super::error::Result;
use super::http::{Api, escape};
use super::records::Status;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Running,
    Passed,
    Failed,
    Cancelled,
}

pub(super) struct Check {
    pub name: String,
    pub progress: Progress,
    pub summary: String,
    pub url: Option<String>,
    /// The job of the forge's own CI, where the check names it.
    pub job: Option<u64>,
}

pub(super) enum Required {
    Name(String),
    Pattern(String),
}

impl Required {
    pub fn text(&self) -> &str {
        let (Self::Name(text) | Self::Pattern(text)) = self;
        text
    }

    pub fn covers(&self, check: &Check) -> bool {
        let fits = |pattern| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(&check.name));
        self.text() == check.name || matches!(self, Self::Pattern(pattern) if fits(pattern))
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
