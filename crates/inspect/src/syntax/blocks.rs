//! Tokens grouped into statements, by braces or by indentation.

use std::ops::Range;

use super::{Kind, Language, MAX_DEPTH, Statement, Token, Tree, among};

pub fn by_indentation(language: Language, tokens: &[Token], text: &str) -> Vec<Statement> {
    let mut tree = Tree::default();
    let mut indents: Vec<usize> = Vec::new();
    let (mut at, mut indent) = (0, 0);
    while at < tokens.len() {
        let start = at;
        if tokens[at].starts_line {
            indent = text[..tokens[at].span.start].bytes().rev().take_while(|byte| b" \t".contains(byte)).count();
        }
        let is_header = among(tokens[start].code(), "if elif else for while try except finally with def class async");
        loop {
            at = tokens[at].closer.unwrap_or(at) + 1;
            let continues =
                |next: &Token| language == Language::Ruby && (next.code() == "." || tokens[at - 1].code() == ",");
            let ends = |next: &Token| next.starts_line && !continues(next);
            if tokens.get(at).is_none_or(ends)
                || tokens[at - 1].code() == ";"
                || (is_header && tokens[at - 1].code() == ":")
            {
                break;
            }
        }
        while indents.pop_if(|open| *open >= indent).is_some() {
            tree.close();
        }
        indents.push(indent);
        tree.open((start..at).collect());
        // A body on its header's line is inside it all the same.
        indent += usize::from(is_header);
    }
    tree.finish()
}

pub fn by_braces(language: Language, tokens: &[Token]) -> Vec<Statement> {
    let mut tree = Tree::default();
    Braces { language, tokens }.block(0..tokens.len(), &mut tree);
    tree.finish()
}

struct Braces<'t, 'a> {
    language: Language,
    tokens: &'t [Token<'a>],
}

impl Braces<'_, '_> {
    fn code(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", Token::code)
    }

    fn block(&self, mut range: Range<usize>, tree: &mut Tree) {
        while !range.is_empty() {
            if among(self.code(range.start), "; ,") {
                range.start += 1;
                continue;
            }
            let (own, blocks) = self.statement(&mut range, tree.open.len() < MAX_DEPTH);
            tree.open(own);
            for block in blocks {
                self.block(block, tree);
            }
            tree.close();
        }
    }

    /// Takes one statement off the front of `range`: its own tokens, and the blocks inside it.
    fn statement(&self, range: &mut Range<usize>, may_nest: bool) -> (Vec<usize>, Vec<Range<usize>>) {
        let start = range.start;
        if let Some(end) = self.annotation_end(start) {
            range.start = end.min(range.end);
            return ((start..range.start).collect(), Vec::new());
        }
        let (mut own, mut blocks) = (Vec::new(), Vec::new());
        // The token that closes the outermost bracket that is open.
        let mut nested_until = None;
        let (mut is_match_arm, mut arm_end) = (false, None);
        while let Some(at) = range.next() {
            own.push(at);
            nested_until = nested_until.filter(|&closer| at < closer);
            let mut closes_block = false;
            match self.tokens[at].closer {
                Some(closer) if may_nest && self.opens_block(start, at, closer, nested_until.is_some()) => {
                    blocks.push(at + 1..closer);
                    range.start = closer + 1;
                    closes_block = true;
                }
                closer => nested_until = nested_until.or(closer),
            }
            if is_match_arm && self.code(at) == "{" && self.code(at - 1) == "=>" {
                arm_end = arm_end.or(self.tokens[at].closer);
            }
            if nested_until.is_some() {
                continue;
            }
            is_match_arm |= self.language == Language::Rust && self.code(at) == "=>";
            let in_go_header = self.language == Language::Go && among(self.code(start), "if else for switch");
            let ends = match self.code(range.start) {
                ";" => closes_block || !in_go_header,
                "," => is_match_arm,
                _ if arm_end == Some(at) => true,
                "." | "?" | "(" if closes_block && self.language != Language::Rust => {
                    self.line_ends(start, range.start)
                }
                "." | "?" => false,
                _ => closes_block || self.line_ends(start, range.start),
            };
            if ends {
                break;
            }
        }
        (own, blocks)
    }

    /// The end of an attribute, annotation or preprocessor line, each of which is a statement of its own.
    fn annotation_end(&self, start: usize) -> Option<usize> {
        let after = |at: usize| self.tokens.get(at)?.closer.map(|closer| closer + 1);
        match (self.code(start), self.language) {
            ("#", Language::Rust) => after(start + 1).or_else(|| after(start + 2)),
            ("#", Language::CLike) => (start + 1..).find(|&at| self.tokens.get(at).is_none_or(|t| t.starts_line)),
            ("[", Language::CLike) => after(start),
            ("@", Language::CLike) => after(start + 2).or(Some(start + 2)),
            _ => (self.tokens[start].kind == Kind::Directive).then_some(start + 1),
        }
    }

    /// Whether the brace at `at` holds statements rather than data.
    fn opens_block(&self, start: usize, at: usize, closer: usize, nested: bool) -> bool {
        if self.code(at) != "{" || at == start {
            return self.code(at) == "{";
        }
        let previous = &self.tokens[at - 1];
        match self.language {
            Language::Rust => {
                let names_a_type = previous.code().starts_with(char::is_uppercase);
                let is_pattern = among(self.code(closer + 1), "= => |");
                let is_value = nested || is_pattern || among(self.code(start), "let const static");
                // rustfmt puts braces around a closure's or an arm's one expression as its length demands.
                let is_expression = among(previous.code(), "| || =>") && !self.has_statements(at, closer);
                !is_expression && previous.code() != "::" && !(names_a_type && is_value)
            }
            Language::Go => {
                // gofmt puts a space before a block's brace and none before a literal's.
                let spaced = previous.span.end < self.tokens[at].span.start;
                let ends_header = !nested
                    && among(self.code(start), "if for switch else func")
                    && self.tokens.get(closer + 1).is_none_or(|next| next.starts_line || among(next.code(), "else }"));
                !among(previous.code(), "struct interface , { : ( =")
                    && (spaced || ends_header || previous.code() == ")")
            }
            _ if previous.kind == Kind::Word => {
                !among(previous.code(), "return const let var import export type in of")
            }
            _ => among(previous.code(), ") => -> >"),
        }
    }

    fn has_statements(&self, opener: usize, closer: usize) -> bool {
        let next = |&at: &usize| Some(self.tokens.get(at)?.closer.unwrap_or(at) + 1);
        std::iter::successors(Some(opener + 1), next).take_while(|&at| at < closer).any(|at| self.code(at) == ";")
    }

    /// Whether a line break before `next` ends the statement, where semicolons are optional.
    fn line_ends(&self, start: usize, next: usize) -> bool {
        if !matches!(self.language, Language::JavaScript | Language::Go)
            || self.tokens.get(next).is_none_or(|token| !token.starts_line)
        {
            return false;
        }
        let last = &self.tokens[next - 1];
        let awaits_body = last.code() == "else"
            || (among(self.code(start), "if for while") && self.tokens[start + 1].closer == Some(next - 1));
        let unfinished = last.kind == Kind::Symbol && !among(last.code(), ") ] } ++ -- > !");
        !awaits_body && !unfinished && !among(self.code(next), ". ? : && || + { =")
    }
}
