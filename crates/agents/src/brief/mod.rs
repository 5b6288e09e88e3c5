//! Writes each role's brief.

mod chat;
mod diff;
mod evolve;
mod item;
mod planning;
mod prompts;
mod rulings;

pub use diff::{DIFF_BYTES, Diff};
pub use evolve::Recall;
pub use item::overlong_findings;
pub use planning::Commission;
pub use prompts::{CLAUDE_FILES, CONTEXT_FILES, PromptError, Prompts, ROLES_FOLDER, amendments_folder, prompt_version};
