//! Examples in documentation comments, which Cargo, Python's `doctest` and ExUnit run as tests.

use std::collections::HashMap;

use shipwheel_core::text::among;

use super::symbols::Symbols;
use crate::change::FileChange;
use crate::paths;
use crate::report::{Report, Weakening};

/// Every example that asserted something must still be there, in any file.
pub(super) fn report(changes: &[&FileChange], symbols: &Symbols, report: &mut Report) {
    let mut unmatched: HashMap<String, usize> = HashMap::new();
    for example in changes.iter().flat_map(|change| examples(&change.path, change.new_text())) {
        *unmatched.entry(without_layout(&example)).or_default() += 1;
    }
    let mut lost = Vec::new();
    for change in changes {
        let mut missing = Vec::new();
        for example in examples(change.old_path(), change.old_text()) {
            match unmatched.get_mut(&without_layout(&example)) {
                Some(left @ 1..) => *left -= 1,
                _ => missing.push(example),
            }
        }
        lost.push(missing);
    }
    for (change, mut lost) in changes.iter().zip(lost).filter(|(_, lost)| !lost.is_empty()) {
        let mut fresh = examples(&change.path, change.new_text());
        fresh.retain(|example| unmatched[&without_layout(example)] > 0);
        lost.retain(|old| {
            fresh.iter().position(|new| symbols.only_renames(old, new)).map(|at| fresh.remove(at)).is_none()
        });
        if lost.is_empty() {
            continue;
        }
        let finding = report.on(&change.path, Weakening::Altered);
        for example in lost {
            finding.because(without_layout(&example)).was(&example);
        }
        // A ruling on one replacement must not carry over to another.
        for example in &fresh {
            finding.because(format!("now {}", without_layout(example))).now(example);
        }
    }
}

fn examples(path: &str, text: &str) -> Vec<String> {
    let examples = match paths::extension(path) {
        "rs" => rust(text),
        "py" => prompted(text, ">>> "),
        "ex" => prompted(text, "iex> "),
        _ => Vec::new(),
    };
    examples.iter().map(|lines| lines.join("\n")).collect()
}

fn without_layout(example: &str) -> String {
    example.split_whitespace().collect::<String>().replace(",)", ")")
}

/// The lines of each assertion in a fence that rustdoc runs.
fn rust(text: &str) -> Vec<Vec<&str>> {
    let documentation =
        text.lines().map(str::trim).filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
    let mut assertions: Vec<Vec<&str>> = Vec::new();
    // `None` outside a fence.
    let mut fence_runs = None;
    let mut is_unfinished = false;
    for line in documentation.map(str::trim) {
        let code = line.trim_start_matches("# ");
        if let Some(tags) = line.strip_prefix("```") {
            let mut tags = tags.split(['`', ',', ' ']).filter(|tag| !tag.is_empty());
            let runs = tags.all(|tag| among(tag, "rust") || tag.starts_with("edition"));
            fence_runs = fence_runs.is_none().then_some(runs);
            is_unfinished = false;
            continue;
        }
        match assertions.last_mut() {
            Some(lines) if is_unfinished => lines.push(code),
            _ if fence_runs == Some(true) && code.starts_with("assert") => assertions.push(vec![code]),
            _ => continue,
        }
        is_unfinished = !code.contains(';');
    }
    assertions
}

/// Each prompt that has an expected output, with that output.
fn prompted<'a>(text: &'a str, prompt: &str) -> Vec<Vec<&'a str>> {
    let mut examples: Vec<Vec<&str>> = Vec::new();
    let mut is_unfinished = false;
    for line in text.lines().map(str::trim) {
        let code = line.split("\"\"\"").next().and_then(|code| code.split("'''").next()).unwrap_or_default();
        match examples.last_mut() {
            _ if code.starts_with(prompt) => examples.push(vec![code]),
            Some(lines) if is_unfinished && !code.is_empty() => lines.push(code),
            _ => {
                is_unfinished = false;
                continue;
            }
        }
        is_unfinished = code == line;
    }
    examples
        .retain(|lines| lines[1..].iter().any(|line| !line.starts_with("...")) || lines[0].starts_with(">>> assert"));
    examples
}
