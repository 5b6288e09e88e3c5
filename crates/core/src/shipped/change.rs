//! A change as the lines that it adds and removes. That outlasts a rewritten history, and a commit's id does not.

use std::collections::{BTreeMap, BTreeSet};

use crate::ids::Oid;

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub files: BTreeMap<String, FileChange>,
}

#[derive(Clone, Debug, Default)]
pub struct FileChange {
    /// The blob before and after, abbreviated. It is all zeros where there is no file.
    blobs: (String, String),
    added: BTreeSet<String>,
    removed: BTreeSet<String>,
}

/// A file as the base has it.
pub struct BaseFile {
    pub blob: Oid,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Partial,
    Whole,
}

impl Change {
    /// `diff` is as git prints it. A file that is only renamed, or whose name git has to quote, is passed over.
    pub fn parse(diff: &str) -> Self {
        let mut files = BTreeMap::new();
        for part in format!("\n{diff}").split("\ndiff --git ").skip(1) {
            let (header, hunks) = part.split_once("\n@@").unwrap_or((part, ""));
            let field = |name: &str| header.lines().find_map(|line| line.strip_prefix(name));
            let names = header.lines().next().unwrap_or_default();
            let path = field("rename to ").or_else(|| names.get(names.len() / 2..)?.strip_prefix(" b/"));
            let blobs = field("index ").and_then(|line| line.split(' ').next()?.split_once(".."));
            let lines = |sign: char| -> BTreeSet<String> {
                let lines = hunks.lines().filter_map(|line| line.strip_prefix(sign)).map(str::trim);
                lines.filter(|line| !line.is_empty()).map(String::from).collect()
            };
            let (added, removed) = (lines('+'), lines('-'));
            if let (Some(path), Some((before, after))) = (path, blobs) {
                let blobs = (before.into(), after.into());
                files.insert(path.into(), FileChange { blobs, added: &added - &removed, removed: &removed - &added });
            }
        }
        Self { files }
    }

    /// Whether this takes `earlier` back. To rewrite its lines, or to move them elsewhere, is to build on it.
    pub fn undoes(&self, earlier: &Self) -> bool {
        let undoes = |(path, theirs): (&String, &FileChange)| {
            self.files.get(path).is_some_and(|ours| {
                let is_exact = ours.blobs.0 == theirs.blobs.1 && ours.blobs.1 == theirs.blobs.0;
                let has_lines = !theirs.added.is_empty() || !theirs.removed.is_empty();
                let is_rewritten = theirs.removed.is_empty() && !ours.added.is_empty();
                let is_reversed = theirs.added.is_subset(&ours.removed) && theirs.removed.is_subset(&ours.added);
                is_exact || has_lines && is_reversed && !is_rewritten
            })
        };
        let is_added_again = |line: &&String| self.files.values().any(|file| file.added.contains(*line));
        let added = || earlier.files.values().flat_map(|file| &file.added);
        let is_moved = added().filter(is_added_again).count() * 2 > added().count();
        !earlier.files.is_empty() && earlier.files.iter().all(undoes) && !is_moved
    }

    /// How much of it `base` has. A line that one of the `others` replaced is not looked for.
    pub fn presence(&self, base: &BTreeMap<String, BaseFile>, others: &[&Self]) -> Presence {
        let mut all = 0;
        let mut found = 0;
        let mut built_on = 0;
        for (path, change) in &self.files {
            let file = base.get(path);
            let (before, after) = &change.blobs;
            let is = |blob: &str| file.map_or(is_no_file(blob), |file| file.blob.as_str().starts_with(blob));
            let lines: BTreeSet<_> = file.iter().flat_map(|file| file.text.lines()).map(str::trim).collect();
            let weight = weigh(change.added.iter().chain(&change.removed)).max(1);
            all += weight;
            if is(after) {
                found += weight;
            } else if !is(before) {
                let (there, missing): (Vec<_>, Vec<_>) =
                    change.added.iter().partition(|it| lines.contains(it.as_str()));
                let same_file = || others.iter().filter_map(|other| other.files.get(path));
                let (kept, mut gone): (Vec<_>, Vec<_>) =
                    change.removed.iter().partition(|it| lines.contains(it.as_str()));
                // The base may never have had a line that another missing change added.
                gone.retain(|line| !there.is_empty() || !same_file().any(|it| it.added.contains(*line)));
                let is_as_before = !kept.is_empty() && gone.is_empty() && there.is_empty();
                found += weigh(there.into_iter().chain(gone));
                let is_replaced =
                    |line: &&String| is_no_file(before) || same_file().any(|it| it.removed.contains(*line));
                if !is_as_before {
                    built_on += weigh(missing.into_iter().filter(is_replaced));
                }
            }
        }
        if all > 0 && found == all {
            Presence::Whole
        } else if (found + built_on) * 2 >= all {
            Presence::Partial
        } else {
            Presence::Absent
        }
    }
}

/// A short line, such as a closing brace, is in any file.
fn weigh<'a>(lines: impl Iterator<Item = &'a String>) -> usize {
    lines.map(String::len).sum()
}

fn is_no_file(blob: &str) -> bool {
    blob.bytes().all(|digit| digit == b'0')
}
