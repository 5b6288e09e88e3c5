mod content;
mod held;
mod integrity;
mod languages;
mod parts;
mod respelling;
mod rewording;
mod strictness;

use shipwheel_core::measure::Violation;

use super::*;

fn change(path: &str, before: Option<&str>, after: Option<&str>) -> FileChange {
    let [before, after] = [before, after].map(|text| text.map(str::to_owned));
    FileChange { path: path.to_owned(), before, after, changed_lines: 1, ..FileChange::default() }
}

fn added(path: &str, text: &str) -> FileChange {
    change(path, None, Some(text))
}

fn deleted(path: &str, text: &str) -> FileChange {
    change(path, Some(text), None)
}

fn edited(path: &str, text: &str, from: &str, to: &str) -> FileChange {
    assert!(text.contains(from), "{path} has no {from:?}");
    change(path, Some(text), Some(&text.replacen(from, to, 1)))
}

fn renamed(from: &str, to: &str, text: &str) -> FileChange {
    FileChange { renamed_from: Some(from.to_owned()), ..change(to, Some(text), Some(text)) }
}

/// A file whose text starts with `->` is a symbolic link.
fn policy_holding(command: &str, globs: &[String], texts: &[(&str, &str)]) -> Policy {
    let files =
        texts.iter().map(|(path, text)| TrackedFile { path: path.to_string(), is_link: text.starts_with("->") });
    let read = |path: &str| {
        texts.iter().find(|(name, _)| *name == path).map(|(_, text)| text.trim_start_matches("->").to_owned())
    };
    Policy::new(&[command], crate::HoldGlobs::new(globs), &Base { files: &files.collect::<Vec<_>>(), read: &read })
}

fn policy(command: &str, files: &[(&str, &str)]) -> Policy {
    policy_holding(command, &[], files)
}

fn measured(changes: &[FileChange]) -> Measure {
    measure(changes, &policy("true", &[]))
}

fn violations(changes: &[FileChange]) -> Vec<Violation> {
    measured(changes).violations
}

/// Each edit is `(from, to)`. A weakening must not be found merely because it breaks the syntax.
#[track_caller]
fn judge_file(path: &str, text: &str, weakening: &[(&str, &str)], honest: &[(&str, &str)]) {
    let found = |&(from, to): &(&str, &str)| violations(&[edited(path, text, from, to)]);
    let is_found =
        |edit| found(edit).iter().any(|violation| !violation.quote.is_empty() && !violation.title.contains("parse"));
    let missed: Vec<_> = weakening.iter().filter(|edit| !is_found(edit)).collect();
    let obstructed: Vec<_> =
        honest.iter().flat_map(|edit| found(edit).into_iter().map(move |it| (edit, it.title, it.quote))).collect();
    let lines = missed
        .iter()
        .map(|edit| format!("missed {edit:?}\n"))
        .chain(obstructed.iter().map(|found| format!("obstructed {found:?}\n")));
    assert!(missed.is_empty() && obstructed.is_empty(), "{path}\n{}", lines.collect::<String>());
}
