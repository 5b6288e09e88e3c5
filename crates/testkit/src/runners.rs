//! The real test runners, which `.ci/install-runners` installs.

use std::path::PathBuf;

use crate::tools::report_skipped;

pub struct Runners {
    /// Holds all of them, and `node_modules`.
    pub folder: PathBuf,
}

/// Without them, the test is reported as skipped.
#[track_caller]
pub fn installed() -> Option<Runners> {
    let usual = || format!("/var/tmp/shipwheel-runners-{}", rustix::process::getuid().as_raw()).into();
    let folder = std::env::var_os("SHIPWHEEL_TEST_RUNNERS").map_or_else(usual, PathBuf::from);
    if !folder.join("installed").exists() {
        report_skipped("the test runners are not installed; run .ci/install-runners");
        return None;
    }
    Some(Runners { folder })
}

impl Runners {
    /// A `PATH` with `pytest` and its `python`, `jest`, `vitest`, `mocha`, `go`, `cmake` and `ctest`, and then ours.
    pub fn path(&self) -> String {
        let folder = self.folder.display();
        format!("{folder}/python/bin:{folder}/node_modules/.bin:{folder}/bin:{}", std::env::var("PATH").unwrap())
    }
}
