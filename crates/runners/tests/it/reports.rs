use shipwheel_runners::ReportError;

use crate::project::Project;

const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites>
  <testsuite name="cart">
    <testcase classname="shop.CartTest" name="adds" time="0.1"/>
    <testcase classname="shop.CartTest$Empty" name="totals"><failure message="0 &lt; 1"><![CDATA[at <here>]]> &amp; there</failure></testcase>
    <testcase name="waits"><skipped/></testcase>
    <testcase classname="Tax" name="rounds" file="./spec/tax.rb"><system-out>ok</system-out></testcase>
    <testcase classname="Tax" name="rounds" file="./spec/tax.rb"><error/></testcase>
  </testsuite>
</testsuites>"#;
const JUNIT_RESULTS: &[&str] = &[
    "Skipped cart > waits",
    "Failed spec/tax.rb: Tax > rounds",
    "Passed src/test/java/shop/CartTest.java: shop.CartTest > adds",
    "Failed src/test/java/shop/CartTest.java: shop.CartTest$Empty > totals",
];

fn junit_project() -> Project {
    Project::plain(&[("sample", JUNIT), ("spec/tax.rb", ""), ("src/test/java/shop/CartTest.java", "")])
}

#[test]
fn a_junit_report_is_read_from_the_named_place_or_a_usual_one() {
    let mut project = junit_project();
    for place in ["app/target/surefire-reports", "build/test-results/test"] {
        project.run(&format!("mkdir -p {place} && cp sample {place}/TEST-a.xml")).assert_results(JUNIT_RESULTS);
    }
    for glob in ["out/*.xml", "./out/a.xml", "out/", "**/a.xml"] {
        project.report = Some(glob);
        let run = project.run("mkdir -p out && cp -p sample out/a.xml");
        run.assert_results(JUNIT_RESULTS);
        run.assert_message("shop.CartTest$Empty > totals", "0 < 1\nat <here> & there");
    }
}

#[test]
fn a_report_in_utf_16_reads_the_same() {
    let mut project = junit_project();
    let text = format!("\u{feff}{}", JUNIT.replace('\n', "\r\n"));
    project.write("sample", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.report = Some("a.xml");
    project.run("cp sample a.xml").assert_results(JUNIT_RESULTS);
}

#[test]
fn an_earlier_report_a_link_and_a_pipe_are_not_read() {
    let mut project = junit_project();
    project.write("out/old.xml", JUNIT);
    project.report = Some("out/*.xml");
    project.run("cp sample ../a.xml && ln -s ../../a.xml out/a.xml && mkfifo out/b.xml").assert_results(&[]);
    project.run("rm -r out && ln -s .. out && touch ../a.xml").assert_results(&[]);
}

#[test]
fn a_report_that_cannot_be_understood_is_an_error() {
    let mut project = junit_project();
    project.report = Some("a.xml");
    for command in ["head -n 4 sample", "echo '<html></html>'", "echo all good"] {
        let error = project.run(&format!("{command} >a.xml")).results.unwrap_err();
        assert!(matches!(error, ReportError::Malformed { path, .. } if path == "a.xml"), "{command}");
    }
    for glob in ["/tmp/*.xml", "../*.xml", "out/[.xml"] {
        project.report = Some(glob);
        assert!(matches!(project.run("true").results, Err(ReportError::Glob { .. })), "{glob}");
    }
}

#[test]
fn tap_is_read_with_its_subtests_and_directives() {
    let tap = "TAP version 14\n# Subtest: cart\n    ok 1 - adds \\#1 # time=3ms\n    not ok 2 - totals\n      ---\n      \
        got: |\n        ok 9 - printed\n      ...\n    1..2\nnot ok 1 - cart\nok 2 waits # SKIP offline\n\
        not ok 3 - later # TODO\nok 4\nokay then\nnot ok 5 rounds in 12ms\n# wanted 2\n1..5\n";
    let mut project = Project::plain(&[("sample", tap)]);
    project.report = Some("*.tap");
    let run = project.run("cp sample unit.tap");
    run.assert_results(&[
        "Passed unit > 4",
        "Failed unit > cart",
        "Passed unit > cart > adds #1",
        "Failed unit > cart > totals",
        "Skipped unit > later",
        "Failed unit > rounds",
        "Skipped unit > waits",
    ]);
    run.assert_message("unit > cart > totals", "ok 9 - printed");
    run.assert_message("unit > rounds", "wanted 2");
}

#[test]
fn a_test_that_a_hook_and_a_report_both_tell_of_counts_once() {
    let Some(mut project) = Project::new(&[("test_a.py", "def test_one(): pass")]) else { return };
    project.report = Some("junit.xml");
    project.run("pytest --junitxml junit.xml").assert_results(&["Passed test_a.py: test_one"]);
}
