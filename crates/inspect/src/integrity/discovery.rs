//! Whether a runner is as sure to find a test in the file that it moved to.

use std::collections::HashSet;

use shipwheel_core::text::among;

use crate::change::FileChange;
use crate::held::Policy;
use crate::{kinds, paths};

/// A change, seen as the places to which tests may have moved.
pub struct Discovery<'c> {
    pub changes: &'c [&'c FileChange],
    pub policy: &'c Policy,
    /// The modules that a `mod` line of test code names.
    pub declared: HashSet<&'c str>,
}

impl Discovery<'_> {
    pub fn loses(&self, from: &str, to: &FileChange) -> bool {
        self.is_unbuilt_rust(to)
            || is_harder_to_find(from, &to.path)
            || (self.policy.runs_unittest() && self.escapes_unittest(from, &to.path))
            || (self.policy.selects(from) && !self.policy.selects(&to.path))
    }

    /// Its discovery takes only `test*.py`, and goes down only into packages.
    fn escapes_unittest(&self, from: &str, to: &str) -> bool {
        let is_found = |path| paths::name(path).starts_with("test") && paths::extension(path) == "py";
        let above = paths::folder(from);
        let below = paths::folder(to);
        let is_package = || self.changes.iter().any(|change| change.path == format!("{below}/__init__.py"));
        let sinks = below.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'));
        is_found(from) && (!is_found(to) || (sinks && !is_package()))
    }

    /// A new Rust file that Cargo does not find and that no `mod` line names.
    fn is_unbuilt_rust(&self, change: &FileChange) -> bool {
        let path = change.path.as_str();
        let name = module_name(path);
        let is_new = change.before.is_none() || change.renamed_from.is_some();
        let is_root = among(paths::name(paths::folder(path)), "tests bin") || among(name, "main lib");
        let keeps_name = change
            .renamed_from
            .as_deref()
            .is_some_and(|old| module_name(old) == name && !paths::folder(old).ends_with("tests"));
        let is_named = || {
            let line = format!("mod {name};");
            keeps_name
                || self.declared.contains(name)
                || self.changes.iter().any(|other| other.new_text().contains(&line))
        };
        paths::extension(path) == "rs" && is_new && !is_root && !is_named()
    }
}

pub fn module_name(path: &str) -> &str {
    if paths::name(path) == "mod.rs" { paths::name(paths::folder(path)) } else { paths::stem(path) }
}

fn is_harder_to_find(from: &str, to: &str) -> bool {
    let is_parked = |path: &str| {
        let hidden = |name: &str| name.starts_with(['.', '_']) && !among(name, "__tests__ __init__.py");
        let for_one_system = paths::extension(path) == "go"
            && paths::stem_words(path)
                .skip(1)
                .any(|word| among(word, "windows darwin linux freebsd plan9 js wasm arm64"));
        for_one_system
            || path.split('/').any(hidden)
            || paths::is_under(path, "archive attic backup disabled ignored node_modules old skip skipped vendor")
    };
    let loses = |has: fn(&str) -> bool| has(from) && !has(to);
    let by_folder =
        among(paths::extension(to), "py sh bash bats rb java kt swift php exs") && loses(kinds::in_test_folder);
    let by_name = paths::extension(to) != "rs" && loses(kinds::is_named_as_test);
    by_folder || by_name || (is_parked(to) && !is_parked(from))
}
