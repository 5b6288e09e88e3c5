//! What is around every page.

use maud::{DOCTYPE, Markup, html};
use shipwheel_core::status::Status;

use super::parts::{current, sentence};
use super::view::View;
use crate::web::watch::Notice;

const SECTIONS: [(&str, &str); 5] =
    [("/", "Overview"), ("/graph", "Graph"), ("/timeline", "Timeline"), ("/memory", "Memory"), ("/trends", "Trends")];

pub fn page(view: &View, title: &str, content: Markup) -> Markup {
    let link = |path| view.address.to(path, &[]);
    let waiting = view.watch.rows.iter().filter(|row| row.status == Status::Waiting).count();
    let notice = view.asked("done").parse().ok().and_then(|number: usize| view.watch.notices.get(number));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if waiting > 0 { "(" (waiting) ") " } (title) " · Shipwheel" }
                link rel="icon" href=(link("/wheel.svg"));
                link rel="stylesheet" href=(link("/style.css"));
                // An action that was refused has no address to ask for news.
                @if !["/answer", "/do"].contains(&view.address.path.as_str()) {
                    script type="module" src=(link("/live.js")) {}
                    script type="module" src=(link("/forms.js")) {}
                }
            }
            body {
                header #top { .bar {
                    a.brand href=(link("/")) { img src=(link("/wheel.svg")) alt="" width="22"; "Shipwheel" }
                    nav aria-label="Sections" {
                        @for (path, name) in SECTIONS {
                            a href=(link(path)) aria-current=[current(view.address.path == path)] { (name) }
                        }
                    }
                    @if view.is_running { span.engine.good { "Running" } } @else { span.engine { "Not running" } }
                    span.offline role="status" { "Not updating" }
                } }
                main #main { (content) }
                // It lies over the page, so that nothing moves when it goes.
                div #notices role="status" {
                    @if let Some(Notice { form, text }) = notice {
                        p.banner.good #done data-form=(form) { (sentence(text)) }
                    }
                }
            }
        }
    }
}
