//! Weakenings that no statement shows: they lie in a file's existence, its mode or its bytes.

use super::digest::hash;
use super::{Part, Report, Suite, Weakening, data};
use crate::{FileChange, Policy, paths};

/// `old` holds the old side of each change.
pub(super) fn report<'a>(changes: &[&'a FileChange], old: &[Suite], policy: &Policy, report: &mut Report<'a>) {
    let added: Vec<_> =
        changes.iter().filter(|change| change.before.is_none() || change.renamed_from.is_some()).collect();
    for (change, old) in changes.iter().zip(old).filter(|(change, _)| change.before.is_some()) {
        let (path, is_gone) = (change.old_path(), change.after.is_none());
        let ([before, after], is_test) = (&change.blobs, policy.is_test(path));
        if change.binary && is_test && data::is_golden(path) && before != after {
            report.add(&change.path, Weakening::Altered, "", hash(after));
        }
        if change.loses_execute_bit && is_test && (before == after || policy.picks_executables()) {
            report.add(&change.path, Weakening::Disabled, "It is no longer executable.", hash("mode"));
        }
        let only_has_to_run = (paths::is_named_as_test(path) || policy.picks(path))
            && old.entries.iter().all(|entry| entry.part == Part::Setup)
            && !old.entries.is_empty();
        if is_gone && only_has_to_run && !added.iter().any(|other| other.after == change.before) {
            report.add(path, Weakening::Deleted, change.old_text(), hash("file"));
        }
        let is_package = |path| paths::name(path) == "__init__.py";
        let hides_package = is_gone && is_test && is_package(path) && policy.runs_unittest();
        if hides_package && !added.iter().any(|other| is_package(&other.path)) {
            report.add(
                path,
                Weakening::Deleted,
                "Without this file, unittest does not look in its folder.",
                hash("package"),
            );
        }
    }
}
