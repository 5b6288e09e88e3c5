//! Do the old tests pass on the new code?

use std::collections::BTreeSet;

use super::comparison::compare;
use super::trials::{self, Inquiry, is_reported_as};
use crate::checks::log::{CheckLog, CheckRun};
use crate::checks::table::TestTable;
use crate::events::{CheckOrder, Head, Start, TestId, TestStatus};
use crate::measure::Parts;

/// The tests that pass on the fork point and not on the patched source, and a run in which they did not.
pub struct Broken<'a> {
    pub tests: Vec<TestId>,
    pub run: &'a CheckRun,
}

/// `before` are the tests of the fork point, and `green` is the run in which the patch passed.
pub fn broken<'a>(head: &Head, before: &TestTable, green: &CheckRun, log: &'a CheckLog) -> Inquiry<Option<Broken<'a>>> {
    let Some(only) = concerned(std::slice::from_ref(&head.measure.parts), before) else { return Ok(None) };
    if passes_with_its_batch(head, green, log)? {
        return Ok(None);
    }
    let old_on_new = |only| trials::order(log, &head.commit, Some(&head.fork), only);
    let mut order = old_on_new(&only);
    let mut tests = not_passed(trials::once(log, order.clone())?, &only, before);
    if !tests.is_empty() && !only.is_empty() {
        // Some tests fail whenever they run without the others, and some commands stop short when they run so few.
        let control = &trials::once(log, trials::order(log, &head.fork, None, &only))?.tests;
        if tests.iter().all(|id| control.status(id).is_some()) {
            tests.retain(|id| control.has_passed(id));
        } else {
            order = old_on_new(&[]);
            tests = not_passed(trials::once(log, order.clone())?, &[], before);
        }
    }
    tests.retain(|id| !log.has_failed_on_the_base(id));
    if tests.is_empty() {
        return Ok(None);
    }
    // As with the checks, a failure counts when it comes twice. A green run that lacks tests may have had them cached.
    match trials::repeats(log, &order)[..] {
        [_, run, ..] => {
            tests.retain(|id| !run.tests.has_passed(id));
            Ok((!tests.is_empty()).then_some(Broken { tests, run }))
        }
        [first] if first.is_green() => Err(CheckOrder { start: Start::Cold, ..order }.into()),
        _ => Err(CheckOrder { start: Start::Setup, ..order }.into()),
    }
}

/// As with the checks, one run serves a whole batch if nothing fails in it. It has only the base's tests, so it does not
/// serve a patch that stands on another.
fn passes_with_its_batch(head: &Head, green: &CheckRun, log: &CheckLog) -> Inquiry<bool> {
    let CheckOrder { commit, patches, parts, .. } = &green.order;
    let base = log.tests_at(commit).filter(|_| green.report.commit.tree != head.tree && log.was_base(&head.fork));
    let Some((base, only)) = base.and_then(|base| Some((base, concerned(parts, base)?))) else { return Ok(false) };
    let order = CheckOrder { patches: patches.clone(), ..trials::order(log, commit, Some(commit), &only) };
    Ok(not_passed(trials::once(log, order)?, &only, base).is_empty())
}

/// The tests whose old versions may say something else about the new code than the new ones do. An empty list is all.
fn concerned(patches: &[Parts], before: &TestTable) -> Option<Vec<TestId>> {
    let with_source = || patches.iter().filter(|parts| parts.changes_source);
    if with_source().any(|parts| parts.changes_set_up) {
        return Some(Vec::new());
    }
    let reported: BTreeSet<_> = before.all().filter_map(|(id, _)| id.file.as_ref()).collect();
    let mut files = BTreeSet::new();
    for path in with_source().flat_map(|parts| &parts.old_test_files) {
        let mut alike: Vec<_> = reported.iter().copied().filter(|file| is_reported_as(path, file)).collect();
        alike.retain(|file| *file == path || !reported.contains(path));
        // A file that has no test of its own is a helper, which any test may use.
        if alike.is_empty() {
            return Some(Vec::new());
        }
        files.extend(alike);
    }
    (!files.is_empty()).then(|| trials::whole_files(files))
}

/// The chosen tests that passed `before` and not in `run`. One that has moved with its source file is forgiven.
fn not_passed(run: &CheckRun, only: &[TestId], before: &TestTable) -> Vec<TestId> {
    let was_chosen = |id: &&TestId| only.is_empty() || only.iter().any(|chosen| chosen.file == id.file);
    let chosen = before.with_status(TestStatus::Passed).filter(was_chosen).cloned();
    let concerned: Vec<_> = chosen.chain(run.tests.passed_unlike(before)).collect();
    compare(&concerned, before, &run.tests, 0).lost
}
