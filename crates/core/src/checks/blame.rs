//! Whether a failure is the patch's.
//!
//! It is when the patch has failed twice, what it stands on passes, and some tree has passed between the two
//! failures. The last shows that the machine and its services still work, so among workers it has to be a pass on the
//! one where the patch failed.

use super::log::Verdict;
use crate::checks::log::{CheckLog, CheckRun};
use crate::events::{CheckOrder, CheckResult, Head, Purpose, Start};
use crate::ids::ItemKey;
use crate::item::Item;
use crate::proof::{self, flaky};
use crate::rules::{RedBase, Rules};

/// How often a tree may fail in tests that have also been seen to pass on it, before that is put down to the patch.
const MOST_FLAKY_FAILURES: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    /// No run has had this tree.
    Unchecked,
    Passed(CheckResult),
    Failed(CheckResult),
    /// It takes this run to tell.
    Needs(CheckOrder),
    /// It takes any green run to tell. This one will do if no other is to be had.
    AwaitsGreen(CheckOrder),
    /// What it stands on fails without it, and the base passes.
    ParentIsRed,
    BaseIsRed,
}

impl Ruling {
    /// Names the item in a run that is of its own commit, or for its proof.
    pub(crate) fn for_item(self, key: &ItemKey, head: &Head) -> Self {
        match self {
            Self::Needs(order) if order.commit == head.commit || order.trial.is_some() => {
                Self::Needs(CheckOrder { items: vec![key.clone()], ..order })
            }
            other => other,
        }
    }
}

/// For work that is still to be judged, which may pass together with other patches. It passes with its proof.
pub fn of_patch(item: &Item, head: &Head, log: &CheckLog, rules: &Rules) -> Ruling {
    let (result, green) = match of_tree(head, Purpose::Patch, log, rules) {
        Ruling::Passed(result) => (result, log.runs_on(&head.tree).next_back()),
        Ruling::Unchecked => (CheckResult::default(), log.batches_with(&head.commit).find(|run| run.is_green())),
        ruling => return ruling,
    };
    match green.map(|green| proof::of_patch(head, green, item.checks.proof.as_deref(), log)) {
        Some(Ok(proof)) => Ruling::Passed(CheckResult { proof: proof.map(Box::new), ..result }),
        Some(Err(order)) => Ruling::Needs(*order),
        None => Ruling::Unchecked,
    }
}

/// For a commit that is to land, which passes only as the very tree that it is.
pub fn of_candidate(head: &Head, log: &CheckLog, rules: &Rules) -> Ruling {
    of_tree(head, Purpose::Landing, log, rules)
}

fn of_tree(head: &Head, purpose: Purpose, log: &CheckLog, rules: &Rules) -> Ruling {
    let again = |start| Ruling::Needs(log.order(purpose, &head.commit, start));
    let (run, is_confirmed) = match log.verdict(&head.tree) {
        Verdict::Unchecked => return Ruling::Unchecked,
        Verdict::Green => {
            return Ruling::Passed(CheckResult { flaky: log.flaky_on(&head.tree), ..CheckResult::default() });
        }
        Verdict::Doubtful => return again(Start::Cold),
        Verdict::Red(run) => (run, true),
        Verdict::Failing(run) => (run, false),
    };
    let trusts_the_base = rules.red_base == RedBase::Ignore || log.red_base_accepted && !log.base_was_green;
    if !trusts_the_base && let Some(doubt) = control(head, log) {
        return doubt;
    }
    let has_failed_since_a_pass = log
        .runs_on(&head.tree)
        .find(|run| !run.is_green())
        .is_some_and(|first| log.runs_after(first).any(|other| other.vouches_for(first) && other.number < run.number));
    let timed_out = run.has_timed_out();
    if !(is_confirmed && (trusts_the_base || timed_out || has_failed_since_a_pass)) {
        // A task runner with a cache of results runs no tests that it has seen pass.
        let ran_no_tests = run.report.failure.as_ref().is_some_and(|failed| failed.status == Some(0));
        return again(if ran_no_tests { Start::Cold } else { Start::Setup });
    }
    if !timed_out && log.runs_on(&head.tree).count() < MOST_FLAKY_FAILURES {
        match flaky::may_pass_another_time(head, run, log) {
            Ok(true) => return again(Start::Setup),
            Ok(false) => {}
            Err(trial) => return Ruling::Needs(*trial),
        }
    }
    Ruling::Failed(CheckResult {
        failure: run.report.failure.as_ref().map(|failed| failed.failure.clone()),
        failed_tests: run.failures().to_vec(),
        on_landing: purpose == Purpose::Landing,
        ..CheckResult::default()
    })
}

/// What keeps the failure from being put down to the patch.
fn control(head: &Head, log: &CheckLog) -> Option<Ruling> {
    let check_parent = |start| log.order(Purpose::Control, &head.fork, start);
    let parent = log.tree_of(&head.fork).map_or(Verdict::Unchecked, |tree| log.verdict(tree));
    if let Some(start) = parent.needs() {
        return Some(Ruling::Needs(check_parent(start)));
    }
    if let Verdict::Red(run) = parent {
        return Some(with_red_parent(run, log));
    }
    let first_failure = first_failure(head, log)?;
    if log.runs_after(first_failure).any(|run| run.vouches_for(first_failure)) {
        None
    } else if log.runs_after(first_failure).next().is_some() {
        Some(Ruling::Needs(check_parent(Start::Warm)))
    } else {
        Some(Ruling::AwaitsGreen(check_parent(Start::Warm)))
    }
}

fn with_red_parent(failure: &CheckRun, log: &CheckLog) -> Ruling {
    let base = log.verdict(&log.base.tree);
    let has_passed_since = log.runs_after(failure).any(|run| run.vouches_for(failure));
    match base {
        Verdict::Red(_) => Ruling::BaseIsRed,
        Verdict::Green if has_passed_since => Ruling::ParentIsRed,
        _ => Ruling::Needs(log.order(Purpose::Base, &log.base.id, base.needs().unwrap_or(Start::Warm))),
    }
}

/// The first of those that no pass has followed.
fn first_failure<'a>(head: &Head, log: &'a CheckLog) -> Option<&'a CheckRun> {
    log.runs_on(&head.tree).rev().take_while(|run| !run.is_green()).last()
}
