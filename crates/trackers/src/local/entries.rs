//! Which checkboxes of a list are tasks, what their ids are, and which of them only head others.

use std::collections::{HashMap, HashSet};

use shipwheel_core::criteria::names_criteria;
use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{Block, Kind, label};

use super::checkbox::{Checkbox, is_spec_kit_id, split_id};
use crate::dependencies::Numbered;
use crate::status::Status;

/// A longer heading is about criteria, and does not introduce them: `Show acceptance criteria on a card`.
const CRITERIA_WORDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Task,
    /// An open box under a ticked one.
    Remainder,
    /// A box under a heading such as `Success criteria`.
    Criterion,
}

pub struct Entry<'a> {
    /// The position of its block.
    pub index: usize,
    pub checkbox: Checkbox<'a>,
    pub role: Role,
    pub stated_id: Option<&'a str>,
    /// The stated one, or else its place in the list.
    pub id: ItemId,
    /// Its title.
    pub text: &'a str,
    pub heading: Option<&'a Block>,
    /// The entry that it is a sub-task of.
    pub parent: Option<ItemId>,
    /// The block of the entry that it is nested in.
    within: Option<usize>,
}

impl Entry<'_> {
    pub fn status(&self) -> Status {
        self.checkbox.status(self.stated_id.is_some())
    }
}

/// How many of a list's outermost lines start with each kind of id.
struct Series<'a> {
    counts: HashMap<&'a str, usize>,
    lines: usize,
}

impl<'a> Series<'a> {
    fn of(lines: impl Iterator<Item = Option<&'a str>>) -> Self {
        let mut series = Self { counts: HashMap::new(), lines: 0 };
        for id in lines {
            series.lines += 1;
            if let Some(id) = id.and_then(Numbered::parse) {
                *series.counts.entry(id.prefix).or_default() += 1;
            }
        }
        series
    }

    /// `S3 uploads` and `404 page` start like ids. In a list that has ids, most lines start alike.
    fn has(&self, id: &str) -> bool {
        let alike = Numbered::parse(id).and_then(|id| self.counts.get(id.prefix)).copied().unwrap_or(0);
        is_spec_kit_id(id) || alike > 1 && alike * 2 > self.lines || id.contains("-0")
    }
}

/// `is_numbered` says that a leading number is an id, however few lines have one.
pub fn find<'a>(blocks: &'a [Block], is_numbered: bool, origin: &str, warnings: &mut Vec<String>) -> Vec<Entry<'a>> {
    let mut entries = candidates(blocks, is_numbered);
    // spec-kit ends its file with checklists about the tasks, whose lines have no ids.
    let section = |entry: &Entry| entry.heading.map(|heading| heading.source.start);
    let with_tasks: HashSet<_> =
        entries.iter().filter(|entry| entry.stated_id.is_some_and(is_spec_kit_id)).map(section).collect();
    let before = entries.len();
    entries.retain(|entry| with_tasks.is_empty() || entry.stated_id.is_some() || with_tasks.contains(&section(entry)));
    if entries.len() < before {
        let left = before - entries.len();
        warnings.push(format!("{origin}: left out {left} of its checkboxes, in sections where none has a task id"));
    }
    number(&mut entries);
    find_parents(&mut entries, blocks);
    entries
}

fn candidates(blocks: &[Block], is_numbered: bool) -> Vec<Entry<'_>> {
    let among_criteria = among_criteria(blocks);
    let boxes =
        || blocks.iter().zip(&among_criteria).filter_map(|(block, is)| Some((block.depth, Checkbox::of(block)?, *is)));
    let top = boxes().map(|(depth, ..)| depth).min();
    let outermost = || boxes().filter(|(depth, ..)| Some(*depth) == top);
    let series = Series::of(outermost().filter(|(.., is_criterion)| !is_criterion).map(|(_, it, _)| it.id()));
    // Stored keys are made from titles, so this must not change: an id is cut from the title only at its start, in a
    // list whose ordinary boxes mostly have one.
    let ordinary = outermost().filter(|(_, it, _)| matches!(it.status(false), Status::Open | Status::Done));
    let titles = Series::of(ordinary.map(|(_, it, _)| split_id(it.whole).0));

    let mut entries: Vec<Entry> = Vec::new();
    let mut heading = None;
    // The entries that the block is nested in, as positions in `entries`.
    let mut enclosing: Vec<usize> = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if matches!(block.kind, Kind::Heading(_)) {
            heading = Some(block);
        }
        enclosing.retain(|at| {
            let depth = blocks[entries[*at].index].depth;
            depth < block.depth || depth == block.depth && !matches!(block.kind, Kind::Item(_))
        });
        let Some(mut checkbox) = Checkbox::of(block) else { continue };
        // Kiro sometimes writes a task's line twice when it changes the mark.
        let is_twin = |last: &mut Entry| last.stated_id.is_some() && last.checkbox.whole == checkbox.whole;
        if let Some(twin) = entries.pop_if(is_twin) {
            enclosing.retain(|at| *at < entries.len());
            if twin.status() == Status::Done {
                checkbox = twin.checkbox;
            }
        }
        let is_number = |id: &str| is_numbered && id.starts_with(char::is_numeric);
        let stated_id = checkbox.id().filter(|id| series.has(id) || is_number(id));
        let outer = enclosing.last().map(|at| &entries[*at]);
        let is_unfinished = checkbox.status(is_numbered) != Status::Done;
        let role = match outer {
            _ if stated_id.is_some_and(is_spec_kit_id) => Role::Task,
            _ if among_criteria[index] => Role::Criterion,
            Some(outer) if stated_id.is_none() && outer.status() == Status::Done && is_unfinished => Role::Remainder,
            // A checkbox inside a task is one of its criteria, unless it has an id.
            Some(_) if stated_id.is_none() => continue,
            _ => Role::Task,
        };
        let text = match split_id(checkbox.whole) {
            (Some(id), rest) if titles.has(id) => rest,
            _ => checkbox.whole,
        };
        let within = outer.map(|outer| outer.index);
        enclosing.push(entries.len());
        entries.push(Entry {
            index,
            checkbox,
            role,
            stated_id,
            id: ItemId::default(),
            text,
            heading,
            parent: None,
            within,
        });
    }
    entries
}

