//! The part of a Markdown document that stands under one heading.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::outline::{Block, Kind};

pub struct Section<'a> {
    /// The heading, in lower case.
    pub title: String,
    pub level: u8,
    /// Everything up to the next heading that is not deeper.
    pub blocks: &'a [Block],
    source: &'a str,
    /// Where it stands in the Markdown, heading and all.
    place: Range<usize>,
}

/// Every section, in the order of the headings. `blocks` is the outline of `markdown`.
pub fn all<'a>(markdown: &'a str, blocks: &'a [Block]) -> impl Iterator<Item = Section<'a>> {
    blocks.iter().enumerate().filter_map(move |(position, heading)| {
        let Kind::Heading(level) = heading.kind else { return None };
        let rest = &blocks[position + 1..];
        let length = rest.iter().position(|block| matches!(block.kind, Kind::Heading(next) if next <= level));
        let end = length.map_or(markdown.len(), |length| rest[length].source.start);
        Some(Section {
            title: heading.text.to_lowercase(),
            level,
            blocks: &rest[..length.unwrap_or(rest.len())],
            source: markdown.get(heading.source.end..end).unwrap_or_default(),
            place: heading.source.start..end,
        })
    })
}

impl Section<'_> {
    pub fn is_about(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.title.contains(word))
    }

    /// Whether `other` is this section, or a part of it.
    pub fn holds(&self, other: &Self) -> bool {
        self.place.contains(&other.place.start)
    }

    /// The text of its code blocks, which an outline leaves out.
    pub fn code(&self) -> String {
        let (mut code, mut is_inside) = (String::new(), false);
        for event in Parser::new(self.source) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_inside = true,
                Event::End(TagEnd::CodeBlock) => is_inside = false,
                Event::Text(text) if is_inside => code.push_str(&text),
                _ => {}
            }
        }
        code
    }
}

/// The cells of a table row.
pub fn cells(row: &Block) -> impl Iterator<Item = &str> {
    row.text.split_terminator('\t').map(str::trim)
}
