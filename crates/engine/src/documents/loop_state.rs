//! `.loop-state.json`: the run as goal-workflow's tools expect to find it.

use serde_json::{Map, Value, json};
use shipwheel_core::events::{Millis, Outcome, Step};
use shipwheel_core::item::Item;
use shipwheel_core::state::State;
use shipwheel_core::status::{Row, Status};

use crate::system::clock;

const GENERATOR: &str = "shipwheel";

pub fn loop_state(rows: &[Row], state: &State, repo: &str, now: Millis) -> Value {
    let entry = |row: &Row| (row.id.to_string(), issue(row, state.item(&row.key).map(AsRef::as_ref)));
    json!({
        "version": 1,
        "generator": GENERATOR,
        "repo": repo,
        "total_issues": rows.len(),
        "started_at": timestamp(state.run.started_at.unwrap_or(now)),
        "updated_at": timestamp(now),
        "issues": rows.iter().map(entry).collect::<Map<_, _>>(),
    })
}

/// Whether we wrote this file. Other tools use the same name, and theirs is not ours to replace.
pub fn is_ours(file: &Value) -> bool {
    file["generator"] == GENERATOR
}

fn issue(row: &Row, item: Option<&Item>) -> Value {
    // The format has no `waiting`. Such an item is unfinished and will be taken up again, as one in progress is.
    let status = if row.status == Status::Waiting { Status::InProgress } else { row.status };
    let last_step = item.and_then(|item| item.progress.last_step.as_ref());
    let class = item.and_then(|item| match item.outcome {
        Some(Outcome::Failed { class, .. }) => class,
        _ => None,
    });
    let has_failed = status == Status::Failed;
    let mut issue = json!({
        "status": status,
        "title": row.title,
        "attempts": row.round,
        "branch": last_step.map(|_| &row.branch),
        "phase": last_step.filter(|_| has_failed || status == Status::InProgress).map(phase),
        "error_class": has_failed.then(|| class.map_or("unknown".into(), |class| class.to_string())),
        "last_error": row.reason.as_ref().filter(|_| has_failed),
        "reason": row.reason.as_ref().filter(|_| !has_failed),
    });
    if let Some(fields) = issue.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    issue
}

fn phase(step: &Step) -> &'static str {
    match step {
        Step::Rebase { .. } | Step::Dev { .. } | Step::Checks | Step::LintFix => "goal",
        Step::Predict | Step::Review { .. } | Step::Qa | Step::Diagnose => "review",
        _ => "ship",
    }
}

fn timestamp(at: Millis) -> String {
    format!("{:.0}", clock::timestamp(at))
}
