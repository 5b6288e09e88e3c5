//! A file's tokens without its layout, comments and messages, so that code which only reads differently is the same.

use std::rc::Rc;

use super::roles::Role;
use super::tree::Tree;

/// Stands for the code in a string, whose tokens come after the string's.
const HOLE: &str = "\u{1}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Name,
    /// A string without its quotes.
    Literal,
    /// A keyword, an operator or a number.
    Symbol,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
}

impl Token {
    pub fn new(kind: Kind, text: &str) -> Token {
        Token { kind, text: text.into() }
    }

    /// The text, unless it is a string: what is inside one never counts as code.
    pub fn code(&self) -> &str {
        if self.kind == Kind::Literal { "\"" } else { &self.text }
    }

    pub fn name(&self) -> Option<&str> {
        (self.kind == Kind::Name).then_some(&self.text)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Code,
    String,
    Nothing,
}

/// The token that each node gives, if any.
pub fn of(tree: &Tree) -> Vec<Option<Token>> {
    let mut tokens = Vec::with_capacity(tree.nodes.len());
    let mut within = Vec::with_capacity(tree.nodes.len());
    for (at, node) in tree.nodes.iter().enumerate() {
        let outer = within.get(node.parent).copied().unwrap_or(Within::Code);
        let is_prose = node.roles.is_prose();
        let is_brace = !node.is_named && tree.has(node.parent, Role::Block);
        let (inner, token) = match outer {
            Within::Nothing => (Within::Nothing, None),
            _ if is_prose || is_brace || node.roles.has_any(&[Role::Message, Role::Layout]) => (Within::Nothing, None),
            Within::String if !node.roles.has(Role::Code) => (Within::String, None),
            _ if node.roles.has(Role::String) && !node.roles.has(Role::Word) => (Within::String, literal(tree, at)),
            _ => (Within::Code, (node.end == at + 1).then(|| leaf(tree, at)).flatten()),
        };
        within.push(inner);
        tokens.push(token);
    }
    drop_loose_commas(tree, &mut tokens);
    tokens
}

fn leaf(tree: &Tree, at: usize) -> Option<Token> {
    let text = tree.text_of(at).trim();
    let is_name = tree.nodes[at].is_named && text.starts_with(|c: char| c.is_alphabetic() || "_$@`".contains(c));
    match text {
        "" | ";" | "\\" | "else" | "then" => None,
        _ if is_name => Some(Token::new(Kind::Name, text)),
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
            Some(Token::new(Kind::Symbol, &text.to_ascii_lowercase().replace('_', "")))
        }
        _ => Some(Token::new(Kind::Symbol, text)),
    }
}

/// All the text of a string, or of adjacent ones.
fn literal(tree: &Tree, string: usize) -> Option<Token> {
    let mut text = String::new();
    let mut done = tree.nodes[string].span.start;
    let mut at = string;
    while at < tree.nodes[string].end {
        let node = &tree.nodes[at];
        let gap = tree.text.get(done..node.span.start).unwrap_or_default();
        let is_quote = tree.has(node.parent, Role::String) && (!node.is_named || node.roles.has(Role::Layout));
        let piece = if at > string && node.roles.has(Role::Code) {
            Some([gap, HOLE])
        } else if node.roles.has(Role::String) && node.end == at + 1 {
            Some([gap.trim(), unquoted(tree.text_of(at))])
        } else if node.roles.has(Role::String) {
            done = node.span.start;
            None
        } else if node.roles.has(Role::Comment) {
            Some(["", ""])
        } else {
            is_quote.then_some([gap, ""])
        };
        at += 1;
        if let Some(piece) = piece {
            text.extend(piece);
            done = node.span.end;
            at = node.end;
        }
    }
    text.push_str(tree.text.get(done..tree.nodes[string].span.end).unwrap_or_default());
    let text = unindented(&text).replace("\\'", "'").replace("\\\"", "\"");
    // A key means the same with and without its quotes.
    let kind = if tree.has(string, Role::Definition) { Kind::Name } else { Kind::Literal };
    (text != HOLE).then(|| Token::new(kind, &text))
}

fn unquoted(text: &str) -> &str {
    ['\'', '"'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// A block of text is indented with the code around it.
fn unindented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut lines = text.split('\n').map(|line| line.trim_end_matches('\r'));
    let first = lines.next().unwrap_or_default();
    let rest = lines.map(|line| if line.trim().is_empty() { "" } else { &line[common.min(indent(line))..] });
    std::iter::once(first).chain(rest).collect::<Vec<_>>().join("\n")
}

/// Keeps a comma only if it stands between two things, which a trailing one, or one beside a message, does not.
fn drop_loose_commas(tree: &Tree, tokens: &mut [Option<Token>]) {
    let mut previous: Option<usize> = None;
    for at in 0..tokens.len() {
        let Some(token) = tokens[at].clone() else { continue };
        let before = previous.and_then(|previous| tokens[previous].as_ref()).map_or("", Token::code);
        let leaves_list = previous.is_some_and(|comma| at >= tree.nodes[tree.nodes[comma].parent].end);
        if before == "," && (leaves_list || matches!(token.code(), ")" | "]" | "}" | ">" | ",")) {
            tokens[previous.unwrap_or(at)] = None;
        } else if token.code() == "," && matches!(before, "(" | "[") {
            tokens[at] = None;
            continue;
        }
        previous = Some(at);
    }
    if let Some(last) = previous.filter(|&last| tokens[last].as_ref().is_some_and(|token| token.code() == ",")) {
        tokens[last] = None;
    }
}

/// The words of a name or a text, in lower case: `isWindows_10` has `is`, `windows` and `10`.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let chars: Vec<_> = run.chars().collect();
        let mut word = String::new();
        for (at, c) in chars.iter().enumerate() {
            let ends_capitals = chars.get(at + 1).is_some_and(|next| next.is_lowercase());
            if at > 0 && c.is_uppercase() && (!chars[at - 1].is_uppercase() || ends_capitals) {
                words.push(std::mem::take(&mut word));
            }
            word.extend(c.to_lowercase());
        }
        words.push(word);
    }
    words
}

/// What the commas separate in the brackets that open at `tokens[0]`, and how many tokens that takes.
pub fn arguments(tokens: &[Token]) -> Option<(Vec<&[Token]>, usize)> {
    let mut arguments = Vec::new();
    let mut depth = 0_usize;
    let mut start = 1;
    for (at, token) in tokens.iter().enumerate() {
        match token.code() {
            "(" | "[" | "{" => depth += 1,
            _ if depth == 0 => return None,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && token.code() == ",") {
            arguments.extend((at > start).then(|| &tokens[start..at]));
            start = at + 1;
        }
        if depth == 0 {
            return Some((arguments, at + 1));
        }
    }
    None
}
