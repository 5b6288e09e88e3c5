//! A Markdown checklist, such as the `tasks.md` of spec-kit, Kiro or OpenSpec: one task for each checkbox.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use shipwheel_core::criteria::names_criteria;
use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Block, Kind};
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::{head, one_line};

use super::checkbox::{Checkbox, is_spec_kit_id, with_spaced_boxes};
use super::entries::{self, Entry, Role};
use super::order::{self, Chain};
use super::place::{BacklogError, Place};
use super::{background, file};
use crate::front_matter::{self, Field};
use crate::issue::{OPTIONAL, Record};
use crate::status::Status;

const TITLE_BYTES: usize = 200;

/// Whether a Markdown file is an issue, whose checkboxes are criteria, rather than a list of tasks.
pub fn is_one_issue(text: &str) -> bool {
    let Ok((fields, body)) = front_matter::split(text) else { return false };
    let blocks = outline::blocks(body);
    let before_checkboxes = blocks.iter().take_while(|block| Checkbox::of(block).is_none());
    let heads_criteria =
        |block: &Block| matches!(block.kind, Kind::Heading(2..)) && names_criteria(&outline::label(&block.text));
    let has_task_ids = blocks.iter().filter_map(Checkbox::of).any(|it| it.id().is_some_and(is_spec_kit_id));
    !has_task_ids
        && (front_matter::first(&fields, &["id"]).is_some() || before_checkboxes.into_iter().any(heads_criteria))
}

/// Whether `path` is inside the folder of Kiro or OpenSpec, whose tasks are numbered and are done in order.
pub fn is_numbered_spec(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with(".kiro/specs") || folder.ends_with("openspec/changes"))
}

pub fn read(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let text = with_spaced_boxes(&place.text()?);
    let body = front_matter::split(&text).map_or(text.as_str(), |(_, body)| body);
    let blocks = outline::blocks(body);
    let is_numbered = is_numbered_spec(Path::new(place.origin));
    let entries = entries::find(&blocks, is_numbered, place.origin, warnings);
    place.within_limit(entries.len())?;

    let mut records = Vec::new();
    let mut key_ids = Vec::new();
    let mut criteria = Vec::new();
    let mut repeats = HashMap::new();
    for (position, entry) in entries.iter().enumerate() {
        let next = entries.get(position + 1).map_or(blocks.len(), |next| next.index);
        let record = record(entry, &written(body, &blocks, entry.index, next), place.origin);
        let key_id = key_id(entry, &record.title, &mut repeats);
        if entry.role == Role::Criterion {
            criteria.push(format!("- {}", one_line(entry.text)));
        } else {
            records.push(record);
            key_ids.push(key_id);
        }
    }
    if records.is_empty() {
        let but = if criteria.is_empty() { "" } else { " but criteria" };
        return Err(place.malformed(format!("it has no checkboxes{but}; write each task as `- [ ] what to do`")));
    }
    let mut reading = place.read(records, warnings);
    for (task, key_id) in reading.tasks.iter_mut().zip(key_ids) {
        task.key_id = key_id;
    }
    reading.leave_out(&entries.iter().filter_map(|entry| entry.parent.clone()).collect());
    let mut tasks = reading.tasks;

    let is_spec_kit = entries.iter().any(|entry| entry.stated_id.is_some_and(is_spec_kit_id));
    order::chain(&mut tasks, if is_spec_kit || is_numbered { Chain::Every } else { Chain::Undeclared });
    if !criteria.is_empty() {
        warnings.push(format!("{}: {} of its checkboxes are criteria, and not tasks", place.origin, criteria.len()));
        let text = format!("The whole list is done when:\n\n{}", criteria.join("\n"));
        background::attach_text(&text, &mut tasks);
    }
    background::attach_documents(place.checkout, &documents(place.path, is_spec_kit), &mut tasks, warnings);
    Ok(tasks)
}

/// A line added above moves a task's position, and must not make shipped work look new. So a task whose title is its
/// whole line is known by that, and by how often it has come before.
fn key_id(entry: &Entry, title: &str, repeats: &mut HashMap<(&str, String), usize>) -> Option<ItemId> {
    if entry.text != entry.checkbox.whole {
        return None;
    }
    let series = if entry.role == Role::Remainder { "part" } else { "item" };
    let repeat = repeats.entry((series, one_line(title))).or_default();
    *repeat += 1;
    Some(ItemId::new(&format!("{series}-{repeat}")))
}

/// What the tools keep beside a task list.
fn documents(list: &Path, is_spec_kit: bool) -> Vec<PathBuf> {
    let names: &[&str] = match is_spec_kit {
        true => &["spec.md", "plan.md"],
        false if list.ends_with("tasks.md") => &["proposal.md", "requirements.md", "bugfix.md", "design.md"],
        false => &[],
    };
    let mut documents: Vec<_> = names.iter().map(|name| list.with_file_name(name)).collect();
    if is_numbered_spec(list) || documents.iter().any(|path| path.ends_with("proposal.md") && path.exists()) {
        documents.extend(file::markdown_under(&list.with_file_name("specs")));
    }
    documents
}

/// The item at `index` as it is written, with all that is nested in it up to the task at `next`.
fn written(markdown: &str, blocks: &[Block], index: usize, next: usize) -> String {
    let item = &blocks[index];
    let is_inside =
        |block: &&Block| block.depth > item.depth || block.depth == item.depth && block.kind == Kind::Paragraph;
    let after = index + 1 + blocks[index + 1..next].iter().take_while(is_inside).count();
    let start_of_line = |at: usize| markdown[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let located = blocks[after..].iter().find(|block| !block.source.is_empty());
    let end = located.map_or(markdown.len(), |block| start_of_line(block.source.start)).max(item.source.end);
    let mut lines = markdown[item.source.start..end].trim_end().trim_end_matches("\n---").lines();
    let first = lines.next().unwrap_or_default();
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.clone().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let rest = lines.map(|line| &line[margin.min(indent(line))..]);
    std::iter::once(first).chain(rest).collect::<Vec<_>>().join("\n")
}

fn record(entry: &Entry, written: &str, origin: &str) -> Record {
    let id = &entry.id;
    let title = Some(head(entry.text, TITLE_BYTES)).filter(|title| !title.is_empty()).unwrap_or(id.as_str());
    let under = entry
        .heading
        .map(|heading| format!(", under `{}`", one_line(head(&heading.text, TITLE_BYTES)).replace('`', "")));
    let mut record = Record { title: title.into(), id: id.clone(), origin: origin.into(), ..Record::default() };
    record.parents.extend(entry.parent.clone());
    if entry.checkbox.is_optional() {
        record.labels.push(OPTIONAL.into());
        record.fields.push(Field::new("priority", vec!["low".into()]));
    }
    if written.len() as u64 > file::ISSUE_BYTES {
        let cause = file::FileError::TooLarge(file::ISSUE_BYTES);
        record.standing = Standing::Blocked(format!("cannot read {origin}: task {id}: {cause}"));
    } else {
        record.body = format!("{written}\n\nThis is one task of the list in `{origin}`{}.", under.unwrap_or_default());
    }
    match entry.status() {
        Status::Open => {}
        Status::Done => record.standing = Standing::Done,
        Status::Unknown(_) => {
            let mark = one_line(head(entry.checkbox.mark, TITLE_BYTES));
            let reason = format!("its mark `[{mark}]` is not one that Shipwheel knows; change it to `[ ]` or `[x]`");
            record.standing = Standing::Blocked(reason);
        }
        status => record.status = Some(status),
    }
    record
}
