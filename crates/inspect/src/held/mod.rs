//! Which changes wait for a person: those to Shipwheel's own inputs, to CI and hooks, and to what the checks run.

mod make;
mod reach;
mod settings;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use self::reach::Reached;
use super::{FileChange, among, ci, integrity, paths};

/// Held at any depth, as a file or as a folder, in any letter case.
const HELD_NAMES: &str = ".shipwheel claude.md claude.local.md agents.md agents.override.md .claude .codex .mcp.json \
    .gitmodules .lfsconfig .husky .githooks .git-hooks .pre-commit-config.yaml .pre-commit-config.yml .overcommit.yml";
const HELD_PREFIXES: [&str; 5] = ["lefthook.", "lefthook-local.", ".lefthook", ".huskyrc", ".lintstagedrc"];

/// What a project holds for a person, worked out once from the fork point.
#[derive(Clone, Debug)]
pub struct Policy {
    reached: Reached,
    /// `None` if a glob is bad. Everything is held then, since what it meant to hold is unknown.
    hold: Option<GlobSet>,
    /// Compiled only when a test moves, which is rare.
    selected: OnceLock<Option<GlobSet>>,
    suites: Option<GlobSet>,
}

impl Policy {
    /// `read` gives a file of the fork point's tree. It is asked only for what the commands lead to, once each.
    pub fn new(check_commands: &[&str], hold_globs: &[String], read: &dyn Fn(&str) -> Option<String>) -> Policy {
        let hold = compile(hold_globs.iter().flat_map(|glob| as_in_gitignore(glob)));
        let reached = reach::follow(check_commands, read);
        Policy { suites: compile(reached.suites.iter().cloned()), reached, hold, selected: OnceLock::new() }
    }

    pub(super) fn held(&self, changes: &[FileChange]) -> Vec<String> {
        let mut held = BTreeSet::new();
        for change in changes {
            let sides = match &change.renamed_from {
                Some(old) => vec![(old, change.before.as_deref(), None), (&change.path, None, change.after.as_deref())],
                None => vec![(&change.path, change.before.as_deref(), change.after.as_deref())],
            };
            for (path, before, after) in sides {
                // A test that a command runs by name is its script too, but may gain assertions like any other.
                let only_grows = || integrity::extends_tests(change, self);
                if self.always_holds(path) || (self.runs(path) && !only_grows()) || self.redefines(path, before, after)
                {
                    held.insert(path.clone());
                }
            }
        }
        held.into_iter().collect()
    }

    /// Whether the whole file defines a check.
    pub(super) fn runs(&self, path: &str) -> bool {
        self.reached.files.contains(path)
    }

    /// Whether a pattern in a check command, such as `tests/*.sh`, picks the file.
    pub(super) fn selects(&self, path: &str) -> bool {
        let patterns = self.selected.get_or_init(|| compile(self.reached.patterns.iter().cloned()));
        patterns.as_ref().is_some_and(|patterns| patterns.is_match(path))
    }

    /// Whether a check runs the file as one of many, as in `for t in checks/*.sh; do sh "$t"`.
    pub(super) fn picks(&self, path: &str) -> bool {
        self.suites.as_ref().is_some_and(|suites| suites.is_match(path))
    }

    pub(super) fn is_test(&self, path: &str) -> bool {
        paths::is_test(path) || self.picks(path)
    }

    pub(super) fn picks_executables(&self) -> bool {
        self.reached.picks_executables
    }

    pub(super) fn runs_unittest(&self) -> bool {
        self.reached.runs_unittest
    }

    fn always_holds(&self, path: &str) -> bool {
        let lower = path.to_lowercase();
        let names: Vec<_> = lower.split('/').collect();
        names.iter().any(|name| among(name, HELD_NAMES) || HELD_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
            || ci::reads(path)
            || self.hold.as_ref().is_none_or(|globs| globs.is_match(path))
    }

    /// Whether the part of the file that the checks depend on differs.
    fn redefines(&self, path: &str, before: Option<&str>, after: Option<&str>) -> bool {
        let mut makes = self.reached.makes.iter().filter(|make| make.reads(path));
        makes.any(|make| make.differs(before, after))
            || (paths::name(path) == ".gitattributes" && filter_lines(before) != filter_lines(after))
            || self.reached.changes_package_script(path, before, after)
            || (!paths::is_fixture(path) && settings::differ(path, before, after))
    }
}

/// These decide what git runs on a file, and with a filter that encrypts, whether it is committed in the clear.
fn filter_lines(attributes: Option<&str>) -> Vec<&str> {
    attributes.unwrap_or_default().lines().filter(|line| line.contains("filter")).collect()
}

/// A pattern with no slash inside matches at any depth, and one that matches a folder matches all that is in it.
fn as_in_gitignore(glob: &str) -> [String; 2] {
    let glob = glob.trim().trim_end_matches('/');
    let anywhere = if glob.contains('/') { "" } else { "**/" };
    let glob = format!("{anywhere}{}", glob.trim_start_matches("./").trim_start_matches('/'));
    [format!("{glob}/**"), glob]
}

fn compile(globs: impl Iterator<Item = String>) -> Option<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build().ok()?);
    }
    set.build().ok()
}