/// For each block, whether it stands under a heading or a label that introduces criteria.
fn among_criteria(blocks: &[Block]) -> Vec<bool> {
    let introduces = |block: &Block| {
        let name = label(&block.text);
        // Acceptance tests are something to write.
        names_criteria(&name) && name.split(' ').count() <= CRITERIA_WORDS && !name.ends_with("tests")
    };
    let mut section: Option<u8> = None;
    let mut is_labelled = false;
    let inside = |block: &Block| {
        if let Kind::Heading(level) = block.kind
            && section.is_none_or(|open| level <= open)
        {
            section = (level > 1 && introduces(block)).then_some(level);
        }
        if block.depth == 0 {
            is_labelled = block.kind == Kind::Paragraph && introduces(block);
        }
        section.is_some() || is_labelled && Checkbox::of(block).is_none_or(|it| it.id().is_none())
    };
    blocks.iter().map(inside).collect()
}

/// Gives each entry its id. A remainder is numbered within its ticked box, so that ticking one renumbers nothing.
fn number(entries: &mut [Entry]) {
    let prefix = if entries.iter().any(|entry| entry.stated_id.is_some()) { "item-" } else { "" };
    let mut stated: HashMap<&str, usize> = HashMap::new();
    for id in entries.iter().filter_map(|entry| entry.stated_id) {
        *stated.entry(id).or_default() += 1;
    }
    let mut position = 0;
    let mut outer = String::new();
    let mut part = 0;
    for entry in entries {
        if entry.role == Role::Remainder {
            part += 1;
            while stated.contains_key(format!("{outer}.{part}").as_str()) {
                part += 1;
            }
            entry.id = ItemId::new(&format!("{outer}.{part}"));
        } else {
            position += 1;
            part = 0;
            // An optional task that repeats a number must not block the task that has it too.
            let id = entry.stated_id.filter(|id| stated[id] == 1 || !entry.checkbox.is_optional());
            outer = id.map_or_else(|| format!("{prefix}{position}"), String::from);
            entry.id = ItemId::new(&outer);
        }
    }
}

/// `2.1` is a sub-task of the entry that it is nested in, or else of `2`.
fn find_parents(entries: &mut [Entry], blocks: &[Block]) {
    let mut by_block = HashMap::new();
    let mut by_id = HashMap::new();
    let mut children: HashMap<usize, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.role == Role::Task) {
        let by_number = || by_id.get(entry.stated_id?.rsplit_once('.')?.0);
        if let Some(parent) = entry.within.and_then(|block| by_block.get(&block)).or_else(by_number) {
            children.entry(*parent).or_default().push(at);
        }
        by_block.insert(entry.index, at);
        by_id.extend(entry.stated_id.map(|id| (id, at)));
    }
    for (parent, children) in children {
        // Kiro also writes a task in full, and numbers only its tests under it.
        let details = &blocks[entries[parent].index + 1..entries[children[0]].index];
        let has_details = details.iter().any(|block| block.depth > 0);
        let only_tests = |at: &usize| {
            let child = &entries[*at];
            child.checkbox.is_optional() || has_details && is_about_tests(child.text)
        };
        if !children.iter().all(only_tests) {
            let id = entries[parent].id.clone();
            children.into_iter().for_each(|child| entries[child].parent = Some(id.clone()));
        }
    }
}

fn is_about_tests(title: &str) -> bool {
    title.contains("测试") || label(title).split(' ').any(|word| word == "test" || word == "tests")
}
