//! Which item each issue is. An issue keeps its item through edits, and is a new one only when it is plainly other work.
//!
//! Issues that read as they did keep their items. Each of the rest is compared with the items that are left, and the
//! best matches are made first.

mod known;
mod likeness;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use self::known::Known;
use self::likeness::{Likeness, Text, Title, Verdict, Wording};
use crate::events::{Entry, Event, Question, QuestionKind};
use crate::ids::{ItemId, ItemKey, Oid};
use crate::shipped::history::Traces;
use crate::state::State;
use crate::task::{Standing, Task, TaskKind};
use crate::text::one_line;

/// A word that more items than this share leads to none of them. It keeps the time linear in the size of the backlog.
const MOST_PER_CLUE: usize = 24;

/// What is known of the files that issues were read from.
pub trait Files {
    fn exists(&self, origin: &str) -> bool;
    /// The file as this commit has it.
    fn text_at(&self, commit: &Oid, origin: &str) -> Option<String>;
}

#[derive(Debug, Default)]
pub struct Identified {
    /// One for each task.
    pub keys: Vec<ItemKey>,
    /// What the journal does not know yet: tasks that are new, edited or deleted, and questions about them.
    pub entries: Vec<Entry>,
}

/// `tasks` are one reading of one backlog.
pub fn identify(tasks: &[Arc<Task>], state: &State, traces: &Traces, files: &dyn Files) -> Identified {
    let known = known::all(state, traces);
    let mut origins = HashMap::new();
    for task in tasks {
        *origins.entry(task.origin.as_str()).or_default() += 1;
    }
    let mut matching = Matching {
        tasks,
        own_keys: tasks.iter().map(|task| task.key()).collect(),
        origins,
        keys: vec![None; tasks.len()],
        claimed: HashSet::new(),
        doubts: HashMap::new(),
        known: &known,
        files,
    };
    matching.match_unedited();
    matching.match_edited();

    let mut taken: HashSet<_> = known.iter().map(|known| known.key.clone()).collect();
    taken.extend(known.iter().filter_map(|known| Some(known.item?.key.clone())));
    let mut identified = Identified::default();
    for (at, task) in tasks.iter().enumerate() {
        let key = matching.keys[at].cloned().unwrap_or_else(|| free_key(&matching.own_keys[at], task, &mut taken));
        identified.entries.extend(planned(state, &key, task).map(|event| (Some(key.clone()), event)));
        identified.entries.extend(matching.doubts.get(&at).map(|other| (Some(key.clone()), doubted(task, other))));
        identified.keys.push(key);
    }
    identified.entries.extend(matching.deleted(&identified.keys));
    identified
}

struct Matching<'a> {
    tasks: &'a [Arc<Task>],
    own_keys: Vec<ItemKey>,
    /// How many of the tasks each file has.
    origins: HashMap<&'a str, usize>,
    keys: Vec<Option<&'a ItemKey>>,
    claimed: HashSet<&'a ItemKey>,
    doubts: HashMap<usize, &'a Known<'a>>,
    known: &'a [Known<'a>],
    files: &'a dyn Files,
}

