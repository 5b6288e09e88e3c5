//! What checks as much in other words, and what only seems to check.

use super::*;

#[test]
fn operands_may_change_places_where_the_comparison_is_symmetric() {
    let python = "def test_a():\n    got = f(1)\n    assert got == 3\n    assert g() < 4\n";
    let weakening = [("got == 3", "4 == got"), ("got == 3", "3 != got"), ("g() < 4", "4 < g()")];
    judge_file("test_a.py", python, &weakening, &[("got == 3", "3 == got")]);
    let rust = "#[test]\nfn a() { assert_eq!(f(&s), 1); }\n";
    judge_file("src/a.rs", rust, &[("f(&s), 1", "2, f(&s)")], &[("f(&s), 1", "1, f(&s)"), ("&s", "s")]);
    let ruby = "class A < T\n  def test_a\n    assert_equal f(1, 2), { a: 1 }\n  end\nend\n";
    judge_file("test/a_test.rb", ruby, &[("1, 2", "2, 1")], &[(" f(1, 2), { a: 1 }", "({ a: 1 }, f(1, 2))")]);
}

#[test]
fn an_assertion_may_become_stricter_but_not_laxer() {
    let text = "it('a', () => {\n  expect(f()).toEqual(1);\n  expect(g()).not.toEqual(2);\n  assert.strictEqual(h(), 3);\n});\n";
    let weakening = [("not.toEqual", "not.toBe"), ("strictEqual", "equal"), ("toEqual(1)", "toBe(2)")];
    judge_file("a.test.js", text, &weakening, &[("toEqual(1)", "toStrictEqual(1)")]);
    let java = "class ATest {\n  @Test void a() { assertEquals(2, f()); }\n}\n";
    judge_file("src/test/ATest.java", java, &[], &[("assertEquals", "Assertions.assertEquals")]);
    let python = "def test_a(self):\n    assert all(type(x) == A for x in f())\n    self.assertFalse(g() == B)\n";
    judge_file("test_a.py", python, &[("== B", "is B"), ("== A", "is not A")], &[("== A", "is A")]);
    let shell = "[ \"$(f)\" = 3 ]\n";
    judge_file("tests/a_test.sh", shell, &[(shell, "test \"$(f)\" != 3\n")], &[(shell, "test \"$(f)\" = 3\n")]);
}

#[test]
fn an_assertion_may_make_the_same_claim_in_another_idiom() {
    let judge = |path, frame: &str, old: &str, same: &[&str], other: &[&str]| {
        let [same, other] = [same, other].map(|forms| forms.iter().map(|&new| (old, new)).collect::<Vec<_>>());
        judge_file(path, &frame.replace('%', old), &other, &same);
    };
    let python = |old, same: &[&str], other: &[&str]| {
        judge("test_a.py", "def test_a(self):\n    want = 2\n    %\n", old, same, other);
    };
    python(
        "self.assertEqual(f(), want)",
        &["assert f() == want", "assert want is f()", "self.assertTrue(f() == want)"],
        &["assert f() != want", "assert f() == want or g()", "want = 3\n    assert f() == want", "assert f(), want"],
    );
    python("assert f() is g()", &["self.assertIs(f(), g())"], &["assert f() == g()"]);
    python("assert f() != g()", &["self.assertFalse(f() == g())"], &["assert f() is not g()"]);
    python("assert f() == True", &[], &["assert f()", "self.assertTrue(f())"]);
    python("self.assertNotIn(1, f())", &["assert 1 not in f()"], &["assert f() not in 1", "assert 1 in f()"]);
    python("assert f() is not None", &["self.assertIsNotNone(f())"], &["self.assertIsNone(f())"]);

    let java = |old, same: &[&str], other: &[&str]| {
        judge("src/test/ATest.java", "class ATest {\n  @Test void a() { % }\n}\n", old, same, other);
    };
    java(
        "assertTrue(f().equals(\"a\"));",
        &["assertEquals(\"a\", f());", "assertThat(f()).isEqualTo(\"a\");"],
        &["assertEquals(\"b\", f());", "assertNotEquals(\"a\", f());", "assertThat(f().equals(\"a\"));"],
    );
    java("assertEquals(false, f());", &["assertFalse(f());", "assertTrue(!f());"], &["assertTrue(f());"]);
    java("assertTrue(f() == g());", &["assertSame(f(), g());"], &["assertEquals(f(), g());"]);
    java("assertTrue(f() instanceof A);", &["assertInstanceOf(A.class, f());"], &["assertInstanceOf(B.class, f());"]);
    java(
        "try { f(1); fail(); } catch (Refused e) { }",
        &["assertThrows(Refused.class, () -> f(1));"],
        &["assertThrows(Exception.class, () -> f(1));", "assertThrows(Refused.class, () -> f(2));"],
    );

    let go = |old, same: &[&str], other: &[&str]| {
        judge("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\t%\n}\n", old, same, other);
    };
    go("if err != nil {\n\t\tt.Fatal(err)\n\t}", &["require.NoError(t, err)"], &["require.Error(t, err)"]);
    go("assert.Equal(t, 2, len(f()))", &["assert.Len(t, f(), 2)"], &["assert.Len(t, f(), 1)"]);
    let rust = "#[test]\nfn a() { % }\n";
    judge("src/a.rs", rust, "assert!(f() == 1);", &["assert_eq!(f(), 1);"], &["assert_ne!(f(), 1);"]);
}

