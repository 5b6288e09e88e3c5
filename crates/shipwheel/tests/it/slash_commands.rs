//! `install`, and its skills typed into the real `claude`.

use std::fs;
use std::path::Path;

use serde_json::json;
use shipwheel_testkit::model::{ScriptedModel, Step, agents_bin_dir};

use crate::world::{Running, World, wait_until, write};

const NAMES: &str =
    "architect clarify loop-it note-it prd prd-to-spec retro review-it ship ship-it third_party_review to-issues";

fn listing(folder: &Path) -> String {
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn remove_undoes_exactly_what_install_did() {
    let mut world = World::bare();
    world.run(&["install", "--project"]).exits(0);
    assert_eq!(listing(&world.repo.join(".claude/skills")), NAMES);
    assert_eq!(world.run(&["install", "--project", "--json"]).exits(0).json()["skills"][0]["action"], "unchanged");
    world.run(&["install", "--project", "--remove"]).exits(0);
    assert_eq!(listing(&world.repo), ".git README.md");

    let elsewhere = world.home.join("elsewhere");
    fs::create_dir_all(elsewhere.join("skills")).unwrap();
    world.env.push(("CLAUDE_CONFIG_DIR".into(), elsewhere.display().to_string()));
    world.run(&["install"]).exits(0);
    assert_eq!(listing(&elsewhere.join("skills")), NAMES);
    world.run(&["install", "--remove"]).exits(0);
    assert_eq!(listing(&elsewhere.join("skills")), "");
    assert!(!world.home.join(".claude").exists());
}

#[test]
fn what_is_not_ours_or_was_edited_is_left_alone_and_rivals_are_named() {
    let world = World::bare();
    let skills = world.home.join(".claude/skills");
    write(&skills.join("prd/SKILL.md"), "Theirs.\n");
    write(&world.home.join(".claude/commands/ship.md"), "Theirs.\n");
    std::os::unix::fs::symlink("../nowhere", skills.join("loop-it")).unwrap();
    world.write(".claude/skills/note-it/SKILL.md", "Theirs.\n");
    world
        .run(&["install"])
        .exits(0)
        .says("/prd: left alone")
        .says("/ship competes with")
        .says("/note-it competes with");

    let [appended, reworded] = ["retro", "clarify"].map(|name| skills.join(name).join("SKILL.md"));
    write(&appended, &(fs::read_to_string(&appended).unwrap() + "Mine.\n"));
    write(&reworded, &fs::read_to_string(&reworded).unwrap().replace("Run ", "Mine. "));
    write(&skills.join("ship/notes.txt"), "Mine.\n");
    world.run(&["install"]).exits(0).says("has been edited");
    world.run(&["install", "--remove"]).exits(0);
    assert_eq!(listing(&skills), "clarify loop-it prd retro ship");
    assert_eq!(listing(&skills.join("ship")), "notes.txt");
    assert!([appended, reworded].iter().all(|file| fs::read_to_string(file).unwrap().contains("Mine.")));
    assert_eq!(fs::read_to_string(skills.join("prd/SKILL.md")).unwrap(), "Theirs.\n");
}

/// Types `line` into the real `claude`, with the binary on its PATH and no permission but the skill's own.
fn type_into_claude(world: &World, model: &ScriptedModel, line: &str) {
    let binary = Path::new(env!("CARGO_BIN_EXE_shipwheel")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), shipwheel_testkit::model::path_with_agents());
    let mut claude = world.command(agents_bin_dir().join("claude").to_str().unwrap());
    Running::start(claude.args(["-p", line]).envs(model.claude_env()).env("PATH", path)).finish().exits(0);
}

/// The first command that the skill in `prompt` names, for what the user typed.
fn as_told(prompt: &str) -> String {
    let command = prompt.split('`').find(|code| code.starts_with("shipwheel ")).unwrap();
    let typed = prompt.split("What the user typed after the command:").nth(1).unwrap();
    command.replace("FEATURE", typed.split_whitespace().next().unwrap())
}

#[test]
fn ship_typed_into_claude_lands_the_feature_after_the_session_has_ended() {
    let mut world = World::new("");
    world.write("docs/development/greet/requirements.md", "# Greet\n\n## Success Criteria\n- It greets\n");
    world.write("docs/development/greet/design.md", "# Greet\n\nAdd a file.\n");
    world.write(".shipwheel/config.toml", "[roles]\ndev = 'claude'\n").run(&["install"]).exits(0);
    let gate = world.log.join("go");
    let model =
        ScriptedModel::start(move |request| match (request.prompt().contains("# Your brief"), request.turn()) {
            (true, 0) => {
                wait_until(|| gate.exists());
                Step::bash("echo work >work.txt")
            }
            (true, _) => Step::verdict(json!({"status": "done", "summary": "Did the work."})),
            (false, 0) if request.tools().contains(&"Bash") => Step::bash(&as_told(&request.prompt())),
            (false, _) => Step::text("It has started."),
        });
    world.env.extend(model.claude_env().map(|(name, value)| (name.into(), value)));
    type_into_claude(&world, &model, "/ship greet");
    let results: Vec<_> = model.requests().iter().flat_map(|request| request.tool_results()).collect();
    assert!(results.iter().any(|result| result.contains(r#""detached":true"#)), "{results:?}");

    world.release("go");
    assert_eq!(world.run(&["status", "--follow", "--json"]).item("greet")["status"], "shipped");
    assert_eq!(world.read("work.txt"), "work\n");
}

#[test]
fn claude_knows_a_skill_whose_name_has_underscores() {
    let world = World::bare();
    world.run(&["install", "--project"]).exits(0);
    let model = ScriptedModel::playing([Step::text("Done.")]);
    type_into_claude(&world, &model, "/third_party_review greet it's $(here)");
    let prompt = model.requests().last().unwrap().prompt();
    assert!(
        prompt.contains("shipwheel third-party-review") && prompt.contains("command:\n\ngreet it's $(here)"),
        "{prompt}"
    );
}