/// What leads from an issue to the items that are worth comparing it with.
#[derive(PartialEq, Eq, Hash)]
enum Clue<'a> {
    Id(&'a ItemId),
    Key(&'a ItemKey),
    Title(&'a str),
    Word(&'a str),
    Text(&'a BTreeSet<String>),
}

impl<'a> Matching<'a> {
    fn match_unedited(&mut self) {
        let journaled = || self.known.iter().filter(|known| known.item.is_some());
        let by_key: HashMap<_, _> = journaled().map(|known| (&known.current_key, known)).collect();
        let by_place: HashMap<_, _> = journaled().map(|known| ((&known.task.origin, &known.task.id), known)).collect();
        for (at, task) in self.tasks.iter().enumerate() {
            let unedited = by_key.get(&self.own_keys[at]).filter(|known| known.task.body == task.body);
            // A forge never reuses a number, and a file that cannot be read has not become other work.
            let in_place = by_place.get(&(&task.origin, &task.id)).filter(|_| is_on_forge(task) || is_unreadable(task));
            if let Some(known) = in_place.or(unedited).filter(|known| !self.claimed.contains(known.key)) {
                self.keys[at] = Some(known.key);
                self.claimed.insert(known.key);
            }
        }
    }

    fn match_edited(&mut self) {
        let is_open = |at: &usize| self.keys[*at].is_none() && self.tasks[*at].kind == TaskKind::Issue;
        let open: Vec<usize> = (0..self.tasks.len()).filter(is_open).collect();
        let left = if open.is_empty() { Vec::new() } else { self.unclaimed() };
        if left.is_empty() {
            return;
        }
        let mut template = shared_lines(self.tasks.iter());
        template.extend(shared_lines(self.known.iter().map(|known| &known.task)));
        let wordings: Vec<_> = left.iter().map(|known| Wording::of(&known.task, &template)).collect();
        let mut index: HashMap<Clue, Vec<usize>> = HashMap::new();
        for (position, (known, wording)) in left.iter().zip(&wordings).enumerate() {
            let clues = clues(&known.task, known.key, wording).chain([Clue::Key(&known.current_key)]);
            clues.for_each(|clue| index.entry(clue).or_default().push(position));
        }
        let mut pairs = Vec::new();
        for at in open {
            let wording = Wording::of(&self.tasks[at], &template);
            let found =
                clues(&self.tasks[at], &self.own_keys[at], &wording).filter_map(|clue| index.get(&clue).cloned());
            let candidates: BTreeSet<_> = found.filter(|found| found.len() <= MOST_PER_CLUE).flatten().collect();
            for position in candidates {
                let (verdict, likeness) = self.compare(at, &wording, left[position], &wordings[position]);
                pairs.push((verdict, likeness, position, Reverse(at)));
            }
        }
        pairs.sort_unstable();
        for (verdict, _, position, Reverse(at)) in pairs.into_iter().rev() {
            let is_settled = self.keys[at].is_some() || self.doubts.contains_key(&at);
            if verdict == Verdict::Other || is_settled || !self.claimed.insert(left[position].key) {
                continue;
            }
            match verdict {
                Verdict::Same => self.keys[at] = Some(left[position].key),
                _ => drop(self.doubts.insert(at, left[position])),
            }
        }
    }

    /// The items whose issues are missing from this reading, which may be of a single file among many. Those of
    /// another backlog count when that has been moved here: its file is gone, and most of its titles are here.
    fn unclaimed(&self) -> Vec<&'a Known<'a>> {
        let titles: HashSet<_> = self.own_keys.iter().filter_map(title_of).collect();
        let ids: HashSet<_> = self.tasks.iter().map(|task| &task.id).collect();
        let mut balance: HashMap<&str, i64> = HashMap::new();
        for known in self.known.iter().filter(|known| known.has_history()) {
            let is_here = title_of(&known.current_key).is_some_and(|title| titles.contains(title));
            *balance.entry(&known.task.source).or_default() += if is_here { 1 } else { -1 };
        }
        let is_missing = |known: &&Known| match self.is_of_this_source(known) {
            true => ids.contains(&known.task.id) || known.item.is_none() || self.was_read_or_is_gone(&known.task),
            false => {
                let has_moved = balance.get(known.task.source.as_str()).is_some_and(|balance| *balance > 0);
                has_moved && (known.item.is_none() || self.is_gone(&known.task))
            }
        };
        self.known.iter().filter(|known| !self.claimed.contains(known.key)).filter(is_missing).collect()
    }

    fn compare(&self, at: usize, wording: &Wording, known: &Known, theirs: &Wording) -> (Verdict, Likeness) {
        let (task, own_key) = (&self.tasks[at], &self.own_keys[at]);
        let keys = [known.key, &known.current_key];
        // A trailer has a line's `key_id`, which says nothing of its place in the list.
        let is_comparable = task.key_id.is_none() || known.item.is_some();
        let has_same_id = keys.contains(&own_key) || is_comparable && task.id == known.task.id;
        let title = match keys.iter().any(|key| title_of(key) == title_of(own_key)) {
            true => Title::Equal,
            false => wording.title_likeness(theirs, has_same_id, task.key_id.is_none()),
        };
        let is_in_question = has_same_id && title != Title::Equal && !is_on_forge(task);
        let file = known.commit.filter(|_| is_in_question).and_then(|commit| self.files.text_at(commit, &task.origin));
        let text = match file.map(|file| wording.likeness_to_file(&file)) {
            None => wording.text_likeness(theirs),
            // The text may have been another issue's in the same file.
            Some(Text::Kept) if self.shares_its_file(task) => Text::Similar,
            Some(text) => text,
        };
        let is_rest_unedited = known.item.is_some() && !self.claimed.is_empty();
        let likeness = Likeness {
            title,
            text,
            has_same_id,
            has_shipped: known.has_shipped(),
            may_be_reworded: !known.has_shipped() || !known.has_true_title() || is_rest_unedited,
            has_telling_title: wording.topic.len() > 1,
        };
        let verdict = match (self.is_of_this_source(known), likeness.verdict()) {
            (false, _) if title < Title::Typo || text == Text::Different => Verdict::Other,
            (false, _) if known.item.is_none() => Verdict::Doubt,
            (true, _) if is_on_forge(task) && !has_same_id => Verdict::Other,
            // The trailer may have come with a fork, from a repository that numbers its own issues.
            (true, _) if is_on_forge(task) && title == Title::Unrelated && text != Text::Kept => Verdict::Doubt,
            (true, _) if is_on_forge(task) => Verdict::Same,
            (_, verdict) => verdict,
        };
        // Nothing is lost with an item that nothing has happened to.
        (if verdict == Verdict::Doubt && !known.has_history() { Verdict::Other } else { verdict }, likeness)
    }

    /// Work whose issue has been deleted stops, and goes on if the issue comes back.
    fn deleted(&self, keys: &[ItemKey]) -> Vec<Entry> {
        let present: HashSet<_> = keys.iter().collect();
        let items = self.known.iter().filter_map(|known| Some((known, known.item?)));
        let deleted = items.filter(|(known, item)| {
            let is_unfinished = item.outcome.is_none() && item.task.standing.is_unfinished() && !item.is_settling();
            let is_gone = || match self.is_of_this_source(known) {
                true => self.was_read_or_is_gone(&item.task),
                false => self.is_gone(&item.task),
            };
            is_unfinished && !present.contains(&item.key) && is_gone()
        });
        let withdraw = |task: &Task| Event::Planned { task: task.withdrawn("its issue was deleted").into() };
        deleted.map(|(_, item)| (Some(item.key.clone()), withdraw(&item.task))).collect()
    }

    fn shares_its_file(&self, task: &Task) -> bool {
        !task.origin.ends_with(".md") || self.origins[task.origin.as_str()] > 1
    }

    fn is_of_this_source(&self, known: &Known) -> bool {
        self.tasks.first().is_some_and(|task| task.source == known.task.source)
    }

    fn was_read_or_is_gone(&self, task: &Task) -> bool {
        self.origins.contains_key(task.origin.as_str()) || self.is_gone(task)
    }

    fn is_gone(&self, task: &Task) -> bool {
        !is_on_forge(task) && !self.files.exists(&task.origin)
    }
}

fn clues<'a>(task: &'a Task, key: &'a ItemKey, wording: &'a Wording) -> impl Iterator<Item = Clue<'a>> {
    let text = Some(&wording.words).filter(|words| !words.is_empty()).map(Clue::Text);
    let words = wording.topic.iter().map(|word| Clue::Word(word));
    [Clue::Id(&task.id), Clue::Key(key)].into_iter().chain(title_of(key).map(Clue::Title)).chain(text).chain(words)
}

/// The lines that issues with different ids have in common.
fn shared_lines<'a>(tasks: impl Iterator<Item = &'a Arc<Task>>) -> HashSet<&'a str> {
    let mut first_seen = HashMap::new();
    let lines = tasks.flat_map(|task| likeness::lines(task).map(|line| (line, &task.id)));
    lines.filter(|(line, id)| first_seen.entry(*line).or_insert(*id) != id).map(|(line, _)| line).collect()
}

