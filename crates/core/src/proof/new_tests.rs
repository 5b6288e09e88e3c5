//! Do the new tests need the change?

use super::findings::TESTS_NAMED;
use super::trials::{self, Inquiry};
use crate::checks::log::{CheckLog, CheckRun};
use crate::events::{Head, TestId, TestStatus};

/// What the new tests did on the source without the change. One that was skipped or not found there is in neither list.
#[derive(Default)]
pub struct OnBase {
    pub failing: Vec<TestId>,
    pub passing: Vec<TestId>,
}

pub fn on_base(head: &Head, added: &[TestId], log: &CheckLog) -> Inquiry<OnBase> {
    if added.is_empty() || !is_in_question(head) {
        return Ok(OnBase::default());
    }
    let run = run(head, added, log)?;
    let failing = added.iter().filter(|id| has_failed(id, run)).cloned().collect();
    Ok(OnBase { failing, passing: added.iter().filter(|id| run.tests.has_passed(id)).cloned().collect() })
}

/// The same question before the checks have said which tests are new, for a review that begins beside them.
///
/// A file that does not load stands for its tests.
pub fn ahead_of_the_checks(head: &Head, log: &CheckLog) -> Inquiry<Vec<TestId>> {
    let files = trials::whole_files(&head.measure.parts.new_test_files);
    let Some(base) = log.base_tests().filter(|tests| !tests.is_empty() && !files.is_empty() && is_in_question(head))
    else {
        return Ok(Vec::new());
    };
    let run = run(head, &files, log)?;
    if run.tests.is_empty() && !run.is_green() {
        return Ok(files);
    }
    Ok(run
        .tests
        .with_status(TestStatus::Failed)
        .filter(|id| base.status(id).is_none())
        .take(TESTS_NAMED)
        .cloned()
        .collect())
}

fn is_in_question(head: &Head) -> bool {
    let parts = &head.measure.parts;
    parts.changes_source && (parts.changes_set_up || !parts.new_test_files.is_empty())
}

fn run<'a>(head: &Head, only: &[TestId], log: &'a CheckLog) -> Inquiry<&'a CheckRun> {
    let order = trials::order(log, &head.fork, Some(&head.commit), only);
    let made = trials::on_the_same_tree(log, &order).next();
    made.ok_or_else(|| order.into())
}

fn has_failed(id: &TestId, run: &CheckRun) -> bool {
    let its_file_has_run = || run.tests.all().any(|(other, _)| other.file == id.file && !other.name.is_empty());
    match run.tests.status(id) {
        Some(status) => status == TestStatus::Failed,
        // It hung, or its file did not load or compile.
        None => run.has_timed_out() || !run.is_green() && !its_file_has_run(),
    }
}
