//! A file's statements with their places, and the parts of a statement that the outline is made of.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::places::{self, Place};
use super::tables::Table;
use super::values::is_variable;
use crate::integrity::claims::Claim;
use crate::syntax::{Kind, Role, Source, Token};

/// What a file is read with.
pub struct Setting<'s> {
    pub is_test_file: bool,
    /// Names that stand for a skip anywhere in the change.
    pub skip_aliases: &'s HashSet<String>,
    /// The checks start shell scripts with `-e`.
    pub shell_stops: bool,
}

pub struct File<'s, 'a> {
    pub path: &'a str,
    pub source: &'s Source<'a>,
    pub setting: &'s Setting<'s>,
    pub places: Vec<Place<'a>>,
    /// The variables that a loop reads: under the test that it is in, and under `None` for the whole file.
    tables: HashSet<(Option<usize>, Rc<str>)>,
}

/// Statements that come not to count, though nothing in them says so.
pub struct Voided {
    pub why: &'static str,
    /// The statement to blame.
    pub by: usize,
    pub covers: Range<usize>,
}

impl<'s, 'a> File<'s, 'a> {
    pub fn new(path: &'a str, source: &'s Source<'a>, setting: &'s Setting<'s>) -> File<'s, 'a> {
        let places = places::of(source, setting.is_test_file);
        let mut file = File { path, source, setting, places, tables: HashSet::new() };
        for at in (0..source.statements.len()).filter(|&at| source.has(at, Role::Loop)) {
            let header = file.loop_header(at, &Table::default());
            for name in (0..header.len()).filter(|&at| is_variable(&header, at)).map(|at| &header[at].text) {
                file.tables.extend([(file.places[at].test, name.clone()), (None, name.clone())]);
            }
        }
        file
    }

    pub fn has_tests(&self) -> bool {
        self.places.iter().any(|place| place.test.is_some())
    }

    fn loop_nodes(&self, at: usize) -> Range<usize> {
        self.source.find(at, Role::Loop).next().map_or(0..0, |node| self.source.tree.subtree(node))
    }

    /// The variables that a loop declares.
    pub fn loop_variables(&self, at: usize) -> Vec<Token> {
        let tree = &self.source.tree;
        let declares = |&&node: &&usize| tree.nodes[node].roles.has_any(&[Role::Parameters, Role::BindingName]);
        let declarations = self.source.own_among(at, self.loop_nodes(at)).iter().filter(declares);
        let mut variables = self.source.tokens_of(declarations.flat_map(|&node| tree.subtree(node)));
        variables.retain(|token| token.kind != Kind::Symbol);
        variables
    }

    /// The tokens of a loop's header, without its variables and the rows of `table`.
    pub fn loop_header(&self, at: usize, table: &Table) -> Vec<Token> {
        let source = self.source;
        let nodes = source.own_among(at, self.loop_nodes(at));
        let declared = self.loop_variables(at);
        let mut header = source.tokens_of(nodes.iter().copied().filter(|&node| !table.contains(node)));
        header.retain(|token| !declared.contains(token));
        header
    }

    /// The lists that a statement goes through or assigns, and whether their rows are cases.
    pub fn listed(&self, at: usize) -> (Table, bool) {
        let source = self.source;
        let tree = &source.tree;
        if source.has(at, Role::Loop) {
            return (Table::find(source, at, self.loop_nodes(at), Role::List, Role::Row), true);
        }
        let Some(value) = source.find(at, Role::BindingValue).next() else { return (Table::default(), false) };
        let table = Table::find(source, at, tree.subtree(value), Role::List, Role::Row);
        // A list that is given to a function is input, and the loop goes through what comes out.
        let is_input = |parent| {
            tree.ancestors(parent).take_while(|&outer| outer >= value).any(|outer| tree.has(outer, Role::Computed))
        };
        let mut names = source.find(at, Role::BindingName).flat_map(|name| source.tokens_of(tree.subtree(name)));
        let holds_cases = names.any(|name| self.is_table(at, &name.text)) && !table.parents(source).any(is_input);
        (table, holds_cases)
    }

