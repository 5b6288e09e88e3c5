//! Small projects that real compilers build. Whatever lands must pass in a fresh clone.

mod c;
mod cargo;
mod random_patches;
mod typescript;

use crate::world::World;

/// Item 1 is sound. Item 2 begins with `careless`, which old build output would hide, and ends with `repair`.
fn dev(sound: &str, careless: &str, repair: &str) -> String {
    format!("dev() {{ case $ITEM-$CALL in 1-1) {sound};; 2-1) {careless};; 2-2) {repair};; esac; finished; }}")
}

/// Ships both items, and asserts that the careless attempt went back to dev with `error`.
#[track_caller]
fn assert_ships_only_what_builds(world: &World, check: &str, error: &str) {
    let first = world.tip();
    let ran = world.issue(1, "Do it.").issue(2, "Depends on: #1").run(&["loop"]);
    world.assert_always_green(&first, check);
    ran.exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
    assert_eq!(world.calls_to("dev"), 3);
    assert!(world.prompt("dev", "2", 2).contains(error), "{}", world.prompt("dev", "2", 2));
}
