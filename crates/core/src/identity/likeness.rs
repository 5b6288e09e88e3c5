//! How alike two issues read, and what follows from that.

use std::collections::{BTreeSet, HashSet};

use crate::task::Task;

/// A title that gains or loses one of these says the same.
const ARTICLES: [&str; 3] = ["a", "an", "the"];
/// Sharing one of these says nothing about two issues.
const COMMON: [&str; 26] = [
    "add",
    "and",
    "as",
    "be",
    "by",
    "create",
    "do",
    "fix",
    "for",
    "from",
    "implement",
    "in",
    "is",
    "issue",
    "it",
    "make",
    "new",
    "of",
    "on",
    "should",
    "story",
    "support",
    "task",
    "to",
    "update",
    "with",
];
/// A shorter text could be any issue's.
const TELLING_WORDS: usize = 3;

/// Least alike first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Title {
    Unrelated,
    /// They share a word.
    Related,
    /// One has all the words of the other, or they share most.
    Close,
    Typo,
    Equal,
}

/// Least alike first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Text {
    Different,
    Overlapping,
    /// One of them has no text of its own.
    Absent,
    /// They are equal, and could be any issue's.
    Generic,
    Similar,
    /// One has all the words of the other.
    Kept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Other,
    Doubt,
    Same,
}

/// An issue, against an item that no issue has claimed. Sorting puts the better match last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    pub title: Title,
    pub text: Text,
    pub has_same_id: bool,
    pub has_shipped: bool,
    /// Nothing shows that the number is in use for a new plan.
    pub may_be_reworded: bool,
    /// In a title with one word of its own, a letter may be all that tells two issues apart.
    pub has_telling_title: bool,
}

impl Likeness {
    /// Taking new work for shipped work drops it without a word, so that needs more evidence than the same mistake
    /// about unfinished work, which review would meet.
    pub fn verdict(self) -> Verdict {
        use {Text::*, Title::*};
        let likely = if self.has_shipped { Verdict::Doubt } else { Verdict::Same };
        match (self.has_same_id, self.title, self.text) {
            (true, Equal, _) | (true, _, Kept) => Verdict::Same,
            (true, Typo, Different) => likely,
            (true, Typo, _) | (true, Close | Related, Generic) => Verdict::Same,
            (true, Close, Different) => Verdict::Doubt,
            (true, _, Different) | (true, Unrelated, Overlapping) => Verdict::Other,
            (true, Unrelated, Absent) if !self.may_be_reworded => Verdict::Other,
            (true, Unrelated, Absent) | (true, Related, Overlapping) => Verdict::Doubt,
            (true, ..) => likely,
            (false, Equal | Typo, Different) | (false, Unrelated, Kept) => Verdict::Doubt,
            (false, Typo, Absent) if !self.has_telling_title => likely,
            (false, Related, Kept) => likely,
            (false, Equal | Typo, _) | (false, _, Kept) => Verdict::Same,
            (false, Close, Absent | Generic | Similar) | (false, Related, Similar) => Verdict::Doubt,
            (false, ..) => Verdict::Other,
        }
    }
}

/// An issue as it is compared.
pub struct Wording {
    title: Vec<String>,
    /// The words of the title that say what it is about.
    pub topic: BTreeSet<String>,
    text: String,
    /// Those of the text, but for the lines that a template gives to other issues too.
    pub words: BTreeSet<String>,
}

impl Wording {
    pub fn of(task: &Task, template: &HashSet<&str>) -> Self {
        let title = title_words(task);
        let own = lines(task).filter(|line| !template.contains(line));
        Self {
            topic: telling(title.iter().cloned()),
            title,
            text: lines(task).collect(),
            words: telling(own.flat_map(words)),
        }
    }

    /// `has_stable_id` is false in a list, where a line is known only by what it says.
    pub fn title_likeness(&self, other: &Self, has_same_id: bool, has_stable_id: bool) -> Title {
        let numbers = |it: &Self| it.topic.iter().filter(|word| has_digit(word)).cloned().collect::<Vec<_>>();
        let (ours, theirs) = (numbers(self), numbers(other));
        let is_in_a_series = !has_same_id && !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let is_shared = |word: &&String| other.topic.iter().any(|other| is_same_word(word, other));
        let shared = self.topic.iter().filter(is_shared).count();
        let most = if has_stable_id { 0.75 } else { 0.6 };
        if !self.title.is_empty() && differ_by_typos(&self.title, &other.title) {
            Title::Typo
        } else if shared == 0 || is_in_a_series {
            Title::Unrelated
        } else if shared >= self.topic.len().min(other.topic.len()) || dice(shared, &self.topic, &other.topic) >= most {
            Title::Close
        } else {
            Title::Related
        }
    }

