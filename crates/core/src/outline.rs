//! Markdown as a flat list of what its author asserts: code blocks, comments and struck-out text are left out.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Heading(u8),
    #[default]
    Paragraph,
    /// The first paragraph of a list item, and whether its checkbox is ticked.
    Item(Option<bool>),
    /// A table row. Each cell ends with a tab.
    Row {
        header: bool,
    },
    Rule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    Code,
    Strong,
    Link(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub kind: Kind,
    /// How many list items enclose it, counting itself.
    pub depth: usize,
    /// Where its content stands in the Markdown.
    pub source: Range<usize>,
    /// Its content without markup. Line breaks are kept.
    pub text: String,
    /// Styled parts of `text`, in the order in which they end.
    pub spans: Vec<(Range<usize>, Style)>,
}

impl Block {
    /// Whether the whole block is set in bold, as people do in place of a heading.
    pub fn is_bold(&self) -> bool {
        let end = self.text.trim_end_matches([':', '：', ' ']).len();
        self.spans.iter().any(|(range, style)| *style == Style::Strong && range.start == 0 && range.end >= end)
    }
}

pub fn blocks(markdown: &str) -> Vec<Block> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut reader = Reader::default();
    let spaced = with_plain_spaces(markdown);
    for (event, range) in Parser::new_ext(&spaced, options).into_offset_iter() {
        reader.take(event, range, &spaced);
    }
    reader.finish_block();
    for Block { source, .. } in &mut reader.blocks {
        *source = markdown.floor_char_boundary(source.start)..markdown.ceil_char_boundary(source.end);
    }
    reader.blocks
}

/// Pasted text and Chinese keyboards bring spaces that Markdown does not count as such, so that a list is no list. Each
/// becomes as many plain ones as it has bytes, which keeps every position.
fn with_plain_spaces(markdown: &str) -> Cow<'_, str> {
    if markdown.is_ascii() || !markdown.contains(['\u{a0}', '\u{3000}']) {
        return markdown.into();
    }
    let boxes = markdown.replace("[\u{a0}]", "[ ] ").replace("[\u{3000}]", "[ ]  ");
    // An indented Chinese paragraph must not become a code block.
    let indents = boxes.replace("\u{3000}\u{3000}", "\u{2003}\u{2003}");
    indents.replace('\u{a0}', "  ").replace('\u{3000}', "   ").into()
}

/// A heading or a label reduced to its lower-case words: `2. ✅ Acceptance_Criteria (v1):` is `acceptance criteria`.
pub fn label(text: &str) -> String {
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let numbered = text.split_once('、').filter(|(n, _)| n.chars().all(|c| "一二三四五六七八九十".contains(c)));
    let text = numbered.map_or(text, |(_, rest)| rest);
    let before_remark = text.split(['(', '（']).next().unwrap_or_default();
    let mut name = String::with_capacity(before_remark.len());
    for word in before_remark.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !name.is_empty() {
            name.push(' ');
        }
        name.push_str(word);
    }
    name.make_ascii_lowercase();
    name
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    block: Block,
    depth: usize,
    open_spans: Vec<(usize, Style)>,
    /// How many open elements hide their text.
    hidden: usize,
    /// The same for HTML elements, which may never be closed and so end with their block.
    hidden_by_html: usize,
}

