//! Which issues a run takes on, what stops it before it starts, and what it reports.

use std::fs;

use serde_json::{Value, json};

use crate::world::World;

#[test]
fn a_dry_run_prints_the_plan_and_writes_nothing() {
    let world = World::new("");
    world.issue(1, "Depends on: #2").issue(2, "");
    let ran = world.run(&["loop", "--dry-run", "--json"]).exits(0);
    let planned = |id: &str, depends_on: &[&str]| {
        json!({"id": id, "title": format!("Issue {id}"), "status": "pending", "phase": null, "round": 0, "lane": null,
               "depends_on": depends_on, "branch": format!("feat/issue-{id}-issue-{id}"), "cost_usd": 0.0, "reason": null,
               "question": null, "commit": null, "evidence": null})
    };
    assert_eq!(ran.json()["items"], json!([planned("2", &[]), planned("1", &["2"])]));
    assert_eq!(world.run(&["status", "--json"]).exits(0).json()["items"], ran.json()["items"]);
    world.run(&["loop-it", "--dry-run"]).exits(0).says("Issue 1  (after 2)");

    assert!(world.calls().is_empty());
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "?? .shipwheel/");
    assert!(!world.repo.join(".git/shipwheel").exists() && !world.home.join(".local").exists());
}

#[test]
fn a_bad_prerequisite_or_file_blocks_only_the_issues_that_it_touches() {
    let world = World::new("");
    world.issue(1, "Depends on: #2").issue(2, "Depends on: #1").issue(3, "Depends on: #2").issue(4, "Depends on: #99");
    world
        .write(".shipwheel/issues/5.md", "---\ndepends_on: [1\n---\n# Broken\n")
        .issue(7, "Depends on: #5")
        .issue(8, "");
    fs::write(world.repo.join(".shipwheel/issues/6.md"), b"\x89PNG\0\xff\xfe\x80").unwrap();
    let ran = world.run(&["loop", "--json"]).exits(1);
    for (id, why) in [("1", "cycle"), ("2", "cycle"), ("3", "2"), ("4", "99"), ("5", "5.md"), ("6", "6.md"), ("7", "5")]
    {
        let item = ran.item(id);
        assert!(item["status"] == "blocked" && item["reason"].as_str().unwrap().contains(why), "{item}");
    }
    assert_eq!(world.landed(), ["8"]);
}

#[test]
fn issues_that_are_not_work_are_skipped_with_their_label() {
    let (world, labels) = (World::new(""), ["question", "discussion", "duplicate", "invalid", "wontfix"]);
    for label in labels {
        world.write(&format!(".shipwheel/issues/{label}.md"), &format!("---\nlabels: [bug, {label}]\n---\n# Hm\n"));
    }
    let ran = world.run(&["loop", "--json"]).exits(0);
    for label in labels {
        let item = ran.item(label);
        assert!(item["status"] == "skipped" && item["reason"].as_str().unwrap().contains(label), "{item}");
    }
    assert!(world.calls().is_empty());
}

#[test]
fn ids_and_labels_select_issues_and_an_unselected_prerequisite_blocks() {
    let world = World::new("");
    world.issue(1, "").issue(2, "Depends on: #1").write(".shipwheel/issues/3.md", "---\nlabels: [ui]\n---\n# Three\n");
    world.run(&["loop", "--from", "nowhere"]).exits(2).says("check the path");
    world.run(&["loop", "2"]).exits(1).says("not selected");
    world.run(&["loop", "--label", "ui"]).exits(0);
    assert_eq!(world.landed(), ["3"]);
}

#[test]
fn an_ambiguous_prerequisite_is_for_a_person_to_correct() {
    let world = World::new("");
    world
        .write(".shipwheel/issues/issue-001-cards.md", "# Cards")
        .write(".shipwheel/issues/issue-001-login.md", "# Login");
    world.issue(2, "Depends on: #1").run(&["status"]).says("is ambiguous").says("2: correct .shipwheel/issues/");
}

#[test]
fn already_done_counts_only_when_review_confirms_it_and_then_frees_its_dependants() {
    let dev = r#"dev() { if [ $ITEM$CALL = 11 ]; then verdict '{"status": "already_done", "summary": "It greets."}'; else work; finished; fi; }"#;
    let doubting = r#"review() { [ $ITEM$CALL = 11 ] && MET=false; judged; }"#;
    for (review, status, landed) in [("", "skipped", "2"), (doubting, "shipped", "1 2")] {
        let world = World::new(&format!("{dev}\n{review}"));
        world.issue(1, "- [ ] It greets").issue(2, "Depends on: #1");
        assert_eq!(world.run(&["loop", "--json"]).exits(0).item("1")["status"], status);
        assert_eq!(world.landed().join(" "), landed);
    }
}

