//! Items that meet each other, and a user who goes on working, during a run.

use crate::world::{Running, World, wait_until, write};

/// Every dev's first turn waits until `count` items have begun, so that all fork from the same commit.
fn together(count: u32, roles: &str) -> World {
    let world = World::new(&format!(
        r#"meet() {{ until [ "$(grep '^dev ' "$LOG/calls" | sort -u | wc -l)" -ge {count} ]; do sleep 0.02; done; }}
        {roles}"#
    ));
    (1..=count).for_each(|id| _ = world.issue(id, "Do it."));
    world
}

/// Checks out every commit that `main` has pointed to since the check was added, and runs that there.
#[track_caller]
fn assert_main_was_always_green(world: &World) {
    let copy = world.root.path().join("copy");
    world.git(&["clone", "--quiet", ".", copy.to_str().unwrap()]);
    for commit in world.git(&["reflog", "--format=%H", "main"]).lines().rev().skip(1) {
        let script = format!("git checkout --quiet {commit} && sh check.sh && ! git grep -E '^(<{{7}}|={{7}}|>{{7}})'");
        let output = world.command("sh").current_dir(&copy).args(["-c", &script]).output().unwrap();
        assert!(output.status.success(), "{commit}: {output:?}");
    }
}

/// A run whose one item is in review until `go`.
fn in_review(roles: &str) -> (World, Running) {
    let world = World::new(&format!("review() {{ await go; judged; }}\n{roles}"));
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("review") == 1);
    (world, running)
}

#[test]
fn invariant_1_two_items_that_pass_alone_and_break_together_never_make_the_base_red() {
    let world = together(
        2,
        r#"dev() { meet; work; if [ $CALL = 1 ]; then echo 80; else echo 81; fi >port-$ITEM.txt; finished; }"#,
    );
    let check =
        "[ -z \"$(cat port-*.txt 2>/dev/null | sort | uniq -d)\" ] || { echo 'a port is taken twice'; exit 1; }\n";
    world.write("tests/ports_test.sh", check).commit().run(&["loop"]).exits(0);
    let second = &world.landed()[1];
    assert!(world.prompt("dev", second, 2).contains("a port is taken twice"));
    assert_eq!((world.calls_to("dev"), world.calls_to("review")), (3, 3));
    assert_main_was_always_green(&world);
}

#[test]
fn of_two_items_that_edit_one_line_the_second_resolves_it_and_is_reviewed_again() {
    let world = together(2, r#"dev() { meet; echo "hello $ITEM, turn $CALL" >greeting.txt; finished; }"#);
    world.run(&["loop"]).exits(0);
    let second = &world.landed()[1];
    assert!(world.prompt("dev", second, 2).contains("greeting.txt"));
    assert!(world.prompt("review", second, 2).contains("turn 2"));
    assert_eq!(world.read("greeting.txt"), format!("hello {second}, turn 2\n"));
    assert_main_was_always_green(&world);
}

#[test]
fn conflict_markers_never_land_even_if_dev_the_checks_and_review_are_content() {
    let world = together(2, r#"dev() { meet; work; [ $CALL != 1 ] || echo "hello $ITEM" >greeting.txt; finished; }"#);
    world.run(&["loop"]).exits(1).says("conflicts remain in greeting.txt");
    assert_eq!(world.landed().len(), 1);
    assert_main_was_always_green(&world);
}

#[test]
fn many_items_that_append_to_one_file_all_land() {
    let world = together(
        4,
        r#"dev() {
            meet
            { grep -v '^[<=>|]' list.txt; echo "entry $ITEM"; } | awk '!seen[$0]++' >new && mv new list.txt
            finished
        }"#,
    );
    (5..=9).for_each(|id| _ = world.issue(id, if id > 7 { "Depends on: #1, #2" } else { "Do it." }));
    world.write("list.txt", "entries\n").commit().run(&["loop", "--jobs", "4"]).exits(0);
    assert_eq!((world.landed().len(), world.read("list.txt").lines().count()), (9, 10));
    assert_main_was_always_green(&world);
}

/// Item 2 is built and approved on item 1's first attempt, which review then rejects.
fn stacked_on_rejected_code(second_attempt: &str) -> World {
    let world = World::new(&format!(
        r#"dev() {{
            case $ITEM-$CALL in
            1-1) work; echo rejected >shortcut.txt; finished ;;
            1-*) {second_attempt} ;;
            *) cp shortcut.txt "$LOG/stood-on"; work; finished ;;
            esac
        }}
        review() {{
            case $ITEM-$ROUND in
            1-1) await approved; judged "$(finding important 'A shortcut')" ;;
            1-*) judged "" "$(ruling F1 fixed)" ;;
            *) judged; touch "$LOG/approved" ;;
            esac
        }}"#
    ));
    world.issue(1, "Do it.").issue(2, "Depends on: #1");
    world
}

