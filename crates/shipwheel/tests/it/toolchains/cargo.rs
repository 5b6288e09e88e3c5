//! Cargo keeps its `target` between checks, for the dependencies' sake. Nothing else in it may count.

use std::path::Path;

use super::{assert_ships_only_what_builds, dev};
use crate::world::World;

const MANIFEST: &str = "[package]\nname = 'cards'\nedition = '2021'\n[dependencies]\ntally = '1'\n";
const VENDORED: &str = "[source.crates-io]\nreplace-with = 'vendored'\n[source.vendored]\ndirectory = 'vendor'\n";
const LIB: &str = "pub fn count() -> u32 { tally::ONE }\n#[test]\nfn counts() { assert_eq!(count(), 1); }\n";
const SOUND: &str = "echo 'pub const SUITS: u32 = 4;' >>src/lib.rs";

/// A crate with one dependency, which has a build script. The check runs `and_then` after the tests, and logs what Cargo said.
fn project(roles: &str, and_then: &str) -> World {
    let mut world = World::new(roles);
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    world.env.push(("PATH".into(), format!("{}:/usr/local/bin:/usr/bin:/bin", toolchain.display())));
    world.write("Cargo.toml", MANIFEST).write(".cargo/config.toml", VENDORED).write("src/lib.rs", LIB);
    world.write("vendor/tally/Cargo.toml", "[package]\nname = 'tally'\nversion = '1.0.0'\nedition = '2021'\n");
    world
        .write("vendor/tally/src/lib.rs", "pub const ONE: u32 = 1;\n")
        .write("vendor/tally/build.rs", "fn main() {}\n");
    world.write("vendor/tally/.cargo-checksum.json", r#"{"files": {}}"#).write(".gitignore", "/target\n");
    world.sh("cargo generate-lockfile --offline");
    world.test(&world.with_log(&format!(
        r#"said=$(cargo build --offline 2>&1 && cargo test --offline --tests 2>&1) || {{ echo "$said"; exit 1; }}
        echo "$said" >>"$LOG/cargo"
        {and_then}"#
    )));
    world
}

#[test]
fn the_second_issue_compiles_no_dependency() {
    for setup in ["", "setup = 'cargo fetch --offline'"] {
        let world = project("dev() { echo \"pub const ITEM_$ITEM: u32 = 0;\" >>src/lib.rs; finished; }", "");
        let compiled = |name: &str| world.logged("cargo").matches(&format!("Compiling {name} ")).count();
        world.configure(&format!("[checks]\ntest = 'sh check.sh'\n{setup}"));
        world.issue(1, "Do it.").run(&["loop"]).exits(0);
        assert_eq!(compiled("tally"), 1, "{setup}");
        let before = compiled("cards");
        world.issue(2, "Do it.").run(&["loop"]).exits(0);
        assert_eq!(compiled("tally"), 1, "{setup}");
        assert!(compiled("cards") > before);
    }
}

#[test]
fn an_edit_of_the_same_size_is_compiled() {
    let swap = |old: &str, new: &str| format!("sed 's/{old}/{new}/' src/lib.rs >new; mv new src/lib.rs");
    let world = project(&dev(SOUND, &swap("{ tally::ONE }", "{1+tally::ONE}"), &swap("1+tally", "0+tally")), "");
    assert_ships_only_what_builds(&world, "sh check.sh", "counts");
}

#[test]
fn the_program_of_a_renamed_source_is_not_run() {
    let roles = dev(SOUND, "mv src/bin/deal.rs src/bin/shuffle.rs", "cp src/bin/shuffle.rs src/bin/deal.rs");
    let world = project(&roles, "target/debug/deal");
    world.write("src/bin/deal.rs", "fn main() {}\n").commit();
    assert_ships_only_what_builds(&world, "sh check.sh", "target/debug/deal");
}

#[test]
fn what_a_build_script_no_longer_generates_is_not_included() {
    let build = r#"fn main() {
        for table in std::fs::read_dir("tables").unwrap().map(Result::unwrap) {
            let out = std::path::Path::new(&std::env::var("OUT_DIR").unwrap()).join(table.file_name());
            std::fs::copy(table.path(), out).unwrap();
        }
    }"#;
    let world = project(&dev(SOUND, "mv tables/ranks tables/faces", "cp tables/faces tables/ranks"), "");
    world.write("build.rs", build).write("tables/ranks", "pub const RANKS: u32 = 13;\n");
    world.write("src/lib.rs", &format!("{LIB}include!(concat!(env!(\"OUT_DIR\"), \"/ranks\"));\n")).commit();
    assert_ships_only_what_builds(&world, "sh check.sh", "ranks");
}

#[test]
fn what_a_test_wrote_under_target_is_not_read_by_the_next() {
    let roles = dev(SOUND, "mv data/deck data/pack", "cp data/pack data/deck");
    let world = project(&roles, "mkdir -p target/tmp; cp data/* target/tmp; cat target/tmp/deck");
    world.write("data/deck", "52\n").commit();
    assert_ships_only_what_builds(&world, "sh check.sh", "target/tmp/deck");
}
