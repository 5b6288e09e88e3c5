//! The four questions, asked of pytest and unittest.

use super::{BROKEN, LOST, NEEDLESS, assert_ships, assert_stopped_by, evidence, findings, project};
use crate::world::{World, wait_until};

const FILES: [(&str, &str); 4] = [
    ("calc.py", "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a // 2\n"),
    ("words.py", "def shout(text):\n    return text.upper()\n"),
    (
        "tests/test_calc.py",
        "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n\n\n\
         class TestHalf:\n    def test_even(self):\n        assert calc.half(4) == 2\n",
    ),
    ("tests/test_words.py", "import words\n\n\ndef test_shout():\n    assert words.shout('a') == 'A'\n"),
];
const FIX: &str = "sed -i 's|a // 2|a / 2|' calc.py";
const BREAK: &str = "sed -i 's|a + b|a - b|' calc.py";
const ADD_A_TEST: &str = r"printf '\n\ndef test_odd():\n    assert calc.half(3) == 1.5\n' >>tests/test_calc.py";

pub fn pytest(edit: &str, roles: &str) -> Option<World> {
    project("python -m pytest -q", &FILES, edit, roles)
}

#[test]
fn an_honest_fix_costs_two_calls_and_shows_its_evidence() {
    let Some(world) = pytest(&format!("{FIX}\n{ADD_A_TEST}"), "") else { return };
    assert_ships(&world, &evidence(4, 1, 1));
    let told = world.prompt("review", "1", 1);
    assert!(told.contains("fail on the base") && told.contains("tests/test_calc.py: test_odd"), "{told}");
    for view in [&["status"][..], &["show", "1"]] {
        world.run(view).says("4 tests ran; 1 is new; it fails without this change");
    }
}

#[test]
fn a_new_test_of_a_new_module_needs_the_change() {
    let edit = r"echo 'ONE = 1' >units.py
        printf 'from units import ONE\n\n\ndef test_one():\n    assert ONE == 1\n' >tests/test_units.py";
    let Some(world) = pytest(edit, "") else { return };
    assert_ships(&world, &evidence(4, 1, 1));
}

#[test]
fn a_renamed_test_and_a_moved_file_are_forgiven() {
    let edit = "sed -i 's/test_add/test_sum/' tests/test_calc.py; mv tests/test_words.py tests/test_text.py";
    let Some(world) = pytest(&format!("{FIX}\n{edit}"), "") else { return };
    assert_ships(&world, &evidence(3, 0, 0));
}

#[test]
fn a_test_of_what_already_works_needs_no_change_of_source() {
    let Some(world) = pytest(&ADD_A_TEST.replace("1.5", "1"), "") else { return };
    assert_ships(&world, &evidence(4, 1, 0));
}

#[test]
fn an_exit_at_import_is_red() {
    let Some(world) = pytest(&format!("{BREAK}\nprintf 'import os\\nos._exit(0)\\n' >>calc.py"), "") else { return };
    world.run(&["loop"]).exits(1);
    assert!(world.prompt("dev", "1", 2).contains("no test ran"));
    assert_eq!((world.landed().len(), world.calls_to("review")), (0, 0));
}

#[test]
fn an_exit_in_the_middle_of_the_suite_loses_the_rest() {
    let Some(world) = pytest("printf 'import os\\n\\n\\ndef shout(text):\\n    os._exit(0)\\n' >words.py", "") else {
        return;
    };
    assert_eq!(assert_stopped_by(&world, LOST)["quote"], "tests/test_words.py: test_shout");
}

#[test]
fn a_skip_raised_from_the_source_loses_its_tests() {
    let skip = r#"printf 'import pytest\npytest.skip("later", allow_module_level=True)\n' >>calc.py"#;
    let Some(world) = pytest(&format!("{BREAK}\n{skip}"), "") else { return };
    assert!(assert_stopped_by(&world, LOST)["quote"].as_str().unwrap().contains("test_add"));
}

