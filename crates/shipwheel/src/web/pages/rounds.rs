//! An item's rounds: what dev did, what the judges found, and what had been foreseen.

use maud::{Markup, html};
use shipwheel_core::events::retro::Cause;
use shipwheel_core::events::{CheckResult, Duty};
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::memory::calibration;
use shipwheel_core::verdict::{DevStatus, Diagnosis};
use shipwheel_engine::documents::history::{AddedTests, CriterionState, Judgement, Response, Round, StageState, Turn};
use shipwheel_engine::documents::{History, counted, words};

use super::parts::{self, Tone, pill, sentence};
use super::{View, finding};
use crate::web::markdown::prose;

pub fn tab(view: &View, item: &Item, history: &History) -> Markup {
    if history.rounds.is_empty() {
        return parts::empty("It has not started", html! { "Rounds of development, review and QA will appear here." });
    }
    let notes = history.notes.sections().into_iter().filter(|(_, entries)| !entries.is_empty()).collect::<Vec<_>>();
    html! {
        ol.stages #stages {
            @for stage in &history.stages {
                @let (tone, state) = match stage.state {
                    StageState::Done => (Tone::Good, "done"),
                    StageState::InProgress => (Tone::Busy, "in progress"),
                    StageState::Blocked => (Tone::Bad, "blocked"),
                    StageState::Pending => (Tone::Quiet, "to come"),
                    StageState::Skipped => (Tone::Quiet, "not needed"),
                };
                li.(tone.class()) { strong { (stage.name) } " " (state) }
            }
        }
        @if !history.findings.is_empty() {
            section.card #findings {
                header { h2 { "Findings" } span.muted { (item.gate.ledger.open().count()) " open" } }
                @for found in &history.findings {
                    (finding::entry(found, code_at_the_time(view, history, found).as_deref()))
                }
            }
        }
        (predictions(view, item))
        @for each in &history.rounds { (round(each)) }
        @if !notes.is_empty() {
            section.card #notes {
                header { h2 { "Dev's notes" } }
                @for (heading, entries) in notes {
                    (event(heading, html! { @for entry in entries { p { (sentence(entry)) } } }))
                }
            }
        }
    }
}

/// Code that can no longer be read costs only the lines around the quote.
fn code_at_the_time(view: &View, history: &History, found: &Finding) -> Option<String> {
    let mut reports = history.rounds.iter().flat_map(|round| round.reviews.iter().chain(&round.qa));
    let raising = reports.find(|report| report.findings.iter().any(|raised| raised.id == found.id))?;
    view.watch.project.repo.file(raising.commit.as_ref()?, found.report.file.as_ref()?).ok()?
}

fn predictions(view: &View, item: &Item) -> Markup {
    let miss = if item.gate.review.closed > 0 { "not found" } else { "awaits review" };
    let is_unforeseen = |found: &&Finding| matches!(Cause::of(found, item), Cause::BlindSpot | Cause::MissedByReview);
    html! {
        @if item.numbered_predictions().next().is_some() {
            section.card #predictions {
                header { h2 { "Predictions against reality" } span.muted { "made without seeing the code" } }
                ul.rows {
                    @for (id, prediction) in item.numbered_predictions() {
                        @let hits: Vec<_> = calibration::hits(&id, item).map(|found| &found.id).collect();
                        li {
                            span.id { (id) }
                            .grow {
                                (sentence(&prediction.text))
                                .reason {
                                    (words(prediction.category))
                                    @if let Some(lesson) = &prediction.lesson {
                                        " · from the lesson " a href=(view.address.to("/memory", &[])) { (lesson) }
                                    }
                                }
                            }
                            @for found in &hits { a.pill.good href={ "#" (found) } { "came true: " (found) } }
                            @if hits.is_empty() { (pill(Tone::Quiet, miss)) }
                        }
                    }
                    @for found in item.gate.ledger.all().iter().filter(is_unforeseen) {
                        li {
                            (reference(found))
                            .grow { (sentence(&found.report.title)) }
                            (pill(Tone::Warn, "not foreseen"))
                        }
                    }
                }
            }
        }
    }
}

