//! What a person is asked.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub kind: QuestionKind,
    pub text: String,
    /// Empty when any text will do.
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    Interview,
    Rounds,
    Hold,
    Budget,
    /// Dev cannot go on without a decision.
    Dev,
    /// Whether an issue is an earlier one, edited.
    Identity,
}

pub const YES: &str = "yes";

pub const NO: &str = "no";

impl Question {
    pub fn yes_or_no(kind: QuestionKind, text: String) -> Self {
        Self { kind, text, choices: vec![YES.into(), NO.into()] }
    }
}
