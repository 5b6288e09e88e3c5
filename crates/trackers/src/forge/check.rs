//! One status, job or check run, whichever forge reports it.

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
