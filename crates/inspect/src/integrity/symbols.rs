//! The names that a change defines, by which an assertion that only follows a rename is told from an altered one.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use shipwheel_core::text::among;

use super::respelling;
use crate::change::FileChange;
use crate::language::Language;
use crate::paths;
use crate::syntax::{Kind, Role, Source, Token, tokens};

/// Each further argument of these makes them stricter.
const NARROWING: &str = "raises warns toThrow toThrowError raise_error assert_raises throws rejects";
/// Longer statements are not compared call by call, which bounds the stack.
const MAX_TOKENS: usize = 2000;

/// For each name, its definitions: the number of tokens in a function's header, and `None` for anything else.
type Definitions = HashMap<String, Vec<Option<usize>>>;

pub struct Symbols<'c> {
    changes: &'c [&'c FileChange],
    /// Each file's definitions before and after, which are read only once a name in it is asked about.
    files: Vec<OnceCell<[Definitions; 2]>>,
    /// The files that have each name that was asked about.
    mentions: RefCell<HashMap<String, Vec<usize>>>,
}

/// The names that a test defines before and after the change.
pub struct Locals<'s> {
    pub old: Option<&'s HashSet<Rc<str>>>,
    pub new: Option<&'s HashSet<Rc<str>>>,
}

impl Locals<'_> {
    fn renames(&self, from: &str, to: &str) -> bool {
        let has = |names: Option<&HashSet<Rc<str>>>, name| names.is_some_and(|names| names.contains(name));
        has(self.old, from) && !has(self.new, from) && has(self.new, to) && !has(self.old, to)
    }
}

