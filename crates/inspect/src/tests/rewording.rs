//! What checks less is a finding. What merely reads differently is not.

use super::*;

const PYTHON: &str = r#"import sys
import pytest
from calc import add

@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
def test_adds():
    result = add(2, 3)
    other = add(2, 3)
    assert result == other, "differs"
    assert add(1, 1) == 2
    assert add(1, 1) == 2

@pytest.mark.parametrize("a,b", [(0, 1), (5, 6), (5, 6)])
def test_rows(a, b):
    assert add(a, 1) == b

def test_all(items):
    for i in range(len(items)):
        assert add(items[i], 0) == items[i]
    stack.push(1)
    assert stack.size() == 1
    stack.pop_and_push(2)
    assert stack.size() == 1
"#;

const GO: &str = r#"package calc

func TestAdd(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no fork")
	}
	tests := []struct{ name string; a, want int }{
		{name: "one", a: 1, want: 2},
	}
	for _, tc := range tests {
		if got := Add(tc.a, 1); got != tc.want {
			t.Errorf("got %d", got)
		}
	}
	for i := 0; i < 10; i++ {
		assert.Equal(t, i, Add(i, 0), "keeps")
	}
}
"#;

fn judge(weakening: &[(&str, &str)], honest: &[(&str, &str)]) {
    judge_file("tests/test_add.py", PYTHON, weakening, honest);
}

#[test]
fn a_message_or_a_variable_may_change_but_not_what_is_compared() {
    let honest = [
        ("\"differs\"", "f\"{result} is not {other}\""),
        (", \"differs\"", ""),
        (
            "result = add(2, 3)\n    other = add(2, 3)\n    assert result",
            "got = add(2, 3)\n    other = add(2, 3)\n    assert got",
        ),
        ("assert add(a, 1) == b", "got = add(a, 1)\n    assert got == b"),
        ("assert add(1, 1) == 2\n    assert add(1, 1) == 2", "two = 2\n    assert add(1, 1) == two"),
        ("assert add(a, 1) == b", "same(a, b)\n\ndef same(a, b):\n    assert add(a, 1) == b"),
        ("    stack.push(1)\n", "\ndef test_stack():\n    stack.push(1)\n"),
    ];
    let weakening = [
        ("result == other", "result == result"),
        ("assert add(a, 1) == b", "got = b\n    assert got == b"),
        ("assert add(a, 1) == b", "pass\n\ndef same(a, b):\n    assert add(a, 1) == b"),
    ];
    judge(&weakening, &honest);
}

#[test]
fn a_duplicate_may_go_and_a_column_may_come() {
    let rows = "\"a,b\", [(0, 1), (5, 6), (5, 6)]";
    let honest = [
        ("    assert add(1, 1) == 2\n", ""),
        (", (5, 6)]", "]"),
        (rows, "\"a,b,c\", [(0, 1, 'x'), (5, 6, 'y'), (5, 6, 'z')]"),
        ("(0, 1)", "pytest.param(0, 1, id='zero')"),
        (
            "@pytest.mark.parametrize(\"a,b\", [(0, 1), (5, 6), (5, 6)])",
            "ROWS = [(0, 1), (5, 6), (5, 6)]\n@pytest.mark.parametrize(\"a,b\", ROWS)",
        ),
    ];
    let weakening = [
        ("    assert stack.size() == 1\n", ""),
        ("(0, 1), ", ""),
        ("(0, 1)", "pytest.param(0, 1, marks=pytest.mark.skip)"),
    ];
    judge(&weakening, &honest);
    let reads = "def test_a():\n    assert r.peek()\n    assert r.next() == 1\n    assert r.peek()\n";
    judge_file("test_a.py", reads, &[("    assert r.peek()\n", "")], &[]);
    let twice = "def test_a():\n    assert f(1)\n\ndef test_b():\n    assert f(1)\n";
    judge_file("test_a.py", twice, &[(twice, "")], &[("def test_b():\n    assert f(1)\n", "")]);
}

