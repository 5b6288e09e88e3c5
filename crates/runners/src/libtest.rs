//! What Rust's test programs print. Their JSON format needs a nightly compiler.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::events::TestStatus;

use crate::case::Case;

static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^running [0-9]+ tests?$").unwrap());
/// What a test prints by itself can come before the line, or in place of its end.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"test (\S+|\S.* - .*\(line [0-9]+\))(?: - (?:should panic|compile fail|compile))? +\.\.\. (.*)")
        .unwrap()
});

/// The tests in the output of one program, or of one crate's doctests.
pub fn parse(lines: &[&str]) -> Vec<Case> {
    // `None` is a test whose outcome was garbled, or never came.
    let mut statuses = BTreeMap::<&str, Option<TestStatus>>::new();
    let mut messages = BTreeMap::<&str, String>::new();
    let mut failure = None;
    let mut in_failures = false;
    // Deeper runs were started by a test.
    let mut depth = 0_usize;
    for &line in lines {
        if START.is_match(line) {
            depth += 1;
        } else if line.starts_with("test result: ") {
            depth = depth.saturating_sub(1);
            if depth == 0 {
                in_failures = false;
                // Every failure has been listed by now.
                statuses.values_mut().for_each(|status| *status = status.or(Some(TestStatus::Passed)));
            }
        } else if depth != 1 {
            continue;
        } else if line == "failures:" {
            in_failures = true;
            failure = None;
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            failure = Some(name);
        } else if in_failures {
            match failure {
                Some(name) => *messages.entry(name).or_default() += &format!("{line}\n"),
                None => statuses.get_mut(line.trim()).into_iter().for_each(|status| *status = Some(TestStatus::Failed)),
            }
        } else if let Some(found) = TEST.captures(line) {
            statuses.insert(found.get(1).map_or("", |name| name.as_str()), status(&found[2]));
        }
    }
    let cases = statuses.into_iter().filter_map(|(name, status)| {
        Some(Case { message: messages.remove(name).unwrap_or_default(), ..Case::new(name, status?) })
    });
    cases.collect()
}

fn status(outcome: &str) -> Option<TestStatus> {
    match outcome.split(',').next()? {
        "ok" => Some(TestStatus::Passed),
        "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}
