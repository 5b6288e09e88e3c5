//! What `shipwheel report` prints: what needs a person, and then what the last run shipped.

use maud::{Markup, html};
use shipwheel_agents::brief::Prompts;
use shipwheel_core::item::Item;
use shipwheel_core::report::{Report, Shipped};
use shipwheel_core::status::Row;
use shipwheel_engine::documents::counted;
use shipwheel_engine::evolve::store::Store;

use super::parts::{self, Tone, dollars, sentence};
use super::view::View;
use super::{forms, question};
use crate::terminal::advice::next_step;
use crate::web::markdown::prose;

const NEEDS_SHOWN: usize = 10;
const SHIPPED_SHOWN: usize = 20;
const WARNINGS_SHOWN: usize = 20;

pub fn sections(view: &View) -> Markup {
    let Report { mut needs_you, shipped, held, amendments } =
        Report::new(&view.watch.rows, &view.watch.survey.state, false);
    // Text boxes go first, so that new holds cannot push one off the page while it is being filled in.
    needs_you.sort_by_key(|row| row.question.as_ref().is_none_or(|question| !question.choices.is_empty()));
    let needs = needs_you.iter().take(NEEDS_SHOWN).filter_map(|row| Some((*row, view.watch.item(&row.key)?)));
    html! {
        section #questions aria-label="Needs you" {
            @if !needs_you.is_empty() || !amendments.is_empty() { h2 #needs-you { "Needs you" } }
            @for (row, item) in needs {
                @match &row.question {
                    Some(asked) => (question::card(view, row, item, asked, &html! {
                        @if let Some(held) = held.iter().find(|it| it.row.key == row.key) { (details(view, held)) }
                    })),
                    None => (stuck(view, row, item)),
                }
            }
            @if needs_you.len() > NEEDS_SHOWN {
                a #more href="#items" { "And " (needs_you.len() - NEEDS_SHOWN) " more, which are first among the items" }
            }
            @for id in amendments {
                p.banner.warn #{ "amendment-" (id) } {
                    "A retro proposes an amendment to a prompt. "
                    a href={ (view.address.to("/memory", &[])) "#amendment-" (id) } { "Decide on " (id) }
                }
            }
        }
        @if !shipped.is_empty() {
            section.card #shipped {
                header {
                    h2 { @if view.is_running { "Shipped in this run" } @else { "Shipped in the last run" } }
                    @if shipped.len() > SHIPPED_SHOWN {
                        span.muted { (SHIPPED_SHOWN) " of " (shipped.len()) "; " code { "shipwheel report" } " has all" }
                    }
                }
                ul.rows { @for each in most_remarkable(&shipped) { (entry(view, each)) } }
            }
        }
        (warnings(view))
    }
}

fn stuck(view: &View, row: &Row, item: &Item) -> Markup {
    html! {
        .ask.(Tone::of(row.status).class()) #(parts::identity(&row.status.to_string(), &row.key)) {
            .what {
                h3 { span.topic { (parts::standing(row)) } (parts::item_link(view, row)) }
                @if let Some(reason) = &row.reason { p { (sentence(reason)) } }
                @if let Some(step) = next_step(row, item) { p.muted { "What to do: " (sentence(&step)) } }
            }
            (forms::for_item(view, item))
        }
    }
}

fn most_remarkable<'a>(shipped: &'a [Shipped]) -> Vec<&'a Shipped<'a>> {
    let mut shown: Vec<_> = shipped.iter().collect();
    shown.sort_by_key(|each| each.caveats().next().is_none() && each.row.notices.is_empty());
    shown.truncate(SHIPPED_SHOWN);
    shown
}

fn entry(view: &View, shipped: &Shipped) -> Markup {
    let row = shipped.row;
    html! { li #(parts::identity("shipped", &row.key)) { .grow.spaced { (parts::item_link(view, row)) (details(view, shipped)) } } }
}

fn details(view: &View, shipped: &Shipped) -> Markup {
    let row = shipped.row;
    html! {
        p.facts {
            @if let Some(commit) = &row.commit { a href=(view.address.to_item(&row.key, "diff")) { code { (commit.short()) } } }
            @if let Some(size) = shipped.size { span { (counted(size.files, "file")) ", " (counted(size.lines, "line")) } }
            span { (dollars(row.cost_usd)) }
            @if let Some(evidence) = row.evidence { span { (evidence) } }
        }
        @for (label, text) in shipped.caveats() { .point { (parts::pill(Tone::Held, label)) (prose(text)) } }
        @for notice in shipped.other_notices() { .point { (parts::pill(Tone::Quiet, "note")) (sentence(notice)) } }
        (parts::attachments(view, &row.key, shipped.attachments))
    }
}

/// What the terminal says at the start of a run, and of context that has gone stale.
fn warnings(view: &View) -> Markup {
    let project = &view.watch.project;
    let mut all = view.watch.warnings.clone();
    all.extend(Store::new(project).problems());
    match Prompts::load(&project.repo.checkout) {
        Ok(prompts) => all.extend_from_slice(prompts.left_out()),
        Err(error) => all.push(error.to_string()),
    }
    all.extend(view.watch.lasting_warnings());
    html! {
        @if !all.is_empty() {
            section.card #warnings {
                header { h2 { "Warnings" } @if all.len() > WARNINGS_SHOWN { span.muted { (WARNINGS_SHOWN) " of " (all.len()) } } }
                ul.rows { @for warning in all.iter().take(WARNINGS_SHOWN) { li { (sentence(warning)) } } }
            }
        }
    }
}
