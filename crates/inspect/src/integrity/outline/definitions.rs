//! Definitions that replace a test, a table or an assertion, and functions that are never called.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use shipwheel_core::text::among;

use super::file::{File, Voided};
use crate::integrity::suite::NEVER_AWAITED;
use crate::kinds;
use crate::language::Language;
use crate::syntax::{Role, Token};

/// Names that a file can take over to make its assertions do nothing.
const BUILT_IN: &str = "assert assert_eq assert_ne assert_equal assertEqual assertEquals assertSame assertTrue \
    XCTAssertEqual expect it describe grep diff cmp exit [";

/// A second definition of a function or class, or of a table that nothing has read yet.
pub fn redefinitions(file: &File) -> Vec<Voided> {
    let source = file.source;
    let mut defined = HashMap::new();
    let mut found = Vec::new();
    for at in (0..file.places.len()).filter(|&at| file.places[at].in_test_code && !source.has(at, Role::Import)) {
        let parent = source.statements[at].parent;
        let own = source.own_tokens(at);
        let name = defined_name(file, at, &own);
        // A table may be built from itself, and be replaced once it has been read.
        let mut reads: Vec<_> = own.iter().filter(|token| token.name().is_some()).map(|token| &token.text).collect();
        if let Some(position) = reads.iter().position(|&read| Some(read) == name.as_ref()) {
            reads.remove(position);
        }
        for table in reads.into_iter().filter(|read| file.is_table(at, read)) {
            defined.remove(&(parent, table.clone()));
        }
        let Some(name) = name else { continue };
        let mut annotations = source.annotations(at).flat_map(|annotation| source.own_names(annotation));
        let is_overload = annotations.any(|word| among(word, "setter overload register deleter"));
        if let Some(earlier) = defined.remove(&(parent, name.clone())).filter(|_| !is_overload) {
            found.push(Voided {
                why: "it replaces an earlier definition",
                by: at,
                covers: source.block(Some(earlier)),
            });
        }
        let is_variable = source.has(at, Role::Binding) && file.places[at].function.is_none();
        let can_be_replaced = if is_variable { file.is_table(at, &name) } else { last_one_wins(source.language) };
        if can_be_replaced {
            defined.insert((parent, name), at);
        }
    }
    found
}

fn last_one_wins(language: Language) -> bool {
    matches!(language, Language::Python | Language::Ruby | Language::Shell)
}

/// The name that a statement defines or deletes.
fn defined_name(file: &File, at: usize, own: &[Token]) -> Option<Rc<str>> {
    let source = file.source;
    let variable = source.find(at, Role::BindingName).flat_map(|name| source.names_in(name)).next();
    let after_keyword = match own {
        [keyword, name, ..] if source.language == Language::Python && keyword.code() == "class" => name.name(),
        [keyword, name] if keyword.code() == "del" => name.name(),
        _ => None,
    };
    file.places[at].function.or(variable.filter(|_| !source.has(at, Role::Loop))).or(after_keyword).map(Rc::from)
}

/// Functions that check nothing, and take the name of an assertion or of something imported.
pub fn shadowings(file: &File) -> Vec<Voided> {
    let source = file.source;
    let mut imported = HashSet::new();
    let mut found = Vec::new();
    for (at, place) in file.places.iter().enumerate().filter(|(_, place)| place.in_test_code) {
        let parent = source.statements[at].parent;
        if source.has(at, Role::Import) && last_one_wins(source.language) {
            let own = source.own_tokens(at);
            let names = own.iter().enumerate().skip_while(|(_, token)| token.code() != "import");
            let unaliased = names.filter(|(at, _)| own.get(at + 1).is_none_or(|next| !among(next.code(), "as .")));
            imported.extend(unaliased.map(|(_, name)| (parent, name.text.clone())));
        }
        let Some(name) = place.function else { continue };
        let is_taken = among(name, BUILT_IN) || imported.contains(&(parent, Rc::from(name)));
        if is_taken && !file.places[source.block(Some(at))].iter().any(|inner| inner.asserts || inner.fails) {
            found.push(Voided { why: "it takes over a name that the tests use", by: at, covers: source.block(parent) });
        }
    }
    found
}

/// Functions that nothing names, inside a test or in a script that is one.
pub fn uncalled_functions(file: &File) -> Vec<Voided> {
    let source = file.source;
    let is_script = matches!(source.language, Language::Shell | Language::Python | Language::JavaScript)
        && !kinds::is_named_as_plumbing(file.path)
        && !file.has_tests();
    // A method may be called by whoever is given its object.
    let is_method = |at: usize| {
        source.statements[at].parent.is_some_and(|parent| {
            let outer = &file.places[parent];
            outer.function.is_none() && outer.test_name.is_none() && !source.statements[parent].roles.is_control()
        })
    };
    let is_helper = |&at: &usize| {
        let place = &file.places[at];
        place.test_name.is_none()
            && (place.test.is_some() || is_script)
            && !is_method(at)
            && source.annotations(at).next().is_none()
    };
    let helpers: Vec<_> =
        (0..file.places.len()).filter(is_helper).filter_map(|at| Some((at, file.places[at].function?))).collect();
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    let texts = source.tokens.iter().flatten().filter(|_| !helpers.is_empty()).map(|token| &*token.text);
    for name in texts.flat_map(|text| text.split(['(', ' ', '`', ')', ';'])) {
        *mentions.entry(name).or_default() += 1;
    }
    let uncalled = helpers.iter().filter(|(_, name)| mentions.get(name) == Some(&1));
    uncalled.map(|&(at, _)| Voided { why: "nothing calls it", by: at, covers: source.block(Some(at)) }).collect()
}

/// Coroutines in a class whose only base is unittest's `TestCase`. They pass without running.
pub fn unawaited_tests(file: &File) -> Vec<Voided> {
    let source = file.source;
    // Django's class of the same name does wait.
    if source.language != Language::Python || source.tree.text.contains("django") {
        return Vec::new();
    }
    let is_plain = |class: usize| {
        let names: Vec<_> = source.own_names(class).skip(1).collect();
        matches!(names[..], ["TestCase"] | ["unittest", "TestCase"])
    };
    let is_unawaited = |&at: &usize| {
        // Another decorator may run it.
        let only_patches = |annotation| source.own_names(annotation).take(3).any(|name| name == "patch");
        file.places[at].test_name.is_some()
            && source.own_tokens(at).first().is_some_and(|first| first.code() == "async")
            && source.statements[at].parent.is_some_and(is_plain)
            && source.annotations(at).all(only_patches)
    };
    let tests = (0..file.places.len()).filter(is_unawaited);
    tests.map(|at| Voided { why: NEVER_AWAITED, by: at, covers: source.block(Some(at)) }).collect()
}
