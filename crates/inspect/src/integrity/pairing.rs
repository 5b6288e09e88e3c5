//! Finds, for each entry before a change, the entry that it became. Each pass takes what the surer ones left.

use std::collections::{HashMap, HashSet, VecDeque};

use shipwheel_core::text::among;

use super::respelling;
use super::suite::{At, Entry, Part, Side, hash};
use super::symbols::{Locals, Symbols, is_subsequence};
use crate::syntax::{Kind, Token, tokens};

/// How many entries each one is compared with, token by token, before it counts as altered.
const MAX_CANDIDATES: usize = 300;
/// A new column with one of these words can switch its row off.
const DISABLING_WORDS: &str = "skip skipped xfail ignore pending todo disabled marks err error fail fails only";
const CONSUMING_WORDS: &str = "acquire call delete increment insert next poll pop push put read receive received recv \
    remove send shift take write";

pub struct Pairs<'p, 'a> {
    old: &'p Side<'a>,
    new: &'p Side<'a>,
    partners: HashMap<At, At>,
    taken: HashSet<At>,
}

impl<'p, 'a> Pairs<'p, 'a> {
    /// Pairs only what reads the same.
    pub fn exact(old: &'p Side<'a>, new: &'p Side<'a>) -> Pairs<'p, 'a> {
        let mut pairs = Pairs { old, new, partners: HashMap::new(), taken: HashSet::new() };
        pairs.pair_tests();
        pairs.pair_unchanged();
        pairs
    }

    /// Also pairs what checks the same in other words, or in another place.
    pub fn new(old: &'p Side<'a>, new: &'p Side<'a>, symbols: &Symbols) -> Pairs<'p, 'a> {
        let mut pairs = Pairs::exact(old, new);
        pairs.pair_reworded(symbols);
        pairs.pair_moved(symbols);
        pairs.pair_duplicates();
        pairs
    }

    pub fn partner(&self, old: At) -> Option<At> {
        self.partners.get(&old).copied()
    }

    pub fn is_taken(&self, new: At) -> bool {
        self.taken.contains(&new)
    }

