//! `clean` removes what shipped work left, and never unlanded work.

use serde_json::json;

use crate::world::{World, wait_until};

#[test]
fn shipped_work_goes_and_failed_or_interrupted_work_stays() {
    let world = World::new(
        r#"dev() {
            work
            case $ITEM$CALL in 11) await started ;; 21) failure issue_unclear; return ;; 31) touch "$LOG/started"; await never ;; esac
            finished
        }"#,
    );
    let running = world.issue(1, "").issue(2, "").issue(3, "").start(&["loop", "--jobs", "3"]);
    wait_until(|| world.status("1")["status"] == "shipped" && world.status("2")["status"] == "failed");
    // Until the retro has ended, its worktree may be half made.
    wait_until(|| world.run(&["show", "2", "retro"]).stdout.contains("Nothing to learn."));
    world.run(&["clean"]).exits(2).says("engine is running");
    drop(running);
    world.git(&["branch", "feat/issue-1-issue-1", "main"]);

    let worktrees = || world.sh("find ~/.local/state -name greeting.txt | wc -l").trim().parse::<usize>().unwrap();
    let (before, planned) = (worktrees(), world.run(&["clean", "--dry-run", "--json"]).exits(0).json());
    assert_eq!(worktrees(), before);
    let cleaned = world.run(&["clean", "--json"]).exits(0).json();
    assert_eq!(cleaned, planned);
    assert_eq!((&cleaned["branches"], &cleaned["transcripts"]), (&json!(["feat/issue-1-issue-1"]), &json!(["1"])));
    assert_eq!((cleaned["worktrees"].as_array().unwrap().len(), worktrees()), (before - 1, 1));
    assert_eq!(world.git(&["show", "feat/issue-2-issue-2:item-2.txt"]), "work on item 2, turn 1");
    world.run(&["clean"]).exits(0).says("Nothing to remove");

    world.run(&["loop"]).exits(1);
    assert_eq!(world.read("item-3.txt"), "work on item 3, turn 1\nwork on item 3, turn 2\n");
    world.run(&["show", "1"]).exits(0).says("Did item 1.");
}

#[test]
fn a_shipped_items_branch_stays_if_a_person_has_committed_to_it() {
    let world = World::new("");
    world.issue(1, "").run(&["loop"]).exits(0);
    world.sh("git switch -qc feat/issue-1-issue-1; git commit -q --allow-empty -m Mine; git switch -q main");
    assert_eq!(world.run(&["clean", "--json"]).exits(0).json()["branches"], json!([]));
    assert_eq!(world.git(&["log", "-1", "--format=%s", "feat/issue-1-issue-1"]), "Mine");
}

#[test]
fn where_nothing_has_run_it_leaves_nothing() {
    let world = World::bare();
    world.run(&["clean"]).exits(0).says("Nothing to remove");
    assert!(!world.repo.join(".git/shipwheel").exists());
}
