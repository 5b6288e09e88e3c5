//! Check commands inferred from a project's files.
//!
//! A guess must not turn a healthy base red, so nothing stricter is asked for than the project asks of itself.

use std::path::{Path, PathBuf};

use serde_json::Value;
use shipwheel_core::text::{decode, shell_quoted};

use super::settings::Checks;

/// Folders whose manifests describe something other than the product.
const NOT_THE_PRODUCT: &str = "bench benches benchmarks build demo dist doc docs e2e env example examples fixtures fuzz \
    node_modules samples scripts site src target templates test testdata tests third_party tools vendor venv website";

type Detector = fn(&Folder) -> Option<Checks>;

/// Each ecosystem, after the words by which a Makefile shows that it only wraps that ecosystem's tools.
const ECOSYSTEMS: [(&[&str], Detector); 4] = [
    (&["cargo"], cargo),
    (&["npm", "yarn"], node),
    (&["pytest", "unittest", "tox"], python),
    (&["go test", "(go) test", "gotest"], go),
];

/// Sets the commands that the project at `checkout` calls for, keeping a configured `setup` or `lint_fix`.
pub fn fill(checks: &mut Checks, checkout: &Path) {
    let root = Folder { path: checkout.to_owned(), ci: ci_text(checkout) };
    let parts = root.parts();
    let makefile = root.makefile().to_lowercase();
    let mut found = Vec::new();
    let mut make_is_a_wrapper = false;
    for (tools, detect) in ECOSYSTEMS {
        let at = |folder: &Folder| detect(folder).filter(|checks| !checks.is_empty());
        let here: Vec<_> = match at(&root) {
            Some(checks) => vec![(None, checks)],
            None => parts.iter().filter_map(|(name, part)| Some((Some(name), at(part)?))).collect(),
        };
        let tested = here.iter().any(|(_, checks)| checks.test.is_some());
        make_is_a_wrapper |= tested && tools.iter().any(|tool| makefile.contains(tool));
        found.extend(here);
    }
    if !make_is_a_wrapper {
        found.push((None, make(&root)));
    }

    let joined = |pick: fn(&Checks) -> &Option<String>| {
        all_of(found.iter().map(|(folder, checks)| match (folder, pick(checks)) {
            (Some(folder), Some(command)) => Some(format!("(cd {} && {command})", quoted(folder))),
            (_, command) => command.clone(),
        }))
    };
    checks.setup = checks.setup.take().or_else(|| joined(|checks| &checks.setup));
    checks.lint_fix = checks.lint_fix.take().or_else(|| joined(|checks| &checks.lint_fix));
    checks.build = joined(|checks| &checks.build);
    checks.lint = joined(|checks| &checks.lint);
    checks.test = joined(|checks| &checks.test);
    checks.detected = !checks.is_empty();
}

fn all_of(commands: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    commands.into_iter().flatten().reduce(|all, next| format!("{all} && {next}"))
}

/// `word` as an argument that no program takes for an option.
fn quoted(word: &str) -> String {
    if word.starts_with('-') {
        return shell_quoted(&format!("./{word}"));
    }
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    if is_plain { word.to_owned() } else { shell_quoted(word) }
}

/// A file that cannot be read says nothing about the project, like one that is absent.
fn read(path: &Path) -> String {
    std::fs::read(path).ok().and_then(|bytes| decode(&bytes).ok()).unwrap_or_default()
}

