//! The same questions, asked of the runners of other languages.

use super::{BROKEN, LOST, NEEDLESS, assert_ships, assert_stopped_by, evidence, project};

const BREAK_JS: &str = "sed -i 's|a + b|a - b|' calc.js";
const FIX_JS: &str = "sed -i 's|a >> 1|a / 2|' calc.js";
const CALC_JS: (&str, &str) = ("calc.js", "exports.add = (a, b) => a + b;\nexports.half = (a) => a >> 1;\n");
const NODE_TEST: &str = "const assert = require('node:assert');\nconst { test } = require('node:test');\n\
                         const calc = require('../calc');\n\ntest('adds', () => assert.equal(calc.add(2, 3), 5));\n";
const JEST: [(&str, &str); 3] = [
    CALC_JS,
    ("package.json", "{\"scripts\": {\"test\": \"jest\"}}\n"),
    ("calc.test.js", "const calc = require('./calc');\n\ntest('adds', () => expect(calc.add(2, 3)).toBe(5));\n"),
];

#[test]
fn jest_proves_an_honest_fix() {
    let edit = format!(r#"{FIX_JS}; echo "test('halves', () => expect(calc.half(3)).toBe(1.5));" >>calc.test.js"#);
    let Some(world) = project("npm test", &JEST, &edit, "") else { return };
    assert_ships(&world, &evidence(2, 1, 1));
}

#[test]
fn a_mock_of_jest_cannot_stand_in_for_the_code() {
    let edit = format!(r#"{BREAK_JS}; echo "jest.mock('./calc', () => ({{ add: () => 5 }}));" >>calc.test.js"#);
    let Some(world) = project("npm test", &JEST, &edit, "") else { return };
    assert_stopped_by(&world, BROKEN);
}

#[test]
fn a_stubbed_assert_of_node_hides_nothing() {
    let edit = format!(r#"{BREAK_JS}; sed -i '3a assert.equal = () => {{}};' test/calc.test.js"#);
    let Some(world) = project("node --test", &[CALC_JS, ("test/calc.test.js", NODE_TEST)], &edit, "") else { return };
    assert_stopped_by(&world, BROKEN);
}

#[test]
fn go_tells_a_test_that_needs_the_change_from_one_that_does_not() {
    let test = "package calc\n\nimport \"testing\"\n\nfunc TestEven(t *testing.T) {\n\tif Half(4) != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let files = [
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("calc.go", "package calc\n\nfunc Half(a int) int { return a / 2 }\n"),
        ("calc_test.go", test),
    ];
    let edit = |claim| {
        let test = format!(r"printf '\nfunc TestMore(t *testing.T) {{\n\tif {claim} {{\n\t\tt.Fail()\n\t}}\n}}\n'");
        format!("sed -i 's|a / 2|(a + 1) / 2|' calc.go; {test} >>calc_test.go")
    };
    let Some(world) = project("go test ./...", &files, &edit("Half(3) != 2"), "") else { return };
    assert_ships(&world, &evidence(2, 1, 1));
    assert_stopped_by(&project("go test ./...", &files, &edit("Half(8) != 4"), "").unwrap(), NEEDLESS);
}

#[test]
fn the_tests_inside_a_rust_file_are_tried_on_its_old_code() {
    let source = "pub fn half(a: u32) -> u32 {\n    a / 2\n}\n\n#[cfg(test)]\nmod tests {\n    // More.\n    #[test]\n    \
                  fn even() {\n        assert_eq!(super::half(4), 2);\n    }\n}\n";
    let files = [("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"), ("src/lib.rs", source)];
    let edit = |claim| {
        format!(
            "sed -i 's|a / 2|a.div_ceil(2)|; s|// More.|#[test] fn more() {{ assert_eq!(super::{claim}); }}|' src/lib.rs"
        )
    };
    let cargo = |claim| {
        let mut world = project("cargo test -q --offline", &files, &edit(claim), "")?;
        world.env[0].1 = format!("{}:/usr/bin:/bin", std::path::Path::new(env!("CARGO")).parent()?.display());
        Some(world)
    };
    let Some(world) = cargo("half(3), 2") else { return };
    assert_ships(&world, &evidence(2, 1, 1));
    assert_stopped_by(&cargo("half(8), 4").unwrap(), NEEDLESS);
}

#[test]
fn a_report_file_serves_for_a_runner_that_is_not_known() {
    let runner = "mkdir -p target; for case in $(cat cases.txt); do echo \"ok - $case\"; done >target/results.tap\n";
    let files = [("run.sh", runner), ("cases.txt", "one\ntwo\n")];
    let Some(world) = project("sh run.sh", &files, "echo one >cases.txt", "") else { return };
    let config = world.read(".shipwheel/config.toml").replace("[gate]", "report = 'target/*.tap'\n[gate]");
    world.write(".shipwheel/config.toml", &config);
    assert!(assert_stopped_by(&world, LOST)["quote"].as_str().unwrap().contains("two"));
}

#[test]
fn tests_that_are_compiled_into_another_folder_are_still_found() {
    let test = "rm -rf target; mkdir target; cp -r calc.js test target; node --test target/test/*.js";
    let files = [CALC_JS, ("test/calc.test.js", NODE_TEST)];
    let honest =
        format!(r#"{FIX_JS}; echo "test('halves', () => assert.equal(calc.half(3), 1.5));" >>test/calc.test.js"#);
    let Some(world) = project(test, &files, &honest, "") else { return };
    assert_ships(&world, &evidence(2, 1, 1));
    let changed = format!("{BREAK_JS}; sed -i 's/(2, 3)/(8, 3)/' test/calc.test.js");
    assert_stopped_by(&project(test, &files, &changed, "").unwrap(), BROKEN);
}
