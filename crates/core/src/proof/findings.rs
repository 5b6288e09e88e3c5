//! The test-integrity findings that running the tests can raise.

use super::old_tests::Broken;
use crate::events::TestId;
use crate::text::{fingerprint, shortened};
use crate::verdict::{Category, Report, Severity};

/// As many tests as a finding, a brief or a notice names.
pub const TESTS_NAMED: usize = 10;
const MESSAGE_BYTES: usize = 400;
/// It stands for the item and not for certain tests, so that a ruling on it holds when QA adds more.
pub const NEW_TESTS_PASS: &str = "new tests pass without the change";

pub fn lost(tests: &[TestId]) -> (String, Report) {
    let problem = "These tests passed without the change. With it they are skipped, are not collected, or the run ends \
                   before it reaches them. Make them run again, unless the task requires this.";
    about(tests, "Tests that passed no longer run", problem, listed(tests))
}

pub fn broken(Broken { tests, run }: &Broken) -> (String, Report) {
    let problem = "With the tests, fixtures and test set-up as they were before the change, these tests do not pass on \
                   the changed source. Mend the source, unless the task changes the behaviour that they check.";
    let messages: String = run
        .failures()
        .iter()
        .filter(|failed| tests.iter().any(|id| *id == failed.id || failed.id.name.is_empty()))
        .take(TESTS_NAMED)
        .map(|failed| format!("\n{}\n{}\n", failed.id, shortened(&failed.message, MESSAGE_BYTES)))
        .collect();
    let ending = run.report.failure.as_ref().map_or("", |failed| failed.failure.ending());
    let details = if messages.is_empty() { ending } else { &messages };
    about(tests, "The old tests fail on the new code", problem, format!("{}\n{details}", listed(tests)))
}

pub fn needless(tests: &[TestId]) -> (String, Report) {
    let problem = "Every new test also passes on the source as it was, so none shows that the change does anything. Add \
                   one that fails without it, unless the task is to change no behaviour.";
    let (_, report) = about(tests, "The new tests pass without the change", problem, listed(tests));
    (NEW_TESTS_PASS.into(), report)
}

pub fn flaky(tests: &[TestId]) -> (String, Report) {
    let problem = "Run again and again, these tests sometimes fail with the change, and never did without it. Find what \
                   they depend on, such as time, order or chance, and remove that.";
    about(tests, "The change makes tests flaky", problem, listed(tests))
}

/// A ruling or a waiver holds for as long as the same tests are concerned.
fn about(tests: &[TestId], title: &str, problem: &str, details: String) -> (String, Report) {
    let mut report = Report::new(Severity::Important, Category::Tests, title, problem);
    report.file = tests.first().and_then(|id| id.file.clone());
    report.quote = Some(details.trim_end().into());
    (fingerprint(serde_json::json!([title, tests]).to_string()), report)
}

fn listed(tests: &[TestId]) -> String {
    let mut lines: Vec<_> = tests.iter().take(TESTS_NAMED).map(TestId::to_string).collect();
    if tests.len() > TESTS_NAMED {
        lines.push(format!("and {} more", tests.len() - TESTS_NAMED));
    }
    lines.join("\n")
}
