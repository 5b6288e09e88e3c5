//! Test files that are not code we can read: snapshots, golden files, tables of cases and other fixtures.

use shipwheel_core::text::among;

use super::outline::names_expectation;
use super::suite::{Entry, Part, Suite, hash};
use crate::paths;
use crate::syntax::{Kind, Token};

/// `is_gone` says that the change deletes the file, which loses a test whatever it held.
pub fn outline<'a>(path: &'a str, text: &'a str, is_gone: bool) -> Suite<'a> {
    let is_json = paths::extension(path) == "json";
    let entry = |part, piece: &str| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        let words = piece.lines().filter(|line| !line.starts_with("assertion_line:")).flat_map(str::split_whitespace);
        let content = words.collect::<Vec<_>>().join(if is_json { "" } else { " " });
        let tokens = vec![Token::new(Kind::Literal, content.trim_end_matches(','))];
        let span = start..start + piece.len();
        // A line of data is not run by itself, and one that repeats another still says something.
        Entry {
            part,
            expanded: hash(&tokens),
            tokens,
            span,
            helper: Some(path.into()),
            block: start,
            can_fail: true,
            ..Entry::default()
        }
    };
    let is_table = paths::stem_words(path).any(|word| among(word, "cases testcases vectors table"));
    let entries = if text.contains("exports[`") {
        text.split("\nexports[").skip(1).map(|snapshot| entry(Part::Assertion, snapshot)).collect()
    } else if is_golden(path) && !is_table {
        vec![entry(Part::Assertion, text)]
    } else {
        let asserts = |line: &str| ["assert", "expect", "want", "should"].iter().any(|word| line.contains(word));
        let part = |line| if is_gone || is_table || asserts(line) { Part::Assertion } else { Part::Setup };
        text.lines().filter(|line| line.contains(char::is_alphanumeric)).map(|line| entry(part(line), line)).collect()
    };
    Suite { entries, ..Suite::empty(path, text) }
}

/// Holds the output that a test compares with, so that any change to it alters an assertion.
pub fn is_golden(path: &str) -> bool {
    let says_so = |word: &str| names_expectation(word) || among(word, "snap out output stdout stderr approved");
    paths::name(path).split(['.', '_', '-']).any(says_so)
        || paths::is_under(path, "golden goldens expected snapshots __snapshots__")
}
