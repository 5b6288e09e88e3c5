//! A transcript as a conversation, whichever back end printed it.

use serde_json::Value;

#[derive(Debug, PartialEq, Eq)]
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

/// Lines that follow each other are one entry, up to about this size.
const PRINTED_BYTES: usize = 4000;

pub fn read(transcript: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for line in transcript.lines() {
        match (serde_json::from_str(line).ok().as_ref().and_then(event), entries.last_mut()) {
            (Some(said), _) => entries.extend(said),
            (None, Some(Entry::Printed(earlier))) if earlier.len() < PRINTED_BYTES => earlier.extend(["\n", line]),
            (None, _) if line.trim().is_empty() => {}
            (None, _) => entries.push(Entry::Printed(line.into())),
        }
    }
    entries
}

/// `None` for JSON that no back end is known to print, and an empty list for bookkeeping.
fn event(event: &Value) -> Option<Vec<Entry>> {
    let problem = |message: &Value| vec![Entry::Problem(text(message))];
    Some(match event["type"].as_str() {
        Some("assistant" | "user") => list(&event["message"]["content"]).filter_map(claude_block).collect(),
        Some("result") if event["is_error"] == true => problem(event.get("result").unwrap_or(&event["subtype"])),
        Some("result") => Vec::from_iter(event.get("structured_output").map(answer)),
        Some("system") if event["subtype"] == "api_retry" => problem(&event["error"]),
        Some("item.started") => Vec::from_iter(codex_call(&event["item"])),
        Some("item.completed") => Vec::from_iter(codex_result(&event["item"])),
        Some("error") => problem(&event["message"]),
        Some("turn.failed") => problem(&event["error"]["message"]),
        Some("system" | "rate_limit_event" | "tool_progress") => Vec::new(),
        Some("thread.started" | "turn.started" | "turn.completed" | "item.updated") => Vec::new(),
        _ => event.get("verdict").map(|verdict| vec![answer(verdict)]).or(event.get("error").map(problem))?,
    })
}

fn claude_block(block: &Value) -> Option<Entry> {
    Some(match block["type"].as_str()? {
        "text" => said(text(&block["text"])),
        "thinking" => Entry::Thought(text(&block["thinking"])),
        // The result repeats the answer that was accepted.
        "tool_use" if block["name"] == "StructuredOutput" => return None,
        "tool_use" => {
            let input = &block["input"];
            let subject = ["file_path", "command", "pattern"].iter().find_map(|key| input[key].as_str());
            let fields = input.as_object()?.iter().map(|(name, value)| format!("{name}: {}\n", text(value)));
            Entry::Call { tool: text(&block["name"]), subject: subject.unwrap_or("").into(), input: fields.collect() }
        }
        "tool_result" => {
            let content = &block["content"];
            let parts = || list(content).filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
            Entry::Output { text: content.as_str().map_or_else(parts, Into::into), failed: block["is_error"] == true }
        }
        _ => return None,
    })
}

fn codex_call(item: &Value) -> Option<Entry> {
    let (tool, subject) = match item["type"].as_str()? {
        "command_execution" => ("Bash", text(&item["command"])),
        "file_change" => ("Edit", list(&item["changes"]).map(|change| text(&change["path"]) + "\n").collect()),
        other => (other, text(item)),
    };
    Some(Entry::Call { tool: tool.into(), input: subject.clone(), subject })
}

fn codex_result(item: &Value) -> Option<Entry> {
    Some(match item["type"].as_str()? {
        "agent_message" => said(text(&item["text"])),
        "reasoning" => Entry::Thought(text(&item["text"])),
        "command_execution" => Entry::Output { text: text(&item["aggregated_output"]), failed: item["exit_code"] != 0 },
        "error" => Entry::Problem(text(&item["message"])),
        _ => return None,
    })
}

fn said(message: String) -> Entry {
    serde_json::from_str(&message).ok().filter(Value::is_object).map_or(Entry::Said(message), |object| answer(&object))
}

fn answer(verdict: &Value) -> Entry {
    Entry::Answer(text(verdict))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), Into::into)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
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
