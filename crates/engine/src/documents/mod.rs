//! Views of the journal: documents, commit messages, progress lines and `.loop-state.json`.

mod convention;
pub mod history;
mod landing;
mod loop_state;
mod markdown;
mod message;
mod narrate;
mod templates;
#[cfg(test)]
mod tests;
mod third_party;

pub use convention::commit_convention;
pub use history::History;
pub use landing::pull_request_body;
pub use loop_state::{is_ours, loop_state};
pub use message::{commit_message, description, title, with_credit};
pub use narrate::narrate;
pub use templates::{TemplateError, Templates};
pub use third_party::{Opinion, third_party_review};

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

    fn built_in_template(self) -> &'static str {
        match self {
            Self::Implementation => include_str!("../../templates/implementation.md"),
            Self::Review => include_str!("../../templates/review.md"),
            Self::TestReport => include_str!("../../templates/test_report.md"),
            Self::Progress => include_str!("../../templates/progress.md"),
            Self::Retro => include_str!("../../templates/retro.md"),
        }
    }
}

/// `1 finding`, `2 findings`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One of the journal's `snake_case` names, as words.
pub fn words(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}
