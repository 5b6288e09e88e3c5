//! Whether a change leaves a file's old tests as they were, so that running them again would show nothing new.

use std::collections::HashSet;

use shipwheel_core::text::among;

use super::places::{self, Place};
use crate::change::FileChange;
use crate::language::Language;
use crate::parts::{Part, part_of, touched};
use crate::syntax::{Source, Token, tokens};

/// A test with one of these words in a name may change what the tests after it see.
const SHARING_WORDS: &str = "assign chdir define env environ eval exec fake fixture global globals mock mocker modules monkeypatch patch \
    prototype setattr setenv spy stub";

/// Whether the file is its old text and, below its last old test, whole new ones that seem to replace nothing.
///
/// Most runners keep the file's order, so whatever state such a test leaves behind comes too late for the old ones.
pub fn only_gains_tests(change: &FileChange) -> bool {
    let is_test_file = part_of(&change.path) == Part::Test;
    let parse = |text| Source::parse(Language::of(&change.path, text)?, text);
    let (Some(old), Some(new)) = (parse(change.old_text()), parse(change.new_text())) else { return false };
    let old_places = places::of(&old, is_test_file);
    let outside_tests = (0..old_places.len()).filter(|&at| old_places[at].test.is_none());
    let shared: HashSet<_> = outside_tests.flat_map(|at| old.definitions(at)).collect();

    let new_places = places::of(&new, is_test_file);
    let known: HashSet<_> = old_places.iter().filter_map(|place| place.test_name).collect();
    let last_old = new_places.iter().rposition(|place| place.test_name.is_some_and(|name| known.contains(name)));

    let mut rest = String::new();
    let mut copied = 0;
    for at in new_tests(&new, &new_places, &known) {
        if Some(at) < last_old || new.block(Some(at)).any(|inner| may_reach_others(&new.own_tokens(inner), &shared)) {
            return false;
        }
        let span = new.span(at);
        let start = new.annotations(at).map(|annotation| new.span(annotation).start).fold(span.start, usize::min);
        rest += change.new_text().get(copied..start).unwrap_or_default();
        copied = span.end;
    }
    rest += &change.new_text()[copied..];
    if is_test_file {
        written_lines(&rest).eq(written_lines(change.old_text()))
    } else {
        !touched(&change.path, Some(change.old_text()), Some(&rest)).tests
    }
}

/// The outermost statements that are a new test, or a group of nothing else.
fn new_tests(source: &Source, places: &[Place], known: &HashSet<&str>) -> Vec<usize> {
    let mut is_new = vec![false; places.len()];
    for at in (0..places.len()).rev() {
        let is_in_a_test = source.statements[at].parent.is_some_and(|parent| places[parent].test.is_some());
        let is_group = source.own_tokens(at).first().is_some_and(|first| among(first.code(), "class context describe"));
        let mut inside = source.children(Some(at)).peekable();
        is_new[at] = match places[at].test_name {
            _ if is_in_a_test => false,
            Some(name) => !known.contains(name),
            None => is_group && inside.peek().is_some() && inside.all(|child| is_new[child]),
        };
    }
    (0..places.len()).filter(|&at| is_new[at] && source.statements[at].parent.is_none_or(|it| !is_new[it])).collect()
}

/// `shared` are the names that the file defines outside its tests.
fn may_reach_others(statement: &[Token], shared: &HashSet<&str>) -> bool {
    let mut words = statement.iter().filter_map(Token::name).flat_map(tokens::words);
    let codes: Vec<_> = statement.iter().map(Token::code).collect();
    words.any(|word| among(&word, SHARING_WORDS))
        || codes.windows(3).any(|run| matches!(run, [".", _, "="] | [_, "]", "="]))
        || matches!(codes[..], [name, "=", ..] if shared.contains(name))
}

fn written_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty())
}
