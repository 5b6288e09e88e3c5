//! A folder of Markdown files, one issue each: Shipwheel's own, goal-workflow's or Backlog.md's.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;

use super::board::Board;
use super::file;
use super::markdown::{self, IssueFile};
use super::place::{BacklogError, Place};
use crate::front_matter::first;
use crate::{issue, parallel};

/// Subfolders into which people move what is finished.
pub const DONE_FOLDERS: [&str; 3] = ["done", "closed", "completed"];

fn is_issue_name(name: &str) -> bool {
    let Some(stem) = file::markdown_stem(name).map(str::to_ascii_lowercase) else { return false };
    let is_template = stem.split(['-', '_', '.', ' ']).all(|word| {
        ["template", "issue", "task", "bug", "feature"].contains(&word) || word.bytes().all(|byte| byte == b'0')
    });
    let is_about_folder =
        ["readme", "index", "_index", "claude", "agents"].contains(&stem.split('.').next().unwrap_or(""));
    !(stem.starts_with('.') || stem.starts_with("~$") || is_about_folder || is_template && stem.contains("template"))
}

pub fn has_issues(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| is_issue_name(&entry.file_name().to_string_lossy()))
}

struct Listed {
    path: PathBuf,
    origin: String,
    is_done: bool,
    /// It is no link, and lies in a folder whose links may be followed.
    is_checked: bool,
}

pub fn read(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let listed = list(place, warnings)?;
    let board = Board::of(place.path)?;
    let mut files = parallel::map(listed, |Listed { path, origin, is_done, is_checked }| {
        let read = if is_checked { file::read_checked } else { file::read };
        let mut file = markdown::record(&origin, read(&path, file::ISSUE_BYTES));
        file.record.status = first(&file.record.fields, &["status"]).and_then(|status| board.status(status));
        if is_done {
            file.record.standing = Standing::Done;
        }
        file
    });
    let numbers = tell_apart(&mut files);
    let reading = issue::read(place.source, place.repository, files.into_iter().map(|file| file.record).collect());
    let mut tasks = reading.tasks;
    warnings.extend(reading.warnings);
    for (index, number) in numbers {
        tasks[index].key_id = Some(number);
    }
    tasks.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(tasks)
}

/// The issue in one file, and those of its prerequisites that its folder marks as done.
pub fn read_one(place: &Place, path: &Path) -> Result<Vec<Task>, BacklogError> {
    let mut tasks = read(place, &mut Vec::new())?;
    let origin = Path::new(place.origin).join(path.file_name().unwrap_or_default());
    let is_named = |task: &Task| Path::new(&task.origin) == origin;
    let Some(prerequisites) = tasks.iter().find(|task| is_named(task)).map(|task| task.depends_on.clone()) else {
        return Err(BacklogError::Malformed { path: path.into(), cause: "a README or a template is no issue".into() });
    };
    tasks.retain(|task| is_named(task) || task.standing == Standing::Done && prerequisites.contains(&task.id));
    Ok(tasks)
}

fn list(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Listed>, BacklogError> {
    let mut folders = vec![(place.path.to_path_buf(), Path::new(place.origin).to_path_buf(), false)];
    // Backlog.md moves finished tasks to a folder beside this one.
    let completed = place.path.with_file_name("completed");
    if place.path.ends_with("tasks") && completed.is_dir() {
        folders.push((completed, Path::new(place.origin).with_file_name("completed"), true));
    }
    let mut listed = Vec::new();
    while let Some((folder, origin, is_done)) = folders.pop() {
        let unreachable = |cause: io::Error| BacklogError::Unreachable { path: folder.clone(), cause };
        let is_folder_checked = file::check_links(&folder).is_ok();
        for entry in folder.read_dir().map_err(unreachable)? {
            let entry = entry.map_err(unreachable)?;
            let name = entry.file_name();
            let path = entry.path();
            let origin = origin.join(&name);
            let name = name.to_string_lossy();
            let kind = entry.file_type().map_err(unreachable)?;
            if !kind.is_dir() {
                if is_issue_name(&name) {
                    let is_checked = is_folder_checked && !kind.is_symlink();
                    listed.push(Listed { path, origin: origin.to_string_lossy().into(), is_done, is_checked });
                }
            } else if is_done || DONE_FOLDERS.contains(&name.to_lowercase().as_str()) {
                folders.push((path, origin, true));
            } else if !name.starts_with('.') && !name.to_lowercase().contains("template") && has_issues(&path) {
                let origin = one_line(&origin.to_string_lossy());
                warnings.push(format!("{origin} is a subfolder and was not read; ship it with `--from {origin}`"));
            }
            place.within_limit(listed.len())?;
        }
    }
    listed.sort_unstable_by(|a, b| a.origin.cmp(&b.origin));
    warnings.sort();
    Ok(listed)
}

/// Names the files that share an id by their stems. Returns the id that each of them had, under which it may have
/// shipped before the other appeared.
fn tell_apart(files: &mut [IssueFile]) -> Vec<(usize, ItemId)> {
    let mut numbers = Vec::new();
    for (id, indices) in sharing_an_id(files) {
        let stating: Vec<_> = indices.iter().copied().filter(|index| files[*index].states_id).collect();
        let mut titles: HashMap<String, usize> = HashMap::new();
        indices.iter().for_each(|index| *titles.entry(files[*index].record.title.clone()).or_default() += 1);
        for index in indices {
            let rival = stating.iter().find(|other| **other != index).map(|other| files[*other].record.origin.clone());
            let IssueFile { record, states_id } = &mut files[index];
            if let Some(rival) = rival.filter(|_| *states_id && record.standing == Standing::Open) {
                let reason = format!("{} and {rival} both give their id as {id}; change one", record.origin);
                record.standing = Standing::Blocked(one_line(&reason));
            }
            record.aliases.push(id.to_string());
            // `7.md` beside `7-other.md` must not answer for both.
            let stem = ItemId::new(&one_line(markdown::stem(&record.origin)));
            record.id = if stem == id { ItemId::new(&format!("{}.md", markdown::stem(&record.origin))) } else { stem };
            if titles[&record.title] == 1 {
                numbers.push((index, id.clone()));
            }
        }
    }
    // The same name in two folders, or with two extensions.
    for index in sharing_an_id(files).into_iter().flat_map(|(_, indices)| indices) {
        files[index].record.id = ItemId::new(&one_line(&files[index].record.origin));
    }
    numbers
}

fn sharing_an_id(files: &[IssueFile]) -> Vec<(ItemId, Vec<usize>)> {
    let mut order: Vec<_> = (0..files.len()).collect();
    let id = |index: &usize| files[*index].record.id.as_str();
    order.sort_by_key(id);
    let groups = order.chunk_by(|a, b| id(a) == id(b)).filter(|group| group.len() > 1);
    groups.map(|group| (files[group[0]].record.id.clone(), group.to_vec())).collect()
}
