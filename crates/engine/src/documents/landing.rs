//! What travels with a change when it lands: its commit message and its pull request.

use shipwheel_core::defuse::{without_closing_keywords, without_trailer};
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::text::{head, one_line, shortened};

use super::markdown::{code, inline, printable, prose, tidy};
use super::{counted, words};

/// A pull request has nine sections at most, which keeps it under 60,000 characters.
const SECTION_BYTES: usize = 6_400;
const ENTRY_BYTES: usize = 1_500;

pub fn commit_message(item: &Item) -> String {
    let (summary, later) = summaries(item);
    let mut lists = vec![("Later changes", later)];
    lists.extend(item.dev.notes.sections().map(|(heading, entries)| (heading, entries.to_vec())));
    lists.push(("Findings not fixed", excuses(item)));

    let mut body = printable(summary).lines().map(body_line).collect::<Vec<_>>().join("\n");
    for (heading, entries) in lists {
        let entries: String = bullets(&entries, |entry| break_scissors(&one_line(entry))).collect();
        if !entries.is_empty() {
            body += &format!("\n\n{heading}:\n{entries}");
        }
    }
    let text = tidy(&format!("{}\n\n{}", subject(item), without_closing_keywords(&body)));
    let own = item.own.submission.iter().flat_map(|submission| &submission.trailers);
    let trailers: String = own.map(|line| format!("{line}\n")).collect();
    format!("{}\n{trailers}{}\n", without_trailer(&text), item.key.trailer())
}

pub fn pull_request_body(item: &Item) -> String {
    let list = |entries: &[String]| bullets(entries, |entry| inline(&shortened(entry, ENTRY_BYTES))).collect();
    let (summary, later) = summaries(item);
    let mut sections =
        vec![("Summary", format!("{}\n\n{}", prose(&shortened(summary, SECTION_BYTES / 2)), list(&later)))];
    sections.extend(item.dev.notes.sections().map(|(heading, entries)| (heading, list(entries))));
    sections.extend([
        ("Gate", gate_record(item)),
        ("Findings not fixed", list(&excuses(item))),
        ("Criteria", list(&criteria(item))),
        ("Findings", list(&item.gate.ledger.all().iter().map(finding_line).collect::<Vec<_>>())),
    ]);
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let body: String = filled.map(|(heading, text)| format!("## {heading}\n\n{}\n\n", whole_lines(text))).collect();
    // A forge may make this the message of the merged commit.
    without_trailer(&without_closing_keywords(&tidy(&body)))
}

/// Dev's account of the change, and what later turns added to it.
fn summaries(item: &Item) -> (&str, Vec<String>) {
    let Some((first, rest)) = item.dev.summaries.split_first() else { return ("", Vec::new()) };
    let mut later: Vec<_> = rest.iter().filter(|summary| *summary != first).cloned().collect();
    later.dedup();
    (first, later)
}

fn excuses(item: &Item) -> Vec<String> {
    let waived = item.gate.waived_criteria.iter().map(|id| format!("{id} waived"));
    item.gate.ledger.all().iter().filter_map(Finding::excuse).chain(waived).collect()
}

fn bullets(entries: &[String], write: impl Fn(&str) -> String) -> impl Iterator<Item = String> {
    entries.iter().map(move |entry| write(entry)).filter(|entry| !entry.is_empty()).map(|entry| format!("- {entry}\n"))
}

fn subject(item: &Item) -> String {
    let title = break_scissors(&one_line(&item.task.title));
    let signs_off = trailer_name(&title).is_some_and(|name| name.to_lowercase().ends_with("-by"));
    if title.is_empty() {
        format!("Ship {}", one_line(item.task.id.as_str()))
    } else if signs_off || git_would_cut(&title) {
        format!("\"{title}\"")
    } else {
        title
    }
}

/// Git gives meaning only to what starts a line, so a space in front makes any line plain text.
fn body_line(line: &str) -> String {
    let indent = if git_would_cut(line) || trailer_name(line).is_some() { " " } else { "" };
    format!("{indent}{}", break_scissors(line))
}

/// Whether git takes this line for a comment, or for the start of a patch.
fn git_would_cut(line: &str) -> bool {
    ["#", "---", "diff -", "Index: "].iter().any(|start| line.starts_with(start))
}

fn trailer_name(line: &str) -> Option<&str> {
    let name = line.split_once(':')?.0.trim_end();
    (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')).then_some(name)
}

/// `git am --scissors` drops everything above a perforated line, however it is indented.
fn break_scissors(line: &str) -> String {
    let marks = [(">8", "> 8"), ("8<", "8 <"), (">%", "> %"), ("%<", "% <")];
    let marks = marks.iter().filter(|_| line.contains("--"));
    marks.fold(line.to_owned(), |line, (mark, broken)| line.replace(mark, broken))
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
