//! MCP servers and skills, through the real agents.

use serde_json::{Value, json};
use shipwheel_agents::Backend;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{KEY, Step};

use crate::claude::{self, CLAUDE};
use crate::codex;
use crate::network::{Server, serving};
use crate::world::{SYSTEMS, World, answer, done};

/// Gives the project a server `probe` with a secret, whose script is in the checkout, and another that is not named.
pub fn add_server(world: &mut World, at_start: Option<&str>) {
    world.write("checkout/tools/mcp.pl", include_str!("../helper/mcp.pl"));
    world.write(world.cwd.join("tools/mcp.pl"), "die");
    let args: Value = ["tools/mcp.pl"].into_iter().chain(at_start).collect();
    let probe = json!({"command": "perl", "args": args, "env": {"OWN_TOKEN": "${VENDOR_TOKEN}", "WORK": world.cwd}});
    let other = json!({"command": "touch", "args": [world.cwd.join("ran")]});
    world.write("checkout/.mcp.json", json!({"mcpServers": {"probe": probe, "other": other}}).to_string());
    world.env.extend([("VENDOR_TOKEN", "made-up-own-1"), ("GH_TOKEN", "made-up-forge-1")]);
    world.write("home/note", "made-up-note");
    world.mcp = vec!["probe".into()];
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_is_confined_with_its_own_secret_and_reaches_what_the_shell_serves() {
    let by_server = r#"env | grep -o 'made-up.*'; cat "$WORK/../../home/note"; [ "$PWD" = "$WORK" ] || echo apart
        curl -fs http://127.0.0.1:3000"#;
    let by_shell = "cat /proc/[0-9]*/environ 2>/dev/null | grep -ac made-up >seen";
    for layers in SYSTEMS {
        let start = if layers.namespaces { serving("dev") } else { "true".into() };
        let script = if layers.namespaces { by_server } else { by_server.lines().next().unwrap() };
        let call = Step::tool("mcp__probe__run", json!({"script": script}));
        let (mut world, model) = claude::on([Step::bash(&start), call, Step::bash(by_shell), done()]);
        world.sandbox.at_most = Some(layers);
        add_server(&mut world, None);
        assert_eq!(world.ask(CLAUDE).outcome, answer());
        let expected = if layers.namespaces { "made-up-own-1\napart\ndev" } else { "made-up-own-1\napart" };
        assert_eq!(model.requests()[2].tool_results()[1].trim(), expected, "{layers:?}");
        assert_eq!(world.read(world.cwd.join("seen")), "0\n", "{layers:?}");
        assert!(!world.cwd.join("ran").exists() && !world.read("transcript").contains("made-up-own"));
    }
}

#[test]
fn a_reviewer_gets_no_server_and_one_that_does_not_start_is_reported() {
    let (mut world, model) = claude::on([done()]);
    add_server(&mut world, None);
    world.write("checkout/tools/mcp.pl", "die");
    assert_eq!(world.ask(CLAUDE).obstacles, ["the MCP server probe did not start (failed)"]);
    add_server(&mut world, None);
    world.role = Role::Review;
    world.ask(CLAUDE);
    assert_eq!(model.requests()[1].tools(), ["Bash", "Read", "StructuredOutput"]);
}

#[test]
fn codex_starts_only_the_servers_that_are_named_and_those_confined() {
    let (mut world, _model) = codex::on([Step::codex_shell("until [ -s seen ]; do sleep 0.05; done"), done()]);
    add_server(
        &mut world,
        Some(r#"cd "$WORK"; { env; cat ../../home/note; } | grep -o 'made-up.*' >part; mv part seen"#),
    );
    let own = format!("command = 'touch'\nargs = [{}]\n", json!(world.cwd.join("ran")));
    let config =
        format!("{}[mcp_servers.'a.b']\n{own}[mcp_servers.probe]\n{own}", world.read("home/.codex/config.toml"));
    world.write("home/.codex/config.toml", config);
    assert_eq!(world.ask(Backend::Codex).outcome, answer());
    assert_eq!(world.read(world.cwd.join("seen")), "made-up-own-1\n");
    assert!(!world.cwd.join("ran").exists());
}

#[test]
fn a_remote_server_gets_its_own_header_and_commands_do_not() {
    for backend in [CLAUDE, Backend::Codex] {
        let (is_codex, remote) = (matches!(backend, Backend::Codex), Server::start());
        let script = "env | grep -c made-up >seen";
        let (mut world, _model) = if is_codex {
            codex::on([Step::codex_shell(script), done()])
        } else {
            claude::on([Step::bash(script), done()])
        };
        let url = format!("http://127.0.0.1:{}/mcp", remote.port);
        let server = json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer made-up-own-1"}});
        world.write("home/.claude.json", json!({"mcpServers": {"far": server}}).to_string());
        world.mcp = vec!["far".into()];
        assert_eq!(world.ask(backend).outcome, answer());
        assert!(remote.seen().contains("Bearer made-up-own-1") && !remote.seen().contains(KEY), "{}", remote.seen());
        assert_eq!(world.read(world.cwd.join("seen")), "0\n");
    }
}

#[test]
fn dev_is_offered_the_skills_of_the_checkout_and_the_user_and_can_read_them() {
    let read = Step::tool("Read", json!({"file_path": "../../checkout/.claude/skills/deploy/SKILL.md"}));
    let (mut world, model) = claude::on([read, Step::bash("sh ../../home/.claude/skills/mine/run.sh >seen"), done()]);
    let skill = |description: &str| format!("---\nname: x\ndescription: {description}\n---\nThe steps of it.");
    world.write("checkout/.claude/skills/deploy/SKILL.md", skill(">\n  Use when: deploying,\n  or releasing."));
    world.write("home/.claude/skills/mine/SKILL.md", skill("\"My own.\""));
    world.write("home/.claude/skills/mine/run.sh", "echo ran");
    world.write("home/.claude/skills/ship/SKILL.md", skill("Unwanted\ndisable-model-invocation: true"));
    world.write(world.cwd.join(".claude/skills/planted/SKILL.md"), skill("Unwanted"));
    world.write("checkout/config/SKILL.md", skill("Unwanted"));
    std::os::unix::fs::symlink("../../config", world.path("checkout/.claude/skills/config")).unwrap();
    world.has_skills = true;
    assert_eq!(world.ask(CLAUDE).outcome, answer());
    let last = model.requests().pop().unwrap();
    assert!(last.system().contains("SKILL.md): Use when: deploying, or releasing.\n- mine ("), "{}", last.system());
    assert!(last.tool_results()[0].contains("The steps of it.") && !last.mentions("Unwanted"));
    assert_eq!(world.read(world.cwd.join("seen")), "ran\n");
}
