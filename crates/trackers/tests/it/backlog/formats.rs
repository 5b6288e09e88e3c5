use serde_json::json;

use super::{Checkout, assert_blocked, plan};

#[test]
fn ralph_stories_form_a_chain_by_priority_that_a_finished_one_does_not_break() {
    let prd = json!({"description": "Cards", "userStories": [
        {"id": "US-003", "title": "C", "priority": 10, "passes": false, "description": "Depends on US-009"},
        {"id": "US-001", "title": "A", "priority": 1, "acceptanceCriteria": ["Builds", "# of rows is 2"]},
        {"id": "US-002", "title": "B", "priority": 2, "passes": true},
    ]});
    let backlog = Checkout::with(&[("ralph/prd.json", &format!("\u{feff}{prd}"))]).load_from("ralph").unwrap();
    assert_eq!(plan(&backlog), ["US-001", "US-002 done", "US-003 <- US-001 US-002"]);
    assert_eq!(backlog.tasks[0].criteria, ["Builds", "# of rows is 2"]);
    assert_eq!(backlog.tasks[0].background.as_deref(), Some("Cards"));
}

#[test]
fn ralph_stories_that_declare_dependencies_form_no_chain() {
    let prd = json!({"userStories": [
        {"id": "US-001", "title": "A"}, {"id": "US-002", "title": "B"},
        {"id": "US-003", "title": "C", "dependsOn": ["us-001", "US-009"]},
        {"title": "No id"}, {"id": "US-005", "title": "E", "passes": "soon"},
        {"id": "US-006", "title": "F"}, {"id": "US-006", "title": "G"},
    ]});
    let backlog = Checkout::with(&[("prd.json", &prd.to_string())]).load_from("prd.json").unwrap();
    assert_eq!(plan(&backlog)[..3], ["US-001", "US-002", "US-003 <- US-001 US-009"]);
    let causes = ["story 4: it has no `id`", "`passes`", "more than one", "more than one"];
    backlog.tasks[3..].iter().zip(causes).for_each(|(task, cause)| assert_blocked(task, cause));
}

#[test]
fn beads_wait_only_for_what_blocks_them() {
    let link = |to, kind| json!({"issue_id": "pm-ax3.4", "depends_on_id": to, "type": kind});
    let lines = [
        json!({"id": "pm-ax3", "title": "Epic", "status": "open", "issue_type": "epic"}).to_string(),
        json!({"id": "pm-b1", "title": "B", "status": "closed"}).to_string(),
        json!({"id": "pm-ax3.4", "title": "A", "status": "in_progress", "priority": 0, "description": "Needs pm-c2",
               "acceptance_criteria": "- one\n- two",
               "dependencies": [link("pm-ax3", "parent-child"), link("pm-b1", "blocks"), link("pm-c2", "related")]})
        .to_string(),
        String::new(),
        "{\"id\": \"pm-cut".into(),
        json!({"id": "pm-c2", "title": "Merge", "issue_type": "merge-request"}).to_string(),
        json!({"id": "pm-d3", "title": "Gone", "status": "tombstone"}).to_string(),
    ];
    let backlog = Checkout::with(&[(".beads/issues.jsonl", &lines.join("\r\n"))]).load_from(".beads").unwrap();
    assert_eq!(plan(&backlog), ["pm-b1 done", "pm-ax3.4 <- pm-b1", "line-5 blocked"]);
    assert_eq!((backlog.tasks[1].priority, backlog.tasks[1].criteria.len()), (Some(0), 2));
    assert_blocked(&backlog.tasks[2], ".beads/issues.jsonl: line 5: it is not valid JSON");
}

#[test]
fn backlog_md_tasks_match_whatever_the_prefix_and_its_case() {
    let task = |id, rest| {
        format!(
            "---\nid: {id}\ntitle: >-\n  Task\n  {id}\nassignee:\n  - '@a'\n{rest}\n---\n## Criteria\n- [ ] #3 Is required"
        )
    };
    let checkout = Checkout::with(&[
        ("backlog/config.yml", "project_name: x"),
        ("backlog/completed/back-3 - Old.md", &task("BACK-3", "status: To Do")),
        ("backlog/tasks/back-12.01 - A.md", &task("BACK-12.01", "status: Done\ndependencies: []")),
        ("backlog/tasks/back-12.03 - B.md", &task("BACK-12.03", "dependencies: [task-12.01]\nparent_task_id: task-12")),
        (
            "backlog/tasks/back-12.10 - C.md",
            &task("BACK-12.10", "dependencies:\n  - back-12.03\n  - TASK-3\n  - task-7"),
        ),
    ]);
    for path in ["backlog", "backlog/tasks", "."] {
        let backlog = checkout.load_from(path).unwrap();
        let last = "BACK-12.10 <- BACK-3 BACK-12.03 task-7";
        assert_eq!(plan(&backlog), ["BACK-3 done", "BACK-12.01 done", "BACK-12.03 <- BACK-12.01", last]);
        assert_eq!(backlog.tasks[2].title, "Task BACK-12.03");
    }
}

