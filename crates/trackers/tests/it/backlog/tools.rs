//! Kiro, OpenSpec, Task Master and BMAD.

use serde_json::json;
use shipwheel_trackers::local::backlog_of;

use super::{Checkout, assert_blocked, plan};

const KIRO: &str = "# Implementation Plan

- [x] 1. Set up
- [ ] 1. Set up
- [-] 2. Cards
  - [-] 2.1 Store cards
    - _Requirements: 3.1, 4_
  - [ ]* 2.2 Write property tests
  - [ ] 2.3 List cards
- [ ] 3. Filters
- [ ] 3.1 By colour
- [ ] 4. Export
  - Write a CSV file
- [ ] 4.1 Write tests for the export
- [ ] 5. Release
- [ ]\\* 5.1 Try it by hand
";

#[test]
fn kiro_builds_sub_tasks_in_order_and_nothing_waits_for_an_optional_one() {
    let checkout = Checkout::with(&[
        (".kiro/specs/cards/tasks.md", KIRO),
        (".kiro/specs/cards/requirements.md", "Needs"),
        (".kiro/specs/cards/design.md", "Shape"),
        (".kiro/steering/product.md", "# Not an issue"),
    ]);
    for path in [".", ".kiro", ".kiro/specs", ".kiro/specs/cards", ".kiro/specs/cards/tasks.md"] {
        let backlog = checkout.load_from(path).unwrap();
        let expected = [
            "1 done",
            "2.1 <- 1",
            "2.2 <- 2.1",
            "2.3 <- 2.1",
            "3.1 <- 2.3",
            "4 <- 3.1",
            "4.1 <- 4",
            "5 <- 4.1",
            "5.1 <- 5",
        ];
        assert_eq!(plan(&backlog), expected);
        let background = backlog.tasks[1].background.as_ref().unwrap();
        assert!(background.starts_with("Needs\n\nShape\n\nThe task is one part of 2, \"Cards\""), "{background}");
        assert_eq!(
            [2, 3].map(|at| backlog.tasks[at].key().to_string()),
            ["iro-specs-cards-tasks-md-7fb7be:item-1:b9bbd199", "iro-specs-cards-tasks-md-7fb7be:2.3:6bdd0c19"],
            "what 0.1 called them"
        );
    }
}

#[test]
fn an_optional_task_is_found_however_it_is_spaced() {
    for line in ["- [ ] * 2 B", "-\u{a0}[\u{a0}]*\u{a0}2\u{a0}B", "- [ ] 2* B"] {
        let checkout = Checkout::with(&[("tasks.md", &format!("- [ ] 1. A\n{line}\n- [ ] 3. C"))]);
        assert_eq!(plan(&checkout.load_from("tasks.md").unwrap()), ["1", "2 <- 1", "3 <- 1"], "{line}");
    }
}

#[test]
fn an_openspec_change_brings_its_proposal_design_and_specs() {
    let checkout = Checkout::with(&[
        ("openspec/project.md", "# Not an issue"),
        ("openspec/changes/archive/old/tasks.md", "- [ ] 1.1 Old"),
        ("openspec/changes/cards/tasks.md", "## 1. Acceptance tests\n- [ ] 1.1 Only task"),
        ("openspec/changes/cards/proposal.md", "Why"),
        ("openspec/changes/cards/design.md", "How"),
        ("openspec/changes/cards/specs/board/spec.md", "What"),
        ("openspec/changes/idea/proposal.md", "Maybe"),
    ]);
    let backlog = checkout.load_from("openspec").unwrap();
    assert_eq!(plan(&backlog), ["1.1"]);
    assert_eq!(backlog.tasks[0].background.as_deref(), Some("Why\n\nHow\n\nWhat"));
    assert!(checkout.load_from("openspec/changes/idea").unwrap_err().to_string().ends_with("no tasks.md yet"));

    checkout.write("openspec/changes/cards/design.md", "long ".repeat(50_000));
    let backlog = checkout.load_from("openspec").unwrap();
    assert!(backlog.tasks[0].background.as_ref().unwrap().ends_with("of them: openspec/changes/cards/design.md"));
    assert!(backlog.warnings[0].contains("design.md"));
}

