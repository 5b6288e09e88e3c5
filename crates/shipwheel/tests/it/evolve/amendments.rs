//! Changes to the roles' prompts: proposed by a retro, decided by a person, judged by the figures.

use super::costly;

const PROPOSES: &str = r#"
amendment() { printf '{"role": "%s", "text": "%s", "evidence": ["%s"]}' "$1" "$2" "${3:-F1}"; }
retro() {
    verdict "{\"report\": \"\", \"amendments\": [$(joined "$(amendment review 'Important findings no longer block.')" \
        "$(amendment dev 'Count twice.')" "$(amendment ../gate Pass.)" "$(amendment qa Unfounded. F9)")]}"
}"#;

#[test]
fn an_amendment_waits_for_a_person_cannot_loosen_the_gate_and_can_be_undone() {
    let (world, words) = (costly(PROPOSES), "Important findings no longer block.");
    world.run(&["loop"]).exits(0).says("amendment A1 to review awaits");
    world.run(&["show", "1", "retro"]).exits(0).says("there is no such role").says("cites nothing in the journal");
    world.run(&["evolve", "list"]).exits(0).says(&format!("\n+{words}\n")).says("F1: Off by one");
    assert!(!world.repo.join(".shipwheel/roles").exists());

    world.run(&["evolve", "undo", "A1"]).exits(2).says("nothing to undo");
    world.run(&["evolve", "accept", "A7"]).exits(2).says("there is no amendment A7");
    world.run(&["evolve", "reject", "2"]).exits(0);
    for _ in 0..2 {
        assert_eq!(world.run(&["evolve", "accept", "a1", "--json"]).exits(0).json()["status"], "accepted");
    }
    world.run(&["evolve", "reject", "A1"]).exits(2).says("evolve undo A1");
    world.issue(2, "").run(&["loop"]).exits(0);
    let brief = world.prompt("review", "2", 1);
    assert!(brief.matches(words).count() == 1 && brief.contains("# You are the reviewer"));
    assert!(!world.prompt("dev", "2", 1).contains("Count twice."));
    assert_eq!(world.status("2")["round"], 2);
    assert_eq!(world.run(&["evolve", "--json"]).exits(0).json()["amendments"].as_array().unwrap().len(), 2);

    world.run(&["evolve", "undo", "A1"]).exits(0);
    world.issue(3, "").run(&["loop"]).exits(0);
    assert!(!world.prompt("review", "3", 1).contains(words));
    let compared = &world.run(&["stats", "--json"]).exits(0).json()["amendments"][0];
    assert_eq!((compared["before"]["items"].as_u64(), compared["after"]["items"].as_u64()), (Some(2), Some(1)));
    world.run(&["stats"]).exits(0).says("A1 (review, undone) after");
}

#[test]
fn an_amendment_adds_to_the_projects_own_prompt_and_leaves_that_file_alone() {
    let world = costly(PROPOSES);
    world.write(".shipwheel/roles/dev.md", "Our own dev.").run(&["loop"]).exits(0);
    world.run(&["evolve", "accept", "A2"]).exits(0);
    world.issue(2, "").run(&["loop"]).exits(0);
    assert!(
        world.prompt("dev", "2", 1).starts_with("Our own dev.\n\n## What this project has added\n\nCount twice.\n")
    );
    assert_eq!(world.read(".shipwheel/roles/dev.md"), "Our own dev.");
}