    pub fn locals(&self, old: At, new: At) -> Locals<'p> {
        let of = |side: &'p Side, at: At| {
            let entry = side.entry(at);
            side.0[at.file].locals.get(&if entry.part == Part::Test { Some(at.entry) } else { entry.test })
        };
        Locals { old: of(self.old, old), new: of(self.new, new) }
    }

    fn join(&mut self, old: At, new: At) {
        self.partners.insert(old, new);
        self.taken.insert(new);
    }

    /// The entries that have no partner yet: the old ones, those that must survive first, and the new ones.
    fn free(&self, wanted: impl Fn(&Entry) -> bool) -> [Vec<At>; 2] {
        let old = self.old.entries().filter(|(at, entry)| wanted(entry) && !self.partners.contains_key(at));
        let new = self.new.entries().filter(|(at, entry)| wanted(entry) && !self.taken.contains(at));
        let mut old: Vec<_> = old.map(|(at, _)| at).collect();
        old.sort_by_key(|&at| !self.old.entry(at).is_guarded());
        [old, new.map(|(at, _)| at).collect()]
    }

    /// Pairs, in order, the free entries that have the same key and that `fits` accepts.
    fn pair_by(
        &mut self,
        wanted: impl Fn(&Entry) -> bool,
        key: impl Fn(&Self, &Side, At) -> Option<u64>,
        fits: impl Fn(&Self, At, At) -> bool,
    ) {
        let [old, new] = self.free(wanted);
        let mut candidates: HashMap<u64, VecDeque<At>> = HashMap::new();
        for at in new.into_iter().filter(|_| !old.is_empty()) {
            key(self, self.new, at).into_iter().for_each(|key| candidates.entry(key).or_default().push_back(at));
        }
        for at in old {
            let Some(queue) = key(self, self.old, at).and_then(|key| candidates.get_mut(&key)) else { continue };
            let found = queue.iter().take(MAX_CANDIDATES).position(|&candidate| fits(self, at, candidate));
            if let Some(partner) = found.and_then(|position| queue.remove(position)) {
                self.join(at, partner);
            }
        }
    }

    fn pair_tests(&mut self) {
        let name = |side: &Side, at: At| hash(&side.entry(at).tokens);
        self.pair_tests_by(|side, at| Some(hash((at.file, name(side, at), body(side, at), marks(side, at)))));
        self.pair_tests_by(|side, at| Some(hash((name(side, at), body(side, at)))));
        self.pair_tests_by(|side, at| Some(hash((at.file, name(side, at)))));
        self.pair_tests_by(body);
        self.pair_tests_by(|side, at| Some(name(side, at)));
        self.pair_similar_tests();
    }

    fn pair_tests_by(&mut self, key: impl Fn(&Side, At) -> Option<u64>) {
        self.pair_by(|entry| entry.part == Part::Test, |_, side, at| key(side, at), |_, _, _| true);
    }

    /// A test that was renamed and edited is the new one with which it shares most, if that is half of it.
    fn pair_similar_tests(&mut self) {
        let [old, new] = self.free(|entry| entry.part == Part::Test);
        let shapes =
            |side: &Side, test: At| side.body(test).map(|(_, entry)| shape(&entry.tokens)).collect::<HashSet<_>>();
        let new: Vec<_> = new.into_iter().filter(|_| !old.is_empty()).map(|at| (at, shapes(self.new, at))).collect();
        for test in old {
            let had = shapes(self.old, test);
            let free = new.iter().filter(|(at, _)| !self.taken.contains(at)).take(MAX_CANDIDATES);
            let best = free.map(|(at, has)| (had.intersection(has).count(), std::cmp::Reverse((has.len(), *at)))).max();
            if let Some((_, std::cmp::Reverse((_, partner)))) =
                best.filter(|&(shared, _)| shared > 0 && shared * 2 >= had.len())
            {
                self.join(test, partner);
            }
        }
    }

    /// The new side's test that an entry is in or, outside tests, its file. `None` if that test is gone.
    fn home(&self, side: &Side, at: At) -> Option<u64> {
        match side.test_of(at) {
            Some(test) if std::ptr::eq(side, self.old) => Some(hash(self.partner(test)?)),
            Some(test) => Some(hash(test)),
            None => Some(hash(at.file)),
        }
    }

    /// An assertion has to stay in its test: the same words elsewhere may check something else.
    fn pair_unchanged(&mut self) {
        let text = |side: &Side, at: At| hash(&side.entry(at).tokens);
        let surely = |pairs: &Self, side: &Side, at: At| {
            let Entry { expanded, claims, .. } = side.entry(at);
            Some(hash((pairs.home(side, at)?, text(side, at), expanded, claims, marks(side, at))))
        };
        self.pair_by(is_statement, surely, Self::stays_guarded);
        self.pair_by(
            is_statement,
            |pairs, side, at| Some(hash((pairs.home(side, at)?, text(side, at), marks(side, at)))),
            Self::stays_guarded,
        );
        self.pair_by(
            is_statement,
            |pairs, side, at| Some(hash((pairs.home(side, at)?, text(side, at)))),
            Self::stays_guarded,
        );
        let is_shared = |entry: &Entry| is_statement(entry) && entry.test.is_none() && entry.part != Part::Module;
        self.pair_by(is_shared, |_, side, at| Some(text(side, at)), Self::stays_guarded);
    }

    fn stays_guarded(&self, old: At, new: At) -> bool {
        !is_assertion(self.old.entry(old)) || is_assertion(self.new.entry(new))
    }

    fn pair_reworded(&mut self, symbols: &Symbols) {
        let home = |pairs: &Self, side: &Side, at| pairs.home(side, at);
        self.pair_by(is_check, home, |pairs, old, new| {
            pairs.stays_guarded(old, new) && pairs.checks_the_same(old, new, symbols)
        });
        self.pair_by(|entry| entry.part == Part::Row, home, |pairs, old, new| pairs.gains_columns(old, new, symbols));
    }

    fn checks_the_same(&self, old: At, new: At, symbols: &Symbols) -> bool {
        let [was, is] = [self.old.entry(old), self.new.entry(new)];
        // Two variables that were made alike are still two, so one in place of the other is no extraction.
        let is_extraction =
            was.expanded == is.expanded && (was.tokens == is.tokens || shape(&was.tokens) != shape(&is.tokens));
        let is_mirrored =
            was.mirrored.contains(&is.expanded) && was.tokens.iter().all(|token| is.tokens.contains(token));
        is_extraction
            || is_mirrored
            || was.claims.first().is_some_and(|claim| is.claims.contains(claim))
            || respelling::plans_more(&was.tokens, &is.tokens)
            || symbols.read_alike(&was.tokens, &is.tokens, &self.locals(old, new))
    }

    fn gains_columns(&self, old: At, new: At, symbols: &Symbols) -> bool {
        let [was, is] = [self.old.entry(old), self.new.entry(new)]
            .map(|entry| entry.cells.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let disables = |cell: &&[Token]| {
            let is_off = cell.last().is_some_and(|value| among(value.code(), "false False nil None null"));
            !is_off
                && cell.iter().filter_map(Token::name).flat_map(tokens::words).any(|word| among(&word, DISABLING_WORDS))
        };
        let locals = self.locals(old, new);
        // A wider row under another label may be a new case, beside the old one with another expectation.
        let label = &self.old.entry(old).label;
        (label.is_none() || *label == self.new.entry(new).label)
            && is_subsequence(&was, &is, |was, is| symbols.read_alike(was, is, &locals))
            && !is.iter().filter(|cell| !was.contains(cell)).any(disables)
    }

    /// An assertion may move to another test if it checks the same values there, or to a helper that its test calls.
    fn pair_moved(&mut self, symbols: &Symbols) {
        let may_move = |pairs: &Self, old: At, new: At| {
            let target = pairs.new.entry(new);
            target.test.is_some()
                || target.part == Part::Row
                || pairs.old.entry(old).test.is_none()
                || pairs.calls_helper(old, new)
        };
        self.pair_by(
            is_assertion,
            |_, side, at| Some(side.entry(at).expanded),
            |pairs, old, new| may_move(pairs, old, new) && pairs.checks_the_same(old, new, symbols),
        );
        let is_shared = |pairs: &Self, old: At, new: At| {
            pairs.new.entry(new).part == Part::Row
                || pairs.calls_helper(old, new)
                || pairs.old.entry(old).test.is_none()
        };
        self.pair_by(
            is_assertion,
            |_, side, at| Some(shape(&side.entry(at).tokens)),
            |pairs, old, new| is_shared(pairs, old, new) && pairs.checks_the_same(old, new, symbols),
        );
    }

    /// Whether `new` is in a helper that the test of `old` now calls.
    fn calls_helper(&self, old: At, new: At) -> bool {
        let Some(helper) = &self.new.entry(new).helper else { return false };
        let test = self.old.test_of(old).and_then(|test| self.partner(test));
        test.is_some_and(|test| {
            self.new
                .body(test)
                .any(|(at, entry)| !self.is_taken(at) && entry.tokens.iter().any(|token| token.text == *helper))
        })
    }

    /// A duplicate may go, and takes its twin's partner. Two assertions or rows are twins if no step is between them.
    fn pair_duplicates(&mut self) {
        let mut survivors = HashMap::new();
        let mut lost = Vec::new();
        let mut steps = 0;
        let mut run = 0;
        let mut previous: &[Token] = &[];
        for (at, entry) in self.old.entries() {
            let place = (at.file, entry.block, marks(self.old, at));
            if entry.tokens != previous {
                run += 1;
            }
            previous = &entry.tokens;
            // What reads state, as `queue.len()` does, may be changed by any assertion between the two.
            let reads_state = entry.tokens.windows(2).any(|pair| pair[0].code() == "(" && pair[1].code() == ")");
            let key = match entry.part {
                Part::Test => body(self.old, at).map(|body| hash((place, body))),
                Part::Assertion | Part::Row => {
                    Some(hash((place, steps, reads_state.then_some(run), &entry.tokens, entry.expanded)))
                }
                _ => None,
            };
            if !is_assertion(entry) || takes_a_step(entry) {
                steps += 1;
            }
            match (key, self.partner(at)) {
                (Some(key), Some(_)) => drop(survivors.insert(key, at)),
                (Some(key), None) => lost.push((at, key)),
                (None, _) => {}
            }
        }
        for (at, key) in lost {
            let Some(&twin) = survivors.get(&key) else { continue };
            let mut twins = vec![(at, twin)];
            if self.old.entry(at).part == Part::Test {
                twins.extend(self.old.body(at).zip(self.old.body(twin)).map(|((own, _), (twin, _))| (own, twin)));
            }
            for (own, twin) in twins {
                self.partners.extend(self.partner(twin).map(|partner| (own, partner)));
            }
        }
    }
}

