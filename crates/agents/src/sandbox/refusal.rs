//! What the sandbox kept from a step, and the setting that would allow it.

use std::collections::BTreeMap;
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

/// Each list that has to grow to allow all of `refused`, by its key and with its whole new value.
pub fn lists_allowing(refused: &[Refusal]) -> BTreeMap<&str, Vec<toml::Value>> {
    let mut lists = BTreeMap::<&str, Vec<toml::Value>>::new();
    for refusal in refused {
        let list = lists.entry(&refusal.key).or_default();
        for entry in refusal.present.iter().chain([&refusal.entry]) {
            let port = entry.parse::<i64>().ok().filter(|_| refusal.kind == RefusalKind::Port);
            let value = port.map_or_else(|| entry.as_str().into(), toml::Value::from);
            if !list.contains(&value) {
                list.push(value);
            }
        }
    }
    lists
}

/// The same, as the lines of a config file.
pub fn lines_allowing(refused: &[Refusal]) -> String {
    let mut lines = String::new();
    let mut last_table = "";
    for (key, list) in lists_allowing(refused) {
        let (table, name) = key.rsplit_once('.').unwrap_or_default();
        if table != last_table {
            lines += &format!("[{table}]\n");
            last_table = table;
        }
        lines += &format!("{name} = {}\n", toml::Value::Array(list));
    }
    lines
}

/// Names each refusal, then the lines that allow them. Empty if there is none.
pub(crate) fn advice(refused: &[Refusal]) -> String {
    if refused.is_empty() {
        return String::new();
    }
    let named: String = refused.iter().map(|refusal| format!("shipwheel: {refusal}\n")).collect();
    let lines = lines_allowing(refused);
    format!(
        "{named}The user can allow that with these lines in .shipwheel/config.toml, then `shipwheel trust`:\n{lines}"
    )
}
