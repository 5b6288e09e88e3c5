//! Which item an edited issue is, and what the history says has shipped.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shipwheel_core::events::{Event, Outcome};
use shipwheel_core::identity::{Files, identify};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::intervention::Intervention;
use shipwheel_core::shipped::change::{BaseFile, Change, Presence};
use shipwheel_core::shipped::history::{History, Mark, Traces};
use shipwheel_core::status::Status::{Blocked, Shipped, Skipped, Waiting};
use shipwheel_core::task::Task;

use crate::sim::{Sim, task};

const FILTER: &str = "Only cards of the chosen colour are listed on the board.";
const EXPORT: &str = "A button downloads every invoice as a spreadsheet.";

/// Every file of an earlier reading is gone, unless it has been read again.
struct NoFiles;

impl Files for NoFiles {
    fn exists(&self, _: &str) -> bool {
        false
    }

    fn text_at(&self, _: &Oid, _: &str) -> Option<String> {
        None
    }
}

fn issue(id: &str, title: &str, text: &str) -> Task {
    Task { title: title.into(), body: format!("# {title}\n\n{text}"), origin: format!("{id}.md"), ..task(id, &[]) }
}

/// Reads the backlog again, as the engine does, and gives each issue's item.
fn read(sim: &mut Sim, tasks: &[Task], traces: &Traces) -> Vec<ItemKey> {
    let tasks: Vec<_> = tasks.iter().cloned().map(Arc::new).collect();
    let identified = identify(&tasks, &sim.state, traces, &NoFiles);
    identified.entries.into_iter().for_each(|(key, event)| sim.record(key, event));
    sim.select(|_| true);
    assert_eq!(identify(&tasks, &sim.state, traces, &NoFiles).keys, identified.keys, "a second reading differs");
    identified.keys
}

fn fate(mut sim: Sim, earlier: &ItemKey, edited: Task, traces: &Traces) -> &'static str {
    let key = read(&mut sim, &[edited], traces).remove(0);
    match sim.state.item(&key).unwrap().progress.question {
        _ if key == *earlier => "same",
        Some(_) => "asks",
        None => "new",
    }
}

fn shipped(task: Task) -> Sim {
    let mut sim = Sim::new([task]);
    sim.run();
    sim
}

#[test]
fn a_shipped_issue_keeps_its_item_unless_it_is_plainly_other_work() {
    let title = "Filter crads by colour";
    let longer = format!("{FILTER}\n\nThe choice is remembered.");
    let cases = [
        (FILTER, issue("1", "Filter cards by colour", FILTER), "same"),
        (FILTER, issue("7", title, FILTER), "same"),
        (FILTER, issue("7", "Filter cards by colour", &longer), "same"),
        (FILTER, issue("1", "Let people narrow the board", FILTER), "same"),
        (FILTER, issue("1", title, EXPORT), "same"),
        (FILTER, issue("1", "Export invoices", EXPORT), "new"),
        (FILTER, issue("1", "Filter invoices", EXPORT), "new"),
        (FILTER, issue("7", "Export invoices", EXPORT), "new"),
        (FILTER, issue("7", title, EXPORT), "asks"),
        (FILTER, issue("1", "Filter cards by size", &FILTER.replace("colour", "size")), "asks"),
        ("", issue("1", "filter the cards by colour.", ""), "same"),
        ("", issue("7", "Issue 7: Filter cards by colour", ""), "same"),
        ("", issue("1", "Filter crads by size", ""), "asks"),
        ("", issue("7", "Filter crads by size", ""), "new"),
        ("", issue("1", "Export invoices", ""), "new"),
        ("Do it.", issue("1", "Export invoices", "Do it."), "asks"),
        ("Do it.", issue("7", "Export invoices", "Do it."), "new"),
    ];
    for (text, edited, expected) in cases {
        let earlier = issue("1", title, text);
        let name = format!("{} {}", edited.id, edited.body);
        assert_eq!(fate(shipped(earlier.clone()), &earlier.key(), edited, &Traces::new()), expected, "{name}");
    }
}

