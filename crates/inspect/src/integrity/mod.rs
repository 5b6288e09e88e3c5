//! Test integrity: whether a change deletes, alters or switches off a test that was there before.
//!
//! Each side of the change is outlined into entries that ignore layout. Every old test and assertion must find a
//! partner on the new side, in any file, that runs at least as surely as it did.

mod data;
mod digest;
mod doctests;
mod idiom;
mod outline;
mod pairing;
mod runner;
mod values;
mod whole_file;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use shipwheel_core::measure::Violation;
use shipwheel_core::text;

use self::digest::hash;
use self::pairing::{At, Pairs};
use super::syntax::Language;
use super::{FileChange, Policy, among, paths};

const MAX_QUOTE_BYTES: usize = 1500;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Test,
    /// An assertion, or a row of cases.
    Assertion,
    /// A Rust `mod name;` that brings tests into the build.
    Module(String),
    /// Any other test code.
    Setup,
    /// Code that is not for tests, in a file that also has some.
    Product,
}

struct Entry {
    part: Part,
    hash: u64,
    span: Range<usize>,
    /// The entry of the test that it belongs to.
    test: Option<usize>,
    in_helper: bool,
}

/// Something that may keep entries from running: a skip, a condition, an early return.
struct Marker {
    hash: u64,
    span: Range<usize>,
    covers: Range<usize>,
}

/// The number of markers over an entry, and the sum of their hashes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Cover(i64, u64);

/// One side of one file.
#[derive(Default)]
struct Suite<'a> {
    path: &'a str,
    text: &'a str,
    entries: Vec<Entry>,
    markers: Vec<Marker>,
    covers: Vec<Cover>,
}

impl<'a> Suite<'a> {
    fn new(path: &'a str, text: &'a str, mut entries: Vec<Entry>, markers: Vec<Marker>) -> Suite<'a> {
        // A test with no assertion checks that its steps run, so each of those counts as one.
        let asserting: HashSet<_> = entries.iter().filter(|e| e.part == Part::Assertion).map(|e| e.test).collect();
        for entry in entries.iter_mut().filter(|entry| entry.part == Part::Setup && entry.test.is_some()) {
            if !asserting.contains(&entry.test) && text[entry.span.clone()].contains('(') {
                entry.part = Part::Assertion;
            }
        }
        let mut covers = vec![Cover::default(); entries.len() + 1];
        for marker in markers.iter().filter(|marker| !marker.covers.is_empty()) {
            covers[marker.covers.start].add(Cover(1, marker.hash));
            covers[marker.covers.end].add(Cover(-1, marker.hash.wrapping_neg()));
        }
        for index in 1..covers.len() {
            let previous = covers[index - 1];
            covers[index].add(previous);
        }
        Suite { path, text, entries, markers, covers }
    }

    fn read(path: &'a str, text: &'a str, is_gone: bool, policy: &Policy) -> Suite<'a> {
        let is_test = policy.is_test(path);
        match Language::of(path, text).filter(|_| !paths::is_fixture(path)) {
            Some(language) if is_test || (language == Language::Rust && text.contains("test")) => {
                outline::outline(path, language, text, is_test)
            }
            None if is_test && !is_housekeeping(path) => data::outline(path, text, is_gone),
            _ => Suite { path, ..Suite::default() },
        }
    }
}

impl Cover {
    fn add(&mut self, other: Cover) {
        *self = Cover(self.0 + other.0, self.1.wrapping_add(other.1));
    }
}

fn is_housekeeping(path: &str) -> bool {
    among(paths::stem(path), "README Cargo package package-lock requirements tsconfig")
        || paths::name(path).starts_with('.')
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Weakening {
    Deleted,
    Altered,
    Disabled,
}

/// The lines to quote, and the hashes that identify the weakening.
type Grounds<'a> = (Vec<&'a str>, Vec<u64>);

#[derive(Default)]
struct Report<'a>(BTreeMap<(&'a str, Weakening), Grounds<'a>>);

