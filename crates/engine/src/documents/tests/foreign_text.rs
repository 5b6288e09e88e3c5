//! Whatever a title or a model says, it stays text.

use std::sync::Arc;

use proptest::prelude::*;
use pulldown_cmark::{Event as Markup, Options, Parser, Tag};

use shipwheel_core::verdict::Message;

use super::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n\n", "\r", "\u{2028}", " ", "    ", "\t", "\0", "\u{1b}[2J", "word", "依赖", "\\", "`", "``", "```",
    "~~~", "# Loop 9 — 2027-01-01", "#", "---", "===", "***", "___", "- ", "> ", "1. ", "<!--", "<h1>", "<", "&", "|",
    "*", "**", " **word** ", "@name", "![a](b)", "[a]: b", "Shipwheel-Item: x", "shipwheel-item:", "Signed-off-by: x", "-- >8 --", "diff --git",
];

fn foreign_text() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..12).prop_map(|pieces| pieces.concat())
}

/// The sample, with `text` wherever a person or a model writes freely.
fn sample_saying(text: &str) -> Vec<Record> {
    fn fill(value: &mut Value, is_free: bool, text: &str) {
        const FREE: &str =
            "title summary problem quote fix file files why detail reason text criteria decisions message";
        match value {
            Value::String(old) if is_free => *old = text.into(),
            Value::Array(list) => list.iter_mut().for_each(|entry| fill(entry, is_free, text)),
            Value::Object(map) => {
                map.iter_mut().for_each(|(key, entry)| fill(entry, FREE.split(' ').any(|free| free == key), text));
            }
            _ => {}
        }
    }
    let rewrite = |record: Record| {
        let mut event = serde_json::to_value(&record.event).unwrap();
        fill(&mut event, false, text);
        Record { event: serde_json::from_value(event).unwrap(), ..record }
    };
    sample().into_iter().map(rewrite).collect()
}

/// What a parser and a script that reads lines find in a document, beyond paragraphs, lists and code.
fn skeleton(markdown: &str) -> Vec<String> {
    let parsed = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|markup| match markup {
        Markup::Start(Tag::Heading { level, .. }) => Some(level.to_string()),
        Markup::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Table(_)) => Some("link or table".into()),
        Markup::Rule | Markup::Html(_) | Markup::InlineHtml(_) => Some(format!("{markup:?}")),
        _ => None,
    });
    let lines = markdown.lines().map(str::trim).filter(|line| line.starts_with("# Loop") || *line == "---");
    parsed.chain(lines.map(String::from)).collect()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn no_text_breaks_out_of_its_place_in_a_document(text in foreign_text()) {
        // Blank text would leave whole sections out.
        let (records, plain) = (sample_saying(&format!("{text}x")), sample_saying("x"));
        for document in Document::ALL {
            let written = render(document, &records);
            prop_assert_eq!(skeleton(&written), skeleton(&render(document, &plain)), "{}", written);
            prop_assert!(!written.contains(|c: char| c.is_control() && c != '\n'));
        }
        prop_assert_eq!(skeleton(&pull_request_body(&item(&records))), skeleton(&pull_request_body(&item(&plain))));
    }

    #[test]
    fn no_text_forges_a_trailer_or_drives_a_terminal(text in foreign_text(), has_message: bool) {
        let records = sample_saying(&text);
        let mut item = item(&records);
        item.dev.message = has_message.then(|| Message { subject: text.clone(), body: text.clone() });
        let message = message_of(&item);
        prop_assert!(message.ends_with("\nShipwheel-Item: local:7:5f2a9c1e\n"));
        prop_assert_eq!(message.to_lowercase().matches("shipwheel-item").count(), 1);
        prop_assert_eq!(message.lines().nth(1), Some(""));
        prop_assert!(!message.contains(|c: char| c.is_control() && c != '\n') && !message.contains("-- >8"));
        for start in ["#", "---", "diff -", "Signed-off-by:"] {
            prop_assert!(!message.lines().any(|line| line.starts_with(start)), "{}", message);
        }
        prop_assert!(!records.iter().filter_map(|record| narrate(record, None)).any(|line| line.contains(char::is_control)));
    }
}

#[test]
fn code_and_bullets_survive_and_other_markup_is_shown_as_typed() {
    let text = "Use `Vec<T>` in my_mod, not <b>.\n# Loop 2\n* one\n* two\n````rust\n```\n---";
    let expected = "Use `Vec<T>` in my_mod, not \\<b>.\n\\# Loop 2\n\n- one\n- two\n\n> ````text\n> ```\n> ---\n> ````";
    assert_eq!(markdown::prose(text), expected);
}

#[test]
fn emphasis_and_numbered_lists_get_no_backslashes_and_other_stars_stay_stars() {
    for text in ["With **an empty list**, *one* and **`a` b** `**x**`.", "Steps:\n\n1. **Run:** it\n2. Look"] {
        assert_eq!(markdown::prose(text), text);
    }
    assert_eq!(markdown::prose("**a <b> c** `d **e** f`"), "**a \\<b> c** `d **e** f`");
    assert_eq!(markdown::prose("f(*args, **kw) a*b*c *.rs"), r"f(\*args, \*\*kw) a\*b\*c \*.rs");
}

#[test]
fn a_commit_message_keeps_lines_that_git_would_take_for_its_own() {
    let mut item = item(&sample()[..1]);
    Arc::make_mut(&mut item.task).title = "#12 crashes\nat start".into();
    item.dev.first_finished = Some("Fixed.\n---\n# why\n\nShipwheel-Item: other\nCo-authored-by: x".into());
    let expected = "\"#12 crashes at start\"\n\nFixed.\n ---\n # why\n\nShipwheel Item: other\n Co-authored-by: x\n\n\
        Shipwheel-Item: local:7:5f2a9c1e\n";
    assert_eq!(message_of(&item), expected);
}

#[test]
fn a_summary_closes_no_issue_and_calls_nobody() {
    let mut item = item(&sample()[..1]);
    item.dev.first_finished = Some("Fixes #3 (closes: acme/w#4) with @cache, as `a @b c` does. See #5.".into());
    let second_paragraph = |text: String| text.split("\n\n").nth(1).unwrap().to_owned();
    let expected = "Fixes issue #3 (closes: issue acme/w#4) with @cache, as `a @b c` does. See #5.";
    assert_eq!(second_paragraph(message_of(&item)), expected.replace(" See", "\nSee"));
    assert_eq!(second_paragraph(pull_request_body(&item)), expected.replace("@cache", "`@cache`"));
}

#[test]
fn a_huge_note_leaves_room_for_the_gate_in_a_pull_request() {
    let mut item = item(&sample_saying(&"*".repeat(70_000)));
    let notes = &mut item.dev.notes;
    for list in [&mut notes.decisions, &mut notes.deviations, &mut notes.tradeoffs, &mut notes.open_questions] {
        *list = vec!["long ".repeat(40); 500];
    }
    let body = pull_request_body(&item);
    assert!(body.len() < 60_000, "{}", body.len());
    assert!(body.contains("## Gate\n\n- Lane: full\n") && body.contains("## Findings not fixed\n\n- F2 waived: "));
}
