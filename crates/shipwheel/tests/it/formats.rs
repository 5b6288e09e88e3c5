//! Backlogs as other tools and other people write them, from the file to the base branch.

use std::fs;

use serde_json::json;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::Step;

use crate::real::openings;
use crate::world::World;

type Files = &'static [(&'static str, &'static str)];

const RALPH: &str = r#"{"userStories": [
    {"id": "US-003", "title": "Third", "priority": 3, "passes": false},
    {"id": "US-001", "title": "First", "priority": 1, "passes": true},
    {"id": "US-002", "title": "Second", "priority": 2, "passes": false}]}"#;
const BEADS: &str = r#"{"id": "pm-a", "title": "First", "status": "closed"}
{"id": "pm-b.1", "title": "Third", "status": "open", "dependencies": [{"issue_id": "pm-b.1", "depends_on_id": "pm-c", "type": "blocks"}]}
{"id": "pm-c", "title": "Second", "status": "open"}"#;
const TASK_MASTER: &str = r#"{"master": {"tasks": [
    {"id": 1, "title": "First", "status": "done"},
    {"id": 2, "title": "Both", "status": "pending",
     "subtasks": [{"id": 1, "title": "Third", "dependencies": [2]}, {"id": 2, "title": "Second"}]}]}}"#;

#[test]
fn every_format_ships_in_its_order_and_is_then_known_to_the_views_and_interventions() {
    // The files, the value of `--from`, and the ids of the one that is done, the one that ships and the one that fails.
    let formats: [(Files, &str, [&str; 3]); 9] = [
        (
            &[
                (".autoresearch/issues/issue-001-a.md", "# First\n\nStatus: done\n"),
                (".autoresearch/issues/issue-002-b.md", "# Third\n\n## Dependencies\nIssue #3\n"),
                (".autoresearch/issues/issue-003-c.md", "# Second\n\n## Dependencies\nNone\n"),
            ],
            "",
            ["1", "3", "2"],
        ),
        (
            &[
                ("backlog/completed/task-1 - First.md", "---\nid: task-1\ntitle: First\nstatus: Done\n---\n"),
                ("backlog/tasks/task-2 - Third.md", "---\nid: task-2\ntitle: Third\ndependencies: [task-3.10]\n---\n"),
                ("backlog/tasks/task-3.10 - Second.md", "---\nid: task-3.10\ntitle: Second\nstatus: To Do\n---\n"),
            ],
            "backlog",
            ["task-1", "task-3.10", "task-2"],
        ),
        (&[("prd.json", RALPH)], "prd.json", ["US-001", "US-002", "US-003"]),
        (&[(".beads/issues.jsonl", BEADS)], ".beads", ["pm-a", "pm-c", "pm-b.1"]),
        (
            &[("specs/001-x/tasks.md", "# Tasks\n\n- [x] T001 First\n- [ ] T002 [P] Second\n- [ ] T002a Third\n")],
            "specs/001-x",
            ["T001", "T002", "T002a"],
        ),
        (
            &[(".kiro/specs/x/tasks.md", "- [x] 1. First\n- [ ] 2. Both\n  - [-] 2.1 Second\n  - [ ] 2.2 Third\n")],
            ".kiro",
            ["1", "2.1", "2.2"],
        ),
        (&[(".taskmaster/tasks/tasks.json", TASK_MASTER)], ".taskmaster", ["1", "2.2", "2.1"]),
        (
            &[
                ("docs/sprint-status.yaml", "development_status:\n  1-1-a: done\n  1-2-b: drafted\n  1-3-c: backlog\n"),
                ("docs/stories/1-2-b.md", "# Second\n"),
                ("docs/stories/1-3-c.md", "# Third\n"),
            ],
            "docs",
            ["1-1-a", "1-2-b", "1-3-c"],
        ),
        (&[("TODO.md", "- [x] First\n- [ ] Second\n- [ ] Third\n")], "TODO.md", ["1", "2", "3"]),
    ];
    for (files, from, [done, second, third]) in formats {
        let world = World::new(&format!(
            r#"dev() {{ work; if [ "$ITEM $CALL" = '{third} 1' ]; then failure issue_unclear; else finished; fi; }}"#
        ));
        files.iter().for_each(|(path, text)| _ = world.write(path, text));
        let command: Vec<_> =
            ["loop"].into_iter().chain(["--from", from].into_iter().filter(|_| !from.is_empty())).collect();
        world.run(&command).exits(1);
        assert_eq!(
            [done, second, third].map(|id| world.status(id)["status"].clone()),
            ["shipped", "shipped", "failed"]
        );
        assert_eq!(world.status(third)["depends_on"], json!([second]), "{from}");
        world.run(&["show", second]).exits(0).says("Second");
        world.run(&["retry", third]).exits(0);
        world.run(&["steer", third, "Use tabs"]).exits(0);
        world.run(&command).exits(0);
        assert!(world.prompt("dev", third, 2).contains("Use tabs"), "{from}");
        assert_eq!((world.git(&["log", "-2", "--format=%s"]), world.calls_to("dev")), ("Third\nSecond".into(), 3));
        assert!(files.iter().all(|(path, text)| world.read(path) == *text), "{from}");
    }
}

