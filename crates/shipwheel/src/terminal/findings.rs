//! Findings, printed as a compiler prints its diagnostics.

use console::Style;
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::text::one_line;
use shipwheel_core::verdict::{RulingKind, Severity};
use shipwheel_engine::git::Repo;

use super::plain;

const QUOTED_LINES: usize = 12;

/// Where the text will be printed. It has colour only if that is a terminal and `NO_COLOR` is unset.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    fn style(self) -> Style {
        match self {
            Self::Stdout => Style::new().for_stdout(),
            Self::Stderr => Style::new().for_stderr(),
        }
    }
}

/// The item's open findings, gravest first, then its unmet criteria. With `repo`, line numbers come from the code.
pub fn open_findings(item: &Item, repo: Option<&Repo>, stream: Stream) -> String {
    let mut open: Vec<_> = item.gate.ledger.open().collect();
    open.sort_by_key(|finding| std::cmp::Reverse(finding.report.severity));
    // A file that cannot be read costs only the correction of its line numbers.
    let code = |finding: &Finding| repo?.file(&item.patch.head.as_ref()?.commit, finding.report.file.as_ref()?).ok()?;
    let findings = open.into_iter().map(|finding| diagnostic(finding, code(finding).as_deref(), stream));
    let unmet = item.criteria().filter_map(|(id, text)| {
        let why = &item.gate.unmet.iter().find(|unmet| unmet.id == id)?.why;
        Some(headline(stream.style().red(), "unmet", &id, text, stream) + &remark(" ", "why", why, stream))
    });
    findings.chain(unmet).map(|text| text + "\n").collect()
}

/// One finding. `code` is the text of the file that it names.
pub fn diagnostic(finding: &Finding, code: Option<&str>, stream: Stream) -> String {
    let report = &finding.report;
    let quote = plain(report.quote.as_deref().unwrap_or_default());
    let claimed = report.line.and_then(|line| usize::try_from(line).ok()).filter(|line| *line > 0);
    let mut lines: Vec<_> = quote.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    let found = code.and_then(|code| locate(&lines, code, claimed));
    let first = found.as_ref().map(|(first, _)| *first).or(claimed);
    if let Some((_, exact)) = found {
        lines = exact;
    }

    let colour = match report.severity {
        Severity::Critical | Severity::Important => stream.style().red(),
        Severity::Minor => stream.style().yellow(),
        Severity::Suggestion => stream.style().cyan(),
    };
    let mut text = headline(colour, &report.severity.to_string(), &finding.id, &report.title, stream);
    let frame = stream.style().blue().bold();
    let width = first.map_or(1, |first| (first + lines.len().saturating_sub(1)).to_string().len());
    let gutter = " ".repeat(width);
    if let Some(file) = &report.file {
        let line = first.map(|line| format!(":{line}")).unwrap_or_default();
        text += &format!("{gutter}{} {}{line}\n", frame.apply_to("-->"), one_line(&plain(file)));
    }
    for (offset, line) in lines.iter().take(QUOTED_LINES).enumerate() {
        let number = first.map(|first| (first + offset).to_string()).unwrap_or_default();
        text += &format!("{} {}\n", frame.apply_to(format!("{number:>width$} |")), plain(line).replace('\t', "    "));
    }
    if lines.len() > QUOTED_LINES {
        text += &format!("{gutter} {} … and {} more\n", frame.apply_to("|"), lines.len() - QUOTED_LINES);
    }

    let ruling = finding.ruling.map(|ruling| {
        let words = if ruling == RulingKind::Regressed { "it has come back".into() } else { ruling.to_string() };
        format!("{}. {}", words.replace('_', " "), finding.why.as_deref().unwrap_or_default())
    });
    let unverified = finding.unverified.then_some("the quote was not found in the code, or the repro did not fail");
    let remarks = [
        ("problem", Some(report.problem.as_str())),
        ("fix", report.fix.as_deref()),
        ("repro", report.repro.as_deref()),
        ("ruling", ruling.as_deref()),
        ("unverified", unverified),
    ];
    text.extend(remarks.into_iter().filter_map(|(label, words)| Some(remark(&gutter, label, words?, stream))));
    text
}

fn headline(colour: Style, kind: &str, id: &str, title: &str, stream: Stream) -> String {
    let title = stream.style().bold().apply_to(one_line(&plain(title)));
    format!("{}: {title}\n", colour.bold().apply_to(format!("{kind}[{id}]")))
}

/// Later lines are indented, so that no text can pass for a diagnostic of its own.
fn remark(gutter: &str, label: &str, words: &str, stream: Stream) -> String {
    let words = plain(words).trim().replace('\n', &format!("\n{gutter}     "));
    if words.is_empty() {
        return String::new();
    }
    format!(
        "{gutter} {} {}: {words}\n",
        stream.style().blue().bold().apply_to("="),
        stream.style().bold().apply_to(label)
    )
}

/// The number of the quote's first line and the lines themselves. Models miscount, so `near` only breaks a tie.
pub fn locate<'a>(quote: &[&str], code: &'a str, near: Option<usize>) -> Option<(usize, Vec<&'a str>)> {
    let lines: Vec<_> = code.lines().collect();
    let places = lines.windows(quote.len().max(1)).zip(1_usize..).filter(|(window, _)| {
        !quote.is_empty() && window.iter().zip(quote).all(|(line, quoted)| line.contains(quoted.trim()))
    });
    places.min_by_key(|(_, first)| first.abs_diff(near.unwrap_or(1))).map(|(window, first)| (first, window.to_vec()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use shipwheel_core::events::Event;

    use super::*;

    fn printed(report: Value, code: Option<&str>) -> String {
        let (mut item, verdict) = (Item::default(), serde_json::from_value(json!({"findings": [report]})).unwrap());
        item.apply(&Event::Reviewed {
            reviewer: "one".into(),
            verdict,
            unverified: Vec::new(),
            repros: Default::default(),
        });
        item.apply(&Event::ReviewClosed);
        console::strip_ansi_codes(&diagnostic(&item.gate.ledger.all()[0], code, Stream::Stdout)).into()
    }

    #[test]
    fn a_miscounted_quote_is_shown_where_it_really_is() {
        let report = json!({"severity": "important", "category": "logic", "title": "Divides by zero", "file": "mean.py",
            "line": 3, "quote": "def mean(xs):\nreturn sum(xs) / len(xs)", "problem": "An empty list\nraises.", "fix": "Return None."});
        let code = "\n".repeat(8) + "def mean(xs):\n    return sum(xs) / len(xs)\n";
        let expected = "important[F1]: Divides by zero\n  --> mean.py:9\n 9 | def mean(xs):\n10 |     return sum(xs) / len(xs)\n   \
                        = problem: An empty list\n       raises.\n   = fix: Return None.\n";
        assert_eq!(printed(report, Some(&code)), expected);
    }

    #[test]
    fn a_model_cannot_drive_the_terminal_or_forge_a_diagnostic() {
        let text = "a\u{7}\r\u{8}\ncritical[F9]: forged";
        let report = json!({"severity": "minor", "category": "logic", "title": text, "file": text, "line": i64::MAX,
            "quote": text, "problem": text, "fix": text});
        let printed = printed(report, None);
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
        assert!(printed.lines().all(|line| !line.starts_with("critical")), "{printed}");
    }
}
