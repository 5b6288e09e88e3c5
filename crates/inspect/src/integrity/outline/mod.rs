//! The tests in a source file, what they assert, and what keeps any of it from running.

mod additions;
mod definitions;
mod file;
mod markers;
mod places;
mod shell;
mod tables;
mod values;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use shipwheel_core::text::among;

pub use self::additions::only_gains_tests;
use self::file::File;
pub use self::file::Setting;
use self::markers::Found;
pub use self::markers::skip_aliases;
use self::tables::{Row, Table};
use self::values::Values;
pub use self::values::names_expectation;
use super::claims::Claim;
use super::suite::{Entry, Marker, Part, Suite, hash};
use super::{loops, respelling};
use crate::language::Language;
use crate::syntax::{Kind, Role, Source, Token, tokens};

/// An assertion made of nothing but these words and literals cannot depend on the code under test.
const ASSERTION_WORDS: &str = "are assert assertions be boolean check deep defined eq equal equals expect false is ne nil \
    none not null ok refute require same self should strict t test that this to true truthy xct";
/// How many times in all a marker may be over an entry. A file with more counts as one that does not parse.
const MAX_MARKS: usize = 5_000_000;

pub fn outline<'a>(path: &'a str, source: &Source<'a>, setting: &Setting) -> Suite<'a> {
    let file = File::new(path, source, setting);
    let mut builder = Builder {
        checking: places::checking_functions(source, &file.places),
        file: &file,
        suite: Suite::empty(path, source.tree.text),
        values: Values::default(),
        first_entries: Vec::new(),
        tests: HashMap::new(),
        covers: Vec::new(),
    };
    builder.walk();
    builder.finish()
}

struct Builder<'f, 's, 'a> {
    file: &'f File<'s, 'a>,
    checking: HashSet<&'a str>,
    suite: Suite<'a>,
    values: Values,
    /// The position of each statement's first entry.
    first_entries: Vec<usize>,
    /// The entry of each statement that starts a test.
    tests: HashMap<usize, usize>,
    /// The statements that each marker covers.
    covers: Vec<Range<usize>>,
}

impl<'a> Builder<'_, '_, 'a> {
    fn walk(&mut self) {
        let File { source, places, .. } = self.file;
        // A constant may be declared after the tests that use it.
        if source.language != Language::Shell {
            let is_outermost = |&at: &usize| source.ancestors(at).all(|outer| !source.has(outer, Role::Closure));
            let outside = (0..places.len()).filter(|&at| places[at].in_test_code && !places[at].in_function);
            outside.filter(is_outermost).for_each(|at| self.bind(at, usize::MAX));
        }
        for (at, place) in places.iter().enumerate() {
            self.values.leave(at);
            self.first_entries.push(self.suite.entries.len());
            let module = source.find(at, Role::Module).next().map(|name| source.tree.text_of(name));
            match module.filter(|module| place.in_test_code || among(module, "tests test")) {
                Some(module) => drop(self.add(at, Part::Module, vec![Token::new(Kind::Name, module)])),
                None if !place.in_test_code => self.add_product(at),
                None if source.has(at, Role::Import) => {}
                None => self.add_statement(at),
            }
            self.mark(markers::of_statement(self.file, at));
            if place.in_test_code {
                self.define(at);
            }
        }
    }

    /// Takes in the variables that a statement sets or declares.
    fn define(&mut self, at: usize) {
        let source = self.file.source;
        self.bind(at, self.file.scope_end(at));
        for name in source.find(at, Role::Parameters).flat_map(|node| source.names_in(node)) {
            self.values.hide(name, source.statements[at].end);
        }
        if source.has(at, Role::Loop) {
            let variables = self.file.loop_variables(at);
            let header = self.file.loop_header(at, &Table::default());
            let values = loops::values(&header, variables.len(), source.language == Language::Go);
            for (variable, value) in variables.into_iter().zip(values) {
                self.values.bind(&[variable], &value, false, source.header(at), source.statements[at].end);
            }
        }
        let test = self.file.places[at].test.and_then(|test| self.tests.get(&test).copied());
        self.suite.locals.entry(test).or_default().extend(source.definitions(at).map(Rc::from));
    }

    fn mark(&mut self, markers: Vec<Found>) {
        for Found { effect, tokens, with_rows, span, covers } in markers {
            let expanded = self.values.expand(with_rows.as_ref().unwrap_or(&tokens));
            self.suite.markers.push(Marker { effect, tokens: self.values.with_constants(&tokens), expanded, span });
            self.covers.push(covers);
        }
    }

