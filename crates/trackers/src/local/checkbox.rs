//! One line of a checklist: its mark, its id and its text.

use shipwheel_core::outline::{Block, Kind};

use crate::dependencies::Numbered;
use crate::status::Status;

#[derive(Clone, Copy)]
pub struct Checkbox<'a> {
    /// What stands between the brackets.
    pub mark: &'a str,
    /// All that follows them.
    pub whole: &'a str,
}

impl<'a> Checkbox<'a> {
    /// Markdown knows `[ ]` and `[x]`. People and tools also write `[]`, `[✓]`, `[-]`, `[?]` and `[blocked]`.
    pub fn of(block: &'a Block) -> Option<Self> {
        match block.kind {
            Kind::Item(Some(is_ticked)) => {
                Some(Self { mark: if is_ticked { "x" } else { "" }, whole: block.text.trim() })
            }
            Kind::Item(None) => {
                let (mark, text) = block.text.strip_prefix('[')?.split_once(']')?;
                let checkbox = Self { mark: mark.trim().trim_end_matches('\u{fe0f}'), whole: text.trim() };
                // `[1]` is a footnote, and spec-kit's notes explain its tag `[P]`.
                let is_sign = checkbox.mark.chars().count() < 2 && !mark.contains(|c: char| c.is_numeric() || c == 'P');
                let is_status = !matches!(Status::of(mark), Status::Unknown(_));
                (is_sign || is_status || checkbox.id().is_some_and(is_spec_kit_id)).then_some(checkbox)
            }
            _ => None,
        }
    }

    /// `[-]` is in progress to Kiro, whose tasks are numbered, and cancelled to several editors.
    pub fn status(&self, is_numbered: bool) -> Status {
        match self.mark {
            "x" | "X" | "✓" | "✔" | "✅" | "√" | "☑" => Status::Done,
            "~" | "/" | ">" => Status::Open,
            "-" if is_numbered => Status::Open,
            mark => Status::of(mark),
        }
    }

    /// Kiro writes `[ ]* 7.4`.
    pub fn is_optional(&self) -> bool {
        let first_word = self.whole.split(' ').next().unwrap_or_default();
        first_word.strip_suffix('*').is_some_and(|id| id.is_empty() || Numbered::parse(id).is_some())
    }

    /// What it starts with, if that has the form of an id.
    pub fn id(&self) -> Option<&'a str> {
        let first_word = self.whole.trim_start_matches(['*', ' ']).split(' ').next().unwrap_or_default();
        split_id(if self.is_optional() { first_word.trim_end_matches('*') } else { self.whole }).0
    }
}

pub fn is_spec_kit_id(id: &str) -> bool {
    Numbered::parse(id).is_some_and(|id| id.prefix == "T" && id.number.len() >= 3)
}

/// The id that `text` may start with, and what follows it and any tags such as `[P]` and `[US1]`.
pub fn split_id(text: &str) -> (Option<&str>, &str) {
    let is_id = |word: &&str| {
        Numbered::parse(word).is_some_and(|id| !id.prefix.contains(char::is_lowercase) || id.prefix.ends_with('-'))
    };
    let word = text.split([' ', '\n', ':', '：']).next().unwrap_or_default();
    let Some(id) = Some(word.trim_matches(['[', ']', '.', ')'])).filter(is_id) else { return (None, text) };
    let mut rest = text[word.len()..].trim_start_matches([' ', ':', '：']).trim_start_matches("- ");
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        if tag != "P" && Numbered::parse(tag).is_none() {
            break;
        }
        rest = after.trim_start();
    }
    (Some(id), rest)
}

/// Markdown takes `-[ ] task` for a paragraph and `- [ ] * task` for an empty box, and the task would be lost.
pub fn with_spaced_boxes(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_cramped =
            ["-[ ]", "-[]", "-[x]", "-[X]", "-[-]"].iter().any(|start| line.trim_start().starts_with(start));
        let line = if is_cramped { line.replacen("-[", "- [", 1) } else { line.into() };
        spaced += &line.replacen("[\u{a0}]*", "[ ]*", 1).replacen("- [ ] * ", "- [ ]* ", 1);
    }
    spaced
}
