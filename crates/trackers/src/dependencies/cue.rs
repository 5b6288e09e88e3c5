//! A phrase such as `depends on`, and what the words around it make of it.

use shipwheel_core::text::{head, tail};

use super::edges::{Direction, Edges};
use super::grammar::{PADDING, REFERENCE, SIGHT, Words};
use super::lexicon::Class::{self, *};

pub struct Cue<'a> {
    words: Words<'a>,
    at: usize,
    pub class: Class,
    /// A colon follows, or something that serves as one.
    pub is_label: bool,
    /// `Depends on this:` lists the issues that wait.
    is_turned: bool,
    /// The first token after the phrase and its colon.
    pub rest: usize,
    /// The first token that could be its object.
    object: usize,
}

impl<'a> Cue<'a> {
    pub fn at(words: Words<'a>, at: usize) -> Self {
        let mut end = words.skip(at + 1, &[Item, Filler, Noun]);
        if words.class(end) == Open && words.class(words.past_parenthesis(end)) == Colon {
            end = words.past_parenthesis(end);
        }
        let is_turned = words.class(end) == This && words.class(end + 1) == Colon;
        if is_turned {
            end += 1;
        }
        let is_label = words.class(end) == Colon || words.class(end) == Dash && words.lead(at).next().is_none();
        let mut rest = if is_label || words.class(end) == Which { end + 1 } else { end };
        // As in 需要先完成 #3, "needs first finish #3".
        if words.class(rest) == First && words.class(rest + 1) == Finish {
            rest += 2;
        }
        let object = words.skip(rest, &[Item, Filler, Is, Quote, First]);
        Self { words, at, class: words.class(at), is_label, is_turned, rest, object }
    }

    pub fn has_object(&self) -> bool {
        self.words.is(self.object, REFERENCE)
    }

    /// Whether it declares by itself, unlike `after` or `until`.
    pub fn is_verb(&self) -> bool {
        matches!(self.class, Needs | Wants | Noun | Blocks)
    }

    /// Whether nothing but its subject, if that is an issue, stands before it.
    pub fn starts_clause(&self) -> bool {
        self.words.lead(self.at).all(|class| matches!(class, This | Issue | Foreign | Bare))
    }

    pub fn is_negated(&self) -> bool {
        let own_words = self.words.lead(self.at).take_while(|class| !REFERENCE.contains(class));
        own_words.take(3).any(|class| matches!(class, Not | Nothing | Without))
    }

    pub fn is_hedged(&self) -> bool {
        self.words.lead(self.at).take(3).any(|class| class == Hedge) || self.words.is_asked(self.at) && !self.is_label
    }

    /// Whether it is only quoted, or given as an example.
    pub fn is_cited(&self) -> bool {
        let start = self.words.0[self.at].at;
        let previous = self.words.0[..self.at].last();
        previous.is_some_and(|token| token.class == Quote && token.at + token.text.len() == start)
            || self.words.lead(self.at).next() == Some(Pointer)
    }

    /// Which way it points, if it declares anything.
    pub fn direction(&self) -> Option<Direction> {
        let is_negated = self.is_negated();
        let is_past = self.words.class(self.object + 1) == Not;
        let direction = match self.class {
            Until if is_negated || self.is_held() => Direction::Needs,
            Before | Without if is_negated && self.is_planned() => Direction::Needs,
            _ if is_negated || self.is_either_way() => return None,
            Noun if self.words.class(self.rest) == Open && !self.starts_clause() => return None,
            Needs | Wants | Noun => Direction::Needs,
            Blocks => Direction::Blocks,
            After if !is_past && (self.is_planned() || self.looks_ahead()) => Direction::Needs,
            Before if !is_past && self.is_planned() && !self.follows(&["can", "could"]) => Direction::Blocks,
            _ => return None,
        };
        Some(if self.is_turned { direction.reversed() } else { direction })
    }

    /// `before or after #3`
    fn is_either_way(&self) -> bool {
        let earlier = &self.words.0[self.at.saturating_sub(2)..=self.at];
        matches!(earlier, [a, or, b] if or.class == And && [a, b].iter().all(|it| matches!(it.class, Before | After)))
    }

    /// `Must land after` says when to do the work; `The crash started after` does not.
    fn is_planned(&self) -> bool {
        // In `Do it after #3 and before #9` both share a verb.
        let mut earlier = (self.at.saturating_sub(SIGHT)..self.at).rev();
        let first = earlier.find(|at| !self.words.is(*at, &[And, Issue, Foreign, Item]));
        let at = first.filter(|first| self.words.is(*first, &[After, Before])).unwrap_or(self.at);
        let mut verb = self.words.before(at).skip_while(|class| matches!(class, This | Filler | Item));
        self.is_label
            || match verb.next() {
                Some(Finish) => verb.next() != Some(Word),
                Some(Is) => {
                    verb.find(|class| !PADDING.contains(class)).is_none_or(|class| matches!(class, This | Finish))
                }
                class => matches!(class, Some(Needs | Wants)),
            }
    }

    /// `After #3 is merged` looks ahead; `After #3 the build broke` tells a story.
    fn looks_ahead(&self) -> bool {
        let after = self.words.skip(self.object, &[Issue, Foreign, And, Item, Is]);
        self.words.lead(self.at).all(|class| class == This)
            && self.words.is(after, &[Finish, Stop, Newline, End, Close])
    }

    /// `On hold until`, and not `Use a stub until`.
    fn is_held(&self) -> bool {
        self.words.before(self.at).take(2).any(|class| matches!(class, Needs | Wants))
            || self.follows(&["wait", "hold", "paused", "postpone", "defer", "deferred"])
    }

    /// Whether one of the two words before it is among `words`.
    fn follows(&self, words: &[&str]) -> bool {
        let nearest = &self.words.0[self.at.saturating_sub(2)..self.at];
        nearest.iter().any(|token| words.iter().any(|word| token.text.eq_ignore_ascii_case(word)))
    }
}

/// Whether the reference at `at` of `text` is a colour, as in `requires #123456 as its background`.
pub fn is_colour(text: &str, words: Words, at: usize, edges: &Edges) -> bool {
    const PAINT: [&str; 7] = ["colour", "color", "background", "hex", "border", "色", "背景"];
    let token = &words.0[at];
    let around = || (tail(&text[..token.at], 40).to_owned() + head(&text[token.at..], 48)).to_lowercase();
    let is_far = token.text.len() > edges.context.id.as_str().len() + 1;
    token.class == Issue
        && edges.names.find(&token.text).is_empty()
        && match token.text.len() {
            6 | 8 if is_far => true,
            3 | 6 | 8 => PAINT.iter().any(|word| around().contains(word)),
            _ => false,
        }
}
