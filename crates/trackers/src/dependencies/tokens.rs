//! Cuts a block of text into references, phrases and punctuation.

use std::borrow::Cow;
use std::ops::Range;

use shipwheel_core::outline::Style;
use shipwheel_core::text::{head, tail};

use super::declared::Context;
use super::lexicon::{self, Class, is_han};
use super::links::{self, Target, is_number};
use super::names::{Names, Numbered, number_in};

/// The longest address or path that is looked at.
const ADDRESS_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub class: Class,
    /// The name, for a reference; otherwise the token's first word.
    pub text: Cow<'a, str>,
    /// Where it starts in the block.
    pub at: usize,
}

pub fn cut<'a>(text: &'a str, spans: &[(Range<usize>, Style)], context: &Context, names: &Names) -> Vec<Token<'a>> {
    let mut cutter = Cutter { text, context, names, tokens: Vec::with_capacity(16), struck: false };
    let mut at = 0;
    let mut spans: Vec<_> = spans.iter().collect();
    spans.sort_by_key(|(range, style)| (if *style == Style::Strong { range.end } else { range.start }, !range.end));
    for (range, style) in spans {
        let start = if *style == Style::Strong { range.end } else { range.start };
        if start < at || text.get(range.clone()).is_none() {
            continue;
        }
        cutter.plain(at..start);
        cutter.styled(range.clone(), style);
        at = range.end;
    }
    cutter.plain(at..text.len());
    join(cutter.tokens, context)
}

struct Cutter<'a, 'b> {
    text: &'a str,
    context: &'b Context,
    names: &'b Names,
    tokens: Vec<Token<'a>>,
    /// Markdown does not strike out `~~#3~~` right after a Chinese character, but its author meant to.
    struck: bool,
}

/// Stands for the end of bold text until [`join`] knows whether that text was a label.
const BOLD_END: &str = "**";

