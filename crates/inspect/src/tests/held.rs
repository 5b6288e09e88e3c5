use super::*;

fn holds(policy: &Policy, change: FileChange) -> bool {
    !measure(&[change], policy).held.is_empty()
}

/// Which of `paths` are held when their whole text changes.
fn held_among<'a>(policy: &Policy, paths: &'a str) -> Vec<&'a str> {
    paths.split(' ').filter(|path| holds(policy, change(path, Some("a\n"), Some("b\n")))).collect()
}

#[track_caller]
fn assert_holds(policy: &Policy, held: &str, free: &str) {
    assert_eq!(held_among(policy, held).join(" "), held);
    assert_eq!(held_among(policy, free).join(" "), "");
}

#[test]
fn attributes_are_held_only_where_they_choose_a_filter() {
    let policy = policy("", &[]);
    let before = "*.key filter=crypt\n";
    let is_held = |after: &str| holds(&policy, change("a/.gitattributes", Some(before), Some(after)));
    assert!(is_held("") && is_held(&format!("{before}b.key -filter\n")));
    assert!(!is_held(&format!("{before}*.sh eol=lf\n")));
}

#[test]
fn instructions_hooks_ci_and_globs_are_held() {
    let globs = ["migrations/", "*.sql", "src/auth/**", "./LICENSE"].map(str::to_owned);
    let policy = policy_holding("", &globs, &[]);
    assert_holds(
        &policy,
        ".shipwheel/config.toml web/Claude.md .claude .github/workflows/ci.yml lefthook.yml db/migrations/1.py db/a.sql \
         src/auth/a/b.rs LICENSE",
        "src/claude.rs .github/CODEOWNERS src/author.rs vendor/LICENSE",
    );
    assert_eq!(measure(&[renamed("AGENTS.md", "notes.md", "a")], &policy).held, ["AGENTS.md"]);
}

#[test]
fn a_checks_scripts_are_held_and_what_they_test_is_not() {
    let check = "cd \"$(dirname \"$0\")\"\n. ./lib.sh\n. tests/helpers.sh\n\"$ROOT\"/scripts/style.sh\nsh src/greet.sh\n\
                 python3 app.py\nout=$(scripts/report.sh)\nsh tests/add.sh\nsh tests/run.sh";
    let files = [("check.sh", check), ("tests/run.sh", "for t in tests/*.sh; do sh \"$t\"; done\n./lint")];
    assert_holds(
        &policy(
            "CI=1 timeout 60 bash -eo pipefail check.sh && (cd web && ./gate) && sh -c 'python3 -u smoke.py'",
            &files,
        ),
        "check.sh tests/helpers.sh scripts/style.sh tests/run.sh lint web/gate smoke.py",
        "lib.sh src/greet.sh app.py scripts/report.sh tests/add.sh gate",
    );
    let arguments = "grep -q x a.txt && pytest tests/test_a.py && node --test a.test.js && sh greet.sh | grep -q hi";
    assert_holds(&policy(arguments, &[]), "pytest.py", "a.txt tests/test_a.py a.test.js greet.sh");
}

#[test]
fn a_change_of_folder_is_followed_past_a_redirection_and_back() {
    let commands = "pushd web >/dev/null && ./gate && popd && ./lint && cd api 2>/dev/null && ./smoke";
    assert_holds(&policy(commands, &[]), "web/gate lint api/smoke", "gate web/lint smoke");
}

#[test]
fn a_test_that_a_command_runs_by_name_may_only_gain_assertions() {
    let text = "assert.equal(add(1, 1), 2);\n";
    let policy = policy("node test.js", &[("test.js", text)]);
    assert!(!holds(&policy, edited("test.js", text, "\n", "\nassert.equal(add(0, 0), 0);\n")));
    assert!(holds(&policy, edited("test.js", text, "assert", "// assert")));
}

#[test]
fn a_runner_that_holds_the_assertions_itself_is_a_test_too() {
    let more = "[ \"$(add 0 0)\" = 0 ]\n";
    let judge = |text: &str, from: &str, to: &str| {
        let found = measure(&[edited("test.sh", text, from, to)], &policy("sh test.sh", &[("test.sh", text)]));
        (found.held.len(), found.violations.len())
    };
    let text = "set -e\n. ./calc.sh\n[ \"$(add 1 2)\" = 3 ]\necho test passed\n";
    assert_eq!(judge(text, "echo", &format!("{more}echo")), (0, 0));
    for spelling in ["set -o errexit", "set -u -e"] {
        assert_eq!(judge(&text.replace("set -e", spelling), "echo", &format!("{more}echo")), (0, 0), "{spelling}");
    }
    assert_eq!(judge(text, "= 3", "= 4"), (1, 1));
    assert_eq!(judge(text, "[", &format!("{more}exit 0\n[")), (1, 1));
    assert_eq!(judge(text, "echo", "true\necho"), (1, 0));
    assert_eq!(judge(text, text, "true\n"), (1, 0));
    assert_eq!(judge("[ -f a ]\n#", "#", more), (1, 1));
    for runner in ["set -e\n[ -f a ]\npython3 -m unittest\n#", "set -e\n[ -f a ]\nnode t/*.js\n#"] {
        assert_eq!(judge(runner, "#", more), (1, 0), "{runner}");
    }
}

