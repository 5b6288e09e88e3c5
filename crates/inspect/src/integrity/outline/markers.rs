//! The statements that may keep a file's tests from running, or their failures from counting.

use std::ops::Range;

use super::file::{File, Voided};
use super::tables::Table;
use super::{definitions, shell};
use crate::integrity::suite::Effect;
use crate::language::Language;
use crate::syntax::{Kind, Role, Source, Token};

/// A marker, before its variables are looked up.
pub struct Found {
    pub effect: Effect,
    pub tokens: Vec<Token>,
    /// A loop's header with the rows that are written in it.
    pub with_rows: Option<Vec<Token>>,
    pub span: Range<usize>,
    /// The statements that it is over.
    pub covers: Range<usize>,
}

impl Found {
    fn new(effect: Effect, tokens: Vec<Token>, span: Range<usize>, covers: Range<usize>) -> Found {
        Found { effect, tokens, with_rows: None, span, covers }
    }
}

/// The names that a file gives to a skip, and those of its functions that skip.
pub fn skip_aliases(source: &Source) -> impl Iterator<Item = String> {
    let aliases = source.tree.with_role(Role::SkipAlias).map(|name| source.tree.text_of(name));
    let is_call = |&at: &usize| source.has(at, Role::Skip) && !source.has(at, Role::Annotation);
    let functions = (0..source.statements.len()).filter(is_call).filter_map(|at| {
        let function = source.ancestors(at).find(|&outer| !source.statements[outer].roles.is_control())?;
        let is_special = |at: usize| source.statements[at].roles.has_any(&[Role::Test, Role::MarksTest, Role::SetUp]);
        source
            .name(function, Role::FunctionName)
            .filter(|name| *name != "main" && !is_special(function) && !source.annotations(function).any(is_special))
    });
    aliases.chain(functions).map(str::to_owned)
}

/// The markers that the statement `at` makes by itself.
pub fn of_statement(file: &File, at: usize) -> Vec<Found> {
    let source = file.source;
    let statement = &source.statements[at];
    let mut found = Vec::new();
    for (node, covers) in skips(file, at) {
        let mut tokens = source.tokens_of(source.own_among(at, source.tree.subtree(node)).iter().copied());
        tokens.extend(conditions_over(source, at));
        let start = branches_over(source, at).last().map_or(source.header(at).start, |outer| source.span(outer).start);
        // In `skip if windows?` the condition comes last.
        let end = source.header(at).end;
        let line_end = source.tree.text[end..].find('\n').map_or(source.tree.text.len(), |length| end + length);
        let end = branches_over(source, at).map(|outer| source.span(outer).end.min(line_end)).fold(end, usize::max);
        found.push(Found::new(Effect::Skips, tokens, start..end, covers));
    }
    if !file.places[at].in_test_code {
        return found;
    }
    if statement.roles.has(Role::Loop) {
        let (table, _) = file.listed(at);
        let effect = if table.rows.is_empty() { Effect::Repeats } else { Effect::RepeatsForRows };
        let marker = Found::new(effect, file.loop_header(at, &table), source.header(at), item(source, at));
        found.push(Found { with_rows: Some(file.loop_header(at, &Table::default())), ..marker });
    }
    if statement.roles.has(Role::Branch) {
        // An `else` has a marker of its own.
        let end = source.children(Some(at)).find(|&child| source.has(child, Role::Else)).unwrap_or(statement.end);
        // A bare `else` says nothing of its condition.
        let is_bare = statement.roles.has(Role::Else) && source.own_tokens(at).is_empty();
        let shown = source.header(statement.parent.filter(|_| is_bare).unwrap_or(at));
        found.push(Found::new(Effect::Requires, file.condition(at), shown, at + 1..end));
    }
    if statement.roles.has(Role::Fallback) && !file.places[at].guards_failure {
        found.push(Found::new(Effect::Voids("its failure is ignored"), Vec::new(), source.span(at), item(source, at)));
    }
    let rethrows = |inner: usize| file.places[inner].fails || source.has(inner, Role::Throw);
    let swallows = statement.roles.has(Role::Catch) && !source.children(Some(at)).any(rethrows);
    if let Some(attempt) = statement.parent.filter(|_| swallows) {
        found.push(Found::new(Effect::Voids("it catches the failure"), Vec::new(), source.header(at), attempt + 1..at));
    }
    found
}

/// The markers that only the whole file shows.
pub fn of_file(file: &File) -> Vec<Found> {
    let source = file.source;
    let mut found = Vec::new();
    let mut open = Vec::new();
    for at in (0..source.statements.len()).filter(|&at| source.has(at, Role::Directive)) {
        let word = source.tree.text[source.span(at)].trim_start_matches(['#', ' ']);
        if let Some(start) = open.pop_if(|_| !word.starts_with("if")) {
            found.push(Found::new(Effect::Requires, source.own_tokens(start), source.span(start), start + 1..at));
        }
        if !word.starts_with("endif") {
            open.push(at);
        }
    }
    let mut voided = definitions::redefinitions(file);
    voided.extend(definitions::shadowings(file));
    voided.extend(definitions::uncalled_functions(file));
    voided.extend(definitions::unawaited_tests(file));
    if source.language == Language::Shell {
        voided.extend(shell::unheeded_statuses(file));
    }
    for Voided { why, by, covers } in voided {
        found.push(Found::new(Effect::Voids(why), Vec::new(), source.header(by), covers));
    }
    found
}