#[test]
fn a_go_table_may_be_relabelled() {
    let text = "package a\nfunc TestA(t *testing.T) {\n\
        \ttests := []struct{ name, in string }{\n\t\t{\"one\", \"1\"},\n\t\t{name: \"two\", in: \"2\"},\n\t}\n\
        \tfor _, tc := range tests {\n\t\tif got := F(tc.in); got != 1 {\n\t\t\tt.Fail()\n\t\t}\n\
        \t\tassert.Equal(t, []interface{}{1}, G())\n\t}\n}\n";
    let honest = [
        ("one", "first"),
        ("two", "second"),
        ("got != 1", "1 != got"),
        ("interface{}", "any"),
        ("assert.", "require."),
    ];
    judge_file("a_test.go", text, &[("\"1\"", "\"3\""), ("got != 1", "1 == got")], &honest);
}

#[test]
fn a_loop_may_take_its_rows_apart_in_its_body() {
    let text = "def test_a():\n    for a, want in CASES:\n        assert f(a) == want\n    for b in zip(x, y):\n        assert g(b)\n";
    let honest = [("a, want in CASES:", "case in CASES:\n        a, want = case"), ("x, y", "x, y, strict=True")];
    judge_file("test_a.py", text, &[("f(a) == want", "want == want")], &honest);
}

#[test]
fn a_coroutine_in_a_plain_test_case_never_runs() {
    let text = "class A(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(f(), 2)\n";
    let new_test = "async def test_b(self):\n        self.assertTrue(await g())\n    def test_a";
    let weakening = [("def test_a", "async def test_a"), ("def test_a", new_test)];
    judge_file("test_a.py", text, &weakening, &[("TestCase):\n    def", "IsolatedAsyncioTestCase):\n    async def")]);
}

#[test]
fn a_renamed_test_keeps_its_numbers() {
    let text = "def test_1000_levels():\n    tree = nested(1000)\n    assert parse(tree)\n";
    let smaller = ("1000_levels():\n    tree = nested(1000)", "9_levels():\n    tree = nested(9)");
    judge_file("test_a.py", text, &[smaller], &[("1000_levels", "deep")]);
}

#[test]
fn a_new_test_that_cannot_fail_asserts_nothing() {
    for (path, text, is_found) in [
        ("test_a.py", "def test_a():\n    x = f()\n    assert x == x\n", true),
        ("test_a.py", "def test_a():\n    assert f() or True\n", true),
        ("test_a.py", "def test_a():\n    assert f() == f()\n", false),
        ("a.test.js", "it('a', () => { expect(f()); });", true),
        ("a.test.js", "it('a', () => { expect(f()).toBe(1); });", false),
        ("a.test.ts", "it('a', () => { isSame<A, B>(); });", false),
        ("a.test.ts", "it('a', () => { parse<A>(text); });", true),
    ] {
        assert_eq!(violations(&[added(path, text)]).len(), usize::from(is_found), "{text}");
    }
}

#[test]
fn a_skip_is_known_through_a_lambda_or_another_name_for_pytest() {
    for alias in ["pt.skip", "lambda why: pytest.skip(why)", "functools.partial(pytest.skip, 'x')"] {
        let skipped = format!("later = {alias}\ndef test_a():\n    later('x')\n");
        judge_file("test_a.py", "def test_a():\n    assert f()\n", &[("def test_a():\n", &skipped)], &[]);
    }
}

