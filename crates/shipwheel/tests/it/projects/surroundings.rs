//! What a project takes from the place of its checkout.

use crate::world::{World, write};

#[test]
fn direnv_and_mise_trust_a_worktrees_file_for_as_long_as_it_is_the_one_that_the_user_trusted() {
    for (tool, file, text, allow, check, refusal) in [
        ("direnv", ".envrc", "export PRICE=2\n", "direnv allow", "direnv exec . printenv PRICE", "is blocked"),
        // In CI, mise trusts every file of its own accord.
        (
            "mise",
            "mise.toml",
            "[env]\nPRICE = '2'\n",
            "mise trust",
            "unset CI; mise exec -- printenv PRICE",
            "not trusted",
        ),
    ] {
        let Some(world) = World::detecting(&format!("echo '# More.' >>{file}")).with_programs(&[tool]) else { return };
        world.write(file, text).commit().write(".shipwheel/config.toml", &format!("checks.test = '{check}'"));
        world.run_both().exits(2).says(refusal).says(&format!("`{allow}`"));
        world.sh(allow);
        world.assert_sound(refusal);
    }
}

#[test]
fn a_folder_beside_the_checkout_is_named_and_works_once_it_is_allowed() {
    for script in ["cat ../common/data", "test -f ../common/data"] {
        let world = World::new("");
        write(&world.repo.with_file_name("common").join("data"), "");
        let ran = world.test(script).issue(1, "Do it.").run(&["loop"]).exits(2).says("../common, which lies outside");
        assert!(world.calls().is_empty() && !ran.stderr.contains("Make the checks pass"), "{}", ran.stderr);
        let line = ran.stderr.lines().find(|line| line.starts_with("readable = ")).unwrap();
        world.configure(&format!("[sandbox]\n{line}")).run(&["trust", "--yes"]).exits(0);
        world.run(&["loop"]).exits(0);
    }
}

#[test]
fn each_worktree_of_each_repository_has_a_compose_project_of_its_own() {
    let mut names = std::collections::BTreeSet::new();
    for _ in 0..2 {
        let mut world = World::new(r#"dev() { echo "$COMPOSE_PROJECT_NAME" >>"$LOG/names"; work; finished; }"#);
        world.env.push(("COMPOSE_PROJECT_NAME".into(), "the-users".into()));
        world.test(&world.with_log(r#"echo "$COMPOSE_PROJECT_NAME" >>"$LOG/names""#)).issue(1, "Do it.");
        world.run(&["loop"]).exits(0);
        names.extend(world.logged("names").lines().map(String::from));
    }
    assert_eq!(names.len(), 4, "{names:?}");
    assert!(names.iter().all(|name| name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')));
}
