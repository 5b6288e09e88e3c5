//! Test integrity: whether a change deletes, alters or switches off a test that was there before.
//!
//! Each side of the change is outlined into entries that ignore layout. Every old test and assertion must find a
//! partner on the new side, in any file, that runs at least as surely as it did.

mod claims;
mod comparison;
mod conditions;
mod data;
mod discovery;
pub mod division;
mod doctests;
mod loops;
mod outline;
mod pairing;
mod respelling;
mod runner;
mod suite;
mod symbols;
mod whole_file;

use std::collections::HashSet;

use shipwheel_core::text::among;

use self::comparison::Comparison;
use self::outline::Setting;
use self::pairing::Pairs;
use self::suite::{Part, Side, Suite};
use self::symbols::Symbols;
use crate::change::FileChange;
use crate::held::Policy;
use crate::language::Language;
use crate::report::Report;
use crate::syntax::Source;
use crate::{kinds, paths};

pub fn report(changes: &[FileChange], policy: &Policy, report: &mut Report) {
    // A runner script is held, so a person judges any change to it.
    let changes: Vec<_> = changes.iter().filter(|change| !is_runner(change, policy)).collect();
    let old = read(changes.iter().map(|change| Version::before(change)), policy);
    let new = read(changes.iter().map(|change| Version::after(change)), policy);
    whole_file::report(&changes, &old, &new, policy, report);
    let symbols = Symbols::new(&changes);
    doctests::report(&changes, &symbols, report);
    let pairs = Pairs::new(&old, &new, &symbols);
    Comparison { changes: &changes, old: &old, new: &new, pairs: &pairs, symbols: &symbols }.report(policy, report);
}

/// A file on one side of a change.
struct Version<'a> {
    path: &'a str,
    text: &'a str,
    exists: bool,
    /// The change deletes it.
    is_gone: bool,
    /// Rust keeps tests in the product's files, so one that has any on either side is read on both.
    may_hold_tests: bool,
}

impl<'a> Version<'a> {
    fn before(change: &'a FileChange) -> Version<'a> {
        Version {
            path: change.old_path(),
            text: change.old_text(),
            exists: change.before.is_some(),
            is_gone: change.after.is_none(),
            ..Version::after(change)
        }
    }

    fn after(change: &'a FileChange) -> Version<'a> {
        let may_hold_tests = [change.old_text(), change.new_text()].iter().any(|text| text.contains("test"));
        Version {
            path: &change.path,
            text: change.new_text(),
            exists: change.after.is_some(),
            is_gone: false,
            may_hold_tests,
        }
    }

    fn language(&self, policy: &Policy) -> Option<Language> {
        let holds_tests =
            |language: &Language| policy.is_test(self.path) || (*language == Language::Rust && self.may_hold_tests);
        Language::of(self.path, self.text).filter(|language| holds_tests(language) && !kinds::is_fixture(self.path))
    }
}

fn read<'a>(versions: impl Iterator<Item = Version<'a>>, policy: &Policy) -> Side<'a> {
    let versions: Vec<_> = versions.collect();
    let parse = |version: &Version<'a>| {
        Source::parse(version.language(policy).filter(|_| !version.text.is_empty())?, version.text)
    };
    let sources: Vec<_> = versions.iter().map(parse).collect();
    let tests = versions.iter().zip(&sources).filter(|(version, _)| policy.is_test(version.path));
    let skip_aliases: HashSet<_> =
        tests.filter_map(|(_, source)| source.as_ref()).flat_map(outline::skip_aliases).collect();
    let suites = versions.iter().zip(sources).map(|(version, source)| {
        let Version { path, text, .. } = *version;
        let is_test_file = policy.is_test(path);
        match source {
            Some(source) => outline::outline(
                path,
                &source,
                &Setting { is_test_file, skip_aliases: &skip_aliases, shell_stops: policy.shell_stops() },
            ),
            // The parser gave up, so each line has to stay as it is.
            None if version.language(policy).is_some() && !text.is_empty() => {
                Suite { errors: std::iter::once(0..text.len()).collect(), ..data::outline(path, text, true) }
            }
            None if is_test_file && !is_housekeeping(path) && version.exists => {
                data::outline(path, text, version.is_gone)
            }
            None => Suite::empty(path, text),
        }
    });
    Side(suites.collect())
}

fn is_housekeeping(path: &str) -> bool {
    among(paths::stem(path), "README Cargo package package-lock requirements tsconfig")
        || paths::name(path).starts_with('.')
}

/// A script that starts the tests. One that holds them itself is a test, for as long as it still does.
fn is_runner(change: &FileChange, policy: &Policy) -> bool {
    let path = change.old_path();
    let holds_tests = |text| runner::holds_its_tests(path, text);
    policy.runs(path)
        && kinds::is_named_as_plumbing(path)
        && !(holds_tests(change.old_text()) && holds_tests(change.new_text()))
}

fn sides<'a>(change: &'a FileChange, policy: &Policy) -> [Side<'a>; 2] {
    [Version::before(change), Version::after(change)].map(|version| read(std::iter::once(version), policy))
}

/// Whether a change keeps every statement that the file had, and adds nothing but test code.
pub fn only_adds_tests(change: &FileChange, policy: &Policy) -> bool {
    let path = change.path.as_str();
    if change.after.is_none() || change.renamed_from.is_some() || change.symlink {
        return false;
    }
    let is_test = policy.is_test(path);
    if change.before.is_none() && is_test {
        return true;
    }
    let [old, new] = sides(change, policy);
    let product = |side: &Side| {
        side.entries()
            .filter(|(_, entry)| entry.part == Part::Product)
            .map(|(_, entry)| entry.expanded)
            .collect::<Vec<_>>()
    };
    let pairs = Pairs::exact(&old, &new);
    let kept = old.entries().all(|(at, entry)| entry.part == Part::Product || pairs.partner(at).is_some());
    let grew = new.entries().count() > old.entries().count();
    !change.binary && kept && product(&old) == product(&new) && (grew || (is_test && !is_housekeeping(path)))
}

/// Whether a change to a test that a check runs by name adds an assertion and takes nothing away.
pub fn extends_tests(change: &FileChange, policy: &Policy) -> bool {
    let stays_whole = || {
        let mut weakenings = Report::default();
        report(std::slice::from_ref(change), policy, &mut weakenings);
        !is_runner(change, policy)
            && runner::fails_from_anywhere(change.old_text())
            && weakenings.into_violations().is_empty()
    };
    let gains_an_assertion = || {
        let [before, after] = sides(change, policy).map(|side| {
            side.entries().filter(|(_, entry)| matches!(entry.part, Part::Assertion | Part::Row | Part::Step)).count()
        });
        (1..after).contains(&before)
    };
    kinds::is_test(&change.path)
        && (!kinds::is_named_as_plumbing(&change.path) || stays_whole())
        && only_adds_tests(change, policy)
        && gains_an_assertion()
}
