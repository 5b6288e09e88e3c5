//! The loop over a long history. Items are events put straight into the journal; the rest is the real thing.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};
use shipwheel_agents::brief::Prompts;
use shipwheel_core::events::Event;
use shipwheel_core::events::retro::{Fate, Retro};
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_core::memory::figures::Share;
use shipwheel_core::memory::lesson::{LESSON_BYTES, MAX_LESSONS, MEMORY_FOLDER};
use shipwheel_core::memory::stats::Stats;
use shipwheel_core::task::Task;
use shipwheel_core::verdict::parse;
use tempfile::TempDir;

use crate::evolve::lessons::Listing;
use crate::evolve::store::Store;
use crate::project::Project;
use crate::run::retro::PendingRetro;
use crate::system::files;
use shipwheel_agents::brief::Recall;

fn project() -> (TempDir, Project) {
    let root = tempfile::tempdir().unwrap();
    let repo = root.path().join("repo");
    for file in ["src/clock.rs", "src/queue.rs"] {
        files::replace(&repo.join(file), "").unwrap();
    }
    let env: [(OsString, OsString); 2] =
        [("HOME".into(), root.path().into()), ("PATH".into(), std::env::var_os("PATH").unwrap())];
    for command in ["init -q", "add -A", "-c user.name=Tester -c user.email=tester@example.com commit -qm Start"] {
        let mut git = std::process::Command::new("git");
        assert!(
            git.env_clear().envs(env.clone()).current_dir(&repo).args(command.split(' ')).status().unwrap().success()
        );
    }
    let project = Project::open(&repo, env.into_iter().collect(), "shipwheel".into()).unwrap();
    (root, project)
}

/// Journals an item with these predictions, whose review finds F1. `foreseen` is the prediction that F1 names.
fn reviewed(store: &Store, number: usize, predictions: Value, foreseen: Option<&str>) -> Item {
    let task = Task { id: ItemId::new(&number.to_string()), title: "A change".into(), ..Task::default() };
    let category = ["logic", "data", "security", "tests", "design"][number % 5];
    let finding =
        json!({"severity": "important", "category": category, "title": "Wrong", "problem": "", "prediction": foreseen});
    let events = json!([
        {"planned": {"task": task}},
        {"predicted": {"predictions": predictions}},
        {"reviewed": {"reviewer": "a", "verdict": {"findings": [finding]}, "unverified": []}},
        "review_closed",
    ]);
    let events: Vec<Event> = serde_json::from_value(events).unwrap();
    let recorded = store.with_journal(|journal| {
        journal.append(events.into_iter().map(|event| (Some(task.key()), event)))?;
        Ok(Item::clone(journal.state().item(&task.key()).unwrap()))
    });
    recorded.unwrap()
}

fn lesson(name: &str, rule: &str, changes: Value) -> Value {
    let mut lesson = json!({"name": name, "rule": rule, "why": "It broke.", "how": "Check.", "paths": ["src/queue.rs"], "evidence": ["F1"], "searchable": false});
    lesson.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap_or_default());
    lesson
}

type Prepared<'a> = (&'a Store<'a>, &'a Item, PendingRetro);

fn prepare<'a>(store: &'a Store, item: &'a Item) -> Prepared<'a> {
    let pending =
        store.with_journal(|journal| PendingRetro::prepare(store, &Prompts::default(), item, journal.state()));
    (store, item, pending.unwrap())
}

fn conclude((store, item, pending): &Prepared, lessons: &[Value]) -> Retro {
    store
        .change(|state| pending.weigh(store, item, parse(json!({"report": "", "lessons": lessons})).unwrap(), state))
        .unwrap()
}

fn reflect(store: &Store, item: &Item, lessons: &[Value]) -> Retro {
    conclude(&prepare(store, item), lessons)
}

fn stored(checkout: &Path) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(checkout.join(MEMORY_FOLDER)).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries
        .map(|it| (it.file_name().into_string().unwrap(), std::fs::read_to_string(it.path()).unwrap()))
        .collect();
    files.sort();
    files
}

