//! Views of the journal: documents, commit messages, progress lines and `.loop-state.json`.

mod convention;
mod document;
pub mod history;
mod landing;
mod loop_state;
mod markdown;
mod message;
mod narrate;
mod phrases;
mod templates;
#[cfg(test)]
mod tests;
mod third_party;

pub use convention::commit_convention;
pub use document::Document;
pub use history::History;
pub use landing::pull_request_body;
pub use loop_state::{is_ours, loop_state};
pub use message::{commit_message, description, title, with_credit};
pub use narrate::narrate;
pub use phrases::{counted, words};
pub use templates::{TemplateError, Templates};
pub use third_party::{Opinion, third_party_review};
