//! A fault in a config file, with where it is and how to mend it.

use shipwheel_core::text;

use crate::Error;

/// Where a project keeps its settings, relative to the checkout.
pub const PROJECT_FILE: &str = ".shipwheel/config.toml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub file: String,
    pub line: Option<usize>,
}

impl Place {
    pub fn whole(file: &str) -> Place {
        Place { file: file.to_owned(), line: None }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ConfigError {
    place: Place,
    message: String,
    hint: String,
}

impl ConfigError {
    pub(super) fn new(place: Place, message: impl Into<String>, hint: impl Into<String>) -> ConfigError {
        ConfigError { place, message: text::one_line(&message.into()), hint: hint.into() }
    }

    pub fn hint(&self) -> String {
        self.hint.clone()
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::refused(&error, &error.hint)
    }
}
