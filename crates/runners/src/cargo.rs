//! Finds the source file of each test that `cargo test` or nextest ran.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use shipwheel_core::events::TestId;

use crate::case::Case;
use crate::junit::TestCase;
use crate::libtest;
use crate::tree::Tree;

static DOCTEST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(.+?) - (.*?) ?\(line ([0-9]+)\)$").unwrap());
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^error.*\n +--> (.+):[0-9]+:[0-9]+\n(?:.+\n)*").unwrap());
const DOCTEST_MARK: &str = "(doctest ";
const MAX_FILTERS: usize = 500;

/// As `cargo metadata` describes it.
#[derive(Deserialize)]
pub struct Workspace {
    workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// The names to pass to the test programs, one a line. It is empty if no test is Rust's, and one blank line for all.
pub fn filter(ids: &[TestId]) -> String {
    let is_rust = |id: &&TestId| id.file.as_ref().is_some_and(|file| file.ends_with(".rs"));
    let is_doctest = |id: &TestId| id.name.contains(DOCTEST_MARK);
    let ids: Vec<_> = ids.iter().filter(|id| is_rust(id) || is_doctest(id)).collect();
    if ids.len() > MAX_FILTERS || ids.iter().any(|id| id.name.is_empty() || is_doctest(id)) {
        return "\n".into();
    }
    ids.iter().map(|id| format!("{}\n", id.name)).collect()
}

impl Workspace {
    /// `log` is what `cargo test` printed, with a line from the shim after each program's name.
    pub fn read_log(&self, log: &str, tree: &Tree) -> Vec<Case> {
        let lines: Vec<_> = log.lines().collect();
        let starts_a_program = |line: &str| line.starts_with("     Running ") || line.starts_with("   Doc-tests ");
        let mut cases = Vec::new();
        for section in lines.chunk_by(|_, next| !starts_a_program(next)) {
            if section[0].starts_with("   Doc-tests ") {
                cases.extend(self.doctests(libtest::parse(section), tree));
            } else if !starts_a_program(section[0]) {
                cases.extend(self.compile_errors(&section.join("\n"), tree));
            } else if let Some(crate_root) = self.crate_root(section, tree) {
                cases.extend(libtest::parse(section).into_iter().map(|case| located(case, &crate_root, tree)));
            }
        }
        cases
    }

    /// nextest calls a program `package`, `package::test` or `package::bin/name`.
    pub fn read_nextest(&self, report: Vec<TestCase>, tree: &Tree) -> Vec<Case> {
        let mut crate_roots = BTreeMap::new();
        for Package { name: package, targets } in &self.packages {
            for Target { name, kind, src_path } in targets {
                let program = match kind.first().map_or("", String::as_str) {
                    "test" => format!("{package}::{name}"),
                    kind @ ("bin" | "bench" | "example" | "custom-build") => format!("{package}::{kind}/{name}"),
                    _ => package.clone(),
                };
                crate_roots.extend(tree.relative(src_path).map(|file| (program, file)));
            }
        }
        report.into_iter().filter_map(|test| Some(located(test.case, crate_roots.get(&test.group)?, tree))).collect()
    }

    /// The reports that nextest keeps in the tree.
    pub fn nextest_files(&self, tree: &Tree) -> Vec<String> {
        let files = self.file("target/nextest", tree).map(|store| tree.files_under(&store)).unwrap_or_default();
        files.into_iter().filter(|file| file.ends_with(".xml")).collect()
    }

    fn file(&self, path: impl AsRef<Path>, tree: &Tree) -> Option<String> {
        tree.relative(self.workspace_root.join(path))
    }

    fn crate_root(&self, section: &[&str], tree: &Tree) -> Option<String> {
        let (named, _) = section[0].trim_start().trim_start_matches("Running ").rsplit_once(" (")?;
        let named = named.trim_start_matches("unittests ");
        let sources =
            section.get(1).and_then(|line| line.strip_prefix("built from ")).map(|rule| rule.replace("\\ ", " "));
        let targets = self.packages.iter().flat_map(|package| &package.targets);
        let mut crate_roots = targets.map(|target| &target.src_path).filter(|path| path.ends_with(named));
        let is_the_first_source = |path: &&PathBuf| {
            let path = path.strip_prefix(&self.workspace_root).unwrap_or(path);
            sources.as_ref().is_none_or(|sources| sources.starts_with(&*path.to_string_lossy()))
        };
        tree.relative(crate_roots.find(is_the_first_source)?)
    }

    /// A doctest's name has its line, which any edit moves. Its rank among those of its item is steadier.
    fn doctests(&self, cases: Vec<Case>, tree: &Tree) -> Vec<Case> {
        let mut items = BTreeMap::<(String, String), BTreeMap<usize, Case>>::new();
        for case in cases {
            let Some(parts) = DOCTEST.captures(&case.name) else { continue };
            let Some(file) = self.file(&parts[1], tree) else { continue };
            let line = parts[3].parse().unwrap_or_default();
            items.entry((file, parts[2].to_owned())).or_default().insert(line, case);
        }
        let mut named = Vec::new();
        for ((file, item), cases) in items {
            for (rank, case) in (1..).zip(cases.into_values()) {
                let name = format!("{item} {DOCTEST_MARK}{rank})").trim_start().to_owned();
                named.push(Case { file: Some(file.clone()), name, ..case });
            }
        }
        named
    }

    fn compile_errors(&self, output: &str, tree: &Tree) -> Vec<Case> {
        let errors = ERROR.captures_iter(output);
        errors.filter_map(|error| Some(Case::failed_file(&self.file(&error[1], tree)?, error[0].into()))).collect()
    }
}

/// Follows the modules in a test's name for as long as they have files of their own.
fn located(case: Case, crate_root: &str, tree: &Tree) -> Case {
    let mut file = crate_root.to_owned();
    let mut folder = Path::new(crate_root).parent().unwrap_or(Path::new("")).to_owned();
    let modules = case.name.rsplit_once("::").map_or("", |(modules, _)| modules);
    for module in modules.split("::").filter(|module| !module.is_empty()) {
        folder.push(module.trim_start_matches("r#"));
        let candidates = [".rs", "/mod.rs"].map(|ending| format!("{}{ending}", folder.display()));
        file = candidates.into_iter().find(|candidate| tree.has_file(candidate)).unwrap_or(file);
    }
    Case { file: Some(file), ..case }
}