fn names(project: &Project) -> Vec<String> {
    Store::new(project).memory().lessons.into_iter().map(|lesson| lesson.name).collect()
}

#[test]
fn two_hundred_items_keep_the_cap_the_best_lesson_and_the_size_of_briefs() {
    let (_root, project) = project();
    let (store, prompts, mut brief_sizes) = (Store::new(&project), Prompts::default(), Vec::new());
    let keeper = "The clock in src/clock.rs counts ticks, not seconds.";
    for number in 100..300 {
        // The keeper is the oldest lesson and has the most misses: only its hits can save it.
        let predictions = json!([{"category": "logic", "text": "Ticks.", "lesson": (number > 100).then_some("ticks")}]);
        let item = reviewed(&store, number, predictions, (number % 4 == 1).then_some("P1"));
        let mut brief = prompts.predict(&item);
        let spots = store.with_journal(|journal| Ok(journal.state().recent_blind_spots())).unwrap();
        brief_sizes.push(brief.lessons_for(&item, &store.memory()).blind_spots(&spots).prompt.len());

        let rule = format!("Queue {number} is drained before it is closed.");
        let retro = reflect(
            &store,
            &item,
            &[
                lesson("searchable", "Platitude: validate input.", json!({"searchable": true})),
                lesson(
                    "nowhere",
                    "Platitude: write tests.",
                    json!({"paths": ["src/gone.rs", ".", "**/*.rs", "../repo"]}),
                ),
                lesson("unpaid", "Platitude: name things well.", json!({"evidence": ["F2", "experience"]})),
                lesson(if number == 100 { "ticks" } else { "seconds" }, keeper, json!({"paths": ["src/clock.rs"]})),
                lesson(&format!("queue-{number}"), &rule, json!({})),
                lesson(&format!("again-{number}"), &rule.to_uppercase(), json!({})),
            ],
        );
        assert!(matches!(retro.lessons[4].fate, Fate::Admitted { .. }), "a good lesson still gets in");
        let files = stored(&project.repo.checkout);
        assert_eq!(files.len(), MAX_LESSONS.min(number - 98));
        assert!(files.iter().all(|(_, text)| text.len() <= LESSON_BYTES && !text.contains("Platitude")));
        assert!(files.iter().any(|(name, _)| name == "ticks.md"), "evicted at item {number}");
        let rules: BTreeSet<_> = files.iter().map(|(_, text)| text.lines().next().unwrap().to_lowercase()).collect();
        assert_eq!(rules.len(), files.len());
    }
    // By item 70, memory and the window of blind spots are full. What varies then is a category's name.
    assert_eq!(brief_sizes[70..].iter().max(), brief_sizes[60..70].iter().max());

    let state = project.journal_to_read().unwrap().into_state();
    let (stats, listing) = (Stats::of(&state), Listing::of(&project, &state).unwrap());
    assert_eq!(stats.overall.predictions.with_lesson, Share { count: 50, of: 199 });
    assert_eq!(listing.lesson("ticks").unwrap().record.hits, Share { count: 50, of: 199 });
    assert_eq!((stats.over_time.len(), listing.restorable.len()), (10, 193));

    store.restore("queue-100").unwrap();
    reflect(&store, &reviewed(&store, 300, json!([]), None), &[lesson("last", "Last.", json!({}))]);
    assert!(names(&project).contains(&"queue-100".into()), "what a person restored outlasts newer lessons");
}

