//! Whether a skip, a condition or a loop's header that reads differently still lets as much run.

use std::collections::BTreeSet;

use shipwheel_core::text::among;

use super::loops;
use super::suite::{Effect, Marker};
use crate::syntax::{Kind, Token, tokens};

/// The words by which a skip or a condition is written, which say nothing of when it applies.
const SKIP_WORDS: &str = "abort assert assume assumptions attr break build case cfg class condition context continue ctx \
    describe disabled do elif else elsif enabled end exit expected failure fixme go gtest guard if ifdef ifndef ignore \
    incomplete it junit jupiter api mark next omit org os pend pending pytest pytestmark raise return run self skip skipf \
    skipif skipped now t b tb tag test that this throw todo true unittest unless xct xdescribe xfail xit xtest";
/// Ways to ask the same thing of the system.
const ASKING_WORDS: &str = "contains env environ equal equals family get getenv goos has in includes info is length lower \
    name on platform process property runtime starts startswith sys system target uname with";
const NEGATIONS: &str = "! not != !== > >= -ne -z unless ifndef guard false none nil null undefined";
/// These name the condition under which a test does run.
const REQUIREMENTS: &str = "assume build cfg enabled require requires run";

/// Whether `new` keeps nothing from running that `old` let run.
pub fn is_as_lenient(old: &Marker, new: &Marker) -> bool {
    let mut readings = [(&old.tokens, &new.tokens), (&old.expanded, &new.expanded)].into_iter();
    match (old.effect, new.effect) {
        (was, is) if was.is_loop() && is.is_loop() => readings.any(|(old, new)| loops::goes_as_far(old, new)),
        (Effect::Skips | Effect::Requires, Effect::Skips | Effect::Requires) => {
            readings.any(|(old_tokens, new_tokens)| {
                let [was, is] = [(old_tokens, old), (new_tokens, new)]
                    .map(|(tokens, marker)| Condition::new(tokens, marker.effect));
                // A skip with no condition covers any other.
                old_tokens == new_tokens || (old.effect == Effect::Skips && was.subject.is_empty()) || was.covers(&is)
            })
        }
        (was, is) => was == is,
    }
}

/// When something is skipped.
struct Condition {
    subject: BTreeSet<String>,
    is_negated: bool,
    /// Each of these lets more be skipped.
    alternatives: usize,
    /// Each of these lets less be skipped.
    restrictions: usize,
    /// What stands between its connectives: the subject of each, and whether that is negated.
    terms: BTreeSet<(BTreeSet<String>, bool)>,
}

impl Condition {
    fn new(tokens: &[Token], effect: Effect) -> Condition {
        let words_of = |token: &Token| match token.kind {
            Kind::Symbol if !token.text.contains(char::is_alphanumeric) => vec![token.text.to_string()],
            // Go's build constraints are comments, and are taken whole.
            _ if token.text.starts_with('-') || token.text.starts_with("//") => vec![token.text.to_string()],
            _ => tokens::words(&token.text),
        };
        let words: Vec<_> = tokens.iter().flat_map(words_of).collect();
        let count = |list| words.iter().filter(|word| among(word, list)).count();
        let is_required = effect == Effect::Requires || count(REQUIREMENTS) > 0;
        let is_filler =
            |word: &str| [SKIP_WORDS, ASKING_WORDS, NEGATIONS, "and or any all"].iter().any(|list| among(word, list));
        let subject_of = |words: &[String]| {
            let subject = words.iter().filter(|word| word.contains(char::is_alphanumeric) && !is_filler(word));
            subject.map(|word| platform(word).to_owned()).collect()
        };
        // A requirement says when the test runs, which is the opposite of when it is skipped.
        let is_negated =
            |words: &[String]| (words.iter().filter(|word| among(word, NEGATIONS)).count() % 2 == 1) != is_required;
        let terms = tokens.split(|token| among(&token.text, "or || -o and && -a"));
        let terms = terms.map(|term| term.iter().flat_map(words_of).collect::<Vec<_>>());
        // A name such as `v2_or_later` joins nothing.
        let connectives = |list| tokens.iter().filter(|token| among(&token.text, list)).count();
        let ors = connectives("or || any -o");
        let ands = connectives("and && all -a");
        let is_turned = is_required || count("unless") > 0;
        Condition {
            subject: subject_of(&words),
            is_negated: is_negated(&words),
            terms: terms.map(|term| (subject_of(&term), is_negated(&term))).collect(),
            alternatives: if is_turned { ands } else { ors },
            restrictions: if is_turned { ors } else { ands },
        }
    }

    fn covers(&self, new: &Condition) -> bool {
        let is_same_shape = new.alternatives == self.alternatives && new.restrictions == self.restrictions;
        // A slice such as `[:2]` adds a number. Any other word may be a further case in a list.
        let adds_no_word = new.subject.difference(&self.subject).all(|word| word.parse::<u8>().is_ok());
        let is_same_subject = self.subject.is_subset(&new.subject) && adds_no_word;
        let is_respelled = is_same_shape && is_same_subject && self.is_negated == new.is_negated;
        let is_narrowed = new.alternatives == self.alternatives
            && new.restrictions > self.restrictions
            && self.subject.is_subset(&new.subject);
        let loses_a_case = new.alternatives < self.alternatives
            && new.restrictions == self.restrictions
            && new.subject.is_subset(&self.subject);
        let mut added = new.terms.difference(&self.terms);
        let flips_a_term = added.any(|(subject, is_negated)| self.terms.contains(&(subject.clone(), !is_negated)));
        let skips_less = (is_narrowed || loses_a_case) && !flips_a_term;
        !self.subject.is_empty() && !new.subject.is_empty() && (is_respelled || skips_less)
    }
}

fn platform(word: &str) -> &str {
    match word {
        "win" | "win32" | "nt" => "windows",
        "darwin" | "mac" | "osx" => "macos",
        _ => word,
    }
}
