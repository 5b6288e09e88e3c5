//! The lessons, each with how it has done, and the amendments that retros proposed.

use maud::{Markup, html};
use shipwheel_core::events::retro::Standing;
use shipwheel_core::ids::ItemId;
use shipwheel_core::text::short_fingerprint;
use shipwheel_engine::Result;
use shipwheel_engine::documents::words;
use shipwheel_engine::evolve::amendments::{self, Shown};
use shipwheel_engine::evolve::lessons::{Listed, Listing};

use super::forms::{self, Form};
use super::frame;
use super::parts::{self, Tone, percent, pill};
use super::view::View;
use crate::web::markdown::prose;

pub fn page(view: &View) -> Result<Markup> {
    let state = &view.watch.survey.state;
    let memory = Listing::of(&view.watch.project, state)?;
    let content = html! {
        .heading {
            h1 { "Memory" }
            p.figures { span { strong { (memory.lessons.len()) } " of " (memory.limit) " lessons" } }
        }
        .acts #teach {
            (Form::new(view, "memory add").folded("Add a lesson", &html! {
                (forms::text_box("text", "What to do or avoid", true))
                button.primary { "Add" }
            }))
        }
        @for problem in &memory.problems { p.banner.warn { (problem) } }
        @if memory.lessons.is_empty() {
            (parts::empty("No lessons yet", html! {
                "A retro writes one when an item has cost something that the next could avoid."
            }))
        } @else {
            .pairs { @for each in &memory.lessons { (lesson(view, each)) } }
        }
        @if !memory.restorable.is_empty() {
            section.card #forgotten {
                header { h2 { "Forgotten" } }
                ul.rows { @for name in &memory.restorable {
                    li #{ "forgotten-" (short_fingerprint(name)) } {
                        .grow { (name) } (Form::new(view, "memory restore").about(name).button("Restore", ""))
                    }
                } }
            }
        }
        @for each in &amendments::list(&view.watch.project, state)? { (amendment(view, each)) }
    };
    Ok(frame::page(view, "Memory", content))
}

fn lesson(view: &View, Listed { lesson, record, .. }: &Listed) -> Markup {
    let hits = record.hits;
    html! {
        section.card.lesson #{ "lesson-" (short_fingerprint(&lesson.name)) } {
            header {
                h2 { (lesson.name) }
                @if lesson.stale { (pill(Tone::Warn, "stale: its paths are gone")) }
                @if record.is_proven { (pill(Tone::Good, "proven")) }
                (Form::new(view, "memory forget").about(&lesson.name).button("Forget", &format!("Forget the lesson {}?", lesson.name)))
            }
            .padded.grow { (prose(lesson.excerpt())) }
            footer {
                p.facts {
                    @match hits.of {
                        0 => span { "No prediction has drawn on it yet" },
                        _ => span { strong { (hits) } " of its predictions hit" },
                    }
                    @match &record.learned_from {
                        Some(id) => span { "learned from " (origin(view, id)) },
                        None => span { "written by hand" },
                    }
                }
                @if hits.of > 0 {
                    svg.meter width="100%" height="6" aria-hidden="true" {
                        rect.good width=(percent(hits.count as f64, hits.of as f64)) height="6" {}
                    }
                }
            }
        }
    }
}

fn amendment(view: &View, Shown { amendment, diff, .. }: &Shown) -> Markup {
    let (id, role) = (&amendment.id, words(amendment.role));
    let button = |action, label, question: &str| Form::new(view, action).about(id).button(label, question);
    let accept = || button("evolve accept", "Accept", &format!("Add {id} to the prompt of {role}?"));
    let (tone, choices) = match amendment.standing {
        Standing::Proposed => {
            (Tone::Warn, html! { (accept()) (button("evolve reject", "Reject", &format!("Reject {id}?"))) })
        }
        Standing::Accepted(_) => {
            (Tone::Good, button("evolve undo", "Undo", &format!("Take {id} out of the prompt of {role}?")))
        }
        Standing::Rejected | Standing::Undone(_) => (Tone::Quiet, accept()),
    };
    html! {
        section.card #{ "amendment-" (id) } {
            header { h2 { span.id { (id) } " An amendment to the prompt of " (role) } (pill(tone, amendment.standing.name())) }
            .padded.spaced {
                (parts::code(diff))
                p.muted { "The evidence, from " (origin(view, &amendment.item)) ":" }
                @for cited in &amendment.evidence { .point { span.id { (cited.id) } (prose(&cited.title)) } }
                .acts { (choices) }
            }
        }
    }
}

fn origin(view: &View, id: &ItemId) -> Markup {
    match view.watch.survey.item(id) {
        Ok(item) => html! { a href=(view.address.to_item(&item.key, "")) { "item " (id) } },
        Err(_) => html! { "item " (id) },
    }
}
