//! Weakenings that no statement shows: they lie in a file's existence, its mode, its bytes or its syntax.

use super::data;
use super::suite::{Part, Side, Suite};
use crate::change::FileChange;
use crate::held::Policy;
use crate::language::Language;
use crate::report::{Report, Weakening};
use crate::{kinds, paths};

pub(super) fn report(changes: &[&FileChange], old: &Side, new: &Side, policy: &Policy, report: &mut Report) {
    let added: Vec<_> =
        changes.iter().filter(|change| change.before.is_none() || change.renamed_from.is_some()).collect();
    for (file, change) in changes.iter().enumerate().filter(|(_, change)| change.before.is_some()) {
        let old = &old.0[file];
        let path = change.old_path();
        let is_gone = change.after.is_none();
        let is_test = policy.is_test(path);
        let [before, after] = &change.blobs;
        if change.binary && is_test && data::is_golden(path) && before != after {
            report
                .on(&change.path, Weakening::Altered)
                .because(after)
                .context("(a binary file of expected output changed)");
        }
        if change.loses_execute_bit && is_test && (before == after || policy.picks_executables()) {
            report.on(&change.path, Weakening::Disabled).because("mode").context("(it is no longer executable)");
        }
        let only_has_to_run = (kinds::is_named_as_test(path) || policy.picks(path))
            && old.entries.iter().all(|entry| entry.part == Part::Setup)
            && !old.entries.is_empty();
        if is_gone && only_has_to_run && !added.iter().any(|other| other.after == change.before) {
            report.on(path, Weakening::Deleted).because("file").was(change.old_text());
        }
        let is_package = |path| paths::name(path) == "__init__.py";
        let hides_package = is_gone && is_test && is_package(path) && policy.runs_unittest();
        if hides_package && !added.iter().any(|other| is_package(&other.path)) {
            let remark = "(without this file, unittest does not look in its folder)";
            report.on(path, Weakening::Deleted).because("package").context(remark);
        }
        report_errors(old, &new.0[file], report);
    }
}

/// What the parser cannot read may hide anything, so a new error is a finding.
fn report_errors(old: &Suite, new: &Suite, report: &mut Report) {
    // The grammars of C and C++ stumble at macros, so there each further use of one would be an error.
    let has_macros =
        matches!(Language::of(new.path, new.text), Some(Language::C | Language::Cpp)) && !old.errors.is_empty();
    if new.errors.len() <= old.errors.len() || has_macros || !old.entries.iter().any(|entry| entry.is_guarded()) {
        return;
    }
    let line_of = |suite: &Suite, start: usize| {
        let start = suite.text[..start].rfind('\n').map_or(0, |end| end + 1);
        suite.text[start..].lines().next().unwrap_or_default().trim().to_owned()
    };
    let known: Vec<_> = old.errors.iter().map(|error| line_of(old, error.start)).collect();
    // The ruling is on text that could not be read, so it holds for that text alone.
    let finding = report.on(new.path, Weakening::Unparsed).because(new.text.split_whitespace().collect::<String>());
    for line in new.errors.iter().map(|error| line_of(new, error.start)).filter(|line| !known.contains(line)).take(5) {
        finding.now(&line);
    }
    finding.context("(the parser meets an error here that the base does not have)");
}
