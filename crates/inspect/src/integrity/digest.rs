//! Hashes of statements that stay the same when code is only reformatted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::idiom::Line;
use crate::among;
use crate::syntax::{Kind, Language, Token};

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// For each bracket that opens in `tokens`, where it closes and whether it directly holds a comma.
fn groups(tokens: &[&Token]) -> Vec<Option<(usize, bool)>> {
    let mut groups = vec![None; tokens.len()];
    let mut open: Vec<(usize, bool)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        // The brace of a block stands alone among a statement's own tokens.
        let next_is_inside = tokens.get(at + 1).is_some_and(|next| next.index <= token.closer.unwrap_or(0));
        match token.code() {
            _ if next_is_inside => open.push((at, false)),
            "," => open.last_mut().into_iter().for_each(|(_, comma)| *comma = true),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|(opener, comma)| groups[opener] = Some((at, comma))),
            _ => {}
        }
    }
    groups
}

/// Leaves out what formatters add and remove: semicolons, trailing commas, brackets that only wrap a whole operand,
/// the joins between adjacent strings, the quotes of keys, and the letter case of numbers.
pub fn of_tokens(tokens: &[&Token]) -> u64 {
    let code = |at: usize| tokens.get(at).map_or("", |token| token.code());
    let mut layout = vec![false; tokens.len()];
    for (at, group) in groups(tokens).into_iter().enumerate() {
        let Some((close, has_comma)) = group else { continue };
        let before = code(at.wrapping_sub(1));
        let wraps = match code(at) {
            "(" if has_comma => among(before, "with for return ="),
            "(" => at == 0 || among(before, "assert = == , ( => return if in with async"),
            "{" => among(before, "| || =>"),
            _ => false,
        };
        if wraps && (close + 1 == tokens.len() || among(code(close + 1), ", ) : == => ; in")) {
            (layout[at], layout[close]) = (true, true);
        }
    }
    let mut hasher = DefaultHasher::new();
    for (at, token) in tokens.iter().enumerate().filter(|&(at, _)| !layout[at]) {
        let trails = code(at) == "," && matches!(code(at + 1), ")" | "]" | "}" | ">" | "");
        match token.kind {
            Kind::Literal if code(at + 1) == "\"" => hasher.write(token.text.as_bytes()),
            Kind::Literal if code(at + 1) == ":" && among(code(at.wrapping_sub(1)), "{ ,") => {
                token.text.hash(&mut hasher)
            }
            Kind::Literal => (&token.text, "literal").hash(&mut hasher),
            Kind::Word if token.text.starts_with("0x") => token.text.to_ascii_lowercase().hash(&mut hasher),
            _ if trails || code(at) == ";" => {}
            _ => token.text.hash(&mut hasher),
        }
    }
    hasher.finish()
}

/// A statement that holds a table of cases, so that a row can be added without altering the others.
pub struct Table {
    /// The hash of everything but the rows.
    pub frame: u64,
    pub rows: Vec<Range<usize>>,
}

/// Splits the lists in `line`, from the position `start` on, into rows.
pub fn table(line: &Line, start: usize) -> Table {
    if line.language == Language::Shell {
        let rows = if line.word(0) == "for" { 3 } else { line.words.iter().take_while(|word| **word != "\"").count() };
        let rows = rows.min(line.words.len());
        return Table {
            frame: of_tokens(&line.tokens[..rows]),
            rows: (rows..line.words.len()).map(|at| at..at + 1).collect(),
        };
    }
    let groups = groups(&line.tokens);
    let split = |list: Range<usize>| {
        let (mut rows, mut row, mut at) = (Vec::new(), list.start, list.start);
        while at < list.end {
            if line.word(at) == "," {
                rows.push(row..at);
                row = at + 1;
            }
            at = groups[at].map_or(at, |(close, _)| close) + 1;
        }
        rows.push(row..list.end);
        rows.retain(|row| !row.is_empty());
        rows
    };
    // Python's `for x in 1, 2:` is a tuple without its parentheses.
    if let (Some(at), ["for", .., ":"]) = (line.words.iter().position(|word| *word == "in"), &line.words[..]) {
        let (rows, end) = (split(at + 1..line.words.len() - 1), line.words.len() - 1);
        if rows.len() > 1 {
            return Table { frame: of_tokens(&[&line.tokens[..=at], &line.tokens[end..]].concat()), rows };
        }
    }
    let (mut frame, mut rows) = (Vec::new(), Vec::new());
    let mut at = start;
    while at < line.tokens.len() {
        let before = line.word(at.wrapping_sub(1));
        let indexes = at > start && line.tokens[at - 1].kind == Kind::Word && !among(before, "in of const let var");
        match groups[at] {
            Some(_) if indexes && line.word(at) == "[" => frame.push(line.tokens[at]),
            // The columns may grow with the rows.
            Some((close, _)) if before == "struct" => at = close,
            Some((close, comma)) if line.word(at) != "(" || (comma && among(before, "in = , of asList")) => {
                rows.extend(split(at + 1..close));
                at = close;
            }
            _ => frame.push(line.tokens[at]),
        }
        at += 1;
    }
    Table { frame: of_tokens(&frame), rows }
}