impl<'a> Cutter<'a, '_> {
    fn push(&mut self, class: Class, text: impl Into<Cow<'a, str>>, at: usize) {
        if !self.struck {
            self.tokens.push(Token { class, text: text.into(), at });
        }
    }

    fn push_target(&mut self, target: Target, at: usize) {
        match target {
            Target::Issue(name) => self.push(Class::Issue, name, at),
            Target::Foreign(name) => self.push(Class::Foreign, name, at),
        }
    }

    fn target(&self, address: &str) -> Option<Target> {
        links::target(address, self.context.repository.as_ref(), self.names)
    }

    fn styled(&mut self, range: Range<usize>, style: &Style) {
        let content = &self.text[range.clone()];
        let target = match style {
            Style::Strong => return self.push(Class::Colon, BOLD_END, range.end),
            Style::Link(address) if address.is_empty() || address == "#" => return self.plain(range),
            // `[step 3](#3)` leads to a place on the page, and `[#3](#3)` is an issue by its own words.
            Style::Link(address) if address.starts_with('#') && content.contains('#') => return self.plain(range),
            Style::Link(address) if address.starts_with('#') => None,
            Style::Link(address) => self.target(address),
            // Code is quoted, not said, except that a list of prerequisites may set its names in code.
            Style::Code if self.names.recognises(content.trim_start_matches('#')) => {
                let class = if content.starts_with(char::is_alphabetic) { Class::Issue } else { Class::Bare };
                return self.push(class, content.trim_start_matches('#'), range.start);
            }
            Style::Code => self.target(content).filter(|target| matches!(target, Target::Issue(_))),
        };
        match target {
            Some(target) => self.push_target(target, range.start),
            None => self.push(Class::Word, "`", range.start),
        }
    }

    fn plain(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while let Some(c) = self.text[at..range.end].chars().next() {
            let rest = &self.text[at..range.end];
            at += match c {
                ' ' => 1,
                '#' | '＃' => c.len_utf8() + self.hash(&rest[c.len_utf8()..], at),
                _ if is_han(c) => self.han(rest, at),
                _ if c.is_alphanumeric() => self.address(rest, at).unwrap_or_else(|| self.word(rest, at)),
                _ => self.punctuation(rest, c, at),
            };
        }
    }

    /// What follows a `#`. `#fff`, `#1a2b3c` and the anchor of `guide.md#3` name no issue.
    fn hash(&mut self, rest: &'a str, at: usize) -> usize {
        let word = leading_word(rest);
        let number = word.split(['-', '_', '.', '\'', '’']).next().unwrap_or_default();
        if links::ends_with_page(tail(&self.text[..at], ADDRESS_BYTES)) {
            self.push(Class::Word, "`", at);
        } else if word.contains(|c: char| ('０'..='９').contains(&c)) {
            let narrow = |c| char::from_u32((c as u32).wrapping_sub(0xfee0)).filter(char::is_ascii_digit);
            self.push(Class::Issue, word.chars().map_while(narrow).collect::<String>(), at);
        } else if self.names.recognises(word) {
            self.push(Class::Issue, word, at);
        } else if is_number(number) {
            self.push(Class::Issue, number, at);
            return number.len();
        } else if word.is_empty() {
            self.push(Class::Item, "issue", at);
        } else {
            self.push(Class::Word, word, at);
        }
        word.len()
    }

    fn han(&mut self, rest: &'a str, at: usize) -> usize {
        let length = rest.chars().next().map_or(0, char::len_utf8);
        if !self.text[..at].ends_with(is_han)
            && let Some(name) =
                head(rest, ADDRESS_BYTES).split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next()
            && name.len() > length
            && self.names.recognises(name)
        {
            self.push(Class::Bare, name, at);
            return name.len();
        }
        self.push(Class::Word, &rest[..length], at);
        length
    }

    /// A URL, a path to an issue's file, or `owner/name#7`.
    fn address(&mut self, rest: &'a str, at: usize) -> Option<usize> {
        // The middle of a path has been looked at with its start.
        if self.text[..at].strip_suffix('/').is_some_and(|before| before.ends_with(|c: char| !c.is_whitespace())) {
            return None;
        }
        let window = head(rest, ADDRESS_BYTES);
        let chunk = window.split(|c: char| c.is_whitespace() || "()[]<>,;\"'*|（），。；、：".contains(c)).next()?;
        if !chunk.contains(['/', '#', '.']) {
            return None;
        }
        let file = chunk.find(".md").map(|end| &chunk[..end + 3]).filter(|_| !chunk.contains("://"));
        let ascii = chunk.split(|c: char| !c.is_ascii()).next()?.trim_end_matches(['.', ':', '!', '?']);
        let is_url = ascii.starts_with("http") && ascii.contains("://") || ascii.contains("/issues/");
        if let Some(address) = file.or((is_url || ascii.contains("/pull/")).then_some(ascii)) {
            match self.target(address) {
                Some(target) => self.push_target(target, at),
                None => self.push(Class::Word, "`", at),
            }
            return Some(address.len());
        }
        let (path, after) = ascii.split_once('#')?;
        let number = after.split(|c: char| !c.is_ascii_alphanumeric()).next().filter(|number| is_number(number))?;
        let is_phrase = lexicon::phrase(path.split('/').take(1), &mut String::new()).is_some() && !path.contains('/');
        let is_path = (path.contains('/') || path.len() > 2 && !path.contains(char::is_uppercase))
            && path.ends_with(char::is_alphanumeric)
            && !path.contains(':')
            && !is_number(path);
        if is_phrase || !is_path {
            return None;
        }
        if links::ends_with_page(path) {
            self.push(Class::Word, "`", at);
            return Some(ascii.len());
        }
        self.push_target(links::in_repository(None, path, number, self.context.repository.as_ref()), at);
        Some(path.len() + 1 + number.len())
    }

    fn word(&mut self, rest: &'a str, at: usize) -> usize {
        const ABBREVIATIONS: [(&str, &str); 5] =
            [("n/a", "none"), ("e.g.", "see"), ("i.e.", "see"), ("cf.", "see"), ("issue no.", "issue")];
        if let Some((short, word)) = ABBREVIATIONS.into_iter().find(|(short, _)| starts_with_word(rest, short)) {
            self.push(Class::Word, word, at);
            return short.len();
        }
        let mut word = leading_word(rest);
        let has_digit = word.contains(|c: char| c.is_ascii_digit());
        if has_digit && word.len() < ADDRESS_BYTES && !self.names.recognises(word) {
            // The first half of a range such as `T001-T005` or `3-5`.
            let halves = word.match_indices('-').map(|(dash, _)| (&word[..dash], &word[dash + 1..]));
            let is_end = |name| Numbered::parse(name).is_some() && self.names.recognises(name);
            word = halves.filter(|(from, to)| is_end(from) && is_end(to)).map(|(from, _)| from).next().unwrap_or(word);
        }
        // The stem of an issue's file that has since been renamed: `003-token-store`.
        let is_stem = word.starts_with('0') && word.contains(char::is_alphabetic) || word.starts_with("issue-");
        if is_stem
            && word.contains('-')
            && !self.names.recognises(word)
            && let Some(number) = number_in(word)
        {
            self.push(Class::Issue, number, at);
            return word.len();
        }
        let class = match self.names.recognises(word) {
            true if has_digit && word.starts_with(char::is_alphabetic) => Class::Issue,
            true if word.contains(['-', '_']) => Class::Issue,
            true => Class::Bare,
            false => Class::Word,
        };
        // A path with its owner may be followed by the number: `acme/gears #7`.
        let name = rest[word.len()..].strip_prefix('/').map(leading_word).filter(|name| !name.is_empty());
        let word = name.filter(|_| class == Class::Word).map_or(word, |name| &rest[..word.len() + 1 + name.len()]);
        self.push(class, word, at);
        word.len()
    }

    fn punctuation(&mut self, rest: &'a str, c: char, at: usize) -> usize {
        let (class, length) = match c {
            '~' if rest.starts_with("~~") => {
                self.struck = !self.struck && head(&rest[2..], ADDRESS_BYTES).contains("~~");
                return 2;
            }
            '.' if rest.trim_start_matches('.').starts_with('/') => return self.address(rest, at).unwrap_or(1),
            '.' if rest.starts_with("..") => (Class::To, head(rest, 8).bytes().take_while(|b| *b == b'.').count()),
            '-' | '=' if rest[1..].starts_with('>') => (Class::And, 2),
            '~' | '～' | '〜' | '…' => (Class::To, c.len_utf8()),
            '-' | '–' | '—' | '－' | '‑' => (Class::Dash, c.len_utf8()),
            ',' | '，' | '、' | '+' | '&' | '/' | '→' => (Class::And, c.len_utf8()),
            ':' | '：' | '=' => (Class::Colon, c.len_utf8()),
            ';' | '；' => (Class::Semicolon, c.len_utf8()),
            '(' | '（' => (Class::Open, c.len_utf8()),
            ')' | '）' => (Class::Close, c.len_utf8()),
            '"' | '“' | '”' | '「' | '」' | '\'' | '‘' | '’' => (Class::Quote, c.len_utf8()),
            '.' | '。' | '!' | '！' => (Class::Stop, c.len_utf8()),
            '?' | '？' => (Class::Question, c.len_utf8()),
            '·' | '|' | '｜' | '•' | '\t' => (Class::Bar, c.len_utf8()),
            '\n' => (Class::Newline, 1),
            _ => return c.len_utf8(),
        };
        self.push(class, &rest[..length], at);
        length
    }
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        && !text[word.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
}

