//! What a person can see of the memory, and do to it.

use serde::Serialize;
use shipwheel_core::events::retro::{Fate, Refusal};
use shipwheel_core::memory::admission::Draft;
use shipwheel_core::memory::calibration::{LessonRecord, Records};
use shipwheel_core::memory::folder::{Memory, Problem};
use shipwheel_core::memory::lesson::{Lesson, MAX_LESSONS, MEMORY_FOLDER, Scope, tidy_path};
use shipwheel_core::state::State;

use crate::evolve::store::{Store, parse};
use crate::project::Project;
use crate::{Error, Result};

/// What `memory list --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub lessons: Vec<Listed>,
    pub limit: usize,
    pub problems: Vec<Problem>,
    /// The names of lessons that are gone, and that the journal still has.
    pub restorable: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub lesson: Lesson,
    pub rule: String,
    #[serde(flatten)]
    pub record: LessonRecord,
}

impl Listing {
    /// It only reads.
    pub fn of(project: &Project, state: &State) -> Result<Self> {
        let (store, records) = (Store::new(project), Records::new(state));
        let mut memory = store.memory();
        if memory.lessons.iter().any(|lesson| !lesson.paths.is_empty()) {
            let mut files = store.project_files(None)?;
            // A lesson may be about files that only unlanded work has.
            let unlanded = state.items().filter(|item| !item.is_done()).filter_map(|item| item.patch.head.as_ref());
            files.extend(unlanded.flat_map(|head| head.measure.files.iter().cloned()));
            memory.mark_stale(&files);
        }
        let gone = remembered(state).filter_map(|mut versions| versions.pop()).map(|lesson| lesson.name);
        let restorable = gone.filter(|name| memory.find(name).is_none()).collect();
        let problems = memory.problems();
        let listed = |lesson: Lesson| Listed { rule: lesson.rule().into(), record: records.of(&lesson), lesson };
        Ok(Self { lessons: memory.lessons.into_iter().map(listed).collect(), limit: MAX_LESSONS, problems, restorable })
    }

    pub fn lesson(&self, name: &str) -> Result<&Listed> {
        let exact = self.lessons.iter().find(|listed| listed.lesson.name == name);
        let found = exact.or_else(|| self.lessons.iter().find(|listed| listed.lesson.goes_by(name)));
        found.ok_or_else(|| no_such_lesson(name, &self.problems))
    }
}

/// Each lesson that the journal has seen, in every version, oldest first.
fn remembered(state: &State) -> impl Iterator<Item = Vec<Lesson>> {
    state.evolution.texts().iter().filter_map(|(path, texts)| {
        let file_name = path.strip_prefix(MEMORY_FOLDER)?.strip_prefix('/')?;
        Some(texts.iter().filter_map(|text| parse(file_name, text).ok()).collect())
    })
}

impl Store<'_> {
    /// A person's lesson needs no evidence. The paths that it names must exist, or it would never be found relevant.
    pub fn add(&self, draft: &Draft) -> Result<Fate> {
        let (files, paths) = (self.project_files(None)?, draft.paths.iter().map(|path| tidy_path(path)).collect());
        let [name, rule, why, how] = [&draft.name, &draft.rule, &draft.why, &draft.how].map(|text| self.clean(text));
        let draft = Draft { name, rule, why, how, paths, evidence: String::new() };
        if let Some(path) = draft.paths.iter().find(|path| !Scope::new(path).exists_among(&files)) {
            let hint = "give a file, a folder or a glob, from the root of the repository";
            return Err(Error::refused(format!("there is no {path} in this project"), hint));
        }
        let lesson = draft.lesson().map_err(not_stored)?;
        self.change(|state| {
            let mut memory = self.memory_among(&files);
            match memory.admit(lesson, &draft.rule, &[], &Records::new(state)) {
                Fate::Refused { refusal } => Err(not_stored(refusal)),
                fate => Ok((memory.into(), fate)),
            }
        })
    }

    /// Gives the lesson's exact name.
    pub fn forget(&self, name: &str) -> Result<String> {
        self.change(|_| {
            let mut memory = self.memory();
            let name = memory.find(name).ok_or_else(|| no_such_lesson(name, &memory.malformed))?.name.clone();
            memory.forget(&name);
            Ok((memory.into(), name))
        })
    }

    /// Brings back a lesson that is gone, or else the text that it had before its last change.
    pub fn restore(&self, name: &str) -> Result<Fate> {
        let files = self.project_files(None)?;
        self.change(|state| {
            let mut memory = self.memory_among(&files);
            let is_current = |lesson: &Lesson| memory.find(name).is_some_and(|current| current.text == lesson.text);
            let earlier = remembered(state).flatten().filter(|lesson| lesson.goes_by(name) && !is_current(lesson));
            let lesson = earlier.last().ok_or_else(|| {
                let problem = format!("the journal has no earlier text of a lesson named {name}");
                Error::refused(problem, "`shipwheel memory list` names the lessons that can be restored")
            })?;
            let name = lesson.name.clone();
            let evicted = memory.restore(lesson, &Records::new(state)).map_err(not_stored)?;
            Ok((memory.into(), Fate::Admitted { lesson: name, merged: false, replaced: Vec::new(), evicted }))
        })
    }

    /// The memory, with the lessons that are about none of `files` marked as stale.
    pub(crate) fn memory_among(&self, files: &[String]) -> Memory {
        let mut memory = self.memory();
        memory.mark_stale(files);
        memory
    }
}

fn no_such_lesson(name: &str, problems: &[Problem]) -> Error {
    let file_name = |problem: &Problem| problem.file.rsplit('/').next().unwrap_or_default().to_owned();
    match problems.iter().find(|problem| Lesson::new(&file_name(problem), "", "", &[]).goes_by(name)) {
        Some(problem) => Error::refused(problem, "correct or remove that file yourself"),
        None => Error::refused(format!("there is no lesson named {name}"), "`shipwheel memory list` lists the lessons"),
    }
}

fn not_stored(refusal: Refusal) -> Error {
    let hint = match refusal {
        Refusal::Empty => "give the rule in a sentence or two",
        Refusal::TooLong => "shorten it, or make two lessons of it",
        Refusal::NameTaken => "choose another name, or edit that file",
        _ => "make room with `shipwheel memory forget NAME`",
    };
    Error::refused(format!("the lesson was not stored: {refusal}"), hint)
}
