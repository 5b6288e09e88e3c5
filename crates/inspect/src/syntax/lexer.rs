//! Tokens of every language but shell.

use std::borrow::Cow;

use super::{Kind, Language, Token, among};

const PAIRS: [&str; 14] = ["==", "!=", "<=", ">=", "=>", "->", ":=", "::", "&&", "||", "++", "--", "+=", "-="];
/// A slash may be a division, so the search for its mate has to be short.
const MAX_REGEX_BYTES: usize = 400;

pub fn lex(language: Language, text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() {
            starts_line |= first == '\n';
            at += first.len_utf8();
            continue;
        }
        if let Some(joined) = rest.strip_prefix("\\\n").or_else(|| rest.strip_prefix("\\\r\n")) {
            at = text.len() - joined.len();
            continue;
        }
        let (kind, length, content) = if let Some(length) = directive(language, rest) {
            (Kind::Directive, length, Cow::Owned(rest[..length].split_whitespace().collect()))
        } else if let Some(length) = comment(language, rest) {
            at += length;
            continue;
        } else if let Some((length, content)) = literal(language, rest, tokens.last()) {
            (Kind::Literal, length, unescaped(content))
        } else if is_word(first) {
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            (Kind::Word, length, Cow::Borrowed(&rest[..length]))
        } else {
            let length = if rest.get(..2).is_some_and(|pair| PAIRS.contains(&pair)) { 2 } else { first.len_utf8() };
            (Kind::Symbol, length, Cow::Borrowed(&rest[..length]))
        };
        match (kind, first) {
            (Kind::Symbol, '(' | '[' | '{') => open.push(tokens.len()),
            (Kind::Symbol, ')' | ']' | '}') => {
                if let Some(opener) = open.pop() {
                    tokens[opener].closer = Some(tokens.len());
                }
            }
            _ => {}
        }
        tokens.push(Token {
            kind,
            text: content,
            span: at..at + length,
            index: tokens.len(),
            starts_line,
            closer: None,
        });
        (at, starts_line) = (at + length, false);
    }
    tokens
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

/// A build tag, or an example's expected output with the comment lines that continue it.
fn directive(language: Language, rest: &str) -> Option<usize> {
    let comment = rest.strip_prefix("//").filter(|_| language == Language::Go)?.trim_start_matches(' ');
    if comment.starts_with("Output:") {
        let lines = rest.split_inclusive('\n').take_while(|line| line.trim_start().starts_with("//"));
        return Some(rest[..lines.map(str::len).sum()].trim_end().len());
    }
    (comment.starts_with("go:build") || comment.starts_with("+build")).then(|| line_length(rest))
}

fn comment(language: Language, rest: &str) -> Option<usize> {
    if language == Language::Ruby && rest.starts_with("=begin") {
        return Some(rest.find("\n=end").map_or(rest.len(), |end| end + 5));
    }
    if matches!(language, Language::Python | Language::Ruby) {
        return rest.starts_with('#').then(|| line_length(rest));
    }
    if rest.starts_with("//") || rest.starts_with("#!/") {
        return Some(line_length(rest));
    }
    rest.strip_prefix("/*")?;
    let (bytes, mut at, mut depth) = (rest.as_bytes(), 2, 1);
    while depth > 0 && at < bytes.len() {
        match bytes[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', ..] if language == Language::Rust => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length and content of the string, character or regular expression that `rest` starts with.
fn literal<'a>(language: Language, rest: &'a str, previous: Option<&Token>) -> Option<(usize, &'a str)> {
    use Language::*;
    match (rest.as_bytes()[0], language) {
        (b'r' | b'b', Rust) => {
            let hashes = rest.strip_prefix("br").or_else(|| rest.strip_prefix('r'))?;
            let body = hashes.trim_start_matches('#').strip_prefix('"')?;
            let close = format!("\"{}", &hashes[..hashes.len() - body.len() - 1]);
            let content = body.split(&close).next()?;
            Some((rest.len().min(rest.len() - body.len() + content.len() + close.len()), content))
        }
        // Anything longer is a lifetime.
        (b'\'', Rust) if rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\'') => quoted(rest, 1, false),
        (b'\'', Rust) => None,
        (b'"' | b'\'', Python | CLike) if rest.starts_with("\"\"\"") || rest.starts_with("'''") => {
            quoted(rest, 3, true)
        }
        (b'"' | b'\'', _) => quoted(rest, 1, language == Rust),
        (b'`', JavaScript) => quoted(rest, 1, true),
        (b'`', Go) => rest[1..].find('`').map(|length| (length + 2, &rest[1..=length])),
        (b'/', JavaScript | Ruby)
            if previous.is_some_and(|token| among(token.code(), "( [ , = : ! && || => return")) =>
        {
            quoted(shipwheel_core::text::head(rest, MAX_REGEX_BYTES), 1, false)
                .map(|(length, _)| (length, &rest[..length]))
        }
        _ => None,
    }
}

/// A string that is never closed runs to the end of its line, or of the file if it may span lines.
fn quoted(rest: &str, width: usize, spans_lines: bool) -> Option<(usize, &str)> {
    let (bytes, mut at) = (rest.as_bytes(), width);
    while at < bytes.len() && (spans_lines || bytes[at] != b'\n') {
        if bytes[at] == bytes[0] && bytes[at..].starts_with(&bytes[..width]) {
            return Some((at + width, &rest[width..at]));
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    // A lone apostrophe is text, as in JSX. One after a backslash is not, or each would search the line again.
    let at = at.min(bytes.len());
    (spans_lines || rest[..at].contains('\\')).then(|| (at, &rest[width..at]))
}

/// The same text whichever quotes and line ends it was written with.
fn unescaped(content: &str) -> Cow<'_, str> {
    if !content.contains(['\\', '\r']) {
        return Cow::Borrowed(content);
    }
    Cow::Owned(content.replace("\\'", "'").replace("\\\"", "\"").replace('\r', ""))
}
