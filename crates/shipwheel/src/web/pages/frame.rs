//! What is around every page.

use maud::{DOCTYPE, Markup, html};
use shipwheel_core::status::Status;

use super::View;
use super::parts::current;

const SECTIONS: [(&str, &str); 5] =
    [("/", "Overview"), ("/graph", "Graph"), ("/timeline", "Timeline"), ("/memory", "Memory"), ("/trends", "Trends")];

pub fn page(view: &View, title: &str, content: Markup) -> Markup {
    let link = |path| view.address.to(path, &[]);
    let waiting = view.watch.rows.iter().filter(|row| row.status == Status::Waiting).count();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if waiting > 0 { "(" (waiting) ") " } (title) " · Shipwheel" }
                link rel="icon" href=(link("/wheel.svg"));
                link rel="stylesheet" href=(link("/style.css"));
                // An answer that was refused has no address to ask for news.
                @if view.address.path != "/answer" { script type="module" src=(link("/live.js")) {} }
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
                main #main {
                    @if !view.asked("answered").is_empty() {
                        p.banner.good #answered role="status" {
                            "Your answer is recorded. "
                            @match (view.asked("answered"), view.is_running) {
                                ("interview", _) => "Run the command that asked again, and the interview goes on.",
                                (_, true) => "The running engine acts on it.",
                                (_, false) => "The next run acts on it.",
                            }
                        }
                    }
                    (content)
                }
            }
        }
    }
}
