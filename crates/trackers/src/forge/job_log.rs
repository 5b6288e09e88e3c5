//! The part of a CI job's log that tells why it failed.

use std::io::{self, BufRead, Read};

use shipwheel_core::text::tail;

const KEPT_BYTES: usize = 64 << 10;
const LINE_BYTES: u64 = 1 << 20;

/// The steps that reported an error, each up to its last one. A log with no error gives its end, less the clean-up.
pub(super) fn excerpt(mut log: impl BufRead) -> io::Result<String> {
    let mut failures = String::new();
    // What the step has printed since its last error.
    let mut step = String::new();
    let mut all = String::new();
    let mut is_cleaning_up = false;
    let mut bytes = Vec::new();
    while log.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let text = String::from_utf8_lossy(&bytes);
        let line = without_timestamp(text.trim_start_matches('\u{feff}').trim_end());
        let starts_clean_up = line == "Post job cleanup." || line == "Cleaning up orphan processes";
        if starts_clean_up && !failures.is_empty() {
            break;
        }
        is_cleaning_up |= starts_clean_up;
        if starts_clean_up || line.starts_with("##[group]Run ") {
            step.clear();
        }
        if line != "##[endgroup]" {
            append(&mut step, line.trim_start_matches("##[group]"));
            if !is_cleaning_up {
                append(&mut all, line.trim_start_matches("##[group]"));
            }
        }
        if line.starts_with("##[error]") {
            append(&mut failures, step.trim_end());
            step.clear();
        }
        bytes.clear();
    }
    let kept = if failures.is_empty() { all } else { failures };
    Ok(tail(kept.trim_end(), KEPT_BYTES).into())
}

fn without_timestamp(line: &str) -> &str {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    if first.ends_with('Z') && first.parse::<jiff::Timestamp>().is_ok() { rest } else { line }
}

/// Adds a line, and forgets the start of a text that has grown long.
fn append(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
    if text.len() > 4 * KEPT_BYTES {
        *text = tail(text, 2 * KEPT_BYTES).into();
    }
}
