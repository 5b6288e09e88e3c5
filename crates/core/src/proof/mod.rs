//! Proof by execution: what running the tests shows about a patch that has passed the checks.
//!
//! Each question is answered from the runs that have been made, or names the next run that it needs.

mod comparison;
mod findings;
pub(crate) mod flaky;
mod new_tests;
mod old_tests;
mod trials;

pub(crate) use self::findings::NEW_TESTS_PASS;
pub use self::new_tests::ahead_of_the_checks;
pub use self::trials::Inquiry;

use self::comparison::{Comparison, compare};
use self::findings::TESTS_NAMED;
use crate::checks::log::{CheckLog, CheckRun};
use crate::checks::table::TestTable;
use crate::events::{Evidence, Head, Proof, Purpose, Start, TestId, TestStatus};
use crate::measure::Measure;

/// `green` is the run in which the patch passed, alone or with others. `None` for a suite that reports no tests.
pub fn of_patch(head: &Head, green: &CheckRun, log: &CheckLog) -> Inquiry<Option<Proof>> {
    if green.tests.is_empty() {
        return Ok(None);
    }
    let under = if green.report.commit.tree == head.tree { &head.fork } else { &green.order.commit };
    let check_fork = || log.order(Purpose::Control, &head.fork, Start::Warm);
    let base = log.tests_at(under).or(log.tests_at(&head.fork)).or(log.base_tests()).ok_or_else(check_fork)?;

    let Comparison { gone, mut lost, mut added } = changes(head, green, base, log)?;
    require_a_cold_run(head, &lost, green, log)?;
    added.retain(|id| may_be_in(head, id));
    let broken = old_tests::broken(head, green, base, log)?;
    let on_base = new_tests::on_base(head, &added, log)?;
    let in_batches = log.batches_with(&head.commit).filter(|run| run.names_a_file_of(head));
    let flakes = flaky::look_into(head, log.runs_on(&head.tree).chain(in_batches), log)?;

    lost.retain(|id| broken.as_ref().is_none_or(|broken| !broken.tests.contains(id)));
    let is_needless = !added.is_empty() && on_base.passing == added;
    let findings = [
        (!lost.is_empty()).then(|| findings::lost(&lost)),
        broken.as_ref().map(findings::broken),
        is_needless.then(|| findings::needless(&added)),
        (!flakes.by_the_patch.is_empty()).then(|| findings::flaky(&flakes.by_the_patch)),
    ];
    let evidence = Evidence {
        tests_run: green.tests.all().filter(|(_, status)| *status != TestStatus::Skipped).count(),
        tests_added: added.len(),
        fail_on_base: on_base.failing.len(),
    };
    Ok(Some(Proof {
        evidence,
        fail_on_base: on_base.failing.into_iter().take(TESTS_NAMED).collect(),
        gone,
        flaky: flakes.others.into_iter().take(TESTS_NAMED).collect(),
        findings: findings.into_iter().flatten().collect(),
    }))
}

/// The item's proof with whatever more the checks of its staged commit have shown, if anything. The base may have gained
/// tests since the patch was judged, and a trial of a few tests may go otherwise than the whole suite.
pub fn at_landing(staged: &Head, known: Option<&Proof>, log: &CheckLog) -> Inquiry<Option<Proof>> {
    let Some(after) = log.tests_at(&staged.commit) else { return Ok(None) };
    let known = known.cloned().unwrap_or_default();
    let mut proof = known.clone();
    if log.base_tests().is_some_and(|tests| !tests.is_empty()) {
        // A commit that someone else made has not been checked yet.
        let check_base = || log.order(Purpose::Base, &log.base.id, Start::Warm);
        let before = log.tests_at(&staged.fork).or(log.tests_at(&log.base.id)).ok_or_else(check_base)?;
        let mut concerned = before.passed_unlike(after);
        concerned.retain(|id| !proof.gone.contains(id) && !log.is_known_to_be_gone(id));
        concerned.extend(after.passed_unlike(before));
        let Comparison { lost, .. } = compare(&concerned, before, after, staged.measure.parts.new_definitions);
        if !lost.is_empty() {
            // Any of the items ahead of it may have lost them.
            log.tests_at(&staged.fork).ok_or_else(|| log.order(Purpose::Control, &staged.fork, Start::Warm))?;
            if let Some(green) = log.runs_on(&staged.tree).next_back() {
                require_a_cold_run(staged, &lost, green, log)?;
            }
            proof.findings.extend([findings::lost(&lost)]);
            proof.gone.extend(lost);
        }
    }
    let flakes = flaky::look_into(staged, log.runs_on(&staged.tree), log)?;
    if !flakes.by_the_patch.is_empty() {
        let (fingerprint, report) = findings::flaky(&flakes.by_the_patch);
        proof.findings.entry(fingerprint).or_insert(report);
    }
    for id in flakes.others {
        if !proof.flaky.contains(&id) && proof.flaky.len() < TESTS_NAMED {
            proof.flaky.push(id);
        }
    }
    Ok((proof != known).then_some(proof))
}

/// What this patch does to the tests. `green` and `base` may differ by other patches too, which trials then rule out.
fn changes(head: &Head, green: &CheckRun, base: &TestTable, log: &CheckLog) -> Inquiry<Comparison> {
    let gone = base.passed_unlike(&green.tests);
    let mut fresh = green.tests.passed_unlike(base);
    let is_alone = green.report.commit.tree == head.tree;
    if !is_alone {
        fresh.retain(|id| may_be_in(head, id));
    }
    let is_only_its_own = |id: &TestId| {
        let editors = |file| green.order.parts.iter().filter(|parts| parts.new_test_files.contains(file)).count();
        id.file.as_ref().is_some_and(|file| head.measure.parts.new_test_files.contains(file) && editors(file) == 1)
    };
    let is_plain = gone.is_empty() && fresh.iter().all(is_only_its_own);
    let concerned = [gone, fresh].concat();
    let new_definitions = head.measure.parts.new_definitions;
    if is_plain {
        return Ok(compare(&concerned, base, &green.tests, new_definitions));
    }
    let after = if is_alone { &green.tests } else { trials::results_at(log, &head.commit, &concerned)? };
    let before = trials::results_at(log, &head.fork, &concerned)?;
    Ok(compare(&concerned, before, after, new_definitions))
}

/// A task runner with a cache of results leaves out the tests of whatever a patch does not touch.
fn require_a_cold_run(head: &Head, lost: &[TestId], green: &CheckRun, log: &CheckLog) -> Inquiry<()> {
    let is_left_out = |id: &TestId| green.tests.status(id).is_none() && !may_be_in(head, id);
    if green.report.had_caches && green.order.start != Start::Cold && lost.iter().any(is_left_out) {
        return Err(log.order(Purpose::Patch, &head.commit, Start::Cold).into());
    }
    Ok(())
}

/// Whether the test is in a file that the patch changes, as far as its runner tells.
fn may_be_in(head: &Head, id: &TestId) -> bool {
    let Measure { files, parts, .. } = &head.measure;
    id.file.as_ref().is_none_or(|file| files.contains(file) || parts.old_test_files.contains(file))
}
