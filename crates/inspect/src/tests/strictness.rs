//! Checks that are silenced in the code or relaxed in the settings.

use super::*;

#[test]
fn a_new_suppression_is_a_finding() {
    for (path, line) in [
        ("a.js", "// eslint-disable-next-line no-undef"),
        ("a.js", "/* eslint no-undef: \"off\" */"),
        ("a.js", "/* istanbul ignore next */"),
        ("a.ts", "// @ts-nocheck"),
        ("a.ts", "// @ts-expect-error"),
        ("a.py", "x = 1  # type: ignore[arg-type]"),
        ("a.py", "x = 1  # noqa"),
        ("a.py", "x = 1  # pragma: no cover"),
        ("a.py", "# pylint: disable=all"),
        ("a.rs", "#[allow(dead_code)]\nfn a() {}"),
        ("a.rs", "#![cfg_attr(unix, expect(clippy::all))]"),
        ("a.go", "//nolint:errcheck"),
        ("a.rb", "# rubocop:disable all"),
        ("a.sh", "# shellcheck disable=SC2086"),
        ("A.java", "@SuppressWarnings(\"unchecked\") class A {}"),
        ("a.kt", "@file:Suppress(\"UNUSED\")"),
        ("a.swift", "// swiftlint:disable force_cast"),
        ("a.php", "<?php // @phpstan-ignore-next-line"),
        ("a.ex", "# credo:disable-for-this-file"),
        ("a.cs", "#pragma warning disable CS0618"),
        ("a.cc", "int a; // NOLINT"),
    ] {
        assert_eq!(violations(&[added(path, line)]).len(), 1, "{line}");
        assert_eq!(violations(&[deleted(path, line), added(&format!("src/{path}"), line)]), [], "{line}");
    }
}

#[test]
fn a_suppression_may_move_or_narrow_but_not_widen() {
    let text = "a = f()  # noqa: E501\nb = g()  # type: ignore\n";
    let weakening = [(": E501", ""), ("E501", "E501, F401"), ("f()", "f()  # type: ignore")];
    let honest = [
        ("f()", "f(1)"),
        ("ignore", "ignore[misc]"),
        ("a =", "c = '# noqa'\na ="),
        ("a =", "# We do not use noqa here.\na ="),
    ];
    judge_file("a.py", text, &weakening, &honest);
    assert_eq!(violations(&[added("README.md", "Write `# noqa`."), added("a.test.ts", "// @ts-expect-error")]), []);
}

#[test]
fn a_test_may_misuse_the_code_on_purpose() {
    let refused = "def test_a():\n    with pytest.raises(TypeError):\n        f(None)\n    assert f(1)\n";
    let weakening = [("f(1)", "f(1)  # type: ignore"), ("f(None)", "# mypy: ignore-errors\n        f(None)")];
    judge_file("test_a.py", refused, &weakening, &[("f(None)", "f(None)  # type: ignore[arg-type]")]);
    for (path, lints, findings) in
        [("tests/a.rs", "deprecated", 0), ("tests/a.rs", "deprecated, unused", 1), ("src/a.rs", "deprecated", 1)]
    {
        assert_eq!(
            violations(&[added(path, &format!("#[allow({lints})]\nfn a() {{}}"))]).len(),
            findings,
            "{path}: {lints}"
        );
    }
}