fn entries(folder: &Path) -> Vec<String> {
    let listing = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = listing.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// What the project's CI runs: the evidence of which linters it keeps green.
fn ci_text(checkout: &Path) -> String {
    let mut texts = Vec::new();
    for path in shipwheel_inspect::ci::FILES.iter().map(|known| checkout.join(known)) {
        texts.push(read(&path));
        texts.extend(entries(&path).into_iter().map(|name| read(&path.join(name))));
    }
    texts.join("\n")
}

struct Folder {
    path: PathBuf,
    ci: String,
}

impl Folder {
    fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    fn read(&self, name: &str) -> String {
        read(&self.path.join(name))
    }

    fn ci_runs(&self, words: &[&str]) -> bool {
        let mut lines = self.ci.lines().filter(|line| !line.trim_start().starts_with('#'));
        lines.any(|line| words.iter().all(|word| line.contains(word)))
    }

    fn makefile(&self) -> String {
        let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name));
        name.map(|name| self.read(name)).unwrap_or_default()
    }

    /// Subfolders that may be projects of their own, such as `frontend`, and that a worktree will have too.
    fn parts(&self) -> Vec<(String, Folder)> {
        let ignored = self.read(".gitignore");
        let left_out = |name: &str| {
            name.starts_with('.')
                || NOT_THE_PRODUCT.split(' ').any(|other| other == name)
                || ignored.lines().any(|line| line.trim().trim_matches('/') == name)
        };
        let names = entries(&self.path).into_iter().filter(|name| !left_out(name) && self.path.join(name).is_dir());
        let parts = names.map(|name| (Folder { path: self.path.join(&name), ci: String::new() }, name));
        parts.filter(|(part, _)| !part.has(".git")).map(|(part, name)| (name, part)).collect()
    }
}

fn cargo(folder: &Folder) -> Option<Checks> {
    folder.has("Cargo.toml").then_some(())?;
    let manifest = folder.read("Cargo.toml");
    let all =
        if manifest.contains("[workspace") && !manifest.contains("default-members") { " --workspace" } else { "" };
    let formats = folder.ci_runs(&["cargo fmt", "--check"]) && !folder.ci_runs(&["nightly"]);
    // A newer Clippy than the project's finds new warnings, so they are errors only under a pinned toolchain.
    let strict = folder.ci_runs(&["cargo clippy", "warnings"]) && folder.read("rust-toolchain.toml").contains("\"1.");
    Some(Checks {
        build: Some(format!("cargo build{all}")),
        lint: all_of([
            formats.then(|| "cargo fmt --all --check".to_owned()),
            strict.then(|| format!("cargo clippy{all} -- -D warnings")),
        ]),
        lint_fix: formats.then(|| "cargo fmt --all".to_owned()),
        test: Some(format!("cargo test{all}")),
        ..Checks::default()
    })
}

fn node(folder: &Folder) -> Option<Checks> {
    let manifest: Value = serde_json::from_str(&folder.read("package.json")).ok()?;
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let (tool, install) = if folder.has("pnpm-lock.yaml") {
        ("pnpm", "pnpm install --frozen-lockfile")
    } else if folder.has("yarn.lock") && folder.read("yarn.lock").contains("__metadata:") {
        ("yarn", "yarn install --immutable")
    } else if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") {
        ("npm", "npm ci")
    } else if folder.has("yarn.lock") {
        ("yarn", "yarn install --frozen-lockfile")
    } else if declared.starts_with("pnpm") {
        ("pnpm", "pnpm install --no-lockfile")
    } else {
        ("npm", "npm install --no-package-lock")
    };
    let lists = |key| manifest[key].as_object().is_some_and(|packages| !packages.is_empty());
    let installs = ["dependencies", "devDependencies", "optionalDependencies"].into_iter().any(lists)
        || manifest.get("workspaces").is_some()
        || folder.has("pnpm-workspace.yaml");
    let script = |names: &[&str]| {
        names.iter().find_map(|name| {
            let body = manifest["scripts"][name].as_str()?;
            let watches = body.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll"));
            if body.trim().is_empty() || body.contains("no test specified") || watches {
                return None;
            }
            // This runner waits for key presses unless it believes that it is in CI.
            let prefix = if body.contains("react-scripts test") { "CI=true " } else { "" };
            Some(if *name == "test" { format!("{prefix}{tool} test") } else { format!("{prefix}{tool} run {name}") })
        })
    };
    Some(Checks {
        setup: installs.then(|| install.to_owned()),
        build: script(&["build"]),
        lint: all_of([script(&["lint"]), script(&["typecheck"])]),
        lint_fix: script(&["lint:fix", "lint-fix"]),
        test: script(&["test", "test:ci", "test:unit"]),
        ..Checks::default()
    })
}