#[test]
fn a_prerequisite_cited_by_its_url_at_origin_is_the_local_issue() {
    let world = World::new("");
    world.issue(1, "").issue(2, "Depends on: https://github.com/acme/widgets/issues/1");
    world.issue(3, "Depends on: acme/widgets#1").issue(4, "Depends on: https://github.com/acme/gears/issues/1");
    world.git(&["remote", "add", "origin", "git@github.com:Acme/widgets.git"]);
    let ran = world.run(&["loop", "--dry-run", "--json"]).exits(0);
    assert_eq!(["2", "3"].map(|id| ran.item(id)["depends_on"].clone()), [json!(["1"]), json!(["1"])]);
    assert_eq!(ran.item("4")["status"], "blocked");
}

#[test]
fn an_issue_and_a_config_saved_on_windows_give_the_same_plan() {
    let world = World::new("");
    let (issue, config) =
        ("---\nlane: full\n---\n\n# 发送器\n\n## DEPENDENCIES\n\n\n#1\n", "\n[gate]\nmax_rounds = 5\n");
    world.issue(1, "").write(".shipwheel/issues/2.md", issue).configure(config);
    let plan = world.run(&["loop", "--dry-run", "--json"]).exits(0);
    assert_eq!(plan.item("2")["depends_on"], json!(["1"]));
    let savings: [fn(String) -> Vec<u8>; 2] =
        [String::into_bytes, |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for save in savings {
        for (path, text) in [(".shipwheel/issues/2.md", issue), (".shipwheel/config.toml", config)] {
            fs::write(world.repo.join(path), save(format!("\u{feff}{}", text.replace('\n', "\r\n")))).unwrap();
        }
        assert_eq!(world.run(&["loop", "--dry-run", "--json"]).exits(0).stdout, plan.stdout);
    }
}

#[test]
fn a_300_kb_issue_that_looks_like_a_flag_a_command_or_a_mention_reaches_claude_whole() {
    let mut world = World::new("");
    let model = world.real_agents(|turn| match turn.role {
        Role::Dev => {
            vec![Step::verdict(json!({"status": "blocked", "summary": "No."}))]
        }
        _ => turn.as_usual(),
    });
    let filler: String = (0..20_000).map(|line| format!("line {line} 文本\n")).collect();
    let bodies = ["--help", "/clear", "@private.txt"].map(|start| format!("{start}\n{filler}the end"));
    world.write("private.txt", "not for the model\n").commit().configure("roles.default = 'claude'");
    for (id, body) in bodies.iter().enumerate() {
        world.write(&format!(".shipwheel/issues/{id}.md"), body);
    }
    world.run(&["loop"]).exits(1);
    let sent: Vec<_> = openings(&model).iter().map(|request| request.system() + &request.prompt()).collect();
    assert!(bodies.iter().all(|body| body.len() > 300_000 && sent.iter().any(|text| text.contains(body))));
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains("not for the model")));
}

