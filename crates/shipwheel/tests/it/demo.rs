//! `shipwheel demo`, the first thing that anyone runs.

use std::fs;
use std::os::unix::fs::symlink;

use shipwheel_core::role::Role;

use crate::real::finished;
use crate::world::{World, write};

/// A world whose temporary folder is its own, and whose settings would all get in the demo's way.
fn awkward_world() -> World {
    let mut world = World::bare();
    write(&world.home.join(".gitconfig"), "[commit]\ngpgSign = true\n[user]\nuseConfigOnly = true\n");
    write(&world.home.join(".config/shipwheel/config.toml"), "checks.lint = 'false'\nland.mode = 'branch'\n");
    world.repo = world.root.path().join("a folder's name");
    fs::create_dir(&world.repo).unwrap();
    world.env.push(("TMPDIR".into(), world.repo.to_string_lossy().into()));
    world
}

impl World {
    /// Leaves nothing on PATH but git and `sh`.
    pub fn without_tools(mut self) -> Self {
        let bin = self.root.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for tool in ["git", "sh"] {
            let found = self.command("sh").args(["-c", &format!("command -v {tool}")]).output().unwrap();
            symlink(String::from_utf8_lossy(&found.stdout).trim(), bin.join(tool)).unwrap();
        }
        self.env.push(("PATH".into(), bin.to_string_lossy().into()));
        self
    }
}

#[test]
fn the_demo_ships_five_issues_with_only_git_and_sh_and_none_of_the_users_settings() {
    let mut world = awkward_world().without_tools();
    let ran = world.run(&["demo", "--json"]).exits(0).says("Only the model is scripted");
    let ran = ran.says("checks failed").says("review blocked").says("assertion was removed").says("shipwheel show 2");
    let told = ["1", "2", "3", "4", "5"].map(|id| format!("{} {}", ran.item(id)["lane"], ran.item(id)["round"]));
    assert_eq!(told, [r#""full" 1"#, r#""full" 2"#, r#""quick" 1"#, r#""full" 2"#, r#""full" 1"#]);
    assert!(!world.home.join(".local").exists());

    world.repo = ran.json()["project"].as_str().unwrap().into();
    assert_eq!(world.landed(), ["1", "2", "3", "4", "5"]);
    assert!(world.command("sh").arg("tests/run.sh").status().unwrap().success());
    world.run(&["show", "2", "review"]).exits(0).says("The shares do not add up");
    world.run(&["memory", "list"]).exits(0).says("shares-must-add-up");
    world.run(&["log", "4"]).exits(0).says("shipped as");
}

#[test]
fn the_demo_gives_every_role_to_a_real_agent_when_asked() {
    let mut world = awkward_world();
    let _model = world.real_agents(|turn| match turn.role {
        Role::Dev => vec![turn.shell(&format!("echo done >note-{}.txt", turn.call)), finished()],
        _ => turn.as_usual(),
    });
    let ran = world.run(&["demo", "--agent", "claude"]).exits(0).says("5 shipped").says("The project is in");
    assert!(!ran.stderr.contains("scripted"), "{}", ran.stderr);
}

#[test]
fn a_demo_that_cannot_start_leaves_nothing_behind() {
    let world = awkward_world().without_tools();
    world.run(&["demo", "--agent", "claude"]).exits(2).says("claude");
    assert_eq!(fs::read_dir(&world.repo).unwrap().count(), 0);
}