#[test]
fn a_bad_config_names_the_file_the_line_and_a_hint() {
    let cases = [
        ("jobs = 2\n[gate\n", "config.toml:2"),
        ("\n[gate]\nmax_round = 3\n", "max_rounds"),
        ("jobs = 0\n", "config.toml:1"),
        ("[limits]\nagent_timeout = 'soon'\n", "config.toml:2"),
        ("[roles]\nreview = 'cluade'\n", "config.toml:2"),
    ];
    let world = World::new("");
    for (config, words) in cases {
        world
            .configure(config)
            .issue(1, "")
            .run(&["loop"])
            .exits(2)
            .says(".shipwheel/config.toml:")
            .says(words)
            .says("hint:");
    }
    assert!(world.calls().is_empty());
}

#[test]
fn with_no_agent_or_no_checks_it_stops_and_says_how_to_go_on() {
    let world = World::bare().without_tools();
    world.issue(1, "").run(&["loop"]).exits(2).says("no coding agent").says("npm install");
    world.write(".shipwheel/config.toml", "roles.default = 'mine'\nagents.mine.command = ['sh']\n");
    world.run(&["loop"]).exits(2).says("no checks").says("[checks]");
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.run(&["loop"]).exits(2).says("not in a git repository");
}

#[test]
fn a_red_base_stops_a_loop_before_any_money_is_spent_and_what_lands_on_one_is_green() {
    for command in [&["loop", "--red-base"][..], &["goal", "Make the checks pass"]] {
        let world = World::new("dev() { work; [ $CALL = 1 ] || rm old.txt; finished; }");
        world.write("old.txt", "BROKEN\n").commit().issue(1, "");
        world.run(&["loop"]).exits(2).says("old.txt:BROKEN").says("--red-base");
        assert!(world.calls().is_empty());
        world.run(command).exits(0);
        assert!(!world.repo.join("old.txt").exists());
    }
}

#[test]
fn settings_files_that_are_turned_off_with_dev_null_leave_it_usable() {
    let mut world = World::new("");
    world.configure("checks.test = 'echo >/dev/null && cat /dev/null'").issue(1, "");
    world.git(&["config", "include.path", world.home.join(".gitconfig").to_str().unwrap()]);
    world.env.extend(["GIT_CONFIG_GLOBAL", "KUBECONFIG"].map(|name| (name.into(), "/dev/null".into())));
    world.run(&["loop"]).exits(0);
}

#[test]
fn the_loop_state_file_is_a_view_that_stays_out_of_git() {
    let world = World::new("dev() { work; [ $ITEM = 2 ] && echo BROKEN >>item-2.txt; finished; }");
    world.issue(1, "").issue(2, "").issue(3, "Depends on: #2").run(&["loop"]).exits(1);
    let view: Value = serde_json::from_str(&world.read(".loop-state.json")).unwrap();
    assert_eq!((&view["version"], &view["total_issues"]), (&json!(1), &json!(3)));
    assert_eq!(["1", "2", "3"].map(|id| view["issues"][id]["status"].clone()), ["shipped", "failed", "blocked"]);
    assert_eq!(view["issues"]["2"]["error_class"], "test_failure");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .shipwheel/");

    world.write(".loop-state.json", &view.to_string().replace("failed", "shipped"));
    assert_eq!(world.status("2")["status"], "failed");
}

#[test]
fn devs_note_is_in_the_commit_and_in_show_and_the_log_tells_the_story() {
    let world = World::new(
        r#"dev() { work; verdict '{"status": "done", "summary": "Cached it.", "notes": {"decisions": ["An LRU"],
            "deviations": ["No TTL"], "tradeoffs": ["More memory"], "open_questions": ["How big?"]}}' | tr -d '\n'; }"#,
    );
    world.issue(1, "").run(&["loop"]).exits(0);
    let shown = [&["show", "1"][..], &["show", "1", "implementation"], &["show", "1", "--json"]];
    for text in shown.map(|args| world.run(args).exits(0).stdout).into_iter().chain([world.git(&["log", "-1"])]) {
        assert!(["Cached it.", "An LRU", "No TTL", "More memory", "How big?"].iter().all(|note| text.contains(note)));
    }
    world.run(&["log", "1"]).exits(0).says("checks passed").says("review passed").says("shipped as");
}
