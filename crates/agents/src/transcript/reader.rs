//! Reads a transcript back.

use super::entry::Entry;

/// Lines that follow each other are read as one entry, up to about this size.
const PRINTED_BYTES: usize = 4000;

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
