//! Python's test runners. They run in the worktree's own environment, which needs no `setup`.

use std::collections::BTreeSet;

use shipwheel_core::text::{among, shell_argument, shell_quoted};

use crate::detect::commands::{Commands, all_of};
use crate::workspace::ci_commands::Ci;
use crate::workspace::python::is_test_file;
use crate::workspace::python::tox::Tox;
use crate::workspace::tree::{Folder, is_of_the_product, simple_commands, strings_at};

pub const RUNNERS: &[&str] =
    &["pytest", "py.test", "unittest", "tox", "nox", "manage.py test", "hatch", "setup.py test"];
const MANIFESTS: [&str; 5] = ["Pipfile", "manage.py", "pyproject.toml", "requirements.txt", "setup.py"];
/// Options that say which tests there are, and take a value. Others say how to report on them.
const SELECTING: &str = "--deselect --doctest-glob --ds --ignore --ignore-glob --import-mode -k -m";
/// Options of pytest that take no value, so that a word after one is a path.
const SWITCHES: &str = "--doctest-modules --exitfirst --quiet --strict-markers --verbose -q -ra -s -v -vv -x";

pub fn detect(folder: &Folder, ci: &Ci) -> Option<Commands> {
    if !folder.prefix.is_empty() && !is_project(folder) {
        return None;
    }
    let (tests, apart) = test_files(folder);
    let tests: Vec<_> = tests.into_iter().map(|file| (file, folder.read(file))).collect();
    let tests: Vec<_> =
        tests.into_iter().filter(|(_, text)| text.contains("def test") || text.contains("TestCase")).collect();
    if tests.is_empty() {
        return None;
    }
    let tox = Tox::of(folder);
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py", "requirements.txt", "requirements-dev.txt"];
    let needs_pytest = |text: &str| text.contains("import pytest") || !text.contains("Test");
    let has_pytest = folder.product_files().any(|file| file == "pytest.ini" || file.ends_with("conftest.py"))
        || settings.iter().any(|name| folder.read(name).contains("pytest"))
        || ci.runs("pytest")
        || tests.iter().any(|(_, text)| needs_pytest(text) || has_test_functions(text));
    let files: Vec<_> = tests.iter().map(|(file, _)| *file).collect();
    let is_plain_django = folder.has("manage.py") && !mentions_pytest_django(folder, &settings);
    let mut runners: Vec<_> = tox.commands.iter().filter_map(|command| own_command(command, folder)).collect();
    let is_in_tox = tox.commands.iter().flatten().any(|word| among(word, "pytest py.test unittest"));
    let is_replaced = runners.iter().any(|it| runs_the_suite(it)) && !is_in_tox && !ci.runs("pytest");
    let mut left_out = Vec::new();
    if is_replaced {
        // The tests may need settings that only the project's own runner makes.
    } else if is_plain_django {
        if !runners.iter().any(|it| it == "manage.py test") {
            runners.push("manage.py test".into());
        }
    } else if has_pytest {
        let ignored = left_out_by_the_project(folder, &tox, ci);
        left_out.extend(ignored.iter().map(|name| folder.child(name).prefix));
        runners.push(pytest(&files, &(&apart | &ignored), &tox, ci, folder));
    } else {
        runners.extend(unittest(folder, &files));
    }
    // Only one of several environments can be first on `PATH`.
    let python = if folder.prefix.is_empty() { "python3" } else { ".venv/bin/python" };
    let is_literal = |(name, value): &&(String, String)| {
        !value.contains('{') && name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    let variables: String = tox
        .variables
        .iter()
        .filter(is_literal)
        .map(|(name, value)| format!("{name}={} ", shell_quoted(value)))
        .collect();
    let test = all_of(runners.iter().map(|runner| Some(format!("{variables}{python} -B {runner}"))))?;
    Some(Commands { left_out, ..Commands::testing(test) })
}

/// Whether `inner` is a member of the uv workspace in `outer`.
pub fn is_member(outer: &Folder, inner: &Folder) -> bool {
    let patterns = || strings_at(&outer.toml("pyproject.toml"), "tool.uv.workspace.members");
    !is_project(inner) || outer.members(&patterns(), "pyproject.toml").iter().any(|it| it.prefix == inner.prefix)
}

fn is_project(folder: &Folder) -> bool {
    let is_alone = folder.prefix.matches('/').count() == 1 && folder.top().first_of(&MANIFESTS).is_none();
    !folder.has("__init__.py") && (folder.first_of(&MANIFESTS).is_some() || is_alone && folder.has_folder("tests"))
}

/// The folder's own test files, and the folders below it that are projects with tests of their own.
fn test_files<'a>(folder: &Folder<'a>) -> (Vec<&'a str>, BTreeSet<&'a str>) {
    let (mut own, mut apart) = (Vec::new(), BTreeSet::new());
    for file in folder.product_files().filter(|file| is_test_file(file)) {
        let above = file.match_indices('/').map(|(end, _)| &file[..end]);
        let mut above = above.take_while(|name| !name.rsplit('/').take(1).any(|it| among(it, "test tests testing")));
        match above.find(|name| !is_member(folder, &folder.child(name))) {
            Some(project) => drop(apart.insert(project)),
            None => own.push(file),
        }
    }
    (own, apart)
}

