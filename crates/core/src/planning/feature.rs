//! A feature's task, from its documents. A person may have written them, in any shape and language, so nothing here
//! requires anything of them.

use super::options;
use super::section::{self, Section};
use crate::criteria;
use crate::ids::ItemId;
use crate::outline::{self, Block, Kind, Style};
use crate::task::{Earlier, Task, TaskKind};
use crate::text::{head, one_line, slug};

pub const SOURCE: &str = "feature";
/// A file map with more entries than this is built in phases.
const PHASE_ENTRIES: usize = 10;
const NAME_BYTES: usize = 80;
const TITLE_BYTES: usize = 100;
/// What a document's heading says about the document, and not about the feature.
const DOCUMENT_WORDS: [&str; 11] = [
    "feature requirements",
    "requirements",
    "requirement",
    "technical design",
    "design",
    "需求文档",
    "需求说明",
    "需求",
    "设计文档",
    "技术设计",
    "设计",
];

/// The name of a feature or a PRD. It is safe as one part of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a name is letters and digits joined by - or _, such as csv-export: not a path or a number, and at most {NAME_BYTES} bytes"
)]
pub struct BadName;

impl std::str::FromStr for Name {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        // A shell that completes a folder's name adds the slash.
        let name = text.trim().trim_end_matches('/');
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && !name.contains("..");
        let is_an_issue = name.bytes().all(|byte| byte.is_ascii_digit());
        (is_plain && !is_an_issue && name.len() <= NAME_BYTES).then(|| Self(name.into())).ok_or(BadName)
    }
}

