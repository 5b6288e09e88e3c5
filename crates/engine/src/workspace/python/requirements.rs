//! The packages that a Python project declares, in any of the ways in which it can.

use std::collections::{BTreeMap, BTreeSet};

use shipwheel_core::text::among;
use toml::Value;

use crate::workspace::ci_commands::Ci;
use crate::workspace::python::tox::{Tox, ini_value};
use crate::workspace::tree::{Folder, at, entries_at, strings_at, words};

/// Bounds files that include each other, and groups that do.
const MOST_NESTED: usize = 8;
const DEVELOPMENT: &str = "ci default dev develop development local";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// By the code or by its tests.
    Always,
    /// Tools for working on the project, among which some may be for the tests.
    Development,
    Optional,
}

/// How `uv sync` and `poetry install` are asked for a set.
#[derive(Clone, PartialEq, Eq)]
pub enum Selector {
    Extra(String),
    Group(String),
}

pub struct Set {
    pub need: Need,
    pub selector: Option<Selector>,
    /// As in a requirements file.
    pub lines: Vec<String>,
}

impl Set {
    pub fn lists_pytest(&self) -> bool {
        self.lines.iter().any(|line| name_in(line) == "pytest")
    }
}

/// Where no set of a usual name lists pytest, the first that does is the one for the tests.
pub fn need_pytest(sets: &mut [Set]) {
    let is_chosen = sets.iter().any(|set| set.need != Need::Optional && set.lists_pytest());
    if let Some(set) = sets.iter_mut().find(|set| !is_chosen && set.lists_pytest()) {
        set.need = Need::Always;
    }
}

pub fn declared(folder: &Folder, ci: &Ci) -> Vec<Set> {
    let (project, tox, setup) = (folder.toml("pyproject.toml"), Tox::of(folder), folder.read("setup.cfg"));
    let need_of = |name: &str| match need_by_name(name) {
        _ if tox.sets.iter().any(|set| set == name) => Need::Always,
        need => need,
    };
    let mut sets = Vec::new();
    let mut add = |need, selector, lines: Vec<String>| {
        let lines: Vec<_> = lines.iter().flat_map(|line| expanded(folder, line, MOST_NESTED)).collect();
        sets.extend((!lines.is_empty()).then_some(Set { need, selector, lines }));
    };
    add(Need::Always, None, strings_at(&project, "project.dependencies"));
    add(Need::Always, None, ini_value(&setup, "options", "install_requires"));
    add(Need::Always, None, from_tables(&project, "tool.poetry.dependencies"));
    add(Need::Always, None, tox.deps.clone());
    add(Need::Always, None, nox_installs(&folder.read("noxfile.py")));
    for (name, list) in entries_at(&project, "project.optional-dependencies") {
        add(need_of(name), Some(Selector::Extra(name.clone())), group(&project, list, 0));
    }
    for (name, list) in entries_at(&project, "dependency-groups") {
        add(need_of(name), Some(Selector::Group(name.clone())), group(&project, list, MOST_NESTED));
    }
    for (name, table) in entries_at(&project, "tool.poetry.group") {
        add(need_of(name), Some(Selector::Group(name.clone())), from_tables(table, "dependencies"));
    }
    let dev = || Some(Selector::Group("dev".into()));
    add(Need::Development, dev(), from_tables(&project, "tool.poetry.dev-dependencies"));
    add(Need::Development, dev(), strings_at(&project, "tool.uv.dev-dependencies"));
    for (name, list) in entries_at(&project, "tool.pdm.dev-dependencies") {
        add(need_of(name), None, group(&project, list, 0));
    }
    for (name, table) in entries_at(&project, "tool.hatch.envs") {
        add(need_of(name), None, [strings_at(table, "dependencies"), strings_at(table, "extra-dependencies")].concat());
    }
    let pipfile = folder.toml("Pipfile");
    add(Need::Always, None, from_tables(&pipfile, "packages"));
    add(Need::Development, None, from_tables(&pipfile, "dev-packages"));
    // A package's own list is in its metadata, and its `requirements.txt` is for those who work on it.
    let is_package = at(&project, "project.dependencies").is_some() || !tox.deps.is_empty();
    for file in folder.product_files().filter(|file| is_requirements_file(file)) {
        let is_main = name_parts(file).all(|part| among(part, "requirements base common main prod production txt"));
        let main = if is_package { Need::Development } else { Need::Always };
        add(if is_main { main } else { need_by_name(file) }, None, vec![format!("-r {file}")]);
    }
    add(Need::Development, None, installed_by(ci));
    sets
}

/// The extras that the tests need, for a project whose lists only its build can tell.
pub fn extras_for_tests(folder: &Folder, ci: &Ci) -> Vec<String> {
    let usual = ["test", "tests", "testing"].map(String::from);
    let named = ci.arguments("pip install").flatten().filter_map(|word| word.strip_prefix(".[")?.strip_suffix(']'));
    let named = named.flat_map(words).filter(|name| need_by_name(name) != Need::Optional).map(String::from);
    Tox::of(folder).sets.into_iter().chain(usual).chain(named).collect()
}

