//! Do the old tests pass on the new code?

use super::trials::{self, Inquiry};
use crate::checks::log::{CheckLog, CheckRun};
use crate::checks::table::TestTable;
use crate::events::{CheckOrder, Head, TestId, TestStatus};
use crate::measure::Parts;

/// The tests that pass on the fork point and not on the patched source, and the run in which they did not.
pub struct Broken<'a> {
    pub tests: Vec<TestId>,
    pub run: &'a CheckRun,
}

/// `green` is the run in which the patch passed, and `base` the tests of what that was composed on.
pub fn broken<'a>(head: &Head, green: &CheckRun, base: &TestTable, log: &'a CheckLog) -> Inquiry<Option<Broken<'a>>> {
    let Some(only) = concerned(std::slice::from_ref(&head.measure.parts)) else { return Ok(None) };
    // As with the checks, one run serves a whole batch if nothing fails in it.
    if let Some(only) = concerned(&green.order.parts).filter(|_| green.report.commit.tree != head.tree) {
        let order = trials::order(log, &green.order.commit, Some(&green.order.commit), &only);
        let together = trials::once(log, CheckOrder { patches: green.order.patches.clone(), ..order })?;
        if has_all_passed(together, &only, base) {
            return Ok(None);
        }
    }
    let run = trials::once(log, trials::order(log, &head.commit, Some(&head.fork), &only))?;
    if has_all_passed(run, &only, base) {
        return Ok(None);
    }
    // Some tests fail whenever they run without the others.
    let control = trials::once(log, trials::order(log, &head.fork, None, &only))?;
    let tests = control.tests.passed_unlike(&run.tests);
    Ok((!tests.is_empty()).then_some(Broken { tests, run }))
}

/// The tests whose old versions may say something else about the new code than the new ones do. An empty list is all.
fn concerned(patches: &[Parts]) -> Option<Vec<TestId>> {
    let with_source = || patches.iter().filter(|parts| parts.changes_source);
    if with_source().any(|parts| parts.changes_set_up) {
        return Some(Vec::new());
    }
    let mut files = trials::whole_files(with_source().flat_map(|parts| &parts.old_test_files));
    files.sort();
    files.dedup();
    (!files.is_empty()).then_some(files)
}

fn has_all_passed(run: &CheckRun, only: &[TestId], base: &TestTable) -> bool {
    let was_chosen = |id: &&TestId| only.is_empty() || only.iter().any(|chosen| chosen.file == id.file);
    let has_ended_well = run.is_green() || !run.tests.is_empty() && !run.has_timed_out();
    has_ended_well
        && run.tests.with_status(TestStatus::Failed).next().is_none()
        && base.with_status(TestStatus::Passed).filter(was_chosen).all(|id| run.tests.has_passed(id))
}
