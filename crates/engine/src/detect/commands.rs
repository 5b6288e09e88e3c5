//! What is detected in one folder.

use crate::workspace::tree::Folder;

#[derive(Default)]
pub struct Commands {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub lint: Option<String>,
    pub lint_fix: Option<String>,
    pub test: Option<String>,
    /// The prefixes of the folders whose tests `test` is known to leave out.
    pub left_out: Vec<String>,
}

pub struct Found<'a> {
    pub folder: Folder<'a>,
    pub commands: Commands,
    pub runners: &'static [&'static str],
    /// Of the test files that it runs. Empty for a task, which may run any.
    pub extensions: &'static str,
}

impl Commands {
    pub fn testing(test: impl Into<String>) -> Self {
        Self { test: Some(test.into()), ..Self::default() }
    }

    pub fn after(self, setup: impl Into<String>) -> Self {
        Self { setup: Some(setup.into()), ..self }
    }
}

pub fn all_of(commands: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    commands.into_iter().flatten().reduce(|all, next| format!("{all} && {next}"))
}
