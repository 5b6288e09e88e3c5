//! What a design from the architect must hold. A design that a person wrote is never put to this test.

use schemars::JsonSchema;
use serde::Deserialize;

use super::feature::file_map;
use super::options;
use super::section::{self, Section, cells};
use crate::outline::{self, Kind};
use crate::verdict::or_default;

const DECISIONS: &[&str] = &["decision", "决策", "决定", "決策"];
const RISKS: &[&str] = &["risk", "mitigation", "风险", "風險"];
const TESTS: &[&str] = &["test", "acceptance", "verification", "validation", "测试", "验收", "验证", "測試"];
const AUDIT: &[&str] = &[
    "legacy",
    "audit",
    "old behavio",
    "existing behavio",
    "current behavio",
    "旧行为",
    "现有行为",
    "原有行为",
    "审计",
];
const OWNER_COLUMN: &[&str] = &["owner", "who", "responsible", "负责", "責", "责任", "归属", "执行者", "执行人"];
const OWNERS: &[&str] = &["dev", "qa", "manual", "开发", "開發", "测试", "測試", "手动", "手工", "人工"];
/// What says, just before the word, that a refactor is not asked for.
const DENIALS: [&str; 8] = ["no", "not", "don't", "never", "without", "avoid", "later", "future"];

// The architect and the writer of a spec answer alike.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct DocumentVerdict {
    #[serde(default, deserialize_with = "or_default")]
    pub document: String,
    pub question: Option<String>,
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
            options::are_weighed(&sections),
            "at least two options under Viable Options Considered, each with its reasons",
        ),
        (has(DECISIONS, says_something), "a Decision Log"),
        (has(RISKS, says_something), "the risks, under Risk & Mitigation"),
        (!file_map(design).is_empty(), "a File & Responsibility Map"),
        (owns_every_test(&sections), "a table under Test Strategy with an Owner (dev, QA or manual) for each row"),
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

/// There is a table of tests with owners, and no such table has a row without one.
fn owns_every_test(sections: &[Section]) -> bool {
    let holds = |words: &[&str], cell: &str| words.iter().any(|word| cell.to_lowercase().contains(word));
    let sections = sections.iter().filter(|section| section.is_about(TESTS));
    let tables =
        sections.flat_map(|section| section.blocks.chunk_by(|_, next| next.kind == Kind::Row { header: false }));
    let mut owned = tables.filter(|table| table.len() > 1).filter_map(|table| {
        let column = |at: usize| table[1..].iter().map(move |row| cells(row).nth(at).unwrap_or_default());
        let is_an_owner = |cell: &str| OWNERS.contains(&outline::label(cell).as_str());
        let headed = cells(&table[0]).position(|cell| holds(OWNER_COLUMN, cell));
        let at = headed.or_else(|| (0..cells(&table[0]).count()).find(|at| column(*at).all(is_an_owner)))?;
        Some(column(at).all(|cell| holds(OWNERS, cell)))
    });
    owned.next().is_some_and(|first| first && owned.all(|is_owned| is_owned))
}

