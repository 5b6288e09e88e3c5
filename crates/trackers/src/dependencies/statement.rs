//! Reads one block's tokens from left to right, keeping track of what the last phrase announced.

use super::edges::{Direction, Edges};
use super::grammar::{Mention, PADDING, REFERENCE, Remark, Words};
use super::lexicon::Class::*;
use super::tokens::Token;

/// How far from its phrase a reference may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    /// Anywhere in the entry: `Depends on: the token store (#2)`.
    Anywhere,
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
    /// Under a label or a heading, where a number needs no `#` and an entry without a reference is reported.
    listed: bool,
    /// The phrase, unless the scope comes from a heading or an earlier line.
    cue: Option<usize>,
    /// Where the entry starts.
    entry: usize,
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
                self.open(Direction::Needs, Reach::Anywhere, true, at, at + 1);
            }
            Which if self.words.0[..at].iter().rev().take(2).any(|token| REFERENCE.contains(&token.class)) => {
                self.about_other = true;
                self.spend();
            }
            This => self.about_other = false,
            Item | Filler | Is | Colon | Dash | Open | Close | Quote | First => {}
            _ => self.word(),
        }
        at + 1
    }

    fn start_line(&mut self, at: usize) {
        if let Some(direction) =
            self.outcome.opens.take_if(|_| self.words.is(self.words.skip(at, PADDING), &[Issue, Foreign, Bare, Dash]))
        {
            self.inherited = direction;
        }
        let listed = |direction| Scope { direction, reach: Reach::Anywhere, listed: true, cue: None, entry: at };
        self.scope = self.inherited.map(listed);
        (self.line, self.sentence, self.about_other, self.pointed) = (at, at, false, false);
        if at < self.words.0.len() {
            self.outcome.opens = None;
        }
    }

    fn end_line(&mut self, at: usize, edges: &mut Edges) {
        let is_label = at - self.line < 12;
        if let Some(label) = is_label.then(|| Words(&self.words.0[self.line..at]).label()).flatten()
            && !self.outcome.says_none
            && !self.words.0[self.line..at].iter().any(|token| [Bare, Nothing].contains(&token.class))
        {
            self.outcome.opens = Some(label);
            self.doubt = None;
        } else if let Some(scope) = self.scope.filter(|scope| scope.cue.is_some() && scope.reach != Reach::Spent)
            && self.words.class(at - 1) == Colon
        {
            self.outcome.opens = Some(Some(scope.direction));
            self.doubt = None;
        }
        self.settle(at, edges);
    }

    fn end_sentence(&mut self, at: usize, edges: &mut Edges) {
        // The stop of `1. #14` ends no sentence.
        if at == self.line {
            return;
        }
        self.settle(at, edges);
        let continued = |direction| Scope { direction, reach: Reach::Next, listed: false, cue: None, entry: at + 1 };
        let is_list_bar = self.words.class(at) == Bar && self.words.is(at + 1, REFERENCE);
        let own = self.scope.filter(|_| is_list_bar).map(|scope| scope.direction);
        self.scope = own.or(self.inherited.filter(|_| self.scope.is_some())).map(continued);
        self.about_other &= self.is_item && self.inherited.is_none() && self.words.is(self.line, REFERENCE);
        (self.sentence, self.pointed) = (at + 1, false);
    }

    /// Reports the entry that ends at `at` if it named no issue, unless it is an issue's title.
    fn settle(&mut self, at: usize, edges: &mut Edges) {
        let Some((direction, entry)) = self.doubt.take() else { return };
        let offset = |at: usize| self.words.0.get(at).map_or(self.text.len(), |token| token.at);
        let entry = self.text.get(offset(entry)..offset(at)).unwrap_or_default();
        let is_title = edges.add_title(direction, entry)
            || entry.split([',', '，', '、', ';']).filter(|title| !edges.add_title(direction, title)).count() == 0;
        if !is_title && direction == Direction::Needs {
            let line = shipwheel_core::text::head(&self.text[offset(self.sentence)..], 400);
            edges.unresolved(line.lines().next().unwrap_or_default());
        }
    }

    fn next_entry(&mut self, at: usize, edges: &mut Edges) {
        self.pointed = false;
        let is_after_reference = at > 0 && self.words.is(at - 1, &[Issue, Foreign, Bare, Close]);
        let Some(scope) = &mut self.scope else { return };
        match scope.reach {
            Reach::Spent if scope.listed && is_after_reference => {
                (scope.reach, scope.entry) = (Reach::Anywhere, at + 1)
            }
            Reach::Spent => (scope.reach, scope.entry) = (Reach::Next, at + 1),
            // `the auth work, #3` has an entry without a reference; `Read and write (#3)` has not.
            Reach::Anywhere if self.words.is(self.words.skip(at + 1, PADDING), REFERENCE) => self.settle(at, edges),
            Reach::Source if self.words.class(at) == Semicolon || self.words.0[at].text == "," => self.scope = None,
            _ => {}
        }
    }

    fn word(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        match scope.reach {
            Reach::Anywhere => self.doubt = self.doubt.or(Some((scope.direction, scope.entry))),
            Reach::Next if scope.cue.is_some_and(|cue| cue + 1 == scope.entry) => self.scope = None,
            Reach::Next => scope.reach = Reach::Spent,
            Reach::Source | Reach::Spent => {}
        }
    }

    fn spend(&mut self) {
        if let Some(scope) = &mut self.scope {
            scope.reach = Reach::Spent;
        }
    }

    fn open(&mut self, direction: Direction, reach: Reach, listed: bool, cue: usize, entry: usize) {
        self.scope = Some(Scope { direction, reach, listed, cue: Some(cue), entry });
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
                self.scope.is_some_and(|scope| words.before(at).all(|class| class != Word) && scope.listed);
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
            (self.scope, self.doubt, self.pointed) = (None, None, true);
            return next + 1;
        }
        if self.words.class(at) == Pointer || self.words.is(next, REFERENCE) {
            let is_title = self.words.class(next) == Word && self.words.class(next + 1) == Open;
            if !is_title {
                (self.doubt, self.pointed) = (None, true);
                self.spend();
                return at + 1;
            }
        }
        self.word();
        at + 1
    }

    /// A phrase such as `depends on`. It opens a scope if it is asserted, and of this issue.
    fn cue(&mut self, at: usize) -> usize {
        let words = self.words;
        let class = words.class(at);
        let lead = || words.before(at).filter(|class| !PADDING.contains(class));
        let mut next = words.skip(at + 1, &[Item, Filler, Noun]);
        if words.class(next) == Open && words.class(words.past_parenthesis(next)) == Colon {
            next = words.past_parenthesis(next);
        }
        let starts_clause = lead().all(|class| [This, Issue, Foreign, Bare].contains(&class));
        let is_label = words.class(next) == Colon || words.class(next) == Dash && lead().next().is_none();
        let object = words.skip(next + usize::from(is_label), &[Item, Filler, Is, Quote, First]);
        let has_object =
            words.is(object, REFERENCE) || words.class(object) == Finish && words.class(object - 1) == First;
        // In the title of a listed issue, these are ordinary words.
        let is_in_title =
            self.scope.is_some_and(|scope| scope.listed && (scope.reach == Reach::Spent || self.doubt.is_some()));
        let is_negated = lead()
            .take_while(|class| !REFERENCE.contains(class))
            .take(3)
            .any(|class| matches!(class, Not | Nothing | Without));
        if is_in_title && !is_label && !has_object && !is_negated {
            self.word();
            return at + 1;
        }
        let Some(direction) = self.direction(at, object, is_label, is_negated) else {
            if is_negated || has_object && !self.scope.is_some_and(|scope| scope.reach == Reach::Anywhere) {
                self.doubt = None;
                self.scope = None;
                self.pointed = true;
            }
            return at + 1;
        };
        let is_quoted =
            at > 0 && words.class(at - 1) == Quote && words.0[at - 1].at + words.0[at - 1].text.len() == words.0[at].at;
        if self.about_other || is_quoted || lead().next() == Some(Pointer) {
            self.spend();
            return at + 1;
        }
        self.doubt = None;
        if lead().take(3).any(|class| class == Hedge) || words.is_asked(at) && !is_label {
            self.doubt = (has_object && direction == Direction::Needs).then_some((direction, at));
            (self.scope, self.pointed) = (None, true);
            return at + 1;
        }
        let is_verb = matches!(class, Needs | Wants | Noun | Blocks);
        let is_in_list = self.inherited.is_some() && at <= self.line + 3;
        if is_verb && (is_label && (starts_clause || class == Needs) || is_in_list) {
            self.open(direction, Reach::Anywhere, true, at, next + usize::from(is_label));
        } else if is_verb && class != Noun && starts_clause {
            self.open(direction, Reach::Source, false, at, at + 1);
            let is_plain = class == Needs && (at == self.sentence || words.before(at).any(|class| class == This));
            self.doubt = (is_plain && !words.ends_entry(at + 1)).then_some((direction, at + 1));
        } else {
            self.open(direction, Reach::Next, false, at, at + 1);
        }
        if has_object && words.class(object) == Finish { object + 1 } else { next + usize::from(is_label) }
    }

    /// Which way the phrase at `at` points, if it declares anything.
    fn direction(&self, at: usize, object: usize, is_label: bool, is_negated: bool) -> Option<Direction> {
        let words = self.words;
        let lead = || words.before(at).filter(|class| !PADDING.contains(class));
        let is_planned = || {
            let is_obliged = at > 0 && words.class(at - 1) == Is && lead().all(|class| class == This);
            is_label || is_obliged || lead().take(2).any(|class| matches!(class, Finish | Needs | Wants))
        };
        // "After #3 is merged" looks ahead; "After #3 the build broke" tells a story.
        let looks_ahead = || {
            let after = words.skip(object, &[Issue, Foreign, And, Item, Is]);
            lead().all(|class| class == This)
                && (words.class(after) == Finish || words.is(after, &[Stop, Newline, End, Close]))
        };
        let is_past = words.class(object + 1) == Not || words.before(at).any(|class| class == Not) && !is_negated;
        let is_held = || {
            lead().take(2).any(|class| matches!(class, Needs | Wants))
                || words.0[at.saturating_sub(2)..at].iter().any(|token| {
                    ["wait", "hold", "paused", "postpone", "defer"].contains(&token.text.to_lowercase().as_str())
                })
        };
        match words.class(at) {
            Until | Before | Without if is_negated && (is_planned() || words.class(at) == Until) => {
                Some(Direction::Needs)
            }
            _ if is_negated => None,
            Needs | Wants | Noun => Some(Direction::Needs),
            Blocks => Some(Direction::Blocks),
            After if !is_past && (is_planned() || looks_ahead()) => Some(Direction::Needs),
            Before if !is_past && is_planned() => Some(Direction::Blocks),
            Until if is_held() => Some(Direction::Needs),
            _ => None,
        }
    }

    /// Whether a number without a `#`, or a plain name, counts at `at`.
    fn expects_bare(&self, at: usize, edges: &Edges) -> bool {
        let Some(scope) = self.scope else { return false };
        let is_declared =
            scope.listed || scope.cue.is_some_and(|cue| cue == self.line && self.words.class(cue) == Needs);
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
        let finished = words.before(at).find(|class| !PADDING.contains(class)) == Some(Finish);
        let is_begun = finished && words.before(at).any(|class| class == First) && !words.0[at - 1].text.is_ascii();
        let said = words.enclosure(at, next).or_else(|| words.remark(next, finished, edges));
        let said = said.or(is_begun.then_some((Remark::Relates(Direction::Needs), next)));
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
        let is_loose = !scope.listed && scope.cue.is_some_and(|cue| words.class(cue) != Needs);
        let is_next = words.skip(scope.entry, &[Item, Filler, Is, Quote, First, Finish, Colon, Noun]) >= at;
        let link = words.0[..at].iter().rev().map(|token| token.class).find(|class| ![Item, Filler].contains(class));
        match scope.reach {
            _ if is_loose && self.is_colour(at, edges) => false,
            Reach::Anywhere | Reach::Next => true,
            Reach::Source if is_next => true,
            Reach::Source => {
                at - scope.entry < 12 && (link == Some(From) || !is_loose && matches!(link, Some(Within | Open)))
            }
            Reach::Spent => false,
        }
    }

    /// `requires #123456 as its background`
    fn is_colour(&self, at: usize, edges: &Edges) -> bool {
        const PAINT: [&str; 7] = ["colour", "color", "background", "hex", "border", "色", "背景"];
        let token = &self.words.0[at];
        let around = shipwheel_core::text::tail(&self.text[..token.at], 40).to_lowercase()
            + &shipwheel_core::text::head(&self.text[token.at..], 48).to_lowercase();
        let is_far = token.text.len() > edges.context.id.as_str().len() + 1;
        edges.names.find(&token.text).is_empty()
            && match token.text.len() {
                6 | 8 if is_far => true,
                3 | 6 | 8 => token.class == Issue && PAINT.iter().any(|word| around.contains(word)),
                _ => false,
            }
    }
}