fn has_test_functions(text: &str) -> bool {
    let is_plain_class = |line: &str| line.starts_with("class Test") && !line.contains('(');
    text.lines()
        .any(|line| line.starts_with("def test_") && !line.starts_with("def test_suite") || is_plain_class(line))
}

fn mentions_pytest_django(folder: &Folder, settings: &[&str]) -> bool {
    let mut files =
        folder.files().filter(|it| settings.contains(it) || it.contains("requirements") || it.ends_with(".ini"));
    folder.has("conftest.py") || files.any(|file| folder.read(file).contains("pytest"))
}

/// The arguments for Python, if this command of tox's runs a script of the project's, or Django, for the tests.
fn own_command(command: &[String], folder: &Folder) -> Option<String> {
    let is_script =
        |word: &String| word.ends_with(".py") && word != "setup.py" && folder.has(word.trim_start_matches("./"));
    let start = command.iter().position(|word| is_script(word) || among(word, "django django-admin"))?;
    let (before, own) = command.split_at(start);
    let is_started =
        before.is_empty() || before.iter().any(|word| word.contains("python") || word.contains("coverage"));
    let is_argument = before.windows(2).any(|pair| pair[0] == "-m" && pair[1] != "coverage")
        || before.iter().any(|word| among(word, "pytest py.test"));
    let is_for_tests = own.iter().any(|word| word.contains("test"));
    let words = own.iter().filter(|word| !word.contains('{'));
    let words = words.map(|word| if among(word, "django django-admin") { "-m django".into() } else { argument(word) });
    (is_started && !is_argument && is_for_tests).then(|| words.collect::<Vec<_>>().join(" "))
}

/// Such as `runtests.py` and `manage.py test`, and not `tests/manage.py migrate`.
fn runs_the_suite(own_command: &str) -> bool {
    let script = own_command.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let is_runner =
        script.starts_with("run") || among(script, "__main__.py alltests.py test.py testrunner.py tests.py");
    is_runner || own_command.split(' ').any(|word| word == "test")
}

fn pytest(files: &[&str], ignored: &BTreeSet<&str>, tox: &Tox, ci: &Ci, folder: &Folder) -> String {
    let mut in_tox = tox.commands.iter().filter_map(|command| pytest_arguments(command));
    let in_ci: BTreeSet<_> = ci.arguments("pytest").map(selecting).collect();
    // Several commands may each take a part, and then the whole is run.
    let mut arguments = match (in_tox.next(), in_tox.next()) {
        (Some(arguments), None) => selecting(arguments),
        _ if in_ci.len() == 1 && folder.prefix.is_empty() => in_ci.into_iter().flatten().collect(),
        _ => Vec::new(),
    };
    arguments.extend(ignored.iter().map(|name| argument(&format!("--ignore={name}"))));
    let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"].map(|name| folder.read(name)).concat();
    let is_collected =
        |file: &&&str| file.ends_with("_test.py") || file.rsplit('/').take(1).any(|it| it.starts_with("test_"));
    if !settings.contains("python_files") && !files.iter().all(|file| is_collected(&file)) {
        arguments.push("-o python_files='test_*.py *_test.py test.py tests.py'".into());
    }
    ["-m pytest".to_owned()].into_iter().chain(arguments).collect::<Vec<_>>().join(" ")
}