#[test]
fn spec_kit_tasks_keep_their_file_order() {
    let tasks = "# Tasks\n\n## Format: `[ID] [P?] Description`\n- **[P]**: parallel\n\n## Phase 1\n- [X] T001 Set up\n\
                 - [ ] T002 [P] Lint\n- [ ] **T006a** [P] [US1] Add `src/a.py`\n  - [ ] has a test\n\n  More.\n\n\
                 **Checkpoint**: ready\n\n## Phase 2\n- [ ] T007 Wire up (depends on T001-T002)\n\n\
                 ```\n- [ ] T099 Example\n```\n## Validation\n- [ ] All contracts have tests\n";
    let checkout = Checkout::with(&[("specs/001-a/tasks.md", tasks), ("specs/001-a/spec.md", "The spec")]);
    for path in ["specs", "specs/001-a", "specs/001-a/tasks.md"] {
        let backlog = checkout.load_from(path).unwrap();
        assert_eq!(plan(&backlog), ["T001 done", "T002 <- T001", "T006a <- T002", "T007 <- T001 T002 T006a"]);
        let task = &backlog.tasks[2];
        assert_eq!((&*task.title, task.background.as_deref()), ("Add src/a.py", Some("The spec")));
        assert_eq!(task.criteria, ["has a test"]);
        assert!(task.body.contains("More.") && !task.body.contains("Checkpoint"), "{}", task.body);
        assert!(backlog.warnings[0].contains("left out 1"));
    }
}

#[test]
fn a_prerequisite_further_down_a_list_makes_no_cycle() {
    let checkout = Checkout::with(&[("tasks.md", "- [ ] T001 A (depends on T003)\n- [ ] T002 B\n- [ ] T003 C\n")]);
    assert_eq!(plan(&checkout.load_from("tasks.md").unwrap()), ["T001 <- T003", "T002 <- T001", "T003"]);
}

#[test]
fn any_checklist_is_a_backlog_whose_keys_survive_a_new_line() {
    let list =
        "- [x] S3 uploads\n-[] 404 page\n* a note\n\n1. [ ] Docs (depends on #1)\n2. [ ] ~~Dropped~~\n3. [ ] Release\n";
    let checkout = Checkout::with(&[("TODO.md", list)]);
    let before = checkout.load_from("TODO.md").unwrap();
    assert_eq!(plan(&before), ["1 done", "2 <- 1", "3 <- 1", "4 <- 2 3"]);
    checkout.write("TODO.md", format!("- [ ] New\n{list}"));
    let moved = &checkout.load_from("TODO.md").unwrap().tasks[2];
    assert_eq!((&*moved.title, moved.key()), ("404 page", before.tasks[1].key()));
}

#[test]
fn one_issue_file_is_not_taken_for_a_checklist() {
    let checkout =
        Checkout::with(&[("work/4-a.md", "# A\n## Acceptance Criteria\n- [ ] a\n- [ ] b"), ("work/5-b.md", "# B")]);
    assert_eq!(plan(&checkout.load_from("work/4-a.md").unwrap()), ["4"]);
}

#[test]
fn what_is_no_backlog_is_refused_with_the_cause() {
    let files = [
        ("a.json", "{\n\"userStories\": [,]}", "line 2"),
        ("b.json", "{\"name\": \"x\"}", "`userStories`"),
        ("c.jsonl", "hello", "no line of it"),
        ("d.md", "# Notes", "no checkboxes"),
        ("e.csv", "a,b", "give a folder"),
    ];
    for (name, text, cause) in files {
        let error = Checkout::with(&[(name, text)]).load_from(name).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    let many = Checkout::with(&[("a.jsonl", &"{}\n".repeat(100_001))]);
    assert!(many.load_from("a.jsonl").unwrap_err().to_string().contains("limit of 100000"));
}
