//! A parsed file as a flat list of nodes, each with the roles that its language's query gives it.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{QueryCursor, StreamingIterator};

use super::roles::{Idioms, Role, Roles};
use crate::language::Language;

/// How the kinds of node that define the name in their `name` field end, by the grammars' convention.
const DEFINING_KINDS: &str = "definition declaration declarator _item _spec _specifier variant signature enumerator \
    enum_constant enum_entry enum_case class module method _def";
/// No test is nested this deep, and a query's time grows with the square of the depth.
const MAX_DEPTH: u32 = 400;

pub struct Node {
    pub span: Range<usize>,
    /// The root is its own parent.
    pub parent: usize,
    /// The index after its last descendant.
    pub end: usize,
    pub is_named: bool,
    pub roles: Roles,
}

/// Each node is followed by its descendants.
pub struct Tree<'a> {
    pub text: &'a str,
    pub nodes: Vec<Node>,
    parts: HashMap<(usize, Role), Vec<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(language: Language, text: &'a str) -> Option<Tree<'a>> {
        let parsed = language.parse(text)?;
        let (mut tree, positions) = Tree::flatten(&parsed, text);
        let idioms = Idioms::of(language);
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(MAX_DEPTH));
        let mut matches = cursor.matches(&idioms.query, parsed.root_node(), text.as_bytes());
        while let Some(found) = matches.next() {
            let captures = found.captures().iter();
            let captures: Vec<_> = captures
                .filter_map(|capture| {
                    Some((idioms.roles[capture.index as usize]?, *positions.get(&capture.node.id())?))
                })
                .collect();
            for &(role, node) in &captures {
                tree.nodes[node].roles.add(role);
                if let Some(&(_, owner)) = captures.iter().find(|(other, _)| Some(*other) == role.owner()) {
                    tree.parts.entry((owner, role)).or_default().push(node);
                }
                if role == Role::Operands {
                    let count = idioms.query.property_settings(found.pattern_index).first();
                    let count = count.and_then(|count| count.value.as_deref()?.parse().ok());
                    tree.mark_message_after(node, count.unwrap_or(usize::MAX));
                }
            }
        }
        Some(tree)
    }

    /// Also gives the position of each node by its id.
    fn flatten(parsed: &tree_sitter::Tree, text: &'a str) -> (Tree<'a>, HashMap<usize, usize>) {
        let mut nodes: Vec<Node> = Vec::with_capacity(parsed.root_node().descendant_count());
        let mut positions = HashMap::with_capacity(nodes.capacity());
        let mut open: Vec<(usize, &str)> = Vec::new();
        let mut cursor = parsed.walk();
        loop {
            let node = cursor.node();
            let (parent, parent_kind) = open.last().copied().unwrap_or_default();
            let mut roles = Roles::default();
            if node.is_error() || node.is_missing() {
                roles.add(Role::Error);
            } else if node.is_named() && node.kind().ends_with("comment") {
                roles.add(Role::Comment);
            } else if matches!(cursor.field_name(), Some("name" | "declarator"))
                && node.child_count() == 0
                && DEFINING_KINDS.split(' ').any(|ending| parent_kind.ends_with(ending))
            {
                roles.add(Role::Definition);
            }
            // A scanner may stop inside a character.
            let span = text.floor_char_boundary(node.start_byte())..text.ceil_char_boundary(node.end_byte());
            positions.insert(node.id(), nodes.len());
            nodes.push(Node { span, parent, end: nodes.len() + 1, is_named: node.is_named(), roles });
            if cursor.goto_first_child() {
                open.push((nodes.len() - 1, node.kind()));
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some((finished, _)) = open.pop() else {
                    // A missing token may be a hidden one, which has no node.
                    if parsed.root_node().has_error() && !nodes.iter().any(|node| node.roles.has(Role::Error)) {
                        nodes[0].roles.add(Role::Error);
                    }
                    return (Tree { text, nodes, parts: HashMap::new() }, positions);
                };
                nodes[finished].end = nodes.len();
                cursor.goto_parent();
            }
        }
    }

    fn mark_message_after(&mut self, arguments: usize, count: usize) {
        for message in self.between_commas(arguments).into_iter().skip(count) {
            for node in message {
                self.nodes[node].roles.add(Role::Message);
            }
        }
    }

    /// The runs of nodes that the commas in `list` separate, without its brackets.
    pub fn between_commas(&self, list: usize) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut is_open = false;
        // A macro's arguments are not parsed, so the commas of `f::<A, B>` are among them.
        let mut generics = 0_usize;
        let mut previous = "";
        for child in self.children(list).filter(|&child| !self.has(child, Role::Comment)) {
            let node = &self.nodes[child];
            let symbol = if node.is_named { "name" } else { self.text_of(child) };
            match symbol {
                "<" if previous == "::" || generics > 0 => generics += 1,
                ">" | ">>" => generics = generics.saturating_sub(symbol.len()),
                _ => {}
            }
            previous = symbol;
            match (symbol, runs.last_mut()) {
                ("(" | ")" | "[" | "]" | "{" | "}" | "array", _) => {}
                (",", _) if generics == 0 => is_open = false,
                (_, Some(run)) if is_open => run.end = node.end,
                _ => {
                    runs.push(child..node.end);
                    is_open = true;
                }
            }
        }
        runs
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        let within = move |child: usize| (child < self.nodes[node].end).then_some(child);
        std::iter::successors(within(node + 1), move |&child| within(self.nodes[child].end))
    }

    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        let parent = |&node: &usize| (node > 0).then(|| self.nodes[node].parent);
        std::iter::successors(parent(&node), parent)
    }

    /// The node and its descendants.
    pub fn subtree(&self, node: usize) -> Range<usize> {
        node..self.nodes[node].end
    }

    pub fn has(&self, node: usize, role: Role) -> bool {
        self.nodes[node].roles.has(role)
    }

    pub fn parts(&self, owner: usize, role: Role) -> &[usize] {
        self.parts.get(&(owner, role)).map_or(&[], Vec::as_slice)
    }

    pub fn text_of(&self, node: usize) -> &'a str {
        &self.text[self.nodes[node].span.clone()]
    }

    /// The text that a run of nodes covers.
    pub fn span_of(&self, nodes: Range<usize>) -> Range<usize> {
        let start = self.nodes[nodes.start].span.start;
        let tops =
            std::iter::successors(Some(nodes.start), |&at| Some(self.nodes[at].end).filter(|&next| next < nodes.end));
        start..tops.last().map_or(start, |last| self.nodes[last].span.end)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&node| self.has(node, role))
    }
}
