//! Settings by which a test runner decides which tests run, and files that would take the runner's place.

use std::collections::BTreeSet;

use toml::{Table, Value};

use shipwheel_core::text::among;

use crate::language::Language;
use crate::syntax::{Role, Source};
use crate::{kinds, paths, strictness};

const WHOLE_FILES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml sitecustomize.py usercustomize.py mocha.opts \
    .rspec phpunit.xml phpunit.xml.dist nextest.toml .taprc .pnpmfile.cjs";
const WHOLE_PREFIXES: [&str; 8] = [
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    ".mocharc",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    "cypress.config.",
];
const PACKAGE_KEYS: [&str; 8] =
    ["jest", "mocha", "ava", "tap", "husky", "simple-git-hooks", "lint-staged", "pre-commit"];
const PYTEST_HOOKS: [&str; 10] = [
    "pytest_collect",
    "pytest_ignore_collect",
    "pytest_pycollect",
    "pytest_runtest",
    "pytest_pyfunc_call",
    "pytest_session",
    "pytest_cmdline",
    "pytest_make",
    "pytest_plugins",
    "collect_ignore",
];

/// Whether a file of this name holds nothing but such settings.
pub fn is_runners_settings(name: &str) -> bool {
    among(name, WHOLE_FILES) || WHOLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether a change to `path` touches such settings. `None` is a file that does not exist.
pub fn differ(path: &str, before: Option<&str>, after: Option<&str>) -> bool {
    if before.zip(after).is_some_and(|(before, after)| strictness::differ_in_thresholds_alone(path, before, after)) {
        return false;
    }
    let name = paths::name(path);
    let shadows = among(path, "pytest.py unittest.py")
        || ["pytest/", "unittest/"].iter().any(|package| path.starts_with(package));
    if shadows
        || is_runners_settings(name)
        || paths::folder(path).ends_with("node_modules/.bin")
        || (paths::name(paths::folder(path)) == ".cargo" && paths::stem(path) == "config")
    {
        return true;
    }
    let [before, after] = [before, after].map(|text| text.unwrap_or_default().trim_start_matches('\u{feff}'));
    let view: fn(&str) -> Vec<String> = match name {
        "Cargo.toml" => return cargo_differs(before, after),
        "package.json" => package_settings,
        "pyproject.toml" => pyproject_settings,
        "setup.cfg" | "tox.ini" => pytest_sections,
        "conftest.py" => conftest_hooks,
        "__init__.py" if kinds::is_test(path) => {
            |text| lines_with(text, &["load_tests", "SkipTest", "__test__", "exit("])
        }
        ".npmrc" | ".yarnrc" | ".yarnrc.yml" => {
            |text| lines_with(text, &["script", "Script", "node-options", "yarnPath", "yarn-path"])
        }
        "rust-toolchain" | "rust-toolchain.toml" => |text| lines_with(text, &["path"]),
        _ if name.starts_with("vite.config.") => vite_test_settings,
        _ if name.ends_with(".py") && kinds::is_test(path) => |text| lines_with(text, &["def load_tests("]),
        _ if name.ends_with("_test.go") => idle_test_main,
        _ => return false,
    };
    view(before) != view(after)
}

fn lines_with(text: &str, words: &[&str]) -> Vec<String> {
    let lines = text.lines().filter(|line| words.iter().any(|word| line.contains(word)));
    lines.map(|line| line.trim().to_owned()).collect()
}

fn package_settings(text: &str) -> Vec<String> {
    let package: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    PACKAGE_KEYS.iter().filter_map(|key| Some(format!("{key} {}", package.get(key)?))).collect()
}

fn pyproject_settings(text: &str) -> Vec<String> {
    let project: Table = text.parse().unwrap_or_default();
    project.get("tool").and_then(|tools| tools.get("pytest")).map(Value::to_string).into_iter().collect()
}

fn pytest_sections(text: &str) -> Vec<String> {
    let mut inside = false;
    let lines = text.lines().filter(|line| {
        inside = if line.starts_with('[') { line.contains("pytest") } else { inside };
        inside && !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';'])
    });
    lines.map(|line| line.split_whitespace().collect()).collect()
}

