//! A Markdown checklist, such as spec-kit's `tasks.md`: one task for each checkbox.

use std::collections::{HashMap, HashSet};

use shipwheel_core::criteria::names_criteria;
use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Block, Kind};
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::{head, one_line};

use super::order::{self, Chain};
use super::{BacklogError, Place, background, file};
use crate::dependencies::Numbered;
use crate::front_matter;
use crate::issue::Record;

const TITLE_BYTES: usize = 200;

/// A checkbox that is a task.
struct Entry<'a> {
    index: usize,
    is_ticked: bool,
    id: Option<&'a str>,
    /// Its text after the id and tags.
    text: &'a str,
    heading: Option<&'a Block>,
}

/// Whether a Markdown file is an issue, whose checkboxes are criteria, rather than a list of tasks.
pub fn is_one_issue(text: &str) -> bool {
    let Ok((fields, body)) = front_matter::split(text) else { return false };
    let blocks = outline::blocks(body);
    let before_checkboxes = blocks.iter().take_while(|block| checkbox(block).is_none());
    let heads_criteria =
        |block: &Block| matches!(block.kind, Kind::Heading(2..)) && names_criteria(&outline::label(&block.text));
    let has_task_ids = blocks.iter().filter_map(checkbox).any(|(_, text)| split_id(text).0.is_some_and(is_spec_kit_id));
    !has_task_ids
        && (front_matter::first(&fields, &["id"]).is_some() || before_checkboxes.into_iter().any(heads_criteria))
}

pub fn read(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let text = with_spaced_boxes(&place.text()?);
    let body = front_matter::split(&text).map_or(text.as_str(), |(_, body)| body);
    let blocks = outline::blocks(body);
    let entries = entries(&blocks, place.origin, warnings);
    if entries.is_empty() {
        return Err(place.malformed("it has no checkboxes; write each task as `- [ ] what to do`"));
    }
    place.within_limit(entries.len())?;

    let has_ids = entries.iter().any(|entry| entry.id.is_some());
    let records = entries.iter().enumerate().map(|(position, entry)| {
        let next = entries.get(position + 1).map_or(blocks.len(), |next| next.index);
        let by_position = || format!("{}{}", if has_ids { "item-" } else { "" }, position + 1);
        let id = ItemId::new(&entry.id.map_or_else(by_position, String::from));
        record(id, entry, &written(body, &blocks, entry.index, next), place.origin)
    });
    let mut tasks = place.tasks(records.collect());

    // A line added above moves a task's position, and must not make shipped work look new.
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for (task, _) in tasks.iter_mut().zip(&entries).filter(|(_, entry)| entry.id.is_none()) {
        let repeat = repeats.entry(task.title.clone()).or_default();
        *repeat += 1;
        task.key_id = Some(ItemId::new(&format!("item-{repeat}")));
    }
    let is_spec_kit = entries.iter().any(|entry| entry.id.is_some_and(is_spec_kit_id));
    order::chain(&mut tasks, if is_spec_kit { Chain::Every } else { Chain::Undeclared });
    if is_spec_kit {
        let documents = ["spec.md", "plan.md"].map(|name| place.path.with_file_name(name));
        background::attach_documents(place.checkout, &documents, &mut tasks, warnings);
    }
    Ok(tasks)
}

/// Markdown takes `-[ ] task` for a paragraph, and the task would be lost.
fn with_spaced_boxes(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_cramped = ["-[ ]", "-[]", "-[x]", "-[X]"].iter().any(|start| line.trim_start().starts_with(start));
        if is_cramped { spaced += &line.replacen("-[", "- [", 1) } else { spaced += line }
    }
    spaced
}

/// Whether the item is ticked, and its text. Markdown knows `[ ]` and `[x]`; people also type `[]`, `[✓]` and `[~]`.
fn checkbox(block: &Block) -> Option<(bool, &str)> {
    match block.kind {
        Kind::Item(Some(ticked)) => Some((ticked, block.text.trim())),
        Kind::Item(None) => {
            let (mark, text) = block.text.strip_prefix('[')?.split_once(']')?;
            let is_ticked = ["x", "X", "✓", "✔", "✅", "√"].contains(&mark.trim());
            (is_ticked || ["", "~", "/", ">"].contains(&mark.trim())).then(|| (is_ticked, text.trim()))
        }
        _ => None,
    }
}