#[test]
fn writers_with_a_journal_each_lose_nothing() {
    let (_root, project) = project();
    let items: Vec<_> = (0..8).map(|number| reviewed(&Store::new(&project), number, json!([]), None)).collect();
    let start = std::sync::Barrier::new(items.len());
    std::thread::scope(|scope| {
        for item in &items {
            scope.spawn(|| {
                let (store, id) = (Store::new(&project), &item.task.id);
                let pending = prepare(&store, item);
                start.wait();
                conclude(&pending, &[lesson("queues", &format!("Queue {id} is special."), json!({}))]);
            });
        }
    });
    let [(_, text)] = &stored(&project.repo.checkout)[..] else { panic!("one name is one file") };
    assert!((0..8).all(|id| text.contains(&format!("Queue {id} is special."))), "{text}");
}

#[test]
fn a_replacement_takes_over_the_record_but_not_an_edit_that_it_never_saw() {
    let (_root, project) = project();
    let store = Store::new(&project);
    let first = reviewed(&store, 1, json!([]), None);
    reflect(&store, &first, &[lesson("a", "One.", json!({})), lesson("b", "Two.", json!({}))]);
    let second = reviewed(&store, 2, json!([{"category": "logic", "text": "", "lesson": "a"}]), Some("P1"));

    let pending = prepare(&store, &second);
    files::replace(&project.repo.checkout.join(MEMORY_FOLDER).join("b.md"), "Two, as I meant it.").unwrap();
    conclude(&pending, &[lesson("both", "One and two.", json!({"replaces": ["a", "b", "../../src/queue.rs"]}))]);
    assert_eq!(names(&project), ["b", "both"]);
    let listing = Listing::of(&project, project.journal_to_read().unwrap().state()).unwrap();
    assert_eq!(listing.lesson("both").unwrap().record.hits, Share { count: 1, of: 1 });

    // A lesson that hits gives way only to one about the same place.
    reflect(&store, &second, &[lesson("other", "Else.", json!({"paths": ["src/clock.rs"], "replaces": ["both"]}))]);
    assert_eq!(names(&project), ["b", "both", "other"]);
}

#[test]
fn a_stale_lesson_goes_first_and_eight_that_hit_keep_a_newcomer_out() {
    let (_root, project) = project();
    let (store, folder) = (Store::new(&project), project.repo.checkout.join(MEMORY_FOLDER));
    for number in 0..8 {
        let path = if number == 5 { "src/gone.rs" } else { "src" };
        files::replace(&folder.join(format!("{number}.md")), format!("Rule {number}.\n\nPaths: {path}\n")).unwrap();
    }
    let retro = reflect(&store, &reviewed(&store, 1, json!([]), None), &[lesson("new", "New.", json!({}))]);
    assert_eq!(retro.lessons[0].result, "admitted as new, evicting 5");

    let hit = |(name, number)| {
        reviewed(&store, number, json!([{"category": "logic", "text": "", "lesson": name}]), Some("P1"))
    };
    let last = names(&project).into_iter().zip(2..).map(hit).reduce(|_, later| later).unwrap();
    assert!(
        reflect(&store, &last, &[lesson("newer", "Newer.", json!({}))]).lessons[0].result.contains("memory is full")
    );
}

#[test]
fn a_lesson_means_the_same_however_it_is_written() {
    for text in [
        "Drain first.\n\n**Paths:** `src/a.rs`, `my docs/`\n",
        "# Queues\n\nDrain first.\n\npaths: ./src/a.rs:12, my docs\n",
        "Drain first.\n\n## PATHS\n\n- src/a.rs\n- `my docs`\n\nMore.\n- not/this\n",
        "\n---\npaths: [src/a.rs, \"my docs\"]\n---\n\nDrain first.",
        "---\nPaths:\n  - src/a.rs\n  - my docs/\nrule: Drain first.\n---\n",
    ] {
        let lesson = super::store::parse("q.md", text).unwrap();
        assert_eq!((lesson.rule(), lesson.paths.join("|").as_str()), ("Drain first.", "src/a.rs|my docs"), "{text}");
        assert!(lesson.concerns(&["my docs/x.md".into()], "") && lesson.concerns(&[], "改src/a.rs的队列"));
        assert!(!lesson.concerns(&["src/a.rs.bak".into()], "Change src/b.rs."));
    }
}
