//! `prd`, `spec`, `issues` and follow-ups, with scripted agents.

use serde_json::{Value, json};

use crate::world::World;

pub const PRD: &str =
    "# PRD: Colours\n\n## User Stories\n\n### US-001: Colour a card\n\n- [ ] A card keeps its colour\n";

pub fn part(key: &str, depends_on: &[&str]) -> Value {
    json!({"key": key, "title": format!("Add the {key}"), "description": "Build it.", "criteria": ["It is tested"],
           "depends_on": depends_on, "type": "backend", "priority": "high"})
}

fn described() -> World {
    let world = World::planning("");
    world
        .write("tasks/prd-colours.md", PRD)
        .reply("issues", json!({"issues": [part("filter", &["field"]), part("field", &[])]}));
    world
}

/// Each item's id and prerequisites.
fn graph(world: &World) -> Vec<String> {
    let status = world.run(&["status", "--json"]).exits(0).json();
    let line = |item: &Value| format!("{} {}", item["id"], item["depends_on"]).replace('"', "");
    status["items"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_prd_can_be_written_before_the_first_commit_and_without_checks() {
    let world = World::planning("");
    world.git(&["update-ref", "-d", "HEAD"]);
    world.reply("prd-1", json!({"question": "Who is it for?"})).reply("prd", json!({"document": PRD}));
    world.run(&["prd", "colours", "Colour cards"]).exits(3).says("Who is it for?");
    world.run(&["clarify", "colours", "Colour cards"]).exits(2).says("waits for an answer");
    world.run(&["answer", "colours", "Teachers"]).exits(0);
    world.run(&["prd", "colours"]).exits(0);
    assert_eq!(world.read("tasks/prd-colours.md"), PRD);
}

#[test]
fn the_issues_that_were_shown_are_written_on_confirmation_and_only_once() {
    let world = described();
    world.run(&["issues", "colours"]).exits(3).says("#2 Add the filter  (backend; high; after #1)");
    assert!(!world.repo.join(".shipwheel/issues").exists());
    assert_eq!(world.status("colours")["status"], "waiting");
    world.run(&["to-issues", "tasks/prd-colours.md", "--yes"]).exits(0);
    assert_eq!(graph(&world), ["1 []", "2 [1]"]);
    world.run(&["issues", "colours", "--yes"]).exits(0).says("already");
    std::fs::remove_dir_all(world.repo.join(".git/shipwheel")).unwrap();
    world.run(&["issues", "colours", "--yes"]).exits(0).says("already");
    assert_eq!((graph(&world).len(), world.calls().len()), (2, 1));
}

#[test]
fn a_prd_that_grew_gets_only_its_new_issues() {
    let world = described();
    world.run(&["issues", "colours", "--yes"]).exits(0);
    world.reply("issues", json!({"issues": [part("FIELD", &[]), part("legend", &["FIELD", "#2"])]}));
    world
        .write("tasks/prd-colours.md", &format!("{PRD}\nAnd a legend.\n"))
        .run(&["issues", "colours", "--yes"])
        .exits(0);
    assert!(world.prompt("issues", "colours", 2).contains("#2 Add the filter"));
    assert_eq!(graph(&world), ["1 []", "2 [1]", "3 [1,2]"]);
}

#[test]
fn numbers_go_on_from_issues_that_only_the_history_remembers() {
    let world = described();
    world.issue(7, "Do it.").run(&["loop"]).exits(0);
    for folder in [".git/shipwheel", ".shipwheel/issues"] {
        std::fs::remove_dir_all(world.repo.join(folder)).unwrap();
    }
    world.issue(3, "Later.").run(&["issues", "colours", "--yes"]).exits(0).says("issue-008-add-the-field.md");
}

#[test]
fn a_broken_graph_is_sent_back_and_never_written() {
    let world = described();
    world.reply("issues", json!({"issues": [part("a", &["b"]), part("b", &["a"])]}));
    world.reply("issues-1", json!({"issues": [part("a", &["ghost"])]}));
    world.run(&["issues", "colours", "--yes"]).exits(1).says("cycle");
    assert!(world.prompt("issues", "colours", 2).contains("`ghost`, which is unknown"));
    assert!(!world.repo.join(".shipwheel/issues").exists());
}

#[test]
fn dev_and_review_get_the_prd_and_the_spec() {
    let world = described();
    world.run(&["spec", "nothing"]).exits(2).says("has no PRD");
    world.reply("spec", json!({"document": "# Spec\n\nOne byte a colour."})).run(&["prd-to-spec", "colours"]).exits(0);
    world.run(&["issues", "colours", "--yes"]).exits(0);
    world.run(&["loop"]).exits(0);
    for (role, item) in [("issues", "colours"), ("dev", "1"), ("review", "2")] {
        let brief = world.prompt(role, item, 1);
        assert!(brief.contains("A card keeps its colour") && brief.contains("One byte a colour."), "{role}");
    }
    world
        .write("tasks/spec-colours.md", "Mine.\n")
        .run(&["spec", "colours", "Two bytes"])
        .exits(2)
        .says("not overwritten");
}

#[test]
fn an_accepted_deferral_becomes_one_draft_that_the_loop_leaves_alone() {
    let world = World::new(
        r#"dev() { work; [ $ROUND = 1 ] && finished || finished "$(disposition F1 deferred out_of_scope)"; }
           review() { if [ $ROUND = 1 ]; then judged "$(finding important 'No paging')"; else judged "" "$(ruling F1 accepted_defer)"; fi; }"#,
    );
    let draft = ".shipwheel/issues/issue-005-no-paging.md";
    world.issue(4, "Do it.").run(&["loop"]).exits(0).says(draft);
    assert!(world.read(draft).contains("out_of_scope"));
    assert_eq!(world.run(&["loop", "--json"]).exits(0).item("5")["status"], "skipped");
    std::fs::remove_file(world.repo.join(draft)).unwrap();
    world.run(&["loop"]).exits(0);
    assert_eq!((graph(&world), world.landed()), (vec!["4 []".into()], vec!["4".into()]));
}
