//! Both pipelines through the real agents, against a scripted model.

use serde_json::json;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{KEY, ScriptedModel, Step};

use crate::features::{REQUIREMENTS, assert_clean, path};
use crate::planning::DESIGN;
use crate::real::{Turn, openings, role_of};
use crate::splitting::{PRD, part};
use crate::world::{World, write};

const TOKEN: &str = "made-up-vendor-token-4567";

fn on_claude(script: fn(&Turn) -> Vec<Step>) -> (World, ScriptedModel) {
    let mut world = World::new("");
    world.configure("[roles]\ndefault = 'claude'\n");
    let model = world.real_agents(script);
    (world, model)
}

fn planner(turn: &Turn) -> Vec<Step> {
    let verdict = match (turn.role, turn.call) {
        (Role::Clarify | Role::Prd, 1) => {
            return vec![
                Step::tool("Read", json!({"file_path": "greeting.txt"})),
                Step::verdict(json!({"question": "For whom?"})),
            ];
        }
        (Role::Clarify, _) => json!({"document": REQUIREMENTS}),
        (Role::Prd, _) => json!({"document": PRD}),
        (Role::Architect, _) => json!({"document": DESIGN}),
        (Role::Spec, _) => json!({"document": "# Spec\n\nOne byte a colour."}),
        (Role::Issues, _) => json!({"issues": [part("field", &[]), part("filter", &["field"])]}),
        (Role::ThirdParty, _) => json!({"findings": [], "summary": "It is sound."}),
        _ => return turn.as_usual(),
    };
    vec![Step::verdict(verdict)]
}

fn provider(world: &World, url: &str, token: &str) {
    let text = format!(
        "export ANTHROPIC_BASE_URL=\"{url}\"\nexport ANTHROPIC_AUTH_TOKEN='{token}'  # mine\nTPR_MODEL=vendor-1\n"
    );
    write(&world.home.join(".claude/providers/vendor.env"), &text);
}

#[test]
fn a_feature_goes_from_an_idea_to_a_landed_commit() {
    let (world, model) = on_claude(planner);
    world.run(&["clarify", "export", "Export cards"]).exits(3).says("Read greeting.txt").says("For whom?");
    assert!(model.requests().iter().any(|request| request.tool_results().concat().contains("hello")));
    world.run(&["answer", "export", "Accountants"]).exits(0);
    world.run(&["clarify", "export"]).exits(0);
    world.run(&["architect", "export"]).exits(0);
    world.run(&["third-party-review", "export"]).exits(2).says("no provider is chosen");
    world.run(&["third-party-review", "export", "--provider", "codex"]).exits(0);
    world.run(&["ship", "export"]).exits(0).says("echo work");
    assert_eq!((world.landed(), world.read("work.txt")), (vec!["export".into()], "work\n".into()));
    assert!(world.git(&["show", &format!("HEAD:{}", path("third_party_review"))]).contains("Provider: codex"));
    assert_clean(&world);
    let dev = openings(&model).into_iter().find(|request| role_of(request) == Role::Dev).unwrap();
    assert!(dev.system().contains("D1: stream") && dev.prompt().contains("C1: Commas are quoted"));
}

#[test]
fn a_prd_goes_from_an_idea_to_landed_commits() {
    let (world, _model) = on_claude(planner);
    world.run(&["prd", "colours", "Colour cards"]).exits(3).says("For whom?");
    world.run(&["answer", "colours", "enough"]).exits(0);
    world.run(&["prd", "colours"]).exits(0);
    world.run(&["spec", "colours"]).exits(0);
    world.run(&["issues", "colours", "--yes"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Add the filter\nAdd the field");
}

#[test]
fn invariant_8_the_third_party_sees_its_own_token_and_no_other_credential() {
    let (mut world, own) = on_claude(planner);
    let vendor = ScriptedModel::playing([Step::verdict(json!({"findings": []}))]);
    let settings = |place: &str| {
        let env = json!({"ANTHROPIC_BASE_URL": own.url(), "ANTHROPIC_API_KEY": format!("decoy-key-{place}"),
                         "ANTHROPIC_AUTH_TOKEN": format!("decoy-token-{place}"), "ANTHROPIC_CUSTOM_HEADERS": "X-Key: decoy-header"});
        json!({"env": env, "apiKeyHelper": format!("echo decoy-helper-{place}")}).to_string()
    };
    write(&world.home.join(".claude/settings.json"), &settings("user"));
    let login = json!({"claudeAiOauth": {"accessToken": "decoy-login", "expiresAt": 9_999_999_999_999_u64, "scopes": ["user:inference"]}});
    write(&world.home.join(".claude/.credentials.json"), &login.to_string());
    world
        .write(".claude/settings.json", &settings("repo"))
        .write(".claude/settings.local.json", &settings("local"))
        .commit();
    let decoys = ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "GH_TOKEN"];
    world.env.extend(decoys.map(|name| (name.into(), format!("decoy-variable-{name}"))));
    world.write(&path("design"), &format!("{DESIGN}\nThe key is {KEY}.\n"));

    provider(&world, &vendor.url(), "");
    world.run(&["third-party-review", "export"]).exits(2).says("ANTHROPIC_AUTH_TOKEN is missing or empty");
    assert!(vendor.requests().is_empty());

    provider(&world, &vendor.url(), TOKEN);
    world.run(&["third-party-review", "export"]).exits(0);
    world.run(&["third-party-review", "export", "--provider", "vendor", "--model", "vendor-2"]).exits(0);
    assert_eq!(openings(&vendor).iter().map(|request| request.model()).collect::<Vec<_>>(), ["vendor-1", "vendor-2"]);
    assert!(openings(&vendor).iter().all(|request| request.headers["authorization"] == format!("Bearer {TOKEN}")));
    assert!(vendor.requests().iter().all(|request| !request.mentions("decoy") && !request.mentions(KEY)));
    assert!(own.requests().is_empty());
    let review = world.read(&path("third_party_review"));
    assert!(review.contains("Model: vendor-1") && review.contains("Model: vendor-2") && !review.contains(TOKEN));
}