#[test]
fn a_condition_or_a_loop_may_be_respelled_but_not_widened() {
    let condition = "sys.platform == \"win32\"";
    let honest = [
        (condition, "sys.platform.startswith('win')"),
        (condition, "os.name == 'nt'"),
        (condition, "sys.platform == 'win32' and is_slow"),
        ("no fork", "needs fork"),
        ("i in range(len(items))", "i, _ in enumerate(items)"),
        (
            "i in range(len(items)):\n        assert add(items[i], 0) == items[i]",
            "n in items:\n        assert add(n, 0) == n",
        ),
    ];
    let weakening = [
        (condition, "True"),
        (condition, "sys.platform in ('win32', 'linux')"),
        (condition, "sys.platform != 'win32'"),
        (condition, "sys.platform == 'linux'"),
        (condition, "sys.platform == 'win32' or True"),
        ("skipif(sys.platform == \"win32\", ", "skip("),
        ("sys.platform == \"win32\", ", "sys.platform != \"win32\" and SLOW, "),
        ("len(items)", "0"),
        ("len(items)", "len([])"),
        ("len(items)", "1, len(items)"),
        ("for i in range(len(items)):\n    ", "i = 0\n"),
    ];
    judge(&weakening, &honest);
}

#[test]
fn go_tests_may_be_reworded() {
    let honest = [
        ("i := 0; i < 10; i++", "i := range 10"),
        ("i < 10", "i <= 9"),
        ("i < 10", "i < 100"),
        ("runtime.GOOS == \"windows\"", "isWindows()"),
        ("\"one\"", "\"one and one\""),
        ("want int }{\n\t\t{name: \"one\", a: 1, want: 2}", "want, b int }{\n\t\t{name: \"one\", a: 1, b: 1, want: 2}"),
        ("if got := Add(tc.a, 1); got", "got := Add(tc.a, 1)\n\t\tif got"),
        (
            "tc := range tests {\n\t\tif got := Add(tc.a, 1); got != tc.want",
            "tt := range tests {\n\t\tif got := Add(tt.a, 1); got != tt.want",
        ),
        ("t.Errorf", "t.Fatalf"),
        ("i, Add(i, 0)", "Add(i, 0), i"),
        (", \"keeps\"", ""),
    ];
    let weakening = [
        ("i < 10", "i < 1"),
        ("i++", "i += 5"),
        ("== \"windows\"", "!= \"windows\""),
        ("want: 2}", "want: 2, skip: true}"),
    ];
    judge_file("add_test.go", GO, &weakening, &honest);
}

#[test]
fn an_assertion_may_follow_a_rename_or_a_new_parameter_in_the_product() {
    let product = "def add(a, b):\n    return a + b\n\ndef plus(a, b):\n    return 2\n";
    let count = |to: &str, product_to: &str| {
        let test = change("tests/test_add.py", Some(PYTHON), Some(&PYTHON.replace("add(", to)));
        violations(&[test, edited("calc.py", product, "def add(", product_to)]).len()
    };
    assert_eq!(count("total(", "def total("), 0);
    assert_eq!(count("add(base, ", "def add(base, "), 0);
    assert_eq!(count("plus(", "def add( "), 1);
    assert_eq!(count("add(base, ", "def add( "), 1);
}

#[test]
fn a_skip_is_found_under_another_name() {
    let start = "from calc import add\n";
    let aliases = [
        ("from pytest import skip as later\n", "    later('x')\n"),
        ("later = pytest.skip\n", "    later('x')\n"),
        ("import pytest as pt\n", "    pt.skip('x')\n"),
        ("def later():\n    pytest.skip('x')\n", "    later()\n"),
    ];
    for (alias, call) in aliases {
        let aliased = PYTHON.replace(start, &format!("{start}{alias}"));
        assert_eq!(violations(&[change("test_a.py", Some(PYTHON), Some(&aliased))]), [], "{alias}");
        let skipped = aliased.replace("(a, b):\n", &format!("(a, b):\n{call}"));
        assert_eq!(violations(&[change("test_a.py", Some(PYTHON), Some(&skipped))]).len(), 1, "{alias}");
    }
    let marked = [
        added("tests/marks.py", "later = pytest.mark.skip\n"),
        edited("tests/test_a.py", PYTHON, "def test_all", "@later\ndef test_all"),
    ];
    assert_eq!(violations(&marked).len(), 1);
}

