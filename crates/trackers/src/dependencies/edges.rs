//! Collects what one issue declares, with each name resolved against its backlog.

use std::collections::HashSet;

use shipwheel_core::ids::ItemId;
use shipwheel_core::text::{head, one_line};

use super::declared::{Context, Declared};
use super::lexicon::Class;
use super::names::{Names, Numbered};
use super::tokens::Token;

/// The most issues that one range may span.
const RANGE_WIDTH: u64 = 1_000;
/// The most references that one issue may make, ranges included.
pub const REFERENCES: usize = 10_000;
/// How much of a line, and how many lines or candidates, a person is shown.
const SHOWN_BYTES: usize = 200;
const SHOWN: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Needs,
    Blocks,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Needs { Self::Blocks } else { Self::Needs }
    }
}

pub struct Edges<'a> {
    pub context: &'a Context,
    pub names: &'a Names,
    declared: Declared,
    excepted: HashSet<ItemId>,
    references: usize,
}

impl<'a> Edges<'a> {
    pub fn new(context: &'a Context, names: &'a Names) -> Self {
        Self { context, names, declared: Declared::default(), excepted: HashSet::new(), references: 0 }
    }

    /// How many references have been taken so far.
    pub fn count(&self) -> usize {
        self.references
    }

    pub fn is_own(&self, token: &Token) -> bool {
        matches!(token.class, Class::Issue | Class::Bare) && self.names.find(&token.text).contains(&self.context.id)
    }

    pub fn add(&mut self, direction: Direction, token: &Token) {
        match token.class {
            Class::Foreign if direction == Direction::Needs => {
                self.references += 1;
                self.declared.external.push(token.text.to_string());
            }
            Class::Foreign => {}
            _ => self.add_name(direction, &token.text),
        }
    }

    pub fn add_name(&mut self, direction: Direction, name: &str) {
        self.references += 1;
        if self.references > REFERENCES {
            return self.refuse(format!("it names more than {REFERENCES} issues as dependencies; name fewer"));
        }
        let id = match self.names.find(name) {
            // `Blocked by: 0` and `#000` name nothing.
            [] if name.bytes().all(|byte| byte == b'0') => return,
            [] => self.names.missing(name),
            [id] => id.clone(),
            several => return self.ambiguous(direction, name, several),
        };
        match direction {
            Direction::Needs => self.declared.depends_on.push(id),
            Direction::Blocks => self.declared.blocks.push(id),
        }
    }

    fn ambiguous(&mut self, direction: Direction, name: &str, candidates: &[ItemId]) {
        let candidates: Vec<_> = candidates.iter().take(SHOWN).map(ItemId::as_str).collect();
        let choice = format!("{} is ambiguous: it could be {}", ItemId::new(name), candidates.join(" or "));
        match direction {
            Direction::Needs => self.refuse(format!("its prerequisite {choice}; refer to one by that name")),
            Direction::Blocks => self.unresolved(&format!("blocks {choice}")),
        }
    }

    /// Every issue from `from` to `to`, less the one that is speaking.
    pub fn add_range(&mut self, direction: Direction, from: &Token, to: &Token) {
        let (Some((start, first)), Some((end, last))) = (counted(&from.text), counted(&to.text)) else {
            return [from, to].iter().for_each(|end| self.add(direction, end));
        };
        if from.class == Class::Foreign || to.class == Class::Foreign || !(end.is_empty() || end == start) {
            return [from, to].iter().filter(|end| end.class != Class::Bare).for_each(|end| self.add(direction, end));
        }
        if first.abs_diff(last) >= RANGE_WIDTH {
            self.references += 1;
            let range = format!("{} to {}", head(&from.text, SHOWN), head(&to.text, SHOWN));
            return self
                .refuse(format!("the range {range} is wider than the limit of {RANGE_WIDTH} issues; narrow it"));
        }
        let width = from.text.len() - start.len();
        for number in first.min(last)..=first.max(last) {
            if self.references > REFERENCES {
                break;
            }
            let name = format!("{start}{number:0width$}");
            if !self.names.find(&name).contains(&self.context.id) {
                self.add_name(direction, &name);
            }
        }
    }

    /// Takes back the `#4` of `#3-#5 except #4`.
    pub fn except<'t>(&mut self, tokens: impl Iterator<Item = &'t Token<'t>>) {
        let named =
            |token: &Token| self.names.find(&token.text).first().cloned().unwrap_or(self.names.missing(&token.text));
        self.excepted.extend(tokens.map(named));
    }

    /// Takes `text` as a prerequisite if it is exactly one other issue's title or name.
    pub fn add_title(&mut self, direction: Direction, text: &str) -> bool {
        let title = text.trim_matches(|c: char| c.is_whitespace() || "\"“”.。:：*[]".contains(c));
        let is_known = !title.is_empty() && matches!(self.names.find(title), [id] if *id != self.context.id);
        if is_known {
            self.add_name(direction, title);
        }
        is_known
    }

    pub fn unresolved(&mut self, line: &str) {
        show(&mut self.declared.unresolved, one_line(head(line, SHOWN_BYTES)));
    }

    fn refuse(&mut self, reason: String) {
        show(&mut self.declared.refused, reason);
    }

    pub fn finish(mut self) -> Declared {
        for ids in [&mut self.declared.depends_on, &mut self.declared.blocks] {
            ids.retain(|id| !self.excepted.contains(id));
            ids.sort();
            ids.dedup();
        }
        self.declared.external.sort();
        self.declared.external.dedup();
        self.declared
    }
}

fn show(shown: &mut Vec<String>, text: String) {
    if shown.len() < SHOWN && !shown.contains(&text) {
        shown.push(text);
    }
}

/// A name as what stays the same along a range and the number that counts up: `BACK-12.03` is `BACK-12.` and 3.
fn counted(name: &str) -> Option<(&str, u64)> {
    Numbered::parse(name)?;
    let start = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = Some(&name[start.len()..]).filter(|digits| !digits.is_empty())?;
    Some((start, digits.parse().unwrap_or(u64::MAX)))
}
