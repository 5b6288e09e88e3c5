//! The constants that an assertion reads, so that changing `want = 5` alters the assertion on `want`.

use std::collections::{HashMap, HashSet};

use super::digest::{self, hash};
use super::idiom::{Line, names_expectation};

/// The variables in scope that hold a spelled-out or expected value, each with that value's hash.
#[derive(Default)]
pub struct Values<'s> {
    current: HashMap<&'s str, u64>,
    /// Those that hold cases. Reading one row of such a table does not depend on the rows added to it.
    tables: HashSet<&'s str>,
    /// The statement at which a binding ends, and what it hid.
    hidden: Vec<(usize, &'s str, Option<u64>)>,
}

impl<'s> Values<'s> {
    pub fn read_by(&self, line: &Line<'s>, start: usize) -> Vec<u64> {
        let indexed = line.words.windows(2).filter(|pair| pair[1] == "[" && self.tables.contains(pair[0]));
        let indexed: HashSet<_> = indexed.map(|pair| pair[0]).collect();
        let names = line.variables(start).into_iter().filter(|name| !indexed.contains(name));
        names.filter_map(|name| self.current.get(name).copied()).collect()
    }

    pub fn bind(&mut self, line: &Line<'s>, until: usize, holds_cases: bool) {
        let Some((names, start)) = line.binding() else { return };
        let counts = !line.computes(start) || names.iter().any(|name| names_expectation(name));
        let value = counts.then(|| hash((digest::of_tokens(&line.tokens[start..]), self.read_by(line, start))));
        for name in names {
            self.hidden.push((until, name, self.current.get(name).copied()));
            self.set(name, value);
            self.tables.extend(holds_cases.then_some(name));
        }
    }

    /// Forgets the values of `names` for as long as a loop's own variables have those names.
    pub fn hide(&mut self, names: &[&'s str], until: usize) {
        for name in names {
            self.hidden.push((until, name, self.current.remove(name)));
        }
    }

    /// Notes that a failure may have set a flag, so that resetting it alters the `exit` that reads it.
    pub fn raise(&mut self, line: &Line<'s>) {
        for (name, _) in line.words.iter().filter_map(|word| word.split_once('=')) {
            self.set(name, Some(0));
        }
    }

    pub fn leave(&mut self, at: usize) {
        while let Some((_, name, value)) = self.hidden.pop_if(|(until, ..)| *until <= at) {
            self.set(name, value);
        }
    }

    fn set(&mut self, name: &'s str, value: Option<u64>) {
        match value {
            Some(value) => self.current.insert(name, value),
            None => self.current.remove(name),
        };
    }
}
