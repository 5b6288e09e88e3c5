//! What a real account brings: a bill, settings that an agent guards, an administrator, and a turn that is killed.

use serde_json::{Value, json};
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{Request, ScriptedModel, Step, path_with_agents};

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

const SECRET: &str = "made-up-database-password";

/// A run whose dev has made an edit, has read a secret, and waits in its second command.
fn in_mid_turn(agent: &str) -> (World, ScriptedModel, Running) {
    let mut world = project();
    let model = world.real_agents(|turn| match (turn.role, turn.call) {
        (Role::Dev, 1) => {
            vec![turn.shell("echo first >>work.txt; cat .env"), turn.shell("echo waits; sleep 600"), finished()]
        }
        _ => turn.as_usual(),
    });
    world.write(".gitignore", ".env\n").commit().write(".env", &format!("DB_PASSWORD={SECRET}\n"));
    world.write(".shipwheel/config.toml", &format!("roles.default = '{agent}'\nworktree.copy = ['.env']"));
    let running = world.start(&["loop"]);
    wait_until(|| has_saved(&world, "sleep 600"));
    wait_until(|| tokens_in_receipt(&world) >= 2160);
    (world, model, running)
}

fn requests_by_dev(model: &ScriptedModel) -> usize {
    model.requests().iter().filter(|it| !it.model().is_empty() && role_of(it) == Role::Dev).count()
}

/// The item's turns as the journal has charged them.
fn charges(world: &World) -> Vec<Value> {
    let log = world.run(&["log", "1", "--json"]).json();
    log["events"].as_array().unwrap().iter().filter_map(|record| record["event"].get("spent").cloned()).collect()
}

#[test]
fn a_stopped_turn_goes_on_with_its_conversation_unless_it_was_steered_meanwhile() {
    for (agent, is_steered) in [("claude", false), ("codex", false), ("claude", true)] {
        let (world, model, running) = in_mid_turn(agent);
        world.run(&["stop"]).exits(0);
        running.finish().exits(130);
        assert!(has_saved(&world, "[redacted]") && !has_saved(&world, SECRET), "{agent}");
        if is_steered {
            world.run(&["steer", "1", "Use tabs"]).exits(0);
        }
        world.write("README.md", "# Moved on\n").commit().run(&["loop"]).exits(0);
        let (requests, work) = if is_steered { (4, "first\nwork\n") } else { (3, "first\n") };
        assert_eq!((requests_by_dev(&model), world.read("work.txt")), (requests, work.into()), "{agent}");
        assert!(!has_saved(&world, "sleep 600"), "{agent}");
    }
}

#[test]
fn a_killed_turn_is_charged_once_though_another_agent_takes_over() {
    let (world, _model, running) = in_mid_turn("claude");
    drop(running);
    world.run(&["loop", "--agent", "codex"]).exits(0);
    let by_claude: Vec<_> = charges(&world).into_iter().filter(|spent| spent["agent"] == "claude").collect();
    assert!(by_claude.len() == 1 && by_claude[0]["usage"]["unpriced_tokens"].as_u64() >= Some(2000), "{by_claude:?}");
    assert!(!has_saved(&world, "sleep 600"));
}

#[test]
fn a_killed_conversation_that_is_never_resumed_is_redacted_by_the_next_run_and_removed_by_clean() {
    let (world, _model, running) = in_mid_turn("claude");
    drop(running);
    assert!(has_saved(&world, SECRET));
    world.run(&["skip", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert!(has_saved(&world, "[redacted]") && !has_saved(&world, SECRET));
    world.run(&["clean"]).exits(0);
    assert!(!has_saved(&world, "sleep 600"));
}

#[test]
fn an_agent_that_is_logged_out_is_named_at_the_start_and_does_not_stand_in() {
    let mut world = World::new("dev() { if [ $CALL = 1 ]; then failure usage_limit 1; else work; finished; fi; }");
    world.env.push(("PATH".into(), path_with_agents()));
    world.configure("roles.fallback = ['codex']\nroles.diagnose = 'claude'").issue(1, "");
    let ran = world.run(&["loop"]).exits(0).says("1 shipped");
    ran.says("codex is not logged in, so it will not stand in during this run; run `codex login`")
        .says("claude is not logged in, so the run will pause at its first turn; run `claude auth login`");
}

#[test]
fn a_file_of_mcp_servers_that_cannot_be_read_is_named_with_its_line() {
    let world = World::new("");
    world.write(".mcp.json", "{\"mcpServers\": {\n\"db\": {\"command\": \"a\"]}}").issue(1, "");
    crate::world::write(&world.home.join(".claude.json"), r#"{"mcpServers": {"db": {"command": "b"}}}"#);
    crate::world::write(&world.home.join(".codex/config.toml"), "\n\ntoken = made-up");
    let problem = "cannot read the MCP servers in .mcp.json: line 2 is not valid";
    let ran = world.run(&["doctor", "--quick"]).exits(0).says(problem).says("~/.codex/config.toml: line 3");
    assert!(!ran.stdout.contains("made-up"));
    world.configure("tools.mcp = ['db']").trust().run(&["loop"]).exits(2).says(problem);
    assert!(world.calls().is_empty());
}

#[test]
fn a_killed_turn_is_charged_and_its_conversation_goes_on() {
    for agent in ["claude", "codex"] {
        let (world, model, running) = in_mid_turn(agent);
        drop(running);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.git(&["show", "main:work.txt"]), "first", "{agent}");
        assert_eq!(requests_by_dev(&model), 3, "{agent}");
        let usage = &charges(&world)[0]["usage"];
        // Each request is 1080 tokens. Claude Code gives those of the attempt that finished in dollars.
        assert_eq!(usage["unpriced_tokens"], if agent == "claude" { 2160 } else { 3240 }, "{agent}: {usage}");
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

#[test]
fn geminis_file_is_the_context_of_a_project_that_has_no_other() {
    let world = World::new("");
    world.write("GEMINI.md", "Dates are in UTC.").issue(1, "").run(&["loop"]).exits(0);
    world.write("AGENTS.md", "Indent with tabs.").issue(2, "").run(&["loop"]).exits(0);
    assert_eq!(["1", "2"].map(|id| world.prompt("dev", id, 1).contains("Dates are in UTC.")), [true, false]);
}