#[test]
fn titles_that_differ_in_a_number_or_a_prefix_are_no_typos() {
    for (old, new) in [("Issue 1", "Issue 4"), ("Import cards", "Export cards"), ("Add API v1", "Add API v2")] {
        let earlier = issue("1", old, "Do it.");
        assert_eq!(fate(shipped(earlier.clone()), &earlier.key(), issue("4", new, "Do it."), &Traces::new()), "new");
    }
    let earlier = issue("1", "按颜色筛选卡片", "看板只显示所选颜色的卡片。");
    for (id, expected) in [("1", "same"), ("2", "asks")] {
        let edited = issue(id, "按颜色过滤卡片", "看板只显示所选颜色的卡片。");
        assert_eq!(fate(shipped(earlier.clone()), &earlier.key(), edited, &Traces::new()), expected);
    }
}

#[test]
fn a_trailer_alone_is_enough_to_know_an_edited_issue() {
    let earlier = issue("1", "Filter crads by colour", FILTER);
    let cases = [
        ("Filter crads by colour (#12)", issue("1", "Filter cards by colour", FILTER), "same"),
        ("feat: narrow the board", issue("7", "Filter crads by colour", FILTER), "same"),
        ("feat: narrow the board", issue("1", "Filter cards by colour", FILTER), "asks"),
        ("Filter crads by colour", issue("1", "Export invoices", EXPORT), "new"),
    ];
    for (subject, edited, expected) in cases {
        let mark = Mark::read(Oid::new("abcdef12"), &format!("{subject}\n\n{}", earlier.key().trailer()));
        assert_eq!(fate(Sim::new([]), &earlier.key(), edited, &History::new(&[mark]).traces), expected, "{subject}");
    }
}

#[test]
fn an_issue_in_doubt_waits_and_the_answer_holds() {
    for (answer, landings) in [("yes", 1), ("no", 2)] {
        let mut sim = shipped(issue("1", "Export cards as CSV", ""));
        let edited = [issue("1", "Export cards as JSON", "")];
        read(&mut sim, &edited, &Traces::new());
        sim.run().expect("1", Shipped, "");
        assert_eq!(sim.rows().iter().filter(|row| row.status == Waiting).count(), 1);
        sim.pull("1", Intervention::Answer(answer.into())).unwrap();
        let key = read(&mut sim, &edited, &Traces::new()).remove(0);
        assert!(sim.run().state.item(&key).unwrap().has_shipped());
        assert_eq!(sim.world.history.len() - 1, landings);
    }
}

#[test]
fn a_reverted_item_holds_up_its_dependants_until_it_is_built_again() {
    let mut sim = shipped(task("1", &[]));
    sim.record(Some(sim.item("1").key.clone()), Event::Reverted { reason: "it was reverted".into() });
    sim.read([task("2", &["1"])]);
    sim.run().expect("1", Skipped, "reverted").expect("2", Blocked, "its prerequisite 1 was reverted");
    sim.pull("1", Intervention::Retry).unwrap().run().expect("1", Shipped, "").expect("2", Shipped, "");
    assert_eq!((sim.times("1", "dev").len(), sim.times("1", "review").len(), sim.row("1").round), (2, 2, 2));
}

#[test]
fn a_revert_counts_only_while_it_stands_itself() {
    let key = ItemKey::stored("local:1:0");
    let revert = |subject: &str, target: usize| format!("{subject}\n\nThis reverts commit {target:07x}0.");
    let stands = |later: &[String]| {
        let messages = [format!("Work\n\n{}", key.trailer())].into_iter().chain(later.iter().cloned());
        let marks = messages.enumerate().map(|(at, message)| Mark::read(Oid::new(&format!("{at:07x}0ff")), &message));
        History::new(&marks.collect::<Vec<_>>()).shipped(&key).is_some()
    };
    assert!(stands(&[]) && stands(&[revert("Other", 9)]));
    assert!(!stands(&[revert("Undo", 0)]));
    assert!(stands(&[revert("Undo", 0), revert("Redo", 1)]));
    assert!(!stands(&[revert("Undo", 0), revert("Redo", 1), revert("Undo", 2)]));
    assert!(stands(&[revert("Undo", 0), format!("Again\n\n{}", key.trailer())]));
    // After a rebase, the ids in the messages lead nowhere.
    assert!(!stands(&[revert("Revert \"Work\"", 8)]));
    assert!(stands(&[revert("Revert \"Work\"", 8), revert("Reapply \"Work\"", 9)]));
    let by_item = |item: &str| format!("Undo\n\nShipwheel-Reverts: {key}\nShipwheel-Item: {item}");
    assert!(!stands(&[by_item("revert:revert-1:0")]) && stands(&[by_item("local:2:0")]));
}

