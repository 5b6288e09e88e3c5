//! What a test does when the machine lacks something that it needs.

use std::io::Write;
use std::path::PathBuf;

/// Says that a test was left out. In CI nothing may be left out, so there it fails the test.
#[track_caller]
pub fn report_skipped(why: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "a test may not be skipped in CI: {why}");
    // The test harness would hide `eprintln!`.
    std::io::stderr().write_all(format!("SKIPPED: {why}\n").as_bytes()).unwrap();
}

/// The program of this name on `PATH`. Without one, the test is reported as skipped.
#[track_caller]
pub fn require(program: &str) -> Option<PathBuf> {
    let found = which::which(program).ok();
    if found.is_none() {
        report_skipped(&format!("`{program}` is not on PATH; .ci/run installs what the tests need"));
    }
    found
}