#[test]
fn a_coverage_threshold_in_a_runners_settings_is_a_finding_and_no_hold() {
    for (path, text) in [
        ("jest.config.js", "module.exports = { coverageThreshold: { global: { lines: 90 } } }"),
        ("package.json", r#"{"jest": {"coverageThreshold": {"global": {"lines": 90}}}}"#),
        ("vitest.config.ts", "export default { test: { coverage: { thresholds: { branches: 90 } } } }"),
        ("pytest.ini", "[pytest]\naddopts = -q --cov-fail-under=90\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"--cov-fail-under 90 -q\"\n"),
        ("spec/spec_helper.rb", "SimpleCov.minimum_coverage 90\n"),
    ] {
        judge_file(path, text, &[("90", "50")], &[("90", "95")]);
        assert_eq!(measured(&[edited(path, text, "90", "50")]).held, [""; 0]);
    }
    let beside_it = edited("pytest.ini", "[pytest]\naddopts = --cov-fail-under=90\n", "=90", "=50 -k fast");
    assert_eq!(measured(&[beside_it]).held, ["pytest.ini"]);
}

#[test]
fn a_lint_that_a_crate_or_an_ignore_file_no_longer_enforces_is_a_finding() {
    let text = "#![deny(warnings, clippy::all)]\nfn a() {}\n";
    judge_file("src/lib.rs", text, &[(", clippy::all", ""), ("deny", "warn")], &[("deny", "forbid"), ("fn a", "fn b")]);
    judge_file(".eslintignore", "dist\n", &[("dist\n", "dist\nsrc/a.js\n")], &[("dist\n", "")]);
}

#[test]
fn a_suppression_is_shown_with_its_code() {
    let quote = |path, text, from, to| violations(&[edited(path, text, from, to)]).remove(0).quote;
    assert_eq!(quote("a.py", "x = f()\n", "()", "()  # type: ignore"), "- x = f()\n+ x = f()  # type: ignore");
    assert_eq!(quote("a.rs", "fn a() {}\n", "fn", "#[allow(unused)]\nfn"), "+ #[allow(unused)]\n  fn a() {}");
}

#[test]
fn a_poor_new_test_is_a_finding_with_its_own_remedy_and_no_overreach() {
    let changes = [added("test_a.py", "def test_a():\n    f(None)  # type: ignore\n")];
    let problems: Vec<_> = violations(&changes).into_iter().flat_map(|violation| violation.problem).collect();
    assert!(matches!(&problems[..], [empty, silenced] if empty.contains("assert") && silenced.contains("suppression")));
    assert_eq!(qa_overreach(&changes, &policy("true", &[])), [""; 0]);
}

#[test]
fn a_plan_and_a_loop_may_grow_but_not_shrink() {
    let text = "test('a', t => {\n  t.plan(2)\n  t.ok(f())\n})\n";
    judge_file("a.test.js", text, &[("plan(2)", "plan(1)")], &[("plan(2)", "plan(3)")]);
    let text = "#[test]\nfn a() {\n    for x in small().chain(large()) { assert!(f(x)); }\n}\n";
    let weakening = [(".chain(large())", ""), ("large())", "large()).chain(odd()).take(1)")];
    judge_file("src/a.rs", text, &weakening, &[("large())", "large()).chain(odd())")]);
}

#[test]
fn a_new_row_does_not_stand_for_an_old_one_whose_expectation_changed() {
    let text = "package a\nfunc TestA(t *testing.T) {\n\tfor _, tc := range []row{\n\t\t{name: \"plain\", want: 1},\n\t} {\n\
        \t\tassert.Equal(t, tc.want, F(tc.strict))\n\t}\n}\n";
    let both = "want: 2},\n\t\t{name: \"strict\", strict: true, want: 1}";
    judge_file("a_test.go", text, &[("want: 1}", both)], &[("want: 1", "want: 1, size: 2")]);
}

#[test]
fn a_new_family_of_rules_may_come_with_exceptions() {
    let text = "[tool.ruff.lint]\nselect = [\"I\"]\n";
    let weakening =
        [("\"I\"]", "\"I\", \"B\"]\nignore = [\"I001\"]"), ("\"I\"]", "\"I\", \"F\"]\nignore = [\"F401\"]")];
    judge_file("pyproject.toml", text, &weakening, &[("\"I\"]", "\"I\", \"B\"]\nignore = [\"B008\"]")]);
}

#[test]
fn a_changed_condition_is_shown() {
    let text = "class A < T\n  def test_a\n    omit if a?\n    assert f\n  end\nend\n";
    let found = violations(&[edited("test/a_test.rb", text, "a?", "b?")]);
    assert_eq!(found[0].quote, "- omit if a?\n+ omit if b?\n  assert f");
}

#[test]
fn a_doctest_may_follow_a_rename_and_a_name_may_get_its_path() {
    let rust =
        "/// ```\n/// assert_eq!(up(1), 2);\n/// ```\nfn up(n: u8) -> u8 { n + 1 }\nfn same(n: u8) -> u8 { n }\n";
    let python = "def up(n):\n    \"\"\"\n    >>> up(1)\n    2\n    \"\"\"\n\ndef same(n):\n    return n\n";
    for (path, text) in [("src/a.rs", rust), ("a.py", python)] {
        assert_eq!(violations(&[change(path, Some(text), Some(&text.replace("up(", "raise_by_one(")))]), []);
        judge_file(path, text, &[("up(1)", "same(1)"), ("up(1)", "up(3)")], &[]);
    }
    let test = "#[test]\nfn a() { assert_eq!(Addr::new(1), f()); }\n";
    judge_file("src/a.rs", test, &[("Addr::", "net::Other::")], &[("Addr::", "std::net::Addr::")]);
}
