//! Streams captured from the real agents, played back by a program of the same name.

use serde_json::json;
use shipwheel_agents::{Backend, Outcome, Reply};
use shipwheel_core::failure::FailureClass::*;

use crate::world::{World, failure};

fn replay(capture: &str, status: i32) -> (Reply, Vec<String>) {
    let (mut world, (program, _)) = (World::new(), capture.split_once('-').unwrap());
    world.stand_in(
        program,
        &format!("cat '{}/tests/streams/{capture}.jsonl'; exit {status}", env!("CARGO_MANIFEST_DIR")),
    );
    let reply = world.ask(if program == "codex" { Backend::Codex } else { Backend::Claude { provider: None } });
    (reply, world.activity.into_inner().unwrap())
}

#[test]
fn every_captured_failure_has_its_class() {
    for (capture, status, class) in [
        ("claude-401", 1, AuthFailure),
        ("claude-not-logged-in", 1, AuthFailure),
        ("claude-429", 1, RateLimit),
        ("claude-429-subscription-limit", 1, UsageLimit),
        ("claude-529", 1, NetworkError),
        ("claude-max-turns", 1, Timeout),
        ("claude-prompt-too-long", 1, Unknown),
        ("claude-structured-output-invalid", 1, BadVerdict),
        ("claude-structured-output", 1, BadVerdict),
        ("claude-success", 0, BadVerdict),
        ("codex-401", 1, AuthFailure),
        ("codex-429", 1, RateLimit),
        ("codex-429-usage-limit", 1, UsageLimit),
        ("codex-success", 0, BadVerdict),
    ] {
        assert_eq!(failure(replay(capture, status).0).class, class, "{capture}");
    }
}

#[test]
fn answers_come_with_their_usage() {
    for (capture, cost_usd, tokens) in [
        ("claude-structured-output", 0.00606, 0),
        ("claude-structured-output-missing", 0.01212, 0),
        ("codex-structured-output", 0.0, 1280),
    ] {
        let Reply { outcome, usage, .. } = replay(capture, 0).0;
        assert_eq!(outcome, Outcome::Answer(json!({"verdict": "approve", "summary": "ok"})), "{capture}");
        assert_eq!((usage.cost_usd, usage.unpriced_tokens), (cost_usd, tokens), "{capture}");
    }
}

#[test]
fn a_spent_budget_is_not_a_failure_and_the_last_result_counts() {
    assert_eq!(replay("claude-max-budget", 1).0.outcome, Outcome::OverBudget);
    assert_eq!(replay("claude-two-results", 0).0.usage.cost_usd, 0.01818);
}

#[test]
fn tool_calls_are_reported_as_activity() {
    assert_eq!(replay("claude-success", 0).1, ["Read /repo/a.txt", "Edit /repo/a.txt", "Bash cat a.txt"]);
    assert_eq!(replay("codex-success", 0).1, ["Edit /repo/b.txt", "Bash cat b.txt"]);
}