/// Examples and documents often have files that are named like tests, and that need packages of their own. They are
/// left out where the project itself always names other folders to pytest.
fn left_out_by_the_project<'a>(folder: &Folder<'a>, tox: &Tox, ci: &Ci) -> BTreeSet<&'a str> {
    let tasks =
        ["GNUmakefile", "Justfile", "Makefile", "justfile", "makefile"].map(|name| folder.read(name)).join("\n");
    let in_tasks: Vec<_> = tasks.lines().flat_map(simple_commands).collect();
    let own = tox.commands.iter().chain(&in_tasks).filter(|command| !command.iter().any(|word| word == "install"));
    let own = own.filter_map(|command| pytest_arguments(command));
    let commands: Vec<_> = own.chain(ci.arguments("pytest")).collect();
    let top_of = |word: &String| word.trim_start_matches("./").split('/').next().unwrap_or_default().to_owned();
    // In `pytest --cov shop`, the folder is an option's value, and every test is collected.
    let takes_a_value = |word: &String| word.starts_with('-') && !word.contains('=') && !among(word, SWITCHES);
    let names_a_folder = |command: &&[String]| {
        let is_path = |at: usize| at == 0 || !takes_a_value(&command[at - 1]);
        command.iter().enumerate().any(|(at, word)| is_path(at) && folder.has_folder(&top_of(word)))
    };
    if commands.is_empty() || !commands.iter().all(names_a_folder) {
        return BTreeSet::new();
    }
    let named: BTreeSet<_> = commands.iter().copied().flatten().map(top_of).collect();
    let tops = folder.files().filter(|file| is_test_file(file)).filter_map(|file| Some(file.split_once('/')?.0));
    tops.filter(|name| !named.contains(*name) && !is_of_the_product(&format!("{name}/"))).collect()
}

fn pytest_arguments(command: &[String]) -> Option<&[String]> {
    Some(&command[command.iter().position(|word| among(word, "pytest py.test"))? + 1..])
}

fn selecting(arguments: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let option = word.split('=').next().unwrap_or_default();
        let value = (option == word && among(option, SELECTING)).then(|| words.next()).flatten();
        let is_literal = [word].into_iter().chain(value).all(|it| !it.contains(['{', '$']));
        if is_literal && (among(option, SELECTING) || word == "--doctest-modules") {
            kept.extend([word].into_iter().chain(value).map(|it| argument(it)));
        }
    }
    // Without the paths that go with it, this would import every script in the project.
    if kept.iter().any(|word| word == "--doctest-modules") {
        let is_path = |pair: &&[String]| {
            !pair[1].starts_with('-')
                && !pair[1].contains(['{', '$'])
                && (!pair[0].starts_with('-') || among(&pair[0], SWITCHES))
        };
        let padded = [&[String::new()], arguments].concat();
        kept.extend(padded.windows(2).filter(is_path).map(|pair| argument(&pair[1])));
    }
    kept
}

fn argument(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "_-./=".contains(c));
    if is_plain { word.into() } else { shell_quoted(word) }
}

/// Discovery enters only packages, so it starts at each innermost folder that is not one.
fn unittest(folder: &Folder, files: &[&str]) -> Vec<String> {
    let start = |file: &&str| {
        let mut above = file.rmatch_indices('/').map(|(end, _)| &file[..end]);
        above
            .find(|name| !folder.has(&format!("{name}/__init__.py")))
            .map(|name| format!(" -s {}", shell_argument(name)))
    };
    let pattern = if files.iter().any(|file| file.ends_with("_test.py")) { " -p '*test*.py'" } else { "" };
    let starts: BTreeSet<_> = files.iter().map(start).collect();
    starts.into_iter().map(|start| format!("-m unittest discover{}{pattern}", start.unwrap_or_default())).collect()
}
