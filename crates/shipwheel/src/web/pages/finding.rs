//! One finding, with the code that it is about.

use maud::{Markup, html};
use shipwheel_core::ledger::{Finding, FindingStatus, Source};
use shipwheel_core::verdict::{Report, RulingKind, Severity};
use shipwheel_engine::documents::words;

use super::parts::{self, LINE_BYTES, Tone, pill, sentence};
use crate::terminal::findings::locate;
use crate::web::markdown::prose;

const CONTEXT_LINES: usize = 3;
const QUOTED_LINES: usize = 60;

/// `code` is the file that it names, as it was when it was raised.
pub fn entry(found: &Finding, code: Option<&str>) -> Markup {
    let report = &found.report;
    let gravity = match report.severity {
        Severity::Critical => Tone::Bad,
        Severity::Important => Tone::Warn,
        Severity::Minor | Severity::Suggestion => Tone::Quiet,
    };
    let source = match &found.source {
        Source::Reviewer(name) | Source::Person(name) => name,
        Source::Qa => "QA",
        Source::Integrity | Source::Secret => "the engine",
    };
    html! {
        details.finding #(found.id) open[found.is_open() || report.severity.blocks()] {
            summary {
                span.id { (found.id) }
                (pill(gravity, report.severity))
                strong { (sentence(&report.title)) }
                (state(found))
            }
            .body {
                p.facts {
                    span { (words(report.category)) }
                    span { "found by " (source) " in round " (found.round) }
                    @if found.unverified { (pill(Tone::Warn, "its quote or its repro did not hold")) }
                }
                (prose(&report.problem))
                @if report.file.is_some() || report.quote.is_some() { (evidence(report, code.unwrap_or_default())) }
                @if let Some(fix) = &report.fix { .aside { strong { "Fix" } (prose(fix)) } }
                @if let Some(repro) = &report.repro { .aside { strong { "Repro" } (parts::code(repro)) } }
                @if let Some(why) = &found.why { .aside { strong { "Ruling" } (prose(why)) } }
            }
        }
    }
}

pub fn state(found: &Finding) -> Markup {
    match (found.status, found.ruling) {
        (FindingStatus::Open, Some(ruling @ (RulingKind::Regressed | RulingKind::RejectedDefer))) => {
            pill(Tone::Bad, ruling)
        }
        (FindingStatus::Open, _) if found.blocks() => pill(Tone::Bad, found.status),
        (FindingStatus::Fixed, _) => pill(Tone::Good, found.status),
        (status, _) => pill(Tone::Quiet, status),
    }
}

/// The quote amid its neighbours if it is in `code`, and otherwise as it was given.
fn evidence(report: &Report, code: &str) -> Markup {
    let quote: Vec<_> = report.quote.as_deref().unwrap_or_default().trim().lines().take(QUOTED_LINES).collect();
    let claimed = report.line.and_then(|line| usize::try_from(line).ok());
    let first = locate(&quote, code, claimed).map(|(first, _)| first);
    html! {
        figure.quote {
            @if let Some(file) = &report.file {
                figcaption { (file) @if let Some(line) = first.or(claimed) { ":" (line) } }
            }
            @if let Some(first) = first {
                @let quoted = first..first + quote.len();
                @let shown = first.saturating_sub(CONTEXT_LINES)..quoted.end + CONTEXT_LINES;
                table.diff { tbody {
                    @for (line, number) in code.lines().zip(1..shown.end).filter(|(_, at)| shown.contains(at)) {
                        tr.warn[quoted.contains(&number)] { td { (number) } td { (parts::cut(line, LINE_BYTES)) } }
                    }
                } }
            } @else if let Some(quote) = &report.quote {
                (parts::code(quote))
            }
        }
    }
}
