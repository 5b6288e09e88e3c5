//! The first page: how far the work is, what needs a person, and every item.

use maud::{Markup, html};
use shipwheel_core::status::{Row, Status};
use shipwheel_engine::documents::words;

use super::parts::{self, STATUSES, Tone, dollars, percent};
use super::{View, frame, graph, question};

const ROWS_PER_PAGE: usize = 100;
const QUESTIONS_SHOWN: usize = 10;

pub fn page(view: &View) -> Markup {
    let rows = &view.watch.rows;
    let name = view.watch.project.repo.checkout.file_name().unwrap_or_default().to_string_lossy();
    let is_searching = ["status", "q", "page"].iter().any(|field| !view.asked(field).is_empty());
    let content = html! {
        @if rows.is_empty() {
            h1 { (name) }
            (no_items())
        } @else {
            (progress(view, &name))
            @if let Some(reason) = &view.watch.survey.state.run.pause {
                p.banner.warn #paused { strong { "The run paused: " } (parts::sentence(reason)) }
            }
            @if let Some(error) = &view.watch.survey.state.run.error { (parts::alert(&error.problem, &error.hint)) }
            @if !is_searching {
                (questions(view))
                (graph::at_work(view))
            }
            (table(view))
        }
    };
    frame::page(view, &name, content)
}

pub fn no_items() -> Markup {
    let advice = html! {
        "Write an issue in " code { ".shipwheel/issues/" } " and run " code { "shipwheel loop" }
        ", or start from a sentence with " code { "shipwheel goal \"…\"" } ". This page follows along."
    };
    parts::empty("No items yet", advice)
}

fn progress(view: &View, name: &str) -> Markup {
    let rows = &view.watch.rows;
    let count = |status| rows.iter().filter(|row| row.status == status).count();
    let counts: Vec<_> = STATUSES.into_iter().map(|status| (status, count(status))).filter(|(_, n)| *n > 0).collect();
    let share = |items: usize| percent(items as f64, rows.len() as f64);
    html! {
        section #progress {
            .heading {
                h1 { (name) }
                p.figures {
                    span { strong { (count(Status::Shipped)) } " of " (rows.len()) " shipped" }
                    span { strong { (dollars(rows.iter().map(|row| row.cost_usd).sum())) } " spent" }
                }
            }
            svg.meter width="100%" height="8" aria-hidden="true" {
                @for (place, (status, items)) in counts.iter().enumerate() {
                    @let before = counts[..place].iter().map(|(_, items)| items).sum();
                    rect.(Tone::of(*status).class()) x=(share(before)) width=(share(*items)) height="8" {}
                }
            }
            nav.legend aria-label="Items by status" {
                @for (status, items) in &counts {
                    @let name = status.to_string();
                    @let is_chosen = view.asked("status") == name;
                    @let toggled = view.address.with(&[("status", if is_chosen { "" } else { &name })]);
                    a.(Tone::of(*status).class()) href=(toggled) aria-current=[parts::current(is_chosen)] {
                        strong { (items) } " " (words(status))
                    }
                }
            }
        }
    }
}

fn questions(view: &View) -> Markup {
    let mut asked: Vec<_> = view.watch.rows.iter().filter_map(|row| Some((row, row.question.as_ref()?))).collect();
    // Text boxes go first, so that new holds cannot push one off the page while it is being filled in.
    asked.sort_by_key(|(_, question)| !question.choices.is_empty());
    html! {
        section #questions aria-label="Waiting for you" {
            @for (row, asked) in asked.iter().take(QUESTIONS_SHOWN) { (question::card(view, row, asked)) }
            @if asked.len() > QUESTIONS_SHOWN {
                a href=(view.address.with(&[("status", "waiting")])) { "And " (asked.len() - QUESTIONS_SHOWN) " more" }
            }
        }
    }
}

fn table(view: &View) -> Markup {
    let (status, sought) = (view.asked("status"), view.asked("q").trim().trim_start_matches('#').to_lowercase());
    let is_wanted = |row: &&Row| {
        (status.is_empty() || row.status.to_string() == status)
            && format!("{} {}", row.id, row.title).to_lowercase().contains(&sought)
    };
    let mut rows: Vec<_> = view.watch.rows.iter().filter(is_wanted).collect();
    rows.sort_by_key(|row| urgency(row.status));
    let (shown, pager) = parts::paged(view, &rows, ROWS_PER_PAGE);
    html! {
        section.card #items {
            header {
                h2 { "Items" @if !status.is_empty() { span.muted { " · " (words(status)) } } }
                form role="search" action="/" {
                    input type="search" name="q" value=(view.asked("q")) placeholder="Find an item" aria-label="Find";
                    input type="hidden" name="status" value=(status);
                    input type="hidden" name="token" value=(view.address.token());
                }
            }
            @if rows.is_empty() {
                (parts::empty("No item matches", html! { a href=(view.address.to("/", &[])) { "Show all items" } }))
            } @else {
                table.list {
                    thead { tr {
                        th { "Item" } th { "Status" } th.wide { "Lane" }
                        th.wide.number { "Rounds" } th.wide.number { "Cost" }
                    } }
                    tbody { @for row in shown { (line(view, row)) } }
                }
            }
            (pager)
        }
    }
}

fn line(view: &View, row: &Row) -> Markup {
    html! {
        tr {
            td {
                (parts::item_link(view, row))
                @if let Some(reason) = &row.reason { .reason { (parts::sentence(reason)) } }
            }
            td { (parts::pill(Tone::of(row.status), parts::standing(row))) }
            td.wide.muted { @if let Some(lane) = row.lane { (lane) } }
            td.wide.number { @if row.round > 0 { (row.round) } }
            td.wide.number { @if row.cost_usd > 0.0 { (dollars(row.cost_usd)) } }
        }
    }
}

/// What a person wants to see first has the lowest number.
pub fn urgency(status: Status) -> u8 {
    match status {
        Status::Waiting => 0,
        Status::InProgress => 1,
        Status::Failed => 2,
        Status::Blocked => 3,
        Status::Pending => 4,
        Status::Shipped | Status::Skipped => 5,
    }
}
