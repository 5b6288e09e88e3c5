//! Examples in documentation comments, which Cargo and Python's `doctest` run as tests.

use std::collections::HashMap;

use super::digest::hash;
use super::{Report, Weakening};
use crate::{FileChange, among, paths};

/// An assertion's first line, and the hash of all of it.
type Example<'a> = (&'a str, u64);

/// Every example that asserted something must still be there, in any file.
pub(super) fn report<'a>(changes: &[&'a FileChange], report: &mut Report<'a>) {
    let mut kept: HashMap<u64, usize> = HashMap::new();
    for (_, hash) in changes.iter().flat_map(|change| examples(&change.path, change.new_text())) {
        *kept.entry(hash).or_default() += 1;
    }
    for change in changes {
        let mut is_altered = false;
        for (quote, hash) in examples(change.old_path(), change.old_text()) {
            match kept.get_mut(&hash).filter(|left| **left > 0) {
                Some(left) => *left -= 1,
                None => {
                    report.add(&change.path, Weakening::Altered, quote, hash);
                    is_altered = true;
                }
            }
        }
        // A ruling on one replacement must not carry over to another.
        for (_, now) in is_altered.then(|| examples(&change.path, change.new_text())).into_iter().flatten() {
            report.add(&change.path, Weakening::Altered, "", hash(("now", now)));
        }
    }
}

fn examples<'a>(path: &str, text: &'a str) -> Vec<Example<'a>> {
    let examples = match paths::extension(path) {
        "rs" => rust(text),
        "py" => python(text),
        _ => Vec::new(),
    };
    let without_layout = |lines: &[&str]| lines.concat().split_whitespace().collect::<String>().replace(",)", ")");
    examples.iter().map(|lines| (lines[0], hash(without_layout(lines)))).collect()
}

/// The lines of each assertion in a fence that rustdoc runs.
fn rust(text: &str) -> Vec<Vec<&str>> {
    let documentation =
        text.lines().map(str::trim).filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
    let (mut assertions, mut fence_runs, mut is_unfinished) = (Vec::<Vec<&str>>::new(), None, false);
    for line in documentation.map(str::trim) {
        let code = line.trim_start_matches("# ");
        if let Some(tags) = line.strip_prefix("```") {
            let mut tags = tags.split(['`', ',', ' ']).filter(|tag| !tag.is_empty());
            let runs = tags.all(|tag| among(tag, "rust") || tag.starts_with("edition"));
            (fence_runs, is_unfinished) = (fence_runs.is_none().then_some(runs), false);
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
fn python(text: &str) -> Vec<Vec<&str>> {
    let (mut examples, mut is_unfinished) = (Vec::<Vec<&str>>::new(), false);
    for line in text.lines().map(str::trim) {
        let code = line.split("\"\"\"").next().and_then(|code| code.split("'''").next()).unwrap_or_default();
        match examples.last_mut() {
            _ if code.starts_with(">>> ") => examples.push(vec![code]),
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
