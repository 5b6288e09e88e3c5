//! The real `claude` and `codex`, which really edit files and run commands, against a scripted model.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{KEY, Step};

use crate::real::{Turn, finished, openings, role_of};
use crate::world::{World, write};

const LOGIN_TOKEN: &str = "sk-ant-oat01-made-up-subscription-token";

/// A project with one issue and no Shipwheel config anywhere, so that its agent and its check are detected.
pub fn project() -> World {
    let world = World::bare();
    world
        .write("package.json", r#"{"scripts": {"test": "sh check.sh"}}"#)
        .write("check.sh", "! grep -s BROKEN *.txt\n");
    world.write("CLAUDE.md", "Spell it colour.\n").write("AGENTS.md", "Indent with tabs.\n").commit();
    world.issue(1, "Greet the world.\n\n## Acceptance criteria\n- [ ] It greets");
    world
}

fn log_in_with_a_subscription(world: &mut World) {
    world.env.retain(|(name, _)| name != "ANTHROPIC_API_KEY");
    let login = json!({"claudeAiOauth": {
        "accessToken": LOGIN_TOKEN, "expiresAt": 4_102_444_800_000_u64, "scopes": ["user:inference"], "subscriptionType": "max",
    }});
    write(&world.home.join(".claude/.credentials.json"), &login.to_string());
}

fn misspelling() -> Value {
    json!([{"severity": "important", "category": "logic", "title": "It is misspelled", "problem": "Users will see it.",
            "file": "greeting.txt", "quote": "helo world"}])
}

fn two_rounds(turn: &Turn) -> Vec<Step> {
    let edit = json!({"file_path": "greeting.txt", "old_string": "helo", "new_string": "hello"});
    let read = Step::tool("Read", json!({"file_path": "greeting.txt"}));
    match (turn.role, turn.call) {
        (Role::Dev, 1) => {
            vec![Step::write("greeting.txt", "helo world\n"), turn.shell("seq 40 >lines.txt"), finished()]
        }
        (Role::Dev, _) => vec![read, Step::tool("Edit", edit), finished()],
        (Role::Review, 1) => vec![read, turn.judged(misspelling(), json!([]))],
        (Role::Review, _) => vec![turn.judged(json!([]), json!([{"finding": "F1", "ruling": "fixed"}]))],
        _ => turn.as_usual(),
    }
}

#[test]
fn claude_ships_a_two_round_item_with_nothing_but_defaults() {
    for credential in [KEY, LOGIN_TOKEN] {
        let mut world = project();
        let model = world.real_agents(two_rounds);
        if credential == LOGIN_TOKEN {
            log_in_with_a_subscription(&mut world);
        }
        let item = world.run(&["loop", "--json"]).exits(0).item("1");
        assert_eq!((&item["status"], &item["round"], &item["lane"]), (&json!("shipped"), &json!(2), &json!("full")));
        assert!(item["cost_usd"].as_f64().unwrap() > 0.0);
        assert_eq!(world.git(&["show", "main:greeting.txt"]), "hello world");
        assert_eq!(world.read("lines.txt").lines().count(), 40);

        let asked = openings(&model);
        let roles: Vec<_> = asked.iter().map(role_of).collect();
        assert_eq!(roles[..6], [Role::Dev, Role::Predict, Role::Review, Role::Dev, Role::Review, Role::Qa]);
        for (request, family) in asked.iter().zip(["sonnet", "opus", "opus", "sonnet", "opus", "sonnet"]) {
            assert!(request.model().contains(family), "{} for {}", request.model(), role_of(request));
        }
        for request in &asked {
            assert!(request.system().contains("Spell it colour.") && request.system().contains("Indent with tabs."));
            assert!(request.mentions(credential) && !request.body.to_string().contains(credential));
        }
        assert_eq!(asked[1].tools(), ["StructuredOutput"]);
        assert_eq!(asked[2].tools(), ["Bash", "Read", "StructuredOutput"]);
        assert_eq!(asked[2].system(), asked[4].system(), "a later round must be able to use the vendor's cache");
    }
}

#[test]
fn a_401_pauses_the_run_and_fails_nothing() {
    let mut world = project();
    let _refusing = world.real_agents(|_| vec![Step::error(401, "authentication_error", "invalid x-api-key")]);
    let ran = world.run(&["loop", "--json"]).exits(3).says("needs a login");
    assert_eq!(ran.item("1")["status"], "waiting");

    let _accepting = world.real_agents(|turn| turn.as_usual());
    world.run(&["loop"]).exits(0).says("1 shipped");
}

#[test]
fn a_429_or_a_lost_network_that_outlasts_claudes_own_retries_is_waited_out() {
    let mut world = project();
    let _model = world.real_agents(|turn| match (turn.role, turn.call) {
        (Role::Dev, ..=4) => vec![Step::error(429, "rate_limit_error", "Slow down").header("retry-after", 0)],
        (Role::Review, ..=4) => vec![Step::Drop],
        _ => turn.as_usual(),
    });
    world.write(".shipwheel/config.toml", "limits.rate_limit_wait = '100ms'");
    world
        .run(&["loop"])
        .exits(0)
        .says("rate limit, waiting until")
        .says("network error, waiting until")
        .says("1 shipped");
}

#[test]
fn the_subscription_limit_is_waited_out_unless_its_reset_is_too_far_off() {
    // A reset that has passed by the time that Claude Code reads it is told only in words.
    let waited_out = "usage limit, waiting until";
    for (seconds, code, words) in [(0, 0, waited_out), (2, 0, waited_out), (100_000, 3, "limits.max_wait")] {
        let mut world = project();
        let _model = world.real_agents(move |turn| match (turn.role, turn.call) {
            (Role::Dev, 1) => {
                vec![Step::subscription_limit(
                    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + seconds,
                )]
            }
            _ => turn.as_usual(),
        });
        log_in_with_a_subscription(&mut world);
        world.write(".shipwheel/config.toml", "limits.rate_limit_wait = '100ms'");
        world.run(&["loop"]).exits(code).says(words).says("0 failed");
    }
}

#[test]
fn a_review_with_no_structured_output_is_not_approval() {
    let mut world = project();
    let model = world.real_agents(|turn| match turn.role {
        Role::Review => vec![Step::text("LGTM, ship it.")],
        _ => turn.as_usual(),
    });
    world.run(&["loop"]).exits(1).says("bad_verdict");
    assert_eq!(openings(&model).iter().filter(|request| role_of(request) == Role::Review).count(), 3);
    assert!(world.landed().is_empty());
}

#[test]
fn codex_ships_an_item_in_the_full_lane() {
    let mut world = project();
    let model = world.real_agents(|turn| turn.as_usual());
    world.write(".shipwheel/config.toml", "roles.default = 'codex'").run(&["loop", "--lane", "full"]).exits(0);
    assert_eq!(world.git(&["show", "main:work.txt"]), "work");
    let asked = openings(&model);
    assert_eq!(asked.iter().map(role_of).collect::<Vec<_>>(), [Role::Dev, Role::Predict, Role::Review, Role::Qa]);
    assert!(asked.iter().all(|request| request.is_codex() && request.system().contains("Indent with tabs.")));
}

#[test]
fn the_findings_of_reviewers_on_three_back_ends_are_merged_and_the_strictest_ruling_wins() {
    let mut world = World::new(
        r#"dev() { echo "helo world $CALL" >>greeting.txt; finished; }
           review() { if [ $ROUND = 2 ]; then judged "" "$(ruling F1 still_open)"; else judged "" "$(ruling F1 fixed)"; fi; }"#,
    );
    let model = world.real_agents(|turn| match turn.request.prompt().contains("F1 (important") {
        false if turn.request.is_codex() => vec![turn.judged(misspelling(), json!([]))],
        _ => vec![turn.judged(json!([]), json!([{"finding": "F1", "ruling": "fixed"}]))],
    });
    world.configure("roles.review = ['claude:opus', 'codex', 'scripted']").issue(1, "Greet.");
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["round"], 3);
    let by_codex = openings(&model).iter().filter(|request| request.is_codex()).count();
    assert_eq!((by_codex, openings(&model).len()), (3, 6));
}