impl Name {
    pub fn id(&self) -> ItemId {
        ItemId::new(&self.0)
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// `folder` holds the documents, and is relative to the checkout.
pub fn task(name: &Name, folder: &str, requirements: Option<&str>, design: &str, earlier: Earlier) -> Task {
    let asks = requirements.unwrap_or(design);
    Task {
        kind: TaskKind::Feature,
        source: SOURCE.into(),
        id: name.id(),
        title: title(name, asks),
        body: requirements.unwrap_or_default().into(),
        origin: folder.into(),
        criteria: criteria::extract(asks),
        design: Some(design.into()),
        phases: phases(&file_map(design)),
        earlier,
        ..Task::default()
    }
}

/// The document's own title if that says more than the name, else the start of its goal, else the name.
fn title(name: &Name, document: &str) -> String {
    let blocks = outline::blocks(document);
    let is_goal = |section: &Section| matches!(outline::label(&section.title).as_str(), "goal" | "goals" | "目标");
    let heading = blocks.first().filter(|block| block.kind == Kind::Heading(1));
    let heading = heading.filter(|_| section::all(document, &blocks).next().is_none_or(|first| !is_goal(&first)));
    let heading = heading.map(|heading| without_document_words(&one_line(&heading.text)).to_owned());
    let goal = || {
        let goal = one_line(&section::all(document, &blocks).find(is_goal)?.blocks.first()?.text);
        let sentence = goal.split(". ").next()?.split('。').next()?.trim_end_matches('.');
        (sentence.len() <= TITLE_BYTES).then(|| sentence.to_owned())
    };
    let says_more = |title: &String| !title.is_empty() && !title.eq_ignore_ascii_case(&name.0);
    let title = heading.filter(says_more).or_else(goal).filter(|title| !slug(title).is_empty());
    title.map_or_else(|| format!("Ship {}", name.0.replace(['-', '_'], " ")), |title| head(&title, TITLE_BYTES).into())
}

/// `CSV export` from `Requirements: CSV export` or `CSV export — Requirements`.
fn without_document_words(heading: &str) -> &str {
    let is_separator = |c: char| ":：-–—|".contains(c);
    let lower = heading.to_ascii_lowercase();
    let stripped = DOCUMENT_WORDS.iter().find_map(|word| {
        let after = lower.strip_prefix(word).filter(|rest| rest.trim_start().starts_with(is_separator));
        let before = lower.strip_suffix(word).filter(|rest| !rest.ends_with(|c: char| c.is_ascii_alphanumeric()));
        after.map(|rest| &heading[heading.len() - rest.len()..]).or(before.map(|rest| &heading[..rest.len()]))
    });
    stripped.unwrap_or(heading).trim_matches(|c: char| c == ' ' || is_separator(c))
}

/// The entries of a design's file map: the rows of a table, the items of a list, or the files of a drawn tree.
pub fn file_map(design: &str) -> Vec<String> {
    let blocks = outline::blocks(design);
    let sections: Vec<_> = section::all(design, &blocks).collect();
    let says_file = |section: &Section| {
        let words = || section.title.split(|c: char| !c.is_alphabetic());
        section.is_about(&["文件", "檔案"]) || words().any(|word| matches!(word, "file" | "files"))
    };
    let says_map =
        |section: &Section| section.is_about(&["map", "responsib", "change", "职责", "映射", "清单", "变更"]);
    let says_modules = |section: &Section| says_map(section) && section.is_about(&["module", "code", "模块", "代码"]);
    // "File format" may come first, a title such as "File upload" heads everything, and "One file" may be an option.
    let is_title = |section: &Section| section.blocks.len() + 1 == blocks.len();
    let asides: Vec<_> = sections
        .iter()
        .filter(|section| {
            !is_title(section) && (options::is_about_them(section) || section.is_about(&["risk", "风险"]))
        })
        .collect();
    let is_an_aside = |section: &Section| asides.iter().any(|aside| aside.holds(section));
    let maps = sections.iter().filter(|section| match says_file(section) {
        true => says_map(section) || !is_title(section) && !is_an_aside(section),
        false => says_modules(section) && !is_title(section) && !is_an_aside(section),
    });
    let fitness = |map: &&Section| (says_file(map), map.level > 1, says_map(map), std::cmp::Reverse(map.level));
    maps.max_by_key(fitness).map(entries).unwrap_or_default()
}

fn entries(map: &Section) -> Vec<String> {
    let path = |text: &str| {
        let words = text.split(|c: char| c.is_whitespace() || "，：（、".contains(c));
        let mut words = words.map(|word| word.trim_end_matches([':', ',', '.', ';']));
        words.find(|word| word.contains(['/', '.']) && word.contains(char::is_alphabetic)).map(String::from)
    };
    let named = |block: &Block| path(&block.text).unwrap_or_else(|| head(&one_line(&block.text), NAME_BYTES).into());
    let rows = map.blocks.iter().filter(|block| block.kind == Kind::Row { header: false });
    let items = || map.blocks.iter().filter(|block| matches!(block.kind, Kind::Item(_)));
    let is_listed = |block: &Block| {
        // `Makefile` has neither a dot nor a slash.
        let is_code = block.spans.iter().any(|(range, style)| range.start == 0 && *style == Style::Code);
        path(block.text.split_whitespace().next().unwrap_or_default()).is_some() || is_code && block.depth == 1
    };
    let shapes: [Vec<String>; 5] = [
        rows.map(named).collect(),
        map.blocks.iter().filter(|block| is_listed(block)).map(named).filter(|path| !path.ends_with('/')).collect(),
        map.code().lines().filter_map(path).filter(|path| !path.ends_with('/')).collect(),
        items().filter(|item| item.depth == 1).map(named).collect(),
        map.blocks.iter().flat_map(|block| block.text.lines()).filter_map(path).collect(),
    ];
    shapes.into_iter().find(|entries| !entries.is_empty()).unwrap_or_default()
}

/// As few phases as will do, of nearly one size, in the order of the map.
fn phases(entries: &[String]) -> Vec<String> {
    if entries.len() <= PHASE_ENTRIES {
        return Vec::new();
    }
    let size = entries.len().div_ceil(entries.len().div_ceil(PHASE_ENTRIES));
    entries.chunks(size).map(|phase| phase.join(", ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feature(requirements: &str, design: &str) -> Task {
        task(&"csv-export".parse().unwrap(), "docs", Some(requirements), design, Earlier::default())
    }

    #[test]
    fn a_name_is_one_plain_part_of_a_path() {
        for bad in ["", "..", "../x", "a/b", "/etc", ".git", "-rf", "a b", "a\\b", "a..b", "007", &"x".repeat(81)] {
            assert_eq!(bad.parse::<Name>(), Err(BadName), "{bad}");
        }
        for good in ["csv-export", "v1.2_fix", "导出", "2fa"] {
            assert_eq!(format!("{good}/").parse::<Name>().unwrap().to_string(), good);
        }
    }

    #[test]
    fn the_title_says_what_the_feature_is_and_the_key_ignores_it() {
        let cases = [
            ("# Requirements: Export cards as CSV\n", "Export cards as CSV"),
            ("# 导出卡片 — 需求文档\n", "导出卡片"),
            ("# Design tokens for themes\n", "Design tokens for themes"),
            ("# csv-export Requirements\n## Goal\nExport every card. It helps.\n", "Export every card"),
            ("# Goal\nExport every card.\n", "Export every card"),
            ("Whatever.\n", "Ship csv export"),
        ];
        for (requirements, title) in cases {
            assert_eq!(feature(requirements, "").title, title);
            assert_eq!(feature(requirements, "").key(), feature("", "").key());
        }
    }

    #[test]
    fn more_than_ten_entries_are_built_in_even_phases_whatever_the_shape_of_the_map() {
        let shapes = [
            ("| File | Does |\n|---|---|\n", "| `src/fN.rs` | Part |\n", ""),
            ("", "- `src/fN.rs`: a part\n  - with a detail\n", ""),
            ("```\nsrc/\n", "├── src/fN.rs  # a part\n", "```\n"),
        ];
        for (start, entry, end) in shapes {
            let phases = |count: u32| {
                let entries: String = (1..=count).map(|n| entry.replace('N', &n.to_string())).collect();
                let map = format!("## File & Responsibility Map\n\n{start}{entries}{end}");
                feature("", &format!("# File upload\n## File format\n- a.csv\n{map}\n## Risks\n- b.rs\n")).phases
            };
            assert_eq!(phases(10), [""; 0]);
            assert_eq!(phases(11)[1..], ["src/f7.rs, src/f8.rs, src/f9.rs, src/f10.rs, src/f11.rs"]);
            assert_eq!(phases(21).len(), 3);
        }
        assert_eq!(file_map("# CSV\n## Files\n- `a.rs`\n  - `run()`\n- `Makefile`\n"), ["a.rs", "Makefile"]);
    }

    #[test]
    fn earlier_rounds_are_counted_from_headings_alone() {
        let texts =
            [("review.md", "# Loop 2 — 2026-03-01\nLoop 9\n# Loop 1"), ("implementation.md", "## Loop 3 Changes")];
        assert_eq!(Earlier(texts.map(|(name, text)| (name.into(), text.into())).into()).rounds(), 3);
    }
}