impl<'a> Report<'a> {
    fn add(&mut self, file: &'a str, weakening: Weakening, quote: &'a str, hash: u64) {
        let (quotes, hashes) = self.0.entry((file, weakening)).or_default();
        quotes.extend((!quote.is_empty() && quotes.last() != Some(&quote)).then_some(quote));
        hashes.push(hash);
    }

    fn into_violations(self) -> Vec<Violation> {
        let violations = self.0.into_iter().map(|((file, weakening), (quotes, mut hashes))| {
            hashes.sort_unstable();
            let what = match weakening {
                Weakening::Deleted => "A test was deleted or taken out of the run",
                Weakening::Altered => "An existing assertion was removed or altered",
                Weakening::Disabled => "An existing test was skipped or cut short",
            };
            Violation {
                fingerprint: text::fingerprint(format!("{file} {weakening:?} {hashes:?}")),
                file: file.to_owned(),
                title: format!("{what} in {file}"),
                quote: text::head(&quotes.join("\n"), MAX_QUOTE_BYTES).to_owned(),
            }
        });
        violations.collect()
    }
}

pub fn violations(changes: &[FileChange], policy: &Policy) -> Vec<Violation> {
    // A runner script is held, so a person judges any change to it.
    let changes: Vec<_> = changes.iter().filter(|change| !is_runner(change, policy)).collect();
    let old: Vec<_> =
        changes.iter().map(|c| Suite::read(c.old_path(), c.old_text(), c.after.is_none(), policy)).collect();
    let mut report = Report::default();
    whole_file::report(&changes, &old, policy, &mut report);
    doctests::report(&changes, &mut report);
    if old.iter().flat_map(|suite| &suite.entries).any(|entry| entry.part != Part::Product) {
        let new: Vec<_> =
            changes.iter().map(|change| Suite::read(&change.path, change.new_text(), false, policy)).collect();
        let comparison = Comparison { changes: &changes, pairs: Pairs::new(&old, &new), old: &old, new: &new };
        comparison.report_lost(&mut report);
        comparison.report_misplaced(policy, &mut report);
        comparison.report_disabled(&mut report);
    }
    report.into_violations()
}

/// A script that starts the tests. One that holds them itself is a test, for as long as it still does.
fn is_runner(change: &FileChange, policy: &Policy) -> bool {
    let path = change.old_path();
    let holds_tests = |text| runner::holds_its_tests(path, text);
    policy.runs(path)
        && paths::is_named_as_plumbing(path)
        && !(holds_tests(change.old_text()) && holds_tests(change.new_text()))
}

struct Comparison<'c, 'a> {
    changes: &'c [&'a FileChange],
    old: &'c [Suite<'a>],
    new: &'c [Suite<'a>],
    pairs: Pairs,
}

