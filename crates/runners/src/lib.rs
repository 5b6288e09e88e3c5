//! Reads a result for each test from the test runners that a shell command starts, and changes neither the command,
//! nor what it prints, nor how it exits.
//!
//! Environment variables lead each runner to a hook in `hooks/`, which writes to the recorder's folder. Other runners
//! leave reports in the tree.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod cargo;
mod case;
mod ctest;
mod error;
mod go;
mod hooks;
mod junit;
mod libtest;
mod names;
mod records;
mod reports;
mod tap;
mod tree;
mod virtualenv;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use shipwheel_core::events::{TestId, TestResult};

use crate::names::Names;
use crate::tree::{Stamp, Tree};
use crate::virtualenv::PathFiles;

pub use error::ReportError;
pub use hooks::FILES as HOOK_FILES;

/// Records one run of one command.
#[derive(Debug)]
pub struct Recorder {
    folder: PathBuf,
    root: PathBuf,
    /// The root as it was given, which may lead through a link.
    given_root: PathBuf,
    started: Stamp,
    _path_files: PathFiles,
}

impl Recorder {
    /// `folder` holds nothing but [`HOOK_FILES`], if those. It is outside the tree at `root`, and the command may read,
    /// write and execute in it. Make the recorder when the tree is ready, since a report counts only if it changes
    /// afterwards.
    ///
    /// With `only`, runners that can choose run little more than those tests, and do not stop at the first failure. An
    /// id with an empty name asks for its whole file.
    pub fn new(folder: &Path, root: &Path, only: Option<&[TestId]>) -> io::Result<Recorder> {
        let folder = folder.canonicalize()?;
        let given_root = root.to_owned();
        let root = root.canonicalize()?;
        hooks::install(&folder, &root, only)?;
        let started = Stamp::next(&folder)?;
        Ok(Recorder { _path_files: PathFiles::add(&root), folder, root, given_root, started })
    }

    /// The variables to add to the command's environment. `inherited` gives those that it would have had.
    pub fn env(&self, inherited: impl Fn(&str) -> Option<String>) -> io::Result<Vec<(String, String)>> {
        hooks::activate(&self.folder, &self.root, inherited)
    }

    /// One result for each test, in order of id. Of several results of one test, the worst counts. `report` is a glob
    /// of JUnit or TAP files, from the root.
    pub fn results(&self, report: Option<&str>) -> Result<Vec<TestResult>, ReportError> {
        let tree = Tree::new(&self.root);
        let mut cases = records::read(&self.folder, &tree, self.started)?;
        cases.extend(reports::read(&tree, report, self.started, &cases)?);
        cases.extend(ctest::read(&tree, self.started)?);
        let names = Names::new(&[&self.root, &self.given_root]);
        let mut results = BTreeMap::<TestId, TestResult>::new();
        for result in cases.into_iter().map(|case| names.result_of(case)) {
            if results.get(&result.id).is_none_or(|earlier| earlier.status < result.status) {
                results.insert(result.id.clone(), result);
            }
        }
        Ok(results.into_values().collect())
    }
}