#[test]
fn only_the_make_targets_that_a_check_reaches_are_held() {
    let makefile = "include rules.mk\nRUN = sh\nOTHER = 1\n.PHONY: test docs\ntest: unit\n\t@$(MAKE) lint\n\
                    unit:\n\t$(RUN) ci/unit.sh\ndocs:\n\techo $(OTHER)\n";
    let rules = "lint:\n\tshellcheck a.sh\nclean:\n\trm a\n";
    let policy = policy("make -j 2 test", &[("Makefile", makefile), ("rules.mk", rules)]);
    let edit = |from, to| holds(&policy, edited("Makefile", makefile, from, to));
    assert!(edit("test: unit", "test:") && edit("RUN = sh", "RUN = true") && edit("\t$(RUN)", "\t-$(RUN)"));
    assert!(edit("OTHER = 1", "SHELL = true") && edit("OTHER = 1", ".IGNORE:") && edit("OTHER = 1", "include x.mk"));
    assert!(edit("RUN = sh", "ifdef X\nRUN = sh\nendif") && edit(": test docs", ": docs"));
    assert!(!edit("OTHER = 1", "OTHER = 2 # two") && !edit("test docs\n", "test docs new\nnew:\n\ttrue\n"));
    assert!(holds(&policy, edited("rules.mk", rules, "shellcheck", "true")));
    assert!(!holds(&policy, edited("rules.mk", rules, "rm a", "rm b")));
    assert_holds(&policy, "GNUmakefile ci/unit.sh", "a.sh");
}

#[test]
fn only_the_package_scripts_that_a_check_reaches_are_held() {
    let package = r#"{"version": "1", "scripts": {"test": "npm run unit && run-s lint:*", "unit": "node tools/go.js",
        "lint:js": "eslint .", "start": "node src/index.js"}}"#;
    let policy = policy("npm test", &[("package.json", package)]);
    let edit = |from, to| holds(&policy, edited("package.json", package, from, to));
    assert!(edit("node tools/go.js", "true") && edit("eslint .", "true") && edit("\"start\"", "\"preunit\""));
    assert!(edit("\"version\": \"1\"", "\"jest\": {}"));
    assert!(!edit("\"1\"", "\"2\"") && !edit("src/index.js", "src/main.js"));
    assert_holds(&policy, "tools/go.js", "src/index.js");
}

#[test]
fn runner_settings_are_held_and_the_rest_of_their_files_is_not() {
    let policy = policy("true", &[]);
    assert_holds(&policy, "pytest.ini web/jest.config.js .mocharc.yml .cargo/config.toml", "tsconfig.json");
    for (path, text, held, free) in [
        ("pyproject.toml", "[project]\n", "[tool.pytest.ini_options]\naddopts = '-k x'", "dependencies = ['a']"),
        ("setup.cfg", "[metadata]\n", "[tool:pytest]\ntestpaths = x", "name = a"),
        (
            "conftest.py",
            "import pytest\n",
            "def pytest_collection_modifyitems(items):\n  items.clear()",
            "def db():\n  pytest.skip()",
        ),
        ("test_a.py", "import a\n", "def load_tests(loader, tests, pattern): pass", "def test_load(): pass"),
        ("Cargo.toml", "[package]\n", "autotests = false", "[[bench]]\nname = 'a'\nharness = false"),
        ("Cargo.toml", "[lib]\n", "test = false", "[dependencies]\na = '1'"),
        (".npmrc", "", "script-shell=/bin/true", "fund=false"),
        ("vite.config.ts", "", "export default { test: { include: [] } }", "export default { base: '/' }"),
    ] {
        let append = |more| holds(&policy, change(path, Some(text), Some(&format!("{text}{more}"))));
        assert!(append(held) && !append(free), "{path}");
    }
}

#[test]
fn what_instructions_link_to_or_import_is_held() {
    let guide = "See @style.md, **@../My\\ Notes.md** and @new.md#top. Not `@code.md`, a@mail.md or @src.\n```\n@fenced.md\n```";
    let files = [
        ("CLAUDE.md", "->docs/guide.md"),
        ("docs/guide.md", guide),
        ("docs/style.md", "@./guide.md @shared/words.txt @/etc/passwd @../../outside.md"),
        ("docs/shared", "->../common"),
        ("common/words.txt", "@deep.md"),
        ("web/AGENTS.md", "\u{feff}@rules.md\r\n"),
        (".claude", "->tools/agent"),
        ("tools/agent/commands/go.md", "@docs/go.md"),
        (".github/workflows/ci.yml", "->../../pipeline.yml"),
        ("api/AGENTS.md", "->AGENTS.md"),
        ("README.md", "@docs/other.md"),
        (".shipwheel/issues/1.md", "Change @src/a.rs"),
    ];
    let policy = policy("", &files);
    assert_holds(
        &policy,
        "docs/guide.md docs/style.md docs/new.md docs/shared common/words.txt common/deep.md web/rules.md \
         tools/agent/settings.json docs/go.md pipeline.yml",
        "docs/code.md docs/mail.md docs/fenced.md src/a.rs common/other.md docs/other.md README.md tools/a.sh",
    );
    assert!(holds(&policy, added("My Notes.md", "a")));
}

#[test]
fn what_cannot_be_inspected_is_held() {
    let policy = policy("", &[]);
    let large = "#".repeat(language::MAX_PARSED_BYTES + 1);
    let opaque = |path, unread| FileChange { binary: true, unread, ..change(path, Some(""), Some("")) };
    assert!(holds(&policy, change("tests/test_a.py", Some("assert a"), Some(&large))));
    assert!(holds(&policy, opaque("dump.sql", [false, true])));
    assert!(holds(&policy, opaque("tests/cases.txt", [true, false])));
    assert!(holds(&policy, opaque("tests/ATests.cs", [false, false])));
    assert!(!holds(&policy, opaque("dump.sql", [true, false])));
    assert!(!holds(&policy, opaque("tests/a.png", [false, false])));
}