impl<'c> Symbols<'c> {
    pub fn new(changes: &'c [&'c FileChange]) -> Symbols<'c> {
        Symbols { changes, files: changes.iter().map(|_| OnceCell::new()).collect(), mentions: RefCell::default() }
    }

    /// Whether two statements differ only in what the change renames, and in the parameters that it adds or removes.
    pub fn read_alike(&self, old: &[Token], new: &[Token], locals: &Locals) -> bool {
        if old.len().max(new.len()) > MAX_TOKENS {
            return old == new;
        }
        let whole = old;
        let mut old = old;
        let mut new = new;
        while let (Some((was, old_rest)), Some((is, new_rest))) = (old.split_first(), new.split_first()) {
            // Waiting for a result checks no less.
            if is.code() == "await" && was != is {
                new = new_rest;
                continue;
            }
            // A path in place of an import names the same thing.
            if was != is && new_rest.first().is_some_and(|next| next.code() == "::") && names_in_path(new, was) {
                new = &new_rest[1..];
                continue;
            }
            let before = &whole[..whole.len() - old.len()];
            // Nor does passing a value in place of a reference to it.
            let starts_an_argument = before.last().is_some_and(|last| among(last.code(), "( ,"));
            if starts_an_argument && was != is && was.code() == "&" {
                old = old_rest;
                continue;
            }
            let are_names = was.kind == Kind::Name && is.kind == Kind::Name;
            let is_renamed = || are_names && (locals.renames(&was.text, &is.text) || self.renames(&was.text, &is.text));
            if was != is && !respelling::is_as_strict(before, old, new) && !is_renamed() {
                return false;
            }
            old = old_rest;
            new = new_rest;
            let is_call = are_names && old.first().is_some_and(|next| next.code() == "(");
            let Some(((before, old_length), (after, new_length))) =
                is_call.then(|| tokens::arguments(old).zip(tokens::arguments(new))).flatten()
            else {
                continue;
            };
            let is_alike = |was: &[Token], is: &[Token]| self.read_alike(was, is, locals);
            let grows = before.len() < after.len() && is_subsequence(&before, &after, is_alike);
            let shrinks = before.len() > after.len() && is_subsequence(&after, &before, |is, was| is_alike(was, is));
            let is_swapped = match (&before[..], &after[..]) {
                ([test @ .., a, b], [same @ .., c, d]) => {
                    test == same && test.len() <= 1 && a == d && b == c && respelling::is_symmetric(&is.text)
                }
                _ => false,
            };
            if is_swapped
                || (grows && among(&is.text, NARROWING))
                || ((grows || shrinks) && self.changes_signature(&was.text, &is.text))
            {
                old = &old[old_length..];
                new = &new[new_length..];
            }
        }
        old.is_empty() && new.is_empty()
    }

    /// Whether two texts differ, and only in names that the patch changes throughout.
    pub fn only_renames(&self, old: &str, new: &str) -> bool {
        let is_in_a_name = |c: char| c.is_alphanumeric() || c == '_';
        let [old_rest, new_rest] = [old, new].map(|text| text.replace(is_in_a_name, ""));
        let [old, new] =
            [old, new].map(|text| text.split(|c| !is_in_a_name(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>());
        old_rest == new_rest
            && old != new
            && old.len() == new.len()
            && old.iter().zip(&new).all(|(was, is)| was == is || self.renames(was, is))
    }

    /// Whether one name has fewer definitions than it had, and the other more.
    fn renames(&self, from: &str, to: &str) -> bool {
        let growth = |name| {
            let [before, after] = self.definitions(name);
            after.len().cmp(&before.len())
        };
        growth(from).is_lt() && growth(to).is_gt()
    }

    fn changes_signature(&self, old_name: &str, new_name: &str) -> bool {
        let [before, _] = self.definitions(old_name);
        let [_, after] = self.definitions(new_name);
        !after.is_empty() && before.iter().any(|header| header.is_some() && !after.contains(header))
    }

    /// Those of `name` in the whole change, before and after.
    fn definitions(&self, name: &str) -> [Vec<Option<usize>>; 2] {
        let mut mentions = self.mentions.borrow_mut();
        let files = mentions.entry(name.to_owned()).or_insert_with(|| {
            let has_it = |change: &FileChange| {
                [change.old_text(), change.new_text()].into_iter().chain(change.paths()).any(|text| text.contains(name))
            };
            (0..self.changes.len()).filter(|&file| has_it(self.changes[file])).collect()
        });
        let mut found = [Vec::new(), Vec::new()];
        for &file in files.iter() {
            let change = self.changes[file];
            let sides = self.files[file].get_or_init(|| {
                let before = change.before.as_ref().map(|_| read(change.old_path(), change.old_text()));
                let after = change.after.as_ref().map(|_| read(&change.path, change.new_text()));
                [before, after].map(Option::unwrap_or_default)
            });
            for (found, side) in found.iter_mut().zip(sides) {
                found.extend(side.get(name).into_iter().flatten());
            }
        }
        found
    }
}

/// Whether the path at the start of `tokens`, such as `std::net::Ipv4Addr`, goes through `name`.
fn names_in_path(tokens: &[Token], name: &Token) -> bool {
    tokens[1..].chunks_exact(2).take_while(|step| step[0].code() == "::").any(|step| step[1] == *name)
}

fn read(path: &str, text: &str) -> Definitions {
    let mut definitions = Definitions::new();
    let Some(source) = Language::of(path, text).and_then(|language| Source::parse(language, text)) else {
        return definitions;
    };
    // A file and its folder name a module.
    for name in [paths::stem(path), paths::name(paths::folder(path))] {
        definitions.entry(name.to_owned()).or_default().push(None);
    }
    for at in (0..source.statements.len()).filter(|&at| !source.has(at, Role::Import)) {
        let function = source.name(at, Role::FunctionName);
        for name in source.definitions(at).collect::<HashSet<_>>() {
            let header = (function == Some(name)).then(|| source.own_tokens(at).len());
            definitions.entry(name.to_owned()).or_default().push(header);
        }
    }
    definitions
}

/// Whether `whole` has a match for each of `part`, in order.
pub fn is_subsequence<T: Copy>(part: &[T], whole: &[T], matches: impl Fn(T, T) -> bool) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|&wanted| rest.any(|&candidate| matches(wanted, candidate)))
}
