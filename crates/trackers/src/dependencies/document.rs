//! Walks an issue's front matter and blocks, and works out which of them stand under a dependency label.

use shipwheel_core::outline::{Block, Kind};

use super::edges::{Direction, Edges};
use super::grammar::{PADDING, REFERENCE, Words};
use super::lexicon::{Class, may_declare};
use super::names::Numbered;
use super::statement::{self, Outcome};
use super::tokens::{self, Token};
use crate::front_matter::Field;

/// Inside a section, a line in bold serves as a heading below all others.
const BOLD_LEVEL: u8 = 7;

pub fn read_fields(fields: &[Field], edges: &mut Edges) {
    for Field { key, values, .. } in
        fields.iter().filter(|field| !["title", "labels", "tags"].contains(&field.key.as_str()))
    {
        let direction = match key.as_str() {
            "after" | "upstream" => Some(Direction::Needs),
            "before" => Some(Direction::Blocks),
            key if may_declare(key) => Words(&cut(key, edges)).label().flatten(),
            _ => None,
        };
        // These keys list packages as often as issues, and `blocked: true` names nothing.
        let is_loose = ["dependencies", "deps", "requires", "needs", "prerequisites"].contains(&key.as_str())
            && edges.context.id.as_str().bytes().all(|byte| byte.is_ascii_digit());
        for value in values.iter().filter(|value| direction.is_some() || may_declare(value)) {
            let tokens = cut(value, edges);
            match (direction, &tokens[..]) {
                (_, [_]) if ["true", "yes"].contains(&value.as_str()) => {}
                (Some(direction), [Token { class: Class::Bare, text, .. }]) => edges.add_name(direction, text),
                (Some(direction), [Token { class: Class::Word, text, .. }]) if text == value && !is_loose => {
                    edges.add_name(direction, text);
                }
                _ => drop(statement::read(value, &tokens, direction, false, edges)),
            }
        }
    }
}

fn cut<'a>(text: &'a str, edges: &Edges) -> Vec<Token<'a>> {
    tokens::cut(text, &[], edges.context, edges.names)
}

/// What is in force at a block. `None` is text that declares nothing by where it stands.
#[derive(Default)]
struct Place {
    /// The open headings that matter, by level.
    headings: Vec<(u8, Option<Direction>)>,
    /// The labels and items that enclose it, by depth.
    labels: Vec<(usize, Option<Direction>)>,
    /// A label that was the last block, and whose list may be a paragraph or a table.
    fresh_label: Option<Direction>,
}

impl Place {
    fn direction(&self) -> Option<Direction> {
        self.labels.last().map(|label| label.1).or(self.headings.last().map(|heading| heading.1)).flatten()
    }
}

pub fn read_blocks(blocks: &[Block], edges: &mut Edges) {
    let mut place = Place::default();
    let mut rest = blocks;
    while let [block, after @ ..] = rest {
        let fresh_label = place.fresh_label.take();
        place.labels.retain(|(depth, _)| *depth < block.depth);
        match block.kind {
            Kind::Rule => place = Place::default(),
            Kind::Heading(level) => heading(block, level, &mut place, edges),
            Kind::Row { .. } => {
                let rows = after.iter().take_while(|row| row.kind == Kind::Row { header: false }).count();
                table(block, &after[..rows], fresh_label.or(place.direction()), edges);
                rest = &rest[rows..];
            }
            Kind::Paragraph | Kind::Item(_) => text(block, fresh_label, &mut place, edges),
        }
        rest = &rest[1..];
    }
}

fn heading(block: &Block, level: u8, place: &mut Place, edges: &mut Edges) {
    // A top heading may be the issue's title, so the sections after it are not its parts.
    place.headings.retain(|(open, _)| *open < level && *open > 1);
    place.labels.clear();
    if place.headings.is_empty() && !may_declare(&block.text) {
        return;
    }
    let tokens = tokens::cut(&block.text, &block.spans, edges.context, edges.names);
    let names_issue = tokens.iter().any(|token| REFERENCE.contains(&token.class));
    match Words(&tokens).label().filter(|_| !names_issue) {
        Some(direction) => place.headings.push((level, direction)),
        None => {
            let inherited = place.direction().filter(|_| names_issue);
            statement::read(&block.text, &tokens, inherited, false, edges);
            if names_issue {
                place.headings.push((level, None));
            }
        }
    }
}

