//! What a run of the checks comes to.

use crate::checks::log::CheckLog;
use crate::events::{CheckFailure, CheckOrder, CheckReport, Event, Purpose};
use crate::failure::{Failure, FailureClass};
use crate::item::Item;

pub(super) fn ended(order: &CheckOrder, item: Option<&Item>, mut report: Box<CheckReport>, log: &CheckLog) -> Event {
    let before = match order.purpose {
        Purpose::Patch if order.patches.is_empty() => {
            item.and_then(|item| log.tests_at(&item.patch.head.as_ref()?.fork))
        }
        Purpose::Patch | Purpose::Landing => log.base_tests(),
        Purpose::Base | Purpose::Control | Purpose::Trial => None,
    };
    if report.failure.is_none() && report.tests.is_none() && before.is_some_and(|tests| !tests.is_empty()) {
        report.failure = Some(no_tests_ran());
    }
    log.abridge(order, &mut report);
    Event::CheckEnded { order: order.clone(), report: Some(report) }
}

fn no_tests_ran() -> CheckFailure {
    let message = "The checks exit with 0, but no test ran, and tests do run without this change. Something ends the \
                   test runner early, or keeps it from finding the tests.";
    CheckFailure {
        command: "the tests".into(),
        failure: Failure::new(FailureClass::TestFailure, message),
        timed_out: false,
        status: Some(0),
        lacks: Vec::new(),
        refused: Vec::new(),
    }
}
