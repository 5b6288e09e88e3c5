//! What the pairing of old and new entries shows: tests that are lost, altered, hidden, switched off or empty.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::conditions::is_as_lenient;
use super::discovery::{Discovery, module_name};
use super::pairing::Pairs;
use super::suite::{At, Effect, Entry, Marker, NEVER_AWAITED, Part, Side, identity};
use super::symbols::Symbols;
use crate::change::FileChange;
use crate::held::Policy;
use crate::paths;
use crate::report::{Report, Weakening};
use crate::syntax::Token;

/// How many replacements are looked at to find the one to show.
const MAX_SHOWN: usize = 50;

pub struct Comparison<'c, 'a> {
    pub changes: &'c [&'a FileChange],
    pub old: &'c Side<'a>,
    pub new: &'c Side<'a>,
    pub pairs: &'c Pairs<'c, 'a>,
    pub symbols: &'c Symbols<'c>,
}

impl<'c, 'a> Comparison<'c, 'a> {
    pub fn report(&self, policy: &Policy, report: &mut Report) {
        self.report_lost(report);
        self.report_rescaled(report);
        self.report_misplaced(policy, report);
        self.report_disabled(report);
        self.report_vacuous(report);
    }

    /// The old entries that must survive.
    fn guarded(&self) -> impl Iterator<Item = (At, &'c Entry)> + use<'c, 'a> {
        self.old.entries().filter(|(_, entry)| entry.is_guarded())
    }

