mod content;
mod held;
mod integrity;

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
    Policy::new(&[command], globs, &Base { files: &files.collect::<Vec<_>>(), read: &read })
}

fn policy(command: &str, files: &[(&str, &str)]) -> Policy {
    policy_holding(command, &[], files)
}

fn measured(changes: &[FileChange]) -> Measure {
    measure(changes, &policy("true", &[]))
}
