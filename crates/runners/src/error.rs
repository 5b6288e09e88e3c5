//! Why results could not be read.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("`{glob}` is not a pattern of files in the repository: {why}")]
    Glob { glob: String, why: String },
    #[error("cannot read the test report {path}: {why}")]
    Unreadable { path: String, why: io::Error },
    #[error("the test report {path} is neither JUnit XML nor TAP: {why}")]
    Malformed { path: String, why: String },
}