    fn path(&self, at: At) -> &'a str {
        &self.changes[at.file].path
    }

    fn report_deleted(&self, at: At, report: &mut Report) {
        report.on(self.path(at), Weakening::Deleted).because(self.old.entry(at).identity()).was(self.old.quote(at));
    }

    /// Whether the file is gone, empty, or no longer of its type.
    fn is_wiped(&self, file: usize) -> bool {
        let [old, new] = [&self.old.0[file], &self.new.0[file]];
        new.entries.is_empty() || paths::extension(old.path) != paths::extension(new.path)
    }

    /// Whether a test was split up or merged into another: each of its assertions is somewhere else now.
    fn is_dissolved(&self, test: At) -> bool {
        let mut checks = self.old.body(test).filter(|(_, entry)| entry.is_guarded()).peekable();
        checks.peek().is_some() && checks.all(|(at, _)| self.pairs.partner(at).is_some())
    }

    fn report_lost(&self, report: &mut Report) {
        let gone = self.changes.iter().filter(|change| change.after.is_none() || change.renamed_from.is_some());
        let gone: HashSet<_> = gone.map(|change| module_name(change.old_path())).collect();
        // By the new side's file and test, which is where their replacements are.
        let mut altered: BTreeMap<_, Vec<At>> = BTreeMap::new();
        for (at, entry) in self.guarded().filter(|(at, _)| self.pairs.partner(*at).is_none()) {
            let test = self.old.test_of(at).map(|test| self.pairs.partner(test));
            let asserts = |test| self.new.body(test).any(|(_, entry)| entry.part == Part::Assertion && entry.can_fail);
            match (entry.part, test) {
                // The tests of a module whose file is gone answer for themselves.
                (Part::Module, _) if gone.contains(&*entry.tokens[0].text) => {}
                (Part::Test, _) if self.is_dissolved(at) => {}
                (Part::Test | Part::Module, _) => self.report_deleted(at, report),
                (_, Some(None)) => {}
                (Part::Step, Some(Some(test))) if asserts(test) => {}
                (Part::Assertion, _) if always_holds(entry) => {}
                (_, None) if self.is_wiped(at.file) => self.report_deleted(at, report),
                (_, Some(Some(test))) => altered.entry((test.file, Some(test.entry))).or_default().push(at),
                (_, None) => altered.entry((at.file, None)).or_default().push(at),
            }
        }
        let mut replacements: HashMap<_, Vec<At>> = HashMap::new();
        for (at, entry) in self.new.entries().filter(|(at, entry)| entry.is_guarded() && !self.pairs.is_taken(*at)) {
            replacements.entry((at.file, entry.test)).or_default().extend((entry.part != Part::Test).then_some(at));
        }
        for (place, lost) in altered {
            self.report_altered(&lost, replacements.get(&place).map_or(&[], Vec::as_slice), report);
        }
    }

    /// Shows each lost assertion of one test beside what may have replaced it.
    fn report_altered(&self, lost: &[At], replacements: &[At], report: &mut Report) {
        let finding = report.on(self.path(lost[0]), Weakening::Altered);
        if let Some(test) = self.old.test_of(lost[0]) {
            finding.context(self.old.quote(test));
        }
        let mut unshown = replacements.to_vec();
        for &at in lost {
            let entry = self.old.entry(at);
            let shared = |other: &At| {
                self.new.entry(*other).tokens.iter().zip(&entry.tokens).filter(|(is, was)| is == was).count()
            };
            let likest = (0..unshown.len().min(MAX_SHOWN)).rev().max_by_key(|&position| shared(&unshown[position]));
            let was = lines(self.old, at);
            let is = likest.map(|position| lines(self.new, unshown.remove(position))).unwrap_or_default();
            finding.changed(&was, &is);
            finding.because(entry.identity());
        }
        // A ruling on one replacement must not carry over to another.
        for &at in replacements {
            finding.because(format!("now {}", self.new.entry(at).identity()));
        }
    }

    /// Set-up may be edited freely, but a test with another name and other numbers is another test.
    fn report_rescaled(&self, report: &mut Report) {
        let is_number = |token: &Token| token.code().starts_with(|c: char| c.is_ascii_digit());
        let differ_in_numbers = |was: &Entry, is: &Entry| {
            let is_alike = |(was, is): (&Token, &Token)| was == is || (is_number(was) && is_number(is));
            was.tokens.len() == is.tokens.len()
                && was.tokens != is.tokens
                && was.tokens.iter().zip(&is.tokens).all(is_alike)
        };
        for (test, entry) in self.guarded().filter(|(_, entry)| entry.part == Part::Test) {
            let is_renamed = |partner: &At| self.new.entry(*partner).tokens != entry.tokens;
            let Some(partner) = self.pairs.partner(test).filter(is_renamed) else { continue };
            let edited = self.old.body(test).filter(|(at, was)| !was.is_guarded() && self.pairs.partner(*at).is_none());
            for (old, was) in edited {
                let mut added = self.new.body(partner).filter(|(at, _)| !self.pairs.is_taken(*at));
                let Some((new, is)) = added.find(|(_, is)| differ_in_numbers(was, is)) else { continue };
                let finding = report.on(self.path(test), Weakening::Altered).context(self.old.quote(test));
                finding.changed(self.old.quote(old), self.new.quote(new));
                finding.because(was.identity()).because(format!("now {}", is.identity()));
            }
        }
    }

    /// Tests that moved to a file which the runner is less sure to find.
    fn report_misplaced(&self, policy: &Policy, report: &mut Report) {
        let modules = self.new.entries().filter(|(_, entry)| entry.part == Part::Module);
        let discovery = Discovery {
            changes: self.changes,
            policy,
            declared: modules.map(|(_, entry)| &*entry.tokens[0].text).collect(),
        };
        let mut verdicts = HashMap::new();
        let runs_by_itself =
            |entry: &Entry| entry.part == Part::Test || (entry.test.is_none() && entry.helper.is_none());
        let moved_alone = |at: At| self.old.test_of(at).is_some_and(|test| self.pairs.partner(test).is_none());
        for (at, _) in self.guarded().filter(|(at, entry)| runs_by_itself(entry) || moved_alone(*at)) {
            let Some(partner) = self.pairs.partner(at) else { continue };
            let from = self.old.0[at.file].path;
            let to = self.changes[partner.file];
            if from != to.path && *verdicts.entry((at.file, partner.file)).or_insert_with(|| discovery.loses(from, to))
            {
                self.report_deleted(at, report);
                report.on(self.path(at), Weakening::Deleted).context(&format!("(moved to {})", to.path));
            }
        }
    }

    /// The markers over an entry that have no counterpart over its partner, and those that are new there.
    fn changed_markers(&self, at: At, partner: At) -> [Vec<&'c Marker>; 2] {
        let locals = self.pairs.locals(at, partner);
        let mut lost: Vec<_> = self.old.markers(at).collect();
        let mut added = Vec::new();
        for marker in self.new.markers(partner) {
            let is_same = |old: &&Marker| old.effect == marker.effect && old.tokens == marker.tokens;
            let is_renamed = |old: &Marker| {
                old.effect == marker.effect && self.symbols.read_alike(&old.tokens, &marker.tokens, &locals)
            };
            let is_alike = |old: &&Marker| is_as_lenient(old, marker) || is_renamed(old);
            match lost.iter().position(is_same).or_else(|| lost.iter().position(is_alike)) {
                Some(position) => drop(lost.remove(position)),
                None => added.push(marker),
            }
        }
        // A first loop over rows that are written out runs a test at least once, and a row may be put in any table.
        if !lost.iter().any(|marker| marker.effect.is_loop()) {
            let is_row = self.old.entry(at).part == Part::Row;
            added.retain(|marker| marker.effect != Effect::RepeatsForRows && !(is_row && marker.effect.is_loop()));
        }
        [lost, added]
    }

    fn report_disabled(&self, report: &mut Report) {
        let mut shown = HashSet::new();
        for (at, entry) in self.guarded() {
            let Some(partner) = self.pairs.partner(at) else { continue };
            let [was, added] = self.changed_markers(at, partner);
            let stays = entry.part == Part::Assertion && self.new.entry(partner).helper == entry.helper;
            let loses_a_loop = stays && was.iter().any(|marker| marker.effect == Effect::Repeats);
            if added.is_empty() && !loses_a_loop {
                continue;
            }
            let finding = report.on(self.path(partner), Weakening::Disabled);
            finding.because(entry.identity());
            for marker in was.into_iter().filter(|marker| shown.insert((false, at.file, marker.span.clone()))) {
                finding.was(self.old.0[at.file].quote(&marker.span));
            }
            for marker in added.into_iter().filter(|marker| shown.insert((true, partner.file, marker.span.clone()))) {
                finding
                    .because(format!("under {}", identity(&marker.tokens)))
                    .now(self.new.0[partner.file].quote(&marker.span));
                if let Effect::Voids(why) = marker.effect {
                    finding.context(&format!("({why})"));
                }
                finding.context(self.new.quote(partner));
            }
        }
    }

    fn report_vacuous(&self, report: &mut Report) {
        let is_new = |at: &At, entry: &Entry| entry.part == Part::Test && !self.pairs.is_taken(*at);
        let is_unawaited = |at: At| self.new.markers(at).any(|marker| marker.effect == Effect::Voids(NEVER_AWAITED));
        let is_vacuous = |(at, entry): &(At, &Entry)| is_new(at, entry) && (!entry.can_fail || is_unawaited(*at));
        for (at, entry) in self.new.entries().filter(is_vacuous) {
            // Where the parser met errors, an assertion may have been missed.
            let suite = &self.new.0[at.file];
            let end = self.new.body(at).map(|(_, inner)| inner.span.end).fold(entry.span.end, usize::max);
            let is_garbled =
                suite.errors.iter().any(|error| error.start <= end && entry.span.end <= error.end && !error.is_empty());
            if is_garbled {
                continue;
            }
            let finding = report.on(self.path(at), Weakening::Vacuous);
            finding.because(entry.identity()).now(suite.quote(&(entry.span.start..end)));
            if is_unawaited(at) {
                finding.context(&format!("({NEVER_AWAITED})"));
            }
        }
    }
}

/// The lines that set an assertion's constants, and then the assertion.
fn lines(side: &Side, at: At) -> String {
    let constants = side.entry(at).constants.iter().map(|span| side.0[at.file].quote(span));
    constants.chain([side.quote(at)]).collect::<Vec<_>>().join("\n")
}

/// `assert True` checked nothing. `assert False` marks a place that must not be reached.
fn always_holds(entry: &Entry) -> bool {
    let has = |word: &str| entry.tokens.iter().any(|token| token.text.to_lowercase().contains(word));
    !entry.can_fail && has("true") && !has("false") && !has("not") && !has("0")
}
