//! A change as a judge is shown it.

use std::path::PathBuf;

use shipwheel_core::events::TestId;

/// As much of a diff as a brief carries.
pub const DIFF_BYTES: usize = 60_000;
const FILE_HEADER: &str = "diff --git ";

#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub text: String,
    /// It starts at the last review, not at the fork point.
    pub since_last_review: bool,
    /// Files that `text` leaves out, as too long or as binary.
    pub left_out: Vec<String>,
    /// A file with all of it, when `text` is not all.
    pub whole: Option<PathBuf>,
    /// QA's failing tests, which are kept out of the change while dev disputes them.
    pub disputed_tests: String,
    /// A file with [`overlong_findings`].
    pub findings: Option<PathBuf>,
    /// New tests that fail without the change.
    pub fail_on_base: Vec<TestId>,
}

impl Diff {
    /// As much of a diff as fits in `bytes`, file by file.
    pub fn abridged(whole: &str, bytes: usize) -> Self {
        let mut diff = Self::default();
        let separator = format!("\n{FILE_HEADER}");
        for file in whole.strip_prefix(FILE_HEADER).into_iter().flat_map(|files| files.split(&separator)) {
            let is_binary = file.lines().any(|line| line.starts_with("Binary files "));
            if is_binary || diff.text.len() + file.len() > bytes {
                let names = file.lines().next().unwrap_or_default();
                diff.left_out.push(names.rsplit_once(" b/").map_or(names, |(_, name)| name).into());
            } else {
                diff.text.extend([FILE_HEADER, file, "\n"]);
            }
        }
        diff
    }
}
