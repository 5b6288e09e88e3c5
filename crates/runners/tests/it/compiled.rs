use shipwheel_testkit::tools::require;

use crate::project::Project;

const GO_TESTS: &str = r#"package cart

import ("fmt"; "os"; "testing")

func TestAdds(t *testing.T) { t.Log("unseen"); fmt.Println("printed <é>\t\"\\") }
func TestTotals(t *testing.T) {
	t.Log("before")
	t.Run("one item", func(t *testing.T) { t.Error("off\nby one") })
	t.Run("none", func(t *testing.T) {})
	t.Error("after")
}
func TestWaits(t *testing.T) { t.Skip() }
func TestHooksAreHidden(t *testing.T) { if os.Getenv("PYTHONPATH") != "" { t.Fail() } }
"#;

fn go_project() -> Option<Project> {
    Project::new(&[
        ("app/go.mod", "module example.com/shop\n\ngo 1.22\n"),
        ("app/cart/cart_test.go", GO_TESTS),
        ("app/tax_test.go", "package shop\nimport \"testing\"\nfunc TestRounds(t *testing.T) { t.Log(1) }\n"),
        ("app/untested/a.go", "package untested\n"),
    ])
}

#[test]
fn go_reports_each_test_and_prints_as_it_would_have() {
    let Some(project) = go_project() else { return };
    let expected = [
        "Passed app/cart/cart_test.go: TestAdds",
        "Passed app/cart/cart_test.go: TestHooksAreHidden",
        "Failed app/cart/cart_test.go: TestTotals",
        "Passed app/cart/cart_test.go: TestTotals/none",
        "Failed app/cart/cart_test.go: TestTotals/one_item",
        "Skipped app/cart/cart_test.go: TestWaits",
        "Passed app/tax_test.go: TestRounds",
    ];
    let run = project.run_unchanged("go -C app test -count 1 ./...");
    run.assert_results(&expected);
    run.assert_message("TestTotals/one_item", "cart_test.go:8: off");
    project.run_unchanged("cd app/cart && go test -count 1").assert_results(&expected[..6]);
    project.run_unchanged("cd app && go test -v -count=1 .").assert_results(&expected[6..]);
    project.run_unchanged("cd app && go vet ./... && go test -list . ./cart | head -n 2").assert_results(&[]);
    project.run("cd app && go test -json ./...").assert_results(&expected);
    let cached = project.run("cd app && go test ./...");
    assert!(cached.printed.stdout.contains("(cached)"), "{}", cached.printed.stdout);
    cached.assert_results(&expected);
}

#[test]
fn go_chooses_tests_and_reports_a_package_that_does_not_build() {
    let Some(project) = go_project() else { return };
    let command = "cd app && go test -failfast ./...";
    let wanted = [("app/cart/cart_test.go", "TestWaits"), ("app/tax_test.go", "")];
    let run = project.run_only(command, &wanted);
    run.assert_results(&["Skipped app/cart/cart_test.go: TestWaits", "Passed app/tax_test.go: TestRounds"]);
    project.run_only(command, &[("test_a.py", "")]).assert_succeeded();
    project.write("app/tax_test.go", "package shop\nvar rate = absent\n");
    let run = project.run_unchanged("cd app && go test .");
    run.assert_results(&["Failed app/tax_test.go: "]);
    run.assert_message("", "undefined: absent");
}

const RUST_TESTS: &str = r#"
#[test] fn adds() { assert!(std::env::var("PYTHONPATH").is_err()) }
#[test] fn totals() { panic!("off by one\nrunning 1 test\ntest inner ... FAILED\ntest result: FAILED.") }
#[test] #[ignore = "slow"] fn waits() {}
#[test] #[should_panic] fn refuses() { panic!() }
"#;
const RUST_RESULTS: &[&str] = &[
    "Passed a/src/cart/tests.rs: cart::tests::adds",
    "Passed a/src/cart/tests.rs: cart::tests::refuses",
    "Failed a/src/cart/tests.rs: cart::tests::totals",
    "Skipped a/src/cart/tests.rs: cart::tests::waits",
    "Passed a/src/lib.rs: cart (doctest 1)",
    "Passed a/tests/it.rs: works",
    "Passed b/tests/it.rs: works",
];

