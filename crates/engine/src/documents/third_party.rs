//! One reviewer's part of `third_party_review.md`.

use serde::Serialize;
use shipwheel_core::events::Millis;
use shipwheel_core::verdict::{Report, Severity};
use shipwheel_inspect::{FileChange, quote_found};

use crate::documents::markdown::{fence, inline, prose, tidy};
use crate::documents::phrases::words;
use crate::system::clock::date;

#[derive(Serialize)]
pub struct Opinion {
    pub provider: String,
    pub model: Option<String>,
    pub summary: Option<String>,
    pub findings: Vec<Report>,
}

pub fn third_party_review(opinion: &Opinion, design: &str, at: Millis) -> String {
    let design = FileChange { path: "design.md".into(), after: Some(design.into()), ..FileChange::default() };
    let findings: String = opinion.findings.iter().zip(1..).map(|(report, n)| finding(report, n, &design)).collect();
    tidy(&format!(
        "# Third-party review — {}\n\n- Provider: {}\n- Model: {}\n\n{}\n\n## Findings\n\n{}",
        date(at),
        inline(&opinion.provider),
        inline(opinion.model.as_deref().unwrap_or("its default")),
        prose(opinion.summary.as_deref().unwrap_or_default()),
        if findings.is_empty() { "None." } else { &findings }
    ))
}

fn finding(report: &Report, number: u32, design: &FileChange) -> String {
    let mark = match report.severity {
        Severity::Critical => "🔴 Critical",
        Severity::Important => "🟡 Important",
        Severity::Minor => "🟢 Minor",
        Severity::Suggestion => "💡 Suggestion",
    };
    let quote = report.quote.as_deref().filter(|quote| !quote.trim().is_empty()).map(|quote| {
        let label = if quote_found(quote, design) { "The design says" } else { "Quoted, but not found in the design" };
        format!("{label}:\n\n{}", fence(quote))
    });
    let fix = report.fix.as_ref().map(|fix| format!("Fix: {}", inline(fix)));
    let heading = format!("### T{number} {mark} ({}): {}", words(report.category), inline(&report.title));
    [Some(heading), Some(prose(&report.problem)), quote, fix].into_iter().flatten().map(|part| part + "\n\n").collect()
}
