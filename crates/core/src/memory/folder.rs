//! The lessons as a whole: how one gets in, and which gives way.

use std::cmp::Reverse;

use serde::Serialize;

use super::calibration::Records;
use super::lesson::{LESSON_BYTES, Lesson, MAX_LESSONS, MEMORY_FOLDER, Scope};
use crate::events::Edit;
use crate::events::retro::{Fate, Refusal};
use crate::text::slug;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// By name.
    pub lessons: Vec<Lesson>,
    /// Files that cannot be read as lessons. They take up room, and are never touched.
    pub malformed: Vec<Problem>,
    /// Edits made to this copy, and not yet to the files.
    edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Relative to the checkout.
    pub file: String,
    pub problem: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.file, self.problem)
    }
}

impl Memory {
    pub fn new(mut lessons: Vec<Lesson>, mut malformed: Vec<Problem>) -> Self {
        lessons.sort_by(|a, b| a.name.cmp(&b.name));
        malformed.sort_by(|a, b| a.file.cmp(&b.file));
        Self { lessons, malformed, edits: Vec::new() }
    }

    pub fn find(&self, name: &str) -> Option<&Lesson> {
        let exact = self.lessons.iter().find(|lesson| lesson.name == name);
        exact.or_else(|| self.lessons.iter().find(|lesson| lesson.goes_by(name)))
    }

    fn files(&self) -> usize {
        self.lessons.len() + self.malformed.len()
    }

    pub fn has_room(&self) -> bool {
        self.files() < MAX_LESSONS
    }

    /// What a person should put right.
    pub fn problems(&self) -> Vec<Problem> {
        let too_long = self.lessons.iter().filter(|lesson| lesson.is_too_long()).map(|lesson| Problem {
            file: lesson.file.clone(),
            problem: format!(
                "it has {} bytes, and briefs carry the first {LESSON_BYTES}; shorten it",
                lesson.text.len()
            ),
        });
        let too_many = (self.files() > MAX_LESSONS).then(|| Problem {
            file: MEMORY_FOLDER.into(),
            problem: format!(
                "it has {} files, more than the limit of {MAX_LESSONS}. Briefs carry the {MAX_LESSONS} most relevant, and \
                 nothing is learned until you merge or forget some",
                self.files()
            ),
        });
        self.malformed.iter().cloned().chain(too_long).chain(too_many).collect()
    }

    /// Marks the lessons none of whose paths is among the project's `files`.
    pub fn mark_stale(&mut self, files: &[String]) {
        for lesson in self.lessons.iter_mut().filter(|lesson| !lesson.paths.is_empty()) {
            lesson.stale = !lesson.paths.iter().any(|path| Scope::new(path).exists_among(files));
        }
    }

    /// The lessons for a brief about work that touches `files` and is described by `text`, each with whether it concerns
    /// that work. Those that do come first, then those that hold everywhere.
    pub fn recall(&self, files: &[String], text: &str) -> Vec<(&Lesson, bool)> {
        let mut lessons: Vec<_> = self.lessons.iter().map(|lesson| (lesson, lesson.concerns(files, text))).collect();
        lessons.sort_by_key(|(lesson, concerns)| (!concerns, !lesson.paths.is_empty()));
        lessons.truncate(MAX_LESSONS);
        lessons
    }

    /// Takes a lesson in by one change, or not at all. `rule` is what it says; `replaces` are the lessons that it is
    /// meant to take over from, as its author saw them.
    pub fn admit(&mut self, lesson: Lesson, rule: &str, replaces: &[&Lesson], records: &Records) -> Fate {
        self.try_admit(lesson, rule, replaces, records).unwrap_or_else(|refusal| Fate::Refused { refusal })
    }

