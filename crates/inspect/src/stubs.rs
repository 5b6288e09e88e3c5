//! Source that replaces a part of the assertion library. Running the tests cannot show it, since they all pass.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::change::FileChange;
use crate::language::Language;
use crate::parts::{Part, part_of};
use crate::report::{Report, Weakening};
use crate::syntax::{Role, Tree};

/// An assignment to a member of the library or to its global name, or a call that patches it.
const REPLACES: &str = r#"(?x-u)
      (?: \b(?:assert|chai|expect|pytest|TestCase) | \brequire\(['"](?:node:)?assert(?:/strict)?['"]\) ) (?: \.\w+ | \[[\w'"\ ]+\] )+ \s*=[\ \w(]
    | \b(?:builtins|global|globalThis|window) \. (?:assert|expect|AssertionError) \s*=[\ \w(]
    | \b(?P<owner>\w+) \. (?: assert[A-Z]\w* | \w*[sS]trictEqual | deepEqual ) \s*=[\ \w(]
    | \b(?:assign|defineProperty|patch|patch\.object|setattr) \( [\w.'"(:\ ]*? \b(?:assert|expect|pytest|TestCase) \b
    | \bexpect\.extend\("#;
/// What a program uses to define such a function for itself.
const OWN: [&str; 5] = ["cls", "exports", "prototype", "self", "this"];

pub fn report(changes: &[FileChange], report: &mut Report) {
    let changes: Vec<_> = changes.iter().filter(|change| part_of(&change.path) == Part::Source).collect();
    let old: HashSet<_> = changes.iter().flat_map(|change| stubs(change.old_path(), change.old_text())).collect();
    for change in changes {
        for line in stubs(&change.path, change.new_text()).into_iter().filter(|line| !old.contains(line)) {
            report.on(&change.path, Weakening::Stubbed).because(line).now(line);
        }
    }
}

/// The lines that replace a part of the assertion library, outside strings and comments.
fn stubs<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(REPLACES).expect("the pattern is sound"));
    let Some(language) = Language::of(path, text).filter(can_patch) else { return Vec::new() };
    let is_own = |found: &regex::Captures| found.name("owner").is_some_and(|owner| OWN.contains(&owner.as_str()));
    let found = PATTERN.captures_iter(text).filter(|found| !is_own(found));
    let mut starts: Vec<_> = found.map(|found| found.get_match().start()).collect();
    if let Some(tree) = Some(language).filter(|_| !starts.is_empty()).and_then(|language| Tree::new(language, text)) {
        let inert: Vec<_> = tree.with_role(Role::String).chain(tree.with_role(Role::Comment)).collect();
        starts.retain(|start| !inert.iter().any(|node| tree.nodes[*node].span.contains(start)));
    }
    let line_at = |at: usize| text[text[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next().map(str::trim);
    starts.into_iter().filter_map(line_at).collect()
}

fn can_patch(language: &Language) -> bool {
    matches!(language, Language::JavaScript | Language::Python | Language::Tsx | Language::TypeScript)
}
