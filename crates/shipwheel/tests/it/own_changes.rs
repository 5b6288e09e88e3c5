//! One stage alone, on changes that a person made.

use std::fs;

use serde_json::json;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::Step;

use crate::world::{Running, World, wait_until};

const ID: &str = "branch:work";
/// Blocks for as long as `a.txt` says "wrong".
const STRICT: &str = r#"review() {
    if grep -qs wrong a.txt; then judged "$(finding important 'It is wrong' a.txt 'the wrong answer')"
    else judged "" "$(ruling F1 fixed)"; fi
}
note() { verdict '{"summary": "Answers the question.", "notes": {"decisions": ["Kept it in one file."]}}'; }"#;

fn on_a_branch(roles: &str) -> World {
    let world = World::new(roles);
    world.git(&["switch", "--quiet", "--create", "work"]);
    world
}

fn commit_as(world: &World, message: &str) {
    world.commit().git(&["commit", "--quiet", "--amend", "--message", message]);
}

fn commit_on_main(world: &World, path: &str, text: &str) {
    world.git(&["switch", "--quiet", "main"]);
    world.write(path, text).commit().git(&["switch", "--quiet", "work"]);
}

/// All of the repository that is the user's.
fn belongings(world: &World) -> (Vec<u8>, [String; 4]) {
    let views: [&[&str]; 4] = [
        &["for-each-ref"],
        &["reflog", "--all"],
        &["--no-optional-locks", "status", "--short", "--ignored"],
        &["diff-files", "-p"],
    ];
    (fs::read(world.repo.join(".git/index")).unwrap(), views.map(|view| world.git(view)))
}

#[test]
fn a_review_sees_every_uncommitted_change_and_touches_nothing() {
    let world = World::new(STRICT);
    world.write(".gitignore", "*.log\n").commit();
    world.run(&["review"]).exits(0).says("Nothing to review");
    world.write("README.md", "staged\n").git(&["add", "README.md"]);
    world.write("greeting.txt", "hello again\n").write("a.txt", "one\nthe wrong answer\n").write("x.log", "ignored\n");
    world.git(&["init", "--quiet", "nested"]);
    let before = belongings(&world);

    world.run(&["review-it"]).exits(1).says("important[F1]: It is wrong\n --> a.txt:2\n2 | the wrong answer");
    let prompt = world.prompt("review", "branch:main", 1);
    assert!(["+staged", "+hello again", "+the wrong answer"].iter().all(|line| prompt.contains(line)), "{prompt}");
    assert!(!prompt.contains("x.log") && !prompt.contains(".shipwheel/config"), "{prompt}");
    assert_eq!(belongings(&world), before);
}

#[test]
fn a_second_review_rules_on_the_fix_alone_even_after_gc_and_an_unchanged_one_is_free() {
    let world = on_a_branch(STRICT);
    world.write("a.txt", "the wrong answer\n").write("b.txt", "untouched since\n").run(&["review"]).exits(1);
    world.run(&["review"]).exits(1).says("F1");
    assert_eq!(world.calls().len(), 1);
    assert_eq!(world.status(ID)["status"], "waiting");

    world.git(&["gc", "--quiet", "--prune=now"]);
    let answer = world.write("a.txt", "the right answer\n").run(&["review", "--json"]).exits(0).json();
    assert_eq!((&answer["id"], &answer["round"]), (&ID.into(), &2.into()));
    assert_eq!(answer["findings"][0]["status"], "fixed");
    let prompt = world.prompt("review", ID, 2);
    assert!(prompt.contains("-the wrong answer") && !prompt.contains("untouched since"), "{prompt}");
}

