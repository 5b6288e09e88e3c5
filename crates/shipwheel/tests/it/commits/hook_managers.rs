//! The real commitlint, husky and lefthook.

use std::path::{Path, PathBuf};

use shipwheel_testkit::tools::require;

use super::*;

fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/tools/node_modules").canonicalize().unwrap()
}

fn with_tools(roles: &str) -> Option<World> {
    let node = require("node")?;
    let mut world = with_messages(roles);
    let path = format!("{}/.bin:{}:/usr/local/bin:/usr/bin:/bin", tools().display(), node.parent()?.display());
    world.env.push(("PATH".into(), path));
    world.configure(&format!("[sandbox]\nreadable = [{:?}]", tools())).trust();
    Some(world)
}

#[test]
fn commitlint_under_husky_passes_what_dev_rewords_with_all_that_is_added_to_it() {
    let roles = r#"long=$(printf 'A long sentence goes on. %.0s' 1 2 3 4 5 6 7 8)
        dev() {
            [ $CALL = 1 ] && work && subject='Added a thing.' || subject='feat(item): add a thing'
            described "$subject" "$long\n\nRefs: ABC-1" | sed "s/\"status\"/\"notes\": {\"decisions\": [\"$long\"]}, &/"
        }"#;
    let Some(world) = with_tools(roles) else { return };
    let preset = tools().join("@commitlint/config-conventional/lib/index.js");
    world.write(".commitlintrc.json", &format!(r#"{{"extends": [{preset:?}]}}"#));
    world.write(".husky/commit-msg", "commitlint --strict --edit \"$1\"\n").commit().sh("husky");
    world.write(
        ".shipwheel/config.toml",
        &format!("{}\n[commit]\nsignoff = true", world.read(".shipwheel/config.toml")),
    );
    world.issue(1, "").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 1).contains("config-conventional"));
    assert!(world.prompt("dev", "1", 2).contains("type-empty"));
    assert!(last_message(&world).contains("Decisions:") && last_message(&world).lines().all(|line| line.len() <= 72));
    world.sh("commitlint --strict --last");
    assert_eq!((world.calls_to("dev"), world.last_files()), (2, "item-1.txt".into()));
}

#[test]
fn lefthook_is_given_the_staged_files_and_the_branch() {
    let Some(world) =
        with_tools("dev() { [ $CALL = 1 ] && echo TODO >item-1.txt || echo done >item-1.txt; finished; }")
    else {
        return;
    };
    let settings =
        "pre-commit:\n  only:\n    - ref: feat/*\n  commands:\n    tidy:\n      run: '! grep -H TODO {staged_files}'\n";
    world.write("lefthook.yml", settings).commit().sh("lefthook install");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert!(world.prompt("dev", "1", 2).contains("item-1.txt:TODO"));
    assert_eq!(world.read("item-1.txt"), "done\n");
}