impl<'a> Comparison<'_, 'a> {
    /// The old entries that must survive.
    fn guarded(&self) -> impl Iterator<Item = (At, &Entry)> {
        pairing::entries(self.old).filter(|(_, entry)| !matches!(entry.part, Part::Setup | Part::Product))
    }

    fn report(&self, report: &mut Report<'a>, at: At, weakening: Weakening) {
        let (suite, entry) = (&self.old[at.file], &self.old[at.file].entries[at.entry]);
        report.add(&self.changes[at.file].path, weakening, &suite.text[entry.span.clone()], entry.hash);
    }

    /// Whether the file is gone, empty, or no longer of its type.
    fn is_wiped(&self, file: usize) -> bool {
        let (old, new) = (&self.old[file], &self.new[file]);
        new.entries.is_empty() || paths::extension(old.path) != paths::extension(new.path)
    }

    fn report_lost(&self, report: &mut Report<'a>) {
        let gone = self.changes.iter().filter(|change| change.after.is_none() || change.renamed_from.is_some());
        let gone: HashSet<_> = gone.map(|change| module_name(change.old_path())).collect();
        // The test, or else the file, in which an altered assertion's replacement is to be found.
        let mut altered = BTreeMap::new();
        for (at, entry) in self.guarded().filter(|(at, _)| self.pairs.partner(*at).is_none()) {
            let test = entry.test.map(|entry| self.pairs.partner(At { entry, ..at }));
            match (&entry.part, test) {
                // The tests of a module whose file is gone answer for themselves.
                (Part::Module(name), _) if gone.contains(name.as_str()) => {}
                (Part::Test | Part::Module(_), _) => self.report(report, at, Weakening::Deleted),
                (_, Some(None)) => {}
                _ if test.is_none() && self.is_wiped(at.file) => self.report(report, at, Weakening::Deleted),
                (_, test) => {
                    self.report(report, at, Weakening::Altered);
                    altered
                        .insert(test.flatten().map_or((at.file, None), |test| (test.file, Some(test.entry))), at.file);
                }
            }
        }
        // A ruling on one replacement must not carry over to another.
        for (at, entry) in
            pairing::entries(self.new).filter(|(at, e)| e.part == Part::Assertion && !self.pairs.is_taken(*at))
        {
            if let Some(&file) = altered.get(&(at.file, entry.test)) {
                report.add(&self.changes[file].path, Weakening::Altered, "", hash(("now", entry.hash)));
            }
        }
    }

    /// Tests that moved to a file which the runner is less sure to find.
    fn report_misplaced(&self, policy: &Policy, report: &mut Report<'a>) {
        let declared = pairing::entries(self.new).filter_map(|(_, entry)| match &entry.part {
            Part::Module(name) => Some(name.as_str()),
            _ => None,
        });
        let declared: HashSet<_> = declared.collect();
        let mut verdicts = BTreeMap::new();
        for (at, _) in self.guarded().filter(|(_, e)| e.part == Part::Test || (e.test.is_none() && !e.in_helper)) {
            let Some(partner) = self.pairs.partner(at) else { continue };
            let (from, to) = (self.old[at.file].path, self.new[partner.file].path);
            let hidden = from != to
                && *verdicts.entry((from, to)).or_insert_with(|| {
                    let unbuilt = self.is_unbuilt_rust(partner.file, &declared);
                    unbuilt
                        || is_harder_to_find(from, to)
                        || (policy.runs_unittest() && self.escapes_unittest(from, to))
                        || (policy.selects(from) && !policy.selects(to))
                });
            if hidden {
                self.report(report, at, Weakening::Deleted);
            }
        }
    }

    /// Its discovery takes only `test*.py`, and goes down only into packages.
    fn escapes_unittest(&self, from: &str, to: &str) -> bool {
        let is_found = |path| paths::name(path).starts_with("test") && paths::extension(path) == "py";
        let (above, below) = (paths::folder(from), paths::folder(to));
        let is_package = || self.changes.iter().any(|change| change.path == format!("{below}/__init__.py"));
        let sinks = below.strip_prefix(above).is_some_and(|rest| rest.starts_with('/'));
        is_found(from) && (!is_found(to) || (sinks && !is_package()))
    }

    /// A new Rust file that Cargo does not find and that no `mod` line names.
    fn is_unbuilt_rust(&self, file: usize, declared: &HashSet<&str>) -> bool {
        let change = self.changes[file];
        let (path, name) = (change.path.as_str(), module_name(&change.path));
        let is_new = change.before.is_none() || change.renamed_from.is_some();
        let is_root = among(paths::name(paths::folder(path)), "tests bin") || among(name, "main lib");
        let keeps_name = change
            .renamed_from
            .as_deref()
            .is_some_and(|old| module_name(old) == name && !paths::folder(old).ends_with("tests"));
        let is_named = || {
            let line = format!("mod {name};");
            keeps_name || declared.contains(name) || self.changes.iter().any(|other| other.new_text().contains(&line))
        };
        paths::extension(path) == "rs" && is_new && !is_root && !is_named()
    }

    fn report_disabled(&self, report: &mut Report<'a>) {
        // For each new file, the old entries whose markers differ, and whether there are no fewer of them.
        let mut changed: Vec<Vec<(usize, bool, u64)>> = vec![Vec::new(); self.new.len()];
        for (at, entry) in self.guarded() {
            let Some(partner) = self.pairs.partner(at) else { continue };
            let (was, is) = (self.old[at.file].covers[at.entry], self.new[partner.file].covers[partner.entry]);
            if was != is {
                changed[partner.file].push((partner.entry, is.0 >= was.0, entry.hash));
            }
        }
        let old_markers = self.old.iter().flat_map(|suite| &suite.markers);
        let known: HashSet<_> =
            old_markers.filter(|marker| !marker.covers.is_empty()).map(|marker| marker.hash).collect();
        for (suite, mut changed) in self.new.iter().zip(changed) {
            changed.sort_unstable();
            let worse: Vec<_> = changed.iter().copied().filter(|&(_, no_fewer, _)| no_fewer).collect();
            let covers_any = |marker: &Marker, entries: &[(usize, bool, u64)]| {
                let first = entries.partition_point(|&(entry, ..)| entry < marker.covers.start);
                entries.get(first).is_some_and(|(entry, ..)| marker.covers.contains(entry))
            };
            let blamed = |m: &&Marker| covers_any(m, if known.contains(&m.hash) { &worse } else { &changed });
            for marker in suite.markers.iter().filter(blamed) {
                report.add(suite.path, Weakening::Disabled, &suite.text[marker.span.clone()], marker.hash);
            }
            for (.., hash) in worse {
                report.add(suite.path, Weakening::Disabled, "", hash);
            }
        }
    }
}

