//! The tests in a source file, what they assert, and what keeps any of it from running.

mod markers;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::digest::{self, hash};
use super::idiom::Line;
use super::values::Values;
use super::{Entry, Marker, Part, Suite};
use crate::among;
use crate::syntax::{Language, Source};

pub fn outline<'a>(path: &'a str, language: Language, text: &'a str, is_test: bool) -> Suite<'a> {
    let source = Source::parse(language, text);
    let lines: Vec<_> = source.statements.iter().map(|statement| Line::new(&source, statement)).collect();
    let file = File::new(path, &source, &lines, is_test);
    let (entries, statements) = file.entries();
    let first_entry = |statement: usize| statements.partition_point(|&other| other < statement);
    let markers = file.markers().into_iter().map(|(at, hash, covers)| Marker {
        hash,
        span: file.span(at),
        covers: first_entry(covers.start)..first_entry(covers.end),
    });
    Suite::new(path, text, entries, markers.collect())
}

/// Where a statement stands.
#[derive(Clone, Default)]
struct Place<'s> {
    /// The statement itself or, for an annotation, the one that it annotates.
    item: usize,
    previous_sibling: Option<usize>,
    function: Option<&'s str>,
    test_name: Option<String>,
    /// The statement that starts the test which it is in.
    test: Option<usize>,
    in_function: bool,
    in_test_code: bool,
    asserts: bool,
    fails: bool,
    /// Its block fails the test, so its condition is an assertion.
    guards_failure: bool,
}

struct File<'s> {
    path: &'s str,
    source: &'s Source<'s>,
    lines: &'s [Line<'s>],
    places: Vec<Place<'s>>,
    /// The variables that a loop reads: under the test that it is in, and under `None` for the whole file.
    iterated: HashSet<(Option<usize>, &'s str)>,
}

impl<'s> File<'s> {
    fn new(path: &'s str, source: &'s Source<'s>, lines: &'s [Line<'s>], is_test: bool) -> File<'s> {
        let top = Place { in_test_code: is_test, ..Place::default() };
        let mut places: Vec<Place> = Vec::with_capacity(lines.len());
        let mut last_child = HashMap::new();
        for (item, line) in lines.iter().enumerate() {
            if line.is_annotation() && item + 1 < lines.len() {
                continue;
            }
            let parent = source.statements[item].parent;
            let outer = parent.and_then(|parent| places.get(parent)).unwrap_or(&top);
            let annotations = &lines[places.len()..item];
            let function = line.function_name();
            let annotated = function.filter(|_| annotations.iter().any(Line::marks_a_test)).map(str::to_owned);
            // A function inside another is out of any runner's sight.
            let test_name = annotated.or_else(|| line.test_name()).filter(|_| function.is_none() || !outer.in_function);
            let in_test_code = outer.in_test_code || test_name.is_some() || annotations.iter().any(Line::is_cfg_test);
            let place = Place {
                item,
                previous_sibling: last_child.insert(parent, item),
                test: test_name.as_ref().map(|_| item).or(outer.test),
                in_function: outer.in_function || function.is_some(),
                in_test_code,
                ..Place::default()
            };
            places.extend(annotations.iter().map(|line| Place { asserts: line.asserts(), ..place.clone() }));
            let is_code = in_test_code && function.is_none() && !line.is_import();
            let fails = is_code && line.fails();
            places.push(Place { function, test_name, asserts: is_code && line.asserts(), fails, ..place });
            if let Some(parent) = parent.filter(|&parent| fails && !line.is_guarded() && lines[parent].is_branch()) {
                places[parent].guards_failure = true;
            }
        }
        let mut iterated = HashSet::new();
        for (line, place) in lines.iter().zip(&places).filter(|(line, _)| line.iterates()) {
            let names = line.variables(line.loop_variables_end());
            iterated.extend(names.into_iter().flat_map(|name| [(place.test, name), (None, name)]));
        }
        File { path, source, lines, places, iterated }
    }

    /// Whether `name`, as the statement at `at` defines it, holds cases that a loop goes through.
    fn is_table(&self, at: usize, name: &str) -> bool {
        self.iterated.contains(&(self.places[at].test, name))
    }

    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.source.statements[at].parent, |&at| self.source.statements[at].parent)
    }

    fn end(&self, at: usize) -> usize {
        self.source.statements[at].end
    }

    fn block(&self, at: Option<usize>) -> Range<usize> {
        at.map_or(0..self.lines.len(), |at| at..self.end(at))
    }

    fn span(&self, at: usize) -> Range<usize> {
        self.span_of(at, 0..self.lines[at].tokens.len())
    }

    fn span_of(&self, at: usize, tokens: Range<usize>) -> Range<usize> {
        let tokens = &self.lines[at].tokens[tokens];
        tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
    }

    /// The hash of a block's header. That of an `else` depends on the condition before it.
    fn condition(&self, at: usize) -> u64 {
        let line = &self.lines[at];
        let follows = self.places[at].previous_sibling.filter(|_| among(line.word(0), "else elif elsif"));
        let own = if line.iterates() { digest::table(line, 0).frame } else { digest::of_tokens(&line.tokens) };
        hash((own, follows.map(|previous| digest::of_tokens(&self.lines[previous].tokens))))
    }

