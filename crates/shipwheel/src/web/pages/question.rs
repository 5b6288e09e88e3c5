//! What waits for a person, and the form that answers it.

use maud::{Markup, html};
use shipwheel_core::events::{NO, Question, QuestionKind, YES};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::status::Row;
use shipwheel_core::text::fingerprint;
use shipwheel_engine::error::Error;

use super::{View, frame, parts};
use crate::web::markdown::prose;

const ANSWER_CHARACTERS: usize = 20_000;

/// Stands for one question about one item.
pub fn stamp(key: &ItemKey, question: &Question) -> String {
    fingerprint(format!("{key} {:?} {}", question.kind, question.text))
}

pub fn card(view: &View, row: &Row, question: &Question) -> Markup {
    let stamp = stamp(&row.key, question);
    let (topic, yes, no) = match question.kind {
        QuestionKind::Interview => ("Question", YES, NO),
        QuestionKind::Dev => ("Dev asks", YES, NO),
        QuestionKind::Identity => ("The same issue?", "Yes, the same", "No, new work"),
        QuestionKind::Hold => ("Held for you", "Yes, land it", "No, decline"),
        QuestionKind::Rounds => ("Many rounds", "Yes, go on", "No, stop"),
        QuestionKind::Budget => ("Over budget", "Yes, spend more", "No, stop"),
    };
    html! {
        form.ask.warn #{ "ask-" (stamp) } method="post" action=(view.address.to("/answer", &[])) {
            input type="hidden" name="key" value=(row.key);
            input type="hidden" name="question" value=(stamp);
            input type="hidden" name="from" value=(view.address.path);
            .what {
                h3 { span.topic { (topic) } @if view.address.path != "/item" { (parts::item_link(view, row)) } }
                @match question.kind {
                    QuestionKind::Interview | QuestionKind::Dev => (prose(&question.text)),
                    _ => p { (parts::sentence(&question.text)) },
                }
            }
            @if question.choices.is_empty() {
                textarea name="text" rows="3" required maxlength=(ANSWER_CHARACTERS)
                    aria-label="Your answer" placeholder="Your answer" {}
            }
            .actions {
                @if question.kind == QuestionKind::Hold {
                    a href=(view.address.to_item(&row.key, "diff")) { "Read the diff" }
                }
                @for choice in &question.choices {
                    button.primary[choice == YES] name="text" value=(choice) {
                        @match choice.as_str() { YES => (yes), NO => (no), other => (other) }
                    }
                }
                @if question.choices.is_empty() { button.primary { "Answer" } }
            }
        }
    }
}

/// Gives the text back, so that a long answer is not lost.
pub fn not_recorded(view: &View, key: &ItemKey, error: &Error, text: &str) -> Markup {
    let content = html! {
        h1 { "Your answer was not recorded" }
        (parts::problem(error))
        section.card.padded { h2 { "What you wrote" } pre { (text) } }
        p { a.button href=(view.address.to_item(key, "")) { "Back to the item" } }
    };
    frame::page(view, "Not recorded", content)
}
