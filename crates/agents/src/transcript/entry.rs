//! One thing that happened in a turn.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The fields of a tool's input that say what it works on.
const SUBJECTS: [&str; 4] = ["file_path", "filePath", "command", "pattern"];

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Said(String),
    Thought(String),
    Call {
        tool: String,
        subject: String,
        input: String,
    },
    Output {
        text: String,
        failed: bool,
    },
    Answer(String),
    Problem(String),
    /// Lines that are no event: a command's own output, or any program's stderr.
    Printed(String),
}

impl Entry {
    /// A message that is one JSON object is an answer.
    pub(crate) fn said(message: &str) -> Entry {
        let object = serde_json::from_str(message).ok().filter(Value::is_object);
        object.map_or_else(|| Entry::Said(message.into()), |object| Entry::answer(&object))
    }

    pub(crate) fn call(tool: &str, input: &Value) -> Entry {
        let fields = input.as_object().into_iter().flatten();
        let lines = fields.map(|(name, value)| format!("{name}: {}\n", shown(value)));
        Entry::Call { tool: tool.into(), subject: subject(input).into(), input: lines.collect() }
    }

    pub(crate) fn answer(verdict: &Value) -> Entry {
        Entry::Answer(shown(verdict))
    }

    pub(crate) fn problem(message: &Value) -> Entry {
        Entry::Problem(shown(message))
    }
}

pub(crate) fn subject(input: &Value) -> &str {
    SUBJECTS.iter().find_map(|key| input[key].as_str()).unwrap_or_default()
}

fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), Into::into)
}
