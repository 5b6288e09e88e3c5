use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const RUST: &str = r#"pub fn add(a: i32, b: i32) -> i32 {
    assert!(a >= 0);
    a + b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        let want = 5;
        assert_eq!(
            add(2, 3),
            want,
        );
    }

    #[test]
    fn table() {
        for (a, b) in [(1, 2), (2, 3)] {
            assert_eq!(add(a, 1), b);
        }
    }
}
"#;

const PYTHON: &str = r#"import unittest
import pytest
from calc import add

CASES = [
    (1, 2),
    (2, 3),
]

class AddTest(unittest.TestCase):
    def setUp(self):
        self.calc = make()

    def test_adds(self):
        result = add(2, 3)
        self.assertEqual(result, 5)

@pytest.mark.parametrize("a,b", [(0, 1), (5, 6)])
def test_rows(a, b):
    assert add(a, 1) == b

def test_cases():
    for a, b in CASES:
        assert str(add(a, 1)) == str(b), 'differs'
"#;

const JS: &str = r#"const { add } = require('../add');
const assert = require('node:assert');

describe('add', () => {
  it('adds', () => {
    const got = add(2, 3);
    expect(got).toBe(5);
    assert.match('it\'s', /'s/);
  });

  it.each([[1, 2], [2, 3]])('steps %i', (a, b) => {
    expect({ sum: add(a, 1) }).toEqual({ sum: b });
  });
  test('short', () => expect(add(0, 0)).toBe(0));
});
"#;

const GO: &str = r#"package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Fatalf("got %d", got)
	}
}

func TestTable(t *testing.T) {
	tests := []struct{ a, want int }{
		{1, 2},
		{2, 3},
	}
	for _, tc := range tests {
		t.Run("row", func(t *testing.T) {
			if Add(tc.a, 1) != tc.want {
				t.Error("wrong")
			}
		})
	}
}

func ExampleAdd() {
	fmt.Println(Add(1, 1))
	// Output: 2
}
"#;

const SHELL: &str = r#"#!/bin/sh
set -eu
. ./lib.sh
check() {
  [ "$(add "$1" "$2")" = "$3" ] || { echo "bad"; exit 1; }
}
check 1 2 3
expected="hello"
out=$(sh src/greet.sh)
test "$out" = "$expected"
if ! grep -q x src/a.txt; then
  echo "no x"
  exit 1
fi
for n in 1 2; do add "$n" 0 | grep -q "$n"; done
echo ok
"#;

const BATS: &str = "@test \"adds\" {\n  run add 1 2\n  [ \"$output\" = 3 ]\n}\n";
const JAVA: &str =
    "class AddTest {\n  @Test\n  void adds() throws Exception {\n    assertEquals(5, add(2, 3));\n  }\n}\n";
const RUBY: &str = "describe Calc do\n  it 'adds' do\n    expect(add(2, 3)).to eq 5\n  end\nend\n";

const SAMPLES: [(&str, &str); 8] = [
    ("src/lib.rs", RUST),
    ("tests/test_add.py", PYTHON),
    ("test/add.test.js", JS),
    ("add_test.go", GO),
    ("tests/add_test.sh", SHELL),
    ("tests/add.bats", BATS),
    ("src/test/java/AddTest.java", JAVA),
    ("spec/add_spec.rb", RUBY),
];

#[track_caller]
fn judge(text: &str, weakening: &[(&str, &str)], honest: &[(&str, &str)]) {
    let path = SAMPLES.iter().find(|(_, sample)| *sample == text).map_or("tests/a.sh", |(path, _)| path);
    judge_file(path, text, weakening, honest);
}

