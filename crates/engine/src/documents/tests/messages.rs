//! What becomes of dev's words in the commit message.

use std::sync::Arc;

use shipwheel_core::verdict::Message;

use super::*;

const TRAILER: &str = "Shipwheel-Item: local:7:5f2a9c1e\n";

/// The message of the sample, whose findings are F1 to F3, less its notes.
fn saying(subject: &str, body: &str) -> String {
    let mut item = item(&sample());
    item.dev.notes = Default::default();
    item.dev.message = Some(Message { subject: subject.into(), body: body.into() });
    message_of(&item)
}

fn body_for(body: &str) -> String {
    saying("Subject", body).strip_prefix("Subject\n\n").unwrap().split("\n\nNot fixed:").next().unwrap().into()
}

#[test]
fn long_paragraphs_and_entries_are_filled_and_the_rest_is_left_alone() {
    let words = "word ".repeat(16);
    let link = format!("https://example.com/{}", "a-b/".repeat(20));
    let code = format!("    let {};", "x + ".repeat(20));
    let body = format!("{words}\nend.\n\nShort\nlines.\n\n- {words}\n- two\n\nSee {link}\n\n{code}");
    let line = ["word"; 14].join(" ");
    let expected =
        format!("{line}\nword word end.\n\nShort\nlines.\n\n- {line}\n  word word\n- two\n\nSee\n{link}\n\n{code}");
    assert_eq!(body_for(&body), expected);
    let chinese = body_for(&"发送器会重试".repeat(20));
    assert!(chinese.lines().count() == 4 && chinese.lines().all(|line| line.chars().count() <= 36), "{chinese}");
}

#[test]
fn the_ids_of_findings_are_taken_out_and_other_such_words_stay() {
    for (said, landed) in [
        ("Count the first try (F1).", "Count the first try."),
        ("F1: count it.\n- F2: store it.", "count it.\n- store it."),
        ("Fixed F1 and F2, as finding F1 asked.", "Fixed review findings, as a review finding asked."),
        ("Bind F12, and BUF1, for an F15.", "Bind F12, and BUF1, for an F15."),
    ] {
        assert_eq!(body_for(said), landed);
    }
    let mut item = item(&sample());
    Arc::make_mut(&mut item.task).title = "Open the help on F1".into();
    assert!(message_of(&item).starts_with("Open the help on F1\n"));
}

#[test]
fn devs_footers_join_the_trailers_but_vouch_for_nobody() {
    let message = saying("feat!: retry", "Why.\n\nRefs: ABC-1\nBREAKING CHANGE: `send` blocks");
    assert!(message.ends_with(&format!("\n\nRefs: ABC-1\nBREAKING CHANGE: `send` blocks\n{TRAILER}")), "{message}");
    let message = saying("feat: retry", "Why.\n\nSigned-off-by: A <a@example.com>");
    assert!(message.contains("\n Signed-off-by") && message.ends_with(&format!("\n\n{TRAILER}")), "{message}");
}

#[test]
fn a_title_that_is_too_long_goes_on_in_the_body() {
    let mut item = item(&sample()[..1]);
    Arc::make_mut(&mut item.task).title = "word ".repeat(16);
    let line = ["word"; 14].join(" ");
    assert_eq!(message_of(&item), format!("{line}…\n\n{line}\nword word\n\n{TRAILER}"));
}
