//! The parent and the sub-issues that an issue names in a field, a labelled line or a section.

use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{Block, Kind, label};

use super::declared::{Context, Declared};
use super::lexicon::Class;
use super::names::Names;
use super::tokens::{self, Token};
use crate::front_matter::Field;

const LABEL_BYTES: usize = 24;
const LABEL_ENDS: [char; 3] = [':', '：', '\t'];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Parent,
    Epic,
    Children,
}

fn relation(name: &str) -> Option<Relation> {
    if name.len() > LABEL_BYTES || name.contains(char::is_numeric) {
        return None;
    }
    match label(name).as_str() {
        "parent" | "parent id" | "parent issue" | "parent task" | "parent task id" | "parent epic" | "parent prd"
        | "父任务" | "父级" => Some(Relation::Parent),
        "epic" | "epic id" => Some(Relation::Epic),
        "children" | "child issues" | "sub issues" | "subissues" | "sub tasks" | "subtasks" | "子任务" => {
            Some(Relation::Children)
        }
        _ => None,
    }
}

struct Reader<'a> {
    context: &'a Context,
    names: &'a Names,
    declared: &'a mut Declared,
}

pub fn read(fields: &[Field], blocks: &[Block], context: &Context, names: &Names, declared: &mut Declared) {
    let mut reader = Reader { context, names, declared };
    for field in fields {
        let Some(relation) = relation(&field.key) else { continue };
        for value in &field.values {
            reader.value(relation, value, &tokens::cut(value, &[], context, names));
        }
    }
    let mut section = None;
    for block in blocks {
        let opened = relation(&block.text).filter(|_| block.depth == 0);
        if opened.is_some()
            || matches!(block.kind, Kind::Heading(_) | Kind::Rule)
            || block.depth == 0 && block.is_bold()
        {
            section = opened;
        }
        if opened.is_none() {
            reader.block(block, section);
            // Only the first block under `## Parent` names it. Later ones may speak of other issues.
            section = section.filter(|relation| *relation == Relation::Children);
        }
    }
}

impl Reader<'_> {
    fn block(&mut self, block: &Block, section: Option<Relation>) {
        let cut = || tokens::cut(&block.text, &block.spans, self.context, self.names);
        if let Some(relation) = section {
            self.value(relation, &block.text, &cut());
        } else if matches!(block.kind, Kind::Item(Some(_))) && (block.text.starts_with('#') || !block.spans.is_empty())
        {
            let first = cut().first().filter(|token| token.class == Class::Issue).map(|token| self.id(&token.text));
            self.declared.tracked.extend(first);
        }
        // Most text has no label, and searching for one character is much quicker than splitting.
        if !LABEL_ENDS.iter().any(|end| block.text.contains(*end)) {
            return;
        }
        let mut tokens = None;
        let mut end = 0;
        for line in block.text.split_inclusive(['\n', '·', '|']) {
            end += line.len();
            let Some((name, value)) = line.split_once(LABEL_ENDS) else { continue };
            let Some(relation) = relation(name) else { continue };
            let tokens = tokens.get_or_insert_with(cut);
            let from = tokens.partition_point(|token| token.at < end - value.len());
            let to = tokens.partition_point(|token| token.at < end).max(from);
            self.value(relation, value, &tokens[from..to]);
        }
    }

    /// A value counts only by the references that it starts with, so that `Add tests, as in #3` makes no sub-issue.
    fn value(&mut self, relation: Relation, text: &str, tokens: &[Token]) {
        use Class::{And, Bar, Bare, Colon, Issue, Item, Newline, Pointer, Quote, Stop};
        let tokens: Vec<_> = tokens
            .iter()
            .filter(|it| ![And, Bar, Colon, Item, Newline, Pointer, Quote, Stop].contains(&it.class))
            .collect();
        let is_all_names = tokens.iter().all(|token| [Issue, Bare].contains(&token.class));
        let leading = tokens.iter().take_while(|token| token.class == Issue || is_all_names);
        let mut ids: Vec<_> = leading.map(|token| self.id(&token.text)).collect();
        let is_explicit = tokens.first().is_some_and(|token| token.class == Issue);
        if let ([], [titled]) = (&ids[..], self.names.find(text.trim())) {
            ids.push(titled.clone());
        }
        match relation {
            Relation::Epic if !is_explicit => self.declared.epics.extend(ids.into_iter().take(1)),
            Relation::Parent | Relation::Epic => self.declared.parents.extend(ids.into_iter().take(1)),
            Relation::Children => self.declared.children.extend(ids),
        }
    }

    fn id(&self, name: &str) -> ItemId {
        if let [id] = self.names.find(name) { id.clone() } else { self.names.missing(name) }
    }
}
