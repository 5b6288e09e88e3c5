//! Finds, for each entry before a change, the entry that it became.

use std::collections::{HashMap, HashSet, VecDeque};

use super::digest::hash;
use super::{Entry, Part, Suite};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    pub file: usize,
    pub entry: usize,
}

pub fn entries<'s>(suites: &'s [Suite]) -> impl Iterator<Item = (At, &'s Entry)> {
    let of = |(file, suite): (usize, &'s Suite)| {
        suite.entries.iter().enumerate().map(move |(entry, e)| (At { file, entry }, e))
    };
    suites.iter().enumerate().flat_map(of)
}

#[derive(Default)]
pub struct Pairs {
    partners: HashMap<At, At>,
    taken: HashSet<At>,
}

/// What a test or a statement is known by. Each pass of the pairing compares some of it.
#[derive(Clone, Copy)]
struct Traits {
    at: At,
    own: u64,
    /// A test's statements; a statement's markers.
    detail: u64,
    /// A test's statements up to its first assertion.
    opening: u64,
    /// Whether it may be found in another file.
    moves: bool,
}

type Key = fn(&Traits) -> Option<(Option<usize>, u64, u64)>;

impl Pairs {
    pub fn new(old: &[Suite], new: &[Suite]) -> Pairs {
        let unchanged: Key = |t| Some((Some(t.at.file), t.own, t.detail));
        let moved: Key = |t| t.moves.then_some((None, t.own, t.detail));
        let edited: Key = |t| Some((Some(t.at.file), t.own, 0));
        let moved_and_edited: Key = |t| t.moves.then_some((None, t.own, 0));
        let renamed: Key = |t| Some((None, t.detail, 0));
        let renamed_and_extended: Key = |t| Some((None, t.opening, 0));

        let mut pairs = Pairs::default();
        pairs.pair(
            tests(old),
            tests(new),
            &[unchanged, moved, edited, renamed, renamed_and_extended, moved_and_edited],
        );
        // An assertion has to stay in its test: the same words elsewhere may check something else.
        let mut before = statements(old, |test| pairs.partner(test));
        before.sort_by_key(|traits| old[traits.at.file].entries[traits.at.entry].part == Part::Setup);
        pairs.pair(before, statements(new, Some), &[unchanged, edited, moved, moved_and_edited]);
        pairs
    }

    pub fn partner(&self, old: At) -> Option<At> {
        self.partners.get(&old).copied()
    }

    pub fn is_taken(&self, new: At) -> bool {
        self.taken.contains(&new)
    }

    fn pair(&mut self, mut old: Vec<Traits>, mut new: Vec<Traits>, keys: &[Key]) {
        for key in keys {
            if old.is_empty() {
                return;
            }
            let mut free: HashMap<_, VecDeque<At>> = HashMap::new();
            for (key, traits) in new.iter().filter_map(|traits| Some((key(traits)?, traits))) {
                free.entry(key).or_default().push_back(traits.at);
            }
            old.retain(|traits| {
                let partner = key(traits).and_then(|key| free.get_mut(&key)?.pop_front());
                self.partners.extend(partner.map(|partner| (traits.at, partner)));
                self.taken.extend(partner);
                partner.is_none()
            });
            new.retain(|traits| !self.taken.contains(&traits.at));
        }
    }
}

fn tests(suites: &[Suite]) -> Vec<Traits> {
    let mut bodies: HashMap<At, (u64, Option<u64>)> = HashMap::new();
    for (at, entry) in entries(suites).filter(|(_, entry)| entry.part != Part::Test) {
        // What comes before the test's own entry annotates it.
        let Some(test) = entry.test.filter(|&test| test < at.entry) else { continue };
        let (body, opening) = bodies.entry(At { entry: test, ..at }).or_default();
        *body = hash((*body, entry.hash));
        *opening = opening.or((entry.part == Part::Assertion).then_some(*body));
    }
    let tests = entries(suites).filter(|(_, entry)| entry.part == Part::Test).map(|(at, entry)| {
        let (body, opening) = bodies.get(&at).copied().unwrap_or_default();
        Traits { at, own: entry.hash, detail: body, opening: opening.unwrap_or(body), moves: true }
    });
    tests.collect()
}

/// `identify` gives the place on the new side of the test that a statement is in.
fn statements(suites: &[Suite], identify: impl Fn(At) -> Option<At>) -> Vec<Traits> {
    let statements = entries(suites).filter(|(_, entry)| !matches!(entry.part, Part::Test | Part::Product));
    let traits = statements.filter_map(|(at, entry)| {
        let test = match entry.test {
            Some(entry) => Some(identify(At { entry, ..at })?),
            None => None,
        };
        let (own, detail) = (hash((test, entry.hash)), hash(suites[at.file].covers[at.entry]));
        Some(Traits { at, own, detail, opening: 0, moves: !matches!(entry.part, Part::Module(_)) })
    });
    traits.collect()
}
