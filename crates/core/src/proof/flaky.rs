//! Looks into a test that has failed and then passed, by running it again and again with the patch and without.

use std::collections::BTreeSet;

use super::trials::{self, Inquiry};
use crate::checks::log::{CheckLog, CheckRun};
use crate::events::{Head, TestId, TestStatus};
use crate::ids::Oid;

/// With these three, a test that is as flaky without the patch is put down to it less than 4% of the time, whatever
/// its rate. One that the patch makes fail one time in three is missed less than 1% of the time.
const REPEATS_WITH_THE_PATCH: usize = 20;
const FAILURES_THAT_COUNT: usize = 2;
const REPEATS_WITHOUT: usize = 40;
/// The reruns before a failure goes to dev. Most failures are real, so they also stop at half the failed run's time.
const REPEATS_BEFORE_BLAME: usize = 4;

#[derive(Default)]
pub struct Flakes {
    pub by_the_patch: Vec<TestId>,
    pub others: Vec<TestId>,
}

pub fn look_into(head: &Head, suspects: BTreeSet<TestId>, log: &CheckLog) -> Inquiry<Flakes> {
    let (known, suspects): (Vec<_>, Vec<_>) = suspects.into_iter().partition(|id| log.has_failed_on_the_base(id));
    if suspects.is_empty() {
        return Ok(Flakes { by_the_patch: Vec::new(), others: known });
    }
    let with = repeat(log, &head.commit, &suspects, REPEATS_WITH_THE_PATCH, |runs| {
        suspects.iter().any(|id| failures(id, runs) >= FAILURES_THAT_COUNT)
            || suspects.iter().all(|id| is_absent(id, runs))
    })?;
    let (mut by_the_patch, mut others): (Vec<_>, Vec<_>) =
        suspects.iter().cloned().partition(|id| failures(id, &with) >= FAILURES_THAT_COUNT);
    others.retain(|id| !is_absent(id, &with));
    let without = repeat(log, &head.fork, &by_the_patch, REPEATS_WITHOUT, |runs| {
        by_the_patch.iter().all(|id| failures(id, runs) > 0 || is_absent(id, runs))
    })?;
    others.extend(by_the_patch.extract_if(.., |id| failures(id, &without) > 0));
    Ok(Flakes { by_the_patch, others: [known, others].concat() })
}

/// Whether every test that failed in `run` has also been seen to pass on the same tree.
pub fn may_pass_another_time(head: &Head, run: &CheckRun, log: &CheckLog) -> Inquiry<bool> {
    let failed: Vec<_> = run.failed_tests().cloned().collect();
    let has_passed = |id: &TestId| {
        let trials = log
            .trials_of(&head.commit)
            .filter(|run| run.order.trial.as_ref().is_some_and(|it| it.tests_from.is_none()));
        log.runs_on(&head.tree).chain(trials).any(|other| other.tests.has_passed(id))
    };
    let have_passed = !failed.is_empty() && failed.iter().all(has_passed);
    repeat(log, &head.commit, &failed, REPEATS_BEFORE_BLAME, |runs| {
        have_passed || failed.is_empty() || 2 * took_ms(runs) > run.report.took_ms
    })?;
    Ok(have_passed)
}

/// Runs these tests until `is_enough`, or `most` times, or for as long as one trial may take.
fn repeat<'a>(
    log: &'a CheckLog,
    commit: &Oid,
    ids: &[TestId],
    most: usize,
    is_enough: impl Fn(&[&CheckRun]) -> bool,
) -> Inquiry<Vec<&'a CheckRun>> {
    let order = trials::order(log, commit, None, ids);
    let runs = trials::repeats(log, &order);
    let is_out_of_time = took_ms(&runs) >= trials::limit_ms(log);
    if runs.len() >= most || is_out_of_time || is_enough(&runs) { Ok(runs) } else { Err(order.into()) }
}

fn failures(id: &TestId, runs: &[&CheckRun]) -> usize {
    runs.iter().filter(|run| run.tests.status(id) == Some(TestStatus::Failed)).count()
}

fn took_ms(runs: &[&CheckRun]) -> u64 {
    runs.iter().map(|run| run.report.took_ms).sum()
}

fn is_absent(id: &TestId, runs: &[&CheckRun]) -> bool {
    runs.first().is_some_and(|run| run.tests.status(id).is_none())
}
