//! An agent's reply, kept on disk from the moment that it arrives until what comes of it is safe.

use std::path::Path;

use serde::{Deserialize, Serialize};
use shipwheel_agents::{Outcome, Reply};
use shipwheel_core::events::Millis;

use crate::clock::now;
use crate::error::Result;
use crate::files;

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// Stands for what was asked. `None` when the reply must not be used, and only its cost counts.
    question: Option<String>,
    pub at: Millis,
    pub reply: Reply,
    /// Set while the turn is under way, when `reply` holds only what it has cost so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    /// Stands for what was asked, and where.
    pub setting: String,
    pub conversation: Option<String>,
}

impl Receipt {
    pub fn new(question: Option<&str>, reply: Reply) -> Self {
        // What ended an earlier run's turn, an outage or a signal, says nothing about the next run's.
        let stands = match &reply.outcome {
            Outcome::Answer(_) => true,
            Outcome::Failed(failure) => failure.class.retries().is_some(),
            Outcome::OverBudget | Outcome::Cancelled => false,
        };
        Self { question: question.filter(|_| stands).map(Into::into), at: now(), reply, unfinished: None }
    }

    /// One that a crash left half written is as good as none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(files::read(path)?.and_then(|kept| serde_json::from_slice(&kept).ok()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::replace(path, serde_json::json!(self).to_string())
    }

    pub fn answers(&self, question: &str) -> bool {
        self.question.as_deref() == Some(question)
    }
}
