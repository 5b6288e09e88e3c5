use crate::project::Project;

const PYTEST_FILE: &str = r#"
import pytest

def test_passes(): pass
def test_fails(): assert 1 + 1 == 3
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected_to_fail(): assert False
@pytest.fixture
def leaky():
    yield
    raise OSError("still open")
def test_teardown(leaky): pass
class TestGroup:
    @pytest.mark.parametrize("value", [1, __file__, repr(object())])
    def test_each(self, value): pass
"#;
const PYTEST_RESULTS: &[&str] = &[
    "Passed tests/test_a.py: TestGroup::test_each[1]",
    "Passed tests/test_a.py: TestGroup::test_each[<object object at <address>>]",
    "Passed tests/test_a.py: TestGroup::test_each[tests/test_a.py]",
    "Skipped tests/test_a.py: test_expected_to_fail",
    "Failed tests/test_a.py: test_fails",
    "Passed tests/test_a.py: test_passes",
    "Skipped tests/test_a.py: test_skipped",
    "Failed tests/test_a.py: test_teardown",
];
const PASSING: &str = "def test_one(): pass\n";

#[test]
fn pytest_reports_each_test_however_it_is_started() {
    let Some(project) = Project::new(&[("tests/test_a.py", PYTEST_FILE)]) else { return };
    let run = project.run_unchanged("pytest");
    run.assert_results(PYTEST_RESULTS);
    run.assert_message("test_fails", "assert (1 + 1) == 3\ntests/test_a.py:5");
    for command in ["cd tests && $RUNNERS/python/bin/python -m pytest -q", "PYTHONPATH=src pytest"] {
        project.run(command).assert_results(PYTEST_RESULTS);
    }
}

#[test]
fn xdists_workers_report_and_choose_too() {
    let files = [("test_a.py", PASSING), ("test_b.py", PASSING), ("test_c.py", "import absent")];
    let Some(project) = Project::new(&files) else { return };
    let run = project.run_only("pytest -n 2", &[("test_b.py", "test_one"), ("test_c.py", "")]);
    run.assert_results(&["Passed test_b.py: test_one", "Failed test_c.py: "]);
}

#[test]
fn a_python_file_that_does_not_load_is_a_result() {
    let skips = "import pytest\npytest.skip(allow_module_level=True)\n";
    let Some(project) = Project::new(&[("test_a.py", "import absent"), ("test_b.py", skips)]) else { return };
    let run = project.run_unchanged("pytest -q");
    run.assert_results(&["Failed test_a.py: ", "Skipped test_b.py: "]);
    run.assert_message("", "No module named 'absent'");
    project.write("conftest.py", "import absent");
    project.run_unchanged("pytest -q").assert_results(&["Failed conftest.py: "]);
}

#[test]
fn tests_after_an_exit_have_no_result() {
    let tests = "import os\ndef test_1(): pass\ndef test_2(): os._exit(0)\ndef test_3(): pass\n";
    let Some(project) = Project::new(&[("test_a.py", tests)]) else { return };
    let run = project.run("pytest");
    run.assert_succeeded();
    run.assert_results(&["Passed test_a.py: test_1"]);
}

#[test]
fn part_of_a_pytest_suite_runs_past_failures_and_may_be_empty() {
    let failing = "def test_1(): assert False\ndef test_2(): pass\n";
    let Some(project) = Project::new(&[("test_a.py", failing), ("test_b.py", PASSING)]) else { return };
    let run = project.run_only("pytest -x test_a.py test_b.py", &[("test_a.py", "test_2")]);
    run.assert_results(&["Failed test_a.py: test_1", "Passed test_a.py: test_2"]);
    let run = project.run_only("pytest && python -m unittest", &[("a.test.js", "")]);
    run.assert_succeeded();
    run.assert_results(&[]);
}

#[test]
fn a_runner_that_a_python_test_starts_is_left_alone() {
    let outer = r#"
import os, subprocess, sys, unittest, pytest

class Outer(unittest.TestCase):
    def test_outer(self):
        self.assertEqual(os.environ["PYTHONPATH"], "lib")
        self.assertEqual(os.environ["GREETING"], "hello")
        self.assertNotIn("NODE_OPTIONS", os.environ)
        self.assertEqual(subprocess.run(["pytest", "samples/inner.py"]).returncode, 1)
        self.assertEqual(pytest.main(["samples/inner.py"]), 1)
        unittest.FunctionTestCase(lambda: 1 / 0).run(unittest.TestResult())
"#;
    let files = [
        ("test_outer.py", outer),
        ("samples/inner.py", "def test_inner(): assert False"),
        ("lib/sitecustomize.py", "import os\nos.environ['GREETING'] = 'hello'"),
    ];
    let Some(mut project) = Project::new(&files) else { return };
    project.env.insert("PYTHONPATH".into(), "lib".into());
    project.run("pytest").assert_results(&["Passed test_outer.py: Outer::test_outer"]);
    project.run("python -m unittest").assert_results(&["Passed test_outer.py: Outer.test_outer"]);
    let elsewhere = "mkdir ../elsewhere && cp samples/inner.py ../elsewhere && cd ../elsewhere && pytest inner.py";
    project.run(elsewhere).assert_results(&[]);
}

#[test]
fn unittest_reports_each_test() {
    let tests = r#"
import unittest

class A(unittest.TestCase):
    def test_fails(self): self.assertEqual(1, 2)
    def test_passes(self): pass
    @unittest.skip("later")
    def test_skipped(self): pass
    def test_subtests(self):
        for number in (1, 2):
            with self.subTest(number): self.assertEqual(number, 1)

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_unreached(self): pass

if __name__ == "__main__": unittest.main()
"#;
    let skips = "import unittest\nraise unittest.SkipTest";
    let files = [("tests/test_a.py", tests), ("tests/test_b.py", "import absent"), ("tests/test_c.py", skips)];
    let Some(project) = Project::new(&files) else { return };
    let expected = [
        "Failed tests/test_a.py: A.test_fails",
        "Passed tests/test_a.py: A.test_passes",
        "Skipped tests/test_a.py: A.test_skipped",
        "Failed tests/test_a.py: A.test_subtests",
        "Failed tests/test_a.py: B.setUpClass",
        "Failed tests/test_b.py: ",
        "Skipped tests/test_c.py: ",
    ];
    let run = project.run_unchanged("python3 -m unittest discover -s tests");
    run.assert_results(&expected);
    run.assert_message("A.test_fails", "AssertionError: 1 != 2\ntests/test_a.py:5");
    project.run("python3 tests/test_a.py").assert_results(&expected[..5]);
    let run = project.run_only("python3 -m unittest discover -f -s tests", &[("tests/test_a.py", "")]);
    run.assert_results(&expected[..5]);
}

#[test]
fn the_trees_own_environment_reports_although_the_command_sets_pythonpath() {
    let tests = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";
    let Some(project) = Project::new(&[("test_a.py", tests)]) else { return };
    project.run_bare("python -m venv --without-pip .venv");
    project.run("PYTHONPATH=src .venv/bin/python -m unittest").assert_results(&["Passed test_a.py: A.test_a"]);
    assert_eq!(project.run_bare("find .venv -name '*.pth'").stdout, "");
}
