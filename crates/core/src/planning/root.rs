//! The folder that a `Documentation Paths` section of CLAUDE.md moves the features' documents to. The section is free
//! text, so it counts only where it leaves no doubt.

use std::collections::BTreeSet;

use super::section;
use crate::outline::{self, Style};

pub const DEFAULT: &str = "docs/development";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("its Documentation Paths section does not name exactly one folder inside the repository")]
pub struct Unclear;

/// `None` when there is no such section.
pub fn named_in(context: &str) -> Result<Option<String>, Unclear> {
    let blocks = outline::blocks(context);
    let mut sections = section::all(context, &blocks);
    let Some(section) = sections.find(|section| outline::label(&section.title).starts_with("documentation path"))
    else {
        return Ok(None);
    };
    let code = section.code();
    let texts = section.blocks.iter().map(|block| block.text.as_str()).chain([code.as_str()]);
    let words = texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"',;=()，。；：、（）".contains(c)));
    let mut paths: Vec<_> =
        words.filter(|word| word.contains('/') && !word.contains("://") && *word != "and/or").collect();
    if paths.is_empty() {
        let spans = section.blocks.iter().flat_map(|block| block.spans.iter().map(move |span| (block, span)));
        paths.extend(
            spans.filter(|(_, (_, style))| *style == Style::Code).map(|(block, (at, _))| &block.text[at.clone()]),
        );
    }
    let mut folders: BTreeSet<_> = paths.into_iter().map(folder).filter(|folder| !folder.is_empty()).collect();
    let is_inside = |folder: &String| {
        !folder.starts_with('~')
            && folder.split('/').all(|part| !matches!(part, "" | ".." | ".git") && !part.contains(':'))
    };
    folders.pop_first().filter(|only| folders.is_empty() && is_inside(only)).map(Some).ok_or(Unclear)
}

/// `docs/specs` from `./docs/specs/<feature>/design.md`.
fn folder(path: &str) -> String {
    let parts = path.trim_end_matches(['.', ':']).split('/').filter(|part| *part != ".");
    let fixed = parts.take_while(|part| !part.contains(['<', '{', '[', '$', '*']) && !part.ends_with(".md"));
    fixed.collect::<Vec<_>>().join("/").trim_end_matches('/').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(text: &str) -> Result<Option<String>, Unclear> {
        named_in(&format!("# Project\nSee src/lib.\n## Documentation Paths\n{text}\n## Tests\nIn tests/unit.\n"))
    }

    #[test]
    fn one_relative_folder_moves_the_root() {
        let texts = [
            "Feature documents go in `notes/features/`.",
            "Put them under ./notes/features/<feature>/.",
            "- `notes/features/{feature}/design.md`\n- `notes/features/{feature}/review.md`",
            "```\nnotes/features/\n```\n<!-- was docs/old/ -->",
            "功能文档放在：`notes/features`。",
        ];
        for text in texts {
            assert_eq!(root(text), Ok(Some("notes/features".into())), "{text}");
        }
        assert_eq!(root("They are in `specs`, beside `README.md`."), Ok(Some("specs".into())));
        assert_eq!(named_in("# Project\nDocs are in docs/api/.\n"), Ok(None));
    }

    #[test]
    fn anything_else_needs_the_setting() {
        for text in ["Ask me.", "`a/b` or `c/d`", "`/srv/docs/`", "`../docs/`", "`~/docs/`", "`.git/docs`"] {
            assert_eq!(root(text), Err(Unclear), "{text}");
        }
    }
}
