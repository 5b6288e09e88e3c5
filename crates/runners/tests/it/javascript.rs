use crate::project::Project;

/// In the words that all four runners know.
const SUITE: &str = r#"
describe("cart", () => {
  it("adds", () => {});
  it("totals", () => { throw new Error("off by one"); });
  it.skip("waits", () => {});
  it("starts a runner", () => {
    const { NODE_OPTIONS, PYTHONPATH, PATH } = process.env;
    if (/preload/.test(NODE_OPTIONS) || PYTHONPATH || /recorder/.test(PATH)) throw new Error("it sees the hooks");
  });
});
"#;
const RESULTS: &[&str] = &[
    "Passed test/a.test.js: cart > adds",
    "Passed test/a.test.js: cart > starts a runner",
    "Failed test/a.test.js: cart > totals",
    "Skipped test/a.test.js: cart > waits",
];
const OTHER: &str = "it('other', () => {});";
const BROKEN: &str = "throw new Error('no such module');";

fn project(prelude: &str) -> Option<Project> {
    let project = Project::new(&[("package.json", "{}"), ("test/a.test.js", &format!("{prelude}{SUITE}"))])?;
    project.run_bare("ln -s $RUNNERS/node_modules .");
    Some(project)
}

/// `bailing` stops at the first failure.
#[track_caller]
fn assert_chooses_and_reports_broken_files(project: &Project, prelude: &str, bailing: &str) {
    project.write("test/b.test.js", format!("{prelude}{OTHER}"));
    project.run_only(bailing, &[("test/a.test.js", "cart > adds")]).assert_results(RESULTS);
    let run = project.run_only(bailing, &[("test_a.py", "")]);
    run.assert_succeeded();
    run.assert_results(&[]);
    project.write("test/b.test.js", BROKEN);
    project.run_only(bailing, &[("test/b.test.js", "")]).assert_results(&["Failed test/b.test.js: "]);
}

#[test]
fn jest_reports_each_test() {
    let Some(project) = project("") else { return };
    let run = project.run_unchanged("jest --cacheDirectory ../cache");
    run.assert_results(RESULTS);
    run.assert_message("cart > totals", "Error: off by one\n    at Object.<anonymous> (test/a.test.js:4:");
    assert_chooses_and_reports_broken_files(&project, "", "jest --bail --cacheDirectory ../cache");
    project.write("package.json", r#"{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest -w 2 --no-cache"}}"#);
    let run = project.run("npm test --no-update-notifier --cache ../npm -- --cacheDirectory ../cache");
    run.assert_results(&[RESULTS, &["Failed test/b.test.js: "]].concat());
    run.assert_message("", "no such module");
}

#[test]
fn part_of_a_jest_suite_needs_no_coverage_and_may_exit() {
    let Some(project) = project("") else { return };
    project.write("package.json", r#"{"jest": {"coverageThreshold": {"global": {"lines": 90}}}}"#);
    project.write("test/b.test.js", OTHER);
    let run = || project.run_only("jest -i --coverage --cacheDirectory ../cache", &[("test/b.test.js", "")]);
    run().assert_succeeded();
    assert!(!project.root.join("coverage").exists());
    project.write("test/b.test.js", "it('exits', () => process.exit(2));");
    run().assert_results(&["Failed test/b.test.js: "]);
}

#[test]
fn vitest_reports_each_test() {
    let Some(project) = project("") else { return };
    let run = project.run_unchanged("NO_COLOR=1 vitest run --globals --no-cache");
    run.assert_results(RESULTS);
    run.assert_message("cart > totals", "off by one");
    project.run("vitest run --globals --no-cache --reporter junit --sequence.shuffle").assert_results(RESULTS);
    assert_chooses_and_reports_broken_files(&project, "", "vitest run --globals --no-cache --bail 1");
}

#[test]
fn mocha_reports_each_test() {
    let Some(project) = project("") else { return };
    let run = project.run_unchanged("mocha");
    run.assert_results(RESULTS);
    run.assert_message("cart > totals", "off by one");
    project.run("mocha --parallel --jobs 2 --reporter dot").assert_results(RESULTS);
    assert_chooses_and_reports_broken_files(&project, "", "mocha --bail");
}

#[test]
fn nodes_own_runner_reports_each_test() {
    let prelude = "const { describe, it } = require('node:test');";
    let Some(project) = project(prelude) else { return };
    for command in ["node --test", "node --test --test-reporter=spec", "node test/a.test.js"] {
        let run = project.run(command);
        run.assert_results(RESULTS);
        run.assert_message("cart > totals", "off by one");
    }
    project.run_unchanged("node --test");
    assert_chooses_and_reports_broken_files(&project, prelude, "node --test");
}

#[test]
fn another_node_program_prints_what_it_did() {
    let Some(project) = Project::new(&[("a.js", "require('./b.js')"), ("b.js", BROKEN)]) else { return };
    project.run_unchanged("node a.js").assert_results(&[]);
}