#[test]
fn committing_blocked_work_on_the_base_does_not_close_its_findings() {
    let world = World::new(STRICT);
    world.write("a.txt", "the wrong answer\n").run(&["review"]).exits(1);
    world.commit().run(&["review"]).exits(1).says("F1");
    world.write("a.txt", "the right answer\n").run(&["review"]).exits(0).says("F1 fixed");
    world.run(&["review"]).exits(0).says("F1 fixed");
    world.commit().run(&["review"]).exits(0).says("Nothing to review");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_person_has_no_round_limit_and_may_waive() {
    let world = on_a_branch(STRICT);
    world.configure("[gate]\nmax_rounds = 1\nask_after = 1");
    for round in 1..4 {
        world.write("a.txt", &format!("the wrong answer {round}\n")).commit().run(&["review"]).exits(1);
    }
    world.run(&["land"]).exits(1).says("F1 It is wrong");
    world.run(&["waive", ID, "F1", "--why", "It is a quiz"]).exits(0);
    world.run(&["review"]).exits(0);
    world.run(&["ship-it"]).exits(0);
    assert!(world.git(&["log", "-1", "main"]).contains("It is a quiz"));
    assert_eq!(world.calls(), [1, 2, 3].map(|round| format!("review {ID} {round}")));
}

#[test]
fn predictions_come_from_the_commit_messages_and_never_from_the_code() {
    let world = on_a_branch("");
    commit_as(world.write("a.txt", &"a line of code\n".repeat(40)), "Add the lines\n\nThey were missing.");
    world.run(&["review"]).exits(0);
    let prompt = world.prompt("predict", ID, 1);
    assert!(prompt.contains("Add the lines") && prompt.contains("They were missing"), "{prompt}");
    assert!(!prompt.contains("a line of code"));
    assert!(world.prompt("review", ID, 1).contains("Empty input is mishandled"));
}

#[test]
fn a_branch_named_for_an_issue_is_judged_by_its_criteria_and_ships_it() {
    let world = World::new(r#"review() { grep -qs polite a.txt || MET=false; judged; }"#);
    world.issue(7, "## Acceptance Criteria\n- [ ] It is polite").git(&["switch", "--quiet", "--create", "issue-7"]);
    world.write("a.txt", "rude\n").commit().run(&["review"]).exits(1).says("unmet[C1]: It is polite");
    world.write("a.txt", "polite\n").commit().run(&["review"]).exits(0);
    world.run(&["land"]).exits(0);
    assert_eq!(world.status("7")["status"], "shipped");
}

#[test]
fn land_takes_exactly_the_commits_that_were_reviewed() {
    let world = on_a_branch(STRICT);
    world.issue(3, "Answer it.").write("a.txt", "an answer\n").run(&["review"]).exits(0);
    world.run(&["note-it"]).exits(0).says("Kept it in one file.");
    world.run(&["land"]).exits(1).says("takes commits only");
    commit_as(&world, "Add the answer\n\nCo-authored-by: Tester <tester@example.com>");
    world.write("a.txt", "a later edit\n").commit().run(&["land"]).exits(1).says("not what the last review saw");

    world.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    commit_on_main(&world, "b.txt", "moved on\n");
    let tip = world.git(&["rev-parse", "work"]);
    world.run(&["land", "--issue", "3"]).exits(0).says("Issue 3 has shipped");
    assert_eq!(world.calls(), [format!("review {ID} 1"), format!("note {ID} 1")]);
    assert_eq!((world.git(&["rev-parse", "work"]), world.git(&["branch", "--show-current"])), (tip, "work".into()));
    assert_eq!(world.git(&["status", "--short", "--ignored"]), "?? .shipwheel/");
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), "a.txt");
    let message = world.git(&["log", "-1", "--format=%B", "main"]);
    assert!(message.starts_with("Add the answer\n\nAnswers the question."), "{message}");
    assert!(message.contains("- Kept it in one file.") && message.contains("\nCo-authored-by: Tester"), "{message}");

    world.git(&["switch", "--quiet", "main"]);
    fs::remove_dir_all(world.repo.join(".git/shipwheel")).unwrap();
    assert_eq!(world.status("3")["status"], "shipped");
}