#[test]
fn a_stacked_item_lands_without_the_code_that_its_prerequisite_had_to_take_back() {
    let world = stacked_on_rejected_code("rm shortcut.txt; finished");
    world.run(&["loop"]).exits(0);
    assert!(world.log.join("stood-on").exists());
    assert_eq!(world.landed(), ["1", "2"]);
    assert_eq!(world.git(&["log", "--format=%s", "--", "shortcut.txt"]), "");
}

#[test]
fn a_stacked_item_whose_prerequisite_fails_is_blocked_with_its_work_kept() {
    let world = stacked_on_rejected_code(r#"verdict '{"status": "blocked", "summary": "No other way."}'"#);
    assert_eq!(world.run(&["loop", "--json"]).exits(1).item("2")["status"], "blocked");
    assert!(world.landed().is_empty());
    assert_eq!(world.git(&["show", "feat/issue-2-issue-2:item-2.txt"]), "work on item 2, turn 1");

    // Freed of its prerequisite, it brings only its own patch.
    world.issue(2, "It stands alone.").run(&["loop"]).exits(1);
    assert_eq!(world.landed(), ["2"]);
    assert_eq!(world.git(&["log", "--format=%s", "--", "shortcut.txt", "item-1.txt"]), "");
}

#[test]
fn a_conflict_with_a_prerequisites_fix_waits_while_that_is_in_review() {
    let world = World::new(
        r#"dev() { work; echo "item $ITEM, turn $CALL" >shared.txt; finished; }
        review() {
            case $ITEM-$CALL in
            1-1) await stacked; judged "$(finding important Wrong)" ;;
            1-*) touch "$LOG/fixed"; await go; judged "" "$(ruling F1 fixed)" ;;
            2-1) touch "$LOG/stacked"; await fixed; judged "$(finding important Wrong)" ;;
            *) judged "" "$(ruling F1 fixed)" ;;
            esac
        }"#,
    );
    let running = world.issue(1, "Do it.").issue(2, "Depends on: #1").start(&["loop"]);
    wait_until(|| world.run(&["log", "2", "--json"]).stdout.contains("cannot_stack"));
    assert!(!world.log.join("dev-2-2.json").exists());
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
    assert!(world.read("shared.txt").starts_with("item 2"));
}

#[test]
fn a_conflict_with_an_approved_prerequisite_is_resolved_before_what_is_below_that_has_landed() {
    let world = World::new(
        r#"dev() { work; [ $ITEM = 1 ] || echo "item $ITEM, turn $CALL" >shared.txt; finished; }
        review() {
            case $ITEM-$CALL in
            1-1) await go; judged ;;
            2-1) await stacked; judged "$(finding important Wrong)" ;;
            3-1) touch "$LOG/stacked"; await approved; judged "$(finding important Wrong)" ;;
            *) judged "" "$(ruling F1 fixed)" ;;
            esac
        }"#,
    );
    let running = world.issue(1, "Do it.").issue(2, "Depends on: #1").issue(3, "Depends on: #2").start(&["loop"]);
    wait_until(|| world.run(&["log", "2", "--json"]).stdout.matches("review_closed").count() == 2);
    world.release("approved");
    wait_until(|| world.calls().contains(&"review 3 2".into()));
    assert!(world.landed().is_empty());
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.landed(), ["1", "2", "3"]);
    assert!(world.read("shared.txt").starts_with("item 3"));
    assert_eq!(world.git(&["log", "--format=%s", "-G^<<<<<<<"]), "");
}