#[test]
fn titles_and_ids_stay_text_in_branches_trailers_paths_and_the_terminal() {
    let world = World::new("dev() { echo x >\"$(date +%s)-$$.txt\"; finished; }");
    let stories = [
        ("1", "--force $(touch pwned) `touch pwned`; ../../x.lock"),
        ("2", "a\n\nShipwheel-Item: local:9:0000\nCloses #9"),
        ("3", "\u{1b}[2J\u{1b}]0;owned\u{7}\r\u{202e}txt"),
        ("4", "修复 发送器 🚀"),
        ("5", "@{-1} ~^:?*[\\"),
        ("-x..y z", &"long ".repeat(400)),
    ]
    .map(|(id, title)| json!({"id": id, "title": title, "dependsOn": []}));
    world.write("prd.json", &json!({"userStories": stories}).to_string()).configure("docs.issues = true");
    let commands = [
        &["loop", "--from", "prd.json", "--dry-run"][..],
        &["loop", "--from", "prd.json"],
        &["status"],
        &["show", "3"],
        &["log", "3"],
    ];
    for ran in commands.map(|command| world.run(command).exits(0)) {
        let printed = ran.stdout + &ran.stderr;
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{printed:?}");
    }
    assert_eq!(
        world.git(&["log", "--format=%B"]).lines().filter(|line| line.starts_with("Shipwheel-Item:")).count(),
        6
    );
    assert_eq!(world.sh("ls ..; find .. -name 'pwned' -o -name 'x.lock'"), "agent.sh\nhome\nlog\nrepo");
    assert_eq!(world.sh("ls docs/development | wc -l").trim(), "6");
}

#[test]
fn a_tools_documents_reach_dev_and_review() {
    const LIST: &str = "- [ ] 1. Both\n  - [ ] 1.1 Build it\n";
    let formats: [(Files, &str, &str); 4] = [
        (
            &[
                ("openspec/changes/x/tasks.md", "## 1. Both\n- [ ] 1.1 Build it\n"),
                ("openspec/changes/x/proposal.md", "The proposal's reason."),
                ("openspec/changes/x/design.md", "The design's choice."),
                ("openspec/changes/x/specs/cards/spec.md", "The system SHALL list cards."),
            ],
            "openspec",
            "1.1",
        ),
        (
            &[
                (".kiro/specs/x/tasks.md", LIST),
                (".kiro/specs/x/requirements.md", "The system SHALL list cards."),
                (".kiro/specs/x/design.md", "The design's choice."),
            ],
            ".kiro",
            "1.1",
        ),
        (
            &[
                (".taskmaster/tasks/tasks.json", r#"{"master": {"tasks": [{"id": 1, "title": "Build it"}]}}"#),
                (".taskmaster/docs/prd.txt", "The proposal's reason."),
            ],
            ".taskmaster",
            "1",
        ),
        (
            &[
                ("_bmad-output/implementation-artifacts/sprint-status.yaml", "development_status:\n  1-1-a: backlog\n"),
                ("_bmad-output/planning-artifacts/prd.md", "The proposal's reason."),
                ("_bmad-output/planning-artifacts/architecture.md", "The design's choice."),
                ("_bmad-output/planning-artifacts/epics.md", "### Story 1.1: Build it\n\nList the cards.\n"),
            ],
            "_bmad-output",
            "1-1-a",
        ),
    ];
    for (files, from, id) in formats {
        let world = World::new("");
        files.iter().for_each(|(path, text)| _ = world.write(path, text));
        world.run(&["loop", "--from", from]).exits(0);
        for prompt in [world.input("dev", id, 1).to_string(), world.input("review", id, 1).to_string()] {
            let mut documents = files.iter().filter(|(_, text)| text.starts_with("The "));
            assert!(
                prompt.contains("Build it") && documents.all(|(_, text)| prompt.contains(text)),
                "{from}: {prompt}"
            );
        }
    }
}
