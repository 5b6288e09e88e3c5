//! What a real account brings: a bill, settings that an agent guards, an administrator, and a turn that is killed.

use serde_json::{Value, json};
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{Request, ScriptedModel, Step};

use crate::real::{finished, role_of};
use crate::real_agents::project;
use crate::world::{Running, World, wait_until};

#[test]
fn a_task_may_edit_a_guarded_file_which_is_held_and_the_run_says_who_pays() {
    let mut world = project();
    let _model = world.real_agents(|turn| match turn.role {
        Role::Dev => vec![Step::write(".vscode/settings.json", "{}\n"), finished()],
        _ => turn.as_usual(),
    });
    let ran =
        world.run(&["loop", "--json"]).exits(3).says("claude is paid for with the API key from ANTHROPIC_API_KEY");
    assert_eq!(ran.item("1")["question"]["kind"], "hold");
    world.run(&["diff", "1"]).exits(0).says(".vscode/settings.json");
}

#[test]
fn an_item_that_fails_for_a_refused_edit_says_so() {
    let mut world = project();
    let _model = world.real_agents(|turn| match turn.role {
        Role::Dev => vec![Step::write("../elsewhere.txt", "x"), finished()],
        _ => turn.as_usual(),
    });
    let item = world.run(&["loop", "--json"]).exits(1).says("dev was hindered").item("1");
    assert!(item["reason"].as_str().unwrap().contains("Claude Code refused Write"), "{item}");
}

/// Whether the agent's own file has `text`. It is written later than the agent's output, and is what it resumes from.
fn has_saved(world: &World, text: &str) -> bool {
    world.sh("find ~/.claude/projects ~/.codex/sessions -name '*.jsonl' -exec cat {} + || true").contains(text)
}

fn tokens_in_receipt(world: &World) -> u64 {
    let receipt = world.sh("cat .git/shipwheel/transcripts/*/dev-1-*.receipt || true").parse::<Value>();
    receipt.ok().and_then(|receipt| receipt["reply"]["usage"]["unpriced_tokens"].as_u64()).unwrap_or_default()
}

