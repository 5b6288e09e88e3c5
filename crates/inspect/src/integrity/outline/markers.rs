//! The statements that may keep a file's tests from running, or their failures from counting.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::File;
use crate::integrity::digest::hash;
use crate::integrity::idiom::Reach;
use crate::syntax::Language;
use crate::{among, paths};

/// Names that a file can take over to make its assertions do nothing.
const BUILT_IN: &str = "assert assert_eq assert_ne assertEqual assertTrue expect it describe grep diff cmp exit [";

/// The statement, its hash, and the statements that it covers.
type Found = (usize, u64, Range<usize>);

impl File<'_> {
    pub(super) fn markers(&self) -> Vec<Found> {
        let mut markers = Vec::new();
        for (at, (line, place)) in self.lines.iter().zip(&self.places).enumerate() {
            markers.extend(self.disabled_by(at).map(|covers| (at, self.condition(at), covers)));
            let is_caught = among(line.word(0), "except catch rescue") && !place.guards_failure;
            if let Some(attempt) = place.previous_sibling.filter(|_| is_caught) {
                markers.push((at, self.condition(at), self.block(Some(attempt))));
            }
            if line.language == Language::Python && line.word(0) == "class" {
                let based = line.word(2) == "(" && !among(line.word(3), ") object");
                let found =
                    line.word(1).starts_with("Test") || line.words.iter().skip(2).any(|base| base.contains("Test"));
                let faults = [(!based, "no base"), (!found, "not found")].into_iter().filter(|(fault, _)| *fault);
                markers.extend(faults.map(|(_, why)| (at, hash(why), self.block(Some(at)))));
            }
        }
        markers.extend(self.redefinitions());
        markers.extend(self.uncalled_functions());
        if self.source.language == Language::Shell {
            markers.extend(self.unheeded_statuses());
        }
        markers
    }

    /// A second definition of a function, of an import, of a table that nothing has read yet, or of an assertion itself.
    fn redefinitions(&self) -> Vec<Found> {
        let last_one_wins = matches!(self.source.language, Language::Python | Language::Ruby | Language::Shell);
        let mut defined = HashMap::new();
        let mut imported = HashSet::new();
        let mut markers = Vec::new();
        for (at, (line, place)) in self.lines.iter().zip(&self.places).enumerate() {
            let parent = self.source.statements[at].parent;
            if line.language == Language::Python && line.word(0) == "from" {
                let names = line.words.iter().skip_while(|word| **word != "import");
                let unaliased = names.clone().zip(names.skip(1).chain([&""])).filter(|(_, next)| **next != "as");
                imported.extend(unaliased.map(|(name, _)| (parent, *name)));
            }
            if line.iterates() {
                line.variables(0).into_iter().for_each(|table| _ = defined.remove(&(parent, table)));
            }
            let bound = || line.binding().filter(|_| !line.is_import()).and_then(|(names, _)| names.first().copied());
            let deleted = || (line.word(0) == "del").then(|| line.word(1));
            let Some(name) = place.function.or_else(bound).or_else(deleted) else { continue };
            if let Some(earlier) = defined.remove(&(parent, name)).filter(|_| !line.has("append concat +")) {
                markers.push((at, hash(("replaces", name)), self.block(Some(earlier))));
            }
            let checks = || self.places[self.block(Some(at))].iter().any(|inner| inner.asserts || inner.fails);
            let is_taken = among(name, BUILT_IN) || imported.contains(&(parent, name));
            if is_taken && (place.function.is_some() || line.has("=> lambda")) && !checks() {
                markers.push((at, hash(("shadows", name)), self.block(parent)));
            }
            let replaceable = if place.function.is_some() { last_one_wins } else { self.is_table(at, name) };
            if replaceable {
                defined.insert((parent, name), at);
            }
        }
        markers
    }

    /// Functions that nothing names, inside a test or in a script that is one.
    fn uncalled_functions(&self) -> Vec<Found> {
        let is_script = matches!(self.source.language, Language::Shell | Language::Python | Language::JavaScript)
            && !paths::is_named_as_plumbing(self.path)
            && self.places.iter().all(|place| place.test.is_none());
        let helpers =
            self.places.iter().enumerate().filter(|(_, p)| p.test_name.is_none() && (p.test.is_some() || is_script));
        let helpers: Vec<_> = helpers.filter_map(|(at, place)| Some((at, place.function?))).collect();
        if helpers.is_empty() {
            return Vec::new();
        }
        let mut mentions: HashMap<&str, usize> = HashMap::new();
        for name in self.lines.iter().flat_map(|line| &line.words).flat_map(|word| word.split(['(', ' ', '`', ')'])) {
            *mentions.entry(name).or_default() += 1;
        }
        let uncalled = helpers.into_iter().filter(|(_, name)| mentions.get(name) == Some(&1));
        uncalled.map(|(at, _)| (at, hash("never called"), self.block(Some(at)))).collect()
    }

    fn disabled_by(&self, at: usize) -> Option<Range<usize>> {
        let (line, place) = (&self.lines[at], &self.places[at]);
        let is_condition = (line.is_branch() && !place.guards_failure) || line.is_loop();
        let reach = line.disables().or((is_condition && self.end(at) > at + 1).then_some(Reach::Item))?;
        let parent = self.source.statements[at].parent;
        let is_function = |&outer: &usize| !self.lines[outer].is_control();
        let function = self.ancestors(at).find(is_function);
        // Leaving after a failure hides nothing.
        let has_failed =
            parent.is_some_and(|outer| self.places[outer].guards_failure) && place.previous_sibling.is_some();
        Some(match reach {
            Reach::Item => at..self.end(place.item),
            Reach::Siblings => self.block(parent),
            Reach::File => self.block(None),
            _ if has_failed || place.fails => return None,
            Reach::RestOfLoop => {
                at + 1
                    ..self
                        .block(self.ancestors(at).find(|outer| is_function(outer) || self.lines[*outer].is_loop()))
                        .end
            }
            Reach::Skip if function.is_some_and(|outer| self.is_set_up(outer)) => {
                self.block(self.ancestors(function?).next())
            }
            Reach::Skip | Reach::RestOfFunction => at + 1..self.block(function).end,
        })
    }

    fn is_set_up(&self, at: usize) -> bool {
        let name = self.places[at].function.unwrap_or(self.lines[at].word(0)).to_ascii_lowercase();
        let used_by_all = at > 0 && self.lines[at - 1].has("autouse");
        name.starts_with("setup") || name.starts_with("before") || among(&name, "init testmain") || used_by_all
    }

    /// In a shell script without `set -e`, a bare `[ … ]` counts only while no other command has the last word.
    fn unheeded_statuses(&self) -> Vec<Found> {
        let mut markers = Vec::new();
        let (mut stops, mut relaxed, mut last_bare) = (false, None, None);
        for (at, (line, place)) in self.lines.iter().zip(&self.places).enumerate() {
            if line.word(0) == "set" && line.word(1).contains('e') {
                stops = line.word(1).starts_with('-');
                relaxed = (!stops).then_some(at);
            } else if place.asserts && !place.fails && !place.in_function && place.test.is_none() {
                markers.extend(relaxed.map(|set| (set, hash("set +e"), at..at + 1)));
                last_bare = (!stops && self.source.statements[at].parent.is_none()).then_some(at);
            } else if place.asserts || place.fails {
                last_bare = None;
            }
        }
        let masked =
            last_bare.filter(|bare| bare + 1 < self.lines.len() && !self.lines[bare + 1].words.contains(&"$?"));
        markers.extend(masked.map(|bare| (bare + 1, hash("masked"), bare..bare + 1)));
        markers
    }
}
