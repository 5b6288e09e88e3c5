//! One side of one file, as entries that ignore layout.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use crate::syntax::Token;

/// For looking things up within one run. What is stored comes from [`Entry::identity`].
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Part {
    Test,
    Assertion,
    /// One case of a table.
    Row,
    /// A call in a test that has no assertion, and so checks only that its steps run.
    Step,
    /// A Rust `mod name;` that brings tests into the build.
    Module,
    /// Any other test code.
    #[default]
    Setup,
    /// Code that is not for tests, in a file that also has some.
    Product,
}

#[derive(Default)]
pub struct Entry {
    pub part: Part,
    /// Its tokens, and then those of the constants that it reads.
    pub tokens: Vec<Token>,
    /// The hash of its tokens with each variable replaced by its value.
    pub expanded: u64,
    /// The same with its operands in each other's place.
    pub mirrored: Vec<u64>,
    /// The hash of what an assertion claims, and then those of the weaker claims that follow from that.
    pub claims: Vec<u64>,
    /// What a row is called.
    pub label: Option<Token>,
    /// A row's columns.
    pub cells: Vec<Vec<Token>>,
    pub span: Range<usize>,
    /// Where the constants that it reads are set.
    pub constants: Vec<Range<usize>>,
    /// The entry of the test that it belongs to.
    pub test: Option<usize>,
    /// The function that it is in, if that is not a test.
    pub helper: Option<Rc<str>>,
    /// The block that it is in. Neighbours in one block share this.
    pub block: usize,
    /// The markers over it.
    pub markers: Vec<usize>,
    /// Whether it can fail or says that it is skipped. For a test: whether anything in it does.
    pub can_fail: bool,
}

impl Entry {
    /// Whether it must survive a change.
    pub fn is_guarded(&self) -> bool {
        !matches!(self.part, Part::Setup | Part::Product)
    }

    pub fn identity(&self) -> String {
        identity(&self.tokens)
    }
}

pub fn identity(tokens: &[Token]) -> String {
    tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join("\0")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// A skip or an early exit, perhaps under a condition.
    Skips,
    /// A condition under which alone the entries run.
    Requires,
    Repeats,
    /// A loop over cases that are written out, which are entries of their own.
    RepeatsForRows,
    /// Any other way in which entries come not to count, in words for the finding.
    Voids(&'static str),
}

pub const NEVER_AWAITED: &str = "a plain TestCase calls it, and does not wait for it to run";

impl Effect {
    pub fn is_loop(self) -> bool {
        matches!(self, Effect::Repeats | Effect::RepeatsForRows)
    }
}

/// Something that may keep entries from running, or their failures from counting.
pub struct Marker {
    pub effect: Effect,
    /// Its condition, or its loop's header.
    pub tokens: Vec<Token>,
    /// The same with each variable replaced by its value.
    pub expanded: Vec<Token>,
    pub span: Range<usize>,
}

#[derive(Default)]
pub struct Suite<'a> {
    pub path: &'a str,
    pub text: &'a str,
    /// A test comes before the entries that are in it.
    pub entries: Vec<Entry>,
    pub markers: Vec<Marker>,
    /// The names that each test defines, by its entry.
    pub locals: HashMap<Option<usize>, HashSet<Rc<str>>>,
    /// Where the parser met errors.
    pub errors: Vec<Range<usize>>,
}

impl<'a> Suite<'a> {
    pub fn empty(path: &'a str, text: &'a str) -> Suite<'a> {
        Suite { path, text, ..Suite::default() }
    }

    /// The entries in a test, without those of the tests inside it.
    pub fn body(&self, test: usize) -> impl Iterator<Item = (usize, &Entry)> {
        let after = self.entries.iter().enumerate().skip(test + 1);
        let inside = after.take_while(move |(_, entry)| entry.test.is_some_and(|outer| outer >= test));
        inside.filter(move |(_, entry)| entry.test == Some(test))
    }

    pub fn quote(&self, span: &Range<usize>) -> &'a str {
        self.text.get(span.clone()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct At {
    pub file: usize,
    pub entry: usize,
}

/// All the files of one side of a change.
pub struct Side<'a>(pub Vec<Suite<'a>>);

impl<'a> Side<'a> {
    pub fn entries(&self) -> impl Iterator<Item = (At, &Entry)> {
        self.0.iter().enumerate().flat_map(|(file, suite)| {
            suite.entries.iter().enumerate().map(move |(position, entry)| (At { file, entry: position }, entry))
        })
    }

    pub fn entry(&self, at: At) -> &Entry {
        &self.0[at.file].entries[at.entry]
    }

    pub fn test_of(&self, at: At) -> Option<At> {
        self.entry(at).test.map(|entry| At { entry, ..at })
    }

    pub fn body(&self, test: At) -> impl Iterator<Item = (At, &Entry)> {
        self.0[test.file].body(test.entry).map(move |(entry, found)| (At { entry, ..test }, found))
    }

    pub fn markers(&self, at: At) -> impl Iterator<Item = &Marker> {
        self.entry(at).markers.iter().map(move |&marker| &self.0[at.file].markers[marker])
    }

    pub fn quote(&self, at: At) -> &'a str {
        self.0[at.file].quote(&self.entry(at).span)
    }
}
