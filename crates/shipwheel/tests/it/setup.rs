//! `init`, `doctor` and `completions`.

use serde_json::Value;
use shipwheel_testkit::model::path_with_agents;

use crate::world::{Ran, Running, World, executable, wait_until};

/// The entries of `doctor --json` that have this name, as "status: detail".
fn checkups(ran: &Ran, name: &str) -> Vec<String> {
    let all = ran.json()["checks"].as_array().unwrap().clone();
    assert!(all.iter().all(|entry| entry["remedy"].is_string() == (entry["status"] != "ok")), "{all:?}");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let named = all.iter().filter(|entry| entry["name"] == name);
    named.map(|entry| format!("{}: {}", text(&entry["status"]), text(&entry["detail"]))).collect()
}

/// Puts a script first on PATH.
fn install(world: &mut World, name: &str, script: &str) {
    executable(&world.home.join("bin").join(name), script);
    world.env = vec![("PATH".into(), format!("{}/bin:/usr/bin:/bin", world.home.display()))];
}

#[test]
fn init_writes_what_it_detects_and_every_commented_setting_loads() {
    let world = World::bare();
    world.write("Makefile", "test:\n\ttrue\n").commit().run(&["init"]).exits(0).says("make test");
    let config = world.read(".shipwheel/config.toml");
    assert!(config.contains("\ntest = \"make test\"\n") && world.repo.join(".shipwheel/issues").is_dir(), "{config}");
    world.run(&["loop"]).exits(0).says("Nothing to do");

    let is_setting = |line: &&str| line.split(' ').nth(1) == Some("=");
    let lines = config.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    let uncommented = lines.collect::<Vec<_>>().join("\n");
    assert!(uncommented.contains("\nrun_usd = 100"));
    world.write(".shipwheel/config.toml", &uncommented).run(&["status"]).exits(0);
    assert_eq!(world.run(&["init", "--json"]).exits(0).json()["created"], serde_json::json!([]));
    assert_eq!(world.read(".shipwheel/config.toml"), uncommented);
}

#[test]
fn init_says_when_it_detects_no_checks() {
    let world = World::bare();
    world.run(&["init"]).exits(0).says("No checks were detected");
    assert!(checkups(&world.run(&["doctor", "--json"]).exits(1), "checks")[0].starts_with("fail"));
}