/// Letters and digits, with single marks between them: `pm-ax3.4`, `doesn't`.
fn leading_word(text: &str) -> &str {
    let is_letter = |c: char| c.is_alphanumeric() && !is_han(c);
    let is_inside = |&(at, c): &(usize, char)| {
        is_letter(c) || at > 0 && "-_.'’".contains(c) && text[at + c.len_utf8()..].starts_with(is_letter)
    };
    let end = head(text, ADDRESS_BYTES).char_indices().take_while(is_inside).last();
    &text[..end.map_or(0, |(at, c)| at + c.len_utf8())]
}

/// Turns words into phrases, and settles the tokens whose meaning depends on their neighbours.
fn join<'a>(cut: Vec<Token<'a>>, context: &Context) -> Vec<Token<'a>> {
    use Class::*;
    let mut tokens: Vec<Token> = Vec::with_capacity(cut.len());
    let mut key = String::new();
    let mut rest = cut.into_iter();
    while let Some(first) = rest.as_slice().first() {
        let words = rest.as_slice().iter().filter(|token| token.class != Newline || first.class == Newline);
        let words = words.take_while(|token| matches!(token.class, Word | Bare)).map(|token| &*token.text);
        let (class, count) = lexicon::phrase(words, &mut key).unwrap_or((first.class, 1));
        let Some(mut token) = rest.next() else { break };
        rest.by_ref().filter(|token| token.class != Newline).take(count - 1).for_each(drop);
        token.class = class;
        let previous = tokens.last().map_or(Newline, |token| token.class);
        let next = rest.as_slice().first();
        match (previous, class) {
            (Word, Word) if token.text.starts_with(is_han) => continue,
            (_, Colon) if token.text == BOLD_END && ends_with_label(&tokens) => {}
            (_, Colon) if token.text == BOLD_END || previous == Colon => continue,
            // A sentence that is wrapped goes on; a field ends with its line.
            (And | Not | Is | This | From | Within | Item | To, Newline) => continue,
            (Word | Needs | Wants | Blocks | After | Until, Newline) if next.is_some_and(|t| wraps(previous, t)) => {
                continue;
            }
            (Needs | Wants | Noun | Blocks, And) if ["→", "->", "=>"].contains(&&*token.text) => token.class = Colon,
            (Item, Bare) => token.class = Issue,
            (Word, Issue) if is_number(&token.text) => {
                if let Some(path) = tokens.pop_if(|path| path.text.contains('/') && is_repository(&path.text)) {
                    token = located(&path.text, token, context);
                }
            }
            (Within, Word) if token.text.contains('/') && is_repository(&token.text) => {
                if let [.., issue, _] = &mut tokens[..]
                    && issue.class == Issue
                    && is_number(&issue.text)
                {
                    *issue = located(&token.text, issue.clone(), context);
                }
            }
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}

/// Whether `tokens` end with a phrase that is not part of a sentence.
fn ends_with_label(tokens: &[Token]) -> bool {
    use Class::*;
    let mut classes = tokens.iter().rev().map(|token| token.class);
    matches!(classes.next(), Some(Needs | Wants | Noun | Blocks | Pointer | Keyword))
        && !matches!(classes.next(), Some(Word | This | Is | Not))
}

fn wraps(previous: Class, next: &Token) -> bool {
    if previous == Class::Word { next.text.starts_with(char::is_lowercase) } else { next.class == Class::Issue }
}

/// `acme/gears`, but not `src/lib.rs`, `UI/UX` or `and/or`.
fn is_repository(path: &str) -> bool {
    let is_name = |name: &str| name.len() > 3 && !name.contains('.') && name.contains(char::is_lowercase);
    path.split('/').all(is_name)
}

fn located<'a>(path: &str, issue: Token<'a>, context: &Context) -> Token<'a> {
    match links::in_repository(None, path, &issue.text, context.repository.as_ref()) {
        Target::Issue(_) => issue,
        Target::Foreign(name) => Token { class: Class::Foreign, text: name.into(), ..issue },
    }
}