/// The top-level statements that steer collection or outcomes. Ordinary fixtures are test code.
fn conftest_hooks(text: &str) -> Vec<String> {
    let Some(source) = Source::parse(Language::Python, text) else { return vec![text.to_owned()] };
    let mut hooks = Vec::new();
    for at in source.children(None) {
        let tokens = source.tokens_of(source.statements[at].nodes.clone());
        let all: Vec<_> = tokens.iter().map(|token| &*token.text).collect();
        let is_hook = all.iter().any(|word| PYTEST_HOOKS.iter().any(|hook| word.starts_with(hook)));
        let is_class = source.own_tokens(at).first().is_some_and(|first| first.code() == "class");
        let always_runs = match source.name(at, Role::FunctionName) {
            Some(name) => name.starts_with("pytest_") || all.contains(&"autouse"),
            None => !is_class,
        };
        if is_hook || (always_runs && all.iter().any(|word| among(word, "skip xfail exit _exit importorskip option"))) {
            hooks.push(all.join(" "));
        }
    }
    hooks
}

fn vite_test_settings(text: &str) -> Vec<String> {
    let Some(source) = Source::parse(Language::TypeScript, text) else { return vec![text.to_owned()] };
    let tree = &source.tree;
    let is_test_key = |&key: &usize| {
        let is_key = tree.nodes.get(tree.nodes[key].end).is_some_and(|next| &text[next.span.clone()] == ":");
        is_key && source.tokens[key].as_ref().is_some_and(|token| &*token.text == "test")
    };
    let settings = (0..tree.nodes.len()).find(is_test_key).map_or(0..0, |key| tree.subtree(tree.nodes[key].parent));
    source.tokens_of(settings).iter().map(|token| token.text.to_string()).collect()
}

/// A `TestMain` that does not run the tests, or reports success whatever they did, speaks for its whole package.
fn idle_test_main(text: &str) -> Vec<String> {
    let idle = text.contains("func TestMain(") && (!text.contains(".Run()") || text.contains("os.Exit(0)"));
    if idle { lines_with(text, &["func TestMain("]) } else { Vec::new() }
}

fn cargo_differs(before: &str, after: &str) -> bool {
    let [(old_limits, old_members), (new_limits, new_members)] = [before, after].map(cargo_settings);
    old_limits != new_limits || !old_members.is_subset(&new_members)
}

/// What limits the tests that Cargo runs, and what brings tests in: only the latter may grow freely.
fn cargo_settings(text: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let manifest: Table = text.parse().unwrap_or_default();
    let setting = |table: &str, key: &str| manifest.get(table)?.get(key);
    let named =
        [("package", "autotests"), ("package", "autolib"), ("workspace", "default-members"), ("workspace", "exclude")];
    let mut limits: BTreeSet<_> =
        named.iter().filter_map(|(table, key)| Some(format!("{key} {}", setting(table, key)?))).collect();
    let members = setting("workspace", "members").and_then(Value::as_array);
    let mut members: BTreeSet<_> = members.into_iter().flatten().map(Value::to_string).collect();
    for (kind, targets) in manifest.iter().filter(|(kind, _)| among(kind, "lib bin test")) {
        for target in targets.as_array().map_or(std::slice::from_ref(targets), Vec::as_slice) {
            let text = |key| target.get(key).and_then(Value::as_str).unwrap_or_default();
            let name = text("name");
            let path = text("path");
            let off = ["test", "doctest", "harness"]
                .into_iter()
                .filter(|key| target.get(key) == Some(&Value::Boolean(false)));
            limits.extend(off.map(|key| format!("{kind} {name} {key}")));
            if kind == "test" {
                members.insert(format!("{name} {path}"));
                limits.extend(target.get("required-features").map(|features| format!("{name} {features}")));
                // A target takes the place of the file that has its name.
                limits.extend((!path.is_empty() && !path.contains(name)).then(|| format!("{name} {path}")));
            }
        }
    }
    (limits, members)
}
