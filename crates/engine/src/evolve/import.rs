//! Takes in the `feedback_*.md` files that claude-ship keeps in Claude Code's project memory.

use std::path::{Path, PathBuf};

use serde::Serialize;
use shipwheel_core::events::retro::{Fate, Refusal};
use shipwheel_core::memory::calibration::Records;
use shipwheel_core::memory::folder::Memory;
use shipwheel_core::memory::lesson::{LESSON_BYTES, Lesson, MAX_LESSONS, safe_name};
use shipwheel_core::outline::label;
use shipwheel_core::text::head;
use shipwheel_trackers::local::markdown_stem;

use crate::Result;
use crate::evolve::store::{Store, parse};
use crate::project::Project;
use crate::system::files;

const PREFIX: &str = "feedback_";
/// Leaves room in a name for the number of a part.
const STEM_BYTES: usize = 44;

/// What became of one file, or of one part of a long one.
#[derive(Debug, Serialize)]
pub struct Imported {
    pub file: String,
    /// It is in memory now, whether or not it was before.
    pub stored: bool,
    pub result: String,
}

/// Where Claude Code keeps its memory of this checkout.
pub fn default_source(project: &Project) -> PathBuf {
    let projects = project.env.claude_dir().join("projects");
    let checkout = project.repo.checkout.to_string_lossy();
    // Versions of Claude Code differ in what they make of punctuation.
    let [slashes, all] = [checkout.replace('/', "-"), checkout.replace(|c: char| !c.is_ascii_alphanumeric(), "-")]
        .map(|name| projects.join(name).join("memory"));
    if all.is_dir() { all } else { slashes }
}

impl Store<'_> {
    /// `source` is one file, or a folder of them. It fills free room and evicts nothing; the source is only read.
    pub fn import(&self, source: &Path) -> Result<Vec<Imported>> {
        let read: Vec<_> = sources(source)?.into_iter().map(|file| (self.lessons_in(&file), file)).collect();
        self.change(|state| {
            let (mut memory, records, mut imported) = (self.memory(), Records::new(state), Vec::new());
            for (lessons, file) in read {
                let results = match lessons {
                    Ok(lessons) => lessons.into_iter().map(|lesson| take(&mut memory, lesson, &records)).collect(),
                    Err(error) => vec![Err(error.to_string())],
                };
                imported.extend(results.into_iter().map(|result| Imported {
                    file: file.file_name().unwrap_or_default().to_string_lossy().into(),
                    stored: result.is_ok(),
                    result: result.unwrap_or_else(|why| format!("left out: {why}")),
                }));
            }
            Ok((memory.into(), imported))
        })
    }

    fn lessons_in(&self, file: &Path) -> Result<Vec<Lesson>> {
        let text = files::read_saved(file, str::to_owned)?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = safe_name(stem.trim_start_matches(PREFIX)).unwrap_or_else(|| "feedback".into());
        let whole = parse(&format!("{name}.md"), &self.clean(&text))?;
        if !whole.is_too_long() {
            return Ok(vec![whole]);
        }
        let parts = parts(&whole.body).into_iter().zip(1..);
        parts.map(|(part, number)| parse(&format!("{}-{number}.md", head(&name, STEM_BYTES)), &part)).collect()
    }
}

fn take(memory: &mut Memory, lesson: Lesson, records: &Records) -> Result<String, String> {
    if let Some(known) = memory.lessons.iter().find(|known| known.body.contains(&lesson.body)) {
        return Ok(format!("already in {}", known.name));
    }
    if memory.find(&lesson.name).is_some() {
        return Err(format!("there is a different lesson named {}", lesson.name));
    }
    if lesson.is_too_long() {
        return Err(Refusal::TooLong.to_string());
    }
    if !memory.has_room() {
        return Err(format!("memory is full, at {MAX_LESSONS} files"));
    }
    let body = lesson.body.clone();
    match memory.admit(lesson, &body, &[], records) {
        Fate::Refused { refusal } => Err(refusal.to_string()),
        fate => Ok(fate.to_string()),
    }
}

fn sources(source: &Path) -> Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(vec![source.into()]);
    }
    let entries = files::entries(source)?;
    let is_feedback = |name: &str| name.to_lowercase().starts_with(PREFIX) && markdown_stem(name).is_some();
    let entries = entries.into_iter().filter(|entry| is_feedback(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.sort();
    Ok(files)
}

/// A file of several rules, cut between rules into parts that each fit in a lesson if they can.
fn parts(body: &str) -> Vec<String> {
    let (mut rules, mut is_complete) = (vec![String::new()], false);
    for paragraph in body.split("\n\n").filter(|paragraph| paragraph.contains(char::is_alphanumeric)) {
        if is_complete && !paragraph.starts_with(['-', ' ', '`']) {
            rules.push(String::new());
            is_complete = false;
        }
        is_complete |= paragraph.lines().any(|line| label(line).starts_with("how to apply"));
        if let Some(rule) = rules.last_mut() {
            *rule += &format!("{}\n\n", paragraph.trim_matches('\n'));
        }
    }
    let mut parts: Vec<String> = Vec::new();
    for rule in rules {
        match parts.last_mut().filter(|part| part.len() + rule.len() <= LESSON_BYTES) {
            Some(part) => part.push_str(&rule),
            None => parts.push(rule),
        }
    }
    parts.iter().map(|part| format!("{}\n", part.trim_end())).collect()
}