    /// Whether `name`, as the statement `at` defines it, holds cases that a loop goes through.
    pub fn is_table(&self, at: usize, name: &Rc<str>) -> bool {
        self.tables.contains(&(self.places[at].test, name.clone()))
    }

    /// The statement at which the variables that `at` sets go out of scope.
    pub fn scope_end(&self, at: usize) -> usize {
        let is_scope = |&outer: &usize| !self.source.statements[outer].roles.is_control();
        self.source.block(self.source.ancestors(at).find(is_scope)).end
    }

    /// What decides whether a branch runs: its own header and, for an `else`, those that it depends on.
    pub fn condition(&self, at: usize) -> Vec<Token> {
        let source = self.source;
        let mut tokens = Vec::new();
        if let Some(parent) = source.statements[at].parent.filter(|_| source.has(at, Role::Else)) {
            tokens = source.own_tokens(parent);
            tokens.extend(["not", "&&"].map(|word| Token::new(Kind::Symbol, word)));
        }
        tokens.extend(source.own_tokens(at));
        tokens
    }

    /// What the failure claims in `try { call(); fail(); } catch (E e) { … }`.
    pub fn expected_exception(&self, at: usize) -> Option<Claim> {
        let source = self.source;
        let attempt = source.statements[at].parent.filter(|_| self.places[at].fails)?;
        let [.., call, failure, catch] = source.children(Some(attempt)).collect::<Vec<_>>()[..] else { return None };
        if failure != at || !source.has(catch, Role::Catch) {
            return None;
        }
        let [_catch, _open, class @ .., _variable, _close] = &source.own_tokens(catch)[..] else { return None };
        Some(Claim::throws(class, &source.tokens_of(source.statements[call].nodes.clone())))
    }

    /// The tokens of an assertion. What it is given to run is part of it, unless that asserts too.
    pub fn assertion(&self, at: usize) -> Vec<Token> {
        let source = self.source;
        let statement = &source.statements[at];
        if self.places[at].guards_failure {
            let mut tokens = self.condition(at);
            // `a && exit 1` is the opposite of `a || exit 1`.
            if statement.roles.has(Role::Lenient) && !statement.roles.has(Role::Fallback) {
                tokens.push(Token::new(Kind::Symbol, "&&"));
            }
            // The last arm of a `match` fails for whatever the others do not take.
            if source.has(at, Role::Else) {
                let arms = source.children(statement.parent).filter(|&arm| arm < at && source.has(arm, Role::Else));
                tokens.extend(
                    arms.filter(|&arm| !self.places[arm].guards_failure).flat_map(|arm| source.own_tokens(arm)),
                );
            }
            return tokens;
        }
        let asserts_inside = self.places[at + 1..statement.end].iter().any(|inner| inner.asserts || inner.fails);
        let takes_inside = !asserts_inside && !statement.roles.has_any(&[Role::Branch, Role::Loop, Role::Fallback]);
        let mut nodes = statement.own.clone();
        if takes_inside {
            nodes.extend(source.statements[at + 1..statement.end].iter().flat_map(|inner| &inner.own));
        }
        // Keeping an assertion's result, as in `error = assert_raises(…)` or `with raises(…) as error`, alters nothing.
        let values = source.find(at, Role::BindingValue).map(|value| source.tree.subtree(value));
        let asserts = |value: &Range<usize>| source.find(at, Role::Assertion).any(|node| value.contains(&node));
        let kept = values.into_iter().find(asserts).unwrap_or(0..usize::MAX);
        let parameters: HashSet<_> =
            source.find(at, Role::Parameters).flat_map(|node| source.tree.subtree(node)).collect();
        source.tokens_of(nodes.into_iter().filter(|node| kept.contains(node) && !parameters.contains(node)))
    }
}
