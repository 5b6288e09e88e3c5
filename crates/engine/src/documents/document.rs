//! The documents that an item can have.

/// A document that is rendered from an item's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Implementation,
    Review,
    TestReport,
    Progress,
    Retro,
}

impl Document {
    pub const ALL: [Document; 5] = [Self::Implementation, Self::Review, Self::TestReport, Self::Progress, Self::Retro];

    pub fn name(self) -> &'static str {
        self.file_name().trim_end_matches(".md")
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Implementation => "implementation.md",
            Self::Review => "review.md",
            Self::TestReport => "test_report.md",
            Self::Progress => "progress.md",
            Self::Retro => "retro.md",
        }
    }

    /// The document that a person means: in any case, with or without `.md`, with `-` or `_`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase().replace('-', "_");
        Self::ALL.into_iter().find(|document| name == document.name() || name == document.file_name())
    }

    pub(super) fn built_in_template(self) -> &'static str {
        match self {
            Self::Implementation => include_str!("../../templates/implementation.md"),
            Self::Review => include_str!("../../templates/review.md"),
            Self::TestReport => include_str!("../../templates/test_report.md"),
            Self::Progress => include_str!("../../templates/progress.md"),
            Self::Retro => include_str!("../../templates/retro.md"),
        }
    }
}
