//! The Test Anything Protocol, versions 12 to 14.

use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::events::TestStatus;

use crate::case::Case;

static POINT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(not )?ok(?:$|\s+([0-9]+\b)?\s*(?:- )?(.*))").unwrap());
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)(?:^|\s)#\s*(skip|todo|time=)").unwrap());
/// As bats adds with `--timing`.
static TIMING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" in [0-9]+ms$").unwrap());
static PLAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(1\.\.[0-9]+|TAP version|Bail out!)").unwrap());

struct Point {
    indent: usize,
    case: Case,
}

pub fn parse(text: &str) -> Result<Vec<Case>, String> {
    let mut points: Vec<Point> = Vec::new();
    // The indentation of the YAML block that is open.
    let mut block = None;
    for line in text.lines() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        if block == Some(indent) && content == "..." {
            block = None;
        } else if block.is_none() && content == "---" && indent > 0 {
            block = Some(indent);
        } else if block.is_some_and(|block| indent >= block || content.is_empty()) {
            explain(&mut points, content);
        } else if let Some(case) = point(content, points.len() + 1) {
            block = None;
            // Subtests come before the point that sums them up.
            for subtest in points.iter_mut().rev().take_while(|point| point.indent > indent) {
                subtest.case.name = format!("{} > {}", case.name, subtest.case.name);
            }
            points.push(Point { indent, case });
        } else if let Some(comment) = content.strip_prefix('#').filter(|comment| !comment.starts_with(" Subtest")) {
            explain(&mut points, comment.trim());
        }
    }
    if points.is_empty() && !PLAN.is_match(text) && !text.trim().is_empty() {
        return Err("it has no plan and no test".into());
    }
    Ok(points.into_iter().map(|point| point.case).collect())
}

fn point(line: &str, position: usize) -> Option<Case> {
    let parts = POINT.captures(line)?;
    let rest = parts.get(3).map_or("", |rest| rest.as_str());
    let directive = DIRECTIVE.captures(rest);
    let description = directive.as_ref().map_or(rest, |directive| &rest[..directive.get_match().start()]);
    let status = match directive {
        Some(directive) if &directive[1] != "time=" => TestStatus::Skipped,
        _ if parts.get(1).is_some() => TestStatus::Failed,
        _ => TestStatus::Passed,
    };
    let name = match TIMING.replace(description.trim(), "").as_ref() {
        "" | "-" => parts.get(2).map_or(position.to_string(), |number| number.as_str().to_owned()),
        description => description.replace("\\#", "#").replace("\\\\", "\\"),
    };
    Some(Case::new(name, status))
}

fn explain(points: &mut [Point], line: &str) {
    if let Some(Point { case, .. }) = points.last_mut().filter(|point| point.case.status == TestStatus::Failed) {
        case.message.push_str(line);
        case.message.push('\n');
    }
}