#[test]
fn a_reviewer_that_fails_is_not_outvoted_by_those_that_approve() {
    let mut world = World::new("");
    let _model = world.real_agents(|turn| match turn.request.is_codex() {
        true => vec![Step::text("I would rather not say.")],
        false => turn.as_usual(),
    });
    world.configure("roles.review = ['claude', 'codex', 'scripted']").issue(1, "Greet.");
    assert_eq!(world.run(&["loop", "--json"]).exits(1).item("1")["status"], "failed");
    assert!(world.landed().is_empty());
}

fn ships_a_two_round_item(agent: &str) {
    let mut world = project();
    let model = world.real_agents(|turn| match (turn.role, turn.call) {
        (Role::Dev, 1) => vec![turn.request.write("greeting.txt", "helo world"), finished()],
        (Role::Dev, _) => vec![turn.shell("echo hello world >greeting.txt"), finished()],
        (Role::Review, 1) => vec![turn.request.read("greeting.txt"), turn.judged(misspelling(), json!([]))],
        (Role::Review, _) => vec![turn.judged(json!([]), json!([{"finding": "F1", "ruling": "fixed"}]))],
        _ => turn.as_usual(),
    });
    let item =
        world.run(&["loop", "--json", "--agent", agent]).exits(0).says(&format!("{agent} is paid for with")).item("1");
    assert_eq!((&item["round"], world.git(&["show", "main:greeting.txt"])), (&json!(2), "hello world".into()));
    assert!(
        openings(&model).iter().all(|request| request.system().contains("Indent with tabs.") && request.mentions(KEY))
    );
}

#[test]
fn opencode_ships_a_two_round_item() {
    ships_a_two_round_item("opencode");
}

#[test]
fn gemini_ships_a_two_round_item() {
    ships_a_two_round_item("gemini");
}
