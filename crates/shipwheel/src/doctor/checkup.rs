//! One line of `doctor`'s report.

use serde::{Deserialize, Serialize};
use shipwheel_engine::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warn,
    /// It would stop a run.
    Fail,
}

#[derive(Serialize)]
pub struct Checkup {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Checkup {
    pub(super) fn ok(name: &'static str, detail: impl ToString) -> Self {
        Self { name, status: Health::Ok, detail: detail.to_string(), remedy: None }
    }

    pub(super) fn warn(name: &'static str, detail: impl ToString, remedy: impl ToString) -> Self {
        Self { status: Health::Warn, remedy: Some(remedy.to_string()), ..Self::ok(name, detail) }
    }

    pub(super) fn fail(name: &'static str, detail: impl ToString, remedy: impl ToString) -> Self {
        Self { status: Health::Fail, ..Self::warn(name, detail, remedy) }
    }

    pub(super) fn refused(name: &'static str, error: &Error) -> Self {
        Self::fail(name, error, error.hint())
    }

    pub(super) fn of(name: &'static str, detail: Result<String>) -> Self {
        detail.map_or_else(|error| Self::refused(name, &error), |detail| Self::ok(name, detail))
    }
}