#[test]
fn invariant_6_a_file_of_the_users_that_is_much_like_the_one_that_lands_is_kept() {
    let filter = "echo '*.md filter=private' >.git/info/attributes; git config filter.private.clean 'sed /^MINE/d'";
    for (users, exit, is_kept) in [
        (&*format!("{filter}; printf 'new\\nMINE\\n' >notes/a.md"), 0, "grep MINE notes/a.md"),
        ("echo new >notes/a.md; chmod +x notes/a.md", 3, "test -x notes/a.md"),
        ("echo new >../a; ln -sf ../../a notes/a.md", 3, "test -L notes/a.md"),
        ("mv notes ..; ln -s ../notes; echo new >notes/a.md", 3, "test -L notes; test -f ../notes/a.md"),
    ] {
        let world = World::new("dev() { echo new >notes/a.md; finished; }");
        world.write("notes/a.md", "old\n").commit().sh(users);
        world.issue(1, "Do it.").run(&["loop"]).exits(exit);
        world.sh(&format!("{is_kept}; git diff --cached --quiet"));
    }
}

#[test]
fn a_landing_that_was_cut_short_is_finished_whatever_it_had_written() {
    for (change, users, exit) in [
        ("rm -r notes; echo one >notes", ":", 0),
        ("rm -r notes; ln -s tests notes", ":", 0),
        ("echo two >>run", "git config core.fileMode false", 0),
        ("rm -r notes; echo one >notes", "echo MINE >>notes", 3),
        ("rm -r notes; echo one >notes", "chmod +x notes", 3),
    ] {
        let world = World::new(&format!("dev() {{ {change}; finished; }}"));
        world.write("notes/old/a.md", "old\n").write("notes/b.md", "old\n").sh("echo one >run; chmod +x run");
        world.commit().sh(&format!("{change}; {users}"));
        let listing = "ls -ld notes run | cut -c1-10; cat run; test -d notes || cat notes";
        let before = world.sh(listing);
        let ran = world.issue(1, "Do it.").run(&["loop"]).exits(exit);
        assert_eq!(world.sh(listing), before, "{change}; {users}");
        match exit {
            0 => drop(world.sh("git diff --quiet HEAD")),
            _ => drop(ran.says("your uncommitted changes to notes are in the way")),
        }
    }
}

#[test]
fn a_folder_may_become_a_file_and_a_file_a_folder() {
    let world = World::new("dev() { rm -r notes plan; echo one >notes; mkdir plan; echo two >plan/a; finished; }");
    world.write("notes/old/a.md", "old\n").write("plan", "old\n").commit();
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    assert_eq!(world.sh("cat notes plan/a | xargs"), "one two");
}

#[test]
fn invariant_6_the_users_commits_edits_staged_files_and_stash_are_untouched() {
    let (world, running) = in_review("");
    world.write("theirs.txt", "committed\n").commit();
    let theirs = world.git(&["rev-parse", "HEAD"]);
    world.write("README.md", "stashed\n").git(&["stash", "--quiet"]);
    world.write("greeting.txt", "hello, staged\n").write("new.txt", "staged\n").git(&[
        "add",
        "greeting.txt",
        "new.txt",
    ]);
    world.write("greeting.txt", "hello, edited\n").write("notes.txt", "untracked\n");
    world.git(&["config", "merge.autoStash", "true"]);
    let views: [&[&str]; 5] = [
        &["status", "--porcelain"],
        &["diff"],
        &["diff", "--cached"],
        &["rev-parse", "stash"],
        &["symbolic-ref", "HEAD"],
    ];
    let before = views.map(|view| world.git(view));
    world.release("go");
    running.finish().exits(0);
    assert_eq!(views.map(|view| world.git(view)), before);
    assert_eq!((world.git(&["rev-parse", "HEAD~"]), world.landed()), (theirs, vec!["1".into()]));
    assert_eq!(world.read("notes.txt"), "untracked\n");
}

#[test]
fn an_edit_in_the_way_makes_the_item_wait_and_a_rerun_lands_it() {
    for (file, is_staged) in [("greeting.txt", false), ("greeting.txt", true), ("item-1.txt", false)] {
        let (world, running) = in_review("dev() { work; echo hello again >greeting.txt; finished; }");
        world.write(file, "hello, mine\n");
        if is_staged {
            world.git(&["add", file]);
        }
        world.release("go");
        running.finish().exits(3).says(&format!("your uncommitted changes to {file} are in the way"));
        assert_eq!((world.read(file), world.landed()), ("hello, mine\n".into(), Vec::new()));
        world.git(&["stash", "--quiet", "--include-untracked", "--", file]);
        world.run(&["loop"]).exits(0);
        assert_eq!((world.landed().len(), world.calls().len()), (1, 2));
    }
}

