//! A test's result as its runner gave it.

use serde::Deserialize;
use shipwheel_core::events::TestStatus;

#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    pub file: Option<String>,
    pub name: String,
    pub status: TestStatus,
    #[serde(default)]
    pub message: String,
}

impl Case {
    pub fn new(name: impl Into<String>, status: TestStatus) -> Case {
        Case { file: None, name: name.into(), status, message: String::new() }
    }

    /// A file that did not load or compile.
    pub fn failed_file(file: &str, message: String) -> Case {
        Case { file: Some(file.into()), name: String::new(), status: TestStatus::Failed, message }
    }
}
