//! A person's commits on an item's branch.

use super::*;
use crate::world::{executable, wait_until};

const BRANCH: &str = "feat/issue-1-issue-1";
const COMMIT: &str = "git add --all; git commit -q --author 'Pat <pat@example.com>' --date 2020-02-02T00:00:00Z";

/// Runs `script` in a worktree on the item's branch, and removes that.
fn on_branch(world: &World, script: &str) {
    world.sh(&format!("git worktree add -q ../mine {BRANCH}; (cd ../mine; {script}); git worktree remove ../mine"));
}

fn stopped_at_branch(roles: &str) -> World {
    let world = World::new(roles);
    world.configure("[land]\nmode = 'branch'").issue(1, "").run(&["loop"]).exits(3);
    world
}

fn history(world: &World, tip: &str) -> String {
    world.git(&["log", "--reverse", "--format=%an: %s", &format!("{tip}~3..{tip}")])
}

#[test]
fn they_land_as_they_were_written_and_cost_only_a_review() {
    let world = stopped_at_branch("");
    on_branch(
        &world,
        &format!("echo a >a.txt; {COMMIT} -m 'Add a' -m 'As F1 says.'; echo b >>item-1.txt; {COMMIT} -m 'Add b'"),
    );
    world.write("other.txt", "The base moves.\n").commit();
    for _ in 0..2 {
        world.run(&["loop"]).exits(3);
        assert_eq!(history(&world, BRANCH), "Tester: Issue 1\nPat: Add a\nPat: Add b");
    }
    world.configure("").run(&["loop"]).exits(0);
    assert_eq!(history(&world, "main"), "Tester: Issue 1\nPat: Add a\nPat: Add b");
    assert_eq!(
        world.git(&["show", "--format=%as %B", "--name-only", "main~"]),
        "2020-02-02 Add a\n\nAs F1 says.\n\n\na.txt"
    );
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nb\n");
    assert_eq!((world.calls_to("dev"), world.calls_to("review"), world.landed().len()), (1, 2, 1));
    assert_eq!(world.git(&["branch", "--list", BRANCH]), "");
}

#[test]
fn one_that_breaks_the_checks_is_repaired_and_named_in_the_items_message() {
    let world = stopped_at_branch("dev() { [ $CALL = 1 ] && work || echo mended >a.txt; finished; }");
    on_branch(&world, &format!("echo BROKEN >a.txt; {COMMIT} -m 'Add a'"));
    world.configure("").run(&["loop"]).exits(0);
    let expected = "Issue 1\n\nDid item 1.\n\nIncludes a commit by Pat:\n\nAdd a\n\nCo-authored-by: Pat <pat@example.com>\nShipwheel-Item";
    assert_eq!((last_message(&world), world.read("a.txt")), (expected.into(), "mended\n".into()));
}

#[test]
fn a_person_can_finish_what_dev_could_not() {
    let world = World::new(r#"dev() { work; verdict '{"status": "blocked", "summary": "No idea."}'; }"#);
    world.issue(1, "").run(&["loop"]).exits(1);
    on_branch(&world, &format!("echo a >a.txt; {COMMIT} -m 'Finish it'"));
    world.run(&["retry", "1"]).exits(0);
    world.run(&["loop"]).exits(0);
    assert_eq!((world.git(&["log", "-1", "--format=%an: %s"]), world.calls_to("dev")), ("Pat: Finish it".into(), 1));
    assert!(!world.git(&["log", "--format=%B"]).contains("No idea"));
}

#[test]
fn one_made_while_dev_was_at_work_loses_neither_side() {
    let world = World::new(
        r#"dev() { [ $CALL = 1 ] || await go; work; finished; }
        review() { [ $CALL = 1 ] && judged "$(finding important Wrong)" || judged '' "$(ruling F1 fixed)"; }"#,
    );
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 2);
    on_branch(&world, &format!("echo a >a.txt; {COMMIT} -m 'Add a'"));
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.read("item-1.txt"), "work on item 1, turn 1\nwork on item 1, turn 2\n");
    assert_eq!((world.last_files(), world.calls_to("dev")), ("a.txt".into(), 2));
}

#[test]
fn what_one_takes_out_of_devs_work_stays_out_of_the_history() {
    let unfit = [
        ("bad.txt", "echo ghp_$(echo a1B2c3 a1B2c3 a1B2c3 a1B2c3 a1B2c3 a1B2c3 | tr -d ' ')", ""),
        ("bad.txt", r"printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n'", ""),
        ("held.txt", "echo held", "[land]\nhold = ['held.txt']"),
    ];
    for (file, content, settings) in unfit {
        let blocked = r#"verdict '{"status": "blocked", "summary": "No idea."}'"#;
        let world = World::new(&format!("dev() {{ work; {content} >{file}; {blocked}; }}"));
        world.configure(settings).issue(1, "").run(&["loop"]).exits(1);
        on_branch(&world, &format!("git rm -q {file}; {COMMIT} -m 'Remove it'; echo a >a.txt; {COMMIT} -m 'Add a'"));
        world.run(&["retry", "1"]).exits(0);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.git(&["log", "--format=%s", "main", "--", file]), "", "{content}");
        assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Add a\nIssue 1");
        assert!(world.git(&["log", "-1", "--format=%B", "main~"]).contains("Co-authored-by: Pat"));
    }
}