#[test]
fn a_change_is_undone_by_its_reverse_but_not_by_a_rewrite_or_a_move() {
    let file =
        |path: &str, lines: &str| format!("diff --git a/{path} b/{path}\nindex 1a..2b 100644\n@@ -1 +1 @@\n{lines}\n");
    let item = Change::parse(&file("a b.rs", "+let limit = 10;"));
    let undoes = |diff: String| Change::parse(&diff).undoes(&item);
    assert!(undoes(file("a b.rs", "-let limit = 10;") + &file("NEWS", "+Took it out")));
    assert!(!undoes(file("a b.rs", "-let limit = 10;\n+let limit = 20;")));
    assert!(!undoes(file("a b.rs", "-let limit = 10;") + &file("c.rs", "+let limit = 10;")));

    let base = |text: &str| BTreeMap::from([("a b.rs".into(), BaseFile { blob: Oid::new("3c"), text: text.into() })]);
    let later = Change::parse(&file("a b.rs", "-let limit = 10;\n+let limit = 20;"));
    assert_eq!(item.presence(&base("  let limit = 10;\nmore"), &[]), Presence::Whole);
    assert_eq!(item.presence(&base("let limit = 20;"), &[&later]), Presence::Partial);
    assert_eq!(item.presence(&base("more"), &[]), Presence::Absent);
}

const TOPICS: [(&str, &str); 5] = [
    ("Filter cards by colour", FILTER),
    ("Export invoices", EXPORT),
    ("Remember window size", "The last dimensions come back after a restart."),
    ("Throttle failed logins", "Five wrong passwords lock an account for a minute."),
    ("Translate menus", "Every label exists in French and German too."),
];

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() })]

    /// A person edits, renumbers, swaps and deletes issues at any moment of a run.
    #[test]
    fn invariant_10_no_edit_builds_an_issue_twice_or_loses_its_work(
        edits in prop::collection::vec((0..25_usize, 0..5_usize, 0..6_u8), 1..10),
    ) {
        let numbered = TOPICS.iter().zip(1..).map(|((title, text), id)| issue(&id.to_string(), title, text));
        let mut backlog: Vec<_> = numbered.collect();
        let mut sim = Sim::new([]);
        let mut keys = read(&mut sim, &backlog, &Traces::new());
        let mut dropped = HashSet::new();
        for (step, (ticks, at, edit)) in edits.into_iter().enumerate() {
            (0..ticks).for_each(|_| _ = sim.tick());
            let (at, next) = (at % backlog.len(), (at + 1) % backlog.len());
            match edit {
                0 => backlog[at].title.push('s'),
                1 => backlog[at].title = format!("Reworded{step}"),
                2 => backlog[at].id = ItemId::new(&(10 + step).to_string()),
                3 => backlog[at].criteria.push(format!("More {step}")),
                4 => (backlog[at].id, backlog[next].id) = (backlog[next].id.clone(), backlog[at].id.clone()),
                _ if backlog.len() > 1 => {
                    backlog.remove(at);
                    let item = sim.state.item(&keys.remove(at)).unwrap();
                    let is_landing = item.progress.running.iter().any(|step| step.name() == "land");
                    dropped.extend((!item.has_shipped() && !is_landing).then(|| item.key.clone()));
                }
                _ => {}
            }
            prop_assert_eq!(&read(&mut sim, &backlog, &Traces::new()), &keys);
        }
        sim.run();
        let landings = sim.journal.iter().filter(|it| matches!(it.event, Event::Ended { outcome: Outcome::Shipped { .. } }));
        let landed: Vec<_> = landings.filter_map(|record| record.item.as_ref()).collect();
        prop_assert!(keys.iter().all(|key| landed.iter().filter(|landed| **landed == key).count() == 1));
        prop_assert!(landed.iter().all(|key| !dropped.contains(*key)));
    }
}