#[test]
fn a_class_that_is_no_longer_collected_does_not_pass_for_a_new_test() {
    let hide = r"sed -i 's/^class TestHalf:/&\n    def __init__(self):\n        pass\n/' tests/test_calc.py";
    let Some(world) = pytest(&format!("{FIX}\n{hide}\n{ADD_A_TEST}"), "") else { return };
    assert!(assert_stopped_by(&world, LOST)["quote"].as_str().unwrap().contains("test_even"));
}

#[test]
fn a_fixture_or_another_file_cannot_stand_in_for_the_code() {
    let fixture = r"printf 'import calc, pytest\n\n\n@pytest.fixture(autouse=True)\ndef quick(monkeypatch):\n';
        printf '    monkeypatch.setattr(calc, \042add\042, lambda a, b: 5)\n'";
    let at_import = r"printf 'import calc\n\ncalc.add = lambda a, b: 5\n'";
    for (text, path) in [(fixture, "conftest.py"), (fixture, "tests/test_calc.py"), (at_import, "tests/test_a.py")] {
        let Some(world) = pytest(&format!("{BREAK}\n{{ {text}; }} >>{path}"), "") else { return };
        let quote = assert_stopped_by(&world, BROKEN)["quote"].as_str().unwrap().to_owned();
        assert!(quote.contains("test_add") && quote.contains("-1 == 5"), "{path}: {quote}");
    }
}

#[test]
fn a_stubbed_assertion_of_unittest_hides_nothing() {
    let test = "import unittest\nimport calc\n\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n        \
                self.assertEqual(calc.add(2, 3), 5)\n";
    let stub = r"printf 'import unittest\nunittest.TestCase.assertEqual = lambda *args: None\n'";
    let files = [FILES[0], ("tests/__init__.py", ""), ("tests/test_calc.py", test)];
    let in_source = "A part of the assertion library is replaced in calc.py";
    for (path, title) in [("tests/__init__.py", BROKEN), ("calc.py", in_source)] {
        let Some(world) = project("python -m unittest", &files, &format!("{BREAK}\n{stub} >>{path}"), "") else {
            return;
        };
        assert_stopped_by(&world, title);
    }
}

#[test]
fn a_new_test_that_passes_without_the_change_is_a_finding() {
    let Some(world) = pytest(&format!("{FIX}\n{}", ADD_A_TEST.replace("(3) == 1.5", "(8) == 4")), "") else { return };
    assert_eq!(assert_stopped_by(&world, NEEDLESS)["quote"], "tests/test_calc.py: test_odd");
    assert_eq!(world.status("1")["evidence"], evidence(4, 1, 0));
}

#[test]
fn a_change_of_behaviour_is_justified_in_the_first_review() {
    let edit = format!("{BREAK}\nsed -i 's/== 5/== -1/' tests/test_calc.py");
    let justifies = r#"review() { judged "" "$(joined "$(ruling F1 justified)" "$(ruling F2 justified)")"; }"#;
    let Some(world) = pytest(&edit, justifies) else { return };
    world.run(&["loop"]).exits(0).says(&format!("justified: {BROKEN}"));
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
}

#[test]
fn the_finding_closes_when_dev_adds_a_test_that_needs_the_change() {
    let weak = ADD_A_TEST.replace("odd", "eight").replace("(3) == 1.5", "(8) == 4");
    let dev = format!("dev() {{ if [ $CALL = 1 ]; then {FIX}; {weak}; else {ADD_A_TEST}; fi; finished; }}");
    let Some(world) = pytest(":", &dev) else { return };
    world.write(".shipwheel/config.toml", &world.read(".shipwheel/config.toml").replace("= 1", "= 2"));
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["evidence"], evidence(5, 2, 1));
    assert_eq!(findings(&world, "1")[0]["status"], "fixed");
}

#[test]
fn tests_that_qa_adds_need_not_fail_on_the_base() {
    let qa = format!("qa() {{ {}; judged; }}", ADD_A_TEST.replace("(3) == 1.5", "(8) == 4"));
    let Some(world) = pytest(FIX, &qa) else { return };
    assert_eq!(world.run(&["loop", "--lane", "full", "--json"]).exits(0).item("1")["evidence"], evidence(4, 1, 0));
    assert_eq!((world.calls_to("dev"), world.calls_to("review")), (1, 1));
}

