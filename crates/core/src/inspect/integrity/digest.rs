//! Hashes of statements that stay the same when code is only reformatted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::idiom::Line;
use crate::inspect::among;
use crate::inspect::syntax::{Kind, Language, Token};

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

/// Leaves out semicolons, trailing commas, and parentheses that only wrap a whole operand.
pub fn of_tokens(tokens: &[&Token]) -> u64 {
    let code = |at: usize| tokens.get(at).map_or("", |token| token.code());
    let mut layout = vec![false; tokens.len()];
    for (at, group) in groups(tokens).into_iter().enumerate() {
        if let (Some((close, false)), "(") = (group, code(at)) {
            let starts = at == 0 || among(code(at - 1), "assert = == , ( => return if in async");
            let ends = close + 1 == tokens.len() || among(code(close + 1), ", ) : == => ;");
            (layout[at], layout[close]) = (starts && ends, starts && ends);
        }
    }
    let mut hasher = DefaultHasher::new();
    for (at, token) in tokens.iter().enumerate() {
        let trailing = code(at) == "," && matches!(code(at + 1), ")" | "]" | "}");
        if !layout[at] && !trailing && code(at) != ";" {
            (token.kind == Kind::Literal, &token.text).hash(&mut hasher);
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
    let (mut frame, mut rows) = (Vec::new(), Vec::new());
    let mut at = start;
    while at < line.tokens.len() {
        let before = line.word(at.wrapping_sub(1));
        match groups[at] {
            // The columns may grow with the rows.
            Some((close, _)) if before == "struct" => at = close,
            Some((close, comma)) if line.word(at) != "(" || (comma && among(before, "in = , of asList")) => {
                let mut row = at + 1;
                while at < close {
                    at += 1;
                    if at == close || line.word(at) == "," {
                        rows.extend((row < at).then_some(row..at));
                        row = at + 1;
                    } else if let Some((inner, _)) = groups[at] {
                        at = inner;
                    }
                }
            }
            _ => frame.push(line.tokens[at]),
        }
        at += 1;
    }
    Table { frame: of_tokens(&frame), rows }
}