    fn try_admit(&mut self, new: Lesson, rule: &str, replaces: &[&Lesson], records: &Records) -> Result<Fate, Refusal> {
        let is_replaced = |old: &&Lesson| {
            // One that has changed since its author saw it holds something that the new text cannot have kept.
            replaces.iter().any(|seen| seen.file == old.file && seen.text == old.text)
                && !old.is_too_long()
                && (!records.of(old).is_proven || overlap(old, &new))
        };
        let (replaced, kept): (Vec<&Lesson>, Vec<&Lesson>) = self.lessons.iter().partition(is_replaced);
        if let Some(known) = kept.iter().find(|old| old.states(rule) && !old.stale) {
            return Ok(Fate::Known { lesson: known.name.clone() });
        }
        if self.files() > MAX_LESSONS {
            return Err(Refusal::Overfull);
        }
        if self.malformed.iter().any(|problem| problem.file.to_lowercase() == new.file.to_lowercase()) {
            return Err(Refusal::NameTaken);
        }
        let namesake = kept.iter().find(|old| slug(&old.name) == slug(&new.name) || old.states(rule));
        let (new, is_merged) = match namesake {
            Some(old) => (joined(old, &new).ok_or(Refusal::NameTaken)?, true),
            None => (new, false),
        };
        let evicted = match self.has_room() || is_merged || !replaced.is_empty() {
            true => None,
            false => Some(self.least_useful(records).ok_or(Refusal::Full)?.name.clone()),
        };
        let replaced: Vec<_> = replaced.iter().map(|old| old.name.clone()).collect();
        // Removals go first, so that the folder is never over its limit.
        for name in replaced.iter().chain(&evicted).filter(|name| **name != new.name) {
            self.forget(name);
        }
        let name = new.name.clone();
        self.put(new);
        Ok(Fate::Admitted { lesson: name, merged: is_merged, replaced, evicted })
    }

    /// Never one that has hit lately, nor one that came in with this very change.
    fn least_useful(&self, records: &Records) -> Option<&Lesson> {
        let is_new = |lesson: &Lesson| self.edits.iter().any(|edit| edit.path == lesson.file);
        let lessons = self.lessons.iter().map(|lesson| (lesson, records.of(lesson)));
        let dispensable =
            lessons.filter(|(lesson, record)| !record.is_proven && !lesson.is_too_long() && !is_new(lesson));
        let least = dispensable.min_by_key(|(lesson, record)| {
            let is_by_hand = record.learned_from.is_none();
            (!lesson.stale, record.hits.count, Reverse(record.hits.of), is_by_hand, record.learned_at)
        });
        least.map(|(lesson, _)| lesson)
    }

    /// Puts a lesson's file back as it was, in the place of the least useful one if need be. Gives that one's name.
    pub fn restore(&mut self, lesson: Lesson, records: &Records) -> Result<Option<String>, Refusal> {
        let evicted = match self.files() {
            _ if self.malformed.iter().any(|problem| problem.file == lesson.file) => return Err(Refusal::NameTaken),
            _ if self.has_room() || self.lessons.iter().any(|old| old.file == lesson.file) => None,
            MAX_LESSONS => Some(self.least_useful(records).ok_or(Refusal::Full)?.name.clone()),
            _ => return Err(Refusal::Overfull),
        };
        evicted.iter().for_each(|name| self.forget(name));
        self.put(lesson);
        Ok(evicted)
    }

    fn put(&mut self, lesson: Lesson) {
        let before = self.lessons.extract_if(.., |old| old.file == lesson.file).next().map(|old| old.text);
        self.edits.push(Edit { path: lesson.file.clone(), before, after: Some(lesson.text.clone()) });
        self.lessons.push(lesson);
    }

    pub fn forget(&mut self, name: &str) {
        let gone = self.lessons.extract_if(.., |lesson| lesson.name == name);
        self.edits.extend(gone.map(|lesson| Edit { path: lesson.file, before: Some(lesson.text), after: None }));
    }

    /// What has to be done to the files for them to be as this copy is.
    pub fn into_edits(self) -> Vec<Edit> {
        self.edits
    }
}

/// Whether two lessons are about the same place.
fn overlap(old: &Lesson, new: &Lesson) -> bool {
    let covers =
        |outer: &Lesson, inner: &Lesson| outer.paths.iter().any(|path| Scope::new(path).exists_among(&inner.paths));
    old.paths.is_empty() || covers(old, new) || covers(new, old)
}

/// `old` with `new` as a further rule, if both fit in one file.
fn joined(old: &Lesson, new: &Lesson) -> Option<Lesson> {
    let join = |first: &str| format!("{}\n\n{}\n", first.trim_end(), new.body);
    let file_name = old.file.rsplit('/').next().unwrap_or_default();
    Some(Lesson::new(file_name, &join(&old.text), &join(&old.body), &old.paths)).filter(|both| !both.is_too_long())
}