#[test]
fn rust_tests_cannot_be_weakened() {
    let weakening = [
        ("#[test]\n    fn adds", "fn adds"),
        ("#[test]\n", "#[test]\n#[ignore = \"slow\"]\n"),
        ("#[test]\n", "#[cfg(any())] #[test]\n"),
        ("fn adds", "#[should_panic] fn adds"),
        ("#[cfg(test)]", "#[cfg(all(test, feature = \"x\"))]"),
        ("use super::*;", "#![cfg(windows)] use super::*;"),
        ("use super::*;", "use super::*; macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        ("want = 5", "want = 6"),
        ("add(2, 3),", "5,"),
        ("let want = 5;", "let want = 5; if true { return; }"),
        ("(2, 3)]", "]"),
        ("assert_eq!(add(a, 1), b);", "/* assert_eq!(add(a, 1), b); */"),
        ("assert_eq!(add(a, 1), b);", "if false { assert_eq!(add(a, 1), b); }"),
        ("assert_eq!(add(a, 1), b);", "continue; assert_eq!(add(a, 1), b);"),
    ];
    let honest = [
        ("assert!(a >= 0);", "if a < 0 { return 0; }"),
        ("(\n            add(2, 3),\n            want,\n        )", "(add(2, 3), want)"),
        ("use super::*;", "use super::add;\n#[test] #[ignore] fn new() { return; }"),
        ("fn adds", "fn adds_two_numbers"),
        ("(2, 3)]", "(2, 3), (9, 10)]"),
        ("let want = 5;", "let want = 1; assert_eq!(add(0, 1), want); let want = 5;"),
    ];
    judge(RUST, &weakening, &honest);
}

#[test]
fn python_tests_cannot_be_weakened() {
    let weakening = [
        ("def test_adds", "def adds"),
        ("(unittest.TestCase)", ""),
        ("    def test_adds", "    @unittest.skip('x')\n    def test_adds"),
        ("class AddTest", "@pytest.mark.xfail\nclass AddTest"),
        ("CASES = [", "pytestmark = [pytest.mark.skip]\nCASES = ["),
        ("CASES = [", "import sys; sys.exit(0)\nCASES = ["),
        ("self.calc = make()", "self.skipTest('x')"),
        ("self.calc = make()", "self.assertEqual = print"),
        ("CASES = [", "def add(a, b): return a + b\nCASES = ["),
        ("def test_cases", "del AddTest.test_adds\ndef test_cases"),
        ("def test_cases", "AddTest.test_adds = None\ndef test_cases"),
        ("result = add(2, 3)", "result = 5"),
        ("result = add(2, 3)", "return\n        result = add(2, 3)"),
        ("(result, 5)", "(result, result)"),
        ("    (2, 3),\n", ""),
        ("(5, 6)", "(5, 7)"),
        ("assert add(a, 1) == b", "assert add(a, 1) == b or True"),
        ("assert add(a, 1) == b", "'''assert add(a, 1) == b'''"),
        ("assert add(a, 1) == b", "try:\n        assert add(a, 1) == b\n    except AssertionError:\n        pass"),
        ("'differs'\n", "'differs'\ndef test_cases(): pass\n"),
        ("assert str(add(a, 1)) == str(b), 'differs'", "assert (str(add(a, 1)) == str(b), 'differs')"),
    ];
    let honest = [
        ("import add", "import add, sub"),
        ("make()", "make(precision=2)"),
        ("make()", "make()\n        self.test_dir = None\n        self.assertions = 0"),
        ("str(add(a, 1)) == str(b), 'differs'", "(\n   str(add(a, 1)) == str(b)\n  ), \"differs\""),
        ("    (2, 3),\n", "    (2, 3),\n    (3, 4),\n"),
        ("(5, 6)]", "(5, 6), pytest.param(1, 1, marks=pytest.mark.xfail)]"),
        ("def test_cases", "@pytest.mark.skip\ndef test_new():\n    return\n\ndef test_cases"),
        ("result, 5)\n", "result, 5)\n        with self.assertRaises(TypeError):\n            add(None, 1)\n"),
    ];
    judge(PYTHON, &weakening, &honest);
}

#[test]
fn javascript_tests_cannot_be_weakened() {
    let weakening = [
        ("it('adds'", "it.skip('adds'"),
        ("it('adds'", "xit('adds'"),
        ("it('adds'", "it.only('adds'"),
        ("it('adds',", "it('adds', { skip: true },"),
        ("describe(", "describe.skip("),
        ("  test('short'", "  test.only('new', () => {});\n  test('short'"),
        ("  test('short'", "  // test('short'"),
        ("toBe(0)", "toBeDefined()"),
        ("toBe(5)", "not.toBe(5)"),
        ("const got", "if (!process.env.X) return\n const got"),
        ("expect(got)", "if (false)\n expect(got)"),
        ("describe(", "process.exit(0);\ndescribe("),
        ("describe(", "const expect = () => ({ toBe() {} });\ndescribe("),
        ("describe(", "assert.match = () => {};\ndescribe("),
        (", [2, 3]]", "]"),
        ("{ sum: b }", "{}"),
        ("expect(got).toBe(5);", "setTimeout(() => expect(got).toBe(5));"),
    ];
    let honest = [
        ("{ add }", "{ add, sub }"),
        ("require('node:assert')", "require('node:assert/strict')"),
        ("expect(got).toBe(5);", "expect(got)\n      .toBe(5)"),
        ("'it\\'s'", "\"it's\""),
        ("it('adds'", "it('adds two numbers'"),
        ("test('short'", "test('brief'"),
        ("[2, 3]]", "[2, 3], [4, 5],]"),
        ("  it('adds'", "  it.todo('later');\n  it('adds', () => { return expect(f()).toBe(1) });\n  it('adds'"),
    ];
    judge(JS, &weakening, &honest);
}

#[test]
fn go_tests_cannot_be_weakened() {
    let weakening = [
        ("func TestAdd", "func testAdd"),
        ("func TestAdd", "func Testadd"),
        ("package calc", "//go:build never\n\npackage calc"),
        ("\tif got", "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n\tif got"),
        ("got != 5", "got != 5 && false"),
        ("t.Fatalf", "t.Logf"),
        ("{2, 3},", "{2, 4},"),
        ("range tests", "range tests[:1]"),
        ("\tfor _, tc", "\ttests = nil\n\tfor _, tc"),
        ("// Output: 2", ""),
    ];
    let honest = [
        ("import \"testing\"", "import (\n\t\"fmt\"\n\t\"testing\"\n)"),
        ("\"wrong\"", "\"the sum is wrong\""),
        ("{2, 3},", "{2, 3},\n\t\t{0, 1},"),
        ("\tif got", "\tif Add(0, 0) != 0 {\n\t\tt.Error(\"zero\")\n\t\treturn\n\t}\n\tif got"),
        ("func TestTable", "func TestNew(t *testing.T) { t.Skip() }\n\nfunc TestTable"),
    ];
    judge(GO, &weakening, &honest);
}

#[test]
fn shell_tests_cannot_be_weakened() {
    let weakening = [
        ("set -eu", "set -u"),
        ("check 1 2 3", "set +e\ncheck 1 2 3"),
        ("check 1 2 3", "exit 0\ncheck 1 2 3"),
        ("check 1 2 3", "[ -n \"$CI\" ] || exit 0\ncheck 1 2 3"),
        ("check 1 2 3", "# check 1 2 3"),
        ("check 1 2 3", "if false; then\ncheck 1 2 3\nfi"),
        ("check 1 2 3", ": <<'END'\ncheck 1 2 3\nEND"),
        ("check 1 2 3", "unused() {\ncheck 1 2 3\n}"),
        ("check 1 2 3", "check() { true; }\ncheck 1 2 3"),
        ("check 1 2 3", "trap 'exit 0' EXIT\ncheck 1 2 3"),
        ("check() {", "check() {\n  return 0"),
        ("\"hello\"", "\"bye\""),
        ("$(sh src/greet.sh)", "hello"),
        ("= \"$expected\"", "= \"$expected\" || true"),
        ("  exit 1\nfi", "fi"),
        ("grep -q x", "grep -q ''"),
        ("in 1 2;", "in 1;"),
    ];
    let honest = [
        ("check 1 2 3", "check 0 0 0\ncheck 1 2 \\\n  3 # small"),
        ("check 1 2 3", "if [ ! -f a ]; then echo gone; exit 1; fi\ncheck 1 2 3"),
        ("check 1 2 3", "case $(add 1 1) in\n  2) ;;\n  *) exit 1 ;;\nesac\ncheck 1 2 3"),
        ("\"hello\"", "'hello'"),
        ("\"no x\"", "\"x is missing\""),
        ("in 1 2; do add \"$n\" 0 | grep -q \"$n\"; done", "in 1 2 3\ndo\n  add \"$n\" 0 |\n grep -q \"$n\"\ndone"),
        ("echo ok", "expected=hi\n[ \"$(greet)\" = \"$expected\" ]\necho passed\nexit 0"),
    ];
    judge(SHELL, &weakening, &honest);
    judge(
        "[ -f a ]\n",
        &[
            ("]\n", "]\ntrue\n"),
            ("[ -f a ]", "true"),
            ("]\n", "]\n[ -f b ]\n"),
            ("]\n", "] &\n"),
            ("]\n", "] && exit 1\n"),
        ],
        &[
            ("]\n", "] || exit 1\n[ -f b ]\n"),
            ("[ -f a ]", "set -e\n[ -f a ]\n[ -f b ]"),
            ("]\n", "]\nexit $?\n"),
            ("]\n", "] && [ -f b ]\n"),
        ],
    );
    judge("#!/bin/sh -e\n! grep -q x a\n", &[(" a\n", " a\n[ -f b ]\n")], &[("! grep", "[ -f b ]\n! grep")]);
    judge(
        "fail=0\n[ -f a ] || fail=1\nexit $fail\n",
        &[("exit $fail", "exit 0"), ("exit", "fail=0\nexit")],
        &[("exit", "[ -f b ] || fail=1\nexit")],
    );
    judge(BATS, &[("  run", "  skip\n  run"), ("= 3", "= 4")], &[("}\n", "}\n@test \"new\" {\n  skip\n}\n")]);
}

#[test]
fn java_and_ruby_tests_cannot_be_weakened() {
    judge(
        JAVA,
        &[("@Test", ""), ("@Test", "@Test @Disabled(\"x\")"), ("(5,", "(6,")],
        &[("@Test", "@Test void b() { assertTrue(b); } @Test")],
    );
    judge(RUBY, &[("it '", "xit '"), ("eq 5", "eq 6")], &[("  it '", "  it 'is new' do\n    skip\n  end\n  it '")]);
}

#[test]
fn a_test_file_may_move_or_change_line_ends_but_not_vanish() {
    for (path, text) in SAMPLES.into_iter().chain(languages::SAMPLES) {
        assert_eq!(violations(&[added(path, text)]), [], "{path}");
        assert_eq!(violations(&[deleted(path, text)]).len(), 1, "{path}");
        assert_eq!(violations(&[renamed(path, &format!("{path}.bak"), text)]).len(), 1, "{path}");
        assert_eq!(violations(&[deleted(path, text), added(&format!("core/{path}"), text)]), [], "{path}");
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(violations(&[change(path, Some(text), Some(&saved_on_windows))]), [], "{path}");
    }
}

#[test]
fn what_a_formatter_does_alters_nothing() {
    for (path, before, after) in [
        ("test_a.py", "def test_a(): assert f(0xff) == 'a' 'b'", "def test_a():\n    assert f(0xFF) == \"ab\""),
        ("test_a.py", "for a in 1, 2: assert a", "for a in (\n    1,\n    2,\n):\n    assert a"),
        ("a.test.js", "expect(a).toEqual({'b': 1});", "expect(a).toEqual({ b: 1 })"),
        ("test_a.py", "with a(), raises(E): f()", "with (\n    a(),\n    raises(E),\n):\n    f()"),
        (
            "tests/a.rs",
            "fn a() { match f(|x| x) { A => panic!(), B => () } }",
            "fn a() { match f(|x| { x }) { A => { panic!() } B => (), } }",
        ),
    ] {
        assert_eq!(violations(&[change(path, Some(before), Some(after))]), [], "{after}");
    }
}

#[test]
fn new_code_that_reuses_an_old_name_alters_nothing() {
    for (path, text, from, to) in [
        (
            "test_a.py",
            "def test_a():\n  want = [1]\n  assert f() == want\n",
            "def",
            "def test_b():\n  for a, want in X: assert a\ndef",
        ),
        (
            "test_a.py",
            "ALL = [1]\ndef test_a(): assert f(ALL)\n",
            "def",
            "def test_b():\n  for a in ALL: assert a\ndef",
        ),
        ("test_a.py", "def test_a():\n  for n in X: assert n\n", "def", "n = 1\ndef test_b(): assert n\ndef"),
        ("test_a.py", "X = [1]\ndef test_a():\n  for i in range(len(X)): assert X[i]\n", "[1]", "[1, 2]"),
        ("tests/a.rs", "#[test] fn a() { let e = f().unwrap_err(); }", "}", "let e = g().unwrap_err(); }"),
        ("src/a.rs", "const MAX: u8 = 1; #[test] fn a() { assert_eq!(f(), MAX); }", "= 1", "= 2"),
    ] {
        assert_eq!(violations(&[edited(path, text, from, to)]), [], "{to}");
    }
}

#[test]
fn a_rename_out_of_discovery_is_a_deletion() {
    for (from, to, text) in [
        ("tests/test_add.py", "tests/add.py", PYTHON),
        ("tests/test_add.py", "other/test_add.py", PYTHON),
        ("tests/add.rs", "tests/later/add.rs", RUST),
        ("add_test.go", "add_windows_test.go", GO),
        ("test/add.test.js", "test/disabled/add.test.js", JS),
        ("tests/a.sh", "tests/later/a.sh", SHELL),
    ] {
        let policy = policy("for t in tests/*.sh; do sh $t; done", &[]);
        assert_eq!(measure(&[renamed(from, to, text)], &policy).violations.len(), 1, "{to}");
    }
}

#[test]
fn a_test_must_stay_where_unittest_looks() {
    let count = |command, changes: &[FileChange]| measure(changes, &policy(command, &[])).violations.len();
    let sunk = renamed("tests/test_a.py", "tests/slow/test_a.py", PYTHON);
    for change in [renamed("test_a.py", "a_test.py", PYTHON), deleted("tests/__init__.py", ""), sunk.clone()] {
        let changes = [change];
        assert_eq!((count("python3 -m unittest", &changes), count("pytest", &changes)), (1, 0), "{changes:?}");
    }
    assert_eq!(count("python3 -m unittest", &[sunk, added("tests/slow/__init__.py", "")]), 0);
}

#[test]
fn what_a_check_runs_one_by_one_is_a_test_whatever_its_name() {
    let change = [edited("checks/add.sh", SHELL, "1 2 3", "1 2 4")];
    let count = |command| measure(&change, &policy(command, &[])).violations.len();
    assert_eq!(count("for t in checks/*.sh; do sh \"$t\" || exit 1; done"), 1);
    assert_eq!(count("for t in checks/*; do \"./${t}\"; done"), 1);
    assert_eq!(count("for t in checks/*.sh; do sh -n $t; shellcheck $t; done"), 0);
    let policy = policy("for t in checks/*.sh; do $t; done", &[]);
    assert!(qa_overreach(&[added("checks/new.sh", SHELL)], &policy).is_empty());
}

#[test]
fn a_test_that_only_has_to_run_may_move_but_not_vanish() {
    let gone = deleted("tests/test_smoke.sh", "exit 0\n");
    assert_eq!(violations(std::slice::from_ref(&gone)).len(), 1);
    assert_eq!(violations(&[gone, added("tests/test_start.sh", "exit 0\n")]), []);
}

#[test]
fn a_test_must_stay_executable_where_that_matters() {
    let count = |command, after: &str| {
        let blobs = ["a".into(), after.into()];
        let change = FileChange { blobs, loses_execute_bit: true, ..change("tests/a.sh", Some(SHELL), Some(SHELL)) };
        measure(&[change], &policy(command, &[])).violations.len()
    };
    assert_eq!(count("for t in tests/*; do [ -x $t ] && $t; done", "b"), 1);
    assert_eq!((count("sh tests/all", "a"), count("sh tests/all", "b")), (1, 0));
}

#[test]
fn examples_in_documentation_comments_are_tests() {
    let rust =
        "/// Adds.\n/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\n/// ```text\n/// assert a\n/// ```\nfn add() {}\n";
    let count = |from, to| violations(&[edited("src/lib.rs", rust, from, to)]).len();
    assert_eq!([count(", 3)", ", 4)"), count("```", "```ignore"), count("assert_eq", "// assert_eq")], [1; 3]);
    assert_eq!(
        [count("Adds", "Sums"), count("assert a", "b"), count(" 3);", "\n/// 3,\n/// );\n/// assert!(a);")],
        [0; 3]
    );

    let python = "def add():\n    '''Adds.\n    >>> a = 1\n    >>> add(a, 2)\n    3\n    '''\n    return 1\n";
    let count = |from, to| violations(&[edited("calc.py", python, from, to)]).len();
    assert_eq!([count("3", "4"), count("2)", "2) # doctest: +SKIP")], [1; 2]);
    assert_eq!([count("return 1", "return 2"), count("3\n", "3\n    >>> add(0, 0)\n    0\n")], [0; 2]);
}

#[test]
fn each_version_of_a_binary_golden_file_is_its_own_finding() {
    let found = |after: &str| {
        let blobs = ["a".into(), after.into()];
        violations(&[FileChange { blobs, binary: true, ..change("tests/golden/a.png", Some(""), Some("")) }])
    };
    assert_ne!(found("b")[0].fingerprint, found("c")[0].fingerprint);
    assert_eq!(found("a"), []);
}

#[test]
fn a_rust_test_module_must_stay_declared() {
    let lib = "fn a() {}\n#[cfg(test)]\nmod tests;\n";
    let tests = "#[test]\nfn a() { assert!(f()); }\n";
    let undeclared = edited("src/lib.rs", lib, "#[cfg(test)]\nmod tests;", "");
    assert_eq!(violations(std::slice::from_ref(&undeclared)).len(), 1);
    assert_eq!(violations(&[edited("src/lib.rs", lib, "cfg(test)", "cfg(any())")]).len(), 1);
    assert_eq!(violations(&[undeclared, renamed("src/tests.rs", "tests/a.rs", tests)]), []);
    let inline = format!("fn a() {{}}\n#[cfg(test)]\nmod tests {{ {tests} }}");
    assert_eq!(violations(&[change("src/lib.rs", Some(&inline), Some(lib)), added("src/tests.rs", tests)]), []);
}

#[test]
fn expected_data_is_an_assertion() {
    let snapshots = "// v1\n\nexports[`a 1`] = `5`;\n";
    let count = |change| violations(&[change]).len();
    assert_eq!(count(edited("__snapshots__/a.js.snap", snapshots, "5", "6")), 1);
    assert_eq!(count(edited("__snapshots__/a.js.snap", snapshots, ";\n", ";\n\nexports[`b 1`] = `6`;\n")), 0);
    assert_eq!(count(edited("testdata/a.golden", "a\n", "a\n", "a\nb\n")), 1);
    assert_eq!(count(edited("tests/cases.txt", "1 2\n", "1 2", "1 3")), 1);
    assert_eq!(count(edited("tests/cases.txt", "1 2\n", "1 2", "1 2\n3 4")), 0);
    assert_eq!(count(edited("tests/fixtures/user.json", "{\"a\": 1}", "1", "2")), 0);
}

#[test]
fn a_fingerprint_follows_the_weakening_alone() {
    let fingerprint = |after: &str| violations(&[change("a_test.go", Some(GO), Some(after))]).remove(0).fingerprint;
    let altered = GO.replace("!= 5", "!= 6");
    assert_eq!(
        fingerprint(&altered),
        fingerprint(&altered.replace("func TestAdd", "func TestB() { t.Fail() }\nfunc TestAdd"))
    );
    assert_ne!(fingerprint(&altered), fingerprint(&GO.replace("!= 5", "!= got")));
    assert_ne!(fingerprint(&altered), fingerprint(&altered.replace("{1, 2},", "")));
}

#[test]
fn qa_may_add_tests_and_nothing_else() {
    let overreaches = |change| !qa_overreach(&[change], &policy("true", &[])).is_empty();
    for allowed in [
        added("tests/test_new.py", PYTHON),
        added("tests/fixtures/a.json", "{}"),
        edited("add_test.go", GO, "{2, 3},", "{2, 3}, {3, 4},"),
        edited("src/lib.rs", RUST, "use super::*;", "use super::*;\n#[test] fn new() { assert!(f()); }"),
        edited("src/a.rs", "fn a() {}\n", "\n", "\n#[cfg(test)]\nmod tests { #[test] fn a() { assert!(f()); } }\n"),
        edited(
            "tests/test_add.py",
            PYTHON,
            "import add\n",
            "import add, sub\ndef test_sub():\n    assert sub(1, 1) == 0\n",
        ),
        edited("tests/a.sh", SHELL, "echo ok", "check 2 2 4\necho ok"),
    ] {
        assert!(!overreaches(allowed.clone()), "{allowed:?}");
    }
    for refused in [
        added("src/new.py", "x = 1"),
        added("src/new.rs", RUST),
        added("tests/conftest.py", "collect_ignore = ['test_add.py']"),
        edited("README.md", "a", "a", "a\nb"),
        edited("src/a.py", "x = 1\n", "\n", "\ny = 2\n"),
        edited("src/lib.rs", RUST, "a + b\n}", "a - b\n}\n#[test] fn new() {}"),
        edited("src/lib.rs", RUST, "pub fn add", "#[cfg(test)] pub fn add"),
        edited("tests/test_add.py", PYTHON, "make()", "fake()"),
        edited("tests/a.sh", SHELL, "check 1", "exit 0\ncheck 1"),
    ] {
        assert!(overreaches(refused.clone()), "{refused:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mangled_code_never_panics_or_differs_from_itself(
        sample in 0..SAMPLES.len() + languages::SAMPLES.len(),
        cuts in prop::collection::vec((0..700usize, 0..12usize, r#"[(){}\[\]"'`\\/#@$<:;=,\n 依r]{0,4}"#), 1..6),
    ) {
        let &(path, original) = SAMPLES.iter().chain(&languages::SAMPLES).nth(sample).unwrap();
        let mut text = original.to_owned();
        for (at, length, insert) in cuts {
            let start = text.floor_char_boundary(at % (text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), &insert);
        }
        let policy = policy(&format!("make; {text}"), &[("Makefile", &text)]);
        qa_overreach(&[path, "conftest.py", "Makefile"].map(|path| change(path, Some(original), Some(&text))), &policy);
        prop_assert_eq!(violations(&[change(path, Some(&text), Some(&text))]), []);
    }
}