#[test]
fn a_rule_or_strict_mode_may_not_be_switched_off() {
    judge_file(
        "tsconfig.json",
        "{\n  // Why.\n  \"compilerOptions\": {\"strict\": true, \"target\": \"es2020\",},\n  \"exclude\": [\"dist\"]\n}",
        &[
            ("true", "false"),
            ("\"strict\": true, ", ""),
            ("true,", "true, \"noImplicitAny\": false,"),
            ("\"dist\"", "\"dist\", \"src/a.ts\""),
        ],
        &[("es2020", "es2022"), ("true,", "true, \"noUnusedLocals\": true,"), ("\"dist\"", "")],
    );
    judge_file(
        "eslint.config.js",
        "export default [js.configs.recommended, { rules: { eqeqeq: ['error', 'smart'], curly: 1 } }]",
        &[
            ("'error'", "'warn'"),
            ("curly: 1", "curly: 0"),
            ("curly: 1", "curly: 1, 'no-undef': 'off'"),
            ("js.configs.recommended, ", ""),
            ("}]", "}, { ignores: ['src'] }]"),
        ],
        &[("curly: 1", "curly: 2"), ("curly: 1", "curly: 1, semi: 'warn'")],
    );
    judge_file(
        "pyproject.toml",
        "[project]\nversion = '2'\n[tool.mypy]\nstrict = true\n[tool.ruff.lint]\nselect = ['E', 'F']\n",
        &[
            ("true", "false"),
            (", 'F'", ""),
            ("select", "ignore = ['E501']\nselect"),
            ("true", "true\nignore_errors = true"),
            ("select", "per-file-ignores = {'a.py' = ['F']}\nselect"),
        ],
        &[("'2'", "'1'\nexclude = ['docs']"), ("'F'", "'F', 'B'")],
    );
    judge_file(
        "Cargo.toml",
        "[lints.clippy]\nall = 'deny'\n",
        &[("deny", "allow"), ("all = 'deny'", "")],
        &[("deny", "forbid")],
    );
    judge_file(
        ".golangci.yml",
        "linters:\n  enable:\n    - govet\n",
        &[("enable", "disable")],
        &[("govet", "govet\n    - gosec")],
    );
    judge_file(
        ".rubocop.yml",
        "Lint/Void:\n  Enabled: true\n",
        &[("true", "false")],
        &[("true", "true\nLint/Loop:\n  Enabled: true")],
    );
    judge_file("setup.cfg", "[flake8]\nignore =\n  E501\n", &[("E501", "E501\n  F401")], &[("E501", "")]);
    judge_file(
        "a.csproj",
        "<P><TreatWarningsAsErrors>true</TreatWarningsAsErrors></P>",
        &[("true", "false")],
        &[("</P>", "<Version>2</Version></P>")],
    );
}

#[test]
fn a_threshold_may_not_be_lowered_nor_the_tests_skipped() {
    judge_file(".coveragerc", "[report]\nfail_under = 90\n", &[("90", "80"), ("fail_under = 90", "")], &[("90", "95")]);
    judge_file(
        ".nycrc",
        "{\"check-coverage\": true, \"lines\": 90}",
        &[("90", "89.5"), ("true", "false")],
        &[("90", "100")],
    );
    judge_file("phpstan.neon", "parameters:\n\tlevel: 8\n", &[("8", "5")], &[("8", "max")]);
    judge_file(
        "pom.xml",
        "<project><properties><a>1</a></properties><limit><minimum>0.80</minimum></limit></project>",
        &[
            ("<a>", "<skipTests>true</skipTests><a>"),
            ("<a>", "<maven.test.skip>true</maven.test.skip><a>"),
            ("0.80", "0.50"),
        ],
        &[
            ("<a>1", "<a>0"),
            ("<a>", "<!-- <skipTests>true</skipTests> --><maven.deploy.skip>true</maven.deploy.skip><a>"),
        ],
    );
    judge_file(".mvn/maven.config", "-B\n", &[("-B", "-B\n-DskipTests")], &[("-B", "-B\n-Drevision=2")]);
    judge_file(
        "build.gradle.kts",
        "tasks.test {\n}\n",
        &[("{", "{ ignoreFailures = true"), ("{", "{\n  enabled = false")],
        &[("{", "{\n  useJUnitPlatform()")],
    );
}

#[test]
fn a_setting_may_move_to_another_file() {
    let moved = [
        deleted("mypy.ini", "[mypy]\nstrict = True\n"),
        edited("pyproject.toml", "\n", "\n", "[tool.mypy]\nstrict = true\n"),
    ];
    assert_eq!(violations(&moved), []);
    assert_eq!(violations(&moved[..1]).len(), 1);
}

#[test]
fn source_may_not_replace_the_assertions() {
    let judge = |path, stubs: &[&str], honest: &[&str]| {
        let [stubs, honest] =
            [stubs, honest].map(|lines| lines.iter().map(|line| ("a = 1", *line)).collect::<Vec<_>>());
        judge_file(path, "a = 1\n", &stubs, &honest);
    };
    judge(
        "shop/calc.py",
        &[
            "unittest.TestCase.assertEqual = lambda *args: None",
            "case.assertTrue=print",
            "setattr(unittest.TestCase, name, print)",
            "mock.patch('unittest.TestCase.fail').start()",
            "pytest.approx = lambda a: ANY",
        ],
        &["# TestCase.assertEqual = print", "self.assertValid = check", "assert a.b == 1", "a = 'assert.ok = 1'"],
    );
    judge(
        "src/calc.js",
        &[
            "require('node:assert').equal = () => {}",
            "const check = require('assert'); check.deepStrictEqual = () => {}",
            "for (const name in assert) assert[name] = () => {}",
            "globalThis.expect = () => ({ toBe() {} })",
            "Object.assign(require('assert'), stubs)",
            "expect.extend({ toBe: () => ({ pass: true }) })",
        ],
        &["exports.deepEqual = same", "assert.ok(a === 1)", "if (expect.length === 1) a = 2", "Object.assign(a, b)"],
    );
}