#[test]
fn work_lands_on_the_branch_that_the_run_began_on_when_the_user_switches() {
    for target in [&["--create", "mine"][..], &["--detach"]] {
        let (world, running) = in_review("");
        world.git(&[&["switch", "--quiet"], target].concat());
        world.release("go");
        running.finish().exits(0);
        assert!(world.landed().is_empty() && !world.repo.join("item-1.txt").exists());
        assert_eq!(world.git(&["show", "main:item-1.txt"]), "work on item 1, turn 1");
    }
}

#[test]
fn an_item_waits_while_the_user_is_in_a_merge_rebase_cherry_pick_or_revert() {
    for (operation, target) in [("merge", "side"), ("rebase", "side"), ("cherry-pick", "side"), ("revert", "HEAD~")] {
        let (world, running) = in_review("");
        world.git(&["switch", "--quiet", "--create", "side"]);
        world.write("README.md", "side\n").commit().git(&["switch", "--quiet", "main"]);
        world.write("README.md", "one\n").commit().write("README.md", "two\n").commit();
        assert!(!world.command("git").args([operation, target]).output().unwrap().status.success());
        world.write("README.md", "resolved\n").git(&["add", "README.md"]);
        let tip = world.git(&["rev-parse", "main"]);
        world.release("go");
        running.finish().exits(3).says(&format!("your {operation} on main is in the way"));
        assert_eq!((world.git(&["rev-parse", "main"]), world.read("README.md")), (tip, "resolved\n".into()));
        world.git(&[operation, "--abort"]);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn an_index_that_stays_locked_is_left_to_its_owner() {
    let (world, running) = in_review("");
    let lock = world.repo.join(".git/index.lock");
    write(&lock, "");
    world.release("go");
    running.finish().exits(3).says("index.lock");
    std::fs::remove_file(lock).unwrap();
    world.run(&["loop"]).exits(0);
}

#[test]
fn invariant_7_an_item_stops_chasing_a_base_that_keeps_moving() {
    let (world, running) = in_review("");
    let log = world.log.display();
    let check =
        format!("[ -e {log}/calm ] && exit\ntouch {log}/checking\nwhile [ -e {log}/checking ]; do sleep 0.02; done\n");
    world.write("tests/slow_test.sh", &check).commit().release("go");
    for number in 0..5 {
        wait_until(|| world.log.join("checking").exists());
        world.write("README.md", &format!("{number}\n")).commit();
        std::fs::remove_file(world.log.join("checking")).unwrap();
    }
    running.finish().exits(3).says("the base moved 5 times");
    world.release("calm");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1"]);
}

#[test]
fn a_second_engine_is_refused_while_views_and_interventions_work() {
    let world = World::new(r#"dev() { [ $ITEM = 1 ] || await never; echo rule >CLAUDE.md; finished; }"#);
    let running = world.issue(1, "Do it.").issue(2, "Do it.").issue(3, "Do it.").start(&["loop"]);
    wait_until(|| world.status("1")["status"] == "waiting");
    for command in [&["loop"][..], &["goal", "Fix it"], &["clean"]] {
        world.run(command).exits(2).says("another Shipwheel engine is running");
    }
    assert_eq!(world.status("2")["phase"], "dev");
    world.run(&["skip", "2"]).exits(0);
    world.run(&["answer", "1", "yes"]).exits(0);
    wait_until(|| world.landed() == ["1"]);
    world.run(&["stop"]).exits(0);
    running.finish().exits(130);
    assert_eq!(["2", "3"].map(|id| world.status(id)["status"].clone()), ["skipped", "in_progress"]);
}

#[test]
fn an_item_waits_for_prerequisites_that_conflict_with_each_other() {
    let world = together(
        2,
        r#"dev() { meet; work; [ $ITEM = 3 ] || echo "hello $ITEM" >greeting.txt; finished; }
        review() { await go; judged; }"#,
    );
    let running = world.issue(3, "Depends on: #1, #2").start(&["loop"]);
    wait_until(|| world.run(&["log", "3", "--json"]).stdout.contains("cannot_stack"));
    assert_eq!(world.calls_to("dev"), 2);
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.landed()[2], "3");
    assert_main_was_always_green(&world);
}

#[test]
fn of_two_items_that_make_the_same_change_one_lands_and_the_other_is_already_done() {
    let world = together(2, "dev() { meet; echo hello, world >greeting.txt; finished; }");
    world.run(&["loop"]).exits(0).says("the same change is already on main");
    assert_eq!(world.landed().len(), 1);
}
