//! Do the new tests need the change?

use super::findings::TESTS_NAMED;
use super::trials::{self, Inquiry};
use crate::checks::log::{CheckLog, CheckRun};
use crate::events::{CheckOrder, Head, TestId, TestStatus};
use crate::failure::FailureClass;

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
    let mut run = run(head, added, log)?;
    // A threshold of coverage can stop a command short when it runs so few tests.
    let has_stopped_short =
        !run.is_green() && !has_found_a_fault(run) && added.iter().any(|id| run.tests.status(id).is_none());
    if has_stopped_short {
        run = self::run(head, &[], log)?;
    }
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
    let order = order(head, &files, log);
    let run = trials::on_the_same_tree(log, &order).next().ok_or_else(|| order.clone())?;
    if run.tests.is_empty() && has_found_a_fault(run) {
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

fn order(head: &Head, only: &[TestId], log: &CheckLog) -> CheckOrder {
    trials::order(log, &head.fork, Some(&head.commit), only)
}

/// A trial that has had at least these tests. An empty list is all of them.
fn run<'a>(head: &Head, only: &[TestId], log: &'a CheckLog) -> Inquiry<&'a CheckRun> {
    let order = order(head, only, log);
    let covers = |chosen: &[TestId]| {
        let has = |id: &TestId| chosen.iter().any(|it| it == id || it.name.is_empty() && it.file == id.file);
        chosen.is_empty() || !only.is_empty() && only.iter().all(has)
    };
    let made =
        trials::on_the_same_tree(log, &order).find(|run| run.order.trial.iter().all(|trial| covers(&trial.only)));
    made.ok_or_else(|| order.clone().into())
}

fn has_found_a_fault(run: &CheckRun) -> bool {
    let has_not_built = run.report.failure.as_ref().is_some_and(|it| it.failure.class == FailureClass::BuildFailure);
    has_not_built || run.has_timed_out() || run.failed_tests().next().is_some()
}

fn has_failed(id: &TestId, run: &CheckRun) -> bool {
    let its_file_has_run = || run.tests.all().any(|(other, _)| other.file == id.file && !other.name.is_empty());
    match run.tests.status(id) {
        Some(status) => status == TestStatus::Failed,
        // It hung, or its file did not load or compile.
        None => run.has_timed_out() || !run.is_green() && !its_file_has_run(),
    }
}