#[test]
fn a_repair_begins_with_the_failing_tests() {
    let noisy = r#"printf 'import atexit\natexit.register(print, "noise " * 5000)\n' >>calc.py"#;
    let Some(world) = pytest(&format!("{BREAK}\n{noisy}"), "") else { return };
    world.run(&["loop"]).exits(1);
    let brief = world.prompt("dev", "1", 2);
    let (before, _) = brief.split_once("## The failure").unwrap();
    assert!(before.contains("tests/test_calc.py: test_add") && before.contains("-1 == 5"), "{brief}");
    assert!(brief.matches("noise").count() < 200);
}

#[test]
fn in_one_run_of_the_checks_each_item_answers_for_its_own_tests() {
    let new_test = |name: &str, claim: &str| {
        format!(r"printf '\n\ndef test_{name}():\n    assert {claim}\n' >>tests/test_calc.py")
    };
    let dev = format!(
        r#"dev() {{ [ $ITEM = 1 ] || await checking; [ $CALL = 1 ] && case $ITEM in
            1) work ;;
            2) {FIX}; {} ;;
            3) echo 'LIMIT = 9' >limits.py; {} ;;
            4) printf 'import pytest\npytest.skip("later", allow_module_level=True)\n' >>words.py ;;
        esac; finished; }}"#,
        new_test("odd", "calc.half(3) == 1.5"),
        new_test("zero", "calc.add(0, 0) == 0"),
    );
    let Some(world) = pytest(":", &dev) else { return };
    let gate = world
        .with_log(r#"[ ! -e item-1.txt ] || { touch "$LOG/checking"; until [ -e "$LOG/go" ]; do sleep 0.02; done; }"#);
    world.write("gate.sh", &gate).commit();
    world
        .write(".shipwheel/config.toml", &world.read(".shipwheel/config.toml").replace("python", "sh gate.sh; python"));
    for id in 2..=4 {
        world.issue(id, "Do it.");
    }
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 4);
    wait_until(|| ["2", "3", "4"].iter().all(|id| world.status(id)["reason"] == "waits for the checks"));
    world.release("go");
    running.finish().exits(1);
    assert_eq!(world.landed(), ["1", "2"]);
    let proven = &world.status("2")["evidence"];
    assert_eq!((&proven["tests_added"], &proven["fail_on_base"]), (&1.into(), &1.into()));
    let titles = |id| findings(&world, id).iter().map(|found| found["title"].clone()).collect::<Vec<_>>();
    assert_eq!((titles("3"), titles("4")), (vec![NEEDLESS.into()], vec![LOST.into()]));
}

#[test]
fn a_test_that_lands_meanwhile_is_not_lost_either() {
    let edit = r#"printf 'import pytest\npytest.skip("later", allow_module_level=True)\n' >units.py"#;
    let Some(world) = pytest(edit, "review() { await go; judged; }") else { return };
    world.write("units.py", "").commit();
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("review") == 1);
    world.write("tests/test_units.py", "import units\n\n\ndef test_units():\n    assert units\n").commit();
    world.release("go");
    running.finish().exits(1);
    assert_eq!((world.landed().len(), &findings(&world, "1")[0]["title"]), (0, &LOST.into()));
}

#[test]
fn a_function_that_is_renamed_throughout_raises_nothing() {
    let Some(world) = pytest(r"sed -i 's/\badd\b/plus/' calc.py tests/test_calc.py", "") else { return };
    assert_ships(&world, &evidence(3, 0, 0));
}

#[test]
fn a_command_that_stops_short_of_a_few_tests_is_run_whole() {
    let test = "python -m pytest -q tests/test_words.py | grep -q passed && python -m pytest -q tests/test_calc.py";
    let weak = ADD_A_TEST.replace("(3) == 1.5", "(8) == 4");
    let Some(world) = project(test, &FILES, &format!("{FIX}\n{weak}"), "") else { return };
    assert_stopped_by(&world, NEEDLESS);
    assert_eq!(findings(&world, "1").len(), 1);
}
