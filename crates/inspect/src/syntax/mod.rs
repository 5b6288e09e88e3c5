//! Source code as nested statements of tokens, in terms that are the same for every language.

mod roles;
pub mod shell;
pub mod tokens;
mod tree;

use std::ops::Range;

pub use self::roles::{Role, Roles};
pub use self::tokens::{Kind, Token};
pub use self::tree::Tree;
use crate::language::Language;

/// Statements nested deeper than this are not told apart, which bounds the time.
const MAX_DEPTH: usize = 48;

#[derive(Default)]
pub struct Statement {
    pub nodes: Range<usize>,
    /// Its nodes, less those of the statements inside it.
    pub own: Vec<usize>,
    /// The roles of those nodes.
    pub roles: Roles,
    /// For an annotation, this is what it annotates.
    pub parent: Option<usize>,
    /// The index after its last descendant.
    pub end: usize,
}

/// A file's statements, each followed by its descendants.
pub struct Source<'a> {
    pub language: Language,
    pub tree: Tree<'a>,
    /// The token of each node that has one.
    pub tokens: Vec<Option<Token>>,
    pub statements: Vec<Statement>,
}

impl<'a> Source<'a> {
    /// `None` if the parser gave up. Code with errors gives odd statements where they are.
    pub fn parse(language: Language, text: &'a str) -> Option<Source<'a>> {
        let tree = Tree::new(language, text)?;
        let mut source = Source { language, tokens: tokens::of(&tree), tree, statements: Vec::new() };
        source.find_statements();
        Some(source)
    }

    fn find_statements(&mut self) {
        let mut open: Vec<usize> = Vec::new();
        let mut annotations = Vec::new();
        let mut at = 1;
        while at < self.tree.nodes.len() {
            while let Some(finished) = open.pop_if(|&mut statement| self.statements[statement].nodes.end <= at) {
                self.statements[finished].end = self.statements.len();
            }
            let roles = self.tree.nodes[at].roles;
            let last = self.tree.parts(at, Role::Last).first().copied().unwrap_or(at);
            let nodes = at..self.tree.nodes[last].end;
            let is_listed = self.is_listed(at, open.last());
            if roles.has(Role::HereDocument) {
                self.add_to_previous(at);
                at = nodes.end;
                continue;
            }
            if roles.has(Role::Annotation) && (is_listed || open.is_empty() || roles.has(Role::Comment)) {
                at = nodes.end;
                annotations.push(nodes);
                continue;
            }
            if roles.has(Role::Annotation) {
                at = nodes.end;
                self.add_annotation(nodes, open.last().copied());
                continue;
            }
            let is_bare = !roles.has_any(&[Role::Block, Role::Comment, Role::Layout, Role::Error]);
            // The braces after an `if` are not a statement of their own.
            let is_marked = roles.has(Role::Statement) && (!roles.has(Role::Block) || roles.is_control());
            if ((is_marked && !roles.is_prose()) || (is_listed && is_bare)) && open.len() < MAX_DEPTH {
                let statement = self.statements.len();
                self.statements.push(Statement { nodes, parent: open.last().copied(), ..Statement::default() });
                open.push(statement);
                annotations.drain(..).for_each(|annotation| self.add_annotation(annotation, Some(statement)));
            }
            let is_opaque = roles.has_any(&[Role::Inert, Role::Message]);
            let end = if is_opaque { self.tree.nodes[at].end } else { at + 1 };
            if let Some(&statement) = open.last() {
                self.statements[statement].own.extend(at..end);
                self.statements[statement].roles.add_all(roles);
            }
            at = end;
        }
        for statement in open {
            self.statements[statement].end = self.statements.len();
        }
    }

    /// Whether the node is one of the things that a block lists. What the parser could not place counts as listed.
    fn is_listed(&self, at: usize, open: Option<&usize>) -> bool {
        let node = &self.tree.nodes[at];
        let block = self.tree.ancestors(at).find(|&outer| !self.tree.has(outer, Role::Error)).unwrap_or(0);
        let continues_a_statement = open.is_some_and(|&open| self.statements[open].nodes.start > block);
        let is_a_part = node.roles.has(Role::Word);
        node.is_named && !is_a_part && (block == 0 || self.tree.has(block, Role::Block)) && !continues_a_statement
    }

    fn add_to_previous(&mut self, here_document: usize) {
        let line_end = self.tree.nodes[here_document].span.start;
        let line = self.tree.text[..line_end].rfind('\n').map_or(0, |end| end + 1)..line_end;
        let opens_it = |statement: &&mut Statement| {
            let mut own = statement.own.iter().rev().take_while(|&&node| self.tree.nodes[node].span.end > line.start);
            own.any(|&node| self.tree.nodes[node].end == node + 1 && self.tree.text_of(node).starts_with("<<"))
        };
        if let Some(statement) = self.statements.iter_mut().rev().take(MAX_DEPTH).find(opens_it) {
            statement.own.extend(self.tree.subtree(here_document));
        }
    }

    fn add_annotation(&mut self, nodes: Range<usize>, parent: Option<usize>) {
        let mut roles = Roles::default();
        self.tree.nodes[nodes.clone()].iter().for_each(|node| roles.add_all(node.roles));
        let end = self.statements.len() + 1;
        self.statements.push(Statement { own: nodes.clone().collect(), nodes, roles, parent, end });
    }

    pub fn has(&self, statement: usize, role: Role) -> bool {
        self.statements[statement].roles.has(role)
    }

    /// The statement's own nodes that have `role`.
    pub fn find(&self, statement: usize, role: Role) -> impl Iterator<Item = usize> {
        let own = if self.has(statement, role) { &self.statements[statement].own[..] } else { &[] };
        own.iter().copied().filter(move |&node| self.tree.has(node, role))
    }

    /// The statement's own nodes among `nodes`.
    pub fn own_among(&self, statement: usize, nodes: Range<usize>) -> &[usize] {
        let own = &self.statements[statement].own;
        &own[own.partition_point(|&node| node < nodes.start)..own.partition_point(|&node| node < nodes.end)]
    }

    pub fn tokens_of(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<Token> {
        nodes.into_iter().filter_map(|node| self.tokens[node].clone()).collect()
    }

    pub fn own_tokens(&self, statement: usize) -> Vec<Token> {
        self.tokens_of(self.statements[statement].own.iter().copied())
    }

    pub fn own_names(&self, statement: usize) -> impl Iterator<Item = &str> {
        self.statements[statement].own.iter().filter_map(|&node| self.tokens[node].as_ref()?.name())
    }

    pub fn names_in(&self, node: usize) -> impl Iterator<Item = &str> {
        self.tree.subtree(node).filter_map(|node| self.tokens[node].as_ref()?.name())
    }

    /// The text of the part that names the statement's function or test.
    pub fn name(&self, statement: usize, part: Role) -> Option<&'a str> {
        let mut owners = self.find(statement, part.owner()?);
        owners.find_map(|owner| self.tree.parts(owner, part).first()).map(|&name| self.tree.text_of(name))
    }

    /// The names that the statement's own nodes define.
    pub fn definitions(&self, statement: usize) -> impl Iterator<Item = &str> {
        let roles = [Role::Definition, Role::Parameters, Role::BindingName, Role::FunctionName];
        roles.into_iter().flat_map(move |role| self.find(statement, role)).flat_map(|node| self.names_in(node))
    }

    pub fn ancestors(&self, statement: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.statements[statement].parent, |&at| self.statements[at].parent)
    }

