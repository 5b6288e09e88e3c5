use jiff::tz::{TimeZone, offset};
use serde_json::json;
use shipwheel_core::status::{Row, Status};

use super::*;

fn log(records: &[Record]) -> String {
    let line = |end: usize| narrate(&records[end], Some(&item(&records[..=end])));
    (0..records.len()).filter_map(line).map(|line| line + "\n").collect()
}

#[test]
fn a_three_round_item_is_told_a_line_at_a_time() {
    assert_eq!(log(&sample()), include_str!("expected/log.txt"));
}

#[test]
fn a_wait_ends_at_a_local_time_with_the_date_if_it_is_another_day() {
    const HOUR: i64 = 3_600_000;
    let zone = TimeZone::fixed(offset(8));
    assert_eq!(narrate::clock(HOUR + 5_000, 0, &zone), "09:00:05");
    assert_eq!(narrate::clock(17 * HOUR, 0, &zone), "1970-01-02 01:00");
    assert_eq!(narrate::clock(i64::MAX, 0, &zone).len(), "9999-12-31 06:00".len());
}

#[test]
fn loop_state_has_only_the_statuses_of_its_format() {
    let failed = json!([{"ended": {"outcome": {"failed": {"class": "test_failure", "reason": "red"}}}}]);
    let records = sample_until(|event| matches!(event, Event::Predicted { .. }), failed);
    let (state, item) = (state(&records), item(&records));
    let row = |status, reason: &str| Row {
        commit: None,
        pull_request: None,
        key: item.key.clone(),
        id: item.task.id.clone(),
        title: "Retry".into(),
        status,
        phase: None,
        round: 1,
        lane: None,
        depends_on: Vec::new(),
        branch: "feat/retry".into(),
        cost_usd: 0.0,
        reason: Some(reason.into()),
        blocker: None,
        question: None,
        notices: Vec::new(),
        evidence: None,
    };
    let file = loop_state(&[row(Status::Failed, "red")], &state, "acme/widgets", 1_500);
    let expected = json!({
        "version": 1, "generator": "shipwheel", "repo": "acme/widgets", "total_issues": 1,
        "started_at": "1970-01-01T00:00:01Z", "updated_at": "1970-01-01T00:00:01Z",
        "issues": {"7": {"status": "failed", "title": "Retry", "attempts": 1, "branch": "feat/retry", "phase": "goal",
            "error_class": "test_failure", "last_error": "red"}},
    });
    assert_eq!(file, expected);
    assert_eq!([&file, &json!({"version": 1, "issues": {}}), &json!([])].map(is_ours), [true, false, false]);

    let waiting = &loop_state(&[row(Status::Waiting, "Go on?")], &state, "", 0)["issues"]["7"];
    assert_eq!((&waiting["status"], &waiting["reason"]), (&json!("in_progress"), &json!("Go on?")));
}
