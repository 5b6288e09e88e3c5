//! Backlogs that live in files, read as they are.

mod background;
mod beads;
mod bmad;
mod board;
mod checkbox;
mod checklist;
mod entries;
mod file;
mod folder;
mod held;
mod json;
mod locate;
mod markdown;
mod new_issue;
mod order;
mod place;
mod ralph;
mod task_master;

use std::path::{Path, PathBuf};

pub use background::attach_background;
pub use file::{FileError, markdown_stem};
pub use locate::GOAL_WORKFLOW_FOLDER;
pub use new_issue::NewIssue;
pub use place::{BacklogError, OWN_FOLDER, OWN_SOURCE, backlog_of};
use shipwheel_core::task::Task;

use self::locate::Format;
use self::place::Place;
use crate::dependencies::Repository;

/// A large backlog may have the same fault in every issue.
const WARNINGS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// The file or folder that was read.
    pub location: PathBuf,
    pub tasks: Vec<Task>,
    /// Patterns for the paths in the checkout that say what is done.
    pub held: Vec<String>,
    /// What a person should know about the backlog as a whole.
    pub warnings: Vec<String>,
}

/// Reads the backlog at `from`, a file or a folder in any supported format, or else the checkout's own.
pub fn load(checkout: &Path, from: Option<&Path>) -> Result<Backlog, BacklogError> {
    load_of(checkout, from, None)
}

/// The same, where the issues of `repository` on its forge are these issues.
pub fn load_of(checkout: &Path, from: Option<&Path>, repository: Option<&Repository>) -> Result<Backlog, BacklogError> {
    let mut warnings = Vec::new();
    let (location, format) = match from {
        Some(from) => locate::backlog(from)?,
        None => match locate::default_folder(checkout, &mut warnings) {
            Some(folder) => (folder, Format::Folder),
            None => return Ok(Backlog { location: checkout.join(OWN_FOLDER), ..Backlog::default() }),
        },
    };
    let path = if format == Format::Issue { location.parent().unwrap_or(&location) } else { &location };
    let origin = place::origin(checkout, path);
    let place = Place { checkout, path, origin: &origin, source: &place::source(&origin), repository };
    let mut tasks = match format {
        Format::Folder => folder::read(&place, &mut warnings)?,
        Format::Issue => folder::read_one(&place, &location)?,
        Format::Checklist => checklist::read(&place, &mut warnings)?,
        Format::Json => read_json(&place, &mut warnings)?,
        Format::Beads => beads::read(&place, &mut warnings)?,
        Format::Bmad => bmad::read(&place, &mut warnings)?,
    };
    warnings.extend(attach_background(checkout, &mut tasks));
    if warnings.len() > WARNINGS {
        let more = warnings.split_off(WARNINGS).len();
        warnings.push(format!("{more} more warnings about the backlog are not shown"));
    }
    let held = held::patterns(&place, format, &tasks);
    Ok(Backlog { location, tasks, held, warnings })
}

fn read_json(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let root = serde_json::from_str(&place.text()?)
        .map_err(|error| place.malformed(format!("it is not valid JSON: {error}; correct that")))?;
    match ralph::stories(&root) {
        Some(stories) => ralph::read(place, &root, stories, warnings),
        None if !task_master::tags(&root).is_empty() => task_master::read(place, &root, warnings),
        None => Err(place.malformed("it has neither the `userStories` of a prd.json nor the `tasks` of Task Master")),
    }
}