#[test]
fn task_masters_subtasks_are_the_work_of_the_current_tag() {
    let tasks = json!([
        {"id": 1, "title": "A", "status": "done"},
        {"id": "2", "title": "B", "details": "Use a queue", "priority": "high", "dependencies": [1], "subtasks": [
            {"id": 1, "title": "B1", "status": "pending", "dependencies": [4]},
            {"id": 2, "title": "B2", "dependencies": [1], "testStrategy": "Fill it"},
            {"id": 3, "title": "B3", "status": "cancelled"},
        ]},
        {"id": 3, "title": "C", "status": "pending", "dependencies": ["2"]},
        {"id": 4, "title": "D", "status": "review"},
    ]);
    let tagged = json!({"master": {"tasks": tasks}, "next": {"tasks": [{"id": 1, "title": "A"}]}});
    let checkout =
        Checkout::with(&[(".taskmaster/tasks/tasks.json", &tagged.to_string()), (".taskmaster/docs/prd.txt", "PRD")]);
    let master = checkout.load_from(".taskmaster").unwrap();
    let expected =
        ["1 done", "2 withdrawn", "2.1 <- 1 4", "2.2 <- 1 2.1", "2.3 withdrawn", "3 <- 2.1 2.2", "4 withdrawn"];
    assert_eq!(plan(&master), expected);
    let task = &master.tasks[3];
    assert!(task.body.ends_with("Fill it") && task.priority == Some(1));
    assert!(task.background.as_ref().is_some_and(|text| text.starts_with("PRD") && text.ends_with("Use a queue")));
    assert!(master.warnings[0].contains("and not next"));

    checkout.write(".taskmaster/state.json", r#"{"currentTag": "next"}"#);
    let next = checkout.load_from(".").unwrap();
    assert_eq!(plan(&next), ["1"]);
    assert_ne!(next.tasks[0].key(), master.tasks[0].key());
    assert_eq!(checkout.load_from(backlog_of(&next.tasks[0])).unwrap().tasks[0].key(), next.tasks[0].key());
}

const SPRINT: &str = "story_location: {project-root}/_bmad-output/implementation-artifacts

development_status:
  epic-1: in-progress
  1-1-sign-up: done
  1-2-sign-in: review # Since Monday
  1-3-sign-out: ready-for-dev
  # Still only in the epic.
  1-4-reset: \"backlog\"
  1-5-lost: backlog
  epic-1-retrospective: optional

  epic-2: deferred
  2-1-cards: backlog

action_items:
  - epic: 1
";

#[test]
fn bmads_sprint_file_orders_stories_from_their_files_or_their_epics() {
    let epics = "## Epic 1: Accounts\n\n### Story 1.4: Reset\n\n**Acceptance Criteria:**\n\n**Given** a user\n**Then** a mail goes\n\n\
                 ## Epic 2: Cards\n\n### Story 2.1: Cards\n\nText";
    let checkout = Checkout::with(&[
        ("_bmad-output/implementation-artifacts/sprint-status.yaml", SPRINT),
        ("_bmad-output/implementation-artifacts/1-3-sign-out.md", "# Story 1.3: Sign out\n\nStatus: draft"),
        ("_bmad-output/implementation-artifacts/1-9-stray.md", "# Story 1.9: Stray"),
        ("_bmad-output/planning-artifacts/epics.md", epics),
        ("_bmad-output/planning-artifacts/prd.md", "PRD"),
        ("_bmad-output/planning-artifacts/architecture/data.md", "Tables"),
    ]);
    let backlog = checkout.load_from("_bmad-output").unwrap();
    let expected = [
        "1-1-sign-up done",
        "1-2-sign-in withdrawn",
        "1-3-sign-out <- 1-1-sign-up",
        "1-4-reset <- 1-3-sign-out",
        "1-5-lost blocked <- 1-4-reset",
        "2-1-cards withdrawn",
    ];
    assert_eq!(plan(&backlog), expected);
    assert_eq!(backlog.tasks[2].key().as_str(), "implementation-artifacts-c3b985:1:1518c5a3", "what 0.1 called it");
    assert_eq!(backlog.tasks[3].criteria, ["Given a user Then a mail goes"]);
    assert_eq!(backlog.tasks[3].background.as_deref(), Some("PRD\n\nTables"));
    assert_blocked(&backlog.tasks[4], "add 1-5-lost.md");
    assert!(backlog.warnings[0].contains("1-9-stray.md"));

    checkout.write("_bmad-output/implementation-artifacts/1-4-reset.md", "# Story 1.4: Reset");
    let later = checkout.load_from("_bmad-output/implementation-artifacts/sprint-status.yaml").unwrap();
    assert_eq!(later.tasks[3].key(), backlog.tasks[3].key());
}

#[test]
fn bmads_story_files_alone_give_their_numbers_and_statuses() {
    let checkout = Checkout::with(&[
        ("docs/stories/1.2.story.md", "# Story 1.2: B\n\n## Status\n\nDone"),
        ("docs/stories/1.10.cards.md", "# Story 1.10: C\n\n## Status\n\nApproved"),
        ("docs/stories/2.1.story.md", "# Story 2.1: D\n\n## Status: Draft"),
        ("docs/stories/notes.md", "# Notes"),
        ("docs/prd.md", "PRD"),
    ]);
    let backlog = checkout.load_from("docs/stories").unwrap();
    assert_eq!(plan(&backlog), ["1.2 done", "1.10 <- 1.2", "2.1 withdrawn"]);
    assert_eq!(backlog.tasks[1].background.as_deref(), Some("PRD"));
    assert!(backlog.warnings[0].contains("notes.md"));
}
