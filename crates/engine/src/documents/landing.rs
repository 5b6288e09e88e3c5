//! The text of an item's pull request.

use shipwheel_core::defuse::{without_closing_keywords, without_trailer};
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::text::{head, shortened};

use crate::documents::markdown::{code, inline, prose, tidy};
use crate::documents::message::description;
use crate::documents::phrases::{counted, words};

/// A pull request has nine sections at most, which keeps it under 60,000 characters.
const SECTION_BYTES: usize = 6_400;
const ENTRY_BYTES: usize = 1_500;

pub fn pull_request_body(item: &Item) -> String {
    let list = |entries: &[String]| bullets(entries, |entry| inline(&shortened(entry, ENTRY_BYTES))).collect();
    let mut sections = vec![("Summary", prose(&shortened(description(item), SECTION_BYTES / 2)))];
    sections.extend(item.dev.notes.sections().map(|(heading, entries)| (heading, list(entries))));
    sections.extend([
        ("Gate", gate_record(item)),
        ("Findings not fixed", list(&item.excuses())),
        ("Criteria", list(&criteria(item))),
        ("Findings", list(&item.gate.ledger.all().iter().map(finding_line).collect::<Vec<_>>())),
    ]);
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let body: String = filled.map(|(heading, text)| format!("## {heading}\n\n{}\n\n", whole_lines(text))).collect();
    // A forge may make this the message of the merged commit.
    without_trailer(&without_closing_keywords(&tidy(&body)))
}

fn bullets(entries: &[String], write: impl Fn(&str) -> String) -> impl Iterator<Item = String> {
    entries.iter().map(move |entry| write(entry)).filter(|entry| !entry.is_empty()).map(|entry| format!("- {entry}\n"))
}

fn gate_record(item: &Item) -> String {
    let checks = match &item.checks.result {
        None => "not run on this commit".into(),
        Some(check) => check.failure.as_ref().map_or("passed".into(), |failure| words(failure.class)),
    };
    let reviews = counted(item.gate.review.closed as usize, "review");
    let rounds = counted(item.gate.round as usize, "round");
    let review = match item.gate.ledger.blocking().count() + item.gate.unmet.len() {
        _ if item.gate.review.due || item.gate.review.closed == 0 => "due".into(),
        0 => format!("passed, after {reviews} in {rounds}"),
        open => format!("blocked by {}, after {reviews} in {rounds}", counted(open, "point")),
    };
    let lane = item.gate.lane.map(|lane| format!("- Lane: {lane}\n")).unwrap_or_default();
    let qa = if item.gate.qa.done { "done" } else { "not run" };
    let flaky: String = bullets(&item.checks.flaky, |command| format!("Flaky check: {}", code(command))).collect();
    let evidence: String = item.checks.proof.iter().map(|proof| format!("- Evidence: {}\n", proof.evidence)).collect();
    format!("{lane}- Checks: {checks}\n{evidence}- Review: {review}\n- QA: {qa}\n{flaky}")
}

fn criteria(item: &Item) -> Vec<String> {
    let state = |id: &str| match item.gate.unmet.iter().any(|unmet| unmet.id == id) {
        true => "not met",
        false if item.gate.review.closed == 0 => "not checked",
        false => "met",
    };
    item.criteria().map(|(id, text)| format!("{id} {}: {text}", state(&id))).collect()
}

fn finding_line(finding: &Finding) -> String {
    format!("{} {} ({}): {}", finding.id, finding.status, finding.report.severity, finding.report.title)
}

/// As much of a section as fits. Every line closes what it opens, so it can be cut after any of them.
fn whole_lines(section: &str) -> String {
    if section.len() <= SECTION_BYTES {
        return section.into();
    }
    let kept = head(section, SECTION_BYTES).rsplit_once('\n').map_or("", |(kept, _)| kept);
    format!("{kept}\n\nThe rest is left out here; `shipwheel show` prints it.")
}
