//! Task Master's `tasks.json`, with or without tags.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Task;
use shipwheel_core::text::one_line;

use super::place::{self, BacklogError, Place};
use super::{background, file, json};
use crate::issue::Record;
use crate::status::Status;

const DEFAULT_TAG: &str = "master";

/// Each tag with its tasks. A file from before there were tags has the default one alone.
pub fn tags(root: &Value) -> Vec<(&str, &[Value])> {
    if let Some(tasks) = root["tasks"].as_array() {
        return vec![(DEFAULT_TAG, tasks)];
    }
    let entries = root.as_object().into_iter().flatten();
    entries.filter_map(|(tag, value)| Some((tag.as_str(), value["tasks"].as_array()?.as_slice()))).collect()
}

pub fn read(place: &Place, root: &Value, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let home = place.path.ancestors().nth(2).unwrap_or(place.path);
    let tags = tags(root);
    let current = current_tag(home);
    let named = |name: &str| tags.iter().find(|(tag, _)| *tag == name);
    let chosen = current.as_deref().and_then(named).or(named(DEFAULT_TAG)).or(tags.first());
    let (tag, tasks) = *chosen.ok_or_else(|| place.malformed("it has no `tasks` list"))?;
    let others: Vec<_> = tags.iter().map(|(other, _)| *other).filter(|other| *other != tag).collect();
    if !others.is_empty() {
        let others = others.join(", ");
        warnings
            .push(one_line(&format!("the tag {tag} was read, and not {others}; `task-master use-tag` picks another")));
    }

    let records: Vec<_> = tasks.iter().zip(1..).flat_map(|(task, at)| records(task, place.origin, at)).collect();
    place.within_limit(records.len())?;
    // Every tag counts its tasks from 1.
    let source =
        if tag == DEFAULT_TAG { place.source.into() } else { place::source(&format!("{}#{tag}", place.origin)) };
    let mut tasks = Place { source: &source, ..*place }.read(records, warnings).tasks;
    background::attach_documents(place.checkout, &requirements(home, tag), &mut tasks, warnings);
    Ok(tasks)
}

fn current_tag(home: &Path) -> Option<String> {
    let state = file::read(&home.join("state.json"), file::ISSUE_BYTES).ok()?;
    json::text_at(&serde_json::from_str(&state).ok()?, "current tag")
}

/// The documents that are named after the tag, else the project's PRD.
fn requirements(home: &Path, tag: &str) -> Vec<PathBuf> {
    let documents = file::entries(&home.join("docs"));
    let called = |fits: &dyn Fn(&str) -> bool| {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        documents.iter().filter(|path| path.is_file() && fits(&stem(path))).cloned().collect::<Vec<_>>()
    };
    let of_tag = called(&|stem| tag != DEFAULT_TAG && stem.contains(&tag.to_lowercase()));
    let only = Some(called(&|stem| stem.contains("prd"))).filter(|found| found.len() == 1).unwrap_or_default();
    [of_tag, called(&|stem| stem == "prd"), only].into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

/// A task, and then its subtasks.
fn records(task: &Value, origin: &str, position: usize) -> Vec<Record> {
    let parent = record(task, origin, &format!("task {position}"));
    let subtasks = json::list(task, "subtasks").iter().zip(1..);
    let mut children: Vec<_> =
        subtasks.map(|(subtask, at)| record(subtask, origin, &format!("task {position} subtask {at}"))).collect();
    let in_full =
        |id: &ItemId| if id.as_str().contains('.') { id.clone() } else { ItemId::new(&format!("{}.{id}", parent.id)) };
    let siblings: HashSet<_> = children.iter().map(|child| in_full(&child.id)).collect();
    for child in &mut children {
        child.id = in_full(&child.id);
        child.parents.push(parent.id.clone());
        // A bare number is a sibling where there is one, and otherwise a task.
        for id in &mut child.depends_on {
            let sibling = in_full(id);
            if sibling != child.id && siblings.contains(&sibling) {
                *id = sibling;
            }
        }
        child.fields.extend(parent.fields.iter().filter(|field| field.key == "priority").cloned());
    }
    std::iter::once(parent).chain(children).collect()
}

fn record(task: &Value, origin: &str, name: &str) -> Record {
    let mut record = json::record(task, origin, name);
    json::add_prerequisites(task, "dependencies", &mut record, name);
    record.status = json::text_at(task, "status").as_deref().map(Status::of);
    record
}