/// Whether the requirements ask for a refactor, outside their non-goals.
pub fn is_refactor(requirements: &str) -> bool {
    let mut excluded_below = None;
    outline::blocks(requirements).iter().any(|block| {
        let text = block.text.to_lowercase().replace('’', "'");
        if let Kind::Heading(level) = block.kind
            && excluded_below.is_none_or(|open| level <= open || open == 1)
        {
            let headings = ["non-goal", "non goal", "out of scope", "constraint", "question", "非目标", "不做", "约束"];
            excluded_below = headings.iter().any(|heading| text.contains(heading)).then_some(level);
        }
        let mut mentions = ["refactor", "restructur", "重构"].into_iter().flat_map(|word| text.match_indices(word));
        let is_denied = |before: &str| {
            let clause = before.rsplit(|c| ".,;:\n。，；：".contains(c)).next().unwrap_or_default();
            clause.split_whitespace().rev().take(3).any(|word| DENIALS.contains(&word))
                || clause.chars().rev().take(3).any(|c| "不无".contains(c))
        };
        excluded_below.is_none()
            && mentions.any(|(at, word)| !is_denied(&text[..at]) && !text[at + word.len()..].starts_with("ed"))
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
            "### Chosen: stream\nLittle memory.\n### Rejected: buffer\nIt holds every row.",
            "| | Stream | Buffer |\n|---|---|---|\n| Pros | Little memory | Less code |\n| Cons | More code | Memory |",
            "## Approach 1: stream\nLittle memory.\n## Approach 2: buffer\nLess code.",
            "Option A streams the rows.\n\nAlternative: buffer them, which is less code.",
        ];
        for shape in shapes {
            assert_eq!(gaps(&design().replace(TWO_OPTIONS, shape), "Add it."), [""; 0], "{shape}");
        }
    }

    #[test]
    fn other_wording_and_other_languages_will_do() {
        let designs = [
            "# CSV\n## Candidates\n- Stream, to save memory\n- Buffer, for less code\n## Key decisions\nStream.\n## Risks\nQuoting.\n\
             ## Verification\n| What | By |\n|-|-|\n| Commas | QA |\n## Modules to change\n```\nsrc/\n└── csv.rs\n```\n",
            "# 导出\n## 方案 A：流式\n省内存。\n## 方案 B：缓存\n更简单。\n## 决策\n流式。\n## 风险\n转义。\n\
             ## 测试方案\n| 用例 | 执行者 |\n|-|-|\n| 逗号 | 手工 |\n## 文件清单\n- src/csv.rs：写入\n",
        ];
        designs.into_iter().for_each(|design| assert_eq!(gaps(design, "Add it."), [""; 0], "{design}"));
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
            (TWO_OPTIONS, "### Option A: stream\n- It uses little memory\n- It starts at once", "two options"),
            (TWO_OPTIONS, "**Option 1: stream**\n\nIt uses little memory.\n\nOption 1 is what we take.", "two options"),
            (TWO_OPTIONS, "### Stream\nIt uses little memory.\n### Trade-offs\nMore code.", "two options"),
            (TWO_OPTIONS, "Only streaming will do here.", "two options"),
            ("- D1: stream", "TBD", "Decision"),
            ("## Risk & Mitigation", "## Notes", "risks"),
            ("- `src/csv.rs`: writes", "", "File"),
            ("**Manual**", " ", "Owner"),
            (TEST_TABLE, "| Case | Kind |\n|---|---|\n| A device | unit |", "Owner"),
            (
                TEST_TABLE,
                &format!("### Unit tests\n{TEST_TABLE}\n### More\n| Case | Owner |\n|-|-|\n| Size | TBD |"),
                "Owner",
            ),
        ];
        for (from, to, gap) in damage {
            let gaps = gaps(&design().replace(from, to), "Add it.");
            assert!(gaps.len() == 1 && gaps[0].contains(gap), "{to}: {gaps:?}");
        }
    }

    #[test]
    fn an_option_about_files_is_no_file_map() {
        let design =
            design().replace("A: stream\n", "One file\n- In a.rs\n\n").replace("File & Responsibility Map", "Notes");
        assert_eq!(gaps(&design, ""), ["a File & Responsibility Map"]);
    }

    #[test]
    fn only_a_refactor_needs_the_audit() {
        for refactor in ["## Goal\nRefactor the exporter.", "在不改变行为的前提下重构导出"] {
            assert_eq!(gaps(&design(), refactor).len(), 1);
            assert_eq!(gaps(&design().replace("N/A", "- Rows keep their order"), refactor), [""; 0]);
        }
        for other in [
            "## Non-Goals\n### Code\n- Refactoring",
            "There is no need to refactor.",
            "不需要重构",
            "This is not a refactor.",
            "It was refactored in May.",
        ] {
            assert!(!is_refactor(other), "{other}");
        }
    }
}
