//! The logs that CTest leaves of its last run.

use shipwheel_core::events::TestStatus;

use crate::case::Case;
use crate::error::ReportError;
use crate::tree::{Stamp, Tree};

pub fn read(tree: &Tree, started: Stamp) -> Result<Vec<Case>, ReportError> {
    // A list that this run had no use for stays as an earlier run left it.
    let fresh = |path: &str| if tree.has_changed_since(path, started) { tree.read(path) } else { Ok(String::new()) };
    let mut cases = Vec::new();
    for log in tree.files().iter().filter(|file| file.ends_with("Testing/Temporary/LastTest.log")) {
        let folder = log.trim_end_matches("LastTest.log");
        let failed = fresh(&format!("{folder}LastTestsFailed.log"))?;
        let skipped = fresh(&format!("{folder}LastTestsDisabled.log"))?;
        cases.extend(parse(&fresh(log)?, &failed, &skipped));
    }
    Ok(cases)
}

/// The log itself says "Test Passed." of a test that did not run, so the lists decide.
fn parse(log: &str, failed: &str, skipped: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut lines = log.lines();
    while let Some(line) = lines.next() {
        let Some((position, name)) = line.split_once(" Test: ") else { continue };
        let Some((number, _)) = position.split_once('/') else { continue };
        let output = lines.by_ref().skip_while(|line| *line != "Output:").skip(2);
        let output: Vec<_> = output.take_while(|line| !line.ends_with("<end of output>")).collect();
        let is_in = |list: &str| list.lines().any(|entry| entry.split_once(':') == Some((number, name)));
        let status = if is_in(failed) {
            TestStatus::Failed
        } else if is_in(skipped) {
            TestStatus::Skipped
        } else {
            TestStatus::Passed
        };
        cases.push(Case { message: output.join("\n"), ..Case::new(name, status) });
    }
    cases
}
