//! The events of `go test -json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use shipwheel_core::events::{TestId, TestStatus};

use crate::case::Case;
use crate::tree::Tree;

static TEST_FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\(").unwrap());
static MODULE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?m)^\s*module\s+"?([^\s"]+)"#).unwrap());
/// Linux takes no argument over 128 kB.
const MAX_FILTER_BYTES: usize = 100_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

#[derive(Default)]
struct Package {
    /// The package's own is under the empty name.
    output: BTreeMap<String, String>,
    /// `None` while a test runs.
    tests: BTreeMap<String, Option<TestStatus>>,
    has_failed: bool,
}

/// The argument of `-run` for these tests, which is empty if none is Go's. `None` asks for every test.
pub fn filter(tree: &Tree, ids: &[TestId]) -> Option<String> {
    let mut names = Vec::new();
    for id in ids {
        match id.file.as_deref().filter(|file| file.ends_with("_test.go")) {
            Some(file) if id.name.is_empty() => names.extend(tests_in(tree, file)),
            Some(_) => names.extend(id.name.split('/').next().map(regex::escape)),
            None => {}
        }
    }
    names.sort();
    names.dedup();
    let filter = if names.is_empty() { String::new() } else { format!("^({})$", names.join("|")) };
    Some(filter).filter(|filter| filter.len() < MAX_FILTER_BYTES)
}

pub fn parse(log: &str, tree: &Tree) -> Vec<Case> {
    let mut packages = BTreeMap::<String, Package>::new();
    let mut builds = BTreeMap::<String, String>::new();
    for event in log.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        if event.action == "build-output" {
            builds.entry(event.import_path).or_default().push_str(&event.output);
            continue;
        }
        let package = packages.entry(event.package).or_default();
        let status = match event.action.as_str() {
            "output" if !event.output.starts_with("=== ") && !event.output.trim_start().starts_with("--- ") => {
                package.output.entry(event.test).or_default().push_str(&event.output);
                continue;
            }
            "fail" if event.test.is_empty() => {
                package.has_failed = true;
                let errors = builds.get(&event.failed_build).map_or("", String::as_str);
                package.output.entry(event.test).or_default().insert_str(0, errors);
                continue;
            }
            _ if event.test.is_empty() => continue,
            "run" => None,
            "pass" => Some(TestStatus::Passed),
            "skip" => Some(TestStatus::Skipped),
            "fail" => Some(TestStatus::Failed),
            _ => continue,
        };
        let worst = package.tests.entry(event.test).or_default();
        *worst = status.max(*worst);
    }
    let modules = modules(tree);
    let located = packages.iter().filter_map(|(name, package)| Some((test_files_of(name, &modules, tree)?, package)));
    located.flat_map(|(files, package)| cases(package, &files, tree)).collect()
}

/// Each module's path and folder, longest path first.
fn modules(tree: &Tree) -> Vec<(String, String)> {
    let manifests = tree.files().iter().filter(|file| Path::new(file).ends_with("go.mod"));
    let modules = manifests.filter_map(|file| {
        let name = MODULE.captures(&tree.read(file).ok()?)?[1].to_owned();
        Some((name, file.trim_end_matches("go.mod").to_owned()))
    });
    let mut modules: Vec<_> = modules.collect();
    modules.sort_by_key(|(name, folder)| (std::cmp::Reverse(name.len()), folder.len()));
    modules
}

/// The test files of a package. `None` if it is not in the tree.
fn test_files_of<'a>(package: &str, modules: &[(String, String)], tree: &'a Tree) -> Option<Vec<&'a str>> {
    let test_files = tree.files().iter().map(String::as_str).filter(|file| file.ends_with("_test.go"));
    // Go calls the package this when the command names files.
    if package == "command-line-arguments" {
        return Some(test_files.collect());
    }
    let folder = modules
        .iter()
        .find_map(|(module, folder)| Some(Path::new(folder).join(Path::new(package).strip_prefix(module).ok()?)))?;
    Some(test_files.filter(|file| Path::new(file).parent() == Some(&folder)).collect())
}

fn tests_in(tree: &Tree, file: &str) -> Vec<String> {
    TEST_FUNCTION.captures_iter(&tree.read(file).unwrap_or_default()).map(|found| found[1].to_owned()).collect()
}

fn cases(package: &Package, files: &[&str], tree: &Tree) -> Vec<Case> {
    let output = |test: &str| package.output.get(test).cloned().unwrap_or_default();
    if package.has_failed && package.tests.is_empty() {
        let failed = |file: &&str| Case::failed_file(file, output(""));
        return files.iter().map(failed).collect();
    }
    let homes: BTreeMap<_, _> =
        files.iter().flat_map(|file| tests_in(tree, file).into_iter().map(move |test| (test, *file))).collect();
    let cases = package.tests.iter().filter_map(|(name, status)| {
        // A test that times out or crashes its program gets no last event.
        let status = status.or(package.has_failed.then_some(TestStatus::Failed))?;
        let file = homes.get(name.split('/').next()?)?;
        Some(Case { file: Some(file.to_string()), name: name.clone(), status, message: output(name) })
    });
    cases.collect()
}