/// The one version of each package that a lockfile has.
pub fn locked(folder: &Folder) -> BTreeMap<String, String> {
    let Some(file) = folder.first_of(&["uv.lock", "poetry.lock", "pdm.lock"]) else { return BTreeMap::new() };
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for package in at(&folder.toml(file), "package").and_then(Value::as_array).into_iter().flatten() {
        let is_from_an_index = package.get("source").is_none_or(|source| source.get("registry").is_some());
        let text = |key| package.get(key).and_then(Value::as_str);
        if let (true, Some(name), Some(version)) = (is_from_an_index, text("name"), text("version")) {
            versions.entry(name_in(name)).or_default().insert(version.to_owned());
        }
    }
    versions.retain(|_, all| all.len() == 1);
    versions.into_iter().filter_map(|(name, mut all)| Some((name, all.pop_first()?))).collect()
}

/// The name of the package that a line asks for, in its normal form.
pub fn name_in(line: &str) -> String {
    let name = line.trim().split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).next().unwrap_or_default();
    name.to_lowercase().replace(['_', '.'], "-")
}

pub fn is_requirements_file(file: &str) -> bool {
    file.ends_with(".txt") && file.contains("requirements") && file.matches('/').count() <= 1
}

fn name_parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', '.', '/'])
}

fn need_by_name(name: &str) -> Need {
    // A longer name, such as `test-minimum`, is one of several choices.
    let mut parts = name_parts(name).filter(|part| !among(part, "requirements txt hatch"));
    match (parts.next(), parts.next()) {
        (Some("test" | "tests" | "testing"), None) => Need::Always,
        (Some(part), None) if among(part, DEVELOPMENT) => Need::Development,
        _ => Need::Optional,
    }
}

