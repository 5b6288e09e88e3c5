//! What a run of the checks comes to.

use crate::checks::log::CheckLog;
use crate::events::{CheckFailure, CheckOrder, CheckReport, Event, Purpose};
use crate::item::Item;

const NO_TESTS: &str = "The checks exit with 0, but no test ran, and tests do run without this change. Something ends \
                        the test runner early, or keeps it from finding the tests.";

pub(super) fn ended(order: &CheckOrder, item: Option<&Item>, mut report: Box<CheckReport>, log: &CheckLog) -> Event {
    let before = match order.purpose {
        Purpose::Patch if order.patches.is_empty() => {
            item.and_then(|item| log.tests_at(&item.patch.head.as_ref()?.fork))
        }
        Purpose::Patch | Purpose::Landing => log.base_tests(),
        Purpose::Base | Purpose::Control | Purpose::Trial => None,
    };
    if report.failure.is_none() && report.tests.is_none() && before.is_some_and(|tests| !tests.is_empty()) {
        report.failure = Some(CheckFailure::despite_its_status("the tests", NO_TESTS));
    }
    log.abridge(order, &mut report);
    Event::CheckEnded { order: order.clone(), report: Some(report) }
}