/// Whether an assertion seems to use something up, as `assert reader.next() == 1` does.
fn takes_a_step(entry: &Entry) -> bool {
    entry.tokens.iter().filter_map(Token::name).flat_map(tokens::words).any(|word| among(&word, CONSUMING_WORDS))
}

fn is_statement(entry: &Entry) -> bool {
    !matches!(entry.part, Part::Test | Part::Product)
}

fn is_assertion(entry: &Entry) -> bool {
    matches!(entry.part, Part::Assertion | Part::Row)
}

fn is_check(entry: &Entry) -> bool {
    matches!(entry.part, Part::Assertion | Part::Row | Part::Step)
}

/// The hash of a test's statements, if it has any.
fn body(side: &Side, test: At) -> Option<u64> {
    let statements: Vec<_> = side.body(test).map(|(_, entry)| hash(&entry.tokens)).collect();
    side.body(test).any(|(_, entry)| entry.is_guarded()).then(|| hash(statements))
}

fn marks(side: &Side, at: At) -> u64 {
    hash(side.markers(at).map(|marker| (marker.effect, &marker.tokens)).collect::<Vec<_>>())
}

/// The hash of tokens without their names.
fn shape(tokens: &[Token]) -> u64 {
    hash(tokens.iter().map(|token| (token.kind != Kind::Name).then_some(token)).collect::<Vec<_>>())
}