    /// The entries, and the statement that each came from.
    fn entries(&self) -> (Vec<Entry>, Vec<usize>) {
        let all = 0..self.lines.len();
        let asserting = all.clone().filter(|&at| self.places[at].asserts || self.places[at].fails);
        let helpers: HashSet<_> =
            asserting.flat_map(|at| self.ancestors(at)).filter_map(|at| self.places[at].function).collect();
        let mut values = Values::default();
        // Constants at the top level may be declared after the tests that use them.
        if matches!(self.source.language, Language::Rust | Language::Go) {
            for at in all.filter(|&at| self.places[at].in_test_code && !self.places[at].in_function) {
                values.bind(&self.lines[at], usize::MAX, false);
            }
        }

        let (mut entries, mut statements) = (Vec::new(), Vec::new());
        for (at, (line, place)) in self.lines.iter().zip(&self.places).enumerate() {
            values.leave(at);
            let mut add = |part, hash, span| {
                let in_helper = place.in_function && place.test.is_none();
                entries.push(Entry { part, hash, span, test: place.test, in_helper });
                statements.push(at);
            };
            let binding = line.binding();
            let holds_cases =
                binding.as_ref().map_or(line.iterates(), |(names, _)| names.iter().any(|name| self.is_table(at, name)));
            // Every list is split alike, so that a new loop over an old list leaves its entries as they were.
            let table_at = binding.as_ref().map(|(_, value)| *value).or(holds_cases.then_some(0));
            let table_at =
                table_at.filter(|_| place.in_test_code && !place.asserts && !place.fails && !line.is_import());
            let table = table_at.map(|start| digest::table(line, start)).filter(|table| !table.rows.is_empty());
            if let Some(name) = &place.test_name {
                add(Part::Test, hash(name), self.span(at));
            }
            if let Some(module) = self.test_module(at) {
                add(Part::Module(module.to_owned()), hash(module), self.span(at));
            } else if !place.in_test_code {
                add(Part::Product, hash((digest::of_tokens(&line.tokens), self.ancestors(at).count())), self.span(at));
            } else if let Some(table) = &table {
                add(if binding.is_some() { Part::Setup } else { Part::Assertion }, table.frame, self.span(at));
                for row in &table.rows {
                    let part = if holds_cases { Part::Assertion } else { Part::Setup };
                    add(part, digest::of_tokens(&line.tokens[row.clone()]), self.span_of(at, row.clone()));
                }
            } else if !line.is_import() && (place.test_name.is_none() || place.asserts) {
                let calls_helper = binding.is_none() && line.head().last().is_some_and(|name| helpers.contains(name));
                let (part, hash) = self.step(at, calls_helper && place.function.is_none(), &values);
                add(part, hash, self.span(at));
            }
            if place.fails && line.language == Language::Shell {
                values.raise(line);
            } else if place.in_test_code {
                let is_scope =
                    |&outer: &usize| line.language != Language::Shell || self.places[outer].function.is_some();
                values.bind(line, self.block(self.ancestors(at).find(is_scope)).end, holds_cases);
                values.hide(&line.words[..line.loop_variables_end()], self.end(at));
            }
        }
        // So far an entry names its test by statement.
        let is_test = |&index: &usize| entries[index].part == Part::Test;
        let tests: HashMap<_, _> = (0..entries.len()).filter(is_test).map(|index| (statements[index], index)).collect();
        entries.iter_mut().for_each(|entry| entry.test = entry.test.and_then(|at| tests.get(&at).copied()));
        (entries, statements)
    }

    /// An ordinary statement of test code. An assertion's hash takes in the constants that it reads.
    fn step(&self, at: usize, calls_helper: bool, values: &Values) -> (Part, u64) {
        let (line, place) = (&self.lines[at], &self.places[at]);
        if place.guards_failure {
            return (Part::Assertion, hash((self.condition(at), values.read_by(line, 0), "fails")));
        }
        // Under a condition that is the assertion, only the message is left.
        let only_reports =
            self.ancestors(at).next().is_some_and(|outer| self.places[outer].guards_failure) && !line.is_guarded();
        let is_case = line.is_annotation()
            && line.head().last().is_some_and(|name| among(name, "case test_case InlineData TestCase"));
        let checks = place.asserts || calls_helper || is_case;
        let part =
            if (place.fails && !only_reports) || (checks && !place.fails) { Part::Assertion } else { Part::Setup };
        // A test written as one expression keeps its assertion when its title changes.
        let start =
            place.test_name.as_ref().and_then(|_| line.words.iter().position(|word| *word == "=>")).unwrap_or(0);
        let inner = if place.asserts && place.test_name.is_none() { at + 1..self.end(at) } else { 0..0 };
        let inner: Vec<_> =
            inner.filter(|_| line.word(0) != "with").map(|at| digest::of_tokens(&self.lines[at].tokens)).collect();
        // The rows of the table that a loop reads answer for themselves.
        let read = if line.iterates() && !place.asserts { Vec::new() } else { values.read_by(line, start) };
        (part, hash((digest::of_tokens(&line.tokens[start..]), inner, read)))
    }

    /// The name in a `mod name;` that brings tests into the build.
    fn test_module(&self, at: usize) -> Option<&'s str> {
        let [.., "mod", name] = self.lines[at].words[..] else { return None };
        let holds_tests = self.places[at].in_test_code || among(name, "tests test");
        (self.source.language == Language::Rust && holds_tests).then_some(name)
    }
}
