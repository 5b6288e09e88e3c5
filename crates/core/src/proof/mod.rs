//! Proof by execution: what running the tests shows about a patch that has passed the checks.
//!
//! Each question is answered from the runs that have been made, or names the next run that it needs.

mod comparison;
mod findings;
pub(crate) mod flaky;
mod new_tests;
mod old_tests;
mod trials;

use std::collections::BTreeSet;

pub(crate) use self::findings::NEW_TESTS_PASS;
pub use self::new_tests::ahead_of_the_checks;
pub use self::trials::Inquiry;

use self::comparison::{Comparison, compare};
use self::findings::TESTS_NAMED;
use self::trials::is_reported_as;
use crate::checks::log::{CheckLog, CheckRun};
use crate::checks::table::TestTable;
use crate::events::{Evidence, Head, Proof, Purpose, Start, TestId, TestStatus};
use crate::measure::Measure;

/// `green` is the run in which the patch passed, alone or with others, and `earlier` the proof of the item's last head.
/// `None` for a suite that reports no tests.
pub fn of_patch(head: &Head, green: &CheckRun, earlier: Option<&Proof>, log: &CheckLog) -> Inquiry<Option<Proof>> {
    if green.tests.is_empty() {
        return Ok(None);
    }
    let before = log.tests_at(&head.fork).ok_or_else(|| log.order(Purpose::Control, &head.fork, Start::Warm))?;
    let Comparison { gone, mut lost, mut added } = changes(head, before, green, log)?;
    require_a_cold_run(head, &lost, green, log)?;
    if green.report.had_caches {
        added.retain(|id| may_be_in(head, id));
    }
    let broken = old_tests::broken(head, before, green, log)?;
    let on_base = new_tests::on_base(head, &added, log)?;
    let flakes = flaky::look_into(head, suspects(head, green, earlier, log), log)?;

    lost.retain(|id| broken.as_ref().is_none_or(|broken| !broken.tests.contains(id)));
    let is_needless = on_base.failing.is_empty() && !on_base.passing.is_empty();
    let findings = [
        (!lost.is_empty()).then(|| findings::lost(&lost)),
        broken.as_ref().map(findings::broken),
        is_needless.then(|| findings::needless(&on_base.passing)),
        (!flakes.by_the_patch.is_empty()).then(|| findings::flaky(&flakes.by_the_patch)),
    ];
    let evidence = Evidence {
        tests_run: green.tests.all().filter(|(_, status)| *status != TestStatus::Skipped).count(),
        tests_added: added.len(),
        fail_on_base: on_base.failing.len(),
    };
    let is_cleared = |id: &TestId| earlier.is_some_and(|earlier| earlier.made_flaky.contains(id));
    Ok(Some(Proof {
        evidence,
        fail_on_base: on_base.failing.into_iter().take(TESTS_NAMED).collect(),
        gone,
        flaky: flakes.others.into_iter().filter(|id| !is_cleared(id)).take(TESTS_NAMED).collect(),
        made_flaky: flakes.by_the_patch,
        findings: findings.into_iter().flatten().collect(),
    }))
}

/// The item's proof with whatever more the checks of its staged commit have shown, if anything. The base may have gained
/// tests since the patch was judged, and a trial of a few tests may go otherwise than the whole suite.
pub fn at_landing(staged: &Head, known: Option<&Proof>, log: &CheckLog) -> Inquiry<Option<Proof>> {
    let Some(green) = log.runs_on(&staged.tree).next_back() else { return Ok(None) };
    let known = known.cloned().unwrap_or_default();
    let mut proof = known.clone();
    if log.base_tests().is_some_and(|tests| !tests.is_empty()) {
        // A commit that someone else made has not been checked yet.
        let check_base = || log.order(Purpose::Base, &log.base.id, Start::Warm);
        let before = log.tests_at(&staged.fork).or(log.tests_at(&log.base.id)).ok_or_else(check_base)?;
        let concerned = [before.passed_unlike(&green.tests), green.tests.passed_unlike(before)].concat();
        let Comparison { mut lost, .. } =
            compare(&concerned, before, &green.tests, staged.measure.parts.new_definitions);
        lost.retain(|id| !known.gone.contains(id));
        if !lost.is_empty() {
            // Any of the items ahead of it may have lost them.
            log.tests_at(&staged.fork).ok_or_else(|| log.order(Purpose::Control, &staged.fork, Start::Warm))?;
            require_a_cold_run(staged, &lost, green, log)?;
            proof.findings.extend([findings::lost(&lost)]);
        }
    }
    let failed = log.runs_on(&staged.tree).flat_map(CheckRun::failed_tests).filter(|id| green.tests.has_passed(id));
    let flakes = flaky::look_into(staged, failed.cloned().collect(), log)?;
    if !flakes.by_the_patch.is_empty() {
        proof.findings.extend([findings::flaky(&flakes.by_the_patch)]);
        proof.made_flaky = flakes.by_the_patch;
    }
    for id in flakes.others {
        if !proof.flaky.contains(&id) && proof.flaky.len() < TESTS_NAMED {
            proof.flaky.push(id);
        }
    }
    Ok((proof != known).then_some(proof))
}

/// What this patch does to the tests. `green` may have had other patches and a newer base, which a trial then rules out.
fn changes(head: &Head, before: &TestTable, green: &CheckRun, log: &CheckLog) -> Inquiry<Comparison> {
    let gone = before.passed_unlike(&green.tests);
    let mut fresh = green.tests.passed_unlike(before);
    let mut is_plain = green.report.commit.tree == head.tree;
    if !is_plain {
        let base = log.tests_at(&green.order.commit);
        fresh.retain(|id| may_be_in(head, id) && base.is_none_or(|base| base.status(id).is_none()));
        let is_only_its_own = |id: &TestId| {
            let editors = |file| green.order.parts.iter().filter(|parts| parts.new_test_files.contains(file)).count();
            id.file.as_ref().is_some_and(|file| head.measure.parts.new_test_files.contains(file) && editors(file) == 1)
        };
        is_plain = gone.is_empty() && fresh.iter().all(|id| base.is_some() && is_only_its_own(id));
    }
    let concerned = [gone, fresh].concat();
    let after = if is_plain { &green.tests } else { trials::results_at(log, &head.commit, &concerned)? };
    Ok(compare(&concerned, before, after, head.measure.parts.new_definitions))
}

/// The tests that have passed with this patch, and have also failed with it.
fn suspects(head: &Head, green: &CheckRun, earlier: Option<&Proof>, log: &CheckLog) -> BTreeSet<TestId> {
    let alone = log.runs_on(&head.tree).flat_map(CheckRun::failed_tests);
    let batches = log.batches_with(&head.commit).filter(|run| run.names_a_file_of(head));
    // A failure in a batch may be another patch's.
    let with_others = batches.flat_map(CheckRun::failed_tests).filter(|id| !log.fails_somewhere(id));
    let failed = alone.chain(with_others).chain(earlier.iter().flat_map(|earlier| &earlier.made_flaky));
    failed.filter(|id| green.tests.has_passed(id)).cloned().collect()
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
    let Measure { files, parts, .. } = &*head.measure;
    let mut test_files = parts.old_test_files.iter().chain(&parts.new_test_files);
    id.file.as_ref().is_none_or(|file| files.contains(file) || test_files.any(|path| is_reported_as(path, file)))
}