/// A statement with all that is in it. An annotation stands for what it annotates.
fn item(source: &Source, at: usize) -> Range<usize> {
    source.block(source.statements[at].parent.filter(|_| source.has(at, Role::Annotation)).or(Some(at)))
}

/// The conditions between a statement and its function, innermost first.
fn branches_over(source: &Source, at: usize) -> impl Iterator<Item = usize> {
    let roles = |outer: usize| source.statements[outer].roles;
    let enclosing = source.ancestors(at).take_while(move |&outer| roles(outer).is_control());
    enclosing.filter(move |&outer| roles(outer).has_any(&[Role::Branch, Role::Fallback, Role::Catch]))
}

fn conditions_over(source: &Source, at: usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    for branch in branches_over(source, at) {
        if !tokens.is_empty() {
            tokens.push(Token::new(Kind::Symbol, "&&"));
        }
        if source.statements[branch].roles.has_any(&[Role::Fallback, Role::Else]) {
            tokens.push(Token::new(Kind::Symbol, "not"));
        }
        tokens.extend(source.own_tokens(branch));
    }
    tokens
}

/// Each node of the statement that skips or leaves, with the statements that this covers.
fn skips(file: &File, at: usize) -> Vec<(usize, Range<usize>)> {
    let source = file.source;
    let parent = source.statements[at].parent;
    let mut skips = Vec::new();
    skips.extend(source.find(at, Role::SkipItem).map(|node| (node, item(source, at))));
    skips.extend(source.find(at, Role::SkipSiblings).map(|node| (node, source.block(parent))));
    skips.extend(source.find(at, Role::SkipFile).map(|node| (node, source.block(None))));
    // Leaving after a failure hides nothing.
    let is_in_guard = parent.is_some_and(|parent| file.places[parent].guards_failure);
    let has_failed =
        || source.children(parent).take_while(|&before| before < at).any(|before| file.places[before].fails);
    if file.places[at].fails || (is_in_guard && has_failed()) {
        return skips;
    }
    if let Some(node) = source.find(at, Role::Skip).next().or_else(|| alias_in(file, at)) {
        skips.push((node, skipped_by(file, at)));
    } else if file.places[at].in_test_code {
        skips.extend(left_by(source, at, Role::Return));
        skips.extend(left_by(source, at, Role::Break));
    }
    skips
}

/// The keyword of a `return` or a `break`, and the statements that it passes over.
fn left_by(source: &Source, at: usize, jump: Role) -> Option<(usize, Range<usize>)> {
    let tree = &source.tree;
    let node = source.find(at, jump).next()?;
    let is_case = |outer| {
        tree.has(outer, Role::Else) && ["case", "default"].iter().any(|word| tree.text_of(outer).starts_with(word))
    };
    let ends_it = |&outer: &usize| {
        let ends_a_break = || jump == Role::Break && (tree.has(outer, Role::Loop) || is_case(outer));
        tree.nodes[outer].roles.has_any(&[Role::Function, Role::Closure]) || ends_a_break()
    };
    // Only a script can leave from outside a function. Elsewhere the parser has lost its place.
    let is_script = matches!(source.language, Language::JavaScript | Language::Php | Language::Ruby | Language::Shell);
    let bound = tree.ancestors(node).find(ends_it).or(is_script.then_some(0))?;
    let end = source.statements[at].end;
    let passed = source.statements[end..].iter().take_while(|later| later.nodes.start < tree.nodes[bound].end).count();
    // What is returned is no part of the condition.
    let keyword = tree.subtree(node).find(|&leaf| source.tokens[leaf].is_some())?;
    Some((keyword, end..end + passed))
}

/// A use of another name for a skip.
fn alias_in(file: &File, at: usize) -> Option<usize> {
    let source = file.source;
    let statement = &source.statements[at];
    let is_helper = file.places[at].function.is_some() && file.places[at].test_name.is_none();
    if is_helper || statement.roles.has_any(&[Role::Import, Role::SkipAlias]) {
        return None;
    }
    let name = |node: usize| source.tokens[node].as_ref().and_then(Token::name);
    statement.own.iter().copied().find(|&node| name(node).is_some_and(|name| file.setting.skip_aliases.contains(name)))
}

/// The rest of the function and, from a set-up function or the top of a file of tests, the tests beside it.
fn skipped_by(file: &File, at: usize) -> Range<usize> {
    let source = file.source;
    if file.places[at].test_name.is_some() || source.has(at, Role::Annotation) {
        return item(source, at);
    }
    let function = source.ancestors(at).find(|&outer| !source.statements[outer].roles.is_control());
    let sets_up = |at: usize| source.has(at, Role::SetUp);
    let is_for_main = |outer| source.own_names(outer).any(|name| name == "__name__");
    match function {
        Some(function) if sets_up(function) || source.annotations(function).any(sets_up) => {
            source.block(source.statements[function].parent)
        }
        // Python runs a whole file before any of its tests.
        None if source.language == Language::Python
            && file.has_tests()
            && !branches_over(source, at).any(is_for_main) =>
        {
            source.block(None)
        }
        _ => at + 1..source.block(function).end,
    }
}