fn is_spec_kit_id(id: &str) -> bool {
    Numbered::parse(id).is_some_and(|id| id.prefix == "T" && id.number.len() >= 3)
}

/// The id that `text` may start with, and what follows it and any tags such as `[P]` and `[US1]`.
fn split_id(text: &str) -> (Option<&str>, &str) {
    let is_id = |word: &&str| {
        Numbered::parse(word).is_some_and(|id| !id.prefix.contains(char::is_lowercase) || id.prefix.ends_with('-'))
    };
    let word = text.split([' ', '\n', ':', '：']).next().unwrap_or_default();
    let Some(id) = Some(word.trim_matches(['[', ']', '.', ')'])).filter(is_id) else { return (None, text) };
    let mut rest = text[word.len()..].trim_start_matches([' ', ':', '：']).trim_start_matches("- ");
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        if tag != "P" && Numbered::parse(tag).is_none() {
            break;
        }
        rest = after.trim_start();
    }
    (Some(id), rest)
}

fn entries<'a>(blocks: &'a [Block], origin: &str, warnings: &mut Vec<String>) -> Vec<Entry<'a>> {
    let prefix = |id| Numbered::parse(id).map(|id| id.prefix);
    let mut series: HashMap<_, usize> = HashMap::new();
    let top = blocks.iter().filter(|block| checkbox(block).is_some()).map(|block| block.depth).min();
    let outermost: Vec<_> = blocks.iter().filter(|block| Some(block.depth) == top).filter_map(checkbox).collect();
    outermost.iter().for_each(|(_, text)| *series.entry(split_id(text).0.and_then(prefix)).or_default() += 1);
    // `S3 uploads` and `404 page` start like ids; in a list that has ids, most lines start alike.
    let is_id = |id: &&'a str| {
        let alike = series.get(&prefix(id)).copied().unwrap_or(0);
        is_spec_kit_id(id) || alike > 1 && alike * 2 > outermost.len() || id.contains("-0")
    };

    let mut entries: Vec<Entry> = Vec::new();
    let (mut heading, mut task_depth) = (None, usize::MAX);
    for (index, block) in blocks.iter().enumerate() {
        if matches!(block.kind, Kind::Heading(_)) {
            heading = Some(block);
        }
        if block.depth < task_depth || block.depth == task_depth && matches!(block.kind, Kind::Item(_)) {
            task_depth = usize::MAX;
        }
        let Some((is_ticked, whole)) = checkbox(block) else { continue };
        let (id, rest) = split_id(whole);
        let id = id.filter(is_id);
        // A checkbox inside a task is one of its criteria, unless it has an id.
        if id.is_some() || block.depth <= task_depth {
            task_depth = block.depth;
            entries.push(Entry { index, is_ticked, id, text: if id.is_some() { rest } else { whole }, heading });
        }
    }

    // spec-kit ends its file with checklists about the tasks, whose lines have no ids.
    let section = |entry: &Entry| entry.heading.map(|heading| heading.source.start);
    let with_tasks: HashSet<_> =
        entries.iter().filter(|entry| entry.id.is_some_and(is_spec_kit_id)).map(section).collect();
    let before = entries.len();
    entries.retain(|entry| with_tasks.is_empty() || entry.id.is_some() || with_tasks.contains(&section(entry)));
    if entries.len() < before {
        let left = before - entries.len();
        warnings.push(format!("{origin}: left out {left} of its checkboxes, in sections where none has a task id"));
    }
    entries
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

fn record(id: ItemId, entry: &Entry, written: &str, origin: &str) -> Record {
    let title = Some(head(entry.text, TITLE_BYTES)).filter(|title| !title.is_empty()).unwrap_or(id.as_str());
    let under = entry
        .heading
        .map(|heading| format!(", under `{}`", one_line(head(&heading.text, TITLE_BYTES)).replace('`', "")));
    let mut record = Record { title: title.into(), id, origin: origin.into(), ..Record::default() };
    if written.len() as u64 > file::ISSUE_BYTES {
        let cause = file::FileError::TooLarge(file::ISSUE_BYTES);
        record.standing = Standing::Blocked(format!("cannot read {origin}: task {}: {cause}", record.id));
    } else {
        record.body = format!("{written}\n\nThis is one task of the list in `{origin}`{}.", under.unwrap_or_default());
    }
    if entry.is_ticked {
        record.standing = Standing::Done;
    }
    record
}