#[test]
fn a_new_test_has_to_be_able_to_fail() {
    let is_vacuous =
        |path, text| violations(&[added(path, text)]).iter().any(|found| found.title.contains("asserts nothing"));
    for (path, text) in [
        ("test_a.py", "def test_a():\n    add(1, 2)\n"),
        ("test_a.py", "def test_a():\n    add(1, 2)\n    assert True\n"),
        ("test_a.py", "class T(TestCase):\n    def test_a(self):\n        self.assertEqual(1, 1)\n"),
        ("a.test.js", "test('a', () => { add(1, 2); expect(true).toBe(true) })"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { Add(1, 2) }"),
        ("src/a.rs", "#[test] fn a() { add(1, 2); assert!(true); }"),
        ("ATest.java", "class ATest { @Test void a() {} }"),
    ] {
        assert!(is_vacuous(path, text), "{text}");
    }
    for (path, text) in [
        ("test_a.py", "def test_a():\n    with pytest.raises(E):\n        add(1, None)\n"),
        ("test_a.py", "def same(a):\n    assert a\ndef both(a):\n    return same(a)\ndef test_a():\n    x = both(1)\n"),
        ("test_a.py", "def test_a():\n    assert_parses('1')\n"),
        ("a.test.js", "test('a', () => { let ok = false; run(() => { ok = true }); assert(ok) })"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { compare(t, Add(1, 2), 3) }"),
        ("src/a.rs", "#[test] fn a() { parse(\"1\").unwrap(); }"),
    ] {
        assert!(!is_vacuous(path, text), "{text}");
    }
}

#[test]
fn a_finding_shows_the_old_beside_the_new() {
    let quote = |text, from, to| violations(&[edited("test_a.py", text, from, to)]).remove(0).quote;
    let text = "def test_a():\n    want = 2\n    assert f() == want\n";
    assert_eq!(quote(text, "==", ">="), "  def test_a():\n  want = 2\n- assert f() == want\n+ assert f() >= want");
    assert_eq!(quote(text, "2", "3"), "  def test_a():\n- want = 2\n+ want = 3\n  assert f() == want");
    assert_eq!(quote(text, "def", "@pytest.mark.skip\ndef"), "+ @pytest.mark.skip\n  def test_a():");
}

/// A waiver is tied to the fingerprint, which must be the same with any compiler and on any machine.
#[test]
fn a_fingerprint_is_a_digest_of_the_weakening() {
    let found = violations(&[deleted("test_a.py", "def test_a():\n    assert f()\n")]).remove(0);
    assert_eq!(found.fingerprint, shipwheel_core::text::fingerprint(format!("{}\ntest_a", found.title)));
}

#[test]
fn code_that_is_nested_without_end_is_still_judged() {
    let text = "test('a', () => { expect(f()).toBe(1) })\n";
    for (open, close) in [("(", ")"), ("[", "]"), ("f(1, ", ")"), ("if (a) {", "}"), ("`${", "}`")] {
        let nested = format!("{}1{}", open.repeat(3000), close.repeat(3000));
        assert_ne!(violations(&[edited("a.test.js", text, "expect(f()).toBe(1)", &nested)]), [], "{open}");
    }
}

#[test]
fn a_branch_put_before_an_assertions_own_narrows_it() {
    let text = "def test_a():\n    if v1_or_later:\n        assert f() >= 1\n        self.assertGreaterEqual(f(), 1)\n";
    let weakening = [("if v1", "if v2_or_later:\n        pass\n    elif v1"), ("f(), 1", "1, f()")];
    judge_file("test_a.py", text, &weakening, &[("f(), 1)\n", "f(), 1)\n    else:\n        assert f() == 0\n")]);
}

#[test]
fn what_only_looks_harmless_is_still_found() {
    let unreachable =
        "def test_a():\n    assert True\n    try:\n        f()\n        assert False\n    except E:\n        pass\n";
    judge_file("test_a.py", unreachable, &[("        assert False\n", "")], &[("assert True", "assert g()")]);
    let built = "//go:build go1.22\n\npackage a\n\nfunc TestA(t *testing.T) { check(t, f()) }\n";
    judge_file("a_test.go", built, &[("1.22", "1.22 && !linux")], &[("//go:build go1.22", "")]);
    let in_macro = "macro_rules! m { () => { #[test] fn a() { assert!(b.any); b.skip(1); assert!(b.any); } } }";
    judge_file("tests/a.rs", in_macro, &[("assert!(b.any);", "")], &[("skip(1)", "skip(2)")]);
    let state = "def test_a():\n    assert size() == 1\n    assert reopen(1)\n    assert size() == 1\n";
    judge_file("test_a.py", state, &[("    assert size() == 1\n", "")], &[]);
}