#[test]
fn a_clean_rebase_keeps_the_approval_and_a_conflict_goes_back_to_the_person() {
    let world = on_a_branch("");
    world.write("a.txt", "mine\n").commit().run(&["land"]).exits(1).says("has not been reviewed");
    world.run(&["review"]).exits(0);
    commit_on_main(&world, "b.txt", "theirs\n");
    world.git(&["rebase", "--quiet", "main"]);
    world.run(&["review"]).exits(0);
    commit_on_main(&world, "a.txt", "theirs\n");
    let before = world.git(&["for-each-ref"]);
    world.run(&["land"]).exits(1).says("conflicts with its base in a.txt");
    assert_eq!((world.git(&["for-each-ref"]), world.calls().len()), (before, 1));

    world.git(&["merge", "--quiet", "--no-edit", "--strategy-option=ours", "main"]);
    world.run(&["land"]).exits(1).says("not what the last review saw");
    world.run(&["review"]).exits(0);
    world.run(&["land"]).exits(0);
}

#[test]
fn land_checks_the_tree_on_the_current_base() {
    let world = on_a_branch("");
    world.write("tests/b_test.sh", "! test -e b.txt\n").commit().run(&["review"]).exits(0);
    commit_on_main(&world, "b.txt", "theirs\n");
    let before = world.git(&["for-each-ref"]);
    world.run(&["land"]).exits(1).says("the checks fail");
    assert_eq!((world.git(&["for-each-ref"]), world.calls().len()), (before, 1));
}

#[test]
fn a_held_path_waits_for_a_yes() {
    let world = on_a_branch("");
    world.write("CLAUDE.md", "Be brief.\n").commit().run(&["review"]).exits(0);
    assert_eq!(world.run(&["land", "--json"]).exits(3).json()["question"]["kind"], "hold");
    world.run(&["review"]).exits(0);
    world.run(&["land"]).exits(3);
    world.run(&["answer", ID, "yes"]).exits(0);
    world.run(&["land"]).exits(0);
    assert_eq!(world.git(&["show", "main:CLAUDE.md"]), "Be brief.");
}

#[test]
fn a_failing_check_and_a_deleted_test_block_and_nothing_repairs_them() {
    let world = on_a_branch("");
    world.configure("[checks]\nlint = 'sh check.sh'\nlint_fix = 'echo >a.txt'");
    world.write("a.txt", "BROKEN\n").run(&["review"]).exits(1).says("A check fails");
    assert_eq!(world.calls(), [format!("review {ID} 1")]);
    assert!(!world.prompt("review", ID, 1).contains("Checks that passed"));
    fs::remove_file(world.repo.join("tests/greeting_test.sh")).unwrap();
    world.write("tests/other.sh", "true\n").write("a.txt", "fine\n").run(&["review"]).exits(1).says("weakens a test");
}

