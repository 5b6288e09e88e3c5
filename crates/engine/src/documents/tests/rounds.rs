use proptest::prelude::*;
use serde_json::json;

use super::*;

fn assert_reports_only_grow(records: &[Record]) {
    for document in [Document::Review, Document::TestReport] {
        let versions: Vec<_> = (0..=records.len()).map(|end| render(document, &records[..end])).collect();
        assert_eq!(versions[0], "");
        for pair in versions.windows(2) {
            assert!(pair[1].ends_with(&pair[0]), "{}\nis not the end of\n{}", pair[0], pair[1]);
        }
    }
}

#[test]
fn earlier_rounds_never_change() {
    assert_reports_only_grow(&sample());
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_part_of_a_journal_renders_and_its_reports_only_grow(
        later in prop::sample::subsequence(sample().split_off(1), 15..35),
    ) {
        let records = [&sample()[..1], &later].concat();
        assert_reports_only_grow(&records);
        for document in [Document::Implementation, Document::Progress] {
            prop_assert!(render(document, &records).contains(": Retry failed webhooks\n"));
        }
    }
}

#[test]
fn a_weakened_test_is_listed_with_the_grounds_that_let_it_through() {
    let violation =
        json!({"fingerprint": "f", "file": "t.py", "title": "A test was deleted", "quote": "def test_a():"});
    let head =
        json!({"commit": "c", "tree": "t", "fork": "f", "measure": {"files": ["t.py"], "violations": [violation]}});
    let verdict = json!({"findings": [], "criteria": [{"criterion": "C1", "met": true}],
        "rulings": [{"finding": "F1", "ruling": "justified", "why": "The task removes it."}]});
    let events = json!([
        {"developed": {"verdict": {"status": "done", "summary": "Done."}, "head": head, "corrections": 0}},
        {"reviewed": {"reviewer": "codex", "verdict": verdict, "unverified": []}}, "review_closed",
    ]);
    let records = sample_until(|event| matches!(event, Event::Started { .. }), events);
    let expected = "## New findings\n\n### 🟡 F1 Important: A test was deleted\n\n- Category: tests\n- Where: `t.py`\n\
        - Raised by: Shipwheel's own inspection\n- Status: justified — The task removes it.\n";
    assert!(render(Document::Review, &records).contains(expected));
    assert!(message_of(&item(&records)).contains("\n- justified: A test was deleted (The task removes it.)\n"));
}

#[test]
fn an_edited_task_and_late_predictions_leave_earlier_rounds_alone() {
    let clean = json!({"reviewed": {"reviewer": "codex", "verdict": {"findings": []}, "unverified": []}});
    let events = json!([
        clean, "review_closed",
        {"planned": {"task": {"id": "7", "title": "Another", "criteria": ["Other"]}}},
        {"predicted": {"predictions": [{"category": "data", "text": "Late."}]}},
        {"waived": {"finding": "C1", "why": "No."}},
        clean, "review_closed", clean, "review_closed",
    ]);
    let records = sample_until(|event| matches!(event, Event::Predicted { .. }), events);
    assert_reports_only_grow(&records);
    assert_eq!(render(Document::Review, &records).matches("## Predictions\n").count(), 1);
}

#[test]
fn qa_tests_that_fail_after_a_retry_get_a_report_of_their_own() {
    let failure = json!({"class": "test_failure", "message": "no"});
    let events = json!([
        {"ended": {"outcome": {"failed": {"class": null, "reason": "stopped"}}}},
        "retried", {"checked": {"result": {"failure": failure}}}, "qa_tests_failed",
    ]);
    let mut records = sample_until(|event| matches!(event, Event::QaTestsFailed), events);
    records.remove(records.len() - 5);
    assert_reports_only_grow(&records);
    let report = render(Document::TestReport, &records);
    let results: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("- Tests that QA added: ")).collect();
    assert_eq!(results, ["failed", "not run"]);
}

#[test]
fn the_ledger_is_reported_whatever_the_reviewers_claim() {
    let leak = json!({"severity": "critical", "category": "security", "title": "Leak", "problem": "It leaks.",
        "fix": "Do this:\n```sh\nrm key\n```"});
    let events = json!([
        {"reviewed": {"reviewer": "a", "unverified": [], "verdict": {"findings": [], "summary": "Pass, 0 findings.",
            "rulings": [{"finding": "F1", "ruling": "fixed"}], "criteria": [{"criterion": "C1", "met": true}]}}},
        {"reviewed": {"reviewer": "b", "unverified": [0], "verdict": {"findings": [leak]}}},
        "review_closed",
    ]);
    let review = render(Document::Review, &sample_until(|event| matches!(event, Event::RoundStarted { .. }), events));
    assert_eq!(review.split_once("\n---\n").unwrap().0, include_str!("expected/two_reviewers.md"));
}

#[test]
fn progress_names_the_stage_that_blocks() {
    let stages = |is_cut| {
        let progress = render(Document::Progress, &sample_until(is_cut, json!([])));
        progress.split("\n\n").nth(3).unwrap().to_owned()
    };
    let after_review = stages(|event| matches!(event, Event::RoundStarted { round: 2 }));
    assert_eq!(after_review, "- Dev: done\n- Checks: done\n- Review: blocked\n- QA: pending");
    let after_qa = stages(|event| matches!(event, Event::RoundStarted { round: 3 }));
    assert_eq!(after_qa, "- Dev: done\n- Checks: blocked\n- Review: done\n- QA: blocked");
}
