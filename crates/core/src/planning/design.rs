//! What a design from the architect must hold. A design that a person wrote is never put to this test.

use schemars::JsonSchema;
use serde::Deserialize;

use super::feature::file_map;
use super::section::{self, Section, cells};
use crate::outline::{self, Block, Kind};
use crate::verdict::or_default;

const OPTIONS: &[&str] = &["option", "alternative", "approaches", "方案", "选项"];
const DECISIONS: &[&str] = &["decision", "决策", "决定"];
const RISKS: &[&str] = &["risk", "风险"];
const TESTS: &[&str] = &["test", "acceptance", "测试", "验收"];
const AUDIT: &[&str] =
    &["legacy", "audit", "old behavio", "existing behavio", "current behavio", "旧行为", "现有行为", "审计"];
const OWNER_COLUMN: [&str; 5] = ["owner", "who", "负责", "责任", "归属"];
const OWNERS: [&str; 7] = ["dev", "qa", "manual", "开发", "测试", "手动", "人工"];
/// How a part of the options section starts when it is about an option, and not one itself.
const REMARKS: [&str; 17] = [
    "pro",
    "pros",
    "con",
    "cons",
    "why",
    "reason",
    "reasons",
    "recommendation",
    "decision",
    "chosen",
    "conclusion",
    "comparison",
    "优点",
    "缺点",
    "理由",
    "结论",
    "对比",
];

// The architect and the writer of a spec answer alike.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct DocumentVerdict {
    pub document: String,
    #[serde(default, deserialize_with = "or_default")]
    pub lessons: Vec<LessonResponse>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct LessonResponse {
    pub lesson: String,
    pub response: String,
}

/// What `design` lacks, a phrase each.
pub fn gaps(design: &str, requirements: &str) -> Vec<&'static str> {
    let blocks = outline::blocks(design);
    // The title heads the whole design, whatever words it has.
    let sections: Vec<_> = section::all(design, &blocks).filter(|part| part.blocks.len() + 1 < blocks.len()).collect();
    let has =
        |words, test: fn(&Section) -> bool| sections.iter().any(|section| section.is_about(words) && test(section));
    let needs = [
        (
            has(OPTIONS, weighs_two_options),
            "at least two options under Viable Options Considered, each with its reasons",
        ),
        (has(DECISIONS, says_something), "a Decision Log"),
        (has(RISKS, says_something), "the risks, under Risk & Mitigation"),
        (!file_map(design).is_empty(), "a File & Responsibility Map"),
        (has(TESTS, owns_every_test), "a table under Test Strategy with an Owner (dev, QA or manual) for each row"),
        (!is_refactor(requirements) || has(AUDIT, audits), "a Legacy Behavior Audit, as this is a refactor"),
    ];
    needs.into_iter().filter(|(is_met, _)| !is_met).map(|(_, gap)| gap).collect()
}

fn says_something(section: &Section) -> bool {
    let is_placeholder = |text: &str| matches!(outline::label(text).as_str(), "" | "tbd" | "todo" | "待定");
    section.blocks.iter().any(|block| block.kind != Kind::Row { header: true } && !is_placeholder(&block.text))
}

fn audits(section: &Section) -> bool {
    let opening = section.blocks.first().map(|block| outline::label(&block.text) + " ").unwrap_or_default();
    says_something(section)
        && !["n a ", "none ", "not applicable ", "无 ", "不适用"].iter().any(|no| opening.starts_with(no))
}

/// Options are set out as headings, as rows, as paragraphs that name them, or as a list. The first of these that the
/// section uses for two things tells them apart.
fn weighs_two_options(section: &Section) -> bool {
    let is_remark = |block: &Block| {
        REMARKS.contains(&outline::label(block.text.split([':', '：']).next().unwrap_or_default()).as_str())
    };
    let is_named =
        |text: &str| ["option ", "alternative ", "方案"].iter().any(|word| outline::label(text).starts_with(word));
    let top = section
        .blocks
        .iter()
        .filter_map(|block| if let Kind::Heading(level) = block.kind { Some(level) } else { None })
        .min();
    let shapes: [&dyn Fn(&Block) -> bool; 5] = [
        &|block| top.is_some_and(|level| block.kind == Kind::Heading(level)),
        &|block| block.kind == Kind::Row { header: false },
        &|block| is_named(&block.text),
        &|block| top.is_none() && block.depth == 1 && matches!(block.kind, Kind::Item(_)),
        &|block| top.is_none() && block.depth == 0 && block.kind == Kind::Paragraph,
    ];
    let options = shapes.into_iter().map(|is_shape| {
        let starts = |block: &Block| is_shape(block) && !is_remark(block);
        let parts = section.blocks.chunk_by(move |_, next| !starts(next));
        parts.filter(|part| starts(&part[0])).collect::<Vec<_>>()
    });
    let has_reasons = |text: &str| {
        text.split_whitespace().nth(2).is_some() || text.chars().filter(|c| !c.is_ascii()).nth(5).is_some()
    };
    let is_argued = |option: &[Block]| {
        option.len() > 1 || !matches!(option[0].kind, Kind::Heading(_)) && has_reasons(&option[0].text)
    };
    let sentences = section.blocks.iter().flat_map(|block| block.text.split(['\n', '.', ';', '。', '；']));
    match options.into_iter().find(|options| options.len() >= 2) {
        Some(options) => options.into_iter().filter(|option| is_argued(option)).count() >= 2,
        None => sentences.filter(|sentence| is_named(sentence) && has_reasons(sentence)).count() >= 2,
    }
}

