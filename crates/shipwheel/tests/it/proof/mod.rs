//! Proof by execution, with the real test runners and a reviewer who approves everything and rules on nothing.

mod flaky;
mod other_runners;
mod python;
mod repro;

use serde_json::{Value, json};
use shipwheel_testkit::runners;

use crate::world::World;

/// A project that has these files and whose check is `test`. Dev's first turn runs `edit`, and later ones do nothing.
fn project(test: &str, files: &[(&str, &str)], edit: &str, roles: &str) -> Option<World> {
    let runners = runners::installed()?;
    let mut world = World::bare();
    world.env.push(("PATH".into(), runners.path()));
    for (path, text) in files {
        world.write(path, text);
    }
    world.write(".gitignore", "__pycache__\n.pytest_cache\ntarget\n").commit().issue(1, "Do it.");
    world.agent(&format!("dev() {{ if [ $CALL = 1 ]; then\n{edit}\nfi; finished; }}\n{roles}"));
    world.configure(&format!("[checks]\ntest = {test:?}\n[gate]\nmax_rounds = 1\nlane = 'quick'\n"));
    let users = world.home.join(".config/shipwheel/config.toml");
    let readable = format!("[sandbox]\nreadable = [{:?}]\n", runners.folder);
    std::fs::write(&users, std::fs::read_to_string(&users).unwrap().replace("[sandbox]\n", &readable)).unwrap();
    Some(world)
}

fn evidence(tests_run: usize, tests_added: usize, fail_on_base: usize) -> Value {
    json!({"tests_run": tests_run, "tests_added": tests_added, "fail_on_base": fail_on_base})
}

fn findings(world: &World, id: &str) -> Vec<Value> {
    world.run(&["show", id, "--json"]).exits(0).json()["findings"].as_array().unwrap().clone()
}

/// Asserts that it ships after one turn of dev and one of review, with no finding.
#[track_caller]
fn assert_ships(world: &World, expected: &Value) {
    let item = world.run(&["loop", "--json"]).exits(0).item("1");
    assert_eq!((&item["evidence"], findings(world, "1")), (expected, Vec::new()));
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
}

/// Asserts that it does not land, and gives the open finding that has this title.
#[track_caller]
fn assert_stopped_by(world: &World, title: &str) -> Value {
    world.run(&["loop"]).exits(1);
    assert_eq!(world.landed(), [""; 0]);
    let all = findings(world, "1");
    let found = all.iter().find(|found| found["title"] == title && found["status"] == "open");
    found.unwrap_or_else(|| panic!("no open {title:?} in {all:#?}\n{}", world.status("1"))).clone()
}

const LOST: &str = "Tests that passed no longer run";
const BROKEN: &str = "The old tests fail on the new code";
const NEEDLESS: &str = "The new tests pass without the change";