fn module_name(path: &str) -> &str {
    if paths::name(path) == "mod.rs" { paths::name(paths::folder(path)) } else { paths::stem(path) }
}

fn is_harder_to_find(from: &str, to: &str) -> bool {
    let is_parked = |path: &str| {
        let hidden = |name: &str| name.starts_with(['.', '_']) && !among(name, "__tests__ __init__.py");
        let for_one_system = paths::extension(path) == "go"
            && paths::stem_words(path)
                .skip(1)
                .any(|word| among(word, "windows darwin linux freebsd plan9 js wasm arm64"));
        for_one_system
            || path.split('/').any(hidden)
            || paths::is_under(path, "archive attic backup disabled ignored node_modules old skip skipped vendor")
    };
    let loses = |has: fn(&str) -> bool| has(from) && !has(to);
    let by_folder = among(paths::extension(to), "py sh bash bats rb java") && loses(paths::in_test_folder);
    let by_name = paths::extension(to) != "rs" && loses(paths::is_named_as_test);
    by_folder || by_name || (is_parked(to) && !is_parked(from))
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
    let sides = [change.old_text(), change.new_text()].map(|text| match Language::of(path, text) {
        Some(Language::Rust) if !paths::is_fixture(path) => [outline::outline(path, Language::Rust, text, is_test)],
        _ => [Suite::read(path, text, false, policy)],
    });
    let [old, new] = &sides;
    let product = |side| pairing::entries(side).filter(|(_, e)| e.part == Part::Product).map(|(_, entry)| entry.hash);
    let pairs = Pairs::new(old, new);
    let kept = pairing::entries(old).all(|(at, entry)| entry.part == Part::Product || pairs.partner(at).is_some());
    let grew = new[0].entries.len() > old[0].entries.len();
    !change.binary && kept && product(old).eq(product(new)) && (grew || (is_test && !is_housekeeping(path)))
}

/// Whether a change to a test that a check runs by name adds an assertion and takes nothing away.
pub fn extends_tests(change: &FileChange, policy: &Policy) -> bool {
    let stays_whole = || {
        !is_runner(change, policy)
            && runner::fails_from_anywhere(change.old_text())
            && violations(std::slice::from_ref(change), policy).is_empty()
    };
    let count = |text| {
        Suite::read(&change.path, text, false, policy).entries.iter().filter(|e| e.part == Part::Assertion).count()
    };
    paths::is_test(&change.path)
        && (!paths::is_named_as_plumbing(&change.path) || stays_whole())
        && only_adds_tests(change, policy)
        && (1..count(change.new_text())).contains(&count(change.old_text()))
}
