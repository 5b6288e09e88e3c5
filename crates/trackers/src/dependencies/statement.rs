//! Reads one block's tokens from left to right, keeping track of what the last phrase announced.

use shipwheel_core::text::head;

use super::cue::{Cue, is_colour};
use super::edges::{Direction, Edges};
use super::grammar::{Mention, PADDING, REFERENCE, Remark, SIGHT, Words};
use super::lexicon::Class::*;
use super::tokens::Token;

/// How far from its phrase a reference may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    /// Anywhere in the entry: `Depends on: the token store (#2)`.
    Anywhere,
    /// After `in` or in parentheses too: `This depends on the token store (#2)`.
    Near,
    /// After `from` and the like: `This needs the schema from #3`.
    Source,
    /// Only directly: `The export needs #3`.
    Next,
    /// Not before the next entry; this one has had its reference, or only mentions one.
    Spent,
}

/// A phrase whose references are being read.
#[derive(Clone, Copy, Debug)]
struct Scope {
    direction: Direction,
    reach: Reach,
    /// The reach of its first entry.
    widest: Reach,
    /// The phrase, unless the scope comes from a heading or an earlier line.
    cue: Option<usize>,
    /// Where the entry starts.
    entry: usize,
}

impl Scope {
    fn new(direction: Direction, reach: Reach, cue: Option<usize>, entry: usize) -> Self {
        Self { direction, reach, widest: reach, cue, entry }
    }

    /// Under a label or a heading, a number needs no `#` and an entry without a reference is reported.
    fn is_listed(&self) -> bool {
        self.widest == Reach::Anywhere
    }
}

/// What a block means for the blocks after it.
#[derive(Default)]
pub struct Outcome {
    /// It ends with a label that still waits for its list; `Some(None)` for one such as "Related:".
    pub opens: Option<Option<Direction>>,
    /// It starts by saying that there are no dependencies.
    pub says_none: bool,
}

/// Reads a block, whose lines are entries of a list if `inherited` is given.
pub fn read(text: &str, tokens: &[Token], inherited: Option<Direction>, is_item: bool, edges: &mut Edges) -> Outcome {
    let mut reader = Reader {
        text,
        words: Words(tokens),
        inherited,
        is_item,
        scope: None,
        line: 0,
        sentence: 0,
        about_other: false,
        pointed: false,
        doubt: None,
        outcome: Outcome::default(),
    };
    reader.start_line(0);
    let mut at = 0;
    while at < tokens.len() {
        at = reader.step(at, edges);
    }
    reader.end_line(tokens.len(), edges);
    reader.outcome
}

struct Reader<'a> {
    text: &'a str,
    words: Words<'a>,
    inherited: Option<Direction>,
    is_item: bool,
    scope: Option<Scope>,
    /// The first tokens of the line and of the sentence.
    line: usize,
    sentence: usize,
    /// The sentence's subject is another issue.
    about_other: bool,
    /// The entry only points at its references.
    pointed: bool,
    /// The start of an entry that should have named an issue and has not.
    doubt: Option<(Direction, usize)>,
    outcome: Outcome,
}

