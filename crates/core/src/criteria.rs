//! A task's acceptance criteria, on each of which the reviewer must rule.

use crate::outline::{self, Block, Kind, Style};
use crate::text::one_line;

/// A heading names criteria when it holds one of these phrases.
const CRITERIA_PHRASES: &[&str] = &[
    "acceptance criteri",
    "acceptance condition",
    "acceptance check",
    "success criteri",
    "completion criteri",
    "done criteri",
    "exit criteri",
    "criteria for success",
    "criteria for acceptance",
    "definition of done",
    "验收标准",
    "验收条件",
    "验收准则",
    "验收要求",
    "验收清单",
    "成功标准",
    "成功准则",
    "完成标准",
    "完成条件",
    "完成定义",
    "接受标准",
    "驗收標準",
    "驗收條件",
    "成功標準",
];
const CRITERIA_NAMES: &[&str] =
    &["acceptance", "acceptance tests", "criteria", "ac", "acs", "dod", "done when", "验收", "驗收"];

/// How a heading, a label or a checkbox starts when it is about other issues.
const RELATION_STARTS: &[&str] = &[
    "depends on",
    "depends upon",
    "dependencies",
    "blocked by",
    "blocked on",
    "blockers",
    "prerequisite",
    "pre requisite",
    "related issues",
    "依赖",
    "依賴",
    "被依赖",
    "前置",
    "阻塞",
];
const RELATION_NAMES: &[&str] =
    &["dependency", "deps", "depends", "requires", "blocker", "blocks", "blocking", "related"];

/// The longest line that is taken for a label.
const LABEL_BYTES: usize = 80;

/// The list items under an acceptance or success criteria heading, else the checkboxes that are not dependencies.
pub fn extract(markdown: &str) -> Vec<String> {
    from_outline(markdown, &outline::blocks(markdown))
}

/// [`extract`], for a caller that has already parsed `markdown`.
pub fn from_outline(markdown: &str, blocks: &[Block]) -> Vec<String> {
    let written = |block: &Block| {
        let source = &markdown[block.source.clone()];
        // Text that Markdown would misread is set in a long code span, which is no part of it.
        let is_literal = source.starts_with("`` ") || source.starts_with("```");
        one_line(if is_literal && block.spans == [(0..block.text.len(), Style::Code)] { &block.text } else { source })
    };
    let listed: Vec<_> = blocks
        .iter()
        .zip(under(blocks, names_criteria))
        .filter(|(block, inside)| {
            *inside && matches!(block.kind, Kind::Item(_)) && !is_placeholder(&markdown[block.source.clone()])
        })
        .map(|(block, _)| written(block))
        .collect();
    if !listed.is_empty() {
        return listed;
    }
    blocks
        .iter()
        .zip(under(blocks, names_relation))
        .filter(|(block, inside)| !inside && matches!(block.kind, Kind::Item(Some(_))) && !is_dependency(&block.text))
        .map(|(block, _)| written(block))
        .collect()
}

/// Whether a heading or a label, as [`outline::label`] gives it, announces criteria.
pub fn names_criteria(name: &str) -> bool {
    CRITERIA_NAMES.contains(&name) || CRITERIA_PHRASES.iter().any(|phrase| name.contains(phrase))
}

fn names_relation(name: &str) -> bool {
    RELATION_NAMES.contains(&name) || RELATION_STARTS.iter().any(|start| name.starts_with(start))
}

fn is_placeholder(text: &str) -> bool {
    ["none", "n/a", "tbd", "无"].iter().any(|word| text.trim().trim_end_matches(['.', '。']).eq_ignore_ascii_case(word))
}

/// `#12`, `Blocked by #12` or `Depends on: 12`.
fn is_dependency(text: &str) -> bool {
    let is_reference = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let text = text.trim();
    text.strip_prefix('#').is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
        || text.split_once([':', '：', '#']).is_some_and(|(start, rest)| {
            names_relation(&outline::label(start)) && is_reference(rest.trim_start_matches([' ', '#']))
        })
}

/// For each block, whether it stands under a heading or a label that `wanted` accepts.
fn under(blocks: &[Block], wanted: fn(&str) -> bool) -> impl Iterator<Item = bool> {
    let mut heading: Option<u8> = None;
    // The depth of the open label, and whether its list has begun.
    let mut label: Option<(usize, bool)> = None;
    blocks.iter().map(move |block| {
        if let Kind::Heading(level) = block.kind {
            label = None;
            if heading.is_none_or(|open| level <= open) {
                // A title such as "Show the acceptance criteria" heads the whole issue, not a list of criteria.
                let is_title = level == 1 && block.text.split_whitespace().count() > 2;
                heading = (!is_title && wanted(&outline::label(&block.text))).then_some(level);
            }
            return false;
        }
        let name = label_of(block);
        label = match label {
            Some((depth, _)) if block.depth > depth => Some((depth, true)),
            Some((0, false)) if !block.is_bold() && name.as_deref().is_none_or(|name| !names_relation(name)) => label,
            _ => None,
        };
        if block.depth == 0 && name.as_deref().is_some_and(|name| names_relation(name) && !wanted(name)) {
            heading = None;
        }
        let inside = heading.is_some() || label.is_some();
        if label.is_none() && name.is_some_and(|name| wanted(&name)) {
            label = Some((block.depth, false));
        }
        inside
    })
}

/// The label that a block ends with, if it may introduce a list.
fn label_of(block: &Block) -> Option<String> {
    let line = block.text.trim_end().rsplit('\n').next()?.trim_end_matches('*');
    let introduces = line.ends_with([':', '：']) || block.is_bold() || line.split_whitespace().nth(3).is_none();
    (line.len() <= LABEL_BYTES && introduces && !matches!(block.kind, Kind::Item(Some(_))))
        .then(|| outline::label(line))
}
