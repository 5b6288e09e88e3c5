//! How a patch divides into source and tests, which decides the trials that its proof needs.

use std::collections::HashSet;

use shipwheel_core::measure::Parts;
use shipwheel_core::text::among;

use super::outline::only_gains_tests;
use super::sides;
use super::suite::{Entry, Part as EntryPart, Side, Suite};
use super::symbols::Symbols;
use crate::change::FileChange;
use crate::held::Policy;
use crate::parts::{Part, part_of, touched};

/// Calls that replace something for as long as the process lives, unless a test undoes them.
const REPLACING_CALLS: &str = "assign defineProperty patch setattr stub";

/// What begins such a call that is undone when its test or block ends.
const UNDONE_AFTERWARDS: &str = "@ mocker monkeypatch with";

pub fn divide(changes: &[FileChange], policy: &Policy) -> Parts {
    let all: Vec<_> = changes.iter().collect();
    let symbols = Symbols::new(&all);
    let mut parts = Parts::default();
    let mut tests_before = 0;
    let mut tests_after = 0;
    for change in changes {
        let before = change.before.as_deref();
        let after = change.after.as_deref();
        let moved_from = change.renamed_from.as_ref().map(|path| touched(path, before, None));
        let what = touched(&change.path, before.filter(|_| moved_from.is_none()), after);
        parts.changes_source |= what.source || moved_from.is_some_and(|moved| moved.source);
        if !what.tests && !moved_from.is_some_and(|moved| moved.tests) {
            continue;
        }
        let [old, new] = sides(change, policy);
        tests_before += count_tests(&old);
        tests_after += count_tests(&new);
        parts.new_test_files.extend(after.map(|_| change.path.clone()));
        // The old tests could only fail for want of the old names.
        if symbols.only_renames(change.old_text(), change.new_text()) {
            continue;
        }
        let is_support = change.paths().any(|path| part_of(path) == Part::TestSupport);
        parts.changes_set_up |= is_support && !is_new_data(change, &new) || reaches_other_files(&old, &new);
        let had_tests = before.is_some() && (part_of(change.old_path()) != Part::Source || count_tests(&old) > 0);
        // The checks have already run the old tests that are as they were.
        if had_tests && (is_support || change.renamed_from.is_some() || !only_gains_tests(change)) {
            parts.old_test_files.push(change.old_path().to_owned());
        }
    }
    parts.new_definitions = tests_after.saturating_sub(tests_before);
    parts
}

fn count_tests(side: &Side) -> usize {
    side.entries().filter(|(_, entry)| entry.part == EntryPart::Test).count()
}

/// No old test asks for a fixture that was not there.
fn is_new_data(change: &FileChange, new: &Side) -> bool {
    change.before.is_none()
        && (crate::kinds::is_fixture(&change.path)
            || new.entries().next().is_none() && change.path.ends_with("/__init__.py"))
}

/// Test files often share a process, so one that replaces a member of a module does that for the others too.
fn reaches_other_files(old: &Side, new: &Side) -> bool {
    let known: HashSet<_> = old.entries().map(|(_, entry)| entry.identity()).collect();
    let mut fresh =
        new.entries().filter(|(_, entry)| entry.part != EntryPart::Product && !known.contains(&entry.identity()));
    fresh.any(|(at, entry)| replaces_something(&new.0[at.file], entry))
}

fn replaces_something(suite: &Suite, entry: &Entry) -> bool {
    let words: Vec<_> = entry.tokens.iter().map(|token| token.code()).collect();
    // Go runs these before every test of the package.
    if suite.path.ends_with(".go") && entry.helper.as_ref().is_some_and(|name| among(name, "init TestMain")) {
        return true;
    }
    let is_undone = words.first().is_some_and(|first| among(first, UNDONE_AFTERWARDS));
    let is_in_a_test = entry.test.is_some() || entry.part == EntryPart::Test;
    if !is_in_a_test && !is_undone && words.iter().any(|word| among(word, REPLACING_CALLS)) {
        return true;
    }
    let Some(equals) = words.iter().position(|word| *word == "=") else { return false };
    let target = &words[..equals];
    let is_a_member = matches!(target, [_, "." | "[", ..] | ["require", "(", ..]);
    let is_open =
        target.iter().filter(|word| **word == "(").count() > target.iter().filter(|word| **word == ")").count();
    let is_local = |name: &str| {
        let of_its_test = entry.test.and_then(|test| suite.locals.get(&Some(test)));
        among(name, "self this cls") || of_its_test.is_some_and(|names| names.contains(name))
    };
    is_a_member && !is_open && !is_local(target[0])
}