fn rust_project() -> Project {
    let manifest = |name| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    Project::plain(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"3\"\n"),
        ("a/Cargo.toml", &manifest("a")),
        ("a/src/lib.rs", "/// ```\n/// assert!(true);\n/// ```\npub mod cart { #[cfg(test)] mod tests; }\n"),
        ("a/src/cart/tests.rs", RUST_TESTS),
        ("a/tests/it.rs", "#[test] fn works() {}"),
        ("b/Cargo.toml", &manifest("b")),
        ("b/tests/it.rs", "#[test] fn works() {}"),
    ])
}

#[test]
fn cargo_reports_each_test_and_prints_as_it_would_have() {
    let project = rust_project();
    let run = project.run("cargo test --no-fail-fast --color always");
    run.assert_results(RUST_RESULTS);
    run.assert_message("cart::tests::totals", "off by one");
    for flags in ["", "-q"] {
        let command = format!("cd a && cargo test --lib {flags} -- --test-threads 1");
        project.run_unchanged(&command).assert_results(&RUST_RESULTS[..4]);
    }
    project.run("cargo test --lib -- --nocapture --test-threads 1").assert_results(&RUST_RESULTS[..4]);
    let wanted = [("a/src/cart/tests.rs", "cart::tests::totals"), ("b/tests/it.rs", "works")];
    let run = project.run_only("cargo test -q --tests", &wanted);
    run.assert_results(&[RUST_RESULTS[2], RUST_RESULTS[5], RUST_RESULTS[6]]);
    project.write("b/tests/it.rs", "#[test] fn exits() { std::process::exit(0) }");
    project.run("cargo test -p b -- --test-threads 1").assert_results(&[]);
    project.write("b/tests/it.rs", "#[test] fn works() { absent() }");
    let run = project.run_unchanged("cargo test -q -p b");
    run.assert_results(&["Failed b/tests/it.rs: "]);
    run.assert_message("", "cannot find function `absent`");
}

#[test]
fn nextest_reports_each_test_that_it_runs() {
    let Some(_) = require("cargo-nextest") else { return };
    let project = rust_project();
    let expected = [&RUST_RESULTS[..3], &RUST_RESULTS[5..]].concat();
    let run = project.run("cargo nextest run --no-fail-fast");
    run.assert_results(&expected);
    run.assert_message("cart::tests::totals", "off by one");
    project.write(".config/nextest.toml", "[profile.ci.junit]\npath = \"junit.xml\"\n");
    project
        .run("cargo nextest run --no-fail-fast -P ci && test -s target/nextest/ci/junit.xml")
        .assert_results(&expected);
}

#[test]
fn ctest_reports_each_test() {
    let lists = r#"cmake_minimum_required(VERSION 3.20)
project(shop NONE)
enable_testing()
add_test(NAME adds COMMAND printf "no newline")
add_test(NAME "totals up" COMMAND sh -c "echo off by one; test -e fixed")
add_test(NAME waits COMMAND sh -c "exit 7")
set_tests_properties(waits PROPERTIES SKIP_RETURN_CODE 7)
"#;
    let Some(project) = Project::new(&[("CMakeLists.txt", lists)]) else { return };
    let run = project.run("cmake -B build && ctest --test-dir build -j 2");
    run.assert_results(&["Passed adds", "Failed totals up", "Skipped waits"]);
    run.assert_message("totals up", "off by one");
    let run = project.run("touch build/fixed && cmake --build build --target test");
    run.assert_results(&["Passed adds", "Passed totals up", "Skipped waits"]);
    project.run("true").assert_results(&[]);
}
