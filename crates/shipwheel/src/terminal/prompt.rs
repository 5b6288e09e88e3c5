//! Questions to the person at the terminal.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use shipwheel_engine::{Error, Result};

/// One line. `None` when the person leaves with Ctrl-D, or the terminal cannot be read.
pub fn line(prompt: &str) -> Result<Option<String>> {
    match DefaultEditor::new().and_then(|mut editor| editor.readline(prompt)) {
        Err(ReadlineError::Interrupted) => Err(Error::Interrupted),
        typed => Ok(typed.ok()),
    }
}

/// Anything but a yes is a no.
pub fn confirm(question: &str) -> Result<bool> {
    let answer = line(&format!("{question} [y/N] "))?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
