use std::os::unix::fs::symlink;

use shipwheel_core::task::Lane;

use super::{Checkout, assert_blocked, plan};

const ISSUE: &str = "---\nlabels: [ui, 界面]\nlane: quick\n---\n# Filter cards\n\n## Acceptance Criteria\n- [ ] Filters\n\n\
                     ## Dependencies\nIssue #005（colour field）\n\n## Priority\nhigh\n";

#[test]
fn an_issue_gives_all_its_fields() {
    let backlog = Checkout::with_issues(&[("issue-007-filter.md", ISSUE)]).load();
    let task = &backlog.tasks[0];
    assert_eq!(plan(&backlog), ["7 <- 5"]);
    assert_eq!((&*task.source, &*task.origin), ("local", ".shipwheel/issues/issue-007-filter.md"));
    assert_eq!((&*task.title, task.priority, task.labelled_lane()), ("Filter cards", Some(1), Some(Lane::Quick)));
    assert_eq!(task.criteria, ["Filters"]);
    assert_eq!(task.labels, ["ui", "界面", "lane:quick"]);
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let clean = Checkout::with_issues(&[("7.md", ISSUE)]).load().tasks;
    let windows = format!("\u{feff}\n\n{ISSUE}\n\n").replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let checkout = Checkout::with(&[]);
        checkout.write_issue("7.md", bytes);
        assert_eq!(checkout.load().tasks, clean);
    }
}

#[test]
fn the_id_is_the_front_matters_else_the_number_else_the_stem() {
    let names = ["010-a.md", "345.10-b.md", "fix-9.MD", "oauth2-login.md", "2027-01-02-notes.md", "012-readme.md"];
    let checkout = Checkout::with_issues(&names.map(|name| (name, "# A")));
    checkout.write_issue("1.md", "---\nid: T006a\ntitle: Fix: the #3 crash\n---\n");
    for name in ["README.md", "_template.md", "ISSUE_TEMPLATE.md", "000-template.md", ".#1.md", "notes.txt"] {
        checkout.write_issue(name, "# Not an issue");
    }
    let backlog = checkout.load();
    assert_eq!(plan(&backlog), ["9", "10", "12", "345.10", "2027-01-02-notes", "T006a", "oauth2-login"]);
    assert_eq!(backlog.tasks[5].title, "Fix: the #3 crash");
}

#[test]
fn fields_are_read_from_lines_tables_and_sections() {
    let backlog = Checkout::with_issues(&[
        ("1.md", "# A\n\n**Status:** ✅ Done (2027-01-02)\n"),
        ("2.md", "# B\n\n## Status\nClosed (not planned)\n"),
        ("3.md", "# C\n\nLabels: `question` `ui`, P0\n"),
        ("4.md", "# D\n\n| Field | Value |\n|-|-|\n| Priority | 低 |\n\n## Labels\n- wontfix\n"),
        ("5.md", "# E\n\n## Expected output\nStatus: done\n\n```\nLabels: invalid\n```"),
        ("6.md", "---\ndraft: true\n---\n# F"),
        ("7.md", "# G\n\nStatus: closed issues show the wrong badge"),
        ("done/8.md", "# H"),
    ])
    .load();
    assert_eq!(plan(&backlog), ["1 done", "2 withdrawn", "3", "4", "5", "6 withdrawn", "7", "8 done"]);
    let facts = |index: usize| (backlog.tasks[index].skip_reason(), backlog.tasks[index].priority);
    assert_eq!(facts(2), (Some("labelled question".into()), Some(0)));
    assert_eq!(facts(3), (Some("labelled wontfix".into()), Some(3)));
    assert_eq!(facts(4), (None, None));
}

#[test]
fn a_bad_file_blocks_only_itself_and_says_why() {
    let checkout = Checkout::with_issues(&[
        ("1.md", " \n"),
        ("2.md", "---\ntitle: x\ndepends_on: [1, 3\n---\nText"),
        ("3.md", "---\ntitle: x\n\nText"),
        ("6.md", "---\nid: 6\n---\n# A"),
        ("7.md", "---\nid: 6\n---\n# B"),
        ("9.md", "# Fine"),
        ("0.md", "---\n{{{\n---\n# A"),
    ]);
    checkout.write_issue("4.md", b"# caf\xe9");
    checkout.write_issue("5.md", vec![b'a'; 5 << 20]);
    symlink("nowhere", checkout.0.path().join(".shipwheel/issues/8.md")).unwrap();
    let backlog = checkout.load();
    let causes = [
        "0.md: line 2: the front matter needs",
        "1.md: it is empty",
        "2.md: line 3: a bracket",
        "3.md: line 1: the front matter is never closed",
        "4.md: it is not valid UTF-8",
        "5.md: it is larger than the limit of 4 MB",
        "7.md both give their id as 6",
        "6.md both give their id as 6",
        "8.md: No such file",
    ];
    backlog.tasks.iter().zip(causes).for_each(|(task, cause)| assert_blocked(task, cause));
    assert_eq!(plan(&backlog)[9..], ["9"]);
}

