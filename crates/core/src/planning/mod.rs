//! The rules of what comes before the gate: interviews, designs, and splitting a PRD into issues.

pub mod design;
pub mod feature;
pub mod interview;
mod options;
pub mod progress;
pub mod root;
mod section;
pub mod split;

/// An agent's document, less the one code fence that a model may put around the whole of it.
pub fn unfenced(document: &str) -> &str {
    let inside = || {
        let (opening, rest) = document.trim().split_once('\n')?;
        let (inside, closing) = rest.rsplit_once('\n')?;
        let language = opening.strip_prefix(closing).filter(|_| closing.starts_with("```"))?;
        matches!(language.trim(), "markdown" | "md").then_some(inside)
    };
    inside().unwrap_or(document)
}