impl Reader<'_> {
    /// Takes the token at `at`, and whatever belongs to it. Returns the next one to take.
    fn step(&mut self, at: usize, edges: &mut Edges) -> usize {
        match self.words.class(at) {
            Issue | Foreign => return self.references(at, edges),
            Bare if self.expects_bare(at, edges) => return self.references(at, edges),
            Needs | Wants | Noun | Blocks | After | Before | Until | Without => return self.cue(at),
            Pointer | Keyword => return self.aside(at),
            Newline => {
                self.end_line(at, edges);
                self.start_line(at + 1);
            }
            Stop | Question | Bar => self.end_sentence(at, edges),
            And | Semicolon => self.next_entry(at, edges),
            But => self.scope = None,
            Nothing | Not => self.negation(at),
            Except if self.outcome.says_none => {
                self.outcome.says_none = false;
                self.pointed = false;
                self.open(Direction::Needs, Reach::Anywhere, at, at + 1);
            }
            Except if self.follows_reference(at) && self.words.class(at + 1) == Issue => {
                let (mentions, next) = self.words.run(at + 1, edges);
                edges.except(mentions.iter().map(|mention| &self.words.0[mention.from]));
                return next;
            }
            Which if at == self.sentence || self.follows_reference(at) => {
                self.about_other = true;
                self.spend();
            }
            This => self.about_other = false,
            Item | Filler | Is | Colon | Dash | Open | Close | Quote | First => {}
            _ => self.word(),
        }
        at + 1
    }

    fn follows_reference(&self, at: usize) -> bool {
        self.words.0[..at].iter().rev().take(2).any(|token| REFERENCE.contains(&token.class))
    }

    fn start_line(&mut self, at: usize) {
        let words = self.words;
        if at >= words.0.len() {
            return self.scope = None;
        }
        let first = words.skip(at, PADDING);
        if let Some(direction) = self.outcome.opens.take().filter(|_| words.is(first, &[Issue, Foreign, Bare, Dash])) {
            self.inherited = direction;
        }
        // A list goes on over lines that hold only references.
        let is_more = words.is(first, REFERENCE) && (words.ends_entry(first + 1) || words.class(first + 1) == Open);
        let continued = self.scope.filter(|scope| scope.is_listed() && is_more).map(|scope| scope.direction);
        self.scope = self.inherited.or(continued).map(|direction| Scope::new(direction, Reach::Anywhere, None, at));
        self.line = at;
        self.sentence = at;
        self.about_other = false;
        self.pointed = false;
    }

    fn end_line(&mut self, at: usize, edges: &mut Edges) {
        if let Some(direction) = self.announced(at) {
            self.outcome.opens = Some(direction);
            self.doubt = None;
        }
        self.settle(at, edges);
    }

    /// What the line that ends at `end` announces for the lines after it.
    fn announced(&self, end: usize) -> Option<Option<Direction>> {
        let line = &self.words.0[self.line..end];
        let has_value = self.outcome.says_none || line.iter().any(|token| matches!(token.class, Bare | Nothing));
        let label = if has_value { None } else { Words(line).label() };
        label.or(match line {
            // As in "The following must be merged first:".
            [.., verb, first, last] if [verb.class, first.class, last.class] == [Finish, First, Colon] => {
                Some(Some(Direction::Needs))
            }
            [.., last] if last.class == Colon => {
                let waiting = self.scope.filter(|scope| scope.cue.is_some() && scope.reach != Reach::Spent);
                waiting.map(|scope| Some(scope.direction))
            }
            _ => None,
        })
    }

    fn end_sentence(&mut self, at: usize, edges: &mut Edges) {
        // The stop of `1. #14` ends no sentence.
        if at == self.line {
            return;
        }
        self.settle(at, edges);
        let continued = |direction| Scope::new(direction, Reach::Next, None, at + 1);
        let is_list_bar = self.words.class(at) == Bar && self.words.is(at + 1, REFERENCE);
        let own = self.scope.filter(|_| is_list_bar).map(|scope| scope.direction);
        self.scope = own.or(self.inherited.filter(|_| self.scope.is_some())).map(continued);
        self.about_other &= self.is_item && self.inherited.is_none() && self.words.is(self.line, REFERENCE);
        self.sentence = at + 1;
        self.pointed = false;
    }

    /// Reports the entry that ends at `at` if it named no issue, unless it is an issue's title.
    fn settle(&mut self, at: usize, edges: &mut Edges) {
        let Some((direction, entry)) = self.doubt.take() else { return };
        let offset = |at: usize| self.words.0.get(at).map_or(self.text.len(), |token| token.at);
        let entry = self.text.get(offset(entry)..offset(at)).unwrap_or_default();
        let is_title = edges.add_title(direction, entry)
            || entry.split([',', '，', '、', ';']).filter(|title| !edges.add_title(direction, title)).count() == 0;
        if !is_title && direction == Direction::Needs {
            let line = head(&self.text[offset(self.sentence)..], 400);
            edges.unresolved(line.lines().next().unwrap_or_default());
        }
    }

    fn next_entry(&mut self, at: usize, edges: &mut Edges) {
        self.pointed = false;
        let is_after_reference = at > 0 && self.words.is(at - 1, &[Issue, Foreign, Bare, Close]);
        let is_and = self.words.0[at].text.starts_with(char::is_alphabetic);
        let Some(scope) = &mut self.scope else { return };
        match scope.reach {
            Reach::Spent if is_after_reference && (scope.is_listed() || is_and) => {
                scope.reach = scope.widest;
                scope.entry = at + 1;
            }
            Reach::Spent => (scope.reach, scope.entry) = (Reach::Next, at + 1),
            // `the auth work, #3` has an entry without a reference; `Read and write (#3)` has not.
            Reach::Anywhere if self.words.is(self.words.skip(at + 1, PADDING), REFERENCE) => self.settle(at, edges),
            Reach::Near | Reach::Source if !is_and => self.scope = None,
            _ => {}
        }
    }

    fn word(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        match scope.reach {
            Reach::Anywhere => self.doubt = self.doubt.or(Some((scope.direction, scope.entry))),
            Reach::Next if scope.widest == Reach::Next && scope.cue.is_some() => self.scope = None,
            Reach::Next => scope.reach = Reach::Spent,
            Reach::Near | Reach::Source | Reach::Spent => {}
        }
    }

    fn spend(&mut self) {
        if let Some(scope) = &mut self.scope {
            scope.reach = Reach::Spent;
        }
    }

    fn open(&mut self, direction: Direction, reach: Reach, cue: usize, entry: usize) {
        self.scope = Some(Scope::new(direction, reach, Some(cue), entry));
        self.pointed = false;
    }

    /// `None`, `No blockers`, or the `not` of `#3, not #4`.
    fn negation(&mut self, at: usize) {
        let words = self.words;
        let is_first = self.scope.is_some_and(|scope| scope.reach != Reach::Spent && self.doubt.is_none());
        let next = words.skip(at + 1, PADDING);
        let is_none = words.class(at) == Nothing || words.ends_entry(next) || words.is(next, &[Open, Noun, Needs]);
        if is_first && is_none {
            self.outcome.says_none =
                self.scope.is_some_and(|scope| words.before(at).all(|class| class != Word) && scope.is_listed());
            self.scope = None;
        } else if words.is(next, REFERENCE) || words.class(at) == Nothing && words.ends_entry(next) {
            self.doubt = None;
            self.spend();
        } else {
            self.word();
        }
    }

    /// `see`, `Related:` or `closes`.
    fn aside(&mut self, at: usize) -> usize {
        let next = self.words.skip(at + 1, &[Item, Filler, Pointer, Noun]);
        if self.words.class(next) == Colon {
            self.dismiss();
            return next + 1;
        }
        if self.words.class(at) == Pointer || self.words.is(next, REFERENCE) {
            // The word may only start a title, as in `Parallel test runner (#3)`.
            let is_title =
                self.words.class(at + 1) == Word && self.words.class(self.words.skip(at + 1, &[Word])) == Open;
            if !is_title {
                self.doubt = None;
                self.pointed = true;
                self.spend();
                return at + 1;
            }
        }
        self.word();
        at + 1
    }

    /// A phrase such as `depends on`. It opens a scope if it is asserted, and of this issue.
    fn cue(&mut self, at: usize) -> usize {
        let cue = Cue::at(self.words, at);
        let is_open = self.scope.is_some_and(|scope| scope.reach == Reach::Anywhere);
        let is_in_title = self.scope.is_some_and(|scope| scope.is_listed() && (!is_open || self.doubt.is_some()));
        if is_in_title && !cue.is_label && !cue.has_object() && !cue.is_negated() {
            self.word();
            return at + 1;
        }
        match cue.direction() {
            None if cue.is_negated() || cue.has_object() && !is_open => self.dismiss(),
            None => {}
            Some(_) if self.about_other || cue.is_cited() => self.spend(),
            Some(direction) if cue.is_hedged() => {
                self.dismiss();
                self.doubt = (cue.has_object() && direction == Direction::Needs).then_some((direction, at));
            }
            Some(direction) => {
                self.declare(&cue, direction, at);
                return cue.rest;
            }
        }
        at + 1
    }

    fn declare(&mut self, cue: &Cue, direction: Direction, at: usize) {
        let starts_entry = self.inherited.is_some() && at <= self.line + 3;
        let is_field = cue.is_label && (cue.starts_clause() || cue.class == Needs);
        let reach = match cue.class {
            _ if cue.is_verb() && (is_field || starts_entry) => Reach::Anywhere,
            Needs if cue.starts_clause() => Reach::Near,
            Needs | Wants => Reach::Source,
            _ => Reach::Next,
        };
        self.open(direction, reach, at, cue.rest);
        // "It depends on the weather" is no dependency line, but "This depends on the auth work" is.
        let is_ours = at == self.sentence || self.words.before(at).any(|class| class == This);
        self.doubt =
            (reach == Reach::Near && is_ours && !self.words.ends_entry(at + 1)).then_some((direction, cue.rest));
    }

    /// The references that follow in this entry are only mentioned.
    fn dismiss(&mut self) {
        self.scope = None;
        self.doubt = None;
        self.pointed = true;
    }

    /// Whether a number without a `#`, or a plain name, counts at `at`.
    fn expects_bare(&self, at: usize, edges: &Edges) -> bool {
        let Some(scope) = self.scope else { return false };
        let is_declared =
            scope.is_listed() || scope.cue.is_some_and(|cue| cue == self.line && self.words.class(cue) == Needs);
        let text = &self.words.0[at].text;
        // `1.0` is more likely a version, unless ids here look like that.
        let is_version =
            text.contains('.') && !edges.context.id.as_str().contains('.') && edges.names.find(text).is_empty();
        let starts_entry = self.words.skip(scope.entry, &[Item, Filler, Quote, Colon, Dash, Stop, And]) == at;
        is_declared && starts_entry && scope.reach != Reach::Spent && !is_version && self.words.stands_alone(at)
    }

    fn references(&mut self, at: usize, edges: &mut Edges) -> usize {
        let words = self.words;
        let (mentions, next) = words.run(at, edges);
        let starts_sentence = words.skip(self.sentence, &[Item, Filler]) == at;
        let by_cue = self.scope.is_some_and(|scope| scope.cue.is_some() && scope.reach != Reach::Spent);
        if !by_cue && mentions.len() == 1 && edges.is_own(&words.0[at]) && !words.is(next, &[Newline, End]) {
            self.about_other = false;
            return next;
        }
        let finished = words.lead(at).next() == Some(Finish);
        // 先做 #3, or `Before starting, finish #3`.
        let is_precondition =
            words.class(self.sentence) == Before && words.is(self.sentence + 1, &[This, Finish, Filler]);
        let is_begun = finished && words.lead(at).nth(1) == Some(First)
            || is_precondition && (finished || words.class(words.skip(next, &[Is])) == Finish);
        let said = words.enclosure(at, next).or_else(|| words.remark(next, finished, edges));
        let said = said.or(is_begun.then_some((Remark::Relates(Direction::Needs), next)));
        // `Once this lands, #9 can start`.
        let is_freed = words.class(self.sentence) == After
            && words.class(self.sentence + 1) == This
            && words.lead(at).next().is_none()
            && words.class(next) == Is
            && words.class(words.skip(next, &[Is])) == Finish;
        let said = said.or(is_freed.then_some((Remark::Relates(Direction::Blocks), next)));
        let said = said.filter(|_| !self.pointed && (!self.about_other || by_cue));
        let scoped = self.scope.filter(|scope| self.reaches(scope, at, edges)).map(|scope| scope.direction);
        for (index, mention) in mentions.iter().enumerate() {
            // In "depends on #3, and #4 is related" the remark is about #4 alone.
            let shared = said.filter(|_| !by_cue || index + 1 == mentions.len()).map(|(remark, _)| remark);
            let direction = match mention.remark.filter(|_| !self.pointed).or(shared) {
                Some(Remark::Relates(direction)) => Some(direction),
                Some(Remark::AboutOthers) => scoped.filter(|_| by_cue),
                Some(Remark::Disclaims) => None,
                None => scoped,
            };
            if let Some(direction) = direction {
                self.take(direction, mention, edges);
            }
        }
        let is_about_others = said.is_some_and(|(remark, _)| remark == Remark::AboutOthers);
        self.about_other |= starts_sentence && said.is_none() || is_about_others && !by_cue;
        if scoped.is_some() || said.is_some() {
            self.doubt = None;
        }
        self.spend();
        said.map_or(next, |(_, after)| after)
    }

    fn take(&self, direction: Direction, mention: &Mention, edges: &mut Edges) {
        let from = &self.words.0[mention.from];
        match mention.to {
            Some(to) => edges.add_range(direction, from, &self.words.0[to]),
            None => edges.add(direction, from),
        }
    }

    fn reaches(&self, scope: &Scope, at: usize, edges: &Edges) -> bool {
        let words = self.words;
        let is_loose = !scope.is_listed() && scope.cue.is_some_and(|cue| words.class(cue) != Needs);
        let is_next = words.skip(scope.entry, &[Item, Filler, Is, Quote, First, Finish, Colon, Noun]) >= at;
        let link = words.0[..at].iter().rev().map(|token| token.class).find(|class| ![Item, Filler].contains(class));
        let is_linked = |links: &[_]| at < scope.entry + SIGHT && link.is_some_and(|link| links.contains(&link));
        match scope.reach {
            _ if is_loose && is_colour(self.text, words, at, edges) => false,
            Reach::Anywhere | Reach::Next => true,
            Reach::Near => is_next || is_linked(&[From, Within, Open]),
            Reach::Source => is_next || is_linked(&[From]),
            Reach::Spent => false,
        }
    }
}
