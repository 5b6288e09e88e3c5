//! Source code as nested statements of tokens: enough structure to see through layout and comments.
//!
//! Any text parses, in linear time. Code that does not compile gives odd statements, never an error.

mod blocks;
mod lexer;
pub mod shell;

use std::borrow::Cow;
use std::ops::Range;

use super::{among, paths};

/// Blocks nested deeper than this are not told apart, which bounds both the stack and the time.
const MAX_DEPTH: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    Go,
    Shell,
    Ruby,
    /// Java, C, C++ and C#.
    CLike,
}

impl Language {
    /// By the extension or, where there is none, the `#!` line.
    pub fn of(path: &str, text: &str) -> Option<Language> {
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        Some(match paths::extension(path) {
            "rs" => Language::Rust,
            "py" => Language::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
            "go" => Language::Go,
            "sh" | "bash" | "zsh" | "bats" => Language::Shell,
            "rb" => Language::Ruby,
            "java" | "c" | "cc" | "cpp" | "cxx" | "h" | "hpp" | "cs" => Language::CLike,
            "" if shebang.contains("python") => Language::Python,
            "" if shebang.contains("node") => Language::JavaScript,
            "" if shebang.split([' ', '/']).any(|word| among(word, shell::SHELLS)) => Language::Shell,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Word,
    Symbol,
    /// A string without its quotes, or a line of a here-document.
    Literal,
    /// A comment that Go's tools act on.
    Directive,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub span: Range<usize>,
    pub index: usize,
    starts_line: bool,
    /// For an opening bracket, the index of the token that closes it.
    pub closer: Option<usize>,
}

impl Token<'_> {
    /// The text, unless it is a string: what is inside one never counts as code.
    pub fn code(&self) -> &str {
        if self.kind == Kind::Literal { "\"" } else { &self.text }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// Its tokens, less those of the blocks inside it. A block's opening brace stays.
    pub own: Vec<usize>,
    pub parent: Option<usize>,
    /// The index after its last descendant.
    pub end: usize,
}

/// A file's statements, each followed by its descendants.
pub struct Source<'a> {
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
    pub statements: Vec<Statement>,
}

impl<'a> Source<'a> {
    pub fn parse(language: Language, text: &'a str) -> Source<'a> {
        let tokens = if language == Language::Shell { shell::lex(text) } else { lexer::lex(language, text) };
        let statements = match language {
            Language::Shell => shell::statements(&tokens),
            Language::Python | Language::Ruby => blocks::by_indentation(language, &tokens, text),
            _ => blocks::by_braces(language, &tokens),
        };
        Source { language, tokens, statements }
    }
}

/// Collects statements in order, keeping track of the blocks that are open.
#[derive(Default)]
struct Tree {
    statements: Vec<Statement>,
    open: Vec<usize>,
}

impl Tree {
    fn open(&mut self, own: Vec<usize>) {
        if self.open.len() > MAX_DEPTH {
            self.close();
        }
        self.statements.push(Statement { own, parent: self.open.last().copied(), end: 0 });
        self.open.push(self.statements.len() - 1);
    }

    fn close(&mut self) {
        if let Some(index) = self.open.pop() {
            self.statements[index].end = self.statements.len();
        }
    }

    fn finish(mut self) -> Vec<Statement> {
        while !self.open.is_empty() {
            self.close();
        }
        self.statements
    }
}
