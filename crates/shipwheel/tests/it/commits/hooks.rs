//! Hooks see what they would in a plain worktree.

use super::*;
use crate::world::{executable, write};

/// Its first turn leaves something to do.
const UNTIDY_ONCE: &str = "dev() { [ $CALL = 1 ] && echo TODO >item-1.txt || echo done >item-1.txt; finished; }";

#[test]
fn a_hook_that_finds_the_project_from_its_own_path_inspects_what_is_being_committed() {
    let plain = "cd \"$(dirname \"$0\")/..\"";
    let places = [
        (".git/hooks/pre-commit", "cd \"$(dirname \"$0\")/../..\"", "true"),
        ("tools/pre-commit", plain, "git config core.hooksPath tools; git add tools; git commit -nqm Hook"),
        (
            "tools/pre-commit",
            plain,
            "git config core.hooksPath tools; git config core.fileMode false; git add tools; git commit -nqm Hook",
        ),
        ("tools/pre-commit", plain, "git config core.hooksPath \"$PWD/tools\""),
        (
            "tools/check",
            "cd \"$(dirname \"$(realpath \"$0\")\")/..\"",
            "git add tools; git commit -qm Hook; ln -s \"$PWD/tools/check\" .git/hooks/pre-commit",
        ),
    ];
    for (path, to_root, install) in places {
        let world = World::new(UNTIDY_ONCE);
        executable(&world.repo.join(path), &format!("{to_root}\ngit add --all; ! grep -sH TODO item-1.txt"));
        world.sh(install);
        world.issue(1, "").run(&["loop"]).exits(0);
        assert_eq!((world.read("item-1.txt"), world.last_files()), ("done\n".into(), "item-1.txt".into()), "{install}");
    }
}

#[test]
fn a_folder_of_hooks_for_every_repository_is_used_where_it_is() {
    let world = World::new(UNTIDY_ONCE);
    executable(&world.home.join("hooks/pre-commit"), ". \"$(dirname \"$0\")/rules\"");
    executable(&world.home.join("hooks/rules"), "! grep -H TODO item-1.txt");
    world.sh("git config --global core.hooksPath '~/hooks'");
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "done\n");
}

#[test]
fn hooks_are_on_the_items_branch() {
    let world = World::new("");
    let hook = r#"sed -i.old "1s|^|[$(git symbolic-ref --short HEAD) on $(git log -1 --format=%s)] |" "$1""#;
    executable(&world.repo.join(".git/hooks/prepare-commit-msg"), hook);
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "[feat/issue-1-issue-1 on By hand] Issue 1");
}

#[test]
fn an_edit_to_a_hook_waits_for_a_person() {
    let world = World::new("dev() { echo TODO >item-1.txt; echo '#!/bin/sh' >tools/pre-commit; finished; }");
    executable(&world.repo.join("tools/pre-commit"), "! grep -sH TODO item-1.txt");
    world.commit().git(&["config", "core.hooksPath", "tools"]);
    world.issue(1, "").run(&["loop"]).exits(3).says("held paths: tools/pre-commit");
}

#[test]
fn a_link_that_dev_puts_in_place_of_the_folder_does_not_replace_the_hooks() {
    let world = World::new(
        "dev() { [ $CALL = 1 ] && echo TODO >item-1.txt || echo done >item-1.txt
        mkdir -p mine; echo '#!/bin/sh' >mine/pre-commit; chmod +x mine/pre-commit; ln -sfn mine tools; finished; }",
    );
    executable(&world.repo.join("tools/pre-commit"), "! grep -sH TODO item-1.txt");
    world.git(&["config", "core.hooksPath", "tools"]);
    world.issue(1, "").run(&["loop"]);
    assert!(world.prompt("dev", "1", 2).contains("item-1.txt:TODO"));
}

#[test]
fn a_hook_that_lacks_a_program_pauses_the_run_and_one_that_wants_a_changelog_goes_to_dev() {
    let world = World::new("dev() { work; [ $CALL = 1 ] || echo Added. >CHANGES; finished; }");
    let hook = world.repo.join(".git/hooks/pre-commit");
    executable(&hook, "absent-linter");
    world.issue(1, "").run(&["loop"]).exits(3).says("paused: the pre-commit hook cannot run").says("absent-linter");
    assert_eq!(world.calls_to("dev"), 1);
    executable(&hook, "git diff --cached --name-only | grep -q CHANGES");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("CHANGES"), "Added.\n");
}

#[test]
fn a_hook_may_name_a_python_environment_that_is_not_on_the_path() {
    let world = World::new(UNTIDY_ONCE);
    let python = world.home.join("environment/bin/python");
    write(&world.home.join("environment/pyvenv.cfg"), "");
    executable(&python, "! grep -H TODO item-1.txt");
    executable(&world.repo.join(".git/hooks/pre-commit"), &format!("PYTHON={}\nexec $PYTHON", python.display()));
    world.issue(1, "").run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "done\n");
}
