//! Whether a design weighs more than one way to build the thing.

use std::collections::BTreeSet;

use super::section::{Section, cells};
use crate::outline::{Block, Kind, label};

const HEADINGS: &[&str] =
    &["option", "alternative", "approaches", "candidate", "choices", "solutions", "方案", "选项", "备选", "选型"];
/// A plan for these is a 方案 too.
const OTHER_PLANS: &[&str] = &["测试", "验收", "风险", "回滚"];
const NAMES: [&str; 5] = ["option ", "alternative ", "approach ", "方案", "选项"];
/// How a part of the section starts when it is about an option, and not one itself.
const REMARKS: &str = "pro|pros|con|cons|for|against|why|reason|reasons|rationale|trade offs|tradeoffs|comparison|\
    recommendation|decision|verdict|conclusion|summary|chosen|优点|缺点|理由|结论|对比|推荐";

/// In a section for them, or each in a section of its own.
pub fn are_weighed(sections: &[Section]) -> bool {
    let argued = sections.iter().filter(|section| !section.blocks.is_empty());
    let lists_options = |section: &&Section| {
        section.is_about(HEADINGS) && !section.is_about(OTHER_PLANS) && ordinal(&section.title).is_none()
    };
    argued.filter_map(|section| ordinal(&section.title)).collect::<BTreeSet<_>>().len() >= 2
        || sections.iter().filter(lists_options).any(|section| weighs_two(section.blocks))
}

/// Whether the section is one option, or holds several.
pub fn is_about_them(section: &Section) -> bool {
    ordinal(&section.title).is_some() || section.is_about(&["option", "alternative", "备选", "可选", "可行"])
}

/// Options are set out as headings, as rows, as paragraphs that name them, or as a list. The first of these that the
/// section uses for two things tells them apart.
fn weighs_two(blocks: &[Block]) -> bool {
    let lead = |block: &Block| label(block.text.split([':', '：', '\t']).next().unwrap_or_default());
    let has_rival = blocks.iter().any(|block| lead(block).starts_with("rejected") || lead(block) == "alternative");
    let is_remark = |block: &Block| match lead(block).as_str() {
        "chosen" if has_rival => false,
        // In a table with a column for each option, these are what it compares.
        lead => cells(block).count() < 3 && REMARKS.split('|').any(|remark| remark == lead),
    };
    let sentences = || blocks.iter().flat_map(|block| block.text.split(['\n', '\t', '.', ';', '。', '；']));
    // Whatever follows an "Option A" that has no B is about A.
    let is_lone = blocks.first().is_some_and(|first| ordinal(&first.text).is_some())
        && sentences().filter_map(ordinal).collect::<BTreeSet<_>>().len() == 1;
    let level = |block: &Block| if let Kind::Heading(level) = block.kind { Some(level) } else { None };
    let top = blocks.iter().filter_map(level).min();
    let is_flat = top.is_none() && !is_lone;
    let shapes: [&dyn Fn(&Block) -> bool; 5] = [
        &|block| top.is_some() && level(block) == top,
        &|block| !is_lone && block.kind == Kind::Row { header: false },
        &|block| after_name(&block.text).is_some() && !(is_lone && is_again(block, blocks)),
        &|block| is_flat && block.depth == 1 && matches!(block.kind, Kind::Item(_)),
        &|block| is_flat && block.depth == 0 && block.kind == Kind::Paragraph,
    ];
    let options = shapes.into_iter().map(|is_shape| {
        let starts = |block: &Block| is_shape(block) && !is_remark(block);
        blocks.chunk_by(move |_, next| !starts(next)).filter(|part| starts(&part[0])).collect::<Vec<_>>()
    });
    let is_argued = |option: &[Block]| option.len() > 1 || level(&option[0]).is_none() && has_reasons(&option[0].text);
    match options.into_iter().find(|options| options.len() >= 2) {
        Some(options) => options.into_iter().filter(|option| is_argued(option)).count() >= 2,
        None => !is_lone && sentences().filter(|text| after_name(text).is_some() && has_reasons(text)).count() >= 2,
    }
}

/// Whether `block` comes back to the option that the section opens with.
fn is_again(block: &Block, blocks: &[Block]) -> bool {
    blocks.first() != Some(block) && ordinal(&block.text).is_some()
}

fn has_reasons(text: &str) -> bool {
    text.split_whitespace().nth(2).is_some() || text.chars().filter(|c| !c.is_ascii()).nth(5).is_some()
}

/// What follows the word "Option", or the like, at the start of `text`.
fn after_name(text: &str) -> Option<String> {
    let text = label(text);
    NAMES.iter().find_map(|name| text.strip_prefix(name)).map(|rest| rest.trim_start().into())
}

/// The `a` of `Option A: stream`.
fn ordinal(text: &str) -> Option<char> {
    let rest = after_name(text)?;
    let mut rest = rest.chars();
    let first = rest.next()?;
    let stands_alone = first.is_ascii_alphanumeric() && rest.next().is_none_or(|c| !c.is_ascii_alphanumeric());
    (stands_alone || "一二三四五".contains(first)).then_some(first)
}
