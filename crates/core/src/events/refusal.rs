//! What the sandbox kept from a step, and the setting that would allow it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// The variable, path, host or port.
    pub subject: String,
    /// The step did not name it. The project's files do.
    pub is_guess: bool,
    /// The list that would allow it, such as `sandbox.hosts`.
    pub key: String,
    /// What to add to that list.
    pub entry: String,
    /// What the list has now.
    pub present: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    Variable,
    Read,
    /// A settings file, of which the step got a copy without its token.
    Token,
    Write,
    Socket,
    Host,
    Port,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match self.kind {
            RefusalKind::Variable => write!(f, "the secret variable {subject} was removed"),
            RefusalKind::Read => write!(f, "the sandbox hides {subject}"),
            RefusalKind::Token => write!(f, "the sandbox leaves the login out of {subject}"),
            RefusalKind::Write => write!(f, "the sandbox does not allow writing to {subject}"),
            RefusalKind::Socket => write!(f, "the sandbox does not allow connecting to the socket {subject}"),
            RefusalKind::Host => write!(f, "the sandbox does not allow the host {subject}"),
            RefusalKind::Port => write!(f, "the sandbox does not reach port {subject} of this machine"),
        }?;
        let guess = if self.is_guess { ", which the project mentions and may need" } else { "" };
        write!(f, "{guess} (`{}`)", self.key)
    }
}
