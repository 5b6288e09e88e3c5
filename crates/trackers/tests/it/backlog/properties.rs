use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Standing;
use shipwheel_core::text::one_line;
use shipwheel_trackers::local::NewIssue;

use super::Checkout;
use super::dependencies::declared;

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    " ",
    " ",
    "  ",
    "\t",
    "\r",
    "\0",
    "# ",
    "## ",
    "- ",
    "- [ ] ",
    "- [x] T001 ",
    "1. ",
    "> ",
    "---",
    "---\n",
    "+++\n",
    "```",
    "`",
    "~~",
    "~",
    "**",
    "|",
    "|-|-|\n",
    "<!--",
    "-->",
    "<b>",
    "</b>",
    "<h2>",
    "<pre>",
    "<",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "'",
    "\\",
    ":",
    "：",
    ", ",
    ".",
    "..",
    "-",
    "/",
    "?",
    "#",
    "#3",
    "＃４",
    "7",
    "T002",
    "a/b#1",
    "https://x.example/a/b/issues/2",
    "./1.md",
    "Depends on",
    "Dependencies",
    "blocks",
    "not",
    "none",
    "after",
    "this",
    "first",
    "Acceptance Criteria",
    "Status: done",
    "Labels: invalid",
    "id: ",
    "title: ",
    "依赖",
    "被",
    "无",
    "之后",
    "é",
    "İ",
    "\u{a0}",
    "\u{3000}",
    "\u{feff}",
    "\u{2028}",
    "word",
];

fn markdown(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..pieces).prop_map(|pieces| pieces.concat())
}

fn new_issue() -> impl Strategy<Value = NewIssue> {
    let short = || markdown(6).prop_map(|text| format!("{text}x"));
    let lists =
        (prop::collection::vec(short(), 0..3), prop::collection::btree_set(1..20u8, 0..3), prop::option::of(short()));
    (short(), markdown(25), lists, prop::option::of(short()), any::<bool>()).prop_map(
        |(title, description, (criteria, depends_on, label), kind, draft)| NewIssue {
            is_by_user: false,
            id: 21,
            title,
            description,
            criteria,
            depends_on: depends_on.iter().map(|id| ItemId::new(&id.to_string())).collect(),
            kind,
            priority: Some("High".into()),
            labels: Vec::from_iter(label),
            draft,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_file_gives_exactly_one_task_with_a_plain_title(text in markdown(60)) {
        let checkout = Checkout::with_issues(&[("1.md", &text)]);
        let tasks = checkout.load().tasks;
        prop_assert_eq!(tasks.len(), 1);
        prop_assert!(!tasks[0].title.is_empty() && !tasks[0].title.contains(char::is_control));
    }

    #[test]
    fn a_checklist_has_distinct_keys_or_is_refused(text in markdown(60)) {
        if let Ok(backlog) = Checkout::with(&[("tasks.md", &text)]).load_from("tasks.md") {
            let keys: BTreeSet<_> = backlog.tasks.iter().map(|task| task.key()).collect();
            prop_assert_eq!(keys.len(), backlog.tasks.len());
        }
    }

    #[test]
    fn nothing_in_a_code_block_is_declared(text in markdown(40)) {
        let fence = "`".repeat(130);
        let found = declared("50", &format!("{fence}\n{text}\n{fence}\nDepends on #9"));
        prop_assert_eq!(found.depends_on, [ItemId::new("9")]);
    }

    #[test]
    fn a_list_is_read_whatever_its_label_and_separator(
        label in select(&["Depends on: ", "**Blocked by** ", "## Dependencies\n", "依赖：", "This requires "][..]),
        separator in select(&[", ", " and ", "、", " + ", " (a 2nd title), ", " "][..]),
        numbers in prop::collection::btree_set(51..999u16, 1..8),
    ) {
        let list: Vec<_> = numbers.iter().map(|number| format!("#{number:03}")).collect();
        let expected: Vec<_> = numbers.iter().map(|number| ItemId::new(&number.to_string())).collect();
        prop_assert_eq!(declared("50", &format!("{label}{}", list.join(separator))).depends_on, expected);
    }

    #[test]
    fn a_new_issue_reads_back_as_it_was_meant(issue in new_issue()) {
        let tasks = Checkout::with_issues(&[(&issue.file_name(), &issue.file_text())]).load().tasks;
        let lines = |texts: &[String]| texts.iter().map(|text| one_line(text)).collect::<Vec<_>>();
        prop_assert_eq!((tasks[0].id.as_str(), &tasks[0].title, tasks[0].priority), ("21", &one_line(&issue.title), Some(1)));
        prop_assert_eq!(&tasks[0].criteria, &lines(&issue.criteria));
        prop_assert_eq!(&tasks[0].labels, &lines(&issue.labels));
        prop_assert_eq!(&tasks[0].depends_on, &issue.depends_on);
        prop_assert_eq!(tasks[0].standing == Standing::Open, !issue.draft);
        prop_assert!(one_line(&tasks[0].body).contains(&one_line(&issue.description.replace('\0', ""))));
    }
}