    pub fn text_likeness(&self, other: &Self) -> Text {
        let shared = self.words.intersection(&other.words).count();
        let fewest = self.words.len().min(other.words.len());
        match dice(shared, &self.words, &other.words) {
            _ if shared == fewest && fewest >= TELLING_WORDS => Text::Kept,
            _ if !self.text.is_empty() && self.text == other.text => Text::Generic,
            _ if self.text.is_empty() || other.text.is_empty() => Text::Absent,
            0.6.. => Text::Similar,
            0.3.. => Text::Overlapping,
            _ => Text::Different,
        }
    }

    /// Against the whole of its file, as that once was.
    pub fn likeness_to_file(&self, file: &str) -> Text {
        let earlier = telling(words(&file.replace("\\n", "\n")));
        match self.words.intersection(&earlier).count() {
            _ if self.words.len() < TELLING_WORDS => Text::Absent,
            shared if shared == self.words.len() => Text::Kept,
            shared if shared * 2 >= self.words.len() => Text::Overlapping,
            _ => Text::Different,
        }
    }
}

/// The lines of the text, but for headings and those that only give its title or its file.
pub fn lines(task: &Task) -> impl Iterator<Item = &str> {
    let mut lines = task.body.lines().map(str::trim).filter(|line| !line.is_empty()).peekable();
    lines.next_if(|first| first.ends_with(task.title.trim()));
    let file = format!("`{}`", task.origin);
    lines.filter(move |line| !line.starts_with('#') && !line.contains(&file))
}

/// Without the issue's own number, as in `Issue 3: Filter cards`, which changes when it is renumbered.
fn title_words(task: &Task) -> Vec<String> {
    let title: Vec<_> = words(&task.title).filter(|word| !ARTICLES.contains(&word.as_str())).collect();
    let id: Vec<_> = words(task.id.as_str()).collect();
    let is_id = |word: &String, id: &String| word.trim_start_matches('0') == id.trim_start_matches('0');
    let after_id = |start: usize| {
        let (number, rest) = title.get(start..)?.split_at_checked(id.len())?;
        (!rest.is_empty() && number.iter().zip(&id).all(|(word, id)| is_id(word, id))).then(|| rest.to_vec())
    };
    let is_labelled = title.first().is_some_and(|label| ["issue", "story", "task"].contains(&label.as_str()));
    after_id(if is_labelled { 1 } else { 0 }).unwrap_or(title)
}

/// Chinese and Japanese have no spaces, so each character counts as a word.
fn words(text: &str) -> impl Iterator<Item = String> {
    let is_ideograph = |c: &char| *c >= '\u{2e80}';
    text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| {
        let letters: Vec<char> = run.to_lowercase().chars().collect();
        letters.chunk_by(|a, b| !is_ideograph(a) && !is_ideograph(b)).map(String::from_iter).collect::<Vec<_>>()
    })
}

fn telling(words: impl Iterator<Item = String>) -> BTreeSet<String> {
    words.filter(|word| !ARTICLES.contains(&word.as_str()) && !COMMON.contains(&word.as_str())).collect()
}

fn differ_by_typos(one: &[String], other: &[String]) -> bool {
    let differing: Vec<_> = one.iter().zip(other).filter(|(one, other)| one != other).collect();
    let are_typos = differing.len() <= 2 && differing.iter().all(|(one, other)| is_typo(one, other));
    one.len() == other.len() && are_typos || one.concat() == other.concat()
}

/// Words that are two slips apart must start alike, or `import` would be a typo of `export`.
fn is_typo(one: &str, other: &str) -> bool {
    let sorted = |word: &str| word.chars().collect::<BTreeSet<_>>();
    let longest = one.chars().count().max(other.chars().count());
    match strsim::osa_distance(one, other) {
        _ if has_digit(one) || has_digit(other) => false,
        1 => longest >= 4 || longest == 3 && (one.len() != other.len() || sorted(one) == sorted(other)),
        2 => longest >= 7 && one.chars().take(3).eq(other.chars().take(3)),
        _ => false,
    }
}

/// As `greet` and `greeting` are.
fn is_same_word(one: &str, other: &str) -> bool {
    let is_stem = |stem: &str, word: &str| stem.len() >= 4 && word.starts_with(stem);
    one == other || is_stem(one, other) || is_stem(other, one) || is_typo(one, other)
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

/// The Sørensen–Dice coefficient: 0 for sets with no word in common, and 1 for equal ones.
fn dice(shared: usize, one: &BTreeSet<String>, other: &BTreeSet<String>) -> f64 {
    2.0 * shared as f64 / (one.len() + other.len()).max(1) as f64
}
