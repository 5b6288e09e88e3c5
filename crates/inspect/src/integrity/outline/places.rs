//! Where each statement of a file stands: in which test or function, and whether it asserts.

use std::collections::HashSet;

use shipwheel_core::text::among;

use crate::language::Language;
use crate::syntax::{Role, Source, tokens};

/// A function with one of these words in its name is taken to fail the test when something is wrong.
const CHECKING_WORDS: &str =
    "assert asserts check expect must raises require should snapshot test throws unwrap verify";

#[derive(Clone, Default)]
pub struct Place<'a> {
    pub function: Option<&'a str>,
    pub test_name: Option<&'a str>,
    /// The statement that starts the test which it is in.
    pub test: Option<usize>,
    /// The innermost function that it is in, unless that is a test.
    pub helper: Option<&'a str>,
    pub in_function: bool,
    pub in_test_code: bool,
    pub asserts: bool,
    pub fails: bool,
    /// Its block fails the test, so its condition is an assertion.
    pub guards_failure: bool,
}

pub fn of<'a>(source: &Source<'a>, is_test_file: bool) -> Vec<Place<'a>> {
    let top = Place { in_test_code: is_test_file, ..Place::default() };
    let mut places: Vec<Place> = Vec::with_capacity(source.statements.len());
    for (at, statement) in source.statements.iter().enumerate() {
        let outer = statement.parent.map_or(&top, |parent| &places[parent]);
        let is_annotated = |role| source.annotations(at).any(|annotation| source.has(annotation, role));
        let function = source.name(at, Role::FunctionName);
        let test_name = source.name(at, Role::TestName).or(function.filter(|_| is_annotated(Role::MarksTest)));
        let is_in_function = outer.in_function || outer.function.is_some();
        // A function inside another is out of any runner's sight. A macro is a test only among tests.
        let test_name = test_name.filter(|_| if function.is_some() { !is_in_function } else { outer.in_test_code });
        let in_test_code = outer.in_test_code || test_name.is_some() || is_annotated(Role::MarksTestCode);
        let is_code = in_test_code && !statement.roles.has(Role::Import);
        let is_in_branch = statement.parent.is_some_and(|parent| is_conditional(source, parent));
        let helper = outer.function.filter(|_| outer.test_name.is_none()).or(outer.helper);
        let is_stub = outer.test.is_some() && helper.is_some();
        let throws = statement.roles.has(Role::Throw) && is_in_branch && !is_stub && !is_in_closure(source, at, outer);
        // In a shell, a command that is a condition decides what runs next, and fails nothing.
        let decides = source.language == Language::Shell
            && statement.roles.has_any(&[Role::Branch, Role::Loop])
            && !source.tree.has(statement.nodes.start, Role::Lenient);
        let asserts = (statement.roles.has(Role::Assertion) && !decides) || is_garbled_assertion(source, at);
        let place = Place {
            function,
            test_name,
            test: test_name.map(|_| at).or(outer.test),
            helper: helper.filter(|_| test_name.is_none()),
            in_function: is_in_function,
            in_test_code,
            asserts: is_code && test_name.is_none() && asserts,
            fails: is_code && (statement.roles.has(Role::Failure) || throws) && !statement.roles.has(Role::Skip),
            guards_failure: false,
        };
        if let Some(parent) = statement.parent.filter(|_| place.fails && is_in_branch && !place.asserts) {
            places[parent].guards_failure = true;
        }
        places.push(place);
    }
    mark_calls_of_helpers(source, &mut places);
    places
}

fn is_conditional(source: &Source, at: usize) -> bool {
    source.statements[at].roles.has_any(&[Role::Branch, Role::Fallback])
}

/// Whether a statement of a test is in a callback, rather than in the test's own body.
fn is_in_closure(source: &Source, at: usize, outer: &Place) -> bool {
    let mut between = source.ancestors(at).take_while(|&ancestor| Some(ancestor) != outer.test);
    outer.test.is_some() && between.any(|ancestor| !source.statements[ancestor].roles.is_control())
}

/// No pattern matches where the parser met an error, so there a name has to do.
fn is_garbled_assertion(source: &Source, at: usize) -> bool {
    let parent = source.tree.nodes[source.statements[at].nodes.start].parent;
    let is_garbled = source.has(at, Role::Error) || source.tree.has(parent, Role::Error);
    let mut words = source.own_names(at).flat_map(tokens::words);
    is_garbled && words.any(|word| among(&word, "assert expect"))
}

/// Calling a function of this file that asserts is an assertion.
fn mark_calls_of_helpers(source: &Source, places: &mut [Place]) {
    let helpers: HashSet<_> =
        places.iter().filter(|place| place.asserts || place.fails).filter_map(|place| place.helper).collect();
    for (at, place) in places.iter_mut().enumerate().filter(|(_, place)| place.in_test_code && !helpers.is_empty()) {
        let roles = source.statements[at].roles;
        if roles.is_control()
            || roles.has_any(&[
                Role::Binding,
                Role::Function,
                Role::Test,
                Role::Import,
                Role::Annotation,
                Role::Definition,
            ])
        {
            continue;
        }
        let own = source.own_tokens(at);
        let callee = own.iter().take_while(|token| !matches!(token.code(), "(" | "{" | "=" | "\"" | ","));
        place.asserts |= callee.filter_map(|token| token.name()).take(3).any(|name| helpers.contains(name));
    }
}

/// The functions of this file that can fail a test, by themselves or through others.
pub fn checking_functions<'a>(source: &Source, places: &[Place<'a>]) -> HashSet<&'a str> {
    let mut functions = HashSet::new();
    loop {
        let known = functions.len();
        for (at, place) in places.iter().enumerate() {
            let helper = place.helper.or(place.function.filter(|_| place.test_name.is_none()));
            let Some(helper) = helper.filter(|helper| !functions.contains(helper)) else { continue };
            if place.asserts || place.fails || (place.function.is_none() && may_check(source, at, &functions)) {
                functions.insert(helper);
            }
        }
        if functions.len() == known {
            return functions;
        }
    }
}

/// Whether a statement that is no assertion may still fail its test on purpose.
pub fn may_check(source: &Source, at: usize, functions: &HashSet<&str>) -> bool {
    let own = source.own_tokens(at);
    let is_called =
        |at: usize| own.get(at + 1).is_some_and(|next| matches!(next.code(), "(" | "!" | "." | "<" | "{" | "::"));
    let checks = |name: &str| tokens::words(name).iter().any(|word| among(word, CHECKING_WORDS));
    let mut names = own.iter().enumerate().filter_map(|(at, token)| Some((at, token.name()?)));
    source.statements[at].roles.has_any(&[Role::Check, Role::Throw])
        || names.any(|(at, name)| functions.contains(name) || (is_called(at) && checks(name)))
}
