//! The one reader and writer of the loop's files in the user's checkout.
//!
//! A change is decided and journaled in one transaction, which shuts out every other thread and process, and written in
//! the next. Whoever comes after a crash between the two finishes it.

use std::sync::{Mutex, PoisonError};

use shipwheel_agents::Redactor;
use shipwheel_core::events::{Edit, Entry, Evolved};
use shipwheel_core::ids::Oid;
use shipwheel_core::memory::folder::{Memory, Problem};
use shipwheel_core::memory::lesson::{Lesson, MEMORY_FOLDER, PATH_LABELS};
use shipwheel_core::state::State;
use shipwheel_inspect::mask_secrets;
use shipwheel_trackers::front_matter;
use shipwheel_trackers::local::markdown_stem;

use crate::journal::{Journal, Writer};
use crate::project::{Project, authored};
use crate::system::{failpoint, files};
use crate::{Error, Result};

pub struct Store<'a> {
    pub project: &'a Project,
    redactor: Redactor,
    /// Opened when it is first needed, and kept so that it is replayed only once.
    journal: Mutex<Option<Journal>>,
}

/// What is to be journaled and written, all or nothing.
#[derive(Default)]
pub(crate) struct Change {
    pub entries: Vec<Entry>,
    pub edits: Vec<Edit>,
}

impl From<Memory> for Change {
    fn from(memory: Memory) -> Self {
        Self { entries: Vec::new(), edits: memory.into_edits() }
    }
}

impl<'a> Store<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, redactor: project.redactor(), journal: Mutex::default() }
    }

    /// `text` without the user's secrets, or anything that has the shape of one.
    pub(crate) fn clean(&self, text: &str) -> String {
        mask_secrets(&self.redactor.redact(text))
    }

    /// `None` for a file that is missing or blank.
    pub(crate) fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(authored::read(self.project, path)?.map(|text| self.clean(&text)))
    }

    /// The folder as it is now. Whatever cannot be read is among its problems, and stops no work.
    pub fn memory(&self) -> Memory {
        let folder = self.project.repo.checkout.join(MEMORY_FOLDER);
        let entries = match files::entries(&folder) {
            Ok(entries) => entries,
            Err(error) => return Memory::new(Vec::new(), vec![problem(MEMORY_FOLDER.into(), &error)]),
        };
        let (mut lessons, mut malformed) = (Vec::new(), Vec::new());
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || markdown_stem(&name).is_none() {
                continue;
            }
            let file = format!("{MEMORY_FOLDER}/{name}");
            match self.read(&file).and_then(|text| parse(&name, &text.unwrap_or_default())) {
                Ok(lesson) => lessons.push(lesson),
                // A writer removed it just now.
                Err(_) if entry.path().symlink_metadata().is_err() => {}
                Err(error) => malformed.push(problem(file, &error)),
            }
        }
        Memory::new(lessons, malformed)
    }

    /// Every file of the checkout, of the base as it is now, and of `work`.
    pub(crate) fn project_files(&self, work: Option<&Oid>) -> Result<Vec<String>> {
        let repo = &self.project.repo;
        let mut files = repo.git.call(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).fields()?;
        // With no base, as on a detached HEAD, the checkout is all that there is.
        let base = self.project.base().ok().map(|(_, tip)| tip);
        for commit in base.iter().chain(work) {
            files.extend(repo.files(commit)?.map(|(path, _)| path));
        }
        Ok(files)
    }

    pub(crate) fn with_journal<T>(&self, work: impl FnOnce(&mut Journal) -> Result<T>) -> Result<T> {
        let mut slot = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let journal = match &mut *slot {
            Some(journal) => journal,
            unopened => unopened.insert(self.project.journal()?),
        };
        journal.catch_up()?;
        work(journal)
    }

    /// Makes the change that `decide` asks for. No other is made between what it reads and what it writes.
    pub(crate) fn change<T>(&self, decide: impl FnOnce(&State) -> Result<(Change, T)>) -> Result<T> {
        self.with_journal(|journal| {
            let value = journal.write(|writer| self.change_in(writer, decide))?;
            self.settle(journal).map(|()| value)
        })
    }

    /// Journals such a change in a transaction that is under way. [`Self::settle`] then writes it.
    pub(crate) fn change_in<T>(
        &self,
        writer: &mut Writer,
        decide: impl FnOnce(&State) -> Result<(Change, T)>,
    ) -> Result<T> {
        let finished = self.write_out(writer.state())?;
        let (Change { entries, edits }, value) = decide(writer.state())?;
        let intent = (!edits.is_empty()).then(|| (None, Evolved::Editing { edits }.into()));
        writer.append(finished.into_iter().chain(entries).chain(intent)).map(|()| value)
    }

    pub fn problems(&self) -> Vec<String> {
        self.memory().problems().iter().map(ToString::to_string).collect()
    }

    /// Finishes a change that a crash cut short. Gives what the user should be warned of, none of which stops a run.
    pub(crate) fn open_for_run(&self, journal: &mut Journal) -> Vec<String> {
        let unsettled = self.settle(journal).err();
        self.problems()
            .into_iter()
            .chain(unsettled.map(|error| error.to_string()))
            .map(|text| format!("warning: {text}"))
            .collect()
    }

    /// Writes what is journaled and may not be on disk.
    pub(crate) fn settle(&self, journal: &mut Journal) -> Result<()> {
        journal.write(|writer| writer.append(self.write_out(writer.state())?))
    }

    /// Gives the record that says so, if there was anything to write.
    fn write_out(&self, state: &State) -> Result<Option<Entry>> {
        let edits = &state.evolution.unwritten;
        for Edit { path, before, after } in edits {
            match self.read(path) {
                Ok(found) if found == *before => {}
                // Either the edit has been made, or a person has made another, which stands.
                Ok(_) | Err(Error::Refused { .. }) => continue,
                Err(error) => return Err(error),
            }
            let file = self.project.repo.checkout.join(path);
            failpoint::around("memory", || match after {
                Some(text) => files::replace(&file, text),
                None => files::remove(&file),
            })?;
        }
        Ok((!edits.is_empty()).then(|| (None, Evolved::Edited.into())))
    }
}

pub(crate) fn parse(file_name: &str, text: &str) -> Result<Lesson> {
    let malformed = |why: String| Error::refused(why, "correct that file, then run this again");
    let (fields, body) = front_matter::split(text).map_err(|cause| malformed(cause.to_string()))?;
    // Some lessons are all front matter, with the fields that a retro answers in.
    let field = |key: &str| front_matter::first(&fields, &[key]);
    let parts = [("", "rule"), ("**Why:** ", "why"), ("**How to apply:** ", "how")];
    let parts = parts.iter().filter_map(|(label, key)| Some(format!("{label}{}\n\n", field(key)?)));
    let body = parts.collect::<String>() + body.trim();
    let body = if body.is_empty() { field("description").unwrap_or_default() } else { &body };
    if !body.contains(char::is_alphanumeric) {
        return Err(malformed("it holds no lesson".into()));
    }
    let paths = fields.iter().filter(|field| PATH_LABELS.contains(&field.key.as_str()));
    Ok(Lesson::new(file_name, text, body, &paths.flat_map(|field| field.values.clone()).collect::<Vec<_>>()))
}

fn problem(file: String, error: &Error) -> Problem {
    let cause = error.to_string().replace(&format!("cannot read {file}: "), "");
    Problem { problem: format!("{cause}. It is left as it is, and out of the briefs"), file }
}