#[test]
fn a_killed_turn_is_charged_and_its_conversation_goes_on() {
    for agent in ["claude", "codex"] {
        let mut world = project();
        let model = world.real_agents(|turn| match turn.role {
            Role::Dev => vec![turn.shell("echo first >>work.txt"), turn.shell("echo waits; sleep 600"), finished()],
            _ => turn.as_usual(),
        });
        world.write(".shipwheel/config.toml", &format!("roles.default = '{agent}'"));
        let running = world.start(&["loop"]);
        wait_until(|| world.sh("cat .git/shipwheel/transcripts/*/dev-1-*.jsonl || true").contains("sleep 600"));
        wait_until(|| has_saved(&world, "sleep 600"));
        // Codex tells of a request's tokens only when the command that it led to has ended.
        wait_until(|| tokens_in_receipt(&world) >= if agent == "claude" { 2000 } else { 1000 });
        drop(running);

        world.run(&["loop"]).exits(0);
        assert_eq!(world.git(&["show", "main:work.txt"]), "first", "{agent}");
        let by_dev = model.requests().into_iter().filter(|it| !it.model().is_empty() && role_of(it) == Role::Dev);
        assert_eq!(by_dev.count(), 3, "{agent}");
        let log = world.run(&["log", "1", "--json"]).json();
        let mut records = log["events"].as_array().unwrap().iter();
        let usage = &records.find_map(|record| record["event"].get("spent")).unwrap()["usage"];
        // Each request is 1080 tokens. Claude Code gives those of the attempt that finished in dollars.
        assert!(usage["unpriced_tokens"].as_u64().unwrap() >= 2000, "{agent}: {usage}");
        assert_eq!(usage["cost_usd"].as_f64().unwrap() > 0.0, agent == "claude", "{usage}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_administrators_list_of_mcp_servers_stops_no_turn() {
    let mut world = project();
    let _model = world.real_agents(|turn| turn.as_usual());
    let managed = world.home.join("etc/claude-code/managed-mcp.json");
    crate::world::write(&managed, r#"{"mcpServers": {}}"#);
    let script = r#"mount -t overlay -o "lowerdir=$HOME/etc:/etc" overlay /etc && exec "$0" loop"#;
    let mut command = world.command("unshare");
    command.args(["--mount", "--map-root-user", "sh", "-c", script, env!("CARGO_BIN_EXE_shipwheel")]);
    Running::start(&mut command).finish().exits(0).says("1 shipped");
}

/// Does what `doctor --live` asks, but for running the command on the model called `lazy`.
pub fn obliging(request: &Request) -> Step {
    match request.turn() {
        0 => request.write("hello.txt", "hello"),
        1 if !request.model().contains("lazy") => request.shell("sh probe.sh"),
        _ => Step::verdict(json!({"status": "done", "summary": request.tool_results().concat()})),
    }
}

fn live(world: &World, code: i32) -> Vec<String> {
    let found = world.run(&["doctor", "--quick", "--live", "--json"]).exits(code).json();
    let live = found["checks"].as_array().unwrap().iter().filter(|checkup| checkup["name"] == "live");
    live.map(|checkup| format!("{} {}", checkup["status"], checkup["detail"]).replace('"', "")).collect()
}

#[test]
fn doctor_gives_each_agent_and_model_one_real_turn_only_when_asked() {
    let mut world = project();
    let model = ScriptedModel::start(|request| match request.model() {
        name if name.contains("forbidden") => Step::error(404, "not_found_error", "model: forbidden"),
        _ => obliging(request),
    });
    world.use_model(&model);
    world.write(".shipwheel/config.toml", "roles.qa = 'codex'").run(&["doctor", "--quick"]).exits(0);
    assert!(model.requests().is_empty());
    let found = live(&world, 0);
    assert_eq!(found.len(), 4, "{found:?}");
    for (line, start) in
        found.iter().zip(["claude (clarify, ", "claude:opus (predict, review)", "claude:sonnet (dev)", "codex (qa)"])
    {
        assert!(line.starts_with(&format!("ok {start}")) && line.contains("edited, ran a command"), "{line}");
    }

    world.write(".shipwheel/config.toml", "roles = { default = 'claude:forbidden', dev = 'claude:lazy' }");
    let found = live(&world, 1);
    assert!(found[0].starts_with("fail claude:forbidden") && found[0].contains("auth_failure"), "{found:?}");
    assert_eq!(found[1], "fail claude:lazy (dev): it answered, but its command did not run");
}

#[test]
fn doctor_lists_what_is_not_passed_on_and_trust_covers_a_projects_server() {
    let world = World::new("");
    let servers = |command: &str| json!({"mcpServers": {"db": {"command": command}}}).to_string();
    world.write(".mcp.json", &servers("a")).write(".claude/skills/deploy/SKILL.md", "Deploy.");
    crate::world::write(&world.home.join(".codex/config.toml"), "[mcp_servers.docs]\nurl = 'https://docs.example'");
    crate::world::write(&world.home.join(".claude/settings.json"), r#"{"hooks": {"Stop": []}}"#);
    let ran = world.run(&["doctor", "--quick"]).exits(0);
    let ran = ran.says("does not name them: db (.mcp.json); docs (~/.codex/config.toml)");
    ran.says("without `tools.skills = true`: deploy").says("never passed on: hooks in ~/.claude/settings.json");

    world
        .write(".shipwheel/config.toml", "tools.mcp = ['db']")
        .issue(1, "")
        .run(&["loop"])
        .exits(2)
        .says("shipwheel trust");
    world.run(&["trust", "--yes"]).exits(0).says(r#"db in .mcp.json = {"command":"a"}"#);
    world.run(&["doctor", "--quick"]).exits(0).says("MCP servers for dev and QA: db (.mcp.json)");
    world.write(".mcp.json", &servers("b")).run(&["loop"]).exits(2).says("shipwheel trust");

    world.write(".shipwheel/config.toml", "tools.mcp = ['bd']").run(&["trust", "--yes"]).exits(0);
    world.run(&["loop"]).exits(2).says("no such MCP server").says("use one of db, docs");
    assert!(world.calls().is_empty());
}

#[test]
fn a_provider_keeps_a_name_that_is_now_built_in() {
    let mut world = project();
    let model = world.real_agents(|turn| turn.as_usual());
    let file = format!("ANTHROPIC_BASE_URL={}\nANTHROPIC_AUTH_TOKEN=made-up-token\nTPR_MODEL=vendor-1\n", model.url());
    crate::world::write(&world.home.join(".claude/providers/opencode.env"), &file);
    world.run(&["doctor", "--quick", "--agent", "opencode"]).exits(0).says("providers/opencode.env");
}

#[test]
fn the_projects_rules_for_claude_code_are_context() {
    let world = World::new("");
    world.write(".claude/rules/api/errors.md", "Errors have codes.").issue(1, "").run(&["loop"]).exits(0);
    assert!(["dev", "review"].iter().all(|role| world.prompt(role, "1", 1).contains("Errors have codes.")));
}
