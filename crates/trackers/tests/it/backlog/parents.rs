use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use shipwheel_core::task::Standing;
use shipwheel_trackers::local::Backlog;

use super::{Checkout, plan};

fn bead(id: &str, kind: &str, status: &str, links: &[(&str, &str)]) -> Value {
    let links: Vec<_> = links.iter().map(|(kind, to)| json!({"depends_on_id": to, "type": kind})).collect();
    json!({"id": id, "title": id, "issue_type": kind, "status": status, "dependencies": links})
}

fn load_beads(beads: &[Value]) -> Backlog {
    let lines: Vec<_> = beads.iter().map(Value::to_string).collect();
    Checkout::with(&[("issues.jsonl", &lines.join("\n"))]).load_from("issues.jsonl").unwrap()
}

#[test]
fn children_take_on_their_parents_blockers_and_stand_for_it() {
    let backlog = load_beads(&[
        bead("first", "epic", "open", &[("blocks", "a")]),
        bead("a", "task", "open", &[("parent-child", "first"), ("blocks", "first")]),
        bead("b", "task", "closed", &[("parent_child", "first")]),
        bead("c", "task", "tombstone", &[("parent-child", "first")]),
        bead("second", "epic", "open", &[("blocks", "first")]),
        bead("second.1", "feature", "open", &[]),
        bead("d", "task", "open", &[("parent-child", "second.1")]),
        bead("e", "task", "open", &[("blocks", "second")]),
    ]);
    assert_eq!(plan(&backlog), ["a", "b done", "second.1 withdrawn", "d <- a b", "e <- d"]);
}

#[test]
fn a_deferred_parent_holds_its_children_and_a_closed_one_does_not() {
    let backlog = load_beads(&[
        bead("later", "epic", "deferred", &[]),
        bead("later.1", "task", "open", &[]),
        bead("past", "epic", "closed", &[("blocks", "later")]),
        bead("past.1", "task", "open", &[]),
        bead("past.2", "task", "deferred", &[]),
        bead("a", "task", "open", &[("blocks", "past")]),
    ]);
    assert_eq!(
        plan(&backlog),
        ["later.1 withdrawn", "past done <- later", "past.1", "past.2 withdrawn", "a <- past past.1"]
    );
    assert_eq!(backlog.tasks[0].skip_reason().unwrap(), "its parent later is held back: its status is deferred");
}

#[test]
fn an_epic_without_children_is_complete_only_if_it_lists_its_tasks() {
    let backlog = load_beads(&[
        bead("a", "task", "open", &[]),
        bead("b", "task", "open", &[]),
        bead("listing", "epic", "open", &[("blocks", "a"), ("blocks", "b")]),
        bead("unplanned", "epic", "open", &[("blocks", "a")]),
        bead("c", "task", "open", &[("blocks", "listing"), ("blocks", "unplanned")]),
    ]);
    assert_eq!(plan(&backlog), ["a", "b", "unplanned withdrawn", "c <- a b unplanned"]);
}

#[test]
fn markdown_names_a_parent_or_its_children_in_any_field() {
    let ways = [
        ("# P", "---\nparent_task_id: task-1\n---\n# C"),
        ("# P", "---\nparent: 1\n---\n# C"),
        ("# P", "# C\n\n**Parent:** [the plan](1.md) · Priority: low"),
        ("# P", "# C\n\n## Parent\n\n#1 (follows #3)\n\n#3 is related."),
        ("# P", "# C\n\n| Field | Value |\n|-|-|\n| Epic | #1 |"),
        ("---\ntype: epic\n---\n# P", "---\nepic: 1\n---\n# C"),
        ("---\nchildren: [2]\n---\n# P", "# C"),
        ("# P\n\n## Sub-issues\n- [ ] #2 C\n- [ ] Tidy up, as in #3", "# C"),
        ("# P\n\nLabels: epic\n\n- [ ] #2", "# C"),
    ];
    for (parent, child) in ways {
        let backlog =
            Checkout::with_issues(&[("1.md", parent), ("2.md", child), ("3.md", "# W\nDepends on: #1")]).load();
        assert_eq!(plan(&backlog), ["1 withdrawn", "2", "3 <- 2"], "{parent} / {child}");
        assert!(backlog.tasks[1].background.as_ref().unwrap().contains("# P"));
    }
}

#[test]
fn what_only_looks_like_a_parent_makes_none() {
    for text in
        ["---\nepic: 1\n---\n# C", "# C\nEpic 1: Sign-in", "# C\nParent: None", "# C\n## Subtasks\n- [ ] 1 more test"]
    {
        assert_eq!(plan(&Checkout::with_issues(&[("1.md", "# A"), ("2.md", text)]).load()), ["1", "2"], "{text}");
    }
    let orphan = Checkout::with_issues(&[("2.md", "# C\nParent: #9")]).load();
    assert_eq!(orphan.warnings, ["2 has the parent 9, which is not in the backlog"]);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_the_links_no_parent_is_work_and_no_wait_is_lost(
        links in prop::collection::vec((0..8usize, 0..8usize, any::<bool>()), 0..14),
    ) {
        let ids = ["a", "b", "c", "d", "e", "f", "g", "h"];
        let links: Vec<_> = links.into_iter().filter(|(from, to, _)| from != to).collect();
        let of = |at| links.iter().filter(move |(from, ..)| *from == at);
        let named = |at| of(at).map(|(_, to, is_parent)| (if *is_parent { "parent-child" } else { "blocks" }, ids[*to]));
        let beads: Vec<_> = (0..8).map(|at| bead(ids[at], "task", "open", &named(at).collect::<Vec<_>>())).collect();
        for (at, task) in load_beads(&beads).tasks.iter().enumerate() {
            let is_parent = links.iter().any(|(_, to, is_parent)| *to == at && *is_parent);
            prop_assert_eq!(task.standing == Standing::Open, !is_parent);
            if !is_parent && of(at).all(|(.., is_parent)| !is_parent) {
                prop_assert_eq!(task.depends_on.is_empty(), of(at).next().is_none());
            }
        }
    }
}