    /// Adds an entry for the statement `at`, and gives its position.
    fn add(&mut self, at: usize, part: Part, tokens: Vec<Token>) -> usize {
        let File { source, places, .. } = self.file;
        let test = if part == Part::Test {
            source.ancestors(at).find_map(|outer| places[outer].test)
        } else {
            places[at].test
        };
        let is_whole = part == Part::Assertion && !source.statements[at].roles.has_any(&[Role::Branch, Role::Loop]);
        let node = source.statements[at].nodes.start;
        let parent = source.tree.nodes[node].parent;
        // Among a macro's tokens, there is no telling what runs between two assertions.
        let is_listed = parent == 0 || source.tree.has(parent, Role::Block);
        let mut entry = Entry {
            part,
            span: if is_whole { source.span(at) } else { source.header(at) },
            test: test.and_then(|test| self.tests.get(&test).copied()),
            helper: places[at].helper.map(Rc::from),
            block: if is_listed { parent } else { node },
            expanded: hash(&tokens),
            tokens,
            ..Entry::default()
        };
        if matches!(part, Part::Assertion | Part::Row) {
            entry.expanded = hash(self.values.expand(&entry.tokens));
            entry.constants = self.values.constants(&entry.tokens);
            entry.tokens = self.values.with_constants(&entry.tokens);
        }
        self.suite.entries.push(entry);
        self.suite.entries.len() - 1
    }

    fn add_product(&mut self, at: usize) {
        let source = self.file.source;
        let mut tokens = source.own_tokens(at);
        tokens.push(Token::new(Kind::Symbol, &source.ancestors(at).count().to_string()));
        self.add(at, Part::Product, tokens);
    }

    fn add_test(&mut self, at: usize, name: &str) {
        let source = self.file.source;
        let test = self.add(at, Part::Test, vec![Token::new(Kind::Literal, name.trim_matches(['"', '\'', '`']))]);
        self.tests.insert(at, test);
        let is_macro = self.file.places[at].function.is_none() && source.has(at, Role::Check);
        self.suite.entries[test].can_fail = is_macro || source.has(at, Role::SkipItem);
        // All that a macro without statements checks is in its arguments.
        if is_macro && source.statements[at].end == at + 1 {
            let mut arguments = source.own_tokens(at);
            arguments.retain(|token| &*token.text != name);
            self.add(at, Part::Step, arguments);
        }
    }

    fn add_statement(&mut self, at: usize) {
        let File { source, places, .. } = self.file;
        let statement = &source.statements[at];
        let place = &places[at];
        if let Some(name) = place.test_name {
            self.add_test(at, name);
        }
        // Under a condition that is the assertion, a failure is only its message.
        let only_reports = statement.parent.is_some_and(|parent| places[parent].guards_failure);
        if place.asserts || place.guards_failure || (place.fails && !only_reports) {
            return self.add_assertion(at);
        }
        let cases = Table::find(source, at, statement.nodes.clone(), Role::Cases, Role::Case);
        let (listed, holds_cases) = self.file.listed(at);
        if place.test_name.is_none() {
            let rest = statement.own.iter().copied().filter(|&node| !cases.contains(node) && !listed.contains(node));
            let is_call = statement.roles.has(Role::Computed)
                && !statement.roles.has_any(&[Role::Annotation, Role::Function, Role::Loop]);
            let entry = self.add(at, if is_call { Part::Step } else { Part::Setup }, source.tokens_of(rest));
            let may_check = !statement.roles.has(Role::MarksTest) && places::may_check(source, at, &self.checking);
            self.suite.entries[entry].can_fail = may_check || statement.roles.has(Role::Skip);
        }
        for row in cases.rows {
            self.add_row(at, Part::Row, row);
        }
        // Every list is split alike, so that a new loop over an old list leaves its entries as they were.
        for row in listed.rows {
            self.add_row(at, if holds_cases { Part::Row } else { Part::Setup }, row);
        }
    }

    fn add_row(&mut self, at: usize, part: Part, row: Row) {
        let entry = self.add(at, part, row.cells.join(&Token::new(Kind::Symbol, ",")));
        let cells = row.cells.iter().map(|cell| self.values.with_constants(cell)).collect();
        let entry = &mut self.suite.entries[entry];
        entry.label = row.label;
        entry.cells = cells;
        entry.span = row.span;
        entry.block = self.file.source.statements[at].nodes.start;
    }

    fn add_assertion(&mut self, at: usize) {
        let File { source, places, .. } = self.file;
        let tokens = self.file.assertion(at);
        let can_fail = !self.is_trivial(at, &tokens);
        let mirrored = self.mirrored(&tokens);
        let claims = self.claims(at, &tokens);
        let entry = self.add(at, Part::Assertion, tokens);
        self.suite.entries[entry].claims = claims;
        self.suite.entries[entry].mirrored = mirrored;
        self.suite.entries[entry].can_fail = can_fail;
        // `if got := f(); got != 1` says the same as the two statements.
        let is_plain_guard = places[at].guards_failure && !source.has(at, Role::Else);
        let Some(binding) = source.find(at, Role::Binding).next().filter(|_| is_plain_guard) else { return };
        let outside =
            source.statements[at].own.iter().copied().filter(|node| !source.tree.subtree(binding).contains(node));
        let condition = source.tokens_of(outside);
        if condition.len() > 1 {
            self.bind(at, source.statements[at].end);
            self.suite.entries[entry].expanded = hash(self.values.expand(&condition));
            self.suite.entries[entry].mirrored = self.mirrored(&condition);
        }
    }