fn group(project: &Value, list: &Value, depth: usize) -> Vec<String> {
    let lines = |entry: &Value| match (entry.as_str(), entry.get("include-group").and_then(Value::as_str)) {
        (Some(line), _) => vec![line.to_owned()],
        (_, Some(name)) if depth > 0 => {
            let included = project.get("dependency-groups").and_then(|groups| groups.get(name));
            included.map(|list| group(project, list, depth - 1)).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    list.as_array().into_iter().flatten().flat_map(lines).collect()
}

/// The line, or those of the file that it includes. Hashes go, since pip wants them for all lines or for none.
fn expanded(folder: &Folder, line: &str, depth: usize) -> Vec<String> {
    let line = line.split(" #").next().and_then(|line| line.split(" --hash").next()).unwrap_or_default().trim();
    let Some(file) = line.strip_prefix("--requirement").or_else(|| line.strip_prefix("-r")) else {
        let is_empty = line.is_empty() || line.starts_with('#') || line == "--require-hashes";
        return if is_empty { Vec::new() } else { vec![line.into()] };
    };
    let file = file.trim_start_matches([' ', '=']);
    let beside = file.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    let relocated = |line: &str| match line.trim().split_once([' ', '=']) {
        Some((flag @ ("-r" | "--requirement" | "-c" | "--constraint"), file)) => {
            format!("{flag} {beside}{}", file.trim())
        }
        _ => line.into(),
    };
    let text = if depth > 0 { folder.read(file).replace("\\\n", " ") } else { String::new() };
    text.lines().flat_map(|line| expanded(folder, &relocated(line), depth - 1)).collect()
}

/// From a table of Poetry's or Pipenv's.
fn from_tables(project: &Value, path: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in entries_at(project, path).filter(|(name, _)| *name != "python") {
        for choice in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            if choice.get("optional").and_then(Value::as_bool) != Some(true) {
                lines.push(from_table(name, choice));
            }
        }
    }
    lines
}

fn from_table(name: &str, choice: &Value) -> String {
    let text = |key| choice.get(key).and_then(Value::as_str);
    if let Some(path) = text("path") {
        return format!("-e {path}");
    }
    let extras = Some(strings_at(choice, "extras").join(",")).filter(|it| !it.is_empty());
    let name = extras.map_or(name.to_owned(), |extras| format!("{name}[{extras}]"));
    if let Some(url) = text("git") {
        let revision = ["rev", "tag", "branch", "ref"].into_iter().find_map(text).map(|it| format!("@{it}"));
        return format!("{name} @ git+{url}{}", revision.unwrap_or_default());
    }
    let wanted = specifiers(choice.as_str().or(text("version")).unwrap_or_default()).join(",");
    let pythons = specifiers(text("python").unwrap_or_default());
    let compared = pythons.iter().filter_map(|it| Some(it.split_at(it.find(|c: char| c.is_ascii_digit())?)));
    let mut markers: Vec<_> = compared.map(|(sign, version)| format!("python_version {sign} '{version}'")).collect();
    markers.extend(text("markers").map(|markers| format!("({markers})")));
    markers.extend(text("platform").map(|platform| format!("sys_platform == '{platform}'")));
    if markers.is_empty() { format!("{name}{wanted}") } else { format!("{name}{wanted}; {}", markers.join(" and ")) }
}

/// Poetry's constraints as pip's. Of several choices the last counts, as the newest.
fn specifiers(constraint: &str) -> Vec<String> {
    let parts = constraint.rsplit('|').next().unwrap_or_default().split(',').map(|part| part.replace(' ', ""));
    let translated = |part: String| {
        let (sign, version) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(part.len()));
        let mut numbers: Vec<u64> = version.split('.').map_while(|number| number.parse().ok()).collect();
        let raised = match sign {
            "" | "*" if version.is_empty() => return Vec::new(),
            "" | "=" => return vec![format!("=={version}")],
            "^" => numbers.iter().position(|number| *number != 0).unwrap_or(usize::MAX),
            "~" => 1,
            _ => return vec![part],
        };
        numbers.truncate(raised.saturating_add(1));
        numbers.last_mut().into_iter().for_each(|last| *last += 1);
        vec![format!(">={version}"), format!("<{}", numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."))]
    };
    parts.flat_map(translated).collect()
}

/// The literal arguments of `session.install` in nox's session for the tests.
fn nox_installs(noxfile: &str) -> Vec<String> {
    let session =
        noxfile.split("\ndef ").find(|it| ["test(", "tests(", "unit("].iter().any(|name| it.starts_with(name)));
    let calls = session.unwrap_or_default().split(".install(").skip(1).filter_map(|call| call.split(')').next());
    let literals = calls.map(|call| call.split(['"', '\'']).skip(1).step_by(2).map(String::from).collect::<Vec<_>>());
    literals.flat_map(|arguments| requirements_among(&arguments)).collect()
}

fn installed_by(ci: &Ci) -> Vec<String> {
    ci.arguments("pip install").flat_map(requirements_among).filter(|line| !line.starts_with('.')).collect()
}

const OPTIONS_WITH_A_VALUE: &str = "--constraint --group --no-binary --only-binary --progress-bar --python --retries \
    --timeout --trusted-host --upgrade-strategy -c";

/// The requirements among the arguments of `pip install`.
fn requirements_among(arguments: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, word) in arguments.iter().enumerate().filter(|(_, word)| !word.contains(['{', '}', '$'])) {
        match at.checked_sub(1).map(|before| arguments[before].as_str()) {
            Some("-r") => lines.push(format!("-r {word}")),
            Some(option) if among(option, OPTIONS_WITH_A_VALUE) => {}
            _ if word.starts_with('-') || word.contains('/') => {}
            _ => lines.push(word.clone()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tree::Tree;

    #[test]
    fn the_first_set_that_lists_pytest_is_taken_unless_a_usual_one_does() {
        for (project, needed) in [
            ("[dependency-groups]\ndocs = ['a']\nunit-tests = ['pytest', 'pytest-cov']", "pytest pytest-cov"),
            ("[project.optional-dependencies]\nqa = ['pytest>=8', 'b']\nz = ['pytest', 'c']", "pytest>=8 b"),
            ("[dependency-groups]\nqa = ['pytest', 'b']\ntest = ['pytest']", "pytest"),
            ("[dependency-groups]\nqa = ['pytest', 'b']\ndev = ['pytest']", ""),
        ] {
            let checkout = tempfile::tempdir().unwrap();
            std::fs::write(checkout.path().join("pyproject.toml"), project).unwrap();
            let tree = Tree::new(checkout.path(), ["pyproject.toml".to_owned()]);
            let top = tree.folder("");
            let mut sets = declared(&top, &Ci::of(&top));
            need_pytest(&mut sets);
            let lines: Vec<_> =
                sets.into_iter().filter(|set| set.need == Need::Always).flat_map(|set| set.lines).collect();
            assert_eq!(lines.join(" "), needed);
        }
    }

    #[test]
    fn the_tables_of_poetry_and_pipenv_become_lines_for_pip() {
        for (entry, line) in [
            ("'^1.2.3'", "a>=1.2.3,<2"),
            ("'^0.2.3'", "a>=0.2.3,<0.3"),
            ("'~1.2.3'", "a>=1.2.3,<1.3"),
            ("'1.2'", "a==1.2"),
            ("'*'", "a"),
            ("'>= 1, != 1.5'", "a>=1,!=1.5"),
            ("'^1 || ^2'", "a>=2,<3"),
            ("{version = '~=1.0', extras = ['x'], python = '<3.11'}", "a[x]~=1.0; python_version < '3.11'"),
            ("{path = '../a'}", "-e ../a"),
        ] {
            let project: toml::Table = format!("packages.a = {entry}").parse().unwrap();
            assert_eq!(from_tables(&project.into(), "packages"), [line]);
        }
    }

    #[test]
    fn the_value_of_an_option_is_no_package() {
        let arguments = ["--upgrade-strategy", "eager", "-U", "pytest"].map(String::from);
        assert_eq!(requirements_among(&arguments), ["pytest"]);
    }
}
