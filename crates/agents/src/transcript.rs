//! The record of a turn, in one format for every back end: an [`Entry`] on each line, as JSON.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shipwheel_core::text;

use crate::Redactor;

/// For each turn.
const MAX_BYTES: usize = 8 << 20;
/// Lines that follow each other are read as one entry, up to about this size.
const PRINTED_BYTES: usize = 4000;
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

/// Also takes a transcript of 0.1, which holds what the agent's program printed.
pub fn read(transcript: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in transcript.lines().filter(|line| !line.trim().is_empty()) {
        let known = serde_json::from_str(line).map(|entry| vec![entry]).ok().or_else(|| crate::backend::entries(line));
        for entry in known.unwrap_or_else(|| vec![Entry::Printed(line.into())]) {
            match (entry, entries.last_mut()) {
                (Entry::Printed(more), Some(Entry::Printed(earlier))) if earlier.len() < PRINTED_BYTES => {
                    earlier.extend(["\n", &more]);
                }
                (entry, _) => entries.push(entry),
            }
        }
    }
    entries
}

pub(crate) struct Transcript<'a> {
    file: File,
    redactor: &'a Redactor,
    room: usize,
}

impl<'a> Transcript<'a> {
    pub fn open(path: &Path, redactor: &'a Redactor) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        Ok(Transcript { file, redactor, room: MAX_BYTES })
    }

    pub fn append(&mut self, entry: &Entry) {
        if self.room == 0 {
            return;
        }
        let mut entry = json!(entry);
        self.redactor.redact_json(&mut entry);
        let mut line = format!("{entry}\n");
        if line.len() >= self.room {
            line = format!("{}\n[the transcript is cut at {} MB]\n", text::head(&line, self.room), MAX_BYTES >> 20);
        }
        // Nothing is decided from a transcript, so a full disk must not cost the answer that was paid for.
        self.room = self.file.write_all(line.as_bytes()).map_or(0, |()| self.room.saturating_sub(line.len()));
    }

    pub fn append_printed(&mut self, lines: &str) {
        if self.room > 0 && !lines.trim().is_empty() {
            self.append(&Entry::Printed(lines.trim_end().into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claude_and_codex_read_as_the_same_conversation() {
        let claude = r#"{"type":"system","subtype":"init"}
{"type":"assistant","message":{"content":[{"type":"text","text":"Testing."},{"type":"tool_use","name":"Bash","input":{"command":"make"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"type":"text","text":"no rule"}],"is_error":true}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"StructuredOutput","input":{}}]}}
{"type":"result","is_error":false,"structured_output":{}}"#;
        let codex = r#"{"type":"turn.started"}
{"type":"item.completed","item":{"type":"agent_message","text":"Testing."}}
{"type":"item.started","item":{"type":"command_execution","command":"make"}}
{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"no rule","exit_code":2}}
{"type":"item.completed","item":{"type":"agent_message","text":"{}"}}"#;
        for (transcript, input) in [(claude, "command: make\n"), (codex, "make")] {
            let expected = [
                Entry::Said("Testing.".into()),
                Entry::Call { tool: "Bash".into(), subject: "make".into(), input: input.into() },
                Entry::Output { text: "no rule".into(), failed: true },
                Entry::Answer("{}".into()),
            ];
            assert_eq!(read(transcript), expected);
        }
    }

    #[test]
    fn a_command_keeps_what_it_printed_even_if_that_is_json_or_cut_short() {
        let printed = "building\n{\"type\":\"mine\"}\n{\"type\":\"assis";
        let entries = read(&format!("{printed}\n{{\"verdict\": {{}}}}\n"));
        assert_eq!(entries, [Entry::Printed(printed.into()), Entry::Answer("{}".into())]);
    }
}
