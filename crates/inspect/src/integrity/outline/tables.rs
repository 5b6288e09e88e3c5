//! Tables of cases, split into rows so that one can be added without altering the others.

use std::ops::Range;

use shipwheel_core::text::among;

use crate::syntax::{Kind, Role, Source, Token, tokens};

/// Columns that only say what a case is called.
const LABELS: &str = "name Name desc Desc description Description doc label scenario testName title";

pub struct Row {
    pub label: Option<Token>,
    pub cells: Vec<Vec<Token>>,
    pub span: Range<usize>,
}

/// The rows of some lists, and the nodes that these take up.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    taken: Vec<Range<usize>>,
}

impl Table {
    /// The outermost of a statement's own lists and rows among `nodes` that have one of these roles.
    pub fn find(source: &Source, statement: usize, nodes: Range<usize>, list: Role, row: Role) -> Table {
        let tree = &source.tree;
        let mut table = Table::default();
        if !source.statements[statement].roles.has_any(&[list, row]) {
            return table;
        }
        let mut free_from = 0;
        for &node in source.own_among(statement, nodes) {
            let roles = tree.nodes[node].roles;
            if node < free_from || !roles.has_any(&[list, row, Role::Parameters, Role::Message]) {
                continue;
            }
            free_from = tree.nodes[node].end;
            if roles.has_any(&[Role::Parameters, Role::Message]) {
                continue;
            }
            table.taken.push(tree.subtree(node));
            if roles.has(Role::String) && !roles.has(row) {
                table.add_lines(tree.text, tree.nodes[node].span.clone());
                continue;
            }
            let runs = if roles.has(row) { vec![tree.subtree(node)] } else { tree.between_commas(node) };
            let is_labelled = declares_a_label_first(&tree.text[tree.nodes[tree.nodes[node].parent].span.clone()]);
            for run in runs {
                let tokens = source.tokens_of(source.own_among(statement, run.clone()).iter().copied());
                table.rows.push(row_of(&tokens, is_labelled, tree.span_of(run)));
            }
        }
        table
    }

    fn add_lines(&mut self, text: &str, span: Range<usize>) {
        let mut start = span.start;
        for line in text[span].split_inclusive('\n') {
            let columns = line.split(['|', ' ', '\t']).map(|column| column.trim().trim_matches('`'));
            let cells: Vec<_> = columns
                .filter(|column| !column.is_empty())
                .map(|column| vec![Token::new(Kind::Literal, column)])
                .collect();
            if !cells.is_empty() {
                self.rows.push(Row { label: None, cells, span: start..start + line.trim_end().len() });
            }
            start += line.len();
        }
    }

    pub fn contains(&self, node: usize) -> bool {
        let next = self.taken.partition_point(|taken| taken.end <= node);
        self.taken.get(next).is_some_and(|taken| taken.contains(&node))
    }

    /// The node that each list or row is in.
    pub fn parents(&self, source: &Source) -> impl Iterator<Item = usize> {
        self.taken.iter().map(|taken| source.tree.nodes[taken.start].parent)
    }
}

/// As in Go's `[]struct { name string; … }{…}`, whose rows need not name their columns.
fn declares_a_label_first(table: &str) -> bool {
    let Some(fields) = table.strip_prefix("[]struct") else { return false };
    let mut words = fields.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.next().is_some_and(|first| among(first, LABELS))
}

/// A row's cells are what stands before its brackets, and then each thing in them but its label.
fn row_of(row: &[Token], is_labelled: bool, span: Range<usize>) -> Row {
    let opens = row.iter().position(|token| matches!(token.code(), "(" | "[" | "{")).unwrap_or(0);
    let Some((mut columns, _)) = tokens::arguments(&row[opens..]).filter(|(_, length)| opens + length == row.len())
    else {
        return Row { label: None, cells: vec![row.to_vec()], span };
    };
    let is_label = |(at, column): (usize, &&[Token])| match column {
        [key, _, value] => among(&key.text, LABELS) && value.kind == Kind::Literal,
        [value] => is_labelled && at == 0 && value.kind == Kind::Literal,
        _ => false,
    };
    let position = columns.iter().enumerate().position(is_label).filter(|_| columns.len() > 1);
    let label = position.and_then(|at| columns.remove(at).last().cloned());
    let cells = std::iter::once(&row[..opens]).filter(|key| !key.is_empty()).chain(columns).map(<[Token]>::to_vec);
    Row { label, cells: cells.collect(), span }
}