/// Python test files at most `depth` folders below `path`.
fn python_tests(path: &Path, depth: usize) -> Vec<PathBuf> {
    let mut tests = Vec::new();
    for name in entries(path) {
        let entry = path.join(&name);
        if name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py")) {
            tests.push(entry);
        } else if depth > 0 && entry.is_dir() && !name.starts_with('.') {
            let of_the_project = matches!(name.as_str(), "test" | "tests" | "src") || path.ends_with("tests");
            if of_the_project || entry.join("__init__.py").exists() {
                tests.extend(python_tests(&entry, depth - 1));
            }
        }
    }
    tests
}

fn python(folder: &Folder) -> Option<Checks> {
    let tests: Vec<_> = python_tests(&folder.path, 3).into_iter().map(|path| (read(&path), path)).collect();
    let (_, first) =
        tests.iter().filter(|(text, _)| text.contains("def test")).min_by_key(|(_, p)| p.iter().count())?;
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let needs_pytest = |text: &str| text.contains("import pytest") || !text.contains("TestCase");
    let pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| folder.has(name))
        || settings.iter().any(|name| folder.read(name).contains("pytest"))
        || tests.iter().any(|(text, _)| text.contains("def test") && needs_pytest(text));

    let runner = if pytest {
        "-m pytest".to_owned()
    } else if folder.has("manage.py") {
        "manage.py test".to_owned()
    } else {
        // Discovery enters only packages, so it starts at the innermost folder that is not one.
        let start =
            first.ancestors().skip(1).find(|path| *path == folder.path || !path.join("__init__.py").exists())?;
        let start = start.strip_prefix(&folder.path).ok()?.to_string_lossy();
        let start = if start.is_empty() { String::new() } else { format!(" -s {}", quoted(&start)) };
        let pattern = if first.to_string_lossy().ends_with("_test.py") { " -p '*test*.py'" } else { "" };
        format!("-m unittest discover{start}{pattern}")
    };
    let (setup, interpreter) = python_environment(folder);
    // An editable install points at the user's checkout; the worktree's own code has to come first.
    let path = if folder.has("src") { "PYTHONPATH=\"$PWD/src${PYTHONPATH:+:$PYTHONPATH}\" " } else { "" };
    Some(Checks { setup, test: Some(format!("{path}{interpreter} -B {runner}")), ..Checks::default() })
}

/// The command that installs the project's dependencies, and the interpreter that has them.
fn python_environment(folder: &Folder) -> (Option<String>, String) {
    let project: toml::Table = folder.read("pyproject.toml").parse().unwrap_or_default();
    let extras = project.get("project").and_then(|project| project.get("optional-dependencies")?.as_table());
    let extra = extras.into_iter().flatten().find(|(_, packages)| packages.to_string().contains("pytest"));
    let with_extra = |flag| extra.map(|(name, _)| format!(" {flag} {}", quoted(name))).unwrap_or_default();
    if folder.has("uv.lock") {
        let extra = with_extra("--extra");
        return (Some(format!("uv sync --frozen{extra}")), format!("uv run --frozen{extra} python"));
    }
    if folder.has("poetry.lock") {
        let install = format!("poetry install --no-interaction{}", with_extra("--extras"));
        return (Some(install), "poetry run python".to_owned());
    }
    let own = [".venv/bin/python", "venv/bin/python"].into_iter().find(|name| folder.has(name));
    (None, own.map_or_else(|| "python3".to_owned(), |name| quoted(&folder.path.join(name).to_string_lossy())))
}

fn go(folder: &Folder) -> Option<Checks> {
    folder.has("go.mod").then(|| Checks {
        // Without -o, a lone main package leaves its program in the tree.
        build: Some("go build -o /dev/null ./...".to_owned()),
        lint: folder.ci_runs(&["go vet"]).then(|| "go vet ./...".to_owned()),
        test: Some("go test ./...".to_owned()),
        ..Checks::default()
    })
}

fn make(folder: &Folder) -> Checks {
    let makefile = folder.makefile();
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let rules =
        rules.filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    let first_of = |names: &[&str]| names.iter().find(|name| targets.contains(name)).map(|name| format!("make {name}"));
    Checks {
        build: first_of(&["build", "all"]),
        lint: first_of(&["lint"]),
        test: first_of(&["test", "check", "tests"]),
        ..Checks::default()
    }
}