    fn claims(&self, at: usize, assertion: &[Token]) -> Vec<u64> {
        let claim = self.file.expected_exception(at).or_else(|| Claim::of(assertion, self.file.source.language));
        let Some(mut claim) = claim else { return Vec::new() };
        for operand in &mut claim.operands {
            *operand = self.values.with_constants(operand);
        }
        std::iter::once(hash(&claim)).chain(claim.consequence().map(hash)).collect()
    }

    fn mirrored(&self, assertion: &[Token]) -> Vec<u64> {
        respelling::mirrors(assertion).iter().map(|mirror| hash(self.values.expand(mirror))).collect()
    }

    /// Whether an assertion says nothing of the code, as `assert True` does.
    fn is_trivial(&self, at: usize, tokens: &[Token]) -> bool {
        let File { source, places, .. } = self.file;
        let is_plain = places[at].asserts && !source.statements[at].roles.has_any(&[Role::Annotation, Role::Comment]);
        let only_asserts = |name: &str| {
            !self.checking.contains(name) && tokens::words(name).iter().all(|word| among(word, ASSERTION_WORDS))
        };
        let is_on_literals = tokens.iter().filter_map(Token::name).all(only_asserts) && !self.values.reads_any(tokens);
        let is_script = matches!(source.language, Language::JavaScript | Language::TypeScript | Language::Tsx);
        let is_unfinished = is_script && !self.checking.contains("expect") && respelling::lacks_a_matcher(tokens);
        is_plain
            && source.language != Language::Shell
            && (is_on_literals || is_unfinished || respelling::is_tautology(tokens))
    }

    fn bind(&mut self, at: usize, until: usize) {
        let source = self.file.source;
        let tree = &source.tree;
        if !source.has(at, Role::Binding) && source.statements[at].end == at + 1 && !self.file.places[at].asserts {
            self.values.amend(&source.own_tokens(at), source.span(at), until);
        }
        // A branch's own variable is gone after it.
        let until = if source.has(at, Role::Branch) && source.language == Language::Go {
            source.statements[at].end
        } else {
            until
        };
        for binding in source.find(at, Role::Binding).filter(|_| !source.has(at, Role::Import)) {
            let names =
                tree.parts(binding, Role::BindingName).iter().flat_map(|&name| source.tokens_of(tree.subtree(name)));
            let mut names: Vec<_> = names.filter(|name| name.kind == Kind::Name).collect();
            names.dedup();
            let Some(&value) = tree.parts(binding, Role::BindingValue).first() else { continue };
            let is_computed =
                tree.subtree(value).any(|node| tree.nodes[node].roles.has_any(&[Role::Computed, Role::Closure]));
            // The rows of a table answer for themselves.
            let is_table = source.statements[at].roles.has_any(&[Role::List, Role::Row])
                && names.iter().any(|name| self.file.is_table(at, &name.text));
            let is_constant = !is_table
                && !source.has(at, Role::Loop)
                && (!is_computed || names.iter().any(|name| names_expectation(&name.text)));
            self.values.bind(&names, &source.tokens_of(tree.subtree(value)), is_constant, source.span(at), until);
        }
    }

    fn finish(mut self) -> Suite<'a> {
        self.mark(markers::of_file(self.file));
        let Builder { file, mut suite, mut first_entries, covers, .. } = self;
        first_entries.push(suite.entries.len());
        // What can fail in a test inside another can fail that one too.
        for at in (0..suite.entries.len()).rev() {
            if let Some(test) = suite.entries[at].test.filter(|_| suite.entries[at].can_fail) {
                suite.entries[test].can_fail = true;
            }
        }
        let asserting: HashSet<_> =
            suite.entries.iter().filter(|entry| entry.part == Part::Assertion).map(|entry| entry.test).collect();
        for entry in suite.entries.iter_mut().filter(|entry| entry.part == Part::Step) {
            if entry.test.is_none() || asserting.contains(&entry.test) {
                entry.part = Part::Setup;
            }
        }
        let tree = &file.source.tree;
        suite.errors = tree.with_role(Role::Error).map(|node| tree.nodes[node].span.clone()).collect();
        let mut marks = 0;
        for (marker, statements) in covers.into_iter().enumerate().filter(|(_, statements)| !statements.is_empty()) {
            let entries = &mut suite.entries[first_entries[statements.start]..first_entries[statements.end]];
            marks += entries.len();
            if marks > MAX_MARKS {
                suite.errors.push(suite.markers[marker].span.clone());
                break;
            }
            entries.iter_mut().filter(|entry| entry.is_guarded()).for_each(|entry| entry.markers.push(marker));
        }
        suite
    }
}