    /// The statements directly in `parent`, or in the file.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        let end = self.block(parent).end;
        let within = move |child: usize| (child < end).then_some(child);
        std::iter::successors(within(parent.map_or(0, |parent| parent + 1)), move |&at| within(self.statements[at].end))
    }

    pub fn annotations(&self, statement: usize) -> impl Iterator<Item = usize> {
        self.children(Some(statement)).take_while(|&child| self.has(child, Role::Annotation))
    }

    /// A statement with all that is in it, or the whole file.
    pub fn block(&self, statement: Option<usize>) -> Range<usize> {
        statement.map_or(0..self.statements.len(), |at| at..self.statements[at].end)
    }

    pub fn span(&self, statement: usize) -> Range<usize> {
        self.tree.span_of(self.statements[statement].nodes.clone())
    }

    /// The text of a statement up to the first one inside it, without its annotations.
    pub fn header(&self, statement: usize) -> Range<usize> {
        let whole = self.span(statement);
        let start = self.annotations(statement).last().map_or(0, |last| self.span(last).end).max(whole.start);
        let first = self.children(Some(statement)).find(|&child| !self.has(child, Role::Annotation));
        let rest = &self.tree.text[start..];
        let start = start + rest.len() - rest.trim_start_matches(|c: char| c == ']' || c.is_whitespace()).len();
        start..first.map_or(whole.end, |first| self.span(first).start).max(start)
    }
}
