//! Shell scripts as words, commands and statements.

use std::borrow::Cow;

use super::{Kind, Statement, Token, Tree, among};

pub const SHELLS: &str = "sh bash dash zsh ksh";
const OPERATORS: [&str; 17] =
    ["<<<", "<<-", "&&", "||", ";;", "<<", ">>", ">&", "<&", "&>", ";", "|", "&", "(", ")", "<", ">"];
const KEYWORDS: &str = "if then elif else fi while until do done ! { }";

pub fn lex(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut here_documents: Vec<String> = Vec::new();
    let (mut at, mut starts_line) = (0, true);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first == '\n' {
            at += 1;
            for delimiter in here_documents.drain(..) {
                at = here_document(text, at, &delimiter, &mut tokens);
            }
            starts_line = true;
        } else if first.is_whitespace() {
            at += first.len_utf8();
        } else if let Some(joined) = rest.strip_prefix("\\\n").or_else(|| rest.strip_prefix("\\\r\n")) {
            at = text.len() - joined.len();
        } else if first == '#' {
            at += rest.find('\n').unwrap_or(rest.len());
        } else {
            let (kind, (length, content)) = match OPERATORS.iter().find(|operator| rest.starts_with(**operator)) {
                Some(operator) => (Kind::Symbol, (operator.len(), Cow::Borrowed(*operator))),
                None => (Kind::Word, word(rest)),
            };
            if tokens.last().is_some_and(|last| last.kind == Kind::Symbol && among(&last.text, "<< <<-")) {
                here_documents.push(content.to_string());
            }
            // A quoted `(` or `{` is an argument, not syntax.
            let quoted_syntax = content.len() < length && (OPERATORS.contains(&&*content) || among(&content, "{ }"));
            let kind = if quoted_syntax { Kind::Literal } else { kind };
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
    }
    tokens
}

fn here_document<'a>(text: &'a str, mut at: usize, delimiter: &str, tokens: &mut Vec<Token<'a>>) -> usize {
    for line in text[at..].split_inclusive('\n') {
        let span = at..at + line.trim_end().len();
        at += line.len();
        if line.trim() == delimiter {
            break;
        }
        tokens.push(Token {
            kind: Kind::Literal,
            text: line.trim().into(),
            span,
            index: tokens.len(),
            starts_line: false,
            closer: None,
        });
    }
    at
}

/// The length of the word that `rest` starts with, and the word without its quotes. Substitutions stay as written.
fn word(rest: &str) -> (usize, Cow<'_, str>) {
    let mut content = String::new();
    // What closes each quote and substitution that is open.
    let mut open: Vec<char> = Vec::new();
    let mut chars = rest.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let inside = open.last().copied();
        match c {
            _ if inside.is_none() && (c.is_whitespace() || ";|&()<>".contains(c)) => return (at, content.into()),
            _ if inside == Some(c) => {
                open.pop();
                if !open.is_empty() || !matches!(c, '"' | '\'') {
                    content.push(c);
                }
            }
            '\r' => {}
            _ if inside == Some('\'') => content.push(c),
            '\\' => content.extend(chars.next().map(|(_, escaped)| escaped).filter(|&escaped| escaped != '\n')),
            '"' | '\'' if inside.is_none() => open.push(c),
            _ => {
                content.push(c);
                match (c, inside) {
                    ('$', _) if chars.next_if(|&(_, next)| next == '(').is_some() => {
                        content.push('(');
                        open.push(')');
                    }
                    ('(', Some(')')) => open.push(')'),
                    ('`', _) | ('"' | '\'', Some(')' | '`')) => open.push(c),
                    _ => {}
                }
            }
        }
    }
    (rest.len(), content.into())
}

fn separates(token: &Token) -> bool {
    token.kind == Kind::Symbol && among(&token.text, "&& || | ; ;; & ( )")
}

/// One program with its arguments.
pub struct Command<'t> {
    pub words: Vec<&'t str>,
    /// The operator after it, such as `|` or `)`; empty at the end of a line.
    pub then: &'t str,
}

/// The simple commands among `tokens`, without leading keywords.
pub fn commands<'t>(tokens: impl IntoIterator<Item = &'t Token<'t>>) -> Vec<Command<'t>> {
    let mut commands = Vec::new();
    let mut words = Vec::new();
    for token in tokens {
        if token.starts_line && !words.is_empty() {
            commands.push(Command { words: std::mem::take(&mut words), then: "" });
        }
        if separates(token) {
            commands.push(Command { words: std::mem::take(&mut words), then: &token.text });
        } else if !words.is_empty() || !among(token.code(), KEYWORDS) {
            words.push(token.code());
        }
    }
    commands.push(Command { words, then: "" });
    commands
}

/// The name and value of `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

pub(super) fn statements(tokens: &[Token]) -> Vec<Statement> {
    let mut tree = Tree::default();
    let mut at = 0;
    while let Some(first) = tokens.get(at) {
        if among(first.code(), "fi done } elif else") {
            tree.close();
        }
        let (end, opens) = match first.code() {
            "then" | "do" | ";" | ";;" => {
                at += 1;
                continue;
            }
            "else" | "{" => (at + 1, true),
            _ => statement_end(tokens, at),
        };
        // A closing keyword says something only with a redirection or `|| true` after it.
        if end > at + 1 || !among(first.code(), "fi done }") {
            tree.open((at..end).collect());
            if !opens {
                tree.close();
            }
        }
        at = end;
    }
    tree.finish()
}

/// Where the statement at `start` ends, and whether a block follows. Groups and `case` stay inside it.
fn statement_end(tokens: &[Token], start: usize) -> (usize, bool) {
    let mut open: Vec<&str> = Vec::new();
    let mut opens = false;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        let previous = if at > start { tokens[at - 1].code() } else { ";" };
        if open.is_empty() && at > start {
            let declares = among(tokens[start].code(), "function @test") || (previous == ")" && at == start + 3);
            if token.code() == "{" && declares {
                return (at + 1, true);
            }
            if token.code() == ";" || (token.starts_line && !among(previous, "&& || |")) {
                return (at, opens);
            }
        }
        let leads = token.starts_line || among(previous, "; ;; && || | ( { then do");
        match token.code() {
            code if open.last() == Some(&code) && (leads || code != "}") => drop(open.pop()),
            "(" => open.push(")"),
            "{" if leads => open.push("}"),
            "case" if leads => open.push("esac"),
            "if" | "elif" | "for" | "while" | "until" if leads && open.is_empty() => opens = true,
            _ => {}
        }
    }
    (tokens.len(), opens)
}
