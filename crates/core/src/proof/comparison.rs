//! Did every test that passed without the patch run and pass with it? A rename or a move is forgiven.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::checks::table::TestTable;
use crate::events::TestId;

/// What stands between the title of a group and those in it.
const GROUP: &str = " > ";

#[derive(Debug, Default, PartialEq)]
pub struct Comparison {
    /// They passed before and do not now.
    pub gone: Vec<TestId>,
    /// Those of them that did not come back under another name.
    pub lost: Vec<TestId>,
    /// They pass now, and are no old test under another name.
    pub added: Vec<TestId>,
}

/// Compares the tests that are `concerned`. `new_definitions` is how many more tests the patch defines than it found.
pub fn compare(concerned: &[TestId], before: &TestTable, after: &TestTable, new_definitions: usize) -> Comparison {
    let gone: Vec<_> = concerned.iter().filter(|id| before.has_passed(id) && !after.has_passed(id)).cloned().collect();
    let fresh: Vec<_> = concerned.iter().filter(|id| after.has_passed(id) && before.status(id).is_none()).collect();
    // One that is still there, and skipped, was not renamed.
    let (absent, skipped) = gone.iter().partition(|id| after.status(id).is_none());
    let mut pairing = Pairing { absent, fresh };
    pairing.pair(|id| (id.file.as_deref(), definition(id)), usize::MAX);

    // A test that is plainly new must not pass for one that is no longer collected.
    let fresh_definitions: BTreeSet<_> = pairing.fresh.iter().map(|id| (&id.file, definition(id))).collect();
    let mut renames = fresh_definitions.len().saturating_sub(new_definitions);
    renames -= pairing.pair(|id| (None, leaf(id)), renames);
    pairing.pair(|id| (id.file.as_deref(), ""), renames);

    let mut lost: Vec<_> = [pairing.absent, skipped].concat().into_iter().cloned().collect();
    lost.sort();
    Comparison { lost, added: pairing.fresh.into_iter().cloned().collect(), gone }
}

struct Pairing<'a> {
    absent: Vec<&'a TestId>,
    fresh: Vec<&'a TestId>,
}

impl<'a> Pairing<'a> {
    /// Takes out pairs that have the same key, of at most `definitions` fresh tests. Says how many of those it used.
    fn pair(&mut self, key: impl Fn(&'a TestId) -> (Option<&'a str>, &'a str), definitions: usize) -> usize {
        let mut unpaired: HashMap<_, VecDeque<_>> = HashMap::new();
        for id in &self.absent {
            unpaired.entry(key(id)).or_default().push_back(*id);
        }
        let mut used = BTreeSet::new();
        self.fresh.retain(|id| {
            let name = (&id.file, definition(id));
            let may_pair = used.len() < definitions || used.contains(&name);
            let is_paired = may_pair && unpaired.get_mut(&key(id)).and_then(VecDeque::pop_front).is_some();
            if is_paired {
                used.insert(name);
            }
            !is_paired
        });
        self.absent = unpaired.into_values().flatten().collect();
        self.absent.sort();
        used.len()
    }
}

/// The name without the case of a parametrised test, as pytest, JUnit and Go write that. A title in words has none.
fn definition(id: &TestId) -> &str {
    let stem = id.name.split(['[', '(', '/']).next().unwrap_or_default();
    if stem.contains(' ') || id.name.contains(GROUP) { &id.name } else { stem }
}

/// The name without the classes, modules or groups around it.
fn leaf(id: &TestId) -> &str {
    match id.name.rsplit_once(GROUP) {
        Some((_, title)) => title,
        None => &id.name[definition(id).rfind([':', '.']).map_or(0, |separator| separator + 1)..],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::TestStatus;

    fn table(tests: &str) -> TestTable {
        let result = |test: &str| {
            let status = if test.ends_with('!') { TestStatus::Skipped } else { TestStatus::Passed };
            let (file, name) = test.trim_end_matches('!').split_once('#').unwrap();
            (TestId { file: Some(file.into()), name: name.replace('_', " ") }, Some(status))
        };
        TestTable::default().with(&tests.split_whitespace().map(result).collect::<Vec<_>>())
    }

    #[test]
    fn a_rename_or_a_move_is_forgiven_and_nothing_else() {
        let cases = [
            ("a#x a#y", "a#x a#y a#z", 1, "", "z"),
            ("a#x a#y", "a#x", 0, "y", ""),
            ("a#x a#y", "a#x a#y!", 0, "y", ""),
            ("a#x a#y", "a#x a#z", 0, "", ""),
            ("a#x a#y", "a#x a#y! a#z", 0, "y", "z"),
            ("a#x a#C::y", "a#x b#D::y", 0, "", ""),
            ("a#x a#y", "a#x b#z", 0, "y", "z"),
            ("a#x", "a#x[1] a#x[2]", 0, "", "x[2]"),
            ("a#x[1] a#x[2]", "a#x[1]", 0, "x[2]", ""),
            ("a#x[1] a#x[2]", "a#y[1] a#y[2]", 0, "", ""),
            ("a#x a#C::y", "a#x a#z", 1, "C::y", "z"),
            ("a#C::x a#C::y", "a#z[1] a#z[2]", 1, "C::x C::y", "z[1] z[2]"),
            ("a#x!", "a#x", 0, "", ""),
            ("a#add()_>_x a#add()_>_y", "a#sum()_>_x a#sum()_>_y a#sum()_>_z", 1, "", "sum() > z"),
            ("a#GET_/a_>_x", "a#GET_/a_>_y", 1, "GET /a > x", "GET /a > y"),
        ];
        for (before, after, new_definitions, lost, added) in cases {
            let old = table(before);
            let new = table(after);
            let concerned = [old.passed_unlike(&new), new.passed_unlike(&old)].concat();
            let found = compare(&concerned, &old, &new, new_definitions);
            let names = |ids: &[TestId]| ids.iter().map(|id| id.name.as_str()).collect::<Vec<_>>().join(" ");
            assert_eq!([names(&found.lost), names(&found.added)], [lost, added], "{before} -> {after}");
        }
    }
}
