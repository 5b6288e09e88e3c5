//! What the engine measures in a change by itself, whatever any agent says about it. No I/O.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod change;
pub mod ci;
mod evidence;
mod fingerprints;
mod held;
mod inline_tests;
mod integrity;
mod kinds;
mod language;
mod markers;
mod parts;
mod paths;
mod report;
mod secrets;
mod strictness;
mod stubs;
mod suppressions;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use shipwheel_core::measure::Measure;

use crate::report::Report;

pub use change::{Base, FileChange, TrackedFile};
pub use evidence::quote_found;
pub use fingerprints::keep_fingerprints;
pub use held::{HoldGlobs, Policy};
pub use inline_tests::graft;
pub use language::still_parses;
pub use parts::{Part, Touched, part_of, touched};
pub use secrets::{SECRET_MARK, is_env_file, mask_secrets, printable};

/// Measures a whole patch.
pub fn measure(changes: &[FileChange], policy: &Policy) -> Measure {
    let is_doc = |change: &FileChange| !change.symlink && change.paths().all(kinds::is_documentation);
    let conflicted = changes.iter().filter(|change| markers::adds_conflict_marker(change));
    Measure {
        files: changes.iter().map(|change| change.path.clone()).collect(),
        changed_lines: changes.iter().map(|change| change.changed_lines).sum(),
        has_binary: changes.iter().any(|change| change.binary),
        docs_only: !changes.is_empty() && changes.iter().all(is_doc),
        held: held(changes, policy),
        violations: weakenings(changes, policy).into_violations(),
        conflict_markers: conflicted.map(|change| change.path.clone()).collect(),
        secrets: secrets::added(changes),
        parts: integrity::division::divide(changes, policy),
    }
}

fn held(changes: &[FileChange], policy: &Policy) -> Vec<String> {
    policy.held(changes, |change| integrity::extends_tests(change, policy))
}

fn weakenings(changes: &[FileChange], policy: &Policy) -> Report {
    let mut report = Report::default();
    integrity::report(changes, policy, &mut report);
    suppressions::report(changes, policy, &mut report);
    strictness::report(changes, &mut report);
    stubs::report(changes, &mut report);
    report
}

/// The paths in QA's own diff that are anything but added tests. A poor new test is a finding, not overreach.
pub fn qa_overreach(changes: &[FileChange], policy: &Policy) -> Vec<String> {
    let edited = changes.iter().filter(|change| !integrity::only_adds_tests(change, policy));
    let mut paths: BTreeSet<_> = edited.flat_map(FileChange::paths).map(str::to_owned).collect();
    paths.extend(held(changes, policy));
    paths.extend(weakenings(changes, policy).files_with_undone_checks());
    paths.into_iter().collect()
}
