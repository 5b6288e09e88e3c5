//! Asks for the runs that answer a question about a patch, and finds those that have been made.

use std::path::Path;

use crate::checks::log::{CheckLog, CheckRun};
use crate::checks::table::TestTable;
use crate::events::{CheckOrder, Purpose, Start, TestId, Trial};
use crate::ids::Oid;

/// The least time that a trial is given, however quick the suite.
const LEAST_LIMIT_MS: u64 = 60_000;

/// An answer, or the next run that is needed for it.
pub type Inquiry<T> = Result<T, Box<CheckOrder>>;

/// A run of `only` on the source of `commit`.
pub fn order(log: &CheckLog, commit: &Oid, tests_from: Option<&Oid>, only: &[TestId]) -> CheckOrder {
    let trial = Trial { tests_from: tests_from.cloned(), only: only.to_vec(), limit_ms: limit_ms(log) };
    CheckOrder { purpose: Purpose::Trial, trial: Some(trial), ..log.order(Purpose::Trial, commit, Start::Warm) }
}

pub fn limit_ms(log: &CheckLog) -> u64 {
    let suite_ms = log.runs().filter(|run| run.is_green()).map(|run| run.report.took_ms).max();
    suite_ms.unwrap_or(0).saturating_mul(2).max(LEAST_LIMIT_MS)
}

/// The runs that have been made of this very trial, oldest first.
pub fn repeats<'a>(log: &'a CheckLog, order: &CheckOrder) -> Vec<&'a CheckRun> {
    let only = |order: &CheckOrder| order.trial.as_ref().map(|trial| trial.only.clone());
    let wanted = only(order);
    on_the_same_tree(log, order).filter(|run| only(&run.order) == wanted).collect()
}

/// The trials with the same source and the same tests, whichever of those they chose.
pub fn on_the_same_tree<'a>(log: &'a CheckLog, order: &CheckOrder) -> impl Iterator<Item = &'a CheckRun> {
    let tests_from = |order: &CheckOrder| order.trial.as_ref().and_then(|trial| trial.tests_from.clone());
    let is_same =
        move |run: &&CheckRun| run.order.patches == order.patches && tests_from(&run.order) == tests_from(order);
    log.trials_of(&order.commit).filter(is_same)
}

pub fn once(log: &CheckLog, order: CheckOrder) -> Inquiry<&CheckRun> {
    let made = repeats(log, &order).first().copied();
    made.ok_or_else(|| order.into())
}

/// The results of at least these tests on `commit`: those of its checks if it has had them, and else a trial's.
pub fn results_at<'a>(log: &'a CheckLog, commit: &Oid, ids: &[TestId]) -> Inquiry<&'a TestTable> {
    match log.tests_at(commit) {
        Some(tests) => Ok(tests),
        None => Ok(&once(log, order(log, commit, None, ids))?.tests),
    }
}

pub fn whole_files<'a>(paths: impl IntoIterator<Item = &'a String>) -> Vec<TestId> {
    paths.into_iter().map(|path| TestId { file: Some(path.clone()), name: String::new() }).collect()
}

/// Whether `reported` may be the file at `path`, or what a compiler made of it in another folder.
pub fn is_reported_as(path: &str, reported: &str) -> bool {
    Path::new(path).file_stem() == Path::new(reported).file_stem()
}
