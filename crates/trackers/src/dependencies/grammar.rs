//! Questions about the words around a token, which need no memory of the statement so far.

use super::edges::{Direction, Edges};
use super::lexicon::Class::{self, *};
use super::tokens::Token;

/// How many tokens are looked at on either side, which keeps reading linear in the size of the text.
pub const SIGHT: usize = 12;
const REMARK_TOKENS: usize = 100;

pub const REFERENCE: &[Class] = &[Issue, Foreign];
/// What may stand between a phrase and the reference that it is about.
pub const PADDING: &[Class] = &[Item, Filler, Is, Quote];
const ENDS_SENTENCE: &[Class] = &[Stop, Question, Bar, Newline, End];
const ENDS_ENTRY: &[Class] = &[Stop, Question, Bar, Newline, End, And, Semicolon, Close, Dash, But];

/// What the words after a reference say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// `#3 must land first`, `#9 depends on this`
    Relates(Direction),
    /// `#3 (optional)`, `#3 is not a blocker`
    Disclaims,
    /// `#7 depends on #3`
    AboutOthers,
}

/// A reference, or a range of them.
pub struct Mention {
    pub from: usize,
    pub to: Option<usize>,
    pub remark: Option<Remark>,
}

#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [Token<'a>]);

impl Words<'_> {
    pub fn class(self, at: usize) -> Class {
        self.0.get(at).map_or(End, |token| token.class)
    }

    pub fn is(self, at: usize, classes: &[Class]) -> bool {
        classes.contains(&self.class(at))
    }

    /// The first token from `at` on that is none of `classes`.
    pub fn skip(self, at: usize, classes: &[Class]) -> usize {
        (at..at + SIGHT).find(|at| !self.is(*at, classes)).unwrap_or(at + SIGHT)
    }

    /// The classes before `at`, nearest first, back to the start of the clause.
    pub fn before(self, at: usize) -> impl Iterator<Item = Class> {
        let within = |class: &Class| !ENDS_ENTRY.contains(class) && ![Open, Colon].contains(class);
        self.0[..at].iter().rev().take(SIGHT).map(|token| token.class).take_while(within)
    }

    /// The same, without the small words.
    pub fn lead(self, at: usize) -> impl Iterator<Item = Class> {
        self.before(at).filter(|class| !PADDING.contains(class))
    }

    pub fn ends_entry(self, at: usize) -> bool {
        self.is(at, ENDS_ENTRY)
    }

    pub fn is_asked(self, at: usize) -> bool {
        (at..at + SIGHT).find(|at| self.is(*at, ENDS_SENTENCE)).is_some_and(|end| self.class(end) == Question)
    }

    /// Whether the number at `at` stands alone, unlike the 2 of `2 weeks`.
    pub fn stands_alone(self, at: usize) -> bool {
        let text = &self.0[at].text;
        let is_padded = text.starts_with('0') && !text.contains('.');
        let is_counted = self.0.get(at + 1).is_some_and(|next| next.text == "号");
        is_padded
            || is_counted
            || self.ends_entry(at + 1)
            || self.is(at + 1, &[Colon, Open, To, Issue, Bare, Quote, Finish])
    }

    /// Just past the parenthesis that opens at `at`.
    pub fn past_parenthesis(self, at: usize) -> usize {
        let mut depth = 0;
        let closes = |at: &usize| {
            match self.class(*at) {
                Open => depth += 1,
                Close => depth -= 1,
                _ => {}
            }
            depth == 0
        };
        let inside = (at..at + REMARK_TOKENS).take_while(|at| !self.is(*at, &[Newline, End]));
        inside.into_iter().find(closes).map_or(at + 1, |close| close + 1)
    }

    /// The references that follow one another from `at`, and the token after them.
    pub fn run(self, mut at: usize, edges: &Edges) -> (Vec<Mention>, usize) {
        let mut mentions = Vec::new();
        loop {
            let to = self.range_end(at);
            let mut next = to.unwrap_or(at) + 1;
            let mut remark = None;
            if self.is(next, &[Open, Dash, Colon]) {
                remark =
                    self.remark(next + 1, false, edges).map(|(remark, _)| remark).filter(|r| *r != Remark::AboutOthers);
            }
            if self.class(next) == Open && self.class(next + 1) == And {
                next += 1;
            } else if self.class(next) == Open && !edges.is_own(&self.0[at]) {
                next = self.past_parenthesis(next);
            }
            mentions.push(Mention { from: at, to, remark });
            let following = self.skip(next, &[And, Item, Filler, Quote]);
            let is_bare_next = self.class(following) == Bare && following > next && self.stands_alone(following);
            if !self.is(following, REFERENCE) && !is_bare_next {
                return (mentions, next);
            }
            at = following;
        }
    }

    fn range_end(self, at: usize) -> Option<usize> {
        let end = self.skip(self.skip(at + 1, &[Dash, To]), &[Item]);
        let from = &self.0[at];
        let mark = self.0.get(at + 1)?;
        let to = self.0.get(end)?;
        let is_tight = to.at <= mark.at + mark.text.len();
        let rises = || to.text.parse::<u64>().ok() > from.text.parse().ok() || from.text.parse::<u64>().is_err();
        let is_last = self.ends_entry(end + 1) || self.class(end + 1) == Open;
        let is_end = match to.class {
            // A spaced dash often leads to a remark, which may start with an earlier issue.
            Issue | Foreign => is_tight || mark.class == To || rises() && is_last,
            Bare => rises() && (is_tight || is_last),
            _ => false,
        };
        (matches!(mark.class, Dash | To) && is_end).then_some(end)
    }

    /// What the words from `at` say about the references before them, and the token after those words. `finished`
    /// tells that a verb such as `merge` came before the references.
    pub fn remark(self, at: usize, finished: bool, edges: &Edges) -> Option<(Remark, usize)> {
        let verb = self.skip(at, &[Is, Filler, Not, Hedge, Finish, Item]);
        let passed = |class| (at..verb).any(|at| self.class(at) == class);
        let object = self.skip(verb + 1, &[Item, Filler, Is, Finish]);
        let is_us = self.class(object) == This || self.0.get(object).is_some_and(|token| edges.is_own(token));
        let is_other = !is_us && self.is(object, REFERENCE);
        let is_bare = self.ends_entry(verb + 1) || self.is(verb + 1, &[First, Before, Then]) || self.ends_entry(object);
        let finished = finished || passed(Finish);
        let relates =
            |direction| if passed(Not) || passed(Hedge) { Remark::Disclaims } else { Remark::Relates(direction) };
        let remark = match self.class(verb) {
            Until | Before if is_us && passed(Not) => return Some((Remark::Relates(Direction::Blocks), object + 1)),
            Passive if is_us && self.class(object + 1) == Blocks => {
                return Some((relates(Direction::Blocks), object + 2));
            }
            Needs | Wants | After if is_us => return Some((relates(Direction::Blocks), object + 1)),
            Blocks | Before if is_us => return Some((relates(Direction::Needs), object + 1)),
            Needs | Wants | Blocks | Before | After if is_other => return Some((Remark::AboutOthers, at)),
            Needs | Wants | Blocks | Noun if passed(Not) && is_bare => Remark::Disclaims,
            Noun | Wants if is_bare && passed(Is) => relates(Direction::Needs),
            Wants if self.class(verb + 1) == First => relates(Direction::Needs),
            This if passed(Is) && self.is(object, &[Noun, Needs]) => {
                return Some((relates(Direction::Needs), object + 1));
            }
            First if finished && self.class(verb + 1) != Word || self.class(verb + 1) == Finish => {
                relates(Direction::Needs)
            }
            First if passed(Is) && self.ends_entry(verb + 1) => relates(Direction::Needs),
            Before if finished && (object > verb + 1 || passed(Is)) => relates(Direction::Needs),
            Afterwards if (verb + 1..verb + 5).any(|at| self.class(at) == Then) => relates(Direction::Needs),
            Pointer if is_bare || passed(Is) => Remark::Disclaims,
            _ => return None,
        };
        Some((remark, verb + 1))
    }

    /// The Chinese forms that close around a reference, which starts at `at` and ends before `next`: 被 #3 阻塞,
    /// 是 #9 的前置, 须在 #3 之后.
    pub fn enclosure(self, at: usize, next: usize) -> Option<(Remark, usize)> {
        let lead = self.before(at).find(|class| ![Item, Filler].contains(class));
        let verb = self.skip(next, &[Filler, Finish, Item]);
        let is_chinese = self.0.get(verb).is_some_and(|token| !token.text.is_ascii());
        let is_negated = self.before(at).take(4).any(|class| class == Not);
        let is_planned = matches!(lead, Some(Is | Wants | This)) || self.class(verb + 1) == Finish;
        let direction = match (lead, self.class(verb)) {
            (Some(Passive), Blocks) => Direction::Needs,
            (Some(Passive), Needs) | (Some(Is), Noun | Needs)
                if is_chinese && (verb > next || lead == Some(Passive)) =>
            {
                Direction::Blocks
            }
            (_, Afterwards) if is_planned => Direction::Needs,
            // #3 完成之前 is about when #3 ends, and #9 之前完成 about when this does.
            (_, Beforehand) if self.class(verb + 1) == Not => {
                return Some((Remark::Relates(Direction::Needs), verb + 2));
            }
            (_, Beforehand) if is_planned => Direction::Blocks,
            _ => return None,
        };
        Some((if is_negated { Remark::Disclaims } else { Remark::Relates(direction) }, verb + 1))
    }

    /// What a heading, a key or a cell announces, if it is only a label: `Some(None)` for one such as "Related".
    pub fn label(self) -> Option<Option<Direction>> {
        let mut at = 0;
        let mut found = None;
        if self.0.len() > 2 * SIGHT {
            return None;
        }
        while at < self.0.len() {
            match self.class(at) {
                Needs | Wants if self.class(at + 1) == This => found = found.or(Some(Some(Direction::Blocks))),
                First if at > 0 && self.is(at - 1, &[Finish, Is]) => found = found.or(Some(Some(Direction::Needs))),
                // "Before you start"
                Before if self.class(self.skip(at + 1, &[Filler, This, Is])) == Finish => {
                    found = found.or(Some(Some(Direction::Needs)));
                }
                Needs | Wants | Noun => found = found.or(Some(Some(Direction::Needs))),
                Blocks => found = found.or(Some(Some(Direction::Blocks))),
                Pointer | Keyword | Not | Nothing => found = found.or(Some(None)),
                Open => at = self.past_parenthesis(at) - 1,
                // The numbering of a heading.
                Bare | Stop | Close if found.is_none() => {}
                // "Dependencies and risks", "Risks and dependencies"
                Word if self.class(at + 1) == And || at > 0 && self.class(at - 1) == And => {}
                Item | Filler | Is | This | And | Colon | Dash | Bar | Question | Newline | Which | Finish | First => {}
                _ => return None,
            }
            at += 1;
        }
        found
    }
}