/// The fingerprint of the title.
fn title_of(key: &ItemKey) -> Option<&str> {
    key.parts().map(|(.., title)| title)
}

fn is_on_forge(task: &Task) -> bool {
    task.origin.contains("://")
}

fn is_unreadable(task: &Task) -> bool {
    matches!(task.standing, Standing::Blocked(_)) && task.body.is_empty()
}

/// Its own key may be that of an item which has since been renumbered.
fn free_key(own: &ItemKey, task: &Task, taken: &mut HashSet<ItemKey>) -> ItemKey {
    let mut key = own.clone();
    while task.kind == TaskKind::Issue && !taken.insert(key.clone()) {
        key = ItemKey::new(&task.source, task.key_id.as_ref().unwrap_or(&task.id), key.as_str());
    }
    key
}

fn planned(state: &State, key: &ItemKey, task: &Arc<Task>) -> Option<Event> {
    let known = state.item(key).map(|item| &item.task);
    let task = match known {
        // The text that it had is what will tell it from other work once it can be read again.
        Some(known) if is_unreadable(task) && !known.body.is_empty() => {
            Arc::new(Task { standing: task.standing.clone(), ..Task::clone(known) })
        }
        _ => task.clone(),
    };
    (known != Some(&task)).then_some(Event::Planned { task })
}

fn doubted(task: &Task, other: &Known) -> Event {
    let (id, title) = (&other.task.id, &other.task.title);
    let earlier = match other.commit {
        Some(commit) => format!("the one that shipped as {} (\"{title}\")", commit.short()),
        None if other.has_shipped() => format!("the one that shipped as {id} (\"{title}\")"),
        None => format!("the one that was worked on as {id} (\"{title}\")"),
    };
    let text = one_line(&format!("Is issue {} the same as {earlier}?", task.id));
    Event::Doubted { other: other.key.clone(), question: Question::yes_or_no(QuestionKind::Identity, text) }
}
