//! The first page: how far the work is, what needs a person, and every item.

use maud::{Markup, html};
use shipwheel_core::status::{Row, Status};
use shipwheel_engine::documents::words;

use super::parts::{self, STATUSES, Tone, dollars, percent};
use super::view::View;
use super::{forms, frame, graph, report};

const ROWS_PER_PAGE: usize = 100;

pub fn page(view: &View) -> Markup {
    let rows = &view.watch.rows;
    let name = view.watch.project.repo.checkout.file_name().unwrap_or_default().to_string_lossy();
    let is_searching = ["status", "q", "page"].iter().any(|field| !view.asked(field).is_empty());
    let content = html! {
        @if rows.is_empty() {
            h1 { (name) }
            (forms::for_project(view))
            (report::sections(view))
            (parts::no_items())
        } @else {
            (progress(view, &name))
            (forms::for_project(view))
            @if let Some(reason) = &view.watch.survey.state.run.pause {
                p.banner.warn #paused { strong { "The run paused: " } (parts::sentence(reason)) }
            }
            @if let Some(error) = &view.watch.survey.state.run.error { (parts::alert(&error.problem, &error.hint)) }
            @if !is_searching {
                (report::sections(view))
                (graph::at_work(view))
            }
            (table(view))
        }
    };
    frame::page(view, &name, content)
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

fn table(view: &View) -> Markup {
    let (status, sought) = (view.asked("status"), view.asked("q").trim().trim_start_matches('#').to_lowercase());
    let is_wanted = |row: &&Row| {
        (status.is_empty() || row.status.to_string() == status)
            && format!("{} {}", row.id, row.title).to_lowercase().contains(&sought)
    };
    let mut rows: Vec<_> = view.watch.rows.iter().filter(is_wanted).collect();
    let latest = view.watch.survey.state.run.latest_work();
    rows.sort_by_key(|row| (parts::urgency(row.status), !latest.contains(&row.key)));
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
        tr #(parts::identity("row", &row.key)) {
            td {
                (parts::item_link(view, row))
                @if row.commit.is_some() && !view.watch.survey.state.run.latest_work().contains(&row.key) {
                    span.muted { " · earlier" }
                }
                @if let Some(reason) = &row.reason { .reason { (parts::sentence(reason)) } }
            }
            td { (parts::pill(Tone::of(row.status), parts::standing(row))) }
            td.wide.muted { @if let Some(lane) = row.lane { (lane) } }
            td.wide.number { @if row.round > 0 { (row.round) } }
            td.wide.number { @if row.cost_usd > 0.0 { (dollars(row.cost_usd)) } }
        }
    }
}
