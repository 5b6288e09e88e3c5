//! The lessons, each with how it has done, and the amendments that retros proposed.

use maud::{Markup, html};
use shipwheel_core::events::retro::{Amendment, Standing};
use shipwheel_core::ids::ItemId;
use shipwheel_engine::documents::words;
use shipwheel_engine::error::Result;
use shipwheel_engine::evolve::lessons::{Listed, Listing};

use super::parts::{self, Tone, percent, pill};
use super::{View, frame};
use crate::web::markdown::prose;

pub fn page(view: &View) -> Result<Markup> {
    let state = &view.watch.survey.state;
    let memory = Listing::of(&view.watch.project, state)?;
    let content = html! {
        .heading {
            h1 { "Memory" }
            p.figures { span { strong { (memory.lessons.len()) } " of " (memory.limit) " lessons" } }
        }
        @for problem in &memory.problems { p.banner.warn { (problem) } }
        @if memory.lessons.is_empty() {
            (parts::empty("No lessons yet", html! {
                "A retro writes one when an item has cost something that the next could avoid. Add your own with "
                code { "shipwheel memory add" } "."
            }))
        } @else {
            .pairs { @for each in &memory.lessons { (lesson(view, each)) } }
        }
        @if !state.evolution.amendments.is_empty() {
            section.card {
                header { h2 { "Amendments to prompts" } }
                ul.rows { @for each in &state.evolution.amendments { (amendment(view, each)) } }
            }
        }
    };
    Ok(frame::page(view, "Memory", content))
}

fn lesson(view: &View, Listed { lesson, record, .. }: &Listed) -> Markup {
    let hits = record.hits;
    html! {
        section.card.lesson {
            header {
                h2 { (lesson.name) }
                @if lesson.stale { (pill(Tone::Warn, "stale: its paths are gone")) }
                @if record.is_proven { (pill(Tone::Good, "proven")) }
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

fn amendment(view: &View, amendment: &Amendment) -> Markup {
    let tone = match amendment.standing {
        Standing::Proposed => Tone::Warn,
        Standing::Accepted(_) => Tone::Good,
        Standing::Rejected | Standing::Undone(_) => Tone::Quiet,
    };
    html! {
        li {
            span.id { (amendment.id) }
            .grow {
                (amendment.text)
                .reason {
                    "for " (words(amendment.role)) ", from " (origin(view, &amendment.item))
                    @if amendment.standing == Standing::Proposed {
                        " · " code { "shipwheel evolve accept " (amendment.id) }
                    }
                }
            }
            (pill(tone, amendment.standing.name()))
        }
    }
}

fn origin(view: &View, id: &ItemId) -> Markup {
    match view.watch.survey.item(id) {
        Ok(item) => html! { a href=(view.address.to_item(&item.key, "")) { "item " (id) } },
        Err(_) => html! { "item " (id) },
    }
}