#[test]
fn repeated_numbers_become_stems_and_block_only_ambiguous_references() {
    let checkout = Checkout::with_issues(&[("issue-001-cards.md", "# Cards")]);
    let key = checkout.load().tasks[0].key();
    checkout.write_issue("issue-001-login.md", "# Login");
    checkout.write_issue("issue-002-a.md", "# A\nDepends on: #1");
    checkout.write_issue("issue-003-b.md", "# B\nDepends on: [login](issue-001-login.md), issue-001-cards");
    let backlog = checkout.load();
    assert_eq!(
        plan(&backlog),
        ["2 blocked", "3 <- issue-001-cards issue-001-login", "issue-001-cards", "issue-001-login"]
    );
    assert_blocked(&backlog.tasks[0], "issue-001-cards or issue-001-login");
    assert_eq!(backlog.tasks[2].key(), key, "work that shipped as 1 is still known");
}

#[test]
fn references_use_any_name_that_the_backlog_knows() {
    let backlog = Checkout::with_issues(&[
        ("1.md", "# US-004: Store tokens\nBlocks: #2"),
        ("2.md", "# B\nDepends on: login, #2, #99"),
        ("3.md", "# C\n## Dependencies\n- US-004\n- Add a login form\n- 导出"),
        ("4.md", "# D\nBlocked by acme/gears#7"),
        ("login.md", "# Add a login form"),
        ("导出.md", "# 导出卡片\nThe login depends on the weather."),
    ])
    .load();
    assert_eq!(plan(&backlog), ["1", "2 <- 1 2 99 login", "3 <- 1 login 导出", "4 blocked", "login", "导出"]);
    assert_blocked(&backlog.tasks[3], "acme/gears#7");
}

#[test]
fn a_large_issue_arrives_whole_whatever_it_starts_with() {
    for start in ["--help", "/clear", "@file", "---\n\nA rule"] {
        let text = format!("{start}\n{}end", "Some words, and #1 (of many).\n".repeat(10_000));
        let backlog = Checkout::with_issues(&[("1.md", &text)]).load();
        assert_eq!(plan(&backlog), ["1"]);
        assert!(backlog.tasks[0].body == text && backlog.tasks[0].title.len() < 10);
    }
}

#[test]
fn a_large_folder_keeps_every_issue_with_its_own_text() {
    let checkout = Checkout::with(&[]);
    (1..=900).for_each(|n| checkout.write_issue(&format!("{n}.md"), format!("# A\nDepends on #{}", n + 1)));
    assert_eq!(plan(&checkout.load()), Vec::from_iter((1..=900).map(|n| format!("{n} <- {}", n + 1))));
}

#[test]
fn the_source_is_the_same_in_every_clone_and_differs_between_backlogs() {
    let files = [
        (".shipwheel/issues/1.md", "# A"),
        (".autoresearch/issues/1.md", "# A"),
        ("a/b/1.md", "# A"),
        ("a-b/1.md", "# A"),
    ];
    let (one, two) = (Checkout::with(&files), Checkout::with(&files));
    let source = |checkout: &Checkout, path| checkout.load_from(path).unwrap().tasks[0].source.clone();
    symlink(".shipwheel/issues", one.0.path().join("link")).unwrap();
    for path in ["link", "a/../.shipwheel/issues/", ".shipwheel", ".shipwheel/issues/1.md"] {
        assert_eq!(source(&one, path), "local");
    }
    assert_eq!(source(&one, "a/b"), source(&two, "a/b"));
    assert_ne!(source(&one, "a/b"), source(&one, "a-b"));
    assert!(one.load().warnings[0].contains("--from .autoresearch/issues"));
}

#[test]
fn goal_workflows_folder_is_found_and_no_folder_is_an_empty_backlog() {
    let checkout =
        Checkout::with(&[(".shipwheel/issues/README.md", "x"), (".autoresearch/issues/issue-003-a.md", "# A")]);
    assert_eq!(plan(&checkout.load()), ["3"]);
    assert!(Checkout::with(&[]).load().tasks.is_empty());
    assert!(checkout.load_from("missing").unwrap_err().to_string().contains("check the path"));
}

#[test]
fn the_prd_that_an_issue_names_is_its_background_unless_it_leads_outside() {
    let checkout = Checkout::with_issues(&[
        ("1.md", "# A\nSee [the PRD](../../tasks/prd-cards.md) and tasks/spec-cards.md."),
        ("2.md", "---\nprd: tasks/prd-cards.md\n---\n# B"),
        ("3.md", "# C\nSee tasks/prd-link.md and tasks/prd-none.md"),
    ]);
    checkout.write("tasks/prd-cards.md", "PRD");
    checkout.write("tasks/spec-cards.md", "Spec");
    let outside = Checkout::with(&[("private.md", "private")]);
    symlink(outside.0.path().join("private.md"), checkout.0.path().join("tasks/prd-link.md")).unwrap();
    let backlog = checkout.load();
    let backgrounds: Vec<_> = backlog.tasks.iter().map(|task| task.background.as_deref()).collect();
    assert_eq!(backgrounds, [Some("PRD\n\nSpec"), Some("PRD"), None]);
    assert!(backlog.warnings[0].contains("prd-link.md"));
}
