//! One finding, with the code that it is about.

use maud::{Markup, html};
use shipwheel_core::ledger::{Finding, FindingStatus, Source};
use shipwheel_core::verdict::{Report, RulingKind, Severity};
use shipwheel_engine::documents::words;

use super::forms;
use super::parts::{self, LINE_BYTES, Tone, pill, sentence};
use super::view::View;
use crate::terminal::findings::locate;
use crate::web::markdown::prose;
use crate::web::story::Story;
use shipwheel_core::item::Item;

const CONTEXT_LINES: usize = 3;
const QUOTED_LINES: usize = 60;

pub fn entry(view: &View, item: &Item, story: &Story, found: &Finding) -> Markup {
    let report = &found.report;
    let (raisings, rulings) = (story.raisings(found), story.rulings(found));
    // The code is shown as it was when the finding was last raised. Without it, only the quote is.
    let (last, report) = raisings.last().map_or((None, report), |(verdict, again)| (verdict.commit.as_ref(), *again));
    let code =
        last.zip(report.file.as_ref()).and_then(|(commit, file)| view.watch.project.repo.file(commit, file).ok()?);
    let gravity = match found.report.severity {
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
        details.finding #(found.id) open[found.is_open() || found.report.severity.blocks()] {
            summary {
                span.id { (found.id) }
                (pill(gravity, found.report.severity))
                strong { (sentence(&report.title)) }
                (state(found))
            }
            .body {
                p.facts {
                    span { (words(report.category)) }
                    span { "found by " (source) " in round " (found.round) }
                    @if let Some((verdict, again)) = raisings.last().filter(|_| raisings.len() > 1) {
                        span { "raised again by " (verdict.by) " in round " (verdict.round) @if let Some(line) = again.line { ", at line " (line) } }
                    }
                    @if found.unverified { (pill(Tone::Warn, "its quote or its repro did not hold")) }
                }
                (prose(&report.problem))
                @if report.file.is_some() || report.quote.is_some() { (evidence(report, code.as_deref().unwrap_or_default())) }
                @if let Some(fix) = &report.fix { .aside { strong { "Fix" } (prose(fix)) } }
                @if let Some(repro) = &found.report.repro { .aside { strong { "Repro" } (parts::code(repro)) } }
                @for (verdict, ruling) in &rulings {
                    .aside { strong { "Ruling" } div {
                        p.facts { (pill(Tone::Quiet, ruling.ruling)) span { "by " (verdict.by) " in round " (verdict.round) } }
                        @if let Some(why) = &ruling.why { (prose(why)) }
                    } }
                }
                // A waiver, or the engine overruling a reviewer.
                @if let Some(why) = found.why.as_ref().filter(|why| rulings.iter().all(|(_, it)| it.why.as_ref() != Some(why))) {
                    .aside { strong { @if found.status == FindingStatus::Waived { "Waiver" } @else { "Engine" } } (prose(why)) }
                }
                @if found.blocks() { (forms::waiver(view, item, &found.id)) }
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