#[test]
fn every_reviewer_must_answer_and_no_checks_are_needed() {
    let world = on_a_branch(STRICT);
    let config = world.home.join(".config/shipwheel/config.toml");
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("test = 'sh check.sh'", "")).unwrap();
    let second = |script| {
        format!("[roles]\nreview = ['scripted', 'other']\n[agents.other]\ncommand = ['sh', '-c', '''{script}''']")
    };
    world.write(".shipwheel/config.toml", &second("echo LGTM"));
    world.write("a.txt", "an answer\n").run(&["review"]).exits(1).says("bad_verdict");
    world.write(".shipwheel/config.toml", &second(r#"echo "{\"verdict\": {\"findings\": []}}""#));
    world.run(&["review"]).exits(0);
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn an_old_ledger_does_not_haunt_new_work() {
    let findings =
        |world: &World| world.run(&["review", "--json"]).exits(0).json()["findings"].as_array().unwrap().len();
    let world = World::new(STRICT);
    world.write("a.txt", "the wrong answer\n").run(&["review"]).exits(1);
    world.write("a.txt", "fixed, and committed with no review\n").commit().write("b.txt", "new work\n");
    assert_eq!(findings(&world), 0);

    world.commit().git(&["switch", "--quiet", "--create", "work"]);
    world.write("a.txt", "the wrong answer\n").commit().run(&["review"]).exits(1);
    world.git(&["switch", "--quiet", "main"]);
    world.git(&["branch", "--quiet", "-D", "work"]);
    world.git(&["switch", "--quiet", "--create", "work"]);
    assert_eq!(findings(world.write("a.txt", "another idea\n").commit()), 0);

    world.run(&["land"]).exits(0);
    world.run(&["review"]).exits(0).says("Nothing to review");
    world.write("a.txt", "and more\n").commit().run(&["land"]).exits(1);
    world.run(&["review"]).exits(0);
    world.run(&["land"]).exits(0);
    assert_eq!(world.git(&["show", "main:a.txt"]), "and more");
}

#[test]
fn the_base_is_remembered_and_part_of_a_branch_does_not_approve_the_whole() {
    let world = on_a_branch("");
    world.write("a.txt", "first\n").commit().git(&["branch", "develop"]);
    world.write("b.txt", "second\n").commit().run(&["review", "--base", "nowhere"]).exits(2).says("nowhere");
    world.run(&["review", "--base", "HEAD~1"]).exits(0);
    world.run(&["land"]).exits(1);
    world.run(&["review", "--base", "develop"]).exits(0);
    world.run(&["land"]).exits(0).says("Landed on develop");
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn qa_offers_its_tests_and_taking_them_needs_no_new_review() {
    let world = on_a_branch(r#"qa() { echo 'grep -q right a.txt' >tests/a_test.sh; judged; }"#);
    world.write("a.txt", "the right answer\n").run(&["review"]).exits(0);
    let before = belongings(&world);
    world.run(&["qa"]).exits(0).says("git apply");
    world.git(&["gc", "--quiet", "--prune=now"]);
    let apply = world.run(&["qa", "--json"]).exits(0).json()["apply"].as_str().unwrap().to_owned();
    assert_eq!(belongings(&world), before);
    assert!(world.command("sh").args(["-c", &apply]).status().unwrap().success());
    world.commit().run(&["land"]).exits(0);
    assert_eq!(world.git(&["show", "main:tests/a_test.sh"]), "grep -q right a.txt");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_test_of_qa_that_fails_blocks_until_a_review_finds_it_fixed() {
    let world = on_a_branch(&format!("{STRICT}\nqa() {{ echo 'grep -q right a.txt' >tests/a_test.sh; judged; }}"));
    world.write("a.txt", "some answer\n").commit();
    for _ in 0..2 {
        world.run(&["qa"]).exits(1).says("A test that QA added fails").says("git apply");
    }
    world.write("a.txt", "the right answer\n").commit().run(&["qa"]).exits(1).says("QA did not run");
    world.run(&["review"]).exits(0);
    world.run(&["qa"]).exits(0);
    assert_eq!(world.calls(), [format!("qa {ID} 1"), format!("review {ID} 2"), format!("qa {ID} 2")]);
}

#[test]
fn a_review_goes_on_beside_a_running_loop() {
    let world = World::new("dev() { await go; work; finished; }");
    let running = world.issue(1, "Do it.").start(&["loop", "--jobs", "1"]);
    wait_until(|| !world.calls().is_empty());
    world.write("a.txt", "mine\n").run(&["review"]).exits(0);
    world.release("go");
    running.finish().exits(0);
    assert_eq!((world.landed(), world.read("a.txt")), (vec!["1".into()], "mine\n".into()));
    world.run(&["review"]).exits(0);
    assert_eq!(world.calls().iter().filter(|call| call.contains("branch:main")).count(), 1);
}

#[test]
fn a_killed_review_carries_on() {
    let world = on_a_branch("review() { [ $CALL = 2 ] || await never; judged; }");
    let running = world.write("a.txt", "mine\n").start(&["review"]);
    wait_until(|| !world.calls().is_empty());
    world.run(&["qa"]).exits(2).says("is running");
    drop(running);
    world.run(&["review"]).exits(0);
}

#[test]
fn work_that_moves_to_another_branch_takes_its_ledger_along() {
    let world = World::new(STRICT);
    world.write("a.txt", "the wrong answer\n").run(&["review"]).exits(1);
    world.git(&["switch", "--quiet", "--create", "draft"]);
    world.commit().run(&["review"]).exits(1).says("branch:draft");
    world.write("a.txt", "the right answer\n").commit().run(&["review"]).exits(0).says("F1 fixed");
    world.git(&["branch", "--move", "work"]);
    world.run(&["land"]).exits(0);
    assert_eq!((world.calls().len(), &world.status(ID)["status"]), (2, &"shipped".into()));
}

#[test]
fn a_branch_cut_from_origin_is_not_charged_with_what_the_local_base_lacks() {
    let world = on_a_branch("");
    world.write("theirs.txt", "from upstream\n").commit().git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    world.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    world.write("a.txt", "mine\n").commit().run(&["review"]).exits(0);
    assert!(!world.prompt("review", ID, 1).contains("from upstream"));
    world.run(&["review", "--base", "origin/main"]).exits(0).says("against main");
    world.run(&["review", "--base", "HEAD"]).exits(0).says("Nothing to review");
    world.run(&["land"]).exits(0);
    assert_eq!((world.git(&["diff", "--name-only", "main~", "main"]), world.calls().len()), ("a.txt".into(), 1));
}

#[test]
fn reviewing_one_commit_after_another_starts_a_ledger_for_each() {
    let world = World::new(STRICT);
    world.write("b.txt", "first\n").commit().write("a.txt", "the wrong answer\n").commit();
    world.run(&["review", "--base", "HEAD~"]).exits(1);
    world.agent("").write("b.txt", "unrelated\n").commit().run(&["review", "--base", "HEAD~"]).exits(0);
}

#[test]
fn the_real_claude_reviews_and_notes_with_no_config_and_no_checks() {
    let mut world = World::bare();
    let _model = world.real_agents(|turn| match turn.role {
        Role::Note => vec![Step::verdict(json!({"summary": "Greets the world.", "notes": {"tradeoffs": ["English only."]}}))],
        _ => {
            let finding = json!({"severity": "critical", "category": "logic", "title": "Misspelled", "problem": "It shows.",
                "file": "greeting.txt", "quote": "helo world"});
            vec![turn.judged(json!([finding]), json!([]))]
        }
    });
    world.write("greeting.txt", "helo world\n").run(&["review"]).exits(1).says("critical[F1]: Misspelled");
    world.run(&["note"]).exits(0).says("English only.");
    assert_eq!(world.git(&["status", "--short", "--ignored"]), "?? greeting.txt");
}

#[test]
fn land_killed_at_any_point_lands_once_and_ships_its_issue() {
    for point in 1.. {
        let world = on_a_branch("");
        world.issue(3, "Answer it.").write("a.txt", "mine\n").commit().run(&["review"]).exits(0);
        let mut doomed = world.shipwheel(&["land", "--issue", "3"]);
        let ending = Running::start(doomed.env("SHIPWHEEL_FAILPOINT", point.to_string())).finish();
        world.run(&["land", "--issue", "3"]).exits(0);
        assert_eq!(world.git(&["rev-list", "--count", "work..main"]), "1", "{}", ending.stderr);
        assert_eq!([ID, "3"].map(|id| world.status(id)["status"].clone()), ["shipped"; 2], "{}", ending.stderr);
        if ending.code.is_some() {
            break;
        }
    }
}