#[test]
fn they_are_squashed_where_every_commit_is_to_be_checked() {
    let world = stopped_at_branch("");
    on_branch(&world, &format!("echo BROKEN >a.txt; {COMMIT} -m 'Add a'; echo a >a.txt; {COMMIT} -m 'Mend a'"));
    world.configure("[checks]\nbatch = 1").run(&["loop"]).exits(0);
    assert_eq!(world.git(&["log", "--format=%s", "--", "a.txt"]), "Issue 1");
    assert!(last_message(&world).contains("Mend a\n\nCo-authored-by: Pat"));
}

#[test]
fn what_is_amended_or_reset_away_after_it_was_taken_in_does_not_land() {
    let rewrites = [
        ("git rm -q c.txt; git commit -q --amend -m 'Add b'", "Add b\nAdd a\nIssue 1", "a.txt\nb.txt"),
        ("git reset -q --hard HEAD~", "Add a\nIssue 1", "a.txt"),
        ("git reset -q --hard HEAD~2", "Issue 1", ""),
    ];
    for (rewrite, subjects, files) in rewrites {
        // A branch that is not checked out is moved to the staged copies of the commits.
        for stays_checked_out in [true, false] {
            let world = stopped_at_branch("");
            world.sh(&format!(
                "git worktree add -q ../mine {BRANCH}; cd ../mine; echo a >a.txt; {COMMIT} -m 'Add a'
                echo b >b.txt; echo c >c.txt; {COMMIT} -m 'Add b and c'; {stays_checked_out} || git checkout -q --detach"
            ));
            world.run(&["loop"]).exits(3);
            world.sh(&format!("cd ../mine; git checkout -q {BRANCH}; {rewrite}"));
            world.configure("").run(&["loop"]).exits(0);
            let case = format!("{rewrite}, {stays_checked_out}");
            assert_eq!(world.git(&["ls-files", "?.txt"]), files, "{case}");
            assert_eq!(world.git(&["log", "--format=%s", "--", "?.txt", "item-1.txt"]), subjects, "{case}");
            assert!(!world.git(&["log", "--format=%B"]).contains("Add b and c"), "{case}");
            assert_eq!(world.calls_to("dev"), 1, "{case}");
        }
    }
}

#[test]
fn a_conflict_without_markers_goes_to_dev() {
    for edit in [r"printf 'theirs\0' >logo.bin", "git rm -q logo.bin"] {
        let world = World::new(
            r#"dev() { [ $CALL != 2 ] || await go; work; printf "$CALL\\0" >logo.bin; finished; }
            review() { [ $CALL = 1 ] && judged "$(finding important Wrong)" || judged '' "$(ruling F1 fixed)"; }"#,
        );
        let running = world.issue(1, "").start(&["loop"]);
        wait_until(|| world.calls_to("dev") == 2);
        on_branch(&world, &format!("{edit}; {COMMIT} -m 'Change the logo'"));
        let theirs = world.git(&["rev-parse", BRANCH]);
        world.release("go");
        running.finish().exits(0);
        let prompt = world.prompt("dev", "1", 3);
        assert!(prompt.contains("Files in conflict") && prompt.contains(&theirs), "{prompt}");
    }
}

#[test]
fn one_made_after_staging_lands_too() {
    let world = World::new("");
    let hook = r#"touch "$LOG/staging"; until [ -e "$LOG/committed" ]; do sleep 0.1; done"#;
    executable(&world.repo.join(".git/hooks/commit-msg"), &world.with_log(hook));
    let running = world.issue(1, "").start(&["loop"]);
    wait_until(|| world.log.join("staging").exists());
    on_branch(&world, &format!("echo a >a.txt; {COMMIT} --no-verify -m 'Add a'"));
    world.release("committed");
    running.finish().exits(0);
    assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Add a\nIssue 1");
}

#[test]
fn an_amend_of_the_items_own_commit_is_reviewed_and_lands() {
    let world = stopped_at_branch("");
    on_branch(&world, "echo a >a.txt; git add a.txt; git commit -q --amend --no-edit");
    world.configure("").run(&["loop"]).exits(0);
    assert_eq!(world.git(&["log", "--format=%s", "--", "a.txt", "item-1.txt"]), "Issue 1");
    assert_eq!((world.read("a.txt"), world.calls_to("dev"), world.calls_to("review")), ("a\n".into(), 1, 2));
}
