//! The evolution loop, through the binary.

mod amendments;
mod elsewhere;
mod memory;
mod retros;
mod whole;

use crate::world::World;

/// Review blocks once. `lesson NAME [PATH [EVIDENCE [SEARCHABLE]]]` is one proposal, and `learned LESSON...` an answer.
const COSTLY: &str = r#"
review() { if [ $ROUND = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi; }
lesson() {
    printf '{"name": "%s", "rule": "Mind %s.", "why": "It broke.", "how": "Look.", "paths": ["%s"], "evidence": ["%s"], "searchable": %s}' \
        "$1" "$1" "${2:-item-$ITEM.txt}" "${3:-F1}" "${4:-false}"
}
learned() { verdict "{\"report\": \"It took two rounds.\", \"lessons\": [$(joined "$@")]}"; }
retro() { learned "$(lesson "lesson-$ITEM")"; }
"#;

fn costly(roles: &str) -> World {
    let world = World::new(&format!("{COSTLY}\n{roles}"));
    world.issue(1, "Do it.");
    world
}

fn memory_files(world: &World) -> Vec<String> {
    let entries = std::fs::read_dir(world.repo.join(".shipwheel/memory")).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