#[test]
fn a_context_is_drafted_once_and_never_over_an_existing_one() {
    let world = World::new(r##"context() { verdict '{"document": "# Sample"}'; }"##);
    world.run(&["init", "--context"]).exits(0).says("created  CLAUDE.md");
    assert_eq!(world.read("CLAUDE.md"), "# Sample\n");
    assert!(world.prompt("context", "context", 1).contains("sh check.sh"));
    world.write("CLAUDE.md", "Mine").run(&["init", "--context"]).exits(0).says("kept     CLAUDE.md");
    assert_eq!((world.read("CLAUDE.md").as_str(), world.calls().len()), ("Mine", 1));
}

#[test]
fn the_context_role_is_given_no_absolute_path_to_copy() {
    let world = World::new(r##"context() { verdict '{"document": "# Sample"}'; }"##);
    world.configure(&format!("checks.test = '{}/.venv/bin/pytest'", world.repo.display()));
    world.run(&["init", "--context"]).exits(0);
    assert!(world.prompt("context", "context", 1).contains("\n./.venv/bin/pytest\n"));
}

#[test]
fn a_context_written_while_the_agent_drafts_wins() {
    let world = World::new(r#"context() { await go; verdict '{"document": "The draft"}'; }"#);
    let running = world.start(&["init", "--context"]);
    wait_until(|| !world.calls().is_empty());
    world.write("CLAUDE.md", "Mine").release("go");
    running.finish().exits(2).says("The draft");
    assert_eq!(world.read("CLAUDE.md"), "Mine");
}

#[test]
fn warnings_do_not_fail_the_doctor_and_no_agent_is_called() {
    let world = World::new("");
    world.write(".shipwheel/memory/odd.md", "\0").configure("[roles]\nprd = 'nobody'");
    let ran = world.run(&["doctor", "--json"]).exits(0);
    assert_eq!(checkups(&ran, "context"), ["warn: CLAUDE.md is missing, and so is AGENTS.md"]);
    assert!(checkups(&ran, "memory")[0].starts_with("warn: .shipwheel/memory/odd.md"));
    assert!(checkups(&ran, "agent")[0].starts_with("warn"));
    world.write("CLAUDE.md", " \n").run(&["doctor"]).exits(0).says("CLAUDE.md is empty").says("init --context");
    assert!(world.calls().is_empty() && !world.journal_file().exists());
}

#[test]
fn the_doctor_names_stale_paths_and_commands_and_nothing_else() {
    let world = World::new("");
    world.write("package.json", r#"{"scripts": {"lint": "true"}}"#).write("Makefile", "all docs: x\n\ttrue\n");
    world.write("src/net/client.rs", "").write(".gitignore", "dist/\n.env\n").write(
        "CLAUDE.md",
        "Fine: `src/net/`, `net/client.rs:12`, `client.rs`, `dist/app.js`, `dist/`, `origin/main`, `application/json`, \
         `Node.js`, `self.state`, `src/*.py`, `src/<name>.rs`, `/api/users`, `~/.ssh/id.txt`, `github.com/a/b.go`, \
         [site](https://example.com/a.md), `npm run lint`, `make docs`, `cargo test`, and/or.\n\n\
         Gone: `src/old.rs`, `legacy/`, `src/parser`, [guide](docs/guide.md#top), lib/a.py, `npm run e2e`.\n\n\
         ```sh\n# set up\nCI=1 make deploy && ./scripts/seed\ncd src\nsh check.sh\nfrobnicate --all\n```\n\n\
         ```rust\nlet path = \"no/such.rs\";\n```\n",
    );
    assert_eq!(
        checkups(&world.run(&["doctor", "--json"]).exits(0), "context"),
        ["warn: CLAUDE.md names what no longer exists: `./scripts/seed`, `docs/guide.md`, `frobnicate`, `legacy/`, \
          `lib/a.py`, `make deploy`, `npm run e2e`, `src/old.rs`, `src/parser`"]
    );
}

#[test]
fn the_doctor_goes_on_with_a_broken_config_and_outside_a_repository() {
    let mut world = World::new("");
    install(&mut world, "codex", "echo codex-cli 1.2.3");
    let ran = world.configure("jbos = 2").run(&["doctor", "--json"]).exits(1).says("did you mean `jobs`");
    assert_eq!(
        checkups(&ran, "agent"),
        ["ok: codex: codex-cli 1.2.3, logged in\npaid for with the key that Codex has saved"]
    );
    assert_eq!(checkups(&ran, "context").len(), 1);

    let ran = Running::start(world.shipwheel(&["doctor", "--json"]).current_dir(&world.home)).finish().exits(1);
    assert!(checkups(&ran, "repository")[0].contains("not in a git repository"));
    assert!(checkups(&ran, "git")[0].starts_with("ok") && checkups(&ran, "agent")[0].starts_with("ok"));
}

#[test]
fn an_old_git_fails_the_doctor() {
    let mut world = World::new("");
    install(&mut world, "git", "echo git version 2.9.5");
    world.run(&["doctor"]).exits(1).says("git version 2.9.5, which is too old").says("install git 2.38");
}

#[test]
fn the_real_agents_are_asked_for_their_versions_and_logins() {
    let mut world = World::new("");
    world.env = vec![("PATH".into(), path_with_agents())];
    world.configure("[roles]\nreview = ['claude:opus', 'codex']");
    world.run(&["doctor"]).exits(1).says("(Claude Code), not logged in").says("claude auth login").says("codex login");

    world.env.extend(["ANTHROPIC_API_KEY", "CODEX_API_KEY"].map(|name| (name.into(), "made-up-key-0123".into())));
    let ran = world.run(&["doctor"]).exits(0).says("codex: codex-cli ");
    assert_eq!(ran.stdout.matches(", logged in").count(), 2);
    assert!(!ran.stdout.contains("made-up"));
}

#[test]
fn bash_completes_commands() {
    let world = World::bare();
    let script = world.run(&["completions", "bash"]).exits(0).stdout
        + "COMP_WORDS=(shipwheel doc) COMP_CWORD=1; _shipwheel shipwheel doc shipwheel; echo \"${COMPREPLY[@]}\"";
    world.write("complete.sh", &script);
    assert_eq!(Running::start(world.command("bash").arg("complete.sh")).finish().exits(0).stdout, "doctor\n");
}

#[test]
fn a_projects_workers_need_trust_and_a_build_that_has_them() {
    let world = World::new("");
    world.configure("workers.temporal = '127.0.0.1:7233'").issue(1, "Do it.");
    world.run(&["loop"]).exits(2).says("workers.temporal = ").says("shipwheel trust");
    if !cfg!(feature = "temporal") {
        world.run(&["trust", "--yes"]).exits(0);
        world.run(&["loop"]).exits(2).says("--features temporal");
        world.run(&["worker", "--temporal", "127.0.0.1:7233"]).exits(2).says("--features temporal");
    }
    assert!(world.calls().is_empty());
}
