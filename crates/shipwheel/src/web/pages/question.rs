//! What waits for a person, and the form that answers it.

use maud::{Markup, html};
use shipwheel_core::events::{NO, Question, QuestionKind, YES};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::status::Row;
use shipwheel_core::text::fingerprint;

use super::view::View;
use super::{forms, parts};
use crate::web::address::Address;
use crate::web::markdown::prose;

/// Stands for one question about one item.
pub fn stamp(key: &ItemKey, question: &Question) -> String {
    fingerprint(format!("{key} {:?} {}", question.kind, question.text))
}

/// `details` bear on the answer.
pub fn card(view: &View, row: &Row, item: &Item, question: &Question, details: &Markup) -> Markup {
    let stamp = stamp(&row.key, question);
    let (topic, yes, no) = match question.kind {
        QuestionKind::Interview => ("Question", YES, NO),
        QuestionKind::Dev => ("Dev asks", YES, NO),
        QuestionKind::Identity => ("The same issue?", "Yes, the same", "No, new work"),
        QuestionKind::Hold => ("Held for you", "Yes, land it", "No, decline"),
        QuestionKind::Rounds => ("Many rounds", "Yes, go on", "No, stop"),
        QuestionKind::Budget => ("Over budget", "Yes, spend more", "No, stop"),
    };
    let form = |id: String, fields: Markup| {
        html! {
            form.act #(id) method="post" action=(view.address.to("/answer", &[])) {
                input type="hidden" name="key" value=(row.key);
                input type="hidden" name="question" value=(stamp);
                (forms::hidden(view, &id))
                // Without scripts nothing asks twice, so a second click must not find another item's buttons.
                noscript { input type="hidden" name="from" value=(Address::place_of(&row.key)); }
                (fields)
            }
        }
    };
    let choices = html! {
        @for choice in &question.choices {
            @let label = match choice.as_str() { YES => yes, NO => no, other => other };
            button.primary[choice == YES] name="text" value=(choice)
                data-confirm={ (topic) ": " (forms::named(item)) } { (label) }
        }
    };
    let in_words = |label, button| {
        form(format!("say-{stamp}"), html! { (forms::text_box("text", label, true)) button.primary { (button) } })
    };
    html! {
        .ask.warn #{ "ask-" (stamp) } {
            .what {
                h3 { span.topic { (topic) } @if view.address.path != "/item" { (parts::item_link(view, row)) } }
                @match question.kind {
                    QuestionKind::Interview | QuestionKind::Dev => (prose(&question.text)),
                    _ => p { (parts::sentence(&question.text)) },
                }
                .spaced { (details) }
            }
            @if question.choices.is_empty() {
                (in_words("Your answer", "Answer"))
            } @else {
                .acts {
                    @if question.kind == QuestionKind::Hold {
                        a href=(view.address.to_item(&row.key, "diff")) { "Read the diff" }
                    }
                    (form(format!("choose-{stamp}"), choices))
                    @if question.kind == QuestionKind::Hold && !item.is_own() {
                        details.fold #{ "fold-" (stamp) } {
                            summary.button { "Ask for a change" }
                            (in_words("What dev should change", "Send to dev"))
                        }
                    }
                }
            }
        }
    }
}