impl Reader {
    fn take(&mut self, event: Event<'_>, range: Range<usize>, markdown: &str) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => self.start_block(Kind::Heading(level as u8)),
            Event::Start(Tag::List(_)) => self.finish_block(),
            Event::Start(Tag::Item) => {
                self.finish_block();
                self.depth += 1;
                self.block.kind = Kind::Item(None);
            }
            Event::End(TagEnd::Item) => {
                self.finish_block();
                self.depth = self.depth.saturating_sub(1);
            }
            Event::TaskListMarker(ticked) => self.block.kind = Kind::Item(Some(ticked)),
            Event::Start(Tag::TableHead) => self.start_block(Kind::Row { header: true }),
            Event::Start(Tag::TableRow) => self.start_block(Kind::Row { header: false }),
            Event::End(TagEnd::TableCell) => self.block.text.push('\t'),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::TableHead | TagEnd::TableRow) => {
                self.finish_block();
            }
            Event::Rule => {
                self.start_block(Kind::Rule);
                self.finish_block();
            }
            Event::Start(Tag::CodeBlock(_)) => {
                self.finish_block();
                self.hidden += 1;
            }
            Event::End(TagEnd::CodeBlock) => self.hidden = self.hidden.saturating_sub(1),
            Event::Start(Tag::HtmlBlock) => {
                self.cover(&range);
                self.html(&markdown[range]);
                self.finish_block();
            }
            inline => self.take_inline(inline, range, markdown),
        }
    }

    fn take_inline(&mut self, event: Event<'_>, range: Range<usize>, markdown: &str) {
        // In `#3~#5, #7~#9` the tildes mark ranges, and strike nothing out.
        let marks_range = || markdown[..range.start].ends_with(char::is_alphanumeric);
        match event {
            Event::Text(text) => self.push(&text),
            Event::Code(code) => {
                self.open(Style::Code);
                self.push(&code);
                self.close();
            }
            Event::SoftBreak | Event::HardBreak => self.block.text.push('\n'),
            Event::InlineHtml(html) => self.html(&html),
            Event::Start(Tag::Strong) => self.open(Style::Strong),
            Event::Start(Tag::Link { dest_url, .. }) => self.open(Style::Link(dest_url.into_string())),
            Event::End(TagEnd::Strong | TagEnd::Link) => self.close(),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough)
                if marks_range() && !markdown[range.start..].starts_with("~~") =>
            {
                self.push("~");
            }
            Event::Start(Tag::Strikethrough) => self.hidden += 1,
            Event::End(TagEnd::Strikethrough) => self.hidden = self.hidden.saturating_sub(1),
            Event::Start(Tag::Emphasis | Tag::Image { .. }) => {}
            _ => return,
        }
        if self.hidden == 0 {
            self.cover(&range);
        }
    }

    /// Keeps the text between tags, and what the few tags that matter here mean.
    fn html(&mut self, mut html: &str) {
        while let Some(start) = html.find('<') {
            self.push(&html[..start]);
            let closer = if html[start..].starts_with("<!--") { "-->" } else { ">" };
            let (tag, rest) = html[start + 1..].split_once(closer).unwrap_or(("", ""));
            self.html_tag(tag);
            html = rest;
        }
        self.push(html);
    }

    fn html_tag(&mut self, tag: &str) {
        let name = tag.split([' ', '\n']).next().unwrap_or_default().trim_end_matches('/').to_ascii_lowercase();
        // In `Use <h2> for titles` the tag is a word of the sentence.
        let is_alone = self.block.kind == Kind::Paragraph && self.block.text.trim().is_empty();
        let in_heading = matches!(self.block.kind, Kind::Heading(_));
        match name.as_str() {
            "del" | "s" | "strike" | "pre" | "code" | "script" | "style" => self.hidden_by_html += 1,
            "/del" | "/s" | "/strike" | "/pre" | "/code" | "/script" | "/style" => {
                self.hidden_by_html = self.hidden_by_html.saturating_sub(1);
            }
            "br" | "/p" | "/li" | "/tr" | "/div" => self.push("\n"),
            "/td" | "/th" => self.push(" "),
            "b" | "strong" => self.open(Style::Strong),
            "a" => {
                let target = tag.split_once("href=").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
                self.open(Style::Link(target.unwrap_or_default().into()));
            }
            "/b" | "/strong" | "/a" => self.close(),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if is_alone => {
                self.start_block(Kind::Heading(name.as_bytes()[1] - b'0'))
            }
            "summary" if is_alone => self.start_block(Kind::Heading(6)),
            "/h1" | "/h2" | "/h3" | "/h4" | "/h5" | "/h6" | "/summary" if in_heading => self.finish_block(),
            "/details" if self.block.kind == Kind::Paragraph => {
                self.start_block(Kind::Rule);
                self.finish_block();
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        if self.hidden + self.hidden_by_html > 0 {
            return;
        }
        if text.contains('\t') {
            self.block.text.push_str(&text.replace('\t', " "));
        } else {
            self.block.text.push_str(text);
        }
    }

    fn cover(&mut self, range: &Range<usize>) {
        let source = &self.block.source;
        self.block.source = if source.end == 0 { range.clone() } else { source.start..source.end.max(range.end) };
    }

    fn open(&mut self, style: Style) {
        self.open_spans.push((self.block.text.len(), style));
    }

    fn close(&mut self) {
        if let Some((start, style)) = self.open_spans.pop().filter(|(start, _)| *start < self.block.text.len()) {
            self.block.spans.push((start..self.block.text.len(), style));
        }
    }

    fn start_block(&mut self, kind: Kind) {
        self.finish_block();
        self.block.kind = kind;
    }

    fn finish_block(&mut self) {
        let block = Block { depth: self.depth, ..std::mem::take(&mut self.block) };
        self.open_spans.clear();
        self.hidden_by_html = 0;
        if block.kind == Kind::Rule || !block.text.trim().is_empty() {
            self.blocks.push(block);
        }
    }
}
