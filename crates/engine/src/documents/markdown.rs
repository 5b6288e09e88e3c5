//! Puts other people's text into Markdown so that it stays text, both for a parser and for a script that reads lines.
//! Code spans, fenced code, emphasis and lists survive; headings, rules, links, images and HTML do not.

use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::text::{fence_for, one_line};

/// Stars around whole words, which cannot be a product, a glob or a pointer.
static EMPHASIS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[ (])(\*\*?)(?:\w|[\w`][^*]*[\w`.:!?)])(\*\*?)(?:$|[ .,:;!?)])").expect("it is valid")
});

/// Text for a place within a line.
pub fn inline(text: &str) -> String {
    let line = quote_mentions(&one_line(text));
    let mut escaped = String::new();
    let mut rest = line.as_str();
    while let Some((before, stars, inner, after)) = split_at_emphasis(rest) {
        escaped += &format!("{}{stars}{}{stars}", escape_around_code(before), escape_around_code(inner));
        rest = after;
    }
    escaped += &escape_around_code(rest);
    if let Some(at) = block_marker(&escaped) {
        escaped.insert(at, '\\');
    }
    escaped
}

/// Text of any length, as paragraphs, lists and code.
pub fn prose(text: &str) -> String {
    let mut blocks: Vec<String> = Vec::new();
    let mut lines = text.lines();
    // The kind of the last block, while a line may still join it.
    let mut open = None;
    while let Some(line) = lines.next() {
        let line = one_line(line);
        let ticks = leading_backticks(&line);
        if ticks >= 3 && !line[ticks..].contains('`') {
            let is_closer = |other: &str| other.trim().len() >= ticks && other.trim().bytes().all(|byte| byte == b'`');
            let body: Vec<_> = lines.by_ref().take_while(|other| !is_closer(other)).collect();
            blocks.push(fence(&body.join("\n")));
            open = None;
        } else if line.is_empty() {
            open = None;
        } else {
            let (kind, written) = list_entry(&line).unwrap_or_else(|| (Block::Paragraph, inline(&line)));
            match blocks.last_mut() {
                Some(block) if open == Some(kind) => *block += &format!("\n{written}"),
                _ => blocks.push(written),
            }
            open = Some(kind);
        }
    }
    blocks.join("\n\n")
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Paragraph,
    Bullets,
    Numbers,
}

fn list_entry(line: &str) -> Option<(Block, String)> {
    let (marker, entry) = line.split_once(' ')?;
    match list_number_end(line) {
        Some(digits) => Some((Block::Numbers, format!("{}. {}", &marker[..digits], inline(entry)))),
        None => ["-", "*", "+"].contains(&marker).then(|| (Block::Bullets, format!("- {}", inline(entry)))),
    }
}

/// A code span.
pub fn code(text: &str) -> String {
    let line = one_line(text);
    let ticks = "`".repeat(longest_backtick_run(&line) + 1);
    let pad = if line.is_empty() || line.starts_with('`') || line.ends_with('`') { " " } else { "" };
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// A code block. It sits in a block quote so that none of its lines starts like a heading or a rule.
pub fn fence(text: &str) -> String {
    let text = printable(text);
    let ticks = fence_for(&text);
    let block = format!("{ticks}text\n{}\n{ticks}", text.trim_matches('\n'));
    block.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// The same lines, with no control characters or unusual line ends.
pub fn printable(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n").replace('\t', "    ");
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// No blank line at either end or next to another, and a final newline unless there is no text.
pub fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

/// A forge would notify whoever has the name of `@property` or `@types/node`, unless it is code.
fn quote_mentions(line: &str) -> String {
    let mut backticks = 0;
    let words = line.split(' ').map(|word| {
        let is_mention = backticks % 2 == 0 && word.starts_with('@') && !word.contains('`');
        backticks += word.matches('`').count();
        let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        if is_mention && !name.is_empty() { word.replacen(name, &code(name), 1) } else { word.into() }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn escape_around_code(text: &str) -> String {
    let (mut escaped, mut rest) = (String::new(), text);
    while let Some((before, span, after)) = split_at_code_span(rest) {
        escaped += &escape(before);
        escaped += span;
        rest = after;
    }
    escaped + &escape(rest)
}

/// The text before the first emphasis, its stars, the text between them, and the text after it.
fn split_at_emphasis(line: &str) -> Option<(&str, &str, &str, &str)> {
    let ends_outside_code = |text: &str| {
        let mut rest = text;
        while let Some((.., after)) = split_at_code_span(rest).filter(|(before, ..)| !before.contains('`')) {
            rest = after;
        }
        !rest.contains('`')
    };
    EMPHASIS.captures_iter(line).find_map(|found| {
        let (opener, closer) = (found.get(1)?, found.get(2)?);
        let (before, inner) = (&line[..opener.start()], &line[opener.end()..closer.start()]);
        let is_whole = opener.len() == closer.len() && ends_outside_code(before) && ends_outside_code(inner);
        is_whole.then(|| (before, opener.as_str(), inner, &line[closer.end()..]))
    })
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (previous, next) = (text[..at].chars().next_back(), text[at + c.len_utf8()..].chars().next());
        let is_markup = match c {
            '`' | '|' => true,
            // The text may go on with a code span, or with more from a template.
            '\\' => next.is_none_or(|next| next.is_ascii_punctuation()),
            '*' => previous != Some(' ') || next != Some(' '),
            '~' => next != Some('/') || previous.is_some_and(|previous| previous != ' '),
            // A link, or its definition, needs what follows its brackets.
            '[' => previous.is_none(),
            ']' => matches!(next, Some('(' | '[' | ':')),
            '<' => !matches!(next, Some(' ' | '=')),
            '&' => next.is_none_or(|next| next == '#' || next.is_alphanumeric() && text[at..].contains(';')),
            '_' => !(previous.is_some_and(char::is_alphanumeric) && next.is_some_and(char::is_alphanumeric)),
            // At the end of a heading it would be dropped.
            '#' => next.is_none() && matches!(previous, Some(' ' | '#')),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The position of what would open a block if this text began a line.
fn block_marker(line: &str) -> Option<usize> {
    if line.starts_with(['#', '>', '-', '+', '=', ':']) { Some(0) } else { list_number_end(line) }
}

fn list_number_end(line: &str) -> Option<usize> {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let after = line[digits..].strip_prefix(['.', ')'])?;
    (digits > 0 && (after.is_empty() || after.starts_with(' '))).then_some(digits)
}

/// The text before the first code span, the span with its backticks, and the text after it.
fn split_at_code_span(line: &str) -> Option<(&str, &str, &str)> {
    let (start, end) = backtick_runs(line).find_map(|(start, length)| {
        let closer = backtick_runs(&line[start + length..]).find(|(_, other)| *other == length)?;
        Some((start, start + length + closer.0 + length))
    })?;
    Some((&line[..start], &line[start..end], &line[end..]))
}

/// The position and length of each.
fn backtick_runs(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let starts = text.match_indices('`').filter(|(at, _)| !text[..*at].ends_with('`'));
    starts.map(|(at, _)| (at, leading_backticks(&text[at..])))
}

fn longest_backtick_run(text: &str) -> usize {
    backtick_runs(text).map(|(_, length)| length).max().unwrap_or(0)
}

fn leading_backticks(text: &str) -> usize {
    text.bytes().take_while(|byte| *byte == b'`').count()
}
