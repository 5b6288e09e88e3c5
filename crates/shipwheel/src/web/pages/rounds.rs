//! An item's rounds: what dev did, what the judges found, and what had been foreseen.

use maud::{Markup, html};
use shipwheel_core::events::retro::Cause;
use shipwheel_core::events::{CheckResult, Duty, Record};
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::memory::calibration;
use shipwheel_core::verdict::{DevStatus, Diagnosis};
use shipwheel_engine::documents::history::{AddedTests, CriterionState, Judgement, Response, StageState, Turn};
use shipwheel_engine::documents::{History, words};

use super::parts::{self, Tone, pill, sentence};
use super::view::View;
use super::{diff, finding, forms};
use crate::web::markdown::prose;
use crate::web::story::{Moment, Story, What};

pub fn tab(view: &View, item: &Item, records: &[Record]) -> Markup {
    let history = History::of(records);
    let story = Story::new(records, &history);
    if history.rounds.is_empty() && story.moments.is_empty() {
        return parts::empty("It has not started", html! { "Rounds of development, review and QA will appear here." });
    }
    let notes = history.notes.sections().into_iter().filter(|(_, entries)| !entries.is_empty()).collect::<Vec<_>>();
    let (open, closed): (Vec<_>, Vec<_>) = history.findings.iter().partition(|found| found.is_open());
    html! {
        (stages(&history))
        @if !open.is_empty() || !item.gate.unmet.is_empty() {
            section.card #findings {
                header { h2 { "Open findings" } }
                @for found in open { (finding::entry(view, item, &story, found)) }
                @for unmet in &item.gate.unmet {
                    .padded.spaced #{ "unmet-" (unmet.id) } {
                        .point { span.id { (unmet.id) } (pill(Tone::Bad, "not met")) (prose(&unmet.why)) }
                        (forms::waiver(view, item, &unmet.id))
                    }
                }
            }
        }
        @for moments in story.moments.chunk_by(|one, next| one.round == next.round) { (round(view, item, moments)) }
        @if !closed.is_empty() {
            section.card #closed {
                header { h2 { "Closed findings" } }
                @for found in closed { (finding::entry(view, item, &story, found)) }
            }
        }
        (predictions(view, item))
        @if !notes.is_empty() {
            section.card #notes {
                header { h2 { "Dev's notes" } }
                @for (heading, entries) in notes { (event(heading, "", html! { @for entry in entries { (prose(entry)) } })) }
            }
        }
    }
}

fn stages(history: &History) -> Markup {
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
    }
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
                                (prose(&prediction.text))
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

/// `moments` are those of one round, of which there is at least one.
fn round(view: &View, item: &Item, moments: &[Moment]) -> Markup {
    let Moment { round, at, .. } = moments[0];
    html! {
        details.card #{ "round-" (round) } open {
            summary {
                h2 { "Round " (round + item.task.earlier.rounds()) }
                span.muted { (view.clock(at, "%-d %b %Y")) }
                (diff::size_of_round(view, item, round))
            }
            @for Moment { at, what, .. } in moments {
                @let (who, what) = match what {
                    What::Turn(each) => ("Dev", turn(each)),
                    What::Checks(result) => ("Checks", checks(result)),
                    What::Review(report) => ("Review", judgement(report)),
                    What::Qa(report) => ("QA", judgement(report)),
                    What::Diagnosis(Diagnosis { cause, explanation }) => ("Root cause", html! { (pill(Tone::Bad, cause)) (prose(explanation)) }),
                    What::Question(question) => ("Question", prose(&question.text)),
                    What::Person(deed, text) => ("You", html! { p.facts { (deed) } p.typed { (text) } }),
                };
                (event(who, &view.clock(*at, "%H:%M"), what))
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

fn checks(result: &CheckResult) -> Markup {
    html! {
        p.facts {
            @match &result.failure {
                Some(failure) => (pill(Tone::Bad, failure.class)),
                None if result.flaky.is_empty() => (pill(Tone::Good, "passed")),
                None => (pill(Tone::Warn, "passed on a second try")),
            }
            @if let Some(proof) = &result.proof { span { (proof.evidence) } }
        }
        @for test in &result.failed_tests { details { summary { code { (test.id) } } (parts::code(&test.message)) } }
        @if let Some(failure) = &result.failure {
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
            p.point {
                (reference(found)) (finding::state(found))
                span { (sentence(&found.report.title)) @if let Some(why) = &found.why { " " span.muted { (sentence(why)) } } }
            }
        }
        @for found in &report.findings {
            p.point { (reference(found)) @if found.is_open() { (pill(Tone::Warn, "new")) } @else { (finding::state(found)) } (sentence(&found.report.title)) }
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

fn event(who: &str, when: &str, what: Markup) -> Markup {
    html! { .event { h3 { (who) " " time { (when) } } div { (what) } } }
}

fn reference(found: &Finding) -> Markup {
    html! { a.id href={ "#" (found.id) } { (found.id) } }
}
