use super::*;

const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;
const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
const UNITTEST: &str = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass";
const PYTEST: &str = "def test_a(): pass";
const CI: &str = ".github/workflows/ci.yml";

fn detected(files: &[(&str, &str)]) -> Checks {
    let checkout = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = checkout.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let tree = Tree::new(checkout.path(), files.iter().map(|(name, _)| (*name).to_owned()));
    let mut checks = Checks::default();
    fill_from(&mut checks, &tree, &Environment::default());
    checks
}

#[track_caller]
fn detects(files: &[(&str, &str)], commands: &[&str]) {
    let checks = detected(files);
    assert_eq!(checks.commands(), commands);
    assert_eq!(checks.detected, !commands.is_empty());
}

#[test]
fn each_language_gets_its_own_tool() {
    detects(&[("Cargo.toml", ""), ("Makefile", "test:\n\tcargo test")], &["cargo build", "cargo test"]);
    detects(&[("pom.xml", ""), ("core/pom.xml", "")], &["mvn -B test"]);
    detects(&[("build.gradle.kts", ""), ("gradlew", "")], &["bash gradlew --no-daemon test"]);
    detects(&[("Rakefile", "Rake::TestTask.new"), ("test/a_test.rb", "")], &["rake test"]);
    detects(
        &[("composer.json", "{}"), ("phpunit.xml", "")],
        &["composer install --no-interaction", "vendor/bin/phpunit"],
    );
    detects(&[("mix.exs", "")], &["mix test"]);
    detects(&[("A.sln", ""), ("A/A.csproj", "")], &["dotnet test A.sln"]);
    detects(&[("deno.json", "{}")], &["deno test --allow-all"]);
    detects(&[("deno.json", r#"{"tasks": {"test": "deno test"}}"#)], &["deno task test"]);
}

#[test]
fn the_lockfile_names_the_package_manager() {
    detects(&[("package.json", PLACEHOLDER)], &[]);
    detects(&[("package.json", JEST)], &["npm install --no-package-lock", "npm test"]);
    detects(&[("package.json", JEST), ("pnpm-lock.yaml", "")], &["pnpm install --frozen-lockfile", "pnpm test"]);
    detects(&[("package.json", JEST), ("bun.lock", "")], &["bun install --frozen-lockfile", "bun run test"]);
    detects(&[("package.json", "{}"), ("a.test.ts", "import 'bun:test'")], &["bun test"]);
}

#[test]
fn every_package_of_a_workspace_is_tested() {
    let root = ("package.json", r#"{"workspaces": ["packages/*"]}"#);
    let install = "npm install --no-package-lock";
    detects(&[root, ("packages/a/package.json", JEST)], &[install, "npm run test --workspaces --if-present"]);
    let with_own = ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "mocha -r a"}}"#);
    let both = "npm test && npm run test --workspaces --if-present";
    detects(&[with_own, ("packages/a/package.json", JEST)], &[install, both]);
    let files = [
        root,
        ("packages/a/package.json", JEST),
        ("packages/b/package.json", PLACEHOLDER),
        ("packages/b/b.test.js", ""),
    ];
    detects(&files, &[install, "(cd packages/a && npm test)"]);
    assert_eq!(detected(&files).unrun_tests, ["packages/b/b.test.js"]);
}

#[test]
fn projects_in_subfolders_are_found_and_examples_are_not() {
    detects(
        &[("go.mod", ""), ("web ui/package.json", JEST), ("web ui/package-lock.json", ""), ("examples/Cargo.toml", "")],
        &["(cd 'web ui' && npm ci)", "go build -o /dev/null ./...", "(cd 'web ui' && npm test) && go test ./..."],
    );
    let nested = detected(&[("go.mod", ""), ("x/y/go.mod", ""), ("x/y/a_test.go", "")]);
    assert_eq!(nested.test.unwrap(), "go test ./... && (cd x/y && go test ./...)");
    detects(
        &[("test_a.py", PYTEST), ("api/pyproject.toml", ""), ("api/tests/test_b.py", PYTEST)],
        &["python3 -B -m pytest --ignore=api && (cd api && .venv/bin/python -B -m pytest)"],
    );
}

#[test]
fn every_python_test_is_within_its_runners_reach() {
    detects(&[("tests/test_a.py", UNITTEST), ("tests/__init__.py", "")], &["python3 -B -m unittest discover"]);
    detects(
        &[("tests/a/test_a.py", UNITTEST), ("tests/b/test_b.py", UNITTEST)],
        &["python3 -B -m unittest discover -s tests/a && python3 -B -m unittest discover -s tests/b"],
    );
    let files = [("tests/test_a.py", PYTEST), ("tools/test_b.py", PYTEST), (CI, "run: pytest tests")];
    detects(&files[..2], &["python3 -B -m pytest"]);
    detects(&files, &["python3 -B -m pytest --ignore=tools"]);
    detects(&[("test_a.py", UNITTEST), ("test_b.py", PYTEST)], &["python3 -B -m pytest"]);
    detects(&[("tests.py", PYTEST)], &["python3 -B -m pytest -o python_files='test_*.py *_test.py test.py tests.py'"]);
    let tox =
        "[testenv]\nsetenv = MODE = a b\ncommands =\n  pytest --cov a --doctest-modules a \\\n    {posargs:tests}";
    detects(
        &[("tests/test_a.py", PYTEST), ("tox.ini", tox)],
        &["MODE='a b' python3 -B -m pytest --doctest-modules a tests"],
    );
    let tox = "[testenv]\ncommands = coverage run runtests.py {posargs}";
    detects(&[("tests/test_a.py", UNITTEST), ("runtests.py", ""), ("tox.ini", tox)], &["python3 -B runtests.py"]);
}

#[test]
fn what_ci_runs_is_evidence() {
    let cmake = ("CMakeLists.txt", "option(A_BUILD_TESTS \"\" OFF)\nadd_test(NAME a COMMAND a)");
    let demo = ("Makefile", "test:\n\t./demo");
    let ctest = "ctest --test-dir .cmake-build --output-on-failure --no-tests=error";
    let build = "cmake -S . -B .cmake-build -DA_BUILD_TESTS=ON && cmake --build .cmake-build";
    detects(&[cmake, demo, (CI, "    - run: cd build && ctest")], &[build, ctest]);
    detects(&[cmake, demo], &[build, &format!("{ctest} && make test")]);
    detects(
        &[("Makefile", "test:\n\t./a\ntest-cli:\n\t./b"), (CI, "run: make test-cli")],
        &["make test && make test-cli"],
    );
    detects(&[("tests/run.sh", "./a"), (CI, "run: bash tests/run.sh")], &["bash tests/run.sh"]);
    let scripts = r#"{"scripts": {"test": "a", "test:api": "b", "test:e2e": "c"}}"#;
    detects(
        &[("package.json", scripts), (CI, "run: npm run test:api\nrun: npm run test:e2e")],
        &["npm test && npm run test:api"],
    );
    let features = detected(&[("Cargo.toml", "[features]\nserde = []"), (CI, "run: cargo test --features serde")]);
    assert_eq!(features.test.unwrap(), "cargo test && cargo test --features serde");
}

#[test]
fn a_task_is_run_unless_it_only_wraps_a_runner() {
    detects(&[("Makefile", "lint := x\nall: a\ncheck: all\n\t./a")], &["make all", "make check"]);
    detects(&[("justfile", "test filter='':\n    ./a")], &["just test"]);
    let test = ("test_a.py", PYTEST);
    detects(&[test, ("Makefile", "test: unit\nunit:\n\t@echo testing\n\tpytest")], &["python3 -B -m pytest"]);
    detects(&[test, ("Makefile", "test:\n\tpytest\n\tsh cli_test.sh")], &["python3 -B -m pytest && make test"]);
}

#[test]
fn tests_that_nothing_runs_are_named_and_stop_a_project_that_has_no_others() {
    let alone = detected(&[("Makefile", "all:\n\ttrue"), ("t/a.t", "")]);
    assert!(vet(&alone).unwrap_err().hint().ends_with("build = \"make all\"\ntest = \"prove -lr t\""));
    let beside = detected(&[("go.mod", ""), ("web/a.test.js", ""), ("testdata/b.test.js", "")]);
    assert!(vet(&beside).unwrap().unwrap().starts_with("no check is known to run web/a.test.js, so"));
}