fn owns_every_test(section: &Section) -> bool {
    let holds = |words: &[&str], cell: &str| words.iter().any(|word| cell.to_lowercase().contains(word));
    let tables = section.blocks.chunk_by(|_, next| next.kind == Kind::Row { header: false });
    let mut owned = tables.filter(|table| table.len() > 1).filter_map(|table| {
        let column = cells(&table[0]).position(|cell| holds(&OWNER_COLUMN, cell))?;
        Some(table[1..].iter().all(|row| cells(row).nth(column).is_some_and(|owner| holds(&OWNERS, owner))))
    });
    owned.next().is_some_and(|first| first && owned.all(|is_owned| is_owned))
}

/// Whether the requirements ask for a refactor, outside their non-goals.
pub fn is_refactor(requirements: &str) -> bool {
    let mut is_excluded = false;
    outline::blocks(requirements).iter().any(|block| {
        let text = block.text.to_lowercase();
        if matches!(block.kind, Kind::Heading(_)) {
            let headings = ["non-goal", "non goal", "out of scope", "constraint", "question", "非目标", "不做", "约束"];
            is_excluded = headings.iter().any(|heading| text.contains(heading));
        }
        let mut mentions = ["refactor", "restructur", "重构"].into_iter().flat_map(|word| text.match_indices(word));
        let is_denied =
            |before: &str| ["not a ", "not ", "no ", "without ", "不", "不是"].iter().any(|no| before.ends_with(no));
        !is_excluded && mentions.any(|(at, word)| !is_denied(&text[..at]) && !text[at + word.len()..].starts_with("ed"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_OPTIONS: &str = "### A: stream\nUses little memory.\n### B: buffer\nSimpler, but holds every row.";
    const TEST_TABLE: &str = "| Case | Owner |\n|---|---|\n| Commas | dev |\n| Opens in Excel | **Manual** |";

    fn design() -> String {
        format!(
            "# Design: options for tests at risk\n## Viable Options Considered\n{TWO_OPTIONS}\n## Decision Log\n- D1: stream\n\
             ## Risk & Mitigation\n- R1: quoting\n## Legacy Behavior Audit\nN/A\n\
             ## Test Strategy & Acceptance Criteria\n{TEST_TABLE}\n## File & Responsibility Map\n- `src/csv.rs`: writes\n"
        )
    }

    #[test]
    fn two_options_may_be_set_out_in_any_usual_way() {
        let shapes = [
            TWO_OPTIONS,
            "| Option | For |\n|---|---|\n| Stream | Little memory |\n| Buffer | Less code |",
            "1. **Stream**\n   - Pro: little memory\n2. **Buffer**: less code",
            "**Option A**\n\n- Pros: memory\n\n**Option B**\n\n- Cons: memory",
            "Option A streams the rows. Option B buffers them.",
            "- 方案一：流式写入，省内存\n- 方案二：全部缓存，更简单",
        ];
        for shape in shapes {
            assert_eq!(gaps(&design().replace(TWO_OPTIONS, shape), "Add it."), [""; 0], "{shape}");
        }
    }

    #[test]
    fn each_missing_part_is_named() {
        let damage = [
            (
                TWO_OPTIONS,
                "### Option A\n- Pros: it is fast\n- Cons: it is new\n### Recommendation\nTake it.",
                "two options",
            ),
            (TWO_OPTIONS, "- Option A\n- Option B", "two options"),
            (TWO_OPTIONS, "Only streaming will do here.", "two options"),
            ("- D1: stream", "TBD", "Decision"),
            ("## Risk & Mitigation", "## Notes", "risks"),
            ("- `src/csv.rs`: writes", "", "File"),
            ("**Manual**", " ", "Owner"),
            ("Owner", "Kind", "Owner"),
        ];
        for (from, to, gap) in damage {
            let gaps = gaps(&design().replace(from, to), "Add it.");
            assert!(gaps.len() == 1 && gaps[0].contains(gap), "{to}: {gaps:?}");
        }
    }

    #[test]
    fn only_a_refactor_needs_the_audit() {
        for refactor in ["## Goal\nRefactor the exporter.", "# 重构导出"] {
            assert_eq!(gaps(&design(), refactor).len(), 1);
            assert_eq!(gaps(&design().replace("N/A", "- Rows keep their order"), refactor), [""; 0]);
        }
        for other in ["## Non-Goals\n- Refactoring", "This is not a refactor.", "It was refactored in May."] {
            assert!(!is_refactor(other), "{other}");
        }
    }
}
