use std::time::Duration;

use serde_json::{Value, json};
use shipwheel_agents::{Agent, Backend, Outcome};
use shipwheel_core::failure::FailureClass;

use crate::world::{World, failure};

const ANSWER: &str = r#"echo '{"verdict": {"summary": "ok"}, "cost_usd": 0.02}'"#;

#[test]
fn the_program_gets_the_whole_request_and_its_last_line_is_the_answer() {
    let mut world = World::new();
    world.prompt = "--@file 依赖 ".repeat(30_000);
    let reply = world.ask_script(&format!(
        r"cat > request; echo $SHIPWHEEL_ROLE $SHIPWHEEL_ITEM $SHIPWHEEL_ROUND > names; printf 'caf\351\n'; {ANSWER}; echo"
    ));
    assert_eq!((reply.outcome, reply.usage.cost_usd), (Outcome::Answer(json!({"summary": "ok"})), 0.02));
    assert_eq!(world.read(world.cwd.join("names")), "dev 25 2\n");
    let expected = json!({
        "role": "dev", "item": "25", "round": 2, "prompt": format!("the role\n\n{}", world.prompt),
        "schema": world.schema, "findings": [], "closed": [], "criteria": [{"id": "C1"}], "predictions": [],
        "attachments": [],
    });
    assert_eq!(serde_json::from_str::<Value>(&world.read(world.cwd.join("request"))).unwrap(), expected);
}

#[test]
fn a_program_that_never_reads_a_large_request_still_answers() {
    let mut world = World::new();
    world.prompt = "x".repeat(1 << 20);
    assert_eq!(world.ask_script(ANSWER).outcome, Outcome::Answer(json!({"summary": "ok"})));
}

#[test]
fn an_error_keeps_its_class_and_its_delay() {
    let failure =
        failure(World::new().ask_script(r#"echo '{"error":{"kind":"rate_limit","retry_after":1.5}}'; false"#));
    assert_eq!((failure.class, failure.retry_after_ms), (FailureClass::RateLimit, Some(1500)));
}

#[test]
fn anything_else_is_a_bad_verdict() {
    let world = World::new();
    let (then_fails, then_talks) = (format!("{ANSWER}; exit 1"), format!("{ANSWER}; echo bye"));
    let unknown_kind = r#"echo '{"verdict": {}, "error": {"kind": "tired"}}'"#;
    for script in ["true", "echo LGTM", "echo '[]'", "kill -9 $$", unknown_kind, &then_fails, &then_talks] {
        assert_eq!(failure(world.ask_script(script)).class, FailureClass::BadVerdict, "{script}");
    }
}

#[test]
fn a_silent_program_and_a_slow_one_time_out() {
    let mut world = World::new();
    world.idle_timeout = Duration::from_millis(100);
    let silent = failure(world.ask_script("sleep 600"));
    assert_eq!(silent.to_string(), "timeout: mine was silent for 100ms (`limits.idle_timeout`)");

    (world.idle_timeout, world.timeout) = (world.timeout, world.idle_timeout);
    let slow = failure(world.ask_script("trap '' INT; while :; do echo busy; sleep 0.01; done"));
    assert_eq!(slow.to_string(), "timeout: mine did not finish in 100ms (`limits.agent_timeout`)");
}

#[test]
fn a_program_that_prints_without_end_is_ended_and_its_transcript_is_capped() {
    let world = World::new();
    let failure = failure(world.ask_script("yes"));
    assert_eq!(failure.to_string(), "bad_verdict: mine was ended after printing 256 MB");
    assert!(world.path("transcript").metadata().unwrap().len() < 9 << 20);
}

#[test]
fn only_a_named_secret_is_passed_and_it_is_redacted_everywhere() {
    let mut world = World::new();
    world.env.extend([("PASSED_TOKEN", "made-up-passed-1"), ("GH_TOKEN", "made-up-forge-2")]);
    let reply =
        world.ask_script(r#"echo $PASSED_TOKEN >&2; echo "{\"verdict\":{\"saw\":\"$PASSED_TOKEN,$GH_TOKEN\"}}""#);
    assert_eq!(reply.outcome, Outcome::Answer(json!({"saw": "[redacted],"})));
    assert_eq!(world.read("transcript").matches("[redacted]").count(), 2);
    let message = failure(world.ask_script("echo bad $PASSED_TOKEN >&2; exit 3")).message;
    assert_eq!(message, "mine gave no valid answer and exited with status 3\nbad [redacted]");
}

#[test]
fn cancelling_interrupts_first_so_that_the_cost_is_still_reported() {
    let world = World::new();
    let script =
        format!("report() {{ {ANSWER}; exit 0; }}; trap report INT; touch ready; while :; do sleep 0.01; done");
    let reply = world.cancelled_when_ready(|| world.ask_script(&script));
    assert_eq!((reply.outcome, reply.usage.cost_usd), (Outcome::Cancelled, 0.02));
}

#[test]
fn preflight_names_a_program_that_cannot_run() {
    let world = World::new();
    let program = world.write("checkout/agent", "not executable").display().to_string();
    let backend = Backend::Command { argv: vec![program.clone()], env: Vec::new() };
    let error = Agent { name: "mine".into(), backend, model: None }.preflight(&world.env).unwrap_err();
    assert!(error.to_string().contains(&program), "{error}");
}
