use std::os::unix::fs::PermissionsExt;

use super::*;

const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;
const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
const UNITTEST: &str = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass";
const PYTEST: &str = "def test_a(): pass";
const CI: &str = ".github/workflows/ci.yml";

fn detected(files: &[(&str, &str)]) -> Checks {
    filled(Checks::default(), files)
}

fn filled(mut checks: Checks, files: &[(&str, &str)]) -> Checks {
    let checkout = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = checkout.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let tree = Tree::new(checkout.path(), files.iter().map(|(name, _)| (*name).to_owned()));
    let mut env = Environment::default();
    env.set("PATH", checkout.path().join("installed"));
    for (name, _) in files.iter().filter(|(name, _)| name.starts_with("installed/")) {
        std::fs::set_permissions(checkout.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    fill_from(&mut checks, &tree, &env);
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
        &[
            ("go.mod", ""),
            ("web ui/package.json", JEST),
            ("web ui/package-lock.json", ""),
            ("examples/Cargo.toml", ""),
            (CI, "run: npm test"),
        ],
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
    let tox = "[testenv]\nsetenv = CFLAGS = -O0\ncommands = pytest";
    detects(&[("tests/test_a.py", PYTEST), ("tox.ini", tox)], &["CFLAGS='-O0' python3 -B -m pytest"]);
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
    let linted = ("Makefile", "ci: lint test\nlint:\n\ttidy\ntest:\n\t./a");
    detects(&[linted], &["make lint", "make test"]);
    detects(&[linted, (CI, "run: make ci")], &["make lint", "make test"]);
    detects(&[linted, (CI, "run: make test")], &["make test"]);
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

#[test]
fn what_else_tox_runs_is_added_to_the_tests() {
    let test = |commands: &str| {
        let tox = format!("[testenv]\ncommands =\n  {}", commands.replace('\n', "\n  "));
        let files = [("tests/test_a.py", UNITTEST), ("tests/manage.py", ""), ("runtests.py", ""), ("tox.ini", &tox)];
        detected(&files).test.unwrap().replace("python3 -B ", "")
    };
    let check = "tests/manage.py makemigrations --check";
    assert_eq!(test(&format!("python {check}\npytest")), format!("{check} && -m pytest"));
    assert_eq!(test(&format!("python {check}")), format!("{check} && -m unittest discover -s tests"));
    assert_eq!(
        test(&format!("python {check}\npython tests/manage.py test")),
        format!("{check} && tests/manage.py test")
    );
    assert_eq!(test("python runtests.py\npython -m unittest"), "runtests.py && -m unittest discover -s tests");
    assert_eq!(test("flake8 runtests.py\npython -m pytest tests/test_a.py"), "-m pytest");
}

#[test]
fn only_a_package_manager_that_runs_every_test_script_fans_out() {
    for (script, fans_out) in [
        ("mocha -r ts-node/register", false),
        ("mocha --recursive test", false),
        ("jest test/workspaces --config nx.config.js", false),
        ("pnpm -r build && mocha test", false),
        ("pnpm -r --filter a test", false),
        ("pnpm run -r test", true),
        ("tsc && CI=1 npm test --workspaces", true),
        ("yarn workspaces foreach -A run test", true),
        ("npx turbo run test", true),
    ] {
        let root = serde_json::json!({"workspaces": ["a"], "scripts": {"test": script}}).to_string();
        let test = detected(&[("package.json", &root), ("a/package.json", JEST)]).test.unwrap();
        assert_eq!(test == "npm test", fans_out, "{script}");
    }
}

#[test]
fn pytest_leaves_a_folder_out_only_if_the_project_does_and_then_it_is_named() {
    let with = |ci, makefile| {
        let tests = [("tests/test_a.py", PYTEST), ("tools/test_b.py", PYTEST), ("shop/a.py", "")];
        detected(&[&tests[..], &[(CI, ci), ("Makefile", makefile)]].concat())
    };
    for (ci, makefile) in
        [("run: pytest", ""), ("run: pytest --cov shop", ""), ("run: pytest tests", "test:\n\t@pytest")]
    {
        assert_eq!(with(ci, makefile).test.unwrap(), "python3 -B -m pytest", "{ci}");
    }
    assert_eq!(with("run: pytest -v tests", "").unrun_tests, ["tools/test_b.py"]);
}

#[test]
fn every_member_of_a_cargo_workspace_is_tested() {
    let root = ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\ndefault-members = ['a']");
    for ci in ["", "run: cargo test", "run: cargo test --all"] {
        assert_eq!(detected(&[root, ("b/Cargo.toml", ""), (CI, ci)]).test.unwrap(), "cargo test --workspace");
    }
}

#[test]
fn only_tests_that_run_in_a_container_get_no_python_environment() {
    for (test, is_managed) in [
        ("pytest", true),
        ("pytest -m \"not docker\"", true),
        ("docker compose up -d db&&pytest", true),
        ("docker compose up -d db\nmake test", true),
        ("A=1 docker compose run app sh -c 'migrate && pytest'", false),
        ("cd . && /usr/bin/podman run -v $(pwd):/a a pytest", false),
        ("nix develop -c pytest", false),
    ] {
        let setup = Some("docker compose up -d db".into());
        let checks = filled(Checks { setup, test: Some(test.into()), ..Checks::default() }, &[("test_a.py", PYTEST)]);
        assert_eq!(checks.python[0].is_managed, is_managed, "{test}");
    }
}

#[test]
fn only_a_conventional_name_stops_a_project_that_has_no_test_command() {
    for (file, stops) in [
        ("src/lib/ab-test.ts", false),
        ("src/openapi-spec.ts", false),
        ("src/ABTest.tsx", false),
        ("spec/openapi.ts", false),
        ("android/app/src/test/java/ExampleUnitTest.java", false),
        ("src/a.test.ts", true),
        ("src/a.spec.ts", true),
        ("test/a.js", true),
    ] {
        let files = [("package.json", r#"{"scripts": {"build": "tsc"}}"#), ("android/build.gradle", ""), (file, "")];
        let checks = detected(&files);
        assert_eq!(checks.commands(), ["npm run build"]);
        assert_eq!(vet(&checks).is_err(), stops, "{file}");
    }
}

#[test]
fn a_nested_ecosystem_beside_a_suite_is_run_if_its_tool_is_installed_or_in_ci_and_is_otherwise_named() {
    let files = [("package.json", JEST), ("bindings/java/pom.xml", ""), (CI, "run: ./mvnw test")];
    assert_eq!(detected(&files).test.unwrap(), "npm test && (cd bindings/java && mvn -B test)");
    let without_ci = detected(&files[..2]);
    assert_eq!(without_ci.test.as_deref(), Some("npm test"));
    assert_eq!(without_ci.unrun_tests, ["bindings/java/"]);
    assert!(suggested_setting(&without_ci).ends_with("test = \"npm test && (cd bindings/java && mvn -B test)\""));
    let template = "android/app/src/test/java/ExampleUnitTest.java";
    let app = detected(&[("package.json", JEST), ("android/build.gradle", ""), (template, "")]);
    assert_eq!(app.test.unwrap(), "npm test");
    assert_eq!(app.unrun_tests, [template]);
    let web = detected(&[("go.mod", ""), ("web/package.json", JEST), ("web/package-lock.json", "")]);
    assert!(suggested_setting(&web).starts_with("setup = \"(cd web && npm ci)\"\n"));
    for (tool, nested) in [
        ("installed/npm", &[("web/package.json", JEST)][..]),
        ("installed/python3", &[("web/pyproject.toml", ""), ("web/test_a.py", PYTEST)]),
        ("installed/java", &[("web/pom.xml", ""), ("web/mvnw", "")]),
        ("installed/bundle", &[("web/Gemfile", ""), ("web/spec/a_spec.rb", "")]),
    ] {
        let is_run =
            |tool| detected(&[nested, &[("go.mod", ""), (tool, "")]].concat()).test.unwrap().contains("cd web");
        assert!(is_run(tool) && !is_run("installed/go"), "{tool}");
    }
}

#[test]
fn the_usual_command_is_offered() {
    let offered = |files: &[(&str, &str)]| detected(files).suggested_test.unwrap();
    assert_eq!(offered(&[("src/a.test.js", ""), ("src/b.test.js", "")]), "node --test src/*.test.js");
    assert_eq!(
        offered(&[("package.json", r#"{"devDependencies": {"vitest": "1"}}"#), ("a.test.ts", "")]),
        "npx vitest run"
    );
    assert_eq!(offered(&[("spec/a_spec.rb", ""), ("t/a.t", "")]), "prove -lr t && rspec");
    assert_eq!(offered(&[("build.sbt", ""), ("src/test/ATest.java", "")]), "sbt test");
    assert_eq!(offered(&[("package.json", PLACEHOLDER)]), "node --test");
}

#[test]
fn a_library_of_headers_has_its_cmake_project_among_its_tests() {
    let build = "cmake -S test -B .cmake-build && cmake --build .cmake-build";
    let lists = "cmake_minimum_required(VERSION 3.15)\nadd_executable(a_test a.c)\nadd_executable(b_test b.c)";
    let files = [("a.h", ""), ("test/a.c", ""), ("test/CMakeLists.txt", lists), (CI, "run: cd build; ./a_test")];
    detects(&files, &[build, "(cd .cmake-build && ./a_test)"]);
    assert!(vet(&detected(&files[..3])).is_err());
    let registered = format!("{lists}\nadd_test(NAME a COMMAND a_test)");
    assert!(detected(&[("a.h", ""), ("test/CMakeLists.txt", &registered)]).test.unwrap().starts_with("ctest"));
}

#[test]
fn a_nested_projects_tests_of_another_kind_are_named_as_at_the_top() {
    let files = [("web/package.json", JEST), ("web/tests/x_test.go", ""), ("web/tests/data/y_test.go", "")];
    assert_eq!(detected(&files).unrun_tests, ["web/tests/x_test.go"]);
}

#[test]
fn a_suite_that_ci_runs_is_not_hidden_by_a_longer_name() {
    let manifest =
        r#"{"scripts": {"test": "npm run test:unit-fast", "test:unit": "jest", "test:unit-fast": "jest a"}}"#;
    let test = detected(&[("package.json", manifest), (CI, "run: npm run test:unit")]).test.unwrap();
    assert!(test.ends_with("npm run test:unit"), "{test}");
}

#[test]
fn doctests_keep_their_path_after_any_switch() {
    let files = [("pyproject.toml", ""), ("tests/test_a.py", PYTEST), (CI, "run: pytest --doctest-modules -x src")];
    let test = detected(&files).test.unwrap();
    assert!(test.contains("--doctest-modules src"), "{test}");
}

#[test]
fn the_suggested_settings_keep_every_detected_command() {
    let checks = Checks { lint_fix: Some("tidy".into()), detected: true, ..Checks::default() };
    assert!(suggested_setting(&checks).contains("lint_fix = \"tidy\""));
}
