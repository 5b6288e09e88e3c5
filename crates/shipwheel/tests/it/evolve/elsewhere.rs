//! The loop beside a run: in planning, and on a person's own changes.

use serde_json::json;

use super::{costly, memory_files};
use crate::features::{REQUIREMENTS, path};
use crate::planning::DESIGN;
use crate::world::World;

#[test]
fn a_design_is_sent_back_until_it_answers_each_relevant_lesson() {
    let world = World::planning("");
    world.write(&path("requirements"), &format!("{REQUIREMENTS}\nCards come from store.rs.\n"));
    for (name, paths) in [("aside", "web/"), ("designed", "src/csv.rs"), ("general", ""), ("required", "src/store.rs")]
    {
        world.write(&format!(".shipwheel/memory/{name}.md"), &format!("Rule {name}.\n\nPaths: {paths}\n"));
    }
    let answer = |lesson: &str, response: &str| json!({"lesson": lesson, "response": response});
    world.reply("architect", json!({"document": DESIGN, "lessons": [answer("required", " ")]}));
    world.run(&["architect", "export"]).exits(1).says("no response to: required, general, designed");
    assert!(!world.repo.join(path("design")).exists());
    let brief = world.prompt("architect", "export", 1);
    assert!(brief.find("Rule required.").unwrap() < brief.find("Rule aside.").unwrap());

    let lessons = [answer("Required", "By D1."), answer("general.md", "Not here."), answer("designed", "By R1.")];
    world.reply("architect", json!({"document": DESIGN, "lessons": lessons})).run(&["architect", "export"]).exits(0);
    let design = world.read(&path("design"));
    assert!(design.starts_with(DESIGN) && design.contains("- `required`: By D1.\n"));

    world.reply("architect", json!({"document": design, "lessons": lessons}));
    world.run(&["architect", "export", "Look again."]).exits(0);
    assert_eq!(world.read(&path("design")), design);
}

#[test]
fn a_retro_follows_a_stand_alone_review_and_the_next_review_gets_its_lesson() {
    let world = costly(
        r#"review() { judged "$(finding important 'Rude' new.txt 'go away')"; }
        retro() { grep -q 'go away' new.txt && learned "$(lesson manners new.txt)"; }"#,
    );
    world.write("new.txt", "go away\n").run(&["review"]).exits(1);
    assert_eq!(world.calls_to("retro"), 0);
    world.run(&["retro", "branch:main"]).exits(0).says("admitted as manners");
    assert_eq!(memory_files(&world), ["manners.md"]);
    world.write("new.txt", "go away\nplease\n").run(&["review"]).exits(1);
    assert!(world.prompt("review", "branch:main", 2).contains("Mind manners."));
    assert_eq!(world.run(&["stats", "--json"]).exits(0).json()["items"], 1);
}

#[test]
fn a_failed_features_retro_lands_with_it_once() {
    let world = costly(r#"review() { judged; }; dev() { [ $CALL = 1 ] && failure unknown || { work; finished; }; }"#);
    world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "Write a file.\n");
    world.run(&["ship", "export"]).exits(1);
    world.run(&["retry", "export"]).exits(0);
    world.run(&["ship", "export"]).exits(0);
    assert_eq!(world.git(&["show", &format!("HEAD:{}", path("retro"))]).matches("# Retro").count(), 1);
    assert_eq!(world.calls_to("retro"), 1);
    crate::features::assert_clean(&world);
}

#[test]
fn review_and_retro_need_no_config() {
    let mut world = World::bare();
    let _model = world.real_agents(|turn| turn.as_usual());
    world.write("new.txt", "hello\n").run(&["review"]).exits(0);
    world.run(&["retro"]).exits(0).says("Nothing to learn.");
}
