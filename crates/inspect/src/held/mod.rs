//! Which changes wait for a person: those to Shipwheel's own inputs, to CI and hooks, and to what the checks run.

mod links;
mod make;
mod reach;
mod settings;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use shipwheel_core::text::among;

use self::links::Linked;
use self::reach::Reached;
use crate::change::Base;
use crate::change::FileChange;
use crate::language::{Language, MAX_PARSED_BYTES};
use crate::{ci, kinds, paths};

pub use self::settings::is_runners_settings;

/// What agents read. These and the hooks are held at any depth, as a file or as a folder, in any letter case.
const INSTRUCTIONS: &str = ".shipwheel claude.md claude.local.md agents.md agents.override.md gemini.md .agents .claude \
    .codex .gemini .opencode opencode.json opencode.jsonc .mcp.json";
const HOOKS: &str =
    ".gitmodules .lfsconfig .husky .githooks .git-hooks .pre-commit-config.yaml .pre-commit-config.yml .overcommit.yml";
const HELD_PREFIXES: [&str; 5] = ["lefthook.", "lefthook-local.", ".lefthook", ".huskyrc", ".lintstagedrc"];

/// What a project holds for a person, worked out once from the fork point.
#[derive(Clone, Debug)]
pub struct Policy {
    reached: Reached,
    linked: Linked,
    hold: HoldGlobs,
    /// Compiled only when a test moves, which is rare.
    selected: OnceLock<Option<GlobSet>>,
    suites: Option<GlobSet>,
}

/// The paths that are held on every fork point. A bad glob holds everything, since what it meant to hold is unknown.
#[derive(Clone, Debug)]
pub struct HoldGlobs(Option<GlobSet>);

impl HoldGlobs {
    pub fn new(globs: &[String]) -> Self {
        Self(compile(globs.iter().flat_map(|glob| as_in_gitignore(glob))))
    }
}

impl Policy {
    pub fn new(check_commands: &[&str], hold: HoldGlobs, base: &Base) -> Policy {
        let reached = reach::follow(check_commands, base.read);
        let linked = links::follow(base, is_held_by_name, instructs);
        Policy { suites: compile(reached.suites.iter().cloned()), reached, linked, hold, selected: OnceLock::new() }
    }

    /// A test that a command runs by name defines a check too, so it is held unless `only_grows` accepts its change.
    pub(super) fn held(&self, changes: &[FileChange], only_grows: impl Fn(&FileChange) -> bool) -> Vec<String> {
        let mut held = BTreeSet::new();
        for change in changes {
            if self.cannot_inspect(change) {
                held.insert(change.path.clone());
            }
            let sides = match &change.renamed_from {
                Some(old) => vec![(old, change.before.as_deref(), None), (&change.path, None, change.after.as_deref())],
                None => vec![(&change.path, change.before.as_deref(), change.after.as_deref())],
            };
            for (path, before, after) in sides {
                if self.always_holds(path)
                    || (self.runs(path) && !only_grows(change))
                    || self.redefines(path, before, after)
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
        kinds::is_test(path) || self.picks(path)
    }

    pub(super) fn picks_executables(&self) -> bool {
        self.reached.picks_executables
    }

    pub(super) fn shell_stops(&self) -> bool {
        self.reached.shell_stops
    }

    pub(super) fn runs_unittest(&self) -> bool {
        self.reached.runs_unittest
    }

    fn always_holds(&self, path: &str) -> bool {
        is_held_by_name(path)
            || self.linked.contains(path)
            || self.hold.0.as_ref().is_none_or(|globs| globs.is_match(path))
    }

    /// Whether a secret or a weakened test could be in the change unseen.
    fn cannot_inspect(&self, change: &FileChange) -> bool {
        let [old_is_unread, new_is_unread] = change.unread;
        let is_test = change.paths().any(|path| self.is_test(path));
        let language = Language::of(change.old_path(), change.old_text()).filter(|_| !kinds::is_fixture(&change.path));
        let holds_tests = language.is_some_and(|language| is_test || language == Language::Rust);
        let is_too_large = change.old_text().len().max(change.new_text().len()) > MAX_PARSED_BYTES;
        let is_unreadable = change.before.is_some() && holds_tests && (change.binary || is_too_large);
        new_is_unread || (old_is_unread && is_test) || is_unreadable
    }

    /// Whether the part of the file that the checks depend on differs.
    fn redefines(&self, path: &str, before: Option<&str>, after: Option<&str>) -> bool {
        let mut makes = self.reached.makes.iter().filter(|make| make.reads(path));
        makes.any(|make| make.differs(before, after))
            || (paths::name(path) == ".gitattributes" && filter_lines(before) != filter_lines(after))
            || self.reached.changes_package_script(path, before, after)
            || (!kinds::is_fixture(path) && settings::differ(path, before, after))
    }
}

fn instructs(path: &str) -> bool {
    // Shipwheel's own folder also holds issues, which mention files and people without importing them.
    let is_own = paths::is_under(path, ".shipwheel");
    !is_own && path.to_lowercase().split('/').any(|name| among(name, INSTRUCTIONS))
}

fn is_held_by_name(path: &str) -> bool {
    let is_held = |name: &str| {
        among(name, INSTRUCTIONS) || among(name, HOOKS) || HELD_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    path.to_lowercase().split('/').any(is_held) || ci::reads(path)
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