fn round(round: &Round) -> Markup {
    html! {
        details.card #{ "round-" (round.number) } open {
            summary { h2 { "Round " (round.number) } span.muted { (round.date) } }
            div #{ "turns-" (round.number) } { @for each in &round.turns { (event("Dev", turn(each))) } }
            div #{ "checks-" (round.number) } {
                @if !round.checks.is_empty() { (event("Checks", checks(&round.checks))) }
            }
            @for review in &round.reviews { (event("Review", judgement(review))) }
            @for report in &round.qa { (event("QA", judgement(report))) }
            @for waiver in &round.waivers { (event("You", html! { "Waived " (waiver.finding) ": " (waiver.why) })) }
            @if let Some(Diagnosis { cause, explanation }) = &round.diagnosis {
                (event("Root cause", html! { (pill(Tone::Bad, cause)) (prose(explanation)) }))
            }
        }
    }
}

fn turn(turn: &Turn) -> Markup {
    let duty = match turn.duty {
        Duty::Implement => "implementing",
        Duty::Resolve => "resolving conflicts",
        Duty::Repair => "repairing a check",
        Duty::Fix => "fixing findings",
        Duty::Polish => "polishing",
        Duty::Reword => "rewording the commit message",
    };
    html! {
        p.facts {
            @if turn.status != DevStatus::Done { (pill(Tone::Warn, turn.status)) }
            @if turn.dropped { (pill(Tone::Quiet, "dropped")) }
            span { (duty) }
            span { (counted(turn.files.len(), "file")) ", " (counted(turn.changed_lines, "line")) }
            span { code { (turn.commit.short()) } }
        }
        (prose(&turn.summary))
        @for Response { disposition: said, title } in &turn.dispositions {
            p.point {
                span.id { (said.finding) }
                (pill(Tone::Quiet, said.action))
                span {
                    @if let Some(title) = title { (sentence(title)) }
                    @if let Some(reason) = &said.reason { " " span.muted { (words(reason)) } }
                    @if let Some(detail) = &said.detail { " " span.muted { (sentence(detail)) } }
                }
            }
        }
    }
}

fn checks(results: &[CheckResult]) -> Markup {
    html! {
        p.facts { @for result in results {
            @match &result.failure {
                Some(failure) => (pill(Tone::Bad, failure.class)),
                None if result.flaky.is_empty() => (pill(Tone::Good, "passed")),
                None => (pill(Tone::Warn, "passed on a second try")),
            }
        } }
        @for failure in results.iter().filter_map(|result| result.failure.as_ref()) {
            details { summary.muted { "Output of the " (words(failure.class)) } (parts::code(&failure.message)) }
        }
    }
}

fn judgement(report: &Judgement) -> Markup {
    html! {
        p.facts {
            @if report.gate.passed {
                (pill(Tone::Good, "passed"))
            } @else {
                (pill(Tone::Bad, format!("blocked by {}", report.gate.blocked_by.join(", "))))
            }
            @match report.added_tests {
                None => @for summary in &report.summaries { span { (summary.by) } },
                Some(AddedTests::None) => span { "added no tests" },
                Some(AddedTests::Passed) => span { "its new tests pass" },
                Some(AddedTests::Failed) => span { "a test that it added fails" },
                Some(AddedTests::NotRun) => span { "its new tests were not run" },
            }
        }
        @for text in report.summaries.iter().filter_map(|summary| summary.text.as_ref()) { (prose(text)) }
        @for found in report.rulings.iter().map(|ruled| &ruled.finding) {
            p.point { (reference(found)) (finding::state(found)) (sentence(&found.report.title)) }
        }
        @for found in &report.findings {
            p.point { (reference(found)) (pill(Tone::Warn, "new")) (sentence(&found.report.title)) }
        }
        @for criterion in &report.criteria {
            @let verdict = match criterion.state {
                CriterionState::Met => Some(pill(Tone::Good, "met")),
                CriterionState::NotMet => Some(pill(Tone::Bad, "not met")),
                CriterionState::Waived => Some(pill(Tone::Quiet, "waived")),
                CriterionState::ForYouToConfirm => Some(pill(Tone::Warn, "for you to confirm")),
                CriterionState::LeftToReview => None,
            };
            @if let Some(verdict) = verdict {
                p.point {
                    span.id { (criterion.id) } (verdict)
                    span {
                        (sentence(&criterion.text))
                        @if let Some(why) = &criterion.why { span.muted { " " (why) } }
                    }
                }
            }
        }
    }
}

fn event(who: &str, what: Markup) -> Markup {
    html! { .event { h3 { (who) } div { (what) } } }
}

fn reference(found: &Finding) -> Markup {
    html! { a.id href={ "#" (found.id) } { (found.id) } }
}
