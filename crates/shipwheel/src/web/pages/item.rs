//! One item: where it stands, and a tab for each kind of record that it has.

use maud::{Markup, html};
use shipwheel_core::events::{Outcome, Record};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::state::State;
use shipwheel_core::status::Row;
use shipwheel_core::task::TaskKind;
use shipwheel_engine::documents::{Document, Templates, counted, narrate, words};
use shipwheel_engine::{Result, plans};

use super::parts::{self, Tone, dollars, sentence};
use super::view::View;
use super::{diff, forms, frame, graph, question, rounds, transcript};
use crate::terminal::advice::next_step;
use crate::web::markdown::{is_safe_link, prose};

const TABS: [(&str, &str); 6] = [
    ("rounds", "Rounds"),
    ("task", "Task"),
    ("diff", "Diff"),
    ("documents", "Documents"),
    ("transcripts", "Transcripts"),
    ("log", "Log"),
];
/// The built-in documents end in this comment. Any other is shown, since an agent would read it too.
const LINTER_SETTINGS: &str = "\n<!-- markdownlint-disable-file";
const LOG_LINES_PER_PAGE: usize = 500;

pub fn page(view: &View) -> Option<Markup> {
    let key = ItemKey::stored(view.asked("key"));
    let (position, item) = view.watch.position(&key).zip(view.watch.item(&key))?;
    let row = &view.watch.rows[position];
    let tab = match view.asked("tab") {
        "" if item.progress.last_step.is_none() && item.task.kind != TaskKind::Idea => "task",
        "" => "rounds",
        named => named,
    };
    let records = || view.watch.journal.records_of(&key);
    let shown = match tab {
        "rounds" => records().map(|records| rounds::tab(view, item, &records)),
        "task" => Ok(html! { (task(item)) (graph::around(view, position)) }),
        "diff" => diff::tab(view, item),
        "documents" => records().and_then(|records| documents(view, item, &records)),
        "transcripts" => transcript::tab(view, item),
        "log" => records().map(|records| log(view, &records)),
        _ => return None,
    };
    let content = html! {
        (heading(view, position, item))
        section #questions { @if let Some(asked) = &row.question { (question::card(view, row, item, asked, &html! {})) } }
        (remarks(row, item))
        (forms::for_item(view, item))
        (parts::attachments(view, &key, &item.gate.qa.attachments))
        nav.tabs #tabs aria-label="About this item" {
            @for (name, label) in TABS {
                a href=(view.address.to_item(&key, name)) aria-current=[parts::current(name == tab)] { (label) }
            }
        }
        .stack #{ "tab-" (tab) } { (shown.unwrap_or_else(|error| parts::problem(&error))) }
    };
    Some(frame::page(view, &format!("{} {}", row.id, row.title), content))
}

fn heading(view: &View, position: usize, item: &Item) -> Markup {
    let row = &view.watch.rows[position];
    let prerequisites = view.watch.prerequisites(position).iter().map(|at| &view.watch.rows[*at]);
    html! {
        section #heading {
            h1 { (parts::name(row)) }
            p.facts {
                (parts::pill(Tone::of(row.status), parts::standing(row)))
                @if row.round > 0 { span { (counted(row.round as usize, "round")) } }
                @if let Some(lane) = row.lane { span { (lane) " lane" } }
                @if row.cost_usd > 0.0 { span { (dollars(row.cost_usd)) } }
                @if let Some(Outcome::Shipped { commit }) = &item.outcome {
                    span { "commit " code { (commit.short()) } }
                } @else if item.patch.head.is_some() {
                    span { code { (row.branch) } }
                }
                @if let Some(url) = row.pull_request.as_ref().filter(|url| is_safe_link(url)) {
                    a href=(url) { "pull request" }
                }
                @if prerequisites.len() > 0 {
                    span { "after" @for (place, other) in prerequisites.enumerate() {
                        @if place > 0 { "," } " "
                        a href=(view.address.to_item(&other.key, "")) title=(other.title) { (other.id) }
                    } }
                }
            }
        }
    }
}

fn remarks(row: &Row, item: &Item) -> Markup {
    html! {
        section #remarks {
            @if let Some(reason) = row.reason.as_ref().filter(|_| row.question.is_none()) {
                p.banner.(Tone::of(row.status).class()) {
                    (sentence(reason))
                    @if let Some(step) = next_step(row, item) { br; span.muted { "What to do: " (sentence(&step)) } }
                }
            }
            @if let Some(evidence) = row.evidence { p.banner.quiet { (sentence(&evidence.to_string())) } }
            @for notice in &row.notices { p.banner.quiet { (sentence(notice)) } }
        }
    }
}

fn task(item: &Item) -> Markup {
    let task = &item.task;
    html! {
        section.card {
            header {
                h2 { "Task" }
                span.facts { @for label in &task.labels { span.pill.quiet { (label) } } span { (task.origin) } }
            }
            .padded {
                @if task.body.trim().is_empty() { p.muted { "It has only a title." } } @else { (prose(&task.body)) }
            }
        }
        @if !task.criteria.is_empty() {
            section.card {
                header { h2 { "Criteria that the reviewer rules on" } }
                ul.rows { @for (id, text) in item.criteria() { li { span.id { (id) } (sentence(text)) } } }
            }
        }
    }
}

fn documents(view: &View, item: &Item, records: &[Record]) -> Result<Markup> {
    let (project, task) = (&view.watch.project, &item.task);
    let mut documents = plans::all(project, task);
    if documents.is_empty() {
        let given = [("background", &task.background), ("design", &task.design)];
        documents.extend(given.into_iter().filter_map(|(name, text)| Some((name, text.clone()?))));
    }
    if item.progress.last_step.is_some() {
        let templates = Templates::load(&project.repo.checkout)?;
        for document in Document::ALL {
            let text = templates.render(document, records)?;
            let text = text.rsplit_once(LINTER_SETTINGS).map_or(&*text, |(before, _)| before);
            documents.push((document.name(), text.into()));
        }
    }
    let asked = view.asked("document");
    documents.retain(|(_, text)| !text.trim().is_empty());
    Ok(html! {
        @for (place, (name, text)) in documents.iter().enumerate() {
            details.card #{ "document-" (name) } open[if asked.is_empty() { place == 0 } else { asked == *name }] {
                summary {
                    h2 { (words(name)) }
                    a.link href={ (view.address.with(&[("document", name)])) "#document-" (name) } { "Link" }
                }
                .padded { (prose(text)) }
            }
        }
        @if documents.is_empty() {
            (parts::empty("No documents yet", html! { "Notes, reviews and test reports are written as it goes on." }))
        }
    })
}

fn log(view: &View, records: &[Record]) -> Markup {
    let mut state = State::default();
    let narrated = records.iter().filter_map(|record| {
        state.apply(record);
        Some((record.at, narrate(record, state.items().next().map(AsRef::as_ref))?))
    });
    let lines: Vec<_> = narrated.collect();
    let (shown, pager) = parts::paged(view, &lines, LOG_LINES_PER_PAGE);
    html! {
        @if lines.is_empty() {
            (parts::empty("Nothing has happened to it yet", html! { "Every step will be listed here." }))
        } @else {
            section.card {
                ol.rows.log {
                    @for (at, line) in shown { li { time { (view.clock(*at, "%-d %b %H:%M:%S")) } (sentence(line)) } }
                }
                (pager)
            }
        }
    }
}