fn text(block: &Block, fresh_label: Option<Direction>, place: &mut Place, edges: &mut Edges) {
    if block.depth == 0 && block.is_bold() {
        place.headings.pop_if(|(level, _)| *level == BOLD_LEVEL);
    }
    // Backlog.md numbers its criteria `#1`, `#2`, and calls its tasks something else.
    let is_criterion = matches!(block.kind, Kind::Item(Some(_)))
        && block.text.starts_with('#')
        && Numbered::parse(edges.context.id.as_str()).is_some_and(|id| !id.prefix.is_empty());
    if place.direction().or(fresh_label).is_none() && (is_criterion || !may_declare(&block.text)) {
        return;
    }
    let tokens = tokens::cut(&block.text, &block.spans, edges.context, edges.names);
    let words = Words(&tokens);
    let starts_list = words.is(words.skip(0, PADDING), &[Class::Issue, Class::Foreign, Class::Bare, Class::Nothing]);
    let inherited = fresh_label.filter(|_| starts_list).or(place.direction());
    let before = edges.count();
    let Outcome { opens, says_none } = statement::read(&block.text, &tokens, inherited, block.depth > 0, edges);
    if let Some(direction) = opens {
        place.labels.push((block.depth, direction));
        place.fresh_label = direction;
        if block.depth == 0 && block.is_bold() && !place.headings.is_empty() {
            place.headings.push((BOLD_LEVEL, direction));
        }
    } else if block.depth > 0 && edges.count() > before {
        // What is nested under a listed issue describes that issue.
        place.labels.push((block.depth, None));
    } else if says_none && block.depth == 0 && words.is(0, &[Class::Nothing, Class::Not]) {
        place.headings.iter_mut().for_each(|heading| heading.1 = None);
    }
}

type Cell<'a> = Vec<Token<'a>>;

fn holds(cell: &Cell, classes: &[Class]) -> bool {
    cell.iter().any(|token| classes.contains(&token.class))
}

fn table(header: &Block, rows: &[Block], inherited: Option<Direction>, edges: &mut Edges) {
    let titles = cells(header, edges);
    let has_titles = !titles.iter().any(|cell| holds(cell, &[Class::Issue, Class::Foreign, Class::Bare]));
    let columns: Vec<_> = titles.iter().map(|title| Words(title).label().flatten().filter(|_| has_titles)).collect();
    let is_relation = |cell: &Cell| {
        let word = cell.first().map(|token| token.text.to_lowercase()).unwrap_or_default();
        ["relation", "relationship"].contains(&word.as_str())
    };
    let has_relations = inherited.is_some() || titles.iter().any(is_relation) || header.text.contains("关系");
    for row in rows.iter().chain((!has_titles).then_some(header)) {
        let cells = cells(row, edges);
        let with_reference = cells.iter().find(|cell| holds(cell, REFERENCE));
        let to_read: Vec<_> = match row_label(&cells, has_relations) {
            Some((0, direction)) => Vec::from_iter(cells.get(1).zip(direction)),
            Some((_, direction)) => Vec::from_iter(with_reference.zip(direction)),
            None if columns.iter().all(Option::is_none) => {
                Vec::from_iter(with_reference.or(cells.first()).zip(inherited))
            }
            // A table about several issues speaks for this one only in its own row.
            None if columns[0].is_some()
                || is_own_row(&cells, edges).unwrap_or(rows.len() == 1 || inherited.is_some()) =>
            {
                cells.iter().zip(&columns).filter_map(|(cell, column)| Some((cell, (*column)?))).collect()
            }
            None => Vec::new(),
        };
        for (cell, direction) in to_read {
            statement::read(&row.text, cell, Some(direction), false, edges);
        }
    }
}

/// The cell that says how a row's issues are related, and what it says. Only the first cell may, unless the table
/// is known to be about relations.
fn row_label(cells: &[Cell], has_relations: bool) -> Option<(usize, Option<Direction>)> {
    cells.iter().take(if has_relations { 3 } else { 1 }).enumerate().find_map(|(index, cell)| {
        let is_value =
            holds(cell, &[Class::Bare]) || index > 0 && holds(cell, &[Class::Keyword, Class::Not, Class::Nothing]);
        Some((index, Words(cell).label().filter(|_| !is_value)?))
    })
}

/// Whether the row is about this issue, if its first cell names one.
fn is_own_row(cells: &[Cell], edges: &Edges) -> Option<bool> {
    let cell = cells.first()?;
    let subject = cell.get(Words(cell).skip(0, PADDING))?;
    match subject.class {
        Class::This => Some(true),
        Class::Issue | Class::Foreign | Class::Bare => Some(edges.is_own(subject)),
        _ => None,
    }
}

/// A row's tokens, cell by cell. Each cell ends with a line end, so that what is reported of it stops there.
fn cells<'a>(row: &'a Block, edges: &Edges) -> Vec<Cell<'a>> {
    let tokens = tokens::cut(&row.text, &row.spans, edges.context, edges.names);
    let ended = |token: &Token<'a>| Token {
        class: if token.text == "\t" { Class::Newline } else { token.class },
        ..token.clone()
    };
    tokens.split_inclusive(|token| token.text == "\t").map(|cell| cell.iter().map(ended).collect()).collect()
}
